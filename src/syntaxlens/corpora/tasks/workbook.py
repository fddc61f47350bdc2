"""An .xlsx workbook as a table."""

import warnings
import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from syntaxlens.corpora.limits import MAX_TABLE_SIZE, MAX_WORKBOOK_CELLS
from syntaxlens.corpora.tasks.records import written
from syntaxlens.corpora.tasks.table import (
    TITLE_LINES,
    Row,
    TaskTable,
    count_names,
    holds_one_of,
    under_header,
)
from syntaxlens.errors import SyntaxlensError, first_line, warn

_MOST_ROWS = 1 << 20  # Excel's own limit


def is_workbook(path: Path) -> bool:
    """By its content; a pipe is never one, as looking into it would use it up."""
    with suppress(OSError):  # the reader of text says why a file cannot be read
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(4) == b"PK\x03\x04"
    return False


def read_workbook(path: Path, landmarks: Collection[str]) -> TaskTable:
    """The first sheet with one of the `landmarks` in its header, or else the first with one."""
    sheets = _sheets(path)
    tops = {
        (name, start): row.cells
        for name, rows in sheets.items()
        for start, row in enumerate(rows[:TITLE_LINES])
    }
    starts = [place for place, cells in tops.items() if count_names(cells) >= 2]
    if not starts and len(landmarks) == 1:  # the one column that is wanted may stand alone
        starts = [place for place, cells in tops.items() if holds_one_of(landmarks, cells)]
    if not starts:
        raise SyntaxlensError("found no header with two or more columns; add one", path)
    named = (place for place in starts if holds_one_of(landmarks, tops[place]))
    name, start = next(named, starts[0])
    if others := [other for other, rows in sheets.items() if rows and other != name]:
        advice = "to read another, save it as a file of its own"
        warn(f"{path}: the sheet {name!r} is read, and not {', '.join(others[:5])}; {advice}")
    width = max(len(row.cells) for row in sheets[name])
    _check_cells(width * len(sheets[name]), path)
    header, *rows = (
        Row(line, cells + ("",) * (width - len(cells))) for line, cells in sheets[name][start:]
    )
    return under_header(str(path), header, rows, has_title=start > 0)


def _sheets(path: Path) -> dict[str, list[Row]]:
    """Each sheet's rows that are not empty, hidden sheets last. A formula gives its value."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_TABLE_SIZE:
            problem = f"this unpacks to more than {MAX_TABLE_SIZE:,} bytes, the limit"
            raise SyntaxlensError(f"{problem}; keep fewer rows", path)
        # The library warns of styles and extensions that it would not write back.
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            return {sheet.title: _rows(sheet, path) for sheet in sheets}
    except SyntaxlensError:
        raise
    except Exception as error:  # zip, XML and the library's own checks share no base class
        problem = f"this is no .xlsx workbook, or a damaged one ({first_line(error)})"
        raise SyntaxlensError(f"{problem}; save the table again as .xlsx or CSV", path) from error


def _rows(sheet: Any, path: Path) -> list[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs state too few, and the rest would be cut off
    rows, seen = [], 0
    for line, values in enumerate(sheet.values, 1):
        seen += len(values)
        _check_cells(seen, path)
        if line > _MOST_ROWS:
            raise ValueError(f"it has more than {_MOST_ROWS:,} rows")
        plain = (unescape(v).replace("\r\n", "\n") if isinstance(v, str) else v for v in values)
        cells = tuple(written(value, str(path), line) for value in plain)
        if count_names(cells):
            rows.append(Row(line, cells))
    return rows


def _check_cells(count: int, path: Path) -> None:
    if count > MAX_WORKBOOK_CELLS:
        problem = f"a sheet spans more than {MAX_WORKBOOK_CELLS:,} cells, the limit"
        raise SyntaxlensError(f"{problem}; save it as CSV", path)
