"""syntaxlens study"""

from pathlib import Path
from typing import Annotated

import typer

from syntaxlens.cli import options, terminal


def study(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="A study file, or a shipped one: small, luo-2021, marecek-rosa-2018.",
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="The folder for all results.")] = None,
    data: Annotated[
        Path | None, typer.Option(help="The folder that the file's relative paths start from.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the steps with an estimate of their time.")
    ] = False,
    show: Annotated[bool, typer.Option("--show", help="Print the file, to adapt it.")] = False,
    encoding: options.Encoding = None,
    device: options.Device = None,
    ray: options.Ray = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Redo the steps whose settings or data changed.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Run a whole study from one file: scan, finetune, compare and ablate, into one report.

    Steps that are done are skipped, so the same command goes on after a kill.

    Example: syntaxlens study small --out small
    """
    if show:
        from syntaxlens.corpora.files import read_text
        from syntaxlens.jobs.study.file import find_study

        text = read_text(find_study(file), encoding)
        terminal.print_json({"text": text}) if json else terminal.say(text.rstrip("\n"))
        return

    from syntaxlens.jobs.study import api
    from syntaxlens.jobs.study.report import findings

    with terminal.progress_bar() as progress:
        results = api.study(
            file,
            out=out,
            data=data,
            dry_run=dry_run,
            encoding=encoding,
            device=device,
            ray=ray,
            overwrite=overwrite,
            progress=progress,
        ).to_dict()
    steps = results["steps"]
    if json:
        terminal.print_json(results)
    elif dry_run:
        rows = [[s["name"], s["kind"], s["state"], _duration(s["seconds"])] for s in steps]
        terminal.print_table(results["title"], ["Step", "Kind", "State", "Time"], rows)
        total = _duration(sum(step["seconds"] for step in steps))
        terminal.say(f"\nAbout {total} in all, one step at a time on this machine: a rough guide.")
    else:
        skipped = sum(step["state"] == "done" for step in steps)
        terminal.say(f"{results['title']}\n{len(steps)} steps, {skipped} of them done before.\n")
        terminal.say("\n".join([*findings(results), "", f"The report: {results['report']}"]))


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
