"""Tables as people save them: CSV, TSV and JSON, and data frames or datasets in memory."""

import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from syntaxlens.corpora.files import normalize, read_text
from syntaxlens.errors import SyntaxlensError, warn

DELIMITERS = "\t,;|"
TITLE_LINES = 20  # how far down the header is looked for
NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")


class Row(NamedTuple):
    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """Rows of text under a header. `source` names the file or object in messages.

    nested: the columns that hold lists or objects, which are neither text nor label.
    """

    source: str
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    delimiter: str = ""
    nested: frozenset[str] = frozenset()

    def find(self, name: str) -> int | None:
        """The index of a column, whatever the letter case of its name."""
        found = [index for index, cell in enumerate(self.header) if fold(cell) == fold(name)]
        if len(found) > 1:
            raise SyntaxlensError(f"two columns are named {name!r}; rename one", self.source)
        return found[0] if found else None


def fold(name: str) -> str:
    """A column's or a class's name without its letter case and the marks between its words."""
    plain = unicodedata.normalize("NFKC", name).strip().casefold()
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=\w)", "", plain)


def read_table(path: Path, landmarks: Collection[str], encoding: str | None = None) -> Table:
    """Read a file whose header is the first line that holds one of the `landmarks`."""
    text = read_text(path, encoding)
    if not text.strip():
        raise SyntaxlensError("this file is empty; give one with a header and rows", path)
    if text.lstrip().startswith("{"):
        table = _from_records(str(path), _json_lines(text, path))
    elif re.match(r"\s*\[\s*\{", text):
        table = _from_records(str(path), enumerate(_json(text, path, 1), 1))
    else:
        table = _delimited(text.split("\n"), {fold(name) for name in landmarks}, path)
    if not table.rows:
        raise SyntaxlensError("this file has a header but no rows; give one with data", path)
    return table


def table_of(data: Any, source: str) -> Table:
    """A Hugging Face dataset, a pandas frame or a list of dicts, as a table."""
    records = data.to_dict("records") if hasattr(data, "iloc") else data
    if not isinstance(records, Iterable):
        raise SyntaxlensError("this is no table; give a path, a dataset or a data frame", source)
    # A dataset keeps classes as numbers, and their names in its features.
    features = getattr(data, "features", None)
    names = {
        column: dict(enumerate(feature.names))
        for column, feature in (features.items() if isinstance(features, Mapping) else ())
        if hasattr(feature, "names")
    }
    if names:
        records = (
            {**record, **{key: known.get(record[key]) for key, known in names.items()}}
            for record in records
        )
    table = _from_records(source, enumerate(records, 1))
    if not table.rows:
        raise SyntaxlensError("this table has no rows; give one with data", source)
    return table


def _json_lines(text: str, path: Path) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, _json(line, path, number)


def _json(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        advice = "write one whole object a line"
        raise SyntaxlensError(f"this is not JSON; {advice}", path, line) from None


def _from_records(source: str, records: Iterable[tuple[int, object]]) -> Table:
    found = []
    for line, record in records:
        if not isinstance(record, Mapping):
            raise SyntaxlensError("this row has no named fields; make it an object", source, line)
        found.append((line, record))
    keys = list(dict.fromkeys(key for _, record in found for key in record))
    rows = (Row(line, tuple(_cell(record.get(key)) for key in keys)) for line, record in found)
    nested = (key for _, row in found for key in row if isinstance(row[key], list | tuple | dict))
    return Table(source, tuple(map(str, keys)), tuple(rows), nested=frozenset(map(str, nested)))


def _cell(value: object) -> str:
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if missing else normalize(str(value).strip())


def _delimited(lines: list[str], landmarks: set[str], path: Path) -> Table:
    top, delimiter, header = _find_header(lines, landmarks, path)
    if any(line.strip(f" {DELIMITERS}") for line in lines[:top]):
        warn(f"{path}: the header is on line {top + 1}; what stands above it was passed over")
    rows = []
    for line, cells in _split_rows(lines[top + 1 :], top + 2, delimiter, len(header)):
        if not any(cells):
            continue
        if len(cells) < len(header) or any(cells[len(header) :]):
            advice = "mend it" if len(cells) < len(header) else f"quote text with a {delimiter!r}"
            raise SyntaxlensError(
                f"this row has {len(cells)} fields and the header {len(header)}; {advice}",
                path,
                line,
            )
        if cells == header:
            warn(f"{path}, line {line}: the header stands here again, and was passed over")
        else:
            rows.append(Row(line, cells[: len(header)]))
    return Table(str(path), header, tuple(rows), delimiter)


def _find_header(
    lines: list[str], landmarks: set[str], path: Path
) -> tuple[int, str, tuple[str, ...]]:
    """The header's index, the delimiter and the columns' names."""
    candidates = []
    for index, line in enumerate(lines[:TITLE_LINES]):
        splits = [(mark, _fields(line, 0, mark)[0]) for mark in DELIMITERS]
        delimiter, cells = max(splits, key=lambda split: sum(map(bool, split[1])))
        if sum(map(bool, cells)) >= 2:
            width = max(place for place, cell in enumerate(cells, 1) if cell)
            candidates.append((index, delimiter, cells[:width]))
    if not candidates:
        raise SyntaxlensError(
            "found no header with two or more columns; separate them by tabs, commas or semicolons",
            path,
        )
    named = (found for found in candidates if landmarks & set(map(fold, found[2])))
    return next(named, candidates[0])


def _fields(text: str, start: int, delimiter: str) -> tuple[tuple[str, ...], int]:
    """One record's fields, and where the next record starts.

    As RFC 4180, but a quote that does not enclose a whole field is text. The csv module takes
    such a quote to open a field, and swallows the rows up to the next one.
    """
    mark = re.escape(delimiter)
    field = re.compile(rf' *"((?:[^"]|"")*+)" *(?={mark}|\n|\Z)|([^{mark}\n]*)')
    cells = []
    while True:
        match = field.match(text, start)
        assert match is not None  # the second branch matches anywhere
        cells.append((match[2] if match[1] is None else match[1].replace('""', '"')).strip())
        start = match.end() + 1
        if text[match.end() : start] != delimiter:
            return tuple(cells), start


def _split_rows(lines: list[str], first: int, delimiter: str, width: int) -> Iterator[Row]:
    plain = [tuple(cell.strip() for cell in line.split(delimiter)) for line in lines]
    text = "\n".join(lines)
    if '"' not in text or (delimiter == "\t" and not _quoted_by_a_program(text)):
        yield from (Row(number, cells) for number, cells in enumerate(plain, first))
        return
    alone = [_fields(line, 0, delimiter)[0] for line in lines]
    alone = [
        a if len(a) == width or len(b) != width else b for a, b in zip(alone, plain, strict=True)
    ]
    unquoted = [cells for cells, line in zip(plain, lines, strict=True) if '"' not in line]
    seen = [{cells[i] for cells in unquoted if len(cells) == width} for i in range(width)]
    index = start = 0
    while index < len(lines):
        cells, end = _fields(text, start, delimiter)
        covered = alone[index : index + text.count("\n", start, end - 1) + 1]
        if len(cells) != width or (len(covered) > 1 and _are_rows(covered, seen)):
            cells, end, covered = alone[index], start + len(lines[index]) + 1, covered[:1]
        yield Row(first + index, cells)
        index, start = index + len(covered), end


def _quoted_by_a_program(text: str) -> bool:
    """Whether every quote in a tab-separated text belongs to a quoted field. GLUE's do not."""
    return '"' not in re.sub(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])', "", text)


def _are_rows(lines: list[tuple[str, ...]], seen: list[set[str]]) -> bool:
    """Whether the lines between two quotes are rows of their own, and not one long text.

    They are if each has the table's width, and some column holds a number in each, or a value
    that other rows have there too, as a column of labels does.
    """
    lines = [cells for cells in lines if any(cells)]
    return all(len(cells) == len(seen) for cells in lines) and any(
        all(cells[column] in values or NUMBER.fullmatch(cells[column]) for cells in lines)
        for column, values in enumerate(seen)
    )
