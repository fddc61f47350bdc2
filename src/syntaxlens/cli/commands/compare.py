"""syntaxlens compare"""

from pathlib import Path
from typing import Annotated, Literal

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument, flag
from syntaxlens.cli.summary import summary, where
from syntaxlens.draw.tables import Table

_NAMES = "A name for each run: base,qqp,qqp. Runs of one name are seeds."
_BY_STEP = "Name and sort the runs by their folders, such as runs/step-500, and draw a curve."
_TUNED = "Whether the others are the base after training. Default: as their files and names tell."
Format = Literal["table", "csv", "markdown", "latex"]


def compare(
    runs: Annotated[list[Path], argument("RUN...", "Folders from scan or judge; the base first.")],
    names: Annotated[str | None, flag(_NAMES)] = None,
    steps: Annotated[str | None, flag("Each run's training step, for a curve: 0,500,1000.")] = None,
    by_step: Annotated[bool, flag(_BY_STEP, "--by-step")] = False,
    without_bias: options.WithoutBias = False,
    fine_tuned: Annotated[bool | None, flag(_TUNED, "--fine-tuned/--not-fine-tuned")] = None,
    format: Annotated[Format, flag("How to print the tables.")] = "table",
    out: Annotated[Path | None, flag("A folder for report.html, tables and figures.")] = None,
    overwrite: options.Overwrite = False,
    everything: options.All = False,
    json: options.Json = False,
) -> None:
    """Compare runs of other models or recipes with a base run, with paired intervals.

    Example: syntaxlens compare runs/bert runs/bert-qqp runs/bert-mnli --out changes
    """
    from syntaxlens.jobs.compare.lineage import by_step_advice

    named, stepped = options.names(names) or None, options.numbers(steps, "--steps")
    found = sl.compare(
        *runs,
        names=named,
        steps=stepped,
        by_step=by_step,
        without_bias=without_bias,
        fine_tuned=fine_tuned,
        out=out,
        overwrite=overwrite,
    )
    results, report = found._results, found._report()
    tables = report.tables(results).values()
    evidence: list[Table | str] = [report.main_table(results)]
    if everything:
        evidence += [*tables, "", str(found)]
    answer = [report.answer(results), *report.details(results)]
    rest = where(out, "" if everything else "every table")
    if not (by_step or named or stepped):
        rest = [*by_step_advice(runs, [run.step for run in results.models]), *rest]
    items = summary(answer, report.warnings(results), evidence, [*report.remarks(results), *rest])
    if format == "csv":
        items = [report.change_table(results).to_csv().rstrip("\n")]
    elif format != "table":
        items = [table.to_latex() if format == "latex" else table.to_markdown() for table in tables]
    terminal.answer(found.to_dict(), items, json)
