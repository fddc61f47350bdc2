"""Reading a table from a file, whose content tells its format."""

from collections.abc import Collection
from pathlib import Path

from syntaxlens.corpora.files import read_lines
from syntaxlens.corpora.limits import MAX_TABLE_SIZE
from syntaxlens.corpora.tasks.delimited import read_delimited
from syntaxlens.corpora.tasks.records import JSON_START, read_json
from syntaxlens.corpora.tasks.table import TaskTable
from syntaxlens.corpora.tasks.workbook import is_workbook, read_workbook
from syntaxlens.errors import SyntaxlensError


def read_table(
    path: Path, landmarks: Collection[str], encoding: str | None = None, skip_bad: bool = False
) -> TaskTable:
    """Read a file whose header is the first line that holds one of the `landmarks`."""
    if is_workbook(path):
        table = read_workbook(path, landmarks)
    else:
        text = _text(path, encoding)
        read = read_json if JSON_START.match(text) else read_delimited
        table = read(text, landmarks, str(path))
    if not table.rows and not table.faults:
        raise SyntaxlensError("this file has no rows; give one with data", path)
    return table.without((), skip_bad)


def _text(path: Path, encoding: str | None) -> str:
    lines, size = [], 0
    for line in read_lines(path, encoding, longest_json=MAX_TABLE_SIZE):
        size += len(line) + 1
        if size > MAX_TABLE_SIZE:
            problem = f"this table has more than {MAX_TABLE_SIZE:,} characters, the limit"
            raise SyntaxlensError(f"{problem}; keep fewer rows or columns", path)
        lines.append(line)
    if not any(line.strip() for line in lines):
        raise SyntaxlensError("this file is empty; give one with a header and rows", path)
    return "\n".join(lines)
