"""syntaxlens ablate"""

from pathlib import Path
from typing import Annotated

import typer

import syntaxlens as sl
from syntaxlens.cli import options, task_options, terminal


def ablate(
    model: options.Model,
    task: task_options.Task,
    data: task_options.Data = None,
    ranking: Annotated[
        Path | None, typer.Option(metavar="RUN", help="A scan of the model before fine-tuning.")
    ] = None,
    without_bias: task_options.WithoutBias = False,
    k: Annotated[
        str | None,
        typer.Option(help="How many heads of each layer to mask: 1,3,6. Default: 1 to heads - 1."),
    ] = None,
    heads: Annotated[list[str] | None, typer.Option(help="Mask just these heads: 7.9,9.3.")] = None,
    random: Annotated[int, typer.Option(help="Random maskings to set beside each.")] = 5,
    seed: Annotated[int, typer.Option(help="Fixes the random maskings.")] = 0,
    limit: Annotated[int | None, typer.Option(help="Score the first N dev examples.")] = None,
    labels: Annotated[
        str | None,
        typer.Option(help="The class of each of the model's outputs: not_duplicate,duplicate."),
    ] = None,
    text: task_options.Text = None,
    label: task_options.Label = None,
    target: task_options.Target = None,
    max_length: Annotated[
        int | None,
        typer.Option(help="Cut examples to this many pieces. Default: as trained, or 128."),
    ] = None,
    encoding: options.Encoding = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for report.html; a killed run goes on from it.")
    ] = None,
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
            model,
            task,
            data=data,
            ranking=ranking,
            without_bias=without_bias,
            k=task_options.numbers(k, "--k"),
            heads=",".join(heads) if heads else None,
            random=random,
            seed=seed,
            limit=limit,
            labels=task_options.names(labels),
            text=text or (),
            label=label,
            target=target,
            encoding=encoding,
            max_length=max_length,
            out=out,
            device=device,
            overwrite=overwrite,
            progress=progress,
        )
    if json:
        terminal.print_json(found.to_dict())
        return
    report = AblateReport(found._record)
    terminal.show(report.table(), "", report.finding(), *report.caveats())
    if out:
        terminal.say(f"Figure and table: {out / 'report.html'}")
