"""CSV that hands a user's cells on to R or pandas as they were given."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from syntaxlens.errors import counted, warn

Cell = str | int | float | bool | None

DIGITS = 4

# What a spreadsheet would run. A number, a dash or a feature such as +wh must reach R as it is.
_FORMULA = re.compile(r"\s*(?:=\W*\w|[-+@].*(?:[(|]|\w!\w))", re.DOTALL)


def csv_texts(lots: Iterable[Sequence[Sequence[Cell]]]) -> Iterator[str]:
    """The text of each lot of rows."""
    guarded = 0
    for records in lots:
        guarded += sum(map(_is_formula, chain.from_iterable(records)))
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_for_r, cells) for cells in records)
        yield text.getvalue()
    if guarded:
        problem = f"{counted(guarded, 'cell')} that a spreadsheet would run as a formula"
        warn(f"an apostrophe was put before {problem}; to_dataframe() leaves them as they are")


def _is_formula(cell: Cell) -> bool:
    return isinstance(cell, str) and _FORMULA.match(cell) is not None


def _for_r(cell: Cell) -> Cell:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        return round(cell, DIGITS)
    return f"'{cell}" if _is_formula(cell) else cell
