"""syntaxlens compare"""

from pathlib import Path
from typing import Annotated, Literal

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument, flag

Format = Literal["table", "csv", "markdown", "latex"]


def compare(
    runs: Annotated[list[Path], argument("RUN...", "Folders from scan --out; the base first.")],
    names: Annotated[str | None, flag("Of the runs: base,qqp,qqp. Seeds share a name.")] = None,
    steps: Annotated[str | None, flag("Each run's training step, for a curve: 0,500,1000.")] = None,
    without_bias: options.WithoutBias = False,
    format: Annotated[Format, flag("How to print the tables.")] = "table",
    out: Annotated[Path | None, flag("A folder for report.html, tables and figures.")] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Compare scans of other models with a base model's, with paired intervals.

    Example: syntaxlens compare runs/bert runs/bert-qqp runs/bert-mnli --out changes
    """
    from syntaxlens.jobs.compare import report

    named, stepped = options.names(names) or None, options.numbers(steps, "--steps")
    found = sl.compare(
        *runs, names=named, steps=stepped, without_bias=without_bias, out=out, overwrite=overwrite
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
