"""Dependency trees in CoNLL-U and CoNLL-X."""

import graphlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from syntaxlens.corpora.limits import MAX_SENTENCE_TOKENS, TOO_MANY_TOKENS, check_tokens
from syntaxlens.corpora.tokens import unescape
from syntaxlens.corpora.treebanks import conventions
from syntaxlens.corpora.treebanks.brackets import Leaf, Line
from syntaxlens.corpora.treebanks.conventions import TreebankPart, counts_as_word
from syntaxlens.errors import SyntaxlensError, or_fault
from syntaxlens.trees import Sentence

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
    blocks = _blocks(lines, part.file)
    trees = (block for block in blocks if any(not line.text.startswith("#") for line in block))
    add_dependency_trees(list(or_fault(lambda block: _sentence(block, part), trees)), part)


def add_dependency_trees(found: Sequence[Sentence | SyntaxlensError], part: TreebankPart) -> None:
    """Settle which tokens are punctuation, which takes the tags of the whole file."""
    tagged: Counter[Leaf] = Counter()
    for entry in found:
        if isinstance(entry, Sentence):
            tagged.update(map(Leaf, entry.tags, entry.tokens))
    tag_set = {tag for tag, _ in tagged}
    # CONJ is CCONJ's name in version 1 of Universal Dependencies.
    universal = tag_set <= conventions.UNIVERSAL_TAGS | {"_", "CONJ"}
    guess = "conllu" if universal else "conllx"
    escaped = part.choice("format", guess) == "conllx"
    tags = part.switch("tags", conventions.tags_are_informative(tagged))
    marks = tag_set & {"PUNCT"} if universal else conventions.guess_punctuation_tags(tagged)
    punctuation = part.tag_list("punctuation_tags", marks if tags else ())
    for entry in found:
        if isinstance(entry, Sentence):
            tokens = tuple(map(unescape, entry.tokens)) if escaped else entry.tokens
            tagged_tokens = zip(entry.tags, tokens, strict=True)
            is_word = tuple(counts_as_word(*leaf, tags, punctuation) for leaf in tagged_tokens)
            entry = replace(entry, tokens=tokens, is_word=is_word, tags=entry.tags if tags else ())
        part.entries.append(entry)


def _blocks(lines: Iterable[str], file: str) -> Iterator[list[Line]]:
    block: list[Line] = []
    for number, line in enumerate(lines, start=1):
        if line := line.lstrip("\ufeff").strip():
            block.append(Line(number, line))
            # Ranges, empty nodes and comments take lines too.
            if len(block) > 3 * MAX_SENTENCE_TOKENS:
                problem = f"{TOO_MANY_TOKENS}; put an empty line between sentences"
                raise SyntaxlensError(problem, file, block[0].number)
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
    tree = dependency_tree(tokens, part.file, block[0].number, cycles=NOT_A_TREE in comments)
    own_id = next((match[1] for match in map(_SENTENCE_ID.match, comments) if match), "")
    notes = tuple(line.removeprefix(NOTE) for line in comments if line.startswith(NOTE))
    return replace(tree, id=own_id, directed=UNDIRECTED not in comments, notes=notes)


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
    tags, relations = tuple(t.tag for t in tokens), tuple(t.relation for t in tokens)
    is_word = (True,) * len(tokens)
    return Sentence("", forms, is_word, tags, None, governors, relations, file=file, line=line)


def find_cycle(governors: Sequence[int]) -> list[int]:
    """The tokens of a cycle, or none if every token leads to the root."""
    try:
        graphlib.TopologicalSorter({token: [up] for token, up in enumerate(governors)}).prepare()
    except graphlib.CycleError as error:
        return sorted(set(error.args[1]))
    return []
