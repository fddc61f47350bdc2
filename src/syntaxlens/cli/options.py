"""Arguments and flags that several commands share, so that each has one name and one help."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from syntaxlens.errors import SyntaxlensError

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


Limit = Annotated[int | None, typer.Option(min=1, help="Take only the first N sentences.")]
Protocol = Annotated[
    str | None, typer.Option(help="standard, or strict: the whole sentence is never a gold span.")
]
Subtypes = Annotated[bool, typer.Option("--subtypes", help="Tell nmod:poss from nmod.")]
Precision = Annotated[str, typer.Option(help="fp32, or for exploring bf16 or int8.")]
RandomWeights = Annotated[
    bool, typer.Option("--random-weights", help="The same architecture untrained, as a control.")
]
BatchSize = Annotated[int | None, typer.Option(min=1, help="Pieces in a batch.")]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS|local", help="Share the work on a Ray cluster.")
]
Recipe = Annotated[
    str | None, typer.Option(metavar="FILE", help="A recipe from `fit`, in place of a method.")
]
Tokenized = Annotated[
    bool, typer.Option("--tokenized", help="Each line is a sentence, with spaces between tokens.")
]
Text = Annotated[str | None, typer.Option(help="The text itself, in place of a file.")]
Bias = Annotated[
    float | None, typer.Option(help="For distance; negative favours left-branching. Default: 1.5.")
]
Measure = Annotated[str | None, typer.Option(help="For distance: jsd (default) or hellinger.")]
Reverse = Annotated[
    bool, typer.Option("--reverse", help="For argmax: a word attends to its dependent.")
]
Pooling = Annotated[str | None, typer.Option(help="A word's columns: sum (default) or mean.")]
Punctuation = Annotated[
    str | None,
    typer.Option(
        help="drop: unseen by the model (default for distance); context: seen, but in no tree "
        "(default otherwise); keep: part of the tree."
    ),
]
SpecialTokens = Annotated[
    bool | None,
    typer.Option(
        "--special-tokens/--no-special-tokens",
        help="Whether the model sees [CLS] and the like. Default: yes, except for distance.",
    ),
]
Prefix = Annotated[str | None, typer.Option(help="Text that the model sees before each sentence.")]
Treebanks = Annotated[
    list[str] | None,
    typer.Argument(metavar="[TREEBANK]...", help="Files or folders. Default: the built-in one."),
]
TextFile = Annotated[
    Path | None, typer.Argument(metavar="[FILE|-]", help="Text or a treebank. Default: a pipe.")
]


def reading(encoding: str | None, skip_bad: bool, conventions: list[str] | None) -> dict[str, Any]:
    """The options of `read_treebank`."""
    overrides = parse_conventions(conventions)
    return {"encoding": encoding, "skip_bad": skip_bad, "conventions": overrides}


def text_or_file(text: str | None, file: Path | None, optional: bool = False) -> str | Path | None:
    if text is not None and file is not None:
        raise SyntaxlensError("both --text and a file were given; give one")
    if text is not None or file is not None or optional:
        return text if file is None else file
    if sys.stdin.isatty():
        raise SyntaxlensError("no text; give --text, a file, or - to type sentences")
    return Path("-")
