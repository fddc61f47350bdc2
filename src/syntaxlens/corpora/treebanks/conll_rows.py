"""One line of CoNLL-U, and what a sentence's lines say about its text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from syntaxlens.corpora.spacing import spacing_in

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
NO_SPACE = "SpaceAfter=No"

SENTENCE_ID = re.compile(r"#\s*sent_id\s*=?\s*(\S.*)")
TEXT = re.compile(r"#\s*text\s*=\s*(.*)")
RANGE = re.compile(r"[0-9]{1,9}-([0-9]{1,9})")

_SPACE_TAGS = ("SPACE", "_SP")


class Row(NamedTuple):
    """A word, a multiword range or an empty node."""

    id: str
    form: str
    lemma: str = "_"
    upos: str = "_"
    xpos: str = "_"
    feats: str = "_"
    head: str = "_"
    deprel: str = "_"
    deps: str = "_"
    misc: str = "_"

    @property
    def tag(self) -> str:
        return (self.xpos if self.upos == "_" else self.upos).strip()

    @property
    def remarks(self) -> list[str]:
        return [] if self.misc == "_" else self.misc.split("|")


def row_of(cells: Mapping[str, str]) -> Row:
    """From cells by their columns' names. The further columns of CoNLL-U Plus go into MISC."""
    row = Row(*(cells.get(name) or "_" for name in COLUMNS))
    if more := [name for name in cells if name not in COLUMNS and cells[name] not in ("", "_")]:
        remarks = (f"{name}={cells[name]}".replace("|", r"\p") for name in more)
        return row._replace(misc="|".join([*row.remarks, *remarks]))
    return row


def is_white_space(form: str, tag: str) -> bool:
    """spaCy makes a token of it."""
    return tag in _SPACE_TAGS or form.isspace()


class SurfaceToken(NamedTuple):
    """A token as the text has it, which stands for `words[start:end]`."""

    form: str
    start: int
    end: int
    space_after: bool


def surface_tokens(rows: Iterable[Row], text: str = "") -> list[SurfaceToken]:
    """text: the sentence's, which tells of its spaces where MISC does not."""
    tokens: list[SurfaceToken] = []
    words = 0
    for row in rows:
        is_word, multiword = row.id.isdecimal(), RANGE.fullmatch(row.id)
        if (is_word or multiword) and (not tokens or tokens[-1].end <= words):
            end = int(multiword[1]) if multiword else words + 1
            tokens.append(SurfaceToken(row.form, words, end, NO_SPACE not in row.remarks))
        words += is_word
    if text and all(token.space_after for token in tokens):
        spaces, _ = spacing_in(text, (token.form for token in tokens))
        for at, space in enumerate(spaces):
            tokens[at] = tokens[at]._replace(space_after=space)
    return tokens


def spacing_of(words: Sequence[str], surface: Iterable[SurfaceToken]) -> tuple[bool, ...]:
    """The words of a range touch if they spell it, as in did+n't, and not in zu+dem for zum."""
    space_after = [True] * len(words)
    for form, start, end, space in surface:
        if own := words[start:end]:
            inner = "".join(own) != form
            space_after[start : start + len(own)] = [inner] * (len(own) - 1) + [space]
    return tuple(space_after)


def comment_value(pattern: re.Pattern[str], comments: Iterable[str]) -> str:
    return next((match[1] for match in map(pattern.match, comments) if match), "")


def block_of(comments: Iterable[str], rows: Iterable[Row]) -> str:
    """A sentence's lines, each ended by a line feed."""
    return "".join(f"{line}\n" for line in (*comments, *map("\t".join, rows)))


def split_block(block: str) -> tuple[list[str], list[Row]]:
    """The comments and the rows that `block_of` was given."""
    lines = block.split("\n")[:-1]
    comments = [line for line in lines if line.startswith("#")]
    return comments, [Row(*line.split("\t")) for line in lines[len(comments) :]]
