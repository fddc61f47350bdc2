"""The order in which a command prints: answer, warnings, tables, and where the rest is."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from syntaxlens.draw.tables import Table


def summary(
    answer: Iterable[str],
    warnings: Iterable[str],
    evidence: Iterable[Table | str],
    rest: Sequence[str],
) -> list[Table | str]:
    """answer: its first line is the answer itself, and the others what that rests on."""
    opening = [*filter(None, answer), *(f"Warning: {text}" for text in warnings)]
    closing = ["", *rest] if rest else []
    return [*opening, *evidence, *closing]


def where(out: Path | None, more: str = "") -> list[str]:
    """For a command with a report. more: what --all would add to what was printed."""
    lines = [f"Add --all for {more}."] if more else []
    if out is None:
        return [*lines, "Add --out FOLDER for a report, with its tables as files."]
    return [*lines, f"The full report is {out / 'report.html'}"]
