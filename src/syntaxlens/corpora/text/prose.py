"""Telling prose from the tables, trees and records that would parse as nonsense."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from syntaxlens.corpora.treebanks.formats import TREE_START, is_tree, looks_like_treebank
from syntaxlens.errors import SyntaxlensError, warn

# A table shows itself within this many lines.
_TELLING_LINES = 30
# Fewer lines may be alike by chance, so they are a table only if no more are to come.
FEWEST_ROWS = 3
NAME_A_COLUMN = "name its column of sentences, as in `parse --column sentence`"
_IF_PROSE = "if it is prose, pass --convention format=text (in Python, a list of lines)"

_DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_USUAL_COLUMN = re.compile(
    r"(text|sentence|sent|question|premise|hypothesis|review|tweet|utterance|content|comment)"
    r"s?[_ ]?\w?|id|idx|label",
    re.IGNORECASE,
)
_COLUMN_NAME = re.compile(r"|#?[^\W\d][\w.:/#-]*(?: [\w-]+){0,2}")
_TABLE_SUFFIXES = {".csv", ".tsv"}
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:|\[\s*\[?"[^"]*"(?:, ?"[^"]*")+\]')
_FIELD_START = re.compile(r"""[\t,;|]["']?(?=\()|(?:: "|\|\|\| )(?=\()""")
# A tree after any id, score or sentence. Prose that shows a tree goes on after it.
_TREE_AT_END = re.compile(r"""\([A-Z][^\s()]*+\s++\([A-Z][^\s()]*+\s.*\)\s*+\)["']?$""")
# CCGbank's, LaTeX's and NLTK's.
_OTHER_TREE = re.compile(r"""\(<T |\\Tree ?\[|Tree\(['"][^\s,]+, \[""")
_ROUND = str.maketrans("[]", "()")


def checked_lines(lines: Iterable[str], file: str) -> Iterator[str]:
    """The lines, each as soon as it comes, up to the one that shows them to be no prose."""
    start: list[str] = []
    for number, line in enumerate(lines, start=1):
        _check(line, start, file, number)
        yield line


def doubted_lines(lines: Iterable[str]) -> Iterator[str]:
    """All the lines that a program gives as sentences, with a warning if they seem to be none."""
    start: list[str] = []
    doubted = False
    for number, line in enumerate(lines, start=1):
        try:
            if not doubted:
                _check(line, start, "the text", number)
        except SyntaxlensError as fault:
            warn(f"{str(fault).partition(';')[0]}, but it is parsed as prose")
            doubted = True
        yield line


def _check(line: str, start: list[str], file: str, number: int) -> None:
    """start: the file's first lines so far, to which this one is added."""
    refuse_structure(line, file, number)
    if number <= _TELLING_LINES:
        start.append(line)
        if sum(bool(seen.strip()) for seen in start) >= FEWEST_ROWS:
            refuse_table(start, file)


def without_structure(lines: Iterable[str], file: str) -> Iterator[str]:
    for number, line in enumerate(lines, start=1):
        refuse_structure(line, file, number)
        yield line


def refuse_structure(line: str, file: str, number: int) -> None:
    """Refuse a line that is a tree, holds one in a column, or is JSON."""
    text = line.strip()[:2000]
    fields = (text[field.end() :] for field in _FIELD_START.finditer(text))
    if _JSON.match(text):
        problem, advice = "this is JSON", f"{NAME_A_COLUMN}, or save them one a line"
    elif (text.startswith(("(", "1\t")) or "\t(" in text) and looks_like_treebank([text]):
        problem, advice = "this is part of a treebank", "name a file that holds only its trees"
    elif any(map(TREE_START.match, fields)) or _TREE_AT_END.search(text):
        problem, advice = "this line holds a tree", "save the trees alone, one a line"
    elif _OTHER_TREE.match(text) or (text.startswith("[") and is_tree(text.translate(_ROUND))):
        problem, advice = "this is a tree", "write it with Penn's round brackets"
    else:
        return
    raise SyntaxlensError(f"{problem}, not prose; {advice}, or {_IF_PROSE}", file, number)


def refuse_table(first_lines: Sequence[str], file: str) -> None:
    """Refuse a file that starts with the rows of a table."""
    numbered = enumerate(first_lines[:_TELLING_LINES], start=1)
    filled = {number: line.strip(" \r\n")[:5000] for number, line in numbered if line.strip()}
    lines = list(filled.values())
    named = PurePath(file.lower().removesuffix(".gz")).suffix in _TABLE_SUFFIXES
    parted = (name for mark, name in _DELIMITERS.items() if _is_table(lines, mark, named))
    if name := next(parted, ""):
        problem = f"this is a table with {name} between its columns"
    elif _is_one_column(lines, named):
        problem = "this is a table of one column"
    else:
        return
    advice = f"{NAME_A_COLUMN}, or save them one a line, or {_IF_PROSE}"
    raise SyntaxlensError(f"{problem}, not prose; {advice}", file, min(filled))


def may_open_table(line: str) -> bool:
    """Whether this line is so like a header or a row that the next is worth waiting for."""
    if _USUAL_COLUMN.fullmatch(line.strip('"')) or line.startswith("sep="):
        return True
    for mark in _DELIMITERS:
        row = _rows([line.strip()[:5000]], mark)[0]
        has_value = row[:1] and (row[0].isdecimal() or row[-1].isdecimal() or line[-1] == '"')
        names = _is_header(row) and (_is_tight(line, mark) or _has_usual_name(row))
        if len(row) > 1 and (names or (has_value and _is_tight(line, mark))):
            return True
    return False


def _rows(lines: Sequence[str], mark: str) -> list[list[str]]:
    # Between tabs a quote may be just a quote, as in GLUE.
    if mark == "\t" and all(mark in line for line in lines):
        return [line.split(mark) for line in lines]
    try:
        return list(csv.reader(lines, delimiter=mark, skipinitialspace=True))
    except csv.Error:
        return [[line] for line in lines]


def _is_header(row: Sequence[str]) -> bool:
    names = [name.strip() for name in row]
    if not any(names[1:]) and not _has_usual_name(row):  # `Best regards,`
        return False
    return all(_COLUMN_NAME.fullmatch(name) and not name.endswith(".") for name in names)


def _has_usual_name(row: Sequence[str]) -> bool:
    return any(_USUAL_COLUMN.fullmatch(name.strip()) for name in row)


def _is_tight(line: str, mark: str) -> bool:
    """Whether the mark stands as prose does not set it: with no space after it, in no number."""
    if mark == "\t":
        return mark in line
    mark = re.escape(mark)
    loose = rf"""{mark}(?:\s|$|["'”’»“‘«)\]]++(?:\s|$))|(?<=\d){mark}(?=\d)"""
    return re.search(mark, re.sub(loose, "", line)) is not None


def _is_table(lines: Sequence[str], mark: str, named: bool) -> bool:
    """named: whether the file's name says so."""
    rows = _rows(lines, mark)
    wide = [row for row in rows if len(row) > 1]
    if not wide:
        return False
    ((width, count),) = Counter(map(len, wide)).most_common(1)
    # A title may stand above the header.
    above = next(at for at, row in enumerate(rows) if len(row) == width)
    header, body = rows[above], len(rows) - above
    if _is_header(wide[0]) and _has_usual_name(wide[0]) and len(wide) > max(1, len(rows) / 2):
        # Rows that were typed by hand often have commas too many.
        return True
    if count < 0.8 * body or above > body or count < (1 if named else 2):
        return False
    tight = sum(_is_tight(line, mark) for line in lines)
    if mark == "\t" and not named and not _is_header(header) and width > 2:
        # Tokens may be parted by tabs.
        return any(" " in cell for row in rows for cell in row)
    return tight >= 0.8 * count or (_is_header(header) and (named or mark.join(header) in lines))


def _is_one_column(lines: Sequence[str], named: bool) -> bool:
    if len(lines) < 2:
        return False
    quoted = any(re.fullmatch(r'"[^"]*(?:,|"")(?:[^"]|"")*"', line) for line in lines)
    header = lines[0].strip('"')
    if any(re.fullmatch(r'"[^"]*(?:""[^"]+""[^"]*)+"', line) for line in lines):
        return True
    if _USUAL_COLUMN.fullmatch(header) and (named or quoted or header.islower()):
        return True
    return named and (quoted or (_COLUMN_NAME.fullmatch(header) is not None and " " not in header))
