"""The arguments that `finetune`, `compare` and `ablate` share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from syntaxlens.errors import SyntaxlensError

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
Target = Annotated[
    str | None, typer.Option(help="class or number. Default: as the labels suggest.")
]
WithoutBias = Annotated[
    bool, typer.Option("--without-bias", help="Use the scores without the right-branching bias.")
]


def names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def numbers(text: str | None, flag: str) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r" *[0-9]{1,12} *(, *[0-9]{1,12} *)*", text):
        raise SyntaxlensError(f"{flag} is {text!r}; give whole numbers with commas, as in 1,3,6")
    return [int(number) for number in text.split(",")]
