"""The argument and flags that name a task, for `finetune` and `ablate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from syntaxlens.cli.options import Encoding, argument, flag

_TEXT_COLUMN = "The column of the text; twice for a pair."
_DATA = (
    "A folder with train and dev tables (TSV, CSV, JSON, XLSX), GLUE's folder, or one table, of "
    "which a tenth is held out. Default: GLUE from the hub."
)

TaskName = Annotated[str, argument("TASK", "qqp, stsb, qnli, mnli or custom.")]


@dataclass(frozen=True)
class TaskFlags:
    """Where a task's examples are."""

    data: Annotated[Path | None, flag(_DATA)] = None
    text: Annotated[list[str] | None, flag(_TEXT_COLUMN, metavar="COLUMN")] = None
    label: Annotated[str | None, flag("The column of the label.", metavar="COLUMN")] = None
    target: Annotated[str | None, flag("class or number. Default: as the labels suggest.")] = None
    encoding: Encoding = None
    skip_bad: Annotated[bool, flag("Pass over faulty rows and count them.", "--skip-bad")] = False
