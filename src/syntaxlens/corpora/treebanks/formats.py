"""Telling a file's format from its first lines."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, islice
from typing import Literal

from syntaxlens.corpora.treebanks.brackets import ID_BEFORE_TREE, content_lines
from syntaxlens.corpora.treebanks.conll import GLOBAL_COLUMNS

Format = Literal["brackets", "conll", "cgel"]

# Enough to get past any real header.
FIRST_LINES = 1000

_CONLL_ROW = re.compile(
    r"[0-9]+(?:[-.][0-9]+)? *(?:(?:\t[^\t]*){6}|(?: +\S+){5} +(?:[0-9]+ +\S+ +_ +_|_ +_ +_ +\S+)$)"
)
_CONLL_COMMENT = re.compile(r"\ufeff?# (?:sent_id|newdoc|newpar)\b")
_CGEL_EDGE = re.compile(r"\s:[A-Z][-\w/+]* \(|\s:t \"")
# No prose opens with brackets nested like these, or with a label in capitals and more brackets.
TREE_START = re.compile(
    r"\(\s*+[^\s()]*+\s*+\(\s*+[^\s()]*+\s*+\("
    r"|\(\s*+(?:[A-Z][^\s()a-z]*+)?\s*+\([A-Z][^\s()a-z]*+(?:\s|$)"
    r"|\([A-Z][^\s()a-z]*+\s*+\([^\s()]++\s[^\s()]++\)"
    r"|\((?:ROOT|TOP)(?:\s|$)"
)
_ONE_TOKEN = re.compile(r"\(\s*[^\s()]*\s*\)")
_PROSE_PUNCTUATION = re.compile(r"\w[,;] |\w[.?!]\)+$")


def is_tree(line: str) -> bool:
    """Whether the line is one bracket, with more brackets in it than prose has: `((a b) c)`."""
    text = _ONE_TOKEN.sub(" word ", line)
    depths = list(accumulate(1 if mark == "(" else -1 for mark in re.findall(r"[()]", text)))
    is_one = text.startswith("(") and text.endswith(")") and 0 not in depths[:-1]
    if not is_one or _PROSE_PUNCTUATION.search(line):
        return False
    brackets, tokens = text.count("("), len(re.findall(r"[^\s()]+", text))
    if brackets == 2:
        return tokens <= 3 or re.match(r"\(\s*\(", text) is not None
    return brackets > 2 and 4 * brackets >= tokens


def _without_id(line: str) -> str:
    prefix = ID_BEFORE_TREE.match(line)
    return line[prefix.end() :] if prefix else line


def detect_format(first_lines: Iterable[str], *, lenient: bool = False) -> Format | None:
    """With `lenient`, for a file that is said to be a treebank, a faint likeness is enough."""
    first_lines = [line[:2000] for line in islice(first_lines, FIRST_LINES)]
    if any(map(GLOBAL_COLUMNS.match, first_lines)):
        return "conll"
    lines = [_without_id(line.strip()) for _, line in content_lines(first_lines, Counter())]
    if not lines:
        return "conll" if any(map(_CONLL_COMMENT.match, first_lines)) else None
    for index, line in enumerate(lines):
        if _CONLL_ROW.match(line):
            return "conll"
        if line.startswith("("):
            start = " ".join(lines[index : index + 3])
            if _CGEL_EDGE.search(start):
                return "cgel"
            if TREE_START.match(start) or is_tree(line):
                return "brackets"
    if lenient and lines[0].startswith("1\t"):
        return "conll"
    return "brackets" if lenient and lines[0].startswith("(") else None


def looks_like_treebank(first_lines: Iterable[str]) -> bool:
    """Whether a file that starts with these lines holds trees and not text."""
    return detect_format(first_lines) is not None
