"""The syntax of Penn-style files: where each tree lies, and what it holds. No recursion."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from syntaxlens.corpora.limits import MAX_DEPTH, MAX_SENTENCE_TOKENS
from syntaxlens.errors import SyntaxlensError, counted
from syntaxlens.trees import Bracket

WRAPPERS = ("", "ROOT", "TOP", "VROOT", "Root", "Top", "root", "top", "S0", "S1")
MARKUP_LINES = "header, comment and SGML lines"
TEXT_LINES = "lines of text between trees"
_IDS = "ids before trees"

# A no-break space may stand inside a token.
_ATOM = re.compile(r"[()]|[^\s()]+(?:\xa0[^\s()]+)*")
_COMMENT = re.compile(r"\*x\*|#|;;|%%|//|</?[A-Za-z!?]")
_BLOCK_COMMENTS = {"/*": "*/", "/~*": "*~/", "<!--": "-->"}
_BLOCK_COMMENT_START = re.compile("|".join(map(re.escape, _BLOCK_COMMENTS)))
_SGML_AROUND_TREE = re.compile(r"^(?:<[^<>]{1,500}>\s*)+(?=\([^\s()]*\s*\()|(?<=\))(?:\s*</\w+>)+$")
_WRAPPER_START = re.compile(r"\(\s*(?:\(|(?:ROOT|TOP|VROOT)(?![^\s(]))")
_NESTED = re.compile(r"\([^\s()]*+\s*+\(")
# Columns that end in a tab, or one token with a digit that is not BLLIP's label S1.
ID_BEFORE_TREE = re.compile(
    r"(?:(?P<columns>[^()\s][^()]*)\t|(?!S\d\b)(?P<id>(?=[^\s()]*\d)[^\s()]++) )\s*+"
    r"(?=\(\s*+[^\s()]++\s*+\(|\(\s*+\([^\s()]|\([A-Z]\S*+ [^\s()]++\)$|\(\(\)\)$)"
)
# In `(SYM \)` the backslash is a word.
_ESCAPED_CLOSING = re.compile(r"\\\)(?=[^\s()]*\s*\))")
_MAX_ATOMS = 20 * MAX_SENTENCE_TOKENS


class Line(NamedTuple):
    number: int
    text: str


class RawTree(NamedTuple):
    """A balanced sequence of brackets, labels and leaves, as written."""

    atoms: Sequence[str]
    line: int
    id: str = ""


class Leaf(NamedTuple):
    """`tag` is empty for a word that has no bracket to itself."""

    tag: str
    text: str


class WrittenTree(NamedTuple):
    """Leaves and phrases, even empty ones, with their labels as written, outer before inner."""

    leaves: list[Leaf]
    phrases: list[Bracket]
    line: int
    id: str = ""


@dataclass
class _Block:
    """The lines from one bracket at the left margin to the next: in most files, one tree."""

    lines: list[Line] = field(default_factory=list)
    balance: int = 0
    id: str = ""


def content_lines(lines: Iterable[str], dropped: Counter[str]) -> Iterator[Line]:
    """Numbered lines, without blank ones, comments and SGML.

    A comment that never ends comes last, as its opening mark.
    """
    comment: Line | None = None  # the mark that opened the comment we are in
    after_bracket = True
    for number, line in enumerate(lines, start=1):
        line = line.lstrip("\ufeff").rstrip()  # files joined with `cat` keep their marks
        if "<" in line:
            line = _SGML_AROUND_TREE.sub("", line)
        if not (text := line.lstrip()):
            continue
        if after_bracket and not comment and (mark := _BLOCK_COMMENT_START.match(text)):
            comment = Line(number, mark[0])
        if comment:
            dropped[MARKUP_LINES] += 1
            if _BLOCK_COMMENTS[comment.text] in text:
                comment = None
        elif after_bracket and (_COMMENT.match(text) or line.startswith("; ")):
            dropped[MARKUP_LINES] += 1
        else:
            after_bracket = text.endswith(")") or ("(" not in text and line == text)
            yield Line(number, line)
    if comment:
        yield comment


def split_trees(
    lines: Iterable[str], file: str, dropped: Counter[str]
) -> Iterator[RawTree | SyntaxlensError]:
    """Each tree, or the fault that stands in its place.

    Counting brackets cannot tell where a faulty tree ends, so the layout decides.
    """
    blocks = _blocks(lines, file, dropped)
    ends = _tree_ends(blocks)
    start = 0
    while start < len(blocks):
        numbered = [line for block in blocks[start : ends[start]] for line in block.lines]
        try:
            first, *others = _balanced_trees(numbered, file)
            yield from (first._replace(id=blocks[start].id), *others)
        except SyntaxlensError as fault:
            yield fault
        start = ends[start]


def _without_backslashes(lines: Iterable[Line]) -> Iterator[Line]:
    """Brackets that NLTK escapes with a backslash, under Penn's names."""
    escaping = False
    for number, text in lines:
        escaping = escaping or "\\(" in text or "-RRB- \\))" in text
        if escaping:
            text = _ESCAPED_CLOSING.sub("-RRB-", text.replace("\\(", "-LRB-"))
        yield Line(number, text)


def _blocks(lines: Iterable[str], file: str, dropped: Counter[str]) -> list[_Block]:
    blocks: list[_Block] = []
    margin = MAX_DEPTH
    depth = 0
    for number, line in _without_backslashes(content_lines(lines, dropped)):
        own_id = ""
        if prefix := ID_BEFORE_TREE.match(line):
            own_id, line = (prefix["columns"] or prefix["id"]).split("\t")[0], line[prefix.end() :]
            dropped[_IDS] += 1
        text = line.lstrip()
        if text in _BLOCK_COMMENTS:
            problem = f"this comment lacks its {_BLOCK_COMMENTS[text]}; close it"
            raise SyntaxlensError(problem, file, number)
        indent = len(line) - len(text)
        balance = text.count("(") - text.count(")")
        closed = not blocks or (blocks[-1].balance <= 0 and depth <= 0)
        if closed and text[0] != "(" and not balance and not _NESTED.search(text):
            dropped[TEXT_LINES if blocks else MARKUP_LINES] += 1
            continue
        if not blocks or (indent <= margin and (text[0] == "(" or (closed and "(" in text))):
            margin = indent
            blocks.append(_Block(id="" if " " in own_id.strip() else own_id.strip()))
            depth = 0 if _WRAPPER_START.match(text) else max(depth, 0)
        blocks[-1].lines.append(Line(number, text))
        blocks[-1].balance += balance
        depth += balance
        if depth > MAX_DEPTH:
            raise too_deep(file, number)
    return blocks


def _tree_ends(blocks: Sequence[_Block]) -> list[int]:
    """For each block, where a tree that starts there ends: later only in unindented files."""
    ends = list(range(1, len(blocks) + 1))
    # In an unindented file some blocks are single leaves or bare labels, and few are balanced.
    openings = ("".join(line.text for line in block.lines[:2]) for block in blocks)
    nested = sum(1 for opening in openings if _NESTED.match(opening))
    balanced = sum(not block.balance for block in blocks)
    if nested >= 0.9 * len(blocks) and balanced >= 0.5 * len(blocks):
        return ends
    depths = [0, *accumulate(block.balance for block in blocks)]
    unclosed: list[int] = []
    for index, block in enumerate(blocks):
        if _WRAPPER_START.match(block.lines[0].text):
            unclosed.clear()
        unclosed.append(index)
        while unclosed and depths[index + 1] <= depths[unclosed[-1]]:
            ends[unclosed.pop()] = index + 1
    return ends


def _balanced_trees(lines: Sequence[Line], file: str) -> list[RawTree]:
    trees: list[RawTree] = []
    atoms: list[str] = []
    depth = 0
    first = lines[0].number
    for number, text in lines:
        for atom in _ATOM.findall(text):
            if depth == 0:
                if atom != "(":
                    problem = f"{atom[:30]!r} stands outside any bracket; remove or mend it"
                    surplus = f"one ')' too many in the tree that starts at line {first}; mend it"
                    raise SyntaxlensError(surplus if atom == ")" else problem, file, number)
                atoms = []
                trees.append(RawTree(atoms, number))
            atoms.append(atom)
            if atom == "(":
                depth += 1
                if depth > MAX_DEPTH:
                    raise too_deep(file, number)
            elif atom == ")":
                depth -= 1
        if len(atoms) > _MAX_ATOMS:
            size = f"a sentence of {MAX_SENTENCE_TOKENS:,} tokens"
            problem = f"this tree is too large for {size}, the limit; split it"
            raise SyntaxlensError(problem, file, first)
    if depth:
        problem = f"the tree that starts here lacks {counted(depth, 'closing bracket')}; mend it"
        raise SyntaxlensError(problem, file, trees[-1].line)
    return trees


def too_deep(file: str, line: int) -> SyntaxlensError:
    problem = f"brackets are nested more than {MAX_DEPTH:,} deep, the limit; check that they close"
    return SyntaxlensError(problem, file, line)


def build_tree(raw: RawTree, labelled: bool) -> WrittenTree:
    """Sort a tree's atoms into leaves and phrases. Without labels, every atom is a word."""
    atoms = raw.atoms
    # Parsers write `(())` for a sentence that they failed on.
    if len(atoms) < 6 and set(atoms[2:]) <= {"(", ")"} and atoms[1] in ("(", ")", *WRAPPERS):
        return WrittenTree([], [], raw.line, raw.id)
    leaves: list[Leaf] = []
    phrases: list[Bracket] = []
    unclosed: list[int] = []
    index = 0
    while index < len(atoms):
        atom = atoms[index]
        index += 1
        if atom == "(":
            label = ""
            if labelled and atoms[index] not in "()":
                label = atoms[index]
                index += 1
                if atoms[index] not in "()" and atoms[index + 1] == ")":
                    leaves.append(Leaf(label, atoms[index]))
                    index += 2
                    continue
            unclosed.append(len(phrases))
            phrases.append(Bracket(len(leaves), 0, label))
        elif atom == ")":
            place = unclosed.pop()
            phrases[place] = phrases[place]._replace(end=len(leaves))
        else:
            leaves.append(Leaf("", atom))
    return WrittenTree(leaves, phrases, raw.line, raw.id)
