"""A task's table, whatever it was read from, and how its header is found."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from syntaxlens.errors import SyntaxlensError, warn

TITLE_LINES = 20  # how far down the header is looked for
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")


class Row(NamedTuple):
    line: int
    cells: tuple[str, ...]


class Given(NamedTuple):
    """A row with the spaces around its cells. `number` counts empty and faulty rows too."""

    number: int
    cells: tuple[str, ...]


class Fault(NamedTuple):
    """Why a row cannot be used, and what to do."""

    line: int
    message: str


@dataclass(frozen=True)
class TaskTable:
    """Rows of text under a header. `source` names the file or object in messages.

    nested: the columns that hold lists or objects, which are neither text nor label.
    classes: for a dataset's columns of classes, their names in the dataset's own order.
    faults: of the rows that are not among `rows`.
    in_array: the rows are those of a JSON array, so `line` counts records.
    given: the rows by their lines, for a job that hands them back.
    """

    source: str
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    delimiter: str = ""
    nested: frozenset[str] = frozenset()
    classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()
    in_array: bool = False
    given: Mapping[int, Given] = field(default_factory=dict, compare=False, repr=False)

    def find(self, name: str) -> int | None:
        """The index of a column, whatever the letter case of its name."""
        found = [index for index, cell in enumerate(self.header) if fold(cell) == fold(name)]
        if len(found) > 1:
            raise SyntaxlensError(f"two columns are named {name!r}; rename one", self.source)
        return found[0] if found else None

    def refusal(self, line: int, message: str) -> SyntaxlensError:
        if self.in_array:
            return SyntaxlensError(f"record {line}: {message}", self.source)
        return SyntaxlensError(message, self.source, line)

    def without(self, faults: Collection[Fault], skip_bad: bool) -> "TaskTable":
        """The table less these rows, if faulty rows may be passed over and others are left."""
        lines = {fault.line for fault in faults}
        rows = tuple(row for row in self.rows if row.line not in lines)
        every = tuple(sorted((*self.faults, *faults)))
        if every and not (skip_bad and rows):
            advice = ", or pass over such rows with --skip-bad" if rows else ""
            raise self.refusal(every[0].line, every[0].message + advice)
        return replace(self, rows=rows, faults=every)


def fold(name: str) -> str:
    """A column's or a class's name without its letter case and the marks between its words."""
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).strip().casefold()
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=\w)", "", plain)


def holds_one_of(landmarks: Collection[str], names: Iterable[str]) -> bool:
    return not set(map(fold, landmarks)).isdisjoint(map(fold, names))


def count_names(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def fits(fields: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row has the header's width, not counting empty fields at the end of either."""
    if len(fields) == len(header):
        return True
    width = _named_width(header)
    return len(fields) >= width and not "".join(fields[width:]).strip()


def _named_width(header: Sequence[str]) -> int:
    return max((index for index, name in enumerate(header, 1) if name.strip()), default=0)


def under_header(
    source: str, header: Row, rows: Iterable[Row], has_title: bool, delimiter: str = ""
) -> TaskTable:
    """The table of a text file's or a sheet's rows. has_title: something stands above them."""
    if has_title:
        warn(f"{source}: the header is on line {header.line}; what stands above it was passed over")
    width = _named_width(header.cells)
    names = tuple(name.strip() for name in header.cells[:width])
    kept, faults, overlong = [], [], []
    given, number = {}, 0
    for line, fields in rows:
        cells = tuple(field.strip() for field in fields)
        if not delimiter:
            number = line - header.line
        elif cells not in ((), ("",)):  # as to R and pandas, a blank line is no row
            number += 1
        if not any(cells):
            continue
        if not fits(cells, header.cells):
            advice = "mend it" if len(cells) < width else f"quote text with a {delimiter!r}"
            problem = f"this row has {len(cells)} fields and the header {width}"
            faults.append(Fault(line, f"{problem}; {advice}"))
        elif cells[1:width] == names[1:] and fold(cells[0]) == fold(names[0]):
            # Where files were joined, the second one's byte-order mark stands in the first cell.
            warn(f"{source}, line {line}: the header stands here again, and was passed over")
        else:
            kept.append(Row(line, cells[:width]))
            given[line] = Given(number, fields[:width])
            if any(cells[width:]):
                overlong.append(line)
    if overlong:
        problem = f"{len(overlong):,} row(s) from here go on past the last named column"
        warn(f"{source}, line {overlong[0]}: {problem}; check that their cells have not shifted")
    return TaskTable(source, names, tuple(kept), delimiter, faults=tuple(faults), given=given)
