"""The figures of a study's answers as tables: all at a glance, and seed by seed."""

from collections.abc import Iterable, Sequence

from syntaxlens.draw.tables import Cell, Table
from syntaxlens.jobs.study.answers.rows import Answered, Row, Seed, grouped

_TITLE = "Each score against its control"
_INTERVALS = (
    "In brackets: a 95% interval over the data. It holds for its own row alone, and leaves out "
    "the luck of a seed."
)
_CONTROLS = "A control is a baseline, the model before fine-tuning, or a random masking or cut."
_MOST_LINES, _MOST_COLUMNS = 16, 100  # of a table that shares a terminal's screen with the answers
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


def _span(figures: Iterable[float | None], digits: int, sign: str = "") -> str:
    """The lowest and the highest."""
    known = sorted(figure for figure in figures if figure is not None)
    return " to ".join(dict.fromkeys(f"{end:{sign}z.{digits}f}" for end in known[:1] + known[-1:]))


def _over_seeds(row: Row) -> dict[str, Cell]:
    span = _span(row.differences, row.digits, "+") if len(row.differences) > 1 else ""
    return {"Seeds differ in": ", ".join(row.disagreements), "Seeds' differences": span}


def _table(
    title: str, groups: dict[str, list[dict[str, Cell]]], note: str, without: str = ""
) -> Table:
    """Each group under its heading. Empty columns are left out, and the one named `without`."""
    lines = [line for own in groups.values() for line in own]
    header = [name for name in lines[0] if name != without and any(line[name] for line in lines)]
    rows: list[list[Cell]] = []
    for heading, own in groups.items():
        rows.append([heading, *[""] * (len(header) - 1)])
        rows += [[line[name] for name in header] for line in own]
    return Table(title, header, rows, note)


def _lines(rows: Sequence[Row], *, with_seeds: bool) -> dict[str, list[dict[str, Cell]]]:
    """By measure."""
    one_model = len({row.model for row in rows}) == 1

    def line(row: Row) -> dict[str, Cell]:
        name = row.task if one_model and row.task else row.name
        cells = {"Model": f"  {name}, {row.place}" if row.place else f"  {name}"}
        return cells | _figures(row, row.digits) | (_over_seeds(row) if with_seeds else {})

    return {name: [*map(line, own)] for name, own in grouped(rows, lambda row: row.measure).items()}


def _ranges(rows: Sequence[Row]) -> Table:
    """One line for each measure."""
    lines: list[list[Cell]] = []
    for measure, own in grouped(rows, lambda row: row.measure).items():
        digits = own[0].digits
        scores = _span((row.score for row in own), digits)
        controls = _span((row.control for row in own), digits)
        lines.append([measure, scores, controls, _span((r.difference for r in own), digits, "+")])
    title = "Scores against their controls (a range is over the models and tasks)"
    return Table(title, ["Measure", "Score", "Control", "Difference"], lines, _CONTROLS)


def _fits(table: Table) -> bool:
    columns = zip(table.header, *table.text_rows(), strict=True)
    width = len("  ".join(max(column, key=len) for column in columns))
    return len(table.rows) <= _MOST_LINES and width <= _MOST_COLUMNS


def for_a_screen(answers: Sequence[Answered]) -> Table:
    """Every row if they fit, and else each measure's range."""
    rows = [row for answer in answers for row in answer.rows]
    note = _CONTROLS
    if any(row.interval for row in rows):
        note += " In brackets: a 95% interval over the data."
    if any(len(row.seeds) > 1 for row in rows):
        note += " Figures are means over the seeds."
    lines = _lines(rows, with_seeds=False)
    tables = _table(_TITLE, lines, note), _table(_TITLE, lines, note, without="Verdict")
    return next(filter(_fits, tables), _ranges(rows))


def overview(answers: Sequence[Answered]) -> Table:
    rows = [row for answer in answers for row in answer.rows]
    notes = [*dict.fromkeys(answer.note for answer in answers)]
    notes += [_SEEDS] if any(len(row.seeds) > 1 for row in rows) else []
    notes += [_INTERVALS] if any(row.interval for row in rows) else []
    return _table(_TITLE, _lines(rows, with_seeds=True), " ".join(notes))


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
