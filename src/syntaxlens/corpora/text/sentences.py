"""Sentences from raw or tokenised text, as a stream."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from syntaxlens.corpora.files import normalize
from syntaxlens.corpora.limits import check_tokens
from syntaxlens.corpora.spacing import joined, spacing_in
from syntaxlens.corpora.text.segmenter import lacks_spaces, split_sentences
from syntaxlens.corpora.tokens import is_punctuation, unescape
from syntaxlens.corpora.treebanks.writing import unparsed_conllu
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.trees import Sentence

# A no-break space joins the digits of `25 000`.
_TOKEN = re.compile(r"(?:\S|(?<=\d)[\xa0\u2007\u202f](?=\d))+")
_TAGGED = re.compile(r"\S[/_|][A-Z][A-Z$]*(?= |$)")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
# Editors and mail programs wrap between these widths.
_WRAP_WIDTHS = range(55, 101)


def sentence_from_tokens(tokens: Iterable[str], id: str, file: str = "", line: int = 0) -> Sentence:
    """A sentence without a tree, with Penn's escapes undone and punctuation known by Unicode."""
    given = list(tokens)
    if not all(isinstance(token, str) and token for token in given):
        raise SyntaxlensError("a token is empty or no string; remove it", file, line)
    check_tokens(given, file, line)
    spelled = tuple(unescape(normalize(token, file, line)) for token in given)
    is_word = tuple(not is_punctuation(token) for token in spelled)
    return Sentence(id=id, tokens=spelled, is_word=is_word, file=file, line=line)


def read_sentences(lines: Iterable[str], *, tokenized: bool, file: str = "") -> Iterator[Sentence]:
    """The sentences of each line, numbered from 1, without waiting for the next line.

    A line break always ends a sentence, and an empty line is a sentence without tokens, so that
    text with one sentence a line stays in step. A tokenised line is exactly one sentence.
    """
    return numbered_sentences(enumerate(lines, start=1), tokenized, file)


def numbered_sentences(
    lines: Iterable[tuple[int, str]], tokenized: bool, file: str
) -> Iterator[Sentence]:
    """As `read_sentences`, for lines that come with their numbers."""
    ids = map(str, count(1))
    previous = ""
    doubt = ""
    for number, line in lines:
        line = normalize(line, file, number).rstrip("\r\n")
        if not doubt and (doubt := _doubt(previous, line, tokenized)):
            warn(f"{file or 'the text'}, line {number}: {doubt}")
        previous, start = line, 0
        if tokenized:
            yield sentence_from_tokens(_TOKEN.findall(line), next(ids), file, number)
            continue
        for tokens in split_sentences(line):
            if lacks_spaces(" ".join(tokens)):
                problem = "this script is written without spaces, so its words cannot be told apart"
                advice = "put spaces between the words, one sentence a line, and pass --tokenized"
                raise SyntaxlensError(f"{problem}; {advice}", file, number)
            sentence = sentence_from_tokens(tokens, next(ids), file, number)
            space_after, end = spacing_in(line, tokens, start)
            text, start = line[start:end].strip(), end
            # Escapes that were undone and runs of spaces are written out as they came.
            is_plain = joined(sentence.tokens, space_after) == text
            conllu = "" if is_plain else unparsed_conllu(tokens, space_after, text)
            yield replace(sentence, space_after=space_after, conllu=conllu)


def _doubt(previous: str, line: str, tokenized: bool) -> str:
    """Why this line may not be what the user meant to give, if there is a reason."""
    if len(_TAGGED.findall(line)) > max(2, line.count(" ") / 2):
        return "these words seem to carry tags, as in cat/NN, which the model sees; remove the tags"
    if _COLOUR_CODE.search(line):
        return "this line holds a terminal's colour codes, which the model sees; remove them"
    if not tokenized and _looks_wrapped(previous, line):
        problem = "this line seems to go on from the one before"
        return f"{problem}, but a line break always ends a sentence; join wrapped lines first"
    return ""


def _looks_wrapped(first: str, second: str) -> bool:
    first, second = first.rstrip(), second.lstrip()
    unfinished = len(first) in _WRAP_WIDTHS and (first[-1].isalnum() or first[-1] == ",")
    return unfinished and second[:1].islower() and not (first.islower() and second.islower())
