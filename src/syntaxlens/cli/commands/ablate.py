"""syntaxlens ablate"""

from pathlib import Path
from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import flag


def ablate(
    model: options.Model,
    task: options.TaskName,
    examples: options.TaskFlags,
    ranking: Annotated[Path | None, flag("A scan of the base model.", metavar="RUN")] = None,
    without_bias: options.WithoutBias = False,
    k: Annotated[str | None, flag("Heads to mask in each layer: 1,3,6. Default: every k.")] = None,
    heads: Annotated[list[str] | None, flag("Mask just these heads: 7.9,9.3.")] = None,
    random: Annotated[int, flag("Random maskings to set beside each.")] = 5,
    seed: Annotated[int, flag("Fixes the random maskings.")] = 0,
    limit: Annotated[int | None, flag("Score the first N dev examples.")] = None,
    labels: Annotated[str | None, flag("Each output's class: not_duplicate,duplicate.")] = None,
    max_length: Annotated[int | None, flag("In pieces. Default: as trained, or 128.")] = None,
    out: Annotated[Path | None, flag("A folder for the report, and to go on after a kill.")] = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Mask a fine-tuned model's most and least syntactic heads, and score its task.

    Example: syntaxlens ablate bert-mnli mnli --data glue --ranking runs/bert --k 1,3,6 --limit 300
    """
    from syntaxlens.jobs.ablate.report import AblateReport

    with terminal.progress_bar() as progress:
        found = sl.ablate(
            model, task, ranking=ranking, without_bias=without_bias, heads=heads, random=random,
            k=options.numbers(k, "--k"), labels=options.names(labels), seed=seed, limit=limit,
            max_length=max_length, out=out, device=device, overwrite=overwrite, progress=progress,
            **examples.options,
        )  # fmt: skip
    if json:
        terminal.print_json(found.to_dict())
        return
    report = AblateReport(found._record)
    terminal.show(report.table(), "", report.finding(), *report.caveats())
    if out:
        terminal.say(f"Figure and table: {out / 'report.html'}")
