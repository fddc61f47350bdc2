"""The one error and the one warning that users see."""

import difflib
import importlib
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")

IN_DOUBT = "A warning below puts that in doubt."  # follows an answer
_MOST_NOTED = 4  # a folder may give the same warning for each of its files
_NOTED: ContextVar[list[str] | None] = ContextVar("noted", default=None)


class SyntaxlensError(Exception):
    """Bad input. The message is one line: where, the cause, and what to do.

    message: the cause and the advice, without the place.
    file, line: where the fault is; each is None if that is not known.

    >>> import syntaxlens as sl
    >>> try:
    ...     sl.read_treebank("no-such-file.mrg")
    ... except sl.SyntaxlensError as error:
    ...     print(error.file)
    no-such-file.mrg
    """

    def __init__(self, message: str, file: object = None, line: int | None = None) -> None:
        super().__init__(message, file, line)
        self.message = message
        self.file = str(file) if file else None
        self.line = line or None

    def __str__(self) -> str:
        if self.file is None:
            return self.message
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.message}"


class SyntaxlensWarning(UserWarning):
    """The job went on, but something was skipped, cut, guessed or is suspect.

    >>> import warnings, syntaxlens as sl
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", sl.SyntaxlensWarning)  # stop instead of going on
    """


def warn(message: str, *, in_result: bool = False) -> None:
    """Tell the user; the command line prints it as one line on standard error.

    in_result: what was read keeps this fact and words it for a page, so `noted` leaves it out.
    """
    if not in_result and (notes := _NOTED.get()) is not None:
        notes.append(as_sentence(message))
    warnings.warn(message, SyntaxlensWarning, stacklevel=2)


@contextmanager
def noted() -> Iterator[list[str]]:
    """The warnings that are given within, as sentences, to be shown beside the figures too."""
    notes: list[str] = []
    token = _NOTED.set(notes)
    try:
        yield notes
    finally:
        _NOTED.reset(token)
        notes[:] = dict.fromkeys(notes)
        if (more := len(notes) - _MOST_NOTED) > 1:
            notes[_MOST_NOTED:] = [
                f"There were {more:,} more warnings, which were printed as this ran."
            ]


def as_sentence(clause: str) -> str:
    """A file's name at the start, as in `dev.tsv: ...`, keeps its small letter."""
    text = capitalised(clause) if re.match(r"[a-z]+ ", clause) else clause
    return text if text.endswith((".", "?")) else f"{text}."


def or_fault(
    make: Callable[[Given], Made], items: Iterable[Given | SyntaxlensError]
) -> Iterator[Made | SyntaxlensError]:
    """What is made of each item, or in its place the fault that it has or is."""
    for item in items:
        try:
            yield item if isinstance(item, SyntaxlensError) else make(item)
        except SyntaxlensError as fault:
            yield fault


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote inside one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0][:200].rstrip(". ") if lines else type(error).__name__


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        advice = f'in the syntaxlens folder run: pip install ".[{extra}]"'
        raise SyntaxlensError(f"this needs {module}, which is not installed; {advice}") from error


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    names = list(choices)
    if value not in names:
        near = difflib.get_close_matches(str(value), names, 1)
        advice = f"did you mean {near[0]}? Use" if near else "use"
        raise SyntaxlensError(f"unknown {name} {value!r}; {advice} one of {', '.join(names)}")


def check_range(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None and not low <= value <= high:
        span = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise SyntaxlensError(f"{name.replace('_', '-')} is {value}; make it {span}")


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def listed(names: Iterable[str]) -> str:
    """`a, b and c`."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """`1 sentence`, `2,416 sentences`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
