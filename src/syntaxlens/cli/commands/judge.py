"""syntaxlens judge"""

from pathlib import Path
from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument, flag
from syntaxlens.cli.summary import summary, where
from syntaxlens.cli.task_options import MaskBy, PairFlags, Pll, SkipBad
from syntaxlens.draw.tables import Table

_PAIRS = "Files or folders: BLiMP, CLAMS, or tables with `good` and `bad`. Default: built-in ones."
_SHOWN_FAILURES = 3


def judge(
    *,
    model: options.Model,
    pairs: Annotated[list[str] | None, argument("[PAIRS]...", _PAIRS)] = None,
    heads: Annotated[list[str] | None, flag("Mask these heads: 7.4,8.5.")] = None,
    mask: MaskBy = "zero",
    pll: Pll = "word",
    limit: Annotated[int | None, flag("Take the first N pairs of each paradigm.")] = None,
    columns: PairFlags,
    encoding: options.Encoding = None,
    skip_bad: SkipBad = False,
    out: Annotated[Path | None, flag("A folder for the report; a killed run goes on.")] = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    everything: options.All = False,
    json: options.Json = False,
) -> None:
    """Ask whether a language model prefers the grammatical sentence of each minimal pair.

    Example: syntaxlens judge gpt2 blimp --limit 100 --out judged/gpt2
    """
    from syntaxlens.jobs.judge import report

    with terminal.progress_bar() as progress:
        found = sl.judge(
            model, *pairs or (), heads=heads, mask=mask, pll=pll, limit=limit, encoding=encoding,
            skip_bad=skip_bad, out=out, device=device, overwrite=overwrite, progress=progress,
            **vars(columns),
        )  # fmt: skip
    judged = found._judged
    evidence: list[Table | str] = [report.main_table(judged)]
    more = "every paradigm, the worst failures and the signature"
    if everything:
        evidence = [*report.group_tables(judged).values()]
        evidence += report.failure_lines(judged, _SHOWN_FAILURES)
        evidence += ["", str(found), f"Signature: {found.signature}"]
        more = ""
    answer = [report.answer(judged), *report.details(judged)]
    items = summary(answer, judged.caveats(), evidence, where(out, more))
    terminal.answer(found.to_dict(), items, json)
