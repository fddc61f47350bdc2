"""Arguments and flags that several commands share, so that each has one name and one help."""

from typing import Annotated

import typer

Model = Annotated[
    str, typer.Argument(metavar="MODEL", help="A hub name, name@revision, or a model folder.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Device = Annotated[
    str | None, typer.Option(help="cpu, cuda, cuda:1, mps. Default: a GPU if there is one.")
]
Encoding = Annotated[
    str | None, typer.Option(help="The files' encoding, if not UTF-8 or UTF-16: latin-1, gbk, ...")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what --out holds.")]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Pass over faulty trees and count them.")]
Conventions = Annotated[
    list[str] | None,
    typer.Option(
        "--convention",
        metavar="NAME=VALUE",
        help="Override a guess that `inspect` shows, as in lemmas=no. May be repeated.",
    ),
]


def parse_conventions(settings: list[str] | None) -> dict[str, str]:
    """The values of --convention as `read_treebank` takes them."""
    return {name: value for name, _, value in (item.partition("=") for item in settings or ())}
