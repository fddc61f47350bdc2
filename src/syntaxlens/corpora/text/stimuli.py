"""Sentences from one column of a table, whose other columns go with them into the output."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from syntaxlens.corpora.files import display_name, read_text
from syntaxlens.corpora.tasks.delimited import DELIMITERS, read_delimited
from syntaxlens.corpora.tasks.records import JSON_START, read_json, table_of
from syntaxlens.corpora.tasks.rows import read_table
from syntaxlens.corpora.tasks.table import TITLE_LINES, Given, Row, TaskTable, holds_one_of
from syntaxlens.corpora.tasks.workbook import is_workbook
from syntaxlens.corpora.text.sentences import numbered_sentences
from syntaxlens.errors import SyntaxlensError, counted, warn
from syntaxlens.trees import Sentence

_IN_MEMORY = "the table"
_MOST_LISTED = 40
_NAME = re.compile(rf'[^{DELIMITERS}"\s][^{DELIMITERS}"]*')


@dataclass(frozen=True)
class Stimuli:
    """A table with a column of text. A sentence's `line` is that of its row.

    frame: a table that was given in memory, as a pandas frame whose columns keep their types.
    """

    table: TaskTable
    column: int
    frame: Any = None

    def sentences(self, tokenized: bool) -> Iterator[Sentence]:
        """Each row's sentences, named `row7-1` and so on; an empty one if it has no text."""
        # The empty line keeps one row from looking like the start of the next.
        lines = (
            (row.line, line)
            for row in self.table.rows
            for line in (*row.cells[self.column].split("\n"), "")
        )
        found = numbered_sentences(lines, tokenized, self.table.source)
        for line, group in groupby(found, lambda item: item.line):
            row, own = self.table.given[line].number, list(group)
            for number, item in enumerate([item for item in own if item.tokens] or own[:1], 1):
                yield replace(item, id=f"row{row}-{number}")


def read_stimuli(
    data: Any, column: str, encoding: str | None = None, skip_bad: bool = False
) -> Stimuli:
    """data: a CSV, TSV, JSON or .xlsx file, a data frame, a dataset, or a list of dicts."""
    column = str(column)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        names = TaskTable(_IN_MEMORY, tuple(map(str, data.columns)), ())
        texts = table_of(data.iloc[:, [_index_of(column, names)]], _IN_MEMORY)
        return Stimuli(texts, _index_of(column, texts), data.copy())
    is_text = isinstance(data, str) and re.search("[\n\0]", data)
    if isinstance(data, str | os.PathLike) and not is_text:
        return _checked(_from_file(Path(data), column, encoding, skip_bad), column, skip_bad)
    if isinstance(data, str | Mapping) or hasattr(data, "iloc") or not isinstance(data, Iterable):
        advice = "give a data frame or a file's path, or leave out `column`"
        raise SyntaxlensError(f"this {type(data).__name__} is no table; {advice}")
    import pandas as pd

    records = list(data)
    stimuli = _checked(table_of(records, _IN_MEMORY), column, skip_bad=False)
    return replace(stimuli, frame=pd.DataFrame(records))


def beside(theirs: Iterable[str], ours: Iterable[str], job: str) -> list[str]:
    """Our columns' names, which give way to the user's: beside their `word`, `parse_word`."""
    taken = {name.casefold() for name in theirs}
    names = []
    for name in ours:
        while name in taken:
            name = f"{job}_{name}"
        names.append(name)
    return names


def _checked(table: TaskTable, column: str, skip_bad: bool) -> Stimuli:
    if table.header:  # a wrong name explains more than the rows that then do not fit
        _index_of(column, table)
    table = table.without((), skip_bad)
    if table.faults:
        first = str(table.refusal(*table.faults[0])).split(";")[0]
        warn(f"{counted(len(table.faults), 'faulty row')} passed over (first: {first})")
    return Stimuli(table, _index_of(column, table))


def _from_file(path: Path, column: str, encoding: str | None, skip_bad: bool) -> TaskTable:
    if is_workbook(path):
        return read_table(path, [column], skip_bad=skip_bad)
    text, name = read_text(path, encoding), display_name(path)
    lines = text.split("\n")
    if not text.strip():
        raise SyntaxlensError("this file is empty; give one with a header and rows", name)
    if JSON_START.match(text):
        table = read_json(text, [column], name)
    elif (start := lone_header(lines, column)) is not None:
        table = one_column(lines, start, name)
    else:
        table = read_delimited(text, [column], name)
    if not table.rows and not table.faults:
        raise SyntaxlensError("this file has no rows; give one with a header and rows", name)
    return table


def lone_header(lines: Sequence[str], column: str) -> int | None:
    """Where the header stands, if it has one name. The readers of tables want two."""
    names = {at: _NAME.findall(line) for at, line in enumerate(lines[:TITLE_LINES]) if line.strip()}
    start = next((at for at in names if holds_one_of([column], names[at])), None)
    if start is None:  # the first line may be a title, which is likely to have several words
        start = min(names, default=0)
        return start if re.fullmatch(r'"?[\w.-]+"?', lines[start].strip()) else None
    return start if len(names[start]) == 1 else None


def one_column(lines: Sequence[str], start: int, source: str) -> TaskTable:
    """A cell is what a program quoted, or else the whole line, whatever commas it holds."""
    header = lines[start].strip()
    trail = header.removeprefix(header.rstrip(DELIMITERS))  # of a spreadsheet's empty columns
    texts = [line.rstrip(" ").removesuffix(trail) if trail else line for line in lines]
    given: dict[int, Given] = {}
    at = start
    while at < len(lines):
        reader = csv.reader((_ended(texts[i]) for i in range(at, len(texts))), strict=True)
        try:
            fields = next(reader)
        except csv.Error:
            fields = []
        text, length = (fields[0], reader.line_num) if len(fields) == 1 else (texts[at], 1)
        if lines[at].strip():
            given[at + 1] = Given(len(given), (text,))  # the header is number 0
        at += length
    if any(line.strip() for line in lines[:start]):
        warn(f"{source}: the header is on line {start + 1}; what stands above it was passed over")
    names, *rows = (Row(line, (row.cells[0].strip(),)) for line, row in given.items())
    return TaskTable(source, names.cells, tuple(row for row in rows if row.cells[0]), given=given)


def _ended(line: str) -> str:
    """Without the spaces after a closing quote, for which `csv` would refuse the line."""
    return re.sub(r'" +$', '"', line) + "\n"


def _index_of(column: str, table: TaskTable) -> int:
    """A name as it is spelled, or else whatever its letter case."""
    index = table.header.index(column) if table.header.count(column) == 1 else table.find(column)
    if index is None:
        names = ", ".join(name[:30] for name in table.header[:_MOST_LISTED] if name)
        if len(table.header) > _MOST_LISTED:
            names += f" and {len(table.header) - _MOST_LISTED} more"
        problem = f"there is no column {column!r}; name one of its columns: {names}"
        raise SyntaxlensError(problem, table.source)
    if table.header[index] in table.nested:
        problem = f"the column {column!r} holds lists or objects; make it plain text"
        raise SyntaxlensError(problem, table.source)
    return index
