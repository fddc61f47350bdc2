"""Tables as people save them: CSV, TSV and JSON, and data frames or datasets in memory."""

import csv
import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from syntaxlens.corpora.files import normalize, read_text
from syntaxlens.errors import SyntaxlensError, counted, warn

DELIMITERS = "\t,;|"
TITLE_LINES = 20  # how far down the header is looked for
NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
# A whole field in quotes, as a program writes one into a tab-separated file.
_QUOTED_BETWEEN_TABS = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')


class Row(NamedTuple):
    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class TaskTable:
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


def read_table(path: Path, landmarks: Collection[str], encoding: str | None = None) -> TaskTable:
    """Read a file whose header is the first line that holds one of the `landmarks`."""
    text = read_text(path, encoding)
    if not text.strip():
        raise SyntaxlensError("this file is empty; give one with a header and rows", path)
    if text.lstrip().startswith("{"):
        table = _from_records(str(path), _json_lines(text, path))
    elif re.match(r"\s*\[\s*\{", text):
        table = _from_records(str(path), enumerate(_json(text, path, 1), 1))
    else:
        usual_limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
        try:
            table = _delimited(text.split("\n"), {fold(name) for name in landmarks}, path)
        finally:
            csv.field_size_limit(usual_limit)
    if not table.rows:
        raise SyntaxlensError("this file has a header but no rows; give one with data", path)
    return table


def table_of(data: Any, source: str) -> TaskTable:
    """A Hugging Face dataset, a pandas frame or a list of dicts, as a table."""
    records = data.to_dict("records") if hasattr(data, "iloc") else data
    if not isinstance(records, Iterable):
        raise SyntaxlensError("this is no table; give a path, a dataset or a data frame", source)
    # A dataset keeps classes as numbers, and their names in its features.
    features = getattr(data, "features", None)
    typed_columns = features.items() if isinstance(features, Mapping) else ()
    names = {key: dict(enumerate(of.names)) for key, of in typed_columns if hasattr(of, "names")}
    if names:
        records = ({**row, **{key: names[key].get(row[key]) for key in names}} for row in records)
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


def _from_records(source: str, records: Iterable[tuple[int, object]]) -> TaskTable:
    found = []
    for line, record in records:
        if not isinstance(record, Mapping):
            raise SyntaxlensError("this row has no named fields; make it an object", source, line)
        found.append((line, record))
    keys = list(dict.fromkeys(key for _, record in found for key in record))
    rows = (Row(line, tuple(_cell(record.get(key)) for key in keys)) for line, record in found)
    nested = (key for _, row in found for key in row if isinstance(row[key], list | tuple | dict))
    return TaskTable(source, tuple(map(str, keys)), tuple(rows), nested=frozenset(map(str, nested)))


def _cell(value: object) -> str:
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if missing else normalize(str(value).strip())


class _Header(NamedTuple):
    """`start` and `end` count lines from 0, as a slice does."""

    names: tuple[str, ...]
    delimiter: str
    start: int
    end: int

    @property
    def columns(self) -> int:
        return len(self.names) - self.names.count("")


def _delimited(lines: list[str], landmarks: set[str], path: Path) -> TaskTable:
    header = _find_header(lines, landmarks, path)
    if any(line.strip(f" {DELIMITERS}") for line in lines[: header.start]):
        line = header.start + 1
        warn(f"{path}: the header is on line {line}; what stands above it was passed over")
    width = len(header.names)
    rows = []
    for line, fields in _records(lines, header, path):
        cells = tuple(field.strip() for field in fields)
        if not any(cells):
            continue
        if not _fits(cells, width):
            advice = "mend it" if len(cells) < width else f"quote text with a {header.delimiter!r}"
            problem = f"this row has {len(cells)} fields and the header {width}; {advice}"
            raise SyntaxlensError(problem, path, line)
        if cells == header.names:
            warn(f"{path}, line {line}: the header stands here again, and was passed over")
        else:
            rows.append(Row(line, cells[:width]))
    return TaskTable(str(path), header.names, tuple(rows), header.delimiter)


def _find_header(lines: list[str], landmarks: set[str], path: Path) -> _Header:
    candidates = []
    for start in range(min(len(lines), TITLE_LINES)):
        header = max((_header_at(lines, start, d) for d in DELIMITERS), key=lambda h: h.columns)
        if header.columns >= 2:
            candidates.append(header)
    if not candidates:
        advice = "separate them by tabs, commas or semicolons"
        raise SyntaxlensError(f"found no header with two or more columns; {advice}", path)
    named = (header for header in candidates if landmarks & set(map(fold, header.names)))
    return next(named, candidates[0])


def _header_at(lines: list[str], start: int, delimiter: str) -> _Header:
    fields = _csv_record(lines, start, delimiter) or _line_alone(lines[start], delimiter)
    names = [field.strip() for field in fields]
    while names and not names[-1]:
        names.pop()
    return _Header(tuple(names), delimiter, start, start + _count_lines(fields))


def _records(lines: list[str], header: _Header, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line and fields of each record below the header."""
    delimiter, width = header.delimiter, len(header.names)
    if delimiter == "\t" and '"' in _QUOTED_BETWEEN_TABS.sub("", "\n".join(lines[header.end :])):
        # No program quoted this file, so its quotes are text, as in GLUE.
        records = csv.reader(lines[header.end :], delimiter=delimiter, quoting=csv.QUOTE_NONE)
        yield from enumerate(records, header.end + 1)
        return
    text = "\n".join(lines) + "\n"
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    start, doubtful = header.end, []
    while start < len(lines):
        fields = _csv_record(lines, start, delimiter)
        fields = fields or _typed_record(text, offsets[start], delimiter)
        if not _fits(fields, width):
            fields = _line_alone(lines[start], delimiter, width)
        yield start + 1, fields
        end = start + _count_lines(fields)
        # Two stray quotes make one valid record of lines that would each be a row.
        rows = [line.split(delimiter) for line in lines[start:end] if line.strip()]
        if len(rows) > 1 and all(_fits(row, width) and row[width - 1] for row in rows):
            doubtful.append(start + 1)
        start = end
    if doubtful:
        problem = f"quotes join lines into one row, in {counted(len(doubtful), 'place')} from here"
        warn(f"{path}, line {doubtful[0]}: {problem}; if each line is a row, remove those quotes")


def _fits(fields: Sequence[str], width: int) -> bool:
    return len(fields) >= width and not "".join(fields[width:]).strip()


def _count_lines(fields: list[str]) -> int:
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


def _line_alone(line: str, delimiter: str, width: int = 0) -> list[str]:
    """One line as a row. If it has the table's width only without quoting, its quotes are text."""
    fields = _typed_record(f"{line}\n", 0, delimiter)
    plain = line.split(delimiter)
    return plain if len(plain) == width and len(fields) != width else fields
