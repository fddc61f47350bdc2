"""Reading stimuli: a table with a column of sentences, a sentence a line, or minimal pairs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from syntaxlens.corpora.files import read_lines
from syntaxlens.corpora.limits import MAX_TABLE_SIZE
from syntaxlens.corpora.pairs import reader
from syntaxlens.corpora.pairs.reader import TableOptions
from syntaxlens.corpora.tasks.delimited import DELIMITERS
from syntaxlens.corpora.tasks.records import JSON_START
from syntaxlens.corpora.tasks.rows import read_table
from syntaxlens.corpora.tasks.table import TITLE_LINES, Fault, Row, TaskTable, holds_one_of
from syntaxlens.corpora.tasks.workbook import is_workbook
from syntaxlens.corpora.text.stimuli import beside, one_column
from syntaxlens.corpora.treebanks.formats import looks_like_treebank
from syntaxlens.errors import SyntaxlensError

_TEXT_COLUMNS = "sentence", "text", "stimulus"


@dataclass(frozen=True)
class Stimulus:
    """columns: its row's cells, the sentence among them. place: for messages."""

    text: str
    columns: Mapping[str, str]
    place: str


def read_stimuli(
    sources: Sequence[object], text: str | None, options: TableOptions
) -> list[Stimulus]:
    """text: the column of the sentences. `limit` counts each file's rows, or a paradigm's pairs."""
    if text and options.good:
        raise SyntaxlensError("--column names the one column of sentences; leave out --good, --bad")
    found = reader.find_tables([_as_rows(source) for source in sources])
    names = [text] if text else _TEXT_COLUMNS
    tables = {name: _table(path, names, options) for name, path in found.files.items()}
    tables |= {
        name: reader.table_in_memory(data, name, options.skip_bad)
        for name, data in found.objects.items()
    }
    if not tables:
        raise SyntaxlensError("there are no sentences; name a file or a folder with some")
    if options.paradigm and text:
        raise SyntaxlensError("--paradigm is for pairs; leave it out, or --column")
    paired = {name: table for name, table in tables.items() if reader.sides_of(table, options)}
    if options.good or (not text and len(paired) == len(tables)):
        return list(_of_pairs(reader.pairs_in(found, tables, options).pairs))
    stimuli = []
    for name, table in tables.items():
        file = {"file": name} if len(tables) > 1 and table.find("file") is None else {}
        own = islice(_of_rows(table, names, options.skip_bad), options.limit)
        stimuli += [replace(item, columns={**file, **item.columns}) for item in own]
    return stimuli


def _as_rows(source: object) -> object:
    """The strings in a list are sentences."""
    if not isinstance(source, list | tuple):
        return source
    return [{"sentence": row} if isinstance(row, str) else row for row in source]


def _table(path: Path, names: Sequence[str], options: TableOptions) -> TaskTable:
    landmarks, encoding = [*names, *options.landmarks], options.encoding
    if is_workbook(path):
        return read_table(path, landmarks, encoding, options.skip_bad)
    every = list(read_lines(path, encoding, MAX_TABLE_SIZE))
    lines = [Row(at, (line.strip(),)) for at, line in enumerate(every, 1) if line.strip()]
    if not lines:
        raise SyntaxlensError("this file is empty; give one with sentences", path)
    top = [line for _, (line,) in lines[:TITLE_LINES]]
    if looks_like_treebank(top):
        raise SyntaxlensError("this is a treebank; give its sentences as text", path)
    all_judged = len(top) > 1 and all(map(reader.JUDGED_LINE.fullmatch, top))
    if all_judged or re.match(r"(true|false) *\t", top[0], re.IGNORECASE):
        return reader.pair_table(path, options)
    if holds_one_of(names, [top[0].strip('"')]):
        return one_column(every, lines[0].line - 1, str(path))
    split = ([cell.strip('" ') for cell in re.split(f"[{DELIMITERS}]", line)] for line in top)
    has_header = any(_is_header(cells, names, options) for cells in split)
    has_columns = {".csv", ".tsv"} & set(path.suffixes) or any("\t" in line for line in top)
    if has_columns or JSON_START.match("\n".join(top)) or has_header:
        return read_table(path, landmarks, encoding, options.skip_bad)
    return TaskTable(str(path), ("sentence",), tuple(lines))


def _is_header(cells: Sequence[str], names: Sequence[str], options: TableOptions) -> bool:
    of_pairs = any(all(holds_one_of([name], cells) for name in both) for both in options.sides)
    return of_pairs or (len(cells) > 1 and holds_one_of(names, cells))


def _of_rows(table: TaskTable, names: Sequence[str], skip_bad: bool) -> Iterator[Stimulus]:
    advice = f"found no column {names[0]!r}; name that of the sentences with --column"
    at = reader.column(table, names, advice)
    assert at is not None
    empty = [row.line for row in table.rows if not row.cells[at]]
    table = table.without(
        [Fault(line, "the sentence is empty; fill it in") for line in empty], skip_bad
    )
    if not table.rows:
        raise SyntaxlensError("this file has no rows; give one with data", table.source)
    reader.warn_of_faults(table)
    places = reader.named_columns(table)
    for row in table.rows:
        columns = reader.cells_as_given(table, row, places)
        yield Stimulus(row.cells[at], columns, reader.place(table, row.line))


def _of_pairs(pairs: Sequence[reader.Pair]) -> Iterator[Stimulus]:
    for number, pair in enumerate(pairs, 1):
        for side, text in (("good", pair.good), ("bad", pair.bad)):
            ours = {"pair": str(number), "version": side, "sentence": text}
            if not holds_one_of(["paradigm"], pair.columns):
                ours = {"paradigm": pair.paradigm, **ours}
            names = beside(pair.columns, ours, "surprisal")
            added = dict(zip(names, ours.values(), strict=True))
            yield Stimulus(text, {**pair.columns, **added}, pair.place)
