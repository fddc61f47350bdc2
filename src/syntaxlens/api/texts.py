"""The forms in which the public functions take text."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from syntaxlens.corpora.files import display_name, read_lines
from syntaxlens.corpora.formats import FIRST_LINES, looks_like_treebank
from syntaxlens.corpora.library_text import read_library_text
from syntaxlens.corpora.objects import is_library_object
from syntaxlens.corpora.text import read_sentences, sentence_from_tokens
from syntaxlens.corpora.treebank import read_treebank
from syntaxlens.errors import SyntaxlensError
from syntaxlens.trees import Sentence, Treebank


def sentences_of(text: Any, tokenized: bool, **reading: Any) -> Iterable[Sentence]:
    """text: a string, a Path, a treebank, or any iterable of lines or of lists of tokens.

    reading: the options of `read_treebank`, for a Path.
    """
    if isinstance(text, Treebank):
        return text.sentences
    if isinstance(text, Path):
        return _from_file(text, tokenized, reading)
    if isinstance(text, str):
        return read_sentences(text.removesuffix("\n").split("\n"), tokenized=tokenized)
    if is_library_object(text):
        return read_library_text([text], tokenized=tokenized)
    if not isinstance(text, Iterable):
        raise SyntaxlensError(f"a {type(text).__name__} is no text; give a string or a treebank")
    return _from_items(iter(text), tokenized)


def _from_items(items: Iterator[Any], tokenized: bool) -> Iterator[Sentence]:
    for first in items:
        if isinstance(first, str):
            lines = (line.rstrip("\r\n") for line in chain([first], items))
            yield from read_sentences(lines, tokenized=tokenized)
        elif isinstance(first, Sentence):
            yield from chain([first], items)
        elif is_library_object(first):
            yield from read_library_text(chain([first], items), tokenized=tokenized)
        else:
            for number, tokens in enumerate(chain([first], items), 1):
                yield sentence_from_tokens([str(token) for token in tokens], str(number))


def _from_file(path: Path, tokenized: bool, reading: dict[str, Any]) -> Iterable[Sentence]:
    if path.is_dir():
        return read_treebank(path, **reading).sentences
    lines = read_lines(path, reading.get("encoding"))
    # A pipe is judged by its first line alone, since more may be long in coming.
    start = list(islice(lines, FIRST_LINES if path.is_file() else 1))
    if not looks_like_treebank(start):
        return read_sentences(chain(start, lines), tokenized=tokenized, file=display_name(path))
    if not path.is_file():
        raise SyntaxlensError("this looks like a treebank; name its file", display_name(path))
    return read_treebank(path, **reading).sentences
