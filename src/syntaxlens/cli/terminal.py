"""Writing to the terminal. All text goes through here, so that users' text stays text."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from syntaxlens.draw.escaping import visible
from syntaxlens.draw.tables import Table
from syntaxlens.trees import Progress

_WIDEST_PROSE = 100


def printable(text: str) -> str:
    return "".join(part if part in "\n\t" else visible(part) for part in re.split("([\n\t])", text))


def say(text: str = "") -> None:
    print(printable(text))


def _say_wrapped(text: str) -> None:
    """On a terminal, long lines break between words. A file or a pipe gets them whole."""
    if not sys.stdout.isatty():
        say(text)
        return
    width = min(shutil.get_terminal_size().columns, _WIDEST_PROSE)
    for line in printable(text).split("\n"):
        # A signature or a path stays in one piece, so that it can be copied.
        if len(line) > width >= max(map(len, line.split()), default=0):
            line = textwrap.fill(line, width, break_on_hyphens=False)
        print(line)


def write(text: str) -> None:
    """Output that a program may read: made harmless only where a terminal would act on it."""
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


def note(text: str) -> None:
    """One line on standard error."""
    print(printable(text.replace("\n", " ")), file=sys.stderr)


def _print_table(shown: Table) -> None:
    """The first column is text, the others figures."""
    from rich import box, table
    from rich.console import Console
    from rich.text import Text

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(shown.header):
        grid.add_column(Text(printable(name)), justify="right" if index else "left")
    for row in shown.text_rows():
        grid.add_row(*(Text(printable(cell)) for cell in row))
    # A narrow terminal would cut digits off; a long line merely wraps.
    # Without a height too, rich ignores the width on a terminal that calls itself dumb.
    console = Console(width=10_000, height=10_000)
    console.print(Text(f"\n{printable(shown.title)}", style="bold"))
    console.print(grid)
    if shown.note:
        _say_wrapped(shown.note)


def answer(data: object, items: Iterable[Table | str], as_json: bool) -> None:
    """A command's result: as one JSON object, or as lines of text and tables."""
    if as_json:
        print(json.dumps(data, allow_nan=False))
        return
    for item in items:
        if isinstance(item, str):
            _say_wrapped(item)
        else:
            _print_table(item)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left on standard error; in a log, a line for every tenth."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    label = bars.TextColumn("{task.description}", markup=False)
    columns = label, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()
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
