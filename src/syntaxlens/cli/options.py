"""Arguments and flags that several commands share, so that each has one name and one help."""

import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.table import METHODS, Option, method_options

Command = TypeVar("Command", bound=Callable[..., None])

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
    pairs = (item.partition("=") for item in conventions or ())
    overrides = {name: value for name, _, value in pairs}
    return {"encoding": encoding, "skip_bad": skip_bad, "conventions": overrides}


def with_method_options(command: Command) -> Command:
    """Turn a command's `**method_options` into a flag for each option in the table of methods."""
    *named, _ = inspect.signature(command).parameters.values()
    before = [item.name for item in named].index("pooling")
    flags = map(_flag, method_options().values())
    command.__signature__ = inspect.Signature([*named[:before], *flags, *named[before:]])  # type: ignore[attr-defined]
    return command


def _flag(option: Option) -> inspect.Parameter:
    owners = " and ".join(name for name, entry in METHODS.items() if option in entry.options)
    text = f"For {owners}: {option.help or ' or '.join(option.choices)}."
    is_switch = option.type is bool
    if not is_switch:
        text += f" Default: {option.default}."
    flag = typer.Option(f"--{option.name.replace('_', '-')}", help=text)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=False if is_switch else None,
        annotation=Annotated[option.type | None, flag],
    )


def given(flags: Mapping[str, object]) -> dict[str, object]:
    """A switch that is not set asks for nothing."""
    return {name: value for name, value in flags.items() if value is not False}


def text_or_file(text: str | None, file: Path | None, optional: bool = False) -> str | Path | None:
    if text is not None and file is not None:
        raise SyntaxlensError("both --text and a file were given; give one")
    if text is not None or file is not None or optional:
        return text if file is None else file
    if sys.stdin.isatty():
        raise SyntaxlensError("no text; give --text, a file, or - to type sentences")
    return Path("-")
