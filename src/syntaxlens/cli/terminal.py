"""Writing to the terminal. All text goes through here, so that users' text stays text."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from syntaxlens.trees import Progress

if TYPE_CHECKING:
    from syntaxlens.draw.tables import Table

# Control codes and the marks that reorder a line.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "") -> None:
    print(printable(text))


def write(text: str) -> None:
    """Output that a program may read: made harmless only where a terminal would act on it."""
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


def note(text: str) -> None:
    """One line on standard error."""
    print(printable(text.replace("\n", " ")), file=sys.stderr)


def print_json(data: object) -> None:
    print(json.dumps(data, allow_nan=False))


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column is text, the others figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(Text(printable(name)), justify="right" if index else "left")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # A narrow terminal would cut digits off; a long line merely wraps.
    console = Console(width=10_000)
    console.print(Text(f"\n{printable(title)}", style="bold"))
    console.print(table)


def show(*items: "Table | str") -> None:
    """Lines of text and tables."""
    for item in items:
        if isinstance(item, str):
            say(item)
            continue
        print_table(item.title, item.header, item.text_rows())
        if item.note:
            say(item.note)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left on standard error; in a log, a line for every tenth."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    tasks: dict[str, bars.TaskID] = {}
    tenths: dict[str, int] = {}
    live = console.is_terminal
    with bars.Progress(
        *columns, console=console, transient=True, disable=not live, redirect_stdout=False
    ) as bar:

        def advance(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bar.add_task(printable(label), completed=done, total=total)
            bar.update(tasks[label], completed=done, total=total, visible=done < total)
            task = bar.tasks[tasks[label]]
            tenth = 10 * done // max(total, 1)
            if not live and (task.elapsed or 0) > 10 and tenth > tenths.get(label, 0):
                tenths[label] = tenth
                left = f", about {task.time_remaining:.0f} s left" if task.time_remaining else ""
                note(f"{label}: {done}/{total}{left}")

        yield advance
