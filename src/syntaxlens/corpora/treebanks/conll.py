"""Dependency trees in CoNLL-U and CoNLL-X."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from syntaxlens.corpora.limits import MAX_SENTENCE_TOKENS, check_tokens
from syntaxlens.corpora.tokens import is_punctuation, unescape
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
_NO_TOKENS = {
    "multiword ranges": re.compile(r"[0-9]+-[0-9]+"),
    "empty nodes": re.compile(r"[0-9]+\.[0-9]+"),
}


def read_conll(lines: Iterable[str], part: TreebankPart) -> None:
    """Add one file's sentences to `part`."""
    found: list[Sentence | SyntaxlensError] = []
    for block in _blocks(lines, part.file):
        try:
            if any(not line.startswith("#") for _, line in block):
                found.append(_sentence(block, part))
        except SyntaxlensError as fault:
            found.append(fault)
    add_dependency_trees(found, part)


def add_dependency_trees(found: Sequence[Sentence | SyntaxlensError], part: TreebankPart) -> None:
    """Settle which tokens are punctuation, which takes the tags of the whole file."""
    tagged = Counter(
        pair
        for entry in found
        if isinstance(entry, Sentence)
        for pair in zip(entry.tags, entry.tokens, strict=True)
    )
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


def _blocks(lines: Iterable[str], file: str) -> Iterator[list[tuple[int, str]]]:
    block: list[tuple[int, str]] = []
    for number, line in enumerate(lines, start=1):
        if line := line.lstrip("\ufeff").strip():
            block.append((number, line))
            # Ranges, empty nodes and comments take lines too.
            if len(block) > 3 * MAX_SENTENCE_TOKENS:
                raise SyntaxlensError(
                    f"a sentence has more than {MAX_SENTENCE_TOKENS:,} tokens, the limit; "
                    "put an empty line between sentences",
                    file,
                    block[0][0],
                )
        elif block:
            yield block
            block = []
    if block:
        yield block


def _sentence(block: Sequence[tuple[int, str]], part: TreebankPart) -> Sentence:
    comments = [line for _, line in block if line.startswith("#")]
    rows: list[list[str]] = []
    numbers = []
    for number, line in block:
        if line.startswith("#"):
            continue
        row = [cell.strip(" ") for cell in line.split("\t")] if "\t" in line else line.split()
        if not row[0].isdigit():
            kinds = [kind for kind, pattern in _NO_TOKENS.items() if pattern.fullmatch(row[0])]
            part.dropped.update(kinds)
            if kinds:
                continue
        if problem := _row_problem(row, len(rows) + 1, "\t" in line):
            raise SyntaxlensError(problem, part.file, number)
        rows.append(row)
        numbers.append(number)
    governors = tuple(int(row[6]) - 1 for row in rows)
    check_governors(governors, part.file, numbers, cycles=NOT_A_TREE in comments)
    forms = tuple(row[1] for row in rows)
    check_tokens(forms, part.file, block[0][0])
    return Sentence(
        id=next((match[1] for match in map(_SENTENCE_ID.match, comments) if match), ""),
        tokens=forms,
        is_word=(True,) * len(rows),
        tags=tuple(row[4] if row[3] == "_" else row[3] for row in rows),
        governors=governors,
        relations=tuple(row[7] for row in rows),
        directed=UNDIRECTED not in comments,
        notes=tuple(line.removeprefix(NOTE) for line in comments if line.startswith(NOTE)),
        file=part.file,
        line=block[0][0],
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


def check_governors(
    governors: Sequence[int], file: str, lines: Sequence[int], *, cycles: bool = False
) -> None:
    for governor, line in zip(governors, lines, strict=True):
        if governor >= len(governors):
            problem = f"HEAD is {governor + 1}, but the sentence has {len(governors)} tokens"
            raise SyntaxlensError(f"{problem}; mend it", file, line)
    if not cycles and (cycle := find_cycle(governors)):
        tokens = ", ".join(str(token + 1) for token in cycle[:10])
        problem = f"the HEAD column has a cycle (through ID {tokens})"
        raise SyntaxlensError(f"{problem}; mend it", file, lines[cycle[0]])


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
