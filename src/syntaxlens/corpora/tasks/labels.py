"""What a column of labels holds: classes, numbers, and marks that stand for no label."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, NoReturn

from syntaxlens.corpora.tasks.table import Fault, TaskTable, fold
from syntaxlens.corpora.tasks.task import Target, Task, class_key
from syntaxlens.errors import warn

MOST_NUMBERED_CLASSES = 20  # more distinct whole numbers than this are a quantity
FOOTER_ROWS = 3  # how far up from the end a total is looked for

_PLAIN = r"(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
_GROUPED = r"[1-9][0-9]{0,2}(?:[.,'’\s][0-9]{3})+(?:[.,][0-9]+)?"
_QUANTITY = re.compile(
    rf"(?P<sign>[-+−]?)(?P<before>[$€£¥]?)\s?(?:(?P<plain>{_PLAIN})|{_GROUPED})"
    r"(?P<after>\s?[%$€£¥]|\s[^\W\d_]+|\s?/\s?[0-9]+|)"
)
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
# `#N/A`, `#DIV/0!` and the like, which a spreadsheet writes in its user's language.
_SPREADSHEET_ERROR = r"#\w/\w|#N[AV]|#[^\sa-z]+[!?]|Err:[0-9]+|#{3,}"
# What spreadsheets, pandas and databases write where a value is missing.
_MISSING = re.compile(rf"|{_SPREADSHEET_ERROR}|NaN|<NA>|NaT|\\N")
# These usually stand for a missing value, but may name a class: `nan` is also a language.
_DOUBTFUL = re.compile(r"NA|(?i:n/a|n\.a\.|null|-?nan)|-?inf|[-–—]+|\?+|\.")
_TOTAL = re.compile(r"(?:(?:grand)?totals?|sum|average|mean):?")


class _Quantity(NamedTuple):
    """A label such as `-3,5 %`. number: with its sign; None if its thousands are grouped."""

    number: str | None
    unit: str


def _quantity(label: str) -> _Quantity | None:
    match = _QUANTITY.fullmatch(label)
    if match is None:
        return None
    number = match["plain"] and match["sign"].replace("−", "-") + match["plain"]
    unit = match["before"] + "".join(match["after"].split())
    return _Quantity(number, unit.casefold().removesuffix("s"))


def _in_the_usual_unit(labels: Collection[str]) -> dict[str, _Quantity]:
    """Those of the labels that are numbers, with no unit or with the one that most have."""
    found = {label: quantity for label in labels if (quantity := _quantity(label))}
    units = Counter(found[label].unit for label in labels if label in found)
    usual = max(units, key=units.__getitem__, default="")
    return {label: quantity for label, quantity in found.items() if quantity.unit == usual}


def missing_labels(task: Task, table: TaskTable, column: int) -> list[Fault]:
    """The rows that have no label, or a mark such as `#N/A` in its place."""
    declared = {*task.classes, *table.classes.get(table.header[column], ())}
    missing, doubtful = _marks({row.cells[column] for row in table.rows})
    missing, doubtful = missing - declared, doubtful - declared
    if doubtful and task.target == "class" and not task.classes:
        warn(f"{table.source}: {min(doubtful)!r} is read as a class because --target says so")
        doubtful = set()
    faults = []
    for line, cells in table.rows:
        label = cells[column]
        if label in missing or label in doubtful:
            only = f", only {label!r}" if label else ""
            if label in doubtful and task.target is None:
                only += " (if that is a class, give --target class)"
            faults.append(Fault(line, f"this row has no label{only}; add it or remove the row"))
    return faults


def _marks(labels: set[str]) -> tuple[set[str], set[str]]:
    """Those of the labels that surely stand for none, and those that probably do."""
    missing = set(filter(_MISSING.fullmatch, labels))
    doubtful = set(filter(_DOUBTFUL.fullmatch, labels))
    others = labels - missing - doubtful
    numbers = set(filter(_quantity, others))
    if len(numbers) > 1 and others <= {*numbers, "None"}:
        return missing | doubtful | (others - numbers), set()
    if numbers == {"-1"} and len(others) > 2:
        doubtful.add("-1")
    if any(not re.search(r"\w", label) for label in others):  # `-` is a class beside `+`
        doubtful = {label for label in doubtful if re.search(r"\w", label)}
    return missing, doubtful


def total_rows(table: TaskTable, column: int) -> list[Fault]:
    """Those of the last rows that sum up the others, by their number or by their name."""
    values = {label: _value(label) for label in {row.cells[column] for row in table.rows}}
    numbered = [(row, n) for row in table.rows if (n := values[row.cells[column]]) is not None]
    above, faults = [number for _, number in numbered[:-FOOTER_ROWS]], []
    for row, number in numbered[-FOOTER_ROWS:]:
        is_sum = len(above) >= 10 and number > max(above) and math.isclose(number, sum(above))
        is_named = any(_TOTAL.fullmatch(fold(cell)) for cell in row.cells)
        if is_sum or (is_named and len(table.rows) > 3 and number not in above):
            faults.append(Fault(row.line, "this row sums up the others; remove it"))
        else:
            above.append(number)
    return faults


def _value(label: str) -> float | None:
    quantity = _quantity(label)
    return float(quantity.number.replace(",", ".")) if quantity and quantity.number else None


def guess_target(labels: Collection[str], source: str) -> Target:
    """labels: one spelling of each."""
    numbers = [number for number, _ in _in_the_usual_unit(labels).values()]
    whole = all(number and _is_whole(number) for number in numbers)
    # A few stray words among many numbers are faults to report, not classes.
    if 2 * len(numbers) > len(labels) and (not whole or len(numbers) > MOST_NUMBERED_CLASSES):
        if whole:
            warn(f"{source}: the labels are read as a quantity; for classes use --target class")
        return "number"
    if doubt := _doubt_about_classes(labels):
        warn(f"{source}: {doubt}")
    return "class"


def _is_whole(label: str) -> bool:
    return class_key(label).removeprefix("-").isdecimal()


def _doubt_about_classes(labels: Collection[str]) -> str | None:
    numbered = [label for label in labels if re.match(r"\W*[0-9]", label)]
    whole = list(filter(_is_whole, numbered))
    names = [label for label in labels if re.match(r"\W*[^\W0-9]", label)]
    if names and (whole or "None" in names):
        odd = min(whole, names, key=len)[0] if whole else "None"
        advice = "if it is none, mend those rows, or else give --target class"
        return f"{odd[:40]!r} is unlike the other labels, but is read as a class; {advice}"
    # Up to three whole numbers, such as -1, 0 and 1, are the usual way to write classes.
    if not names and len(numbered) > (3 if whole == numbered else 2):
        return "the labels are read as classes; for a rating use --target number"
    return None


def in_sorted_order(classes: Collection[str]) -> tuple[str, ...]:
    """By name, and whole numbers by size."""

    def place(name: str) -> tuple[int, str]:
        key = class_key(name)
        return len(key) if key.isdecimal() else 0, key

    return tuple(sorted(classes, key=place))


def numbers_of(
    task: Task, table: TaskTable, column: int
) -> tuple[Mapping[str, float], Mapping[str, str]]:
    """The value of each label that has one, and what is wrong with each other."""
    labels = [row.cells[column] for row in table.rows]
    quantities = _in_the_usual_unit(labels)
    _refuse_thousands(task, table, labels, quantities)
    low, high = task.bounds or (-1e30, 1e30)
    values, problems = {}, {}
    for label in dict.fromkeys(labels):
        value = _value(label)
        if value is None:
            problems[label] = f"{label[:40]!r} is not a number; write one, as in 3.5"
        elif label not in quantities:
            usual = next(iter(quantities))
            problems[label] = f"{label[:40]!r} has another unit than {usual[:40]!r}; use one unit"
        elif not low <= value <= high:
            advice = f"give a number from {low:g} to {high:g}"
            problems[label] = f"{label[:40]!r} is out of range; {advice}"
        else:
            values[label] = value
    return values, problems


def _refuse_thousands(
    task: Task, table: TaskTable, labels: Sequence[str], quantities: Mapping[str, _Quantity]
) -> None:
    """In `1,250` or `1.250` the mark may group thousands. Bounds or other rows can settle that."""

    def refuse(label: str, cause: str) -> NoReturn:
        raise table.refusal(table.rows[labels.index(label)].line, f"{label[:40]!r} {cause}")

    numbers = {}
    for label, (number, _) in quantities.items():
        if number is None:
            refuse(label, "groups its thousands; write numbers as in 1250.5")
        numbers[label] = number
    marked = {mark: [label for label in numbers if mark in numbers[label]] for mark in ",."}
    for mark, other in ((",", "."), (".", ",")):
        own = marked[mark]
        doubtful = own and all(_MAY_BE_THOUSANDS.fullmatch(numbers[label]) for label in own)
        foreign = mark == ("." if table.delimiter == ";" else ",")
        if doubtful and task.bounds is None and (foreign or marked[other]):
            refuse(own[0], "may be thousands or a decimal; write it as 1250 or as 1.25")
