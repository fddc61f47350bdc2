"""The argument and flags that name a task or minimal pairs, and say how those are scored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from syntaxlens.cli.options import Encoding, argument, flag

_TEXT_COLUMN = "The column of the text; twice for a pair."
_PLL = "What a masked model does not see of a piece that it scores: word (its rest too) or piece."
_DATA = (
    "A folder with train and dev tables (TSV, CSV, JSON, XLSX), GLUE's folder, or one table, of "
    "which a tenth is held out. Default: GLUE from the hub."
)

TaskName = Annotated[str, argument("TASK", "qqp, stsb, qnli, mnli or custom.")]
SkipBad = Annotated[bool, flag("Pass over faulty rows and count them.", "--skip-bad")]
MaskBy = Annotated[str, flag("What a masked head gives: zero, or its mean over the data.")]
Pll = Annotated[str, flag(_PLL)]


@dataclass(frozen=True)
class TaskFlags:
    """Where a task's examples are."""

    data: Annotated[Path | None, flag(_DATA)] = None
    text: Annotated[list[str] | None, flag(_TEXT_COLUMN, metavar="COLUMN")] = None
    label: Annotated[str | None, flag("The column of the label.", metavar="COLUMN")] = None
    target: Annotated[str | None, flag("class or number. Default: as the labels suggest.")] = None
    encoding: Encoding = None
    skip_bad: SkipBad = False


@dataclass(frozen=True)
class PairFlags:
    """The columns of a table of minimal pairs, where they have other names than these."""

    good: Annotated[str | None, flag("The column of the good sentence.", metavar="COLUMN")] = None
    bad: Annotated[str | None, flag("The column of the bad sentence.", metavar="COLUMN")] = None
    paradigm: Annotated[str | None, flag("The column that groups pairs.", metavar="COLUMN")] = None
