"""Whether anything changed, in words and in one table, for scans and for judged models alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from syntaxlens.draw.tables import Cell, Provenance, Table
from syntaxlens.jobs.compare.result import Change

UNTESTED = "too little data to tell"
_MOST_NAMED = 3  # runs, in one clause
_MOST_BESIDES = 2  # further measures, in the verdict
_MOST_ROWS = 12  # of the overview, in a terminal
_WAYS = {1: "clearly higher", -1: "clearly lower", 0: "not clearly different"}


@dataclass(frozen=True)
class Contrast:
    """One run against the base, in one measure, such as `the upper layers' mean UUAS`.

    base: the base's score. unit: of the difference.
    """

    run: str
    measure: str
    base: float
    change: Change
    unit: str = "points"


def _telling(chief: Sequence[Contrast], further: Sequence[Contrast]) -> list[Contrast]:
    """Those that clearly go a way in which none of their run's chief ones goes."""
    told = {(own.run, own.change.direction) for own in chief}
    clear = [own for own in further if own.change.direction]
    return [own for own in clear if (own.run, own.change.direction) not in told]


def verdict(
    base: str, chief: Sequence[Contrast], further: Sequence[Contrast], before_and_after: bool
) -> str:
    """Every chief contrast, and the further ones that are `_telling`."""
    besides = _telling(chief, further)
    if any(own.change.direction for own in (*chief, *besides)):
        scores = "The scores" if all(own.change.direction for own in chief) else "Some scores"
        opening = f"{scores} {'changed' if before_and_after else 'differ'}."
    else:
        opening = f"There is no clear {'change' if before_and_after else 'difference'}."
    told = f"{opening} Compared with {base}, {'; '.join(_clauses(chief))}."
    if not (clauses := _clauses(besides)):
        return told
    if (more := len(clauses) - _MOST_BESIDES) > 0:
        clauses[_MOST_BESIDES:] = [f"the table has {more} more"]
    return f"{told} But {'; '.join(clauses)}."


def _clauses(contrasts: Sequence[Contrast]) -> list[str]:
    """One for each measure."""
    clauses = []
    for measure in dict.fromkeys(own.measure for own in contrasts):
        alike = [own for own in contrasts if own.measure == measure]
        by_way = {way: [own for own in alike if own.change.direction == way] for way in _WAYS}
        parts = [f"{_WAYS[way]} in {_runs(own)}" for way, own in by_way.items() if own]
        clauses.append(f"{measure} is {', and '.join(parts)}")
    return clauses


def _runs(contrasts: Sequence[Contrast]) -> str:
    if len(contrasts) <= _MOST_NAMED:
        return " and ".join(f"{own.run} ({own.change.value:+z.2f} {own.unit})" for own in contrasts)
    values = [own.change.value for own in contrasts]
    return f"{len(values)} runs ({min(values):+z.2f} to {max(values):+z.2f} {contrasts[0].unit})"


def overview(
    base: str,
    chief: Sequence[Contrast],
    further: Sequence[Contrast],
    note: str,
    source: Provenance,
    whole: bool = False,
) -> Table:
    """Each run's measures stand under its name, since a column for each would not fit.

    whole: with every further measure, however many the runs.
    """
    contrasts = [*chief, *further]
    if not whole and further and len(contrasts) > _MOST_ROWS:
        contrasts = [*chief, *_telling(chief, further)]
        note += " To save room, other measures are shown only where they add to the answer."
    title = f"Compared with {base}"
    if len({own.measure for own in contrasts}) == 1:
        title += f": {contrasts[0].measure}"
        rows = [_row(own.run, own) for own in contrasts]
    else:
        rows = []
        for run in dict.fromkeys(own.run for own in contrasts):
            of_run = [own for own in contrasts if own.run == run]
            rows.append([run, "", "", ""])
            rows += [_row(f"  {own.measure.removeprefix('the ')}", own) for own in of_run]
    if any(own.change.spread is not None for own in contrasts):
        note += " ±: the standard deviation over seeds, which a clear difference also exceeds."
    return Table(title, ["", "Difference", "Base", "This run"], rows, note, source=source)


def _row(name: str, own: Contrast) -> list[Cell]:
    return [name, with_spread(own.change), own.base, own.base + own.change.value]


def with_spread(change: Change) -> str:
    return str(change) if change.spread is None else f"{change} ±{change.spread:.2f}"
