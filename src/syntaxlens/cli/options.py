"""Arguments and flags that several commands share, so that each has one name and one help."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.table import METHODS, Option, method_options

_PUNCTUATION = (
    "drop: unseen by the model (default for distance); context: seen, but in no tree "
    "(default otherwise); keep: part of the tree."
)
_SPECIAL_TOKENS = "Whether the model sees [CLS] and the like. Default: yes, except for distance."
_SOURCE_LANGUAGE = "The text's language, for NLLB (deu_Latn), M2M-100 (de) or mBART (de_DE)."
_SPACING = "spaced (default): a space between all tokens; original: as in the text, where known."
_SIGNAL = "attention (default), or for distance hidden: a layer's hidden states."
_ENCODING = "The files' encoding, if not UTF-8 or UTF-16: latin-1, gbk, ..."
_PROTOCOL = "standard, or strict: the whole sentence is never a gold span."
_CONVENTION = (
    "Override a guess that `inspect` shows, as in lemmas=no; or with escapes=keep, show the model "
    "-LRB- and the like as written (where it sees punctuation). May be repeated."
)
_SAMPLE = "Use N of the treebank's sentences, drawn at random. A --limit takes the first of those."


def flag(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, **more)


def argument(name: str, text: str) -> Any:
    return typer.Argument(metavar=name, help=text)


Model = Annotated[str, argument("MODEL", "A hub name, name@revision, or a model folder.")]
Json = Annotated[bool, flag("Print one JSON object and nothing else.", "--json")]
All = Annotated[bool, flag("Print every table, not just the main one.", "--all")]
Device = Annotated[str | None, flag("cpu, cuda, cuda:1. Default: a GPU if there is one.")]
Encoding = Annotated[str | None, flag(_ENCODING)]
Overwrite = Annotated[bool, flag("Replace what --out holds.", "--overwrite")]
Limit = Annotated[int | None, flag("Take only the first N sentences.", min=1)]
Protocol = Annotated[str | None, flag(_PROTOCOL)]
Subtypes = Annotated[bool, flag("Tell nmod:poss from nmod.", "--subtypes")]
Precision = Annotated[str, flag("fp32, or for exploring bf16 or int8.")]
RandomWeights = Annotated[bool, flag("The model untrained, as a control.", "--random-weights")]
BatchSize = Annotated[int | None, flag("Pieces in a batch.", min=1)]
Ray = Annotated[str | None, flag("Share the work on a Ray cluster.", metavar="ADDRESS|local")]
Recipe = Annotated[str | None, flag("A recipe from `fit`, in place of a method.", metavar="FILE")]
Signal = Annotated[str | None, flag(_SIGNAL)]
Tokenized = Annotated[bool, flag("A sentence a line, with spaces between tokens.", "--tokenized")]
Text = Annotated[str | None, flag("The text itself, in place of a file.")]
Prefix = Annotated[str | None, flag("Text that the model sees before each sentence.")]
SourceLanguage = Annotated[str | None, flag(_SOURCE_LANGUAGE, metavar="CODE")]
Treebanks = Annotated[
    list[str] | None, argument("[TREEBANK]...", "Files or folders. Default: the built-in one.")
]
WithoutBias = Annotated[bool, flag("Leave out the right-branching bias.", "--without-bias")]
Conventions = Annotated[list[str] | None, flag(_CONVENTION, "--convention", metavar="NAME=VALUE")]
TextFile = Annotated[Path | None, argument("[FILE|-]", "Text or a treebank. Default: a pipe.")]


@dataclass(frozen=True)
class TreeFlags:
    """The options of `read_treebank` that a task's table or minimal pairs do not have."""

    conventions: Conventions = None
    sample: Annotated[int | None, flag(_SAMPLE, metavar="N", min=1)] = None
    sample_seed: Annotated[int, flag("Fixes which sentences --sample draws.", min=0)] = 0

    @property
    def options(self) -> dict[str, Any]:
        pairs = (item.partition("=") for item in self.conventions or ())
        return vars(self) | {"conventions": {name: value for name, _, value in pairs}}


@dataclass(frozen=True)
class TreebankFlags(TreeFlags):
    """The options of `read_treebank`."""

    skip_bad: Annotated[bool, flag("Pass over faulty trees and count them.", "--skip-bad")] = False
    encoding: Encoding = None


@dataclass(frozen=True)
class InputFlags:
    """What the model sees, and how its pieces become words."""

    pooling: Annotated[str | None, flag("A word's columns: sum (default) or mean.")] = None
    punctuation: Annotated[str | None, flag(_PUNCTUATION)] = None
    special_tokens: Annotated[bool | None, flag(_SPECIAL_TOKENS)] = None
    prefix: Prefix = None
    source_language: SourceLanguage = None
    spacing: Annotated[str | None, flag(_SPACING)] = None


def with_all_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Make a flag of each field of a dataclass parameter, and of `**` each option of a method."""
    groups: dict[str, Any] = {}
    flags: list[Parameter] = []
    for item in signature(command).parameters.values():
        if is_dataclass(item.annotation):
            groups[item.name] = item.annotation
            flags += signature(groups[item.name]).parameters.values()
        elif item.kind is item.VAR_KEYWORD:
            flags += map(_flag, method_options().values())
        else:
            flags.append(item)

    @wraps(command)
    def call(**given: object) -> None:
        for name, group in groups.items():
            given[name] = group(**{item.name: given.pop(item.name) for item in fields(group)})
        command(**given)

    by_name = [item.replace(kind=item.KEYWORD_ONLY) for item in flags]
    call.__signature__ = Signature(by_name)  # type: ignore[attr-defined]
    return call


def _flag(option: Option) -> Parameter:
    owners = " and ".join(name for name, entry in METHODS.items() if option in entry.options)
    text = f"For {owners}: {option.help or ' or '.join(option.choices)}."
    if option.type is bool:  # a switch that is not set asks for nothing
        default, named = False, flag(text, option.flag, callback=lambda is_set: is_set or None)
    else:
        default, named = None, flag(f"{text} Default: {option.default}.", option.flag)
    annotation: object = Annotated[option.type | None, named]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def text_or_file(text: str | None, file: Path | None, optional: bool = False) -> str | Path | None:
    if text is not None and file is not None:
        raise SyntaxlensError("both --text and a file were given; give one")
    if text is not None or file is not None or optional:
        return text if file is None else file
    if sys.stdin.isatty():
        raise SyntaxlensError("no text; give --text, a file, or - to type sentences")
    return Path("-")


def names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def numbers(text: str | None, name: str) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r" *[0-9]{1,12} *(, *[0-9]{1,12} *)*", text):
        raise SyntaxlensError(f"{name} is {text!r}; give whole numbers with commas, as in 1,3,6")
    return [int(number) for number in text.split(",")]
