"""Which of a table's columns hold a task's texts and its label."""

import re
from dataclasses import replace

from syntaxlens.corpora.tasks.table import TaskTable, fold, holds_one_of
from syntaxlens.corpora.tasks.task import GLUE, Task
from syntaxlens.errors import SyntaxlensError, warn

LABEL_COLUMNS = ("label", "labels", "gold_label", "is_duplicate", "class", "target", "score")
# The usual names of a pair's two columns, in the order in which they are tried.
TEXT_PAIRS = [("sentence1", "sentence2"), ("premise", "hypothesis"), ("question1", "question2")]
TEXT_PAIRS += [("question", "sentence"), ("text1", "text2"), ("text_a", "text_b")]
TEXT_PAIRS += [("text", "text_pair")]


def with_columns(task: Task, table: TaskTable) -> Task:
    """Fill in the columns that the user left open."""
    label = task.label or next((n for n in LABEL_COLUMNS if table.find(n) is not None), None)
    if label is None:
        raise _missing(table, "found no column of labels; name it with --label")
    text = task.text or _text_columns(task, table, label)
    if holds_one_of([label], text):
        raise SyntaxlensError(f"{label!r} is both text and label; check --text and --label")
    used = {column_of(table, name) for name in (label, *text)}
    unused = {at: name for at, name in enumerate(table.header) if name and at not in used}
    if not task.text and len(text) == 1:
        for name in (name for at, name in unused.items() if _holds_text(table, at)):
            advice = f"for a pair give --text {text[0]} --text {name}, or else --text {text[0]}"
            warn(f"{table.source}: the column {name!r} holds text, but is not used; {advice}")
    return replace(task, text=text, label=label, unused=tuple(unused.values()))


def _holds_text(table: TaskTable, column: int) -> bool:
    """By its name, or because most of its cells differ and have several words."""
    name = table.header[column]
    if any(holds_one_of(pair, [name]) for pair in TEXT_PAIRS):
        return True
    cells = {row.cells[column] for row in table.rows}
    worded = (cell for cell in cells if re.search(r"[^\W\d_]{2}", cell))
    phrases = sum(" " in cell or not cell.isascii() for cell in worded)
    return name not in table.nested and 2 * phrases > len(table.rows)


def _missing(table: TaskTable, message: str) -> SyntaxlensError:
    shown = ", ".join(name[:30] for name in table.header[:15])
    return SyntaxlensError(f"{message} (the columns are: {shown})", table.source)


def column_of(table: TaskTable, name: str) -> int:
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
    others = [name for name in others if name] or others  # pandas leaves its index unnamed
    if len(others) == 1 and task.name not in GLUE:
        column = column_of(table, others[0])
        if all(row.cells[column].isdecimal() for row in table.rows):
            problem = f"{others[0]!r} holds only numbers, but is read as the text"
            warn(f"{table.source}: {problem}; add a column of text, or name this one with --text")
        return (others[0],)
    raise _missing(table, "cannot tell which columns hold the text; name each with --text")
