"""syntaxlens study"""

from pathlib import Path
from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument, flag
from syntaxlens.errors import SyntaxlensError, counted

_FILE = "A study file, or small, syntax-by-depth, luo-2021, marecek-rosa-2018."
_MODEL = "A hub name or a folder, in place of the file's models. May be repeated."


def study(
    file: Annotated[str, argument("FILE", _FILE)],
    out: Annotated[Path | None, flag("The folder for all results.")] = None,
    data: Annotated[Path | None, flag("Where the file's relative paths start from.")] = None,
    model: Annotated[list[str] | None, flag(_MODEL)] = None,
    dry_run: Annotated[bool, flag("List the steps and estimate their time.", "--dry-run")] = False,
    show: Annotated[bool, flag("Print the file, to adapt it.", "--show")] = False,
    encoding: options.Encoding = None,
    device: options.Device = None,
    ray: options.Ray = None,
    overwrite: Annotated[bool, flag("Redo changed or damaged steps.", "--overwrite")] = False,
    everything: options.All = False,
    json: options.Json = False,
) -> None:
    """Run a whole study from one file: fit, scan, finetune, judge and ablate, into one report.

    Steps that are done are skipped, so the same command goes on after a kill.

    Example: syntaxlens study small --out small
    """
    if show and model:
        raise SyntaxlensError("--show prints the file as it is; leave out --model, and edit models")
    if show:
        from syntaxlens.corpora.files import read_text
        from syntaxlens.jobs.study.file import find_study

        text = read_text(find_study(file), encoding)
        terminal.answer({"text": text}, [text.rstrip("\n")], json)
        return

    from syntaxlens.jobs.study.report.text import forecast_items, terminal_items
    from syntaxlens.jobs.study.result import Listed

    with terminal.progress_bar() as progress:
        found = sl.study(
            file, out=out, data=data, models=model or None, dry_run=dry_run, encoding=encoding,
            device=device, ray=ray, overwrite=overwrite, progress=progress,
        )  # fmt: skip
    steps = [Listed(**step) for step in found.steps]
    if found._found is None:
        items = forecast_items(found._title, steps)
    else:
        done = sum(step.state == "done" for step in steps)
        items = [*terminal_items(found._found, everything), ""]
        more = "" if everything else " For the whole answers and every row, add --all."
        items.append(f"{counted(len(steps), 'step')}, {done} of them done before.{more}")
        items.append(f"The report is {found.report}, beside tables/ and figures/.")
    terminal.answer(found.to_dict(), items, json)
