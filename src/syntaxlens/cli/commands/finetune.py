"""syntaxlens finetune"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import flag
from syntaxlens.cli.summary import summary
from syntaxlens.cli.task_options import TaskFlags, TaskName
from syntaxlens.jobs.finetune.result import Training

_RATE = "The peak rate; small models want about 1e-4."


@dataclass(frozen=True)
class TrainingFlags:
    epochs: Annotated[float, flag("Passes over the data.")] = Training.epochs
    learning_rate: Annotated[float, flag(_RATE)] = Training.learning_rate
    batch_size: Annotated[int, flag("Examples in a step.")] = Training.batch_size
    max_length: Annotated[int, flag("Cut examples to this many pieces.")] = Training.max_length
    seed: Annotated[int, flag("Fixes the start, order and dropout.")] = Training.seed
    limit: Annotated[int | None, flag("Train on the first N examples.")] = None
    dev_limit: Annotated[int | None, flag("Score the first N dev examples.")] = None
    snapshots: Annotated[int, flag("Also save the model at N evenly spaced steps.")] = 0


def finetune(
    model: options.Model,
    task: TaskName,
    out: Annotated[Path, flag("The folder for the fine-tuned model.")],
    examples: TaskFlags,
    training: TrainingFlags,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Fine-tune a model on a GLUE task or your own table.

    After a kill, the same command goes on from its last checkpoint.

    Example: syntaxlens finetune bert-base-uncased mnli --data glue --limit 4000 --out bert-mnli
    """
    from syntaxlens.jobs.finetune import report

    chosen = {**vars(examples), **vars(training), "device": device, "overwrite": overwrite}
    with terminal.progress_bar() as progress:
        tuned = sl.finetune(model, task, out=out, progress=progress, **chosen)
    record = tuned._record
    where = [f"The model is in {out}. Scan it, then compare that run with the base model's."]
    answer, table = report.answer(record), report.scores_table(record)
    terminal.answer(
        tuned.to_dict(), summary([answer], report.caveats(record), [table], where), json
    )
