"""CSV and TSV. Valid CSV is read as `csv` reads it; in any other file a stray quote is text."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from syntaxlens.corpora.tasks.table import (
    TITLE_LINES,
    Row,
    TaskTable,
    count_names,
    fits,
    holds_one_of,
    under_header,
)
from syntaxlens.errors import SyntaxlensError, counted, warn

DELIMITERS = "\t,;|"
# A whole field in quotes, as a program writes one into a tab-separated file.
_QUOTED_BETWEEN_TABS = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')


class _Header(NamedTuple):
    """`start` and `end` count lines from 0, as a slice does.

    spaced: a space follows each delimiter, so it belongs to no field.
    """

    names: tuple[str, ...]
    delimiter: str
    start: int
    end: int
    spaced: bool


def read_delimited(text: str, landmarks: Collection[str], source: str) -> TaskTable:
    lines = text.split("\n")
    usual_limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        header = _find_header(lines, landmarks, source)
        rows = _rows(lines, header)
    finally:
        csv.field_size_limit(usual_limit)
    if joined := [row.line for row in rows if _joins_rows(row, lines, header)]:
        problem = f"quotes join lines into one row, in {counted(len(joined), 'place')} from here"
        warn(f"{source}, line {joined[0]}: {problem}; if each line is a row, remove those quotes")
    has_title = any(line.strip(f" {DELIMITERS}") for line in lines[: header.start])
    names = Row(header.start + 1, header.names)
    return under_header(source, names, rows, has_title, header.delimiter)


def _find_header(lines: list[str], landmarks: Collection[str], source: str) -> _Header:
    starts = range(min(len(lines), TITLE_LINES))
    readings = (_header_at(lines, start, mark) for start in starts for mark in DELIMITERS)
    candidates = [header for header in readings if count_names(header.names) >= 2]
    if not candidates:
        advice = "separate them by tabs, commas or semicolons"
        raise SyntaxlensError(f"found no header with two or more columns; {advice}", source)
    named = [header for header in candidates if holds_one_of(landmarks, header.names)]
    return min(named or candidates, key=lambda header: (header.start, -count_names(header.names)))


def _header_at(lines: list[str], start: int, delimiter: str) -> _Header:
    line = lines[start]
    fields = _csv_record(lines, start, delimiter) or _typed_record(f"{line}\n", 0, delimiter)
    spaced = line.count(f"{delimiter} ") == line.count(delimiter)
    return _Header(tuple(fields), delimiter, start, start + _count_lines(fields), spaced)


def _rows(lines: list[str], header: _Header) -> list[Row]:
    """Of the ways to read what is below the header, the first in which most rows fit."""
    best, fewest = None, len(lines)
    for rows in _readings(lines, header):
        misfits = sum(any(cells) and not fits(cells, header.names) for _, cells in rows)
        if not misfits:
            return rows
        if misfits < fewest:
            best, fewest = rows, misfits
    return best or list(_typed_rows(lines, header))


def _readings(lines: list[str], header: _Header) -> Iterator[list[Row]]:
    body = lines[header.end :]
    if header.delimiter == "\t" and '"' in _QUOTED_BETWEEN_TABS.sub("", "\n".join(body)):
        # No program quoted this file, so its quotes are text, as in GLUE.
        yield [Row(at, tuple(line.split("\t"))) for at, line in enumerate(body, header.end + 1)]
    for spaced in sorted({header.spaced, True}):
        ended = (f"{line}\n" for line in body)
        reader = csv.reader(ended, delimiter=header.delimiter, skipinitialspace=spaced, strict=True)
        rows, lines_read = [], 0
        try:
            for fields in reader:
                rows.append(Row(header.end + lines_read + 1, tuple(fields)))
                lines_read = reader.line_num
        except csv.Error:
            return
        yield rows


def _joins_rows(row: Row, lines: list[str], header: _Header) -> bool:
    """Two stray quotes make one valid record of lines that would each be a row."""
    own = lines[row.line - 1 : row.line - 1 + _count_lines(row.cells)]
    written = [line for line in own if line.strip()]
    if len(written) < 2:
        return False
    if header.delimiter == "," and not header.spaced and ", " in "\n".join(written):
        return False  # that is how prose is written, and not how this file's rows are
    names = count_names(header.names)
    split = [line.split(header.delimiter) for line in written]
    return all(fits(cells, header.names) and count_names(cells) >= names for cells in split)


def _typed_rows(lines: list[str], header: _Header) -> Iterator[Row]:
    """The rows of a file that is not valid CSV."""
    text = "\n".join(lines) + "\n"
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    start, delimiter = header.end, header.delimiter
    while start < len(lines):
        valid = _csv_record(lines, start, delimiter)
        fields = valid or _typed_record(text, offsets[start], delimiter)
        if not fits(fields, header.names) and (not valid or _count_lines(valid) > 1):
            fields = _line_alone(lines[start], header)
        yield Row(start + 1, tuple(fields))
        start += _count_lines(fields)


def _count_lines(fields: Sequence[str]) -> int:
    return 1 + "".join(fields).count("\n")


def _csv_record(lines: list[str], start: int, delimiter: str) -> list[str]:
    """The fields of the record that starts at this line; none if it is not valid CSV."""
    rest = (f"{lines[index]}\n" for index in range(start, len(lines)))
    try:
        return next(csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return []


def _typed_record(text: str, offset: int, delimiter: str) -> list[str]:
    """A record as people type it, which csv refuses: a quote that encloses no field is text."""
    field = re.compile(rf'(?: *"((?:[^"]|"")*+)" *|(.*?))([{delimiter}\n])')
    fields = []
    for match in field.finditer(text, offset):
        quoted, bare, ending = match.groups("")
        fields.append(bare or quoted.replace('""', '"'))
        if ending == "\n":
            break
    return fields


def _line_alone(line: str, header: _Header) -> list[str]:
    """One line as a row. If it has the table's width only without quoting, its quotes are text."""
    fields = _typed_record(f"{line}\n", 0, header.delimiter)
    plain = line.split(header.delimiter)
    return plain if fits(plain, header.names) and not fits(fields, header.names) else fields
