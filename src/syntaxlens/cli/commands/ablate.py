"""syntaxlens ablate"""

from pathlib import Path
from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import flag
from syntaxlens.cli.task_options import TaskFlags, TaskName

_K = "How many heads of each layer to mask: 1,3,6. Default: 1 to heads - 1."
_LABELS = "The class of each of the model's outputs: not_duplicate,duplicate."
_MAX_LENGTH = "Cut examples to this many pieces. Default: as trained, or 128."


def ablate(
    model: options.Model,
    task: TaskName,
    examples: TaskFlags,
    ranking: Annotated[Path | None, flag("A scan from before fine-tuning.", metavar="RUN")] = None,
    without_bias: options.WithoutBias = False,
    k: Annotated[str | None, flag(_K)] = None,
    heads: Annotated[list[str] | None, flag("Mask just these heads: 7.9,9.3.")] = None,
    random: Annotated[int, flag("Random maskings to set beside each.")] = 5,
    seed: Annotated[int, flag("Fixes the random maskings.")] = 0,
    limit: Annotated[int | None, flag("Score the first N dev examples.")] = None,
    labels: Annotated[str | None, flag(_LABELS)] = None,
    max_length: Annotated[int | None, flag(_MAX_LENGTH)] = None,
    out: Annotated[Path | None, flag("A folder for the report; a killed run goes on.")] = None,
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
            **vars(examples),
        )  # fmt: skip
    report = AblateReport(found._record)
    where = [f"Figure and table: {out / 'report.html'}"] if out else []
    lines = ["", report.finding(), *report.caveats(), *where]
    terminal.answer(found.to_dict(), [report.table(), *lines], json)
