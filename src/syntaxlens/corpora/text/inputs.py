"""The forms in which text is given: strings, files, and NLTK, spaCy or Hugging Face objects."""

import io
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from syntaxlens.corpora.files import display_name, read_lines
from syntaxlens.corpora.tasks.workbook import is_workbook
from syntaxlens.corpora.text.prose import (
    FEWEST_ROWS,
    NAME_A_COLUMN,
    checked_lines,
    doubted_lines,
    may_open_table,
    refuse_structure,
    refuse_table,
    without_structure,
)
from syntaxlens.corpora.text.sentences import read_sentences, sentence_from_tokens
from syntaxlens.corpora.treebanks.formats import FIRST_LINES, looks_like_treebank
from syntaxlens.corpora.treebanks.objects import is_library_object, spacy_spacing
from syntaxlens.corpora.treebanks.reader import read_tokens, read_treebank
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.trees import Sentence, Treebank

# The first line of a tree that has many: `(`, `(S`, `( (S (NP`.
_TREE_OPENING = re.compile(r"(?:\s*\(\s*[^\s()]*+)+\s*")


def sentences_of(text: Any, tokenized: bool, **reading: Any) -> Iterable[Sentence]:
    """text: a string, a Path, a treebank, or any iterable of lines or of lists of tokens.

    reading: the options of `read_treebank`, for a Path. The convention `format=text` says that
        the lines are prose, whatever they look like.
    """
    if isinstance(text, Treebank):
        return text.sentences
    conventions = reading.get("conventions") or {}
    is_prose = conventions.get("format") == "text"
    if is_prose or not isinstance(text, Path):
        refuse_treebank_options(reading)
    if isinstance(text, Path) and is_prose:
        lines = read_lines(text, reading.get("encoding"))
        return read_sentences(lines, tokenized=tokenized, file=display_name(text))
    if isinstance(text, str) and is_prose:
        return read_sentences(_lines_of(text), tokenized=tokenized)
    if isinstance(text, Path):
        return _from_file(text, tokenized, reading)
    if isinstance(text, str):
        if re.fullmatch(r"[^\s\0]{1,200}\.\w+", text) and os.access(text, os.F_OK):
            warn(f"{text!r} is parsed as text; to read that file, give Path({text!r})")
        return _from_prose(_lines_of(text), [], tokenized, "")
    if isinstance(text, io.TextIOBase):
        return read_sentences(checked_lines(text, ""), tokenized=tokenized)
    if is_library_object(text):
        return _from_library([text], tokenized=tokenized)
    if hasattr(text, "columns"):
        advice = 'name its column of sentences, as in parse(..., column="sentence")'
        raise SyntaxlensError(f"a {type(text).__name__} is no text; {advice}")
    if not isinstance(text, Iterable) or isinstance(text, Mapping):
        raise SyntaxlensError(f"a {type(text).__name__} is no text; give a string or lines")
    return _from_items(iter(text), tokenized)


def refuse_treebank_options(reading: Mapping[str, Any]) -> None:
    """Text and tables are read without these options, which must not pass as if they held."""
    escapes = (reading.get("conventions") or {}).get("escapes", "")
    for option, is_given in (
        ("--sample", reading.get("sample") or reading.get("sample_seed")),
        ("--convention escapes=keep", escapes.strip().lower() == "keep"),
    ):
        if is_given:
            raise SyntaxlensError(f"{option} is for a treebank, and this is none; leave it out")


def _lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _from_prose(
    start: Sequence[str], rest: Iterable[str], tokenized: bool, file: str
) -> Iterator[Sentence]:
    """start: the lines that are at hand, which are judged before the first is parsed."""
    refuse_table(start, file)
    for number, line in enumerate(start, start=1):
        refuse_structure(line, file, number)
    # Lines that are prose as a whole may open with a few that are alike.
    check = without_structure if len(start) >= FEWEST_ROWS else checked_lines
    return read_sentences(check(chain(start, rest), file), tokenized=tokenized, file=file)


def _from_items(items: Iterator[Any], tokenized: bool) -> Iterator[Sentence]:
    for first in items:
        every = chain([first], items)
        if isinstance(first, str):
            yield from read_sentences(doubted_lines(_all(every, str)), tokenized=tokenized)
        elif isinstance(first, Sentence):
            yield from _all(every, Sentence)
        elif is_library_object(first):
            yield from _from_library(every, tokenized=tokenized)
        else:
            for number, tokens in enumerate(_all(every, list | tuple | np.ndarray), 1):
                yield sentence_from_tokens(tokens, str(number), "the text", number)


def _all(items: Iterable[Any], kind: Any) -> Iterator[Any]:
    for number, item in enumerate(items, 1):
        if not isinstance(item, kind):
            advice = "give only strings, or only lists of tokens"
            raise SyntaxlensError(f"item {number} of the text is a {type(item).__name__}; {advice}")
        yield item


def _from_file(path: Path, tokenized: bool, reading: dict[str, Any]) -> Iterable[Sentence]:
    if path.is_dir():
        return read_tokens(path, **reading)
    if is_workbook(path):
        raise SyntaxlensError(f"this is a workbook or an archive, not prose; {NAME_A_COLUMN}", path)
    lines, start = read_lines(path, reading.get("encoding")), []
    for line in islice(lines, FIRST_LINES):
        start.append(line)
        if not path.is_file() and _is_telling(start):
            break
    told = "format" in (reading.get("conventions") or {})
    if not told and not looks_like_treebank(start):
        refuse_treebank_options(reading)
        return _from_prose(start, lines, tokenized, display_name(path))
    if path.is_file():
        return read_tokens(path, **reading)
    with tempfile.TemporaryDirectory(prefix="syntaxlens-") as folder:
        copy = Path(folder, display_name(Path("-")))
        with copy.open("w", encoding="utf-8") as stream:
            stream.writelines(f"{line}\n" for line in chain(start, lines))
        try:
            reading["encoding"] = None
            return read_tokens(copy, **reading)
        except SyntaxlensError as error:
            raise SyntaxlensError(error.message, display_name(path), error.line) from error


def _is_telling(start: Sequence[str]) -> bool:
    """Whether a pipe can be judged by now. Prose is by one line, as more may be long in coming."""
    marks = ("#", "*x*", "<", ";", "%%", "//")
    lines = [line for line in start if line.strip() and not line.startswith(marks)]
    if not lines or len(lines) >= FEWEST_ROWS:
        return bool(lines)
    return not may_open_table(lines[0]) and not _TREE_OPENING.fullmatch(lines[0])


def _from_library(sources: Iterable[Any], *, tokenized: bool) -> Iterator[Sentence]:
    """Each source's sentences, with the tokens that its library found, numbered from 1."""
    sentences = (sentence for source in sources for sentence in _sentences(source, tokenized))
    for number, sentence in enumerate(sentences, start=1):
        yield replace(sentence, id=str(number))


def _sentences(source: Any, tokenized: bool) -> Iterable[Sentence]:
    if hasattr(source, "doc"):
        is_split = source is source.doc and source.has_annotation("SENT_START")
        return map(_from_spacy, source.sents if is_split else [source])
    if hasattr(source, "sents") and not hasattr(source, "parsed_sents"):
        return (sentence_from_tokens(tokens, "") for tokens in source.sents())
    if hasattr(source, "column_names") and not isinstance(source, Mapping):
        return (sentence for row in source for sentence in _from_row(row, tokenized))
    return read_treebank(source).sentences


def _from_spacy(span: Any) -> Sentence:
    sentence = sentence_from_tokens((token.text for token in span if not token.is_space), "")
    return replace(sentence, space_after=spacy_spacing(span))


def _from_row(row: Mapping[str, object], tokenized: bool) -> Iterable[Sentence]:
    if isinstance(tokens := row.get("tokens"), list):
        return [sentence_from_tokens(tokens, "")]
    for name in ("sentence", "text"):
        if isinstance(text := row.get(name), str):
            return read_sentences(text.split("\n"), tokenized=tokenized)
    raise SyntaxlensError(
        f"this dataset has the columns {', '.join(row)}, but no `tokens`, `sentence` or `text`; "
        "pass the column to parse"
    )
