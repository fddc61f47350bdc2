"""The figures of a study's answers as tables: all at a glance, and seed by seed."""

from collections.abc import Sequence

from syntaxlens.draw.tables import Cell, Table
from syntaxlens.jobs.study.answers.rows import Answered, Row, Seed, grouped

_INTERVALS = (
    "In brackets: a 95% interval over the data. It holds for its own row alone, and leaves out "
    "the luck of a seed."
)
_SEEDS = (
    "Figures are means over the seeds, which may differ in the sign of the difference, in the "
    "verdict that each gets by itself, or in the best head."
)


def _figures(own: Row | Seed, digits: int) -> dict[str, Cell]:
    def shown(figure: float | None, sign: str = "") -> str | None:
        return None if figure is None else f"{figure:{sign}z.{digits}f}"

    difference = shown(own.difference, "+")
    if own.interval:
        low, high = shown(own.interval.low, "+"), shown(own.interval.high, "+")
        difference = f"{difference} [{low}, {high}]"
    scores = {"Score": shown(own.score), "Control": shown(own.control)}
    return {"Verdict": own.verdict, **scores, "Difference": difference}


def _over_seeds(row: Row) -> dict[str, Cell]:
    span = ""
    if len(row.differences) > 1:
        span = " to ".join(f"{pick(row.differences):+z.{row.digits}f}" for pick in (min, max))
    return {"Seeds differ in": ", ".join(row.disagreements), "Seeds' differences": span}


def _table(title: str, groups: dict[str, list[dict[str, Cell]]], note: str) -> Table:
    """Each group under its heading. A column with nothing in it is left out."""
    lines = [line for own in groups.values() for line in own]
    header = [name for name in lines[0] if any(line[name] for line in lines)]
    rows: list[list[Cell]] = []
    for heading, own in groups.items():
        rows.append([heading, *[""] * (len(header) - 1)])
        rows += [[line[name] for name in header] for line in own]
    return Table(title, header, rows, note)


def overview(answers: Sequence[Answered], *, brief: bool = False) -> Table:
    """brief: for a terminal, without the seeds' range."""
    rows = [row for answer in answers for row in answer.rows]
    one_model = len({row.model for row in rows}) == 1

    def line(row: Row) -> dict[str, Cell]:
        name = row.task if one_model and row.task else row.name
        cells = {"Model": f"  {name}, {row.place}" if row.place else f"  {name}"}
        found = cells | _figures(row, row.digits) | _over_seeds(row)
        return found | {"Seeds' differences": ""} if brief else found

    by_measure = grouped(rows, lambda row: row.measure)
    groups = {measure: list(map(line, own)) for measure, own in by_measure.items()}
    notes = [*dict.fromkeys(answer.note for answer in answers)]
    notes += [_SEEDS] if any(len(row.seeds) > 1 for row in rows) else []
    notes += [_INTERVALS] if any(row.interval for row in rows) else []
    return _table("Each score against its control", groups, " ".join(notes))


def plain_table(answers: Sequence[Answered]) -> Table:
    """The overview with one number in each cell."""
    header = ["topic", "measure", "model", "task", "place", "verdict", "score", "control"]
    header += ["difference", "low", "high", "seeds", "seeds_disagree_in"]
    lines: list[list[Cell]] = []
    for answer in answers:
        for row in answer.rows:
            ends = (row.interval.low, row.interval.high) if row.interval else (None, None)
            about = answer.topic, row.measure, row.model, row.task, row.place, row.verdict
            seeds = len(row.seeds), "; ".join(row.disagreements)
            lines.append([*about, row.score, row.control, row.difference, *ends, *seeds])
    return Table("", header, lines)


def by_seed(rows: Sequence[Row]) -> list[Table]:
    """One table, if any of the rows has several seeds."""
    groups: dict[str, list[dict[str, Cell]]] = {}
    for row in (row for row in rows if len(row.seeds) > 1):
        for seed in row.seeds:
            name = f"  {row.name}, seed {seed.seed}"
            line = {"Model": name, **_figures(seed, row.digits), "Best": seed.place}
            groups.setdefault(row.measure, []).append(line)
    has_intervals = any(seed.interval for row in rows for seed in row.seeds)
    return [_table("Seed by seed", groups, _INTERVALS if has_intervals else "")] if groups else []
