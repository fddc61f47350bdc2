"""From a table's rows to a task's examples. A faulty row stops that, or is counted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from syntaxlens.corpora.limits import MAX_LINE_LENGTH
from syntaxlens.corpora.tasks import labels
from syntaxlens.corpora.tasks.columns import column_of, with_columns
from syntaxlens.corpora.tasks.table import Fault, TaskTable
from syntaxlens.corpora.tasks.task import Examples, Task, class_key
from syntaxlens.errors import SyntaxlensError, counted, warn

MOST_CLASSES = 1000


def examples_of(task: Task, table: TaskTable, skip_bad: bool) -> tuple[Task, Examples]:
    """The task with all that the user left open filled in, and the table's examples."""
    task = with_columns(task, table)
    assert task.label is not None
    label = column_of(table, task.label)
    columns = [column_of(table, name) for name in task.text]
    faults = labels.missing_labels(task, table, label) + _faulty_texts(table, columns)
    table = table.without({fault.line: fault for fault in faults}.values(), skip_bad)
    table = table.without(labels.total_rows(table, label), skip_bad)

    task = _with_target(task, table, label)
    read = labels.numbers_of if task.target == "number" else _classes_of
    values, problems = read(task, table, label)
    faults = [Fault(at, problems[row[label]]) for at, row in table.rows if row[label] in problems]
    table = table.without(faults, skip_bad)

    skipped = tuple(str(table.refusal(*fault)) for fault in table.faults)
    if skipped:
        first = "; ".join(fault.rpartition("; ")[0] for fault in skipped[:3])
        warn(f"passed over {counted(len(skipped), 'faulty row')}: {first}", in_result=True)
    if blank := [line for line, row in table.rows if not all(row[at] for at in columns)]:
        problem = f"an empty text in a pair, in {counted(len(blank), 'row')} from here"
        warn(str(table.refusal(blank[0], problem)))
    texts = tuple(tuple(row.cells[column] for column in columns) for row in table.rows)
    return task, Examples(texts, tuple(values[row.cells[label]] for row in table.rows), skipped)


def _faulty_texts(table: TaskTable, columns: Sequence[int]) -> list[Fault]:
    faults = []
    for line, cells in table.rows:
        longest = max(len(cells[column]) for column in columns)
        if longest == 0:
            faults.append(Fault(line, "this row has no text; add it or remove the row"))
        elif longest > MAX_LINE_LENGTH:
            problem = f"a text has more than {MAX_LINE_LENGTH:,} characters, the limit"
            faults.append(Fault(line, f"{problem}; shorten it"))
    return faults


def _with_target(task: Task, table: TaskTable, column: int) -> Task:
    """Settle the kind of target and the classes."""
    if task.classes or task.target == "number":
        return task
    written = [row.cells[column] for row in table.rows]
    if declared := table.classes.get(table.header[column]):
        present = set(written)
        classes = tuple(name for name in dict.fromkeys(declared) if name in present)
    else:
        keys = {label: class_key(label) for label in dict.fromkeys(written)}
        spellings = {key: label for label, key in reversed(keys.items())}  # the first of each
        if (task.target or labels.guess_target(spellings.values(), table.source)) == "number":
            return replace(task, target="number")
        classes = labels.in_sorted_order(spellings.values())
        counts = Counter(keys[label] for label in written)
        lone = [name for name in classes if counts[keys[name]] == 1]
        if lone and len(written) >= 50 and len(classes) <= MOST_CLASSES:
            problem = f"{len(lone)} class(es) have one row, such as {lone[0][:40]!r}"
            warn(f"{table.source}: {problem}; a typo?")
    if len(classes) > MOST_CLASSES:
        problem = f"{task.label!r} has {len(classes)} classes, over the limit of {MOST_CLASSES}"
        raise SyntaxlensError(f"{problem}; check --label", table.source)
    return replace(task, target="class", classes=classes)


def _classes_of(
    task: Task, table: TaskTable, column: int
) -> tuple[Mapping[str, float], Mapping[str, str]]:
    """The index of each label that names a class, and what is wrong with each other."""
    indices: dict[str, float] = {}
    problems: dict[str, str] = {}
    advice = f"write one of {', '.join(task.classes[:8])}"
    for name in dict.fromkeys(row.cells[column] for row in table.rows):
        if (index := task.class_index(name)) is not None:
            indices[name] = index
        elif problems:
            problems[name] = f"unknown label {name[:40]!r}; {advice}"
        else:  # the one that a refusal shows; a search for every other would take long
            nearest = get_close_matches(name[:200], task.classes, n=8, cutoff=0)
            problems[name] = f"unknown label {name[:40]!r}; write one of {', '.join(nearest)}"
    return indices, problems
