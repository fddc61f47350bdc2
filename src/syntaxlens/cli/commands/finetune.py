"""syntaxlens finetune"""

from pathlib import Path
from typing import Annotated

import typer

import syntaxlens as sl
from syntaxlens.cli import options, task_options, terminal
from syntaxlens.jobs.finetune.result import Training


def finetune(
    model: options.Model,
    task: task_options.Task,
    out: Annotated[Path, typer.Option(help="The folder for the fine-tuned model.")],
    data: task_options.Data = None,
    text: task_options.Text = None,
    label: task_options.Label = None,
    target: task_options.Target = None,
    epochs: Annotated[float, typer.Option(help="Passes over the data.")] = Training.epochs,
    learning_rate: Annotated[
        float, typer.Option(help="The peak rate; small models want about 1e-4.")
    ] = Training.learning_rate,
    batch_size: Annotated[int, typer.Option(help="Examples in a step.")] = Training.batch_size,
    max_length: Annotated[
        int, typer.Option(help="Longer examples are cut to this many pieces, and counted.")
    ] = Training.max_length,
    seed: Annotated[int, typer.Option(help="Fixes the start, order and dropout.")] = Training.seed,
    limit: Annotated[int | None, typer.Option(help="Train on the first N examples.")] = None,
    dev_limit: Annotated[int | None, typer.Option(help="Score the first N dev examples.")] = None,
    snapshots: Annotated[
        int, typer.Option(help="Also save the model at N evenly spaced steps.")
    ] = Training.snapshots,
    encoding: options.Encoding = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Fine-tune a model on a GLUE task or your own table.

    After a kill, the same command goes on from its last checkpoint.

    Example: syntaxlens finetune bert-base-uncased mnli --data glue --limit 4000 --out bert-mnli
    """
    with terminal.progress_bar() as progress:
        tuned = sl.finetune(
            model,
            task,
            out=out,
            data=data,
            text=text or (),
            label=label,
            target=target,
            encoding=encoding,
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_length=max_length,
            seed=seed,
            limit=limit,
            dev_limit=dev_limit,
            snapshots=snapshots,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    if json:
        terminal.print_json(tuned.to_dict())
        return
    from syntaxlens.jobs.finetune.report import scores_table

    terminal.show(scores_table(tuned._record))
    terminal.say(f"\nThe model is in {out}. Scan it, then compare that run with the base model's.")
