"""syntaxlens compare"""

from pathlib import Path
from typing import Annotated, Literal

import typer

import syntaxlens as sl
from syntaxlens.cli import options, task_options, terminal


def compare(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Folders from scan --out; the base first."),
    ],
    names: Annotated[
        str | None,
        typer.Option(help="A name for each run: base,qqp,qqp. Runs of one name are seeds."),
    ] = None,
    steps: Annotated[
        str | None, typer.Option(help="Each run's training step, for a curve: 0,500,1000.")
    ] = None,
    without_bias: task_options.WithoutBias = False,
    format: Annotated[
        Literal["table", "csv", "markdown", "latex"], typer.Option(help="How to print the tables.")
    ] = "table",
    out: Annotated[
        Path | None, typer.Option(help="A folder for report.html, tables and figures.")
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Compare scans of other models with a base model's, with paired intervals.

    Example: syntaxlens compare runs/bert runs/bert-qqp runs/bert-mnli --out changes
    """
    from syntaxlens.jobs.compare import report

    found = sl.compare(
        *runs,
        names=task_options.names(names) or None,
        steps=task_options.numbers(steps, "--steps"),
        without_bias=without_bias,
        out=out,
        overwrite=overwrite,
    )
    results = found._results
    tables = report.tables(results).values()
    if json:
        terminal.print_json(found.to_dict())
    elif format == "csv":
        terminal.say(report.change_table(results).to_csv().rstrip("\n"))
    elif format != "table":
        for table in tables:
            terminal.say(table.to_latex() if format == "latex" else table.to_markdown())
    else:
        terminal.show(*tables, "", str(found), *report.caveats(results))
        if out:
            terminal.say(f"Figures and tables: {out / 'report.html'}")
