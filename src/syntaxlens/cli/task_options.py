"""The arguments that say which task, shared by `finetune` and `ablate`."""

from pathlib import Path
from typing import Annotated

import typer

Task = Annotated[str, typer.Argument(metavar="TASK", help="qqp, stsb, qnli, mnli or custom.")]
Data = Annotated[
    Path | None,
    typer.Option(
        help="A folder with train and dev tables (TSV, CSV, JSON Lines), GLUE's folder, or one "
        "table, of which a tenth is held out. Default: GLUE from the hub."
    ),
]
Text = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="The column of the text; twice for a pair."),
]
Label = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of the label.")]
