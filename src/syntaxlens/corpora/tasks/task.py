"""Labelled texts to fine-tune on: four GLUE tasks, and the user's own."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Literal

from syntaxlens.corpora.tasks.rows import NUMBER, Row, TaskTable, fold
from syntaxlens.errors import SyntaxlensError, warn

Target = Literal["class", "number"]

MOST_CLASSES = 1000
MOST_NUMBERED_CLASSES = 20  # more distinct whole numbers than this are a quantity
LABEL_COLUMNS = ("label", "labels", "gold_label", "is_duplicate", "class", "target", "score")
# The usual names of a pair's two columns, in the order in which they are tried.
TEXT_PAIRS = [("sentence1", "sentence2"), ("premise", "hypothesis"), ("question1", "question2")]
TEXT_PAIRS += [("question", "sentence"), ("text1", "text2"), ("text_a", "text_b")]
TEXT_PAIRS += [("text", "text_pair")]


@dataclass(frozen=True)
class Task:
    """What is predicted from which columns.

    classes: in the order of a classifier's outputs; empty where the target is a number.
    synonyms: other names of a class, in data and in public checkpoints.
    """

    name: str
    text: tuple[str, ...] = ()
    label: str | None = None
    target: Target | None = None
    classes: tuple[str, ...] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict)
    bounds: tuple[float, float] | None = None

    def class_index(self, name: str) -> int | None:
        names = [_class_key(known) for known in self.classes]
        key = _class_key(name)
        key = _class_key(self.synonyms.get(key, key))
        return names.index(key) if key in names else None


_DUPLICATE = {"0": "not_duplicate", "false": "not_duplicate", "1": "duplicate", "true": "duplicate"}
GLUE = {
    "qqp": Task("qqp", target="class", classes=("not_duplicate", "duplicate"), synonyms=_DUPLICATE),
    "stsb": Task("stsb", target="number", bounds=(0, 5)),
    "qnli": Task("qnli", target="class", classes=("entailment", "not_entailment")),
    "mnli": Task("mnli", target="class", classes=("entailment", "neutral", "contradiction")),
}


@dataclass(frozen=True)
class Examples:
    """One or two texts each, with a class's index or a number."""

    texts: tuple[tuple[str, ...], ...]
    labels: tuple[float, ...]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps((self.texts, self.labels)).encode()).hexdigest()[:12]


def named_task(
    name: str, text: Sequence[str] = (), label: str | None = None, target: str | None = None
) -> Task:
    """A GLUE task or `custom`, with the columns that the user named."""
    columns = (text,) if isinstance(text, str) else tuple(text or ())
    task = GLUE.get(fold(name), Task("custom"))
    if fold(name) != task.name:
        raise SyntaxlensError(f"there is no task {name!r}; choose {', '.join(GLUE)} or custom")
    if len(columns) > 2 or (task.name in GLUE and len(columns) == 1):
        allowed = "two" if task.name in GLUE else "one or two"
        raise SyntaxlensError(f"{task.name} takes {allowed} --text columns, not {len(columns)}")
    targets: list[Target] = [task.target] if task.target else ["class", "number"]
    if target is not None and target not in targets:
        raise SyntaxlensError(f"--target is {' or '.join(targets)} here, not {target!r}")
    chosen = next((known for known in targets if known == target), task.target)
    return replace(task, text=columns, label=label, target=chosen)


def settle(task: Task, table: TaskTable) -> Task:
    """Fill in what the user left open: the columns, the kind of target and the classes."""
    label = task.label or next((n for n in LABEL_COLUMNS if table.find(n) is not None), None)
    if label is None:
        raise _missing(table, "found no column of labels; name it with --label")
    task = replace(task, label=label, text=task.text or _text_columns(task, table, label))
    if fold(label) in map(fold, task.text):
        raise SyntaxlensError(f"{label!r} is both text and label; check --text and --label")
    if task.classes or task.target == "number":
        return task
    column = _column(table, label)
    values = {_class_key(row.cells[column]): row.cells[column] for row in reversed(table.rows)}
    values.pop("", None)
    target = task.target or _guess_target(list(values), table.source)
    if target == "number":
        return replace(task, target=target)
    if len(values) > MOST_CLASSES:
        problem = f"{label!r} has {len(values)} classes, over the limit of {MOST_CLASSES}"
        raise SyntaxlensError(f"{problem}; check --label", table.source)
    order = sorted(values, key=lambda key: (len(key) if key.isdecimal() else 0, key))
    counts = Counter(_class_key(row.cells[column]) for row in table.rows)
    if lone := [values[key] for key in order if counts[key] == 1 and len(table.rows) >= 50]:
        problem = f"{table.source}: {len(lone)} class(es) have one row, such as {lone[0][:40]!r}"
        warn(f"{problem}; a typo?")
    return replace(task, target=target, classes=tuple(values[key] for key in order))


def examples_of(task: Task, table: TaskTable) -> Examples:
    """Every row of the table, for a settled task."""
    assert task.label is not None
    label = _column(table, task.label)
    columns = [_column(table, name) for name in task.text]
    for row in table.rows:
        if not row.cells[label]:
            advice = "add it or remove the row"
            raise SyntaxlensError(f"this row has no label; {advice}", table.source, row.line)
    blank = [row.line for row in table.rows if not all(row.cells[column] for column in columns)]
    if blank:
        warn(f"{table.source}: {len(blank)} rows have an empty text, first on line {blank[0]}")
    texts = tuple(tuple(row.cells[column] for column in columns) for row in table.rows)
    read = _numbers if task.target == "number" else _classes
    return Examples(texts, read(task, table, label))


def _class_key(name: str) -> str:
    """`Not entailment.` is `not_entailment`, and a spreadsheet's `1.0` is `1`."""
    return fold(re.sub(r"^(-?[0-9]+)[.,]0+$", r"\1", name)).removesuffix(".")


def _missing(table: TaskTable, message: str) -> SyntaxlensError:
    shown = ", ".join(name[:30] for name in table.header[:15])
    return SyntaxlensError(f"{message} (the columns are: {shown})", table.source)


def _column(table: TaskTable, name: str) -> int:
    index = table.find(name)
    if index is None:
        raise _missing(table, f"there is no column {name!r}; check --text and --label")
    if table.header[index] in table.nested:
        raise _missing(table, f"the column {name!r} holds lists or objects; make it plain text")
    return index


def _text_columns(task: Task, table: TaskTable, label: str) -> tuple[str, ...]:
    singles = [] if task.name in GLUE else [("text",), ("sentence",)]
    for names in (*TEXT_PAIRS, *singles):
        if all(table.find(name) is not None for name in names):
            return names
    for first, second in TEXT_PAIRS:
        for here, absent in ((first, second), (second, first)):
            stands_alone = here == "text" or (here == "question" and task.name not in GLUE)
            if table.find(here) is not None and not stands_alone:
                raise _missing(table, f"there is no column {absent!r}; add it or use --text")
    others = [name for name in table.header if fold(name) != fold(label)]
    if len(others) == 1 and task.name not in GLUE:
        return (others[0],)
    raise _missing(table, "cannot tell which columns hold the text; name each with --text")


def _guess_target(values: list[str], source: str) -> Target:
    numbers = [value for value in values if NUMBER.fullmatch(value)]
    whole = all(re.fullmatch(r"[-+]?[0-9]+", value) for value in numbers)
    # A few stray words among many numbers are faults to report, not classes.
    if 2 * len(numbers) > len(values) and (not whole or len(numbers) > MOST_NUMBERED_CLASSES):
        if whole:
            warn(f"{source}: the labels are read as a quantity; for classes use --target class")
        return "number"
    if len(numbers) > 3:
        warn(f"{source}: the labels are read as classes; for a rating use --target number")
    return "class"


def _classes(task: Task, table: TaskTable, column: int) -> tuple[float, ...]:
    indices: dict[str, int] = {}
    for line, cells in table.rows:
        name = cells[column]
        if name not in indices:
            index = task.class_index(name)
            if index is None:
                known = get_close_matches(name, task.classes, n=8, cutoff=0)
                advice = f"write one of {', '.join(known)}"
                raise SyntaxlensError(f"unknown label {name[:40]!r}; {advice}", table.source, line)
            indices[name] = index
    return tuple(indices[row.cells[column]] for row in table.rows)


def _numbers(task: Task, table: TaskTable, column: int) -> tuple[float, ...]:
    def refusal(row: Row, cause: str) -> SyntaxlensError:
        return SyntaxlensError(f"{row.cells[column][:40]!r} {cause}", table.source, row.line)

    low, high = task.bounds or (-1e30, 1e30)
    numbers = []
    for row in table.rows:
        if not NUMBER.fullmatch(row.cells[column]):
            raise refusal(row, "is not a number; write one, as in 3.5")
        numbers.append(float(row.cells[column].replace(",", ".")))
        if not low <= numbers[-1] <= high:
            raise refusal(row, f"is out of range; give a number from {low:g} to {high:g}")
    # In `1,250` or `1.250` the mark may group thousands. Bounds or other rows can settle that.
    marked = {mark: [row for row in table.rows if mark in row.cells[column]] for mark in ",."}
    grouped = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
    for mark, other in ((",", "."), (".", ",")):
        rows = marked[mark]
        doubtful = rows and all(grouped.fullmatch(row.cells[column]) for row in rows)
        foreign = mark == ("." if table.delimiter == ";" else ",")
        if doubtful and task.bounds is None and (foreign or marked[other]):
            raise refusal(rows[0], "may be thousands or a decimal; write it as 1250 or as 1.25")
    return tuple(numbers)
