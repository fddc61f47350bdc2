"""Dependency trees in CoNLL-U and CoNLL-X."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from syntaxlens.corpora.limits import MAX_SENTENCE_TOKENS, check_tokens
from syntaxlens.corpora.tokens import is_punctuation, unescape
from syntaxlens.corpora.treebanks.brackets import Leaf, Line
from syntaxlens.corpora.treebanks.conventions import (
    UNIVERSAL_TAGS,
    TreebankPart,
    guess_punctuation_tags,
    tags_are_informative,
)
from syntaxlens.errors import SyntaxlensError
from syntaxlens.trees import ROOT, Sentence

# The comments by which our own output says what its HEAD column is.
UNDIRECTED = "# directed = no"
NOT_A_TREE = "# tree = no"
NOTE = "# note = "

_SENTENCE_ID = re.compile(r"#\s*sent_id\s*=?\s*(\S.*)")
_NUMBER = re.compile(r"[0-9]{1,9}")
_RANGE = re.compile(r"[0-9]+-[0-9]+")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")


class Token(NamedTuple):
    """`head` counts from 1, with 0 for the root. `line` is where a fault is reported."""

    form: str
    tag: str
    head: int
    relation: str
    line: int


def read_conll(lines: Iterable[str], part: TreebankPart) -> None:
    """Add one file's sentences to `part`."""
    found: list[Sentence | SyntaxlensError] = []
    for block in _blocks(lines, part.file):
        try:
            if any(not line.text.startswith("#") for line in block):
                found.append(_sentence(block, part))
        except SyntaxlensError as fault:
            found.append(fault)
    add_dependency_trees(found, part)


def add_dependency_trees(found: Sequence[Sentence | SyntaxlensError], part: TreebankPart) -> None:
    """Settle which tokens are punctuation, which takes the tags of the whole file."""
    tagged: Counter[Leaf] = Counter()
    for entry in found:
        if isinstance(entry, Sentence):
            tagged.update(map(Leaf, entry.tags, entry.tokens))
    tag_set = {tag for tag, _ in tagged}
    # CONJ is CCONJ's name in version 1 of Universal Dependencies.
    universal = tag_set <= UNIVERSAL_TAGS | {"_", "CONJ"}
    guess = "conllu" if universal else "conllx"
    escaped = part.choice("format", guess) == "conllx"
    tags = part.switch("tags", tags_are_informative(tagged))
    marks = tag_set & {"PUNCT"} if universal else guess_punctuation_tags(tagged)
    punctuation = part.tag_list("punctuation_tags", marks if tags else ())
    for entry in found:
        if isinstance(entry, Sentence):
            tokens = tuple(map(unescape, entry.tokens)) if escaped else entry.tokens
            is_word = tuple(
                tag not in punctuation if tags else not is_punctuation(token)
                for tag, token in zip(entry.tags, tokens, strict=True)
            )
            entry = replace(entry, tokens=tokens, is_word=is_word, tags=entry.tags if tags else ())
        part.entries.append(entry)


def _blocks(lines: Iterable[str], file: str) -> Iterator[list[Line]]:
    block: list[Line] = []
    for number, line in enumerate(lines, start=1):
        if line := line.lstrip("\ufeff").strip():
            block.append(Line(number, line))
            # Ranges, empty nodes and comments take lines too.
            if len(block) > 3 * MAX_SENTENCE_TOKENS:
                raise SyntaxlensError(
                    f"a sentence has more than {MAX_SENTENCE_TOKENS:,} tokens, the limit; "
                    "put an empty line between sentences",
                    file,
                    block[0].number,
                )
        elif block:
            yield block
            block = []
    if block:
        yield block


def _sentence(block: Sequence[Line], part: TreebankPart) -> Sentence:
    comments = []
    tokens: list[Token] = []
    for number, line in block:
        row = [cell.strip(" ") for cell in line.split("\t")] if "\t" in line else line.split()
        if line.startswith("#"):
            comments.append(line)
        elif _RANGE.fullmatch(row[0]):
            part.dropped["multiword ranges"] += 1
        elif _EMPTY_NODE.fullmatch(row[0]):
            part.dropped["empty nodes"] += 1
        elif problem := _row_problem(row, len(tokens) + 1, "\t" in line):
            raise SyntaxlensError(problem, part.file, number)
        else:
            _, form, _, upos, xpos, _, head, relation = row[:8]
            tokens.append(Token(form, xpos if upos == "_" else upos, int(head), relation, number))
    return replace(
        dependency_tree(tokens, part.file, block[0].number, cycles=NOT_A_TREE in comments),
        id=next((match[1] for match in map(_SENTENCE_ID.match, comments) if match), ""),
        directed=UNDIRECTED not in comments,
        notes=tuple(line.removeprefix(NOTE) for line in comments if line.startswith(NOTE)),
    )


def _row_problem(row: Sequence[str], expected_id: int, tabbed: bool) -> str:
    # CoNLL-X files often leave out their last two columns.
    if len(row) not in (8, 10):
        parted = "" if tabbed else ", parted by tabs"
        return f"a token's line has {len(row)} columns; CoNLL-U and CoNLL-X have 10{parted}"
    if row[0] != str(expected_id):
        cure = "put an empty line between sentences" if row[0] == "1" else "mend it"
        return f"ID (column 1) is {row[0][:30]!r} where {expected_id} is due; {cure}"
    if not row[1]:
        return "FORM (column 2) is empty; mend it"
    if row[6] == "_":
        return "HEAD (column 7) is '_', so this sentence has no tree; parse it first"
    if not _NUMBER.fullmatch(row[6]):
        return f"HEAD (column 7) is {row[6][:30]!r}, not a token's number; mend it"
    return ""


def dependency_tree(tokens: Sequence[Token], file: str, line: int, *, cycles: bool) -> Sentence:
    """A checked sentence, without an id, and with every token still counted as a word."""
    for token in tokens:
        if token.head > len(tokens):
            problem = f"HEAD is {token.head}, but the sentence has {len(tokens)} tokens; mend it"
            raise SyntaxlensError(problem, file, token.line)
    governors = tuple(token.head - 1 for token in tokens)
    if not cycles and (cycle := find_cycle(governors)):
        ids = ", ".join(str(index + 1) for index in cycle[:10])
        problem = f"the HEAD column has a cycle (through ID {ids}); mend it"
        raise SyntaxlensError(problem, file, tokens[cycle[0]].line)
    forms = tuple(token.form for token in tokens)
    check_tokens(forms, file, line)
    return Sentence(
        id="",
        tokens=forms,
        is_word=(True,) * len(tokens),
        tags=tuple(token.tag for token in tokens),
        governors=governors,
        relations=tuple(token.relation for token in tokens),
        file=file,
        line=line,
    )


def find_cycle(governors: Sequence[int]) -> list[int]:
    """The tokens of a cycle, or none if every token leads to the root."""
    reached_from: dict[int, int] = {}
    for start in range(len(governors)):
        token = start
        while token != ROOT and token not in reached_from:
            reached_from[token] = start
            token = governors[token]
        if token != ROOT and reached_from[token] == start:
            cycle = [token]
            while governors[cycle[-1]] != token:
                cycle.append(governors[cycle[-1]])
            return cycle
    return []
