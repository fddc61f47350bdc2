"""Telling a file's format from its first lines."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Literal

from syntaxlens.corpora.treebanks.brackets import content_lines

Format = Literal["brackets", "conll", "cgel"]

# Enough to get past any real header.
FIRST_LINES = 1000

_CONLL_ROW = re.compile(
    r"[0-9]+(?:[-.][0-9]+)? *(?:(?:\t[^\t]*){6}|(?: +\S+){5} +[0-9]+ +\S+ +_ +_$)"
)
_CONLL_COMMENT = re.compile(r"\ufeff?# (?:sent_id|newdoc|newpar|global\.columns)\b")
_CGEL_EDGE = re.compile(r"\s:[A-Z][-\w/+]* \(|\s:t \"")
# No prose opens with brackets nested like these, or with a label in capitals and more brackets.
_TREE_START = re.compile(
    r"\(\s*+[^\s()]*+\s*+\(\s*+[^\s()]*+\s*+\("
    r"|\(\s*+(?:[A-Z][^\s()a-z]*+)?\s*+\([A-Z][^\s()a-z]*+(?:\s|$)"
    r"|\([A-Z][^\s()a-z]*+\s*+\([^\s()]++\s[^\s()]++\)"
    r"|\((?:ROOT|TOP)(?:\s|$)"
)


def detect_format(first_lines: Iterable[str], *, lenient: bool = False) -> Format | None:
    """With `lenient`, for a file that is said to be a treebank, a faint likeness is enough."""
    first_lines = [line[:2000] for line in islice(first_lines, FIRST_LINES)]
    lines = [line.strip() for _, line in content_lines(first_lines, Counter())]
    if not lines:
        return "conll" if any(map(_CONLL_COMMENT.match, first_lines)) else None
    for index, line in enumerate(lines):
        if _CONLL_ROW.match(line):
            return "conll"
        if line.startswith("("):
            start = " ".join(lines[index : index + 3])
            if _CGEL_EDGE.search(start):
                return "cgel"
            if _TREE_START.match(start):
                return "brackets"
    if lenient and lines[0].startswith("1\t"):
        return "conll"
    return "brackets" if lenient and lines[0].startswith("(") else None


def looks_like_treebank(first_lines: Iterable[str]) -> bool:
    """Whether a file that starts with these lines holds trees and not text."""
    return detect_format(first_lines) is not None
