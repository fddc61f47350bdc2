"""A scan with recipes as one table and one figure."""

from collections.abc import Sequence

from syntaxlens.draw.curves import Series, curve_panels
from syntaxlens.draw.intervals import interval_chart
from syntaxlens.draw.page import Picture
from syntaxlens.draw.tables import Cell, Provenance, Table, table_files, treebank_size
from syntaxlens.errors import capitalised
from syntaxlens.jobs.study.result import Readouts, ReadoutScores
from syntaxlens.reading.settings import SIGNALS
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.choice import FOLDS
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.curves import Estimate

_UNTRAINED = "the same recipe fitted on random weights"


def _range(scores: Sequence[Estimate]) -> str:
    values = sorted(score.value for score in scores)
    return " to ".join(dict.fromkeys(f"{value:.1f}" for value in (values[0], values[-1])))


def finding(found: Readouts) -> str:
    subject = "the recipes score" if len(found.rows) > 1 else "the recipe scores"
    scores = f"{_range([row.score for row in found.rows])} {NAMES[found.metric]}"
    if controls := [row.untrained for row in found.rows if row.untrained]:
        scores += f", and on random weights {_range(controls)}"
    baseline = f"the best baseline ({NAMES[found.baseline]}) has {found.baseline_score.value:.1f}"
    return f"On {treebank_size(found.treebank, found.sentences)}, {subject} {scores}; {baseline}."


def _cell(figure: Estimate | None, signed: bool = False) -> str | None:
    if figure is None:
        return None
    form, interval = "+z.1f" if signed else ".1f", figure.interval
    ends = f" [{interval.low:{form}}, {interval.high:{form}}]" if interval else ""
    return f"{figure.value:{form}}{ends}"


def _recipe(row: ReadoutScores) -> str:
    own = row.fitted
    reads = f"{own.strategy} on {SIGNALS[own.signal or 'attention']}"
    data = f"{own.sentences:,} sentences of {own.training_set}"
    return f"Recipe {row.recipe}: {reads}, fitted on {data}."


def _where_controlled(found: Readouts) -> str:
    """Only a recipe with a read-out for each layer has a best one."""
    by_layer = [bool(row.layers) for row in found.rows if row.untrained]
    if all(by_layer):
        return ", at the best layer"
    return ", at the best layer if it has a curve" if any(by_layer) else ""


def _note(found: Readouts) -> str:
    rows = found.rows
    notes = list(dict.fromkeys(map(_recipe, rows)))
    if any(row.layers for row in rows):
        notes.append(
            "Layer: the best of those that were read, from 0. For the score, that choice is made "
            f"by {FOLDS}-fold cross-validation."
        )
    if any(row.untrained for row in rows):
        notes.append(f"Untrained: {_UNTRAINED}{_where_controlled(found)}.")
        notes.append("Gain: the score less that.")
    if sum(bool(row.untrained) for row in rows) > 1:
        notes.append("The controls differ, so gains do not rank the rows.")
    if any(row.against_first for row in rows):
        notes.append(f"Against {rows[0].recipe}: the score less that of the model's first row.")
    if found.baseline_score.interval is None:
        return " ".join([*notes, "The sentences are too few for intervals."])
    notes.append("In brackets: a 95% interval over sentences, which leaves out the luck of a fit.")
    return " ".join(notes)


def table(found: Readouts) -> Table:
    rows = found.rows
    columns: dict[str, list[Cell]] = {
        "Model": [row.model for row in rows],
        "Recipe": [row.recipe for row in rows],
        "Layer": [row.best for row in rows],
        NAMES[found.metric]: [_cell(row.score) for row in rows],
        "Untrained": [_cell(row.untrained) for row in rows],
        "Gain": [_cell(row.gain, signed=True) for row in rows],
        f"Against {rows[0].recipe}": [_cell(row.against_first, signed=True) for row in rows],
    }
    used = {name: own for name, own in columns.items() if any(cell is not None for cell in own)}
    baseline = {"Model": NAMES[found.baseline], NAMES[found.metric]: _cell(found.baseline_score)}
    body = [*zip(*used.values(), strict=True), [baseline.get(name, "") for name in used]]
    title = f"Trees read from each model: {treebank_size(found.treebank, found.sentences)}"
    source = Provenance("", found.caveats, [line for row in rows for line in row.signatures])
    return Table(title, list(used), body, _note(found), source=source)


def _numbers(figure: Estimate | None) -> list[Cell]:
    return [figure.value, *figure.ends] if figure else [None] * 3


def _plain_table(found: Readouts) -> Table:
    """The same rows with one number in each cell."""
    names = [found.metric, *list(found.rows[0].figures)[1:]]
    header = ["model", "recipe", "layer"]
    header += [f"{name}{end}" for name in names for end in ("", "_low", "_high")]
    rows: list[list[Cell]] = []
    for row in found.rows:
        numbers = [number for figure in row.figures.values() for number in _numbers(figure)]
        rows.append([row.model, row.recipe, row.best, *numbers])
    baseline: list[Cell] = [NAMES[found.baseline], None, None, *_numbers(found.baseline_score)]
    return Table("", header, [*rows, baseline + [None] * (len(header) - len(baseline))])


def files(found: Readouts, name: str) -> dict[str, bytes | str]:
    return table_files({name: table(found)}) | {f"tables/{name}.csv": _plain_table(found).to_csv()}


def _drawn(figure: Estimate) -> Interval:
    return figure.interval or Interval(figure.value, figure.value, figure.value)


def picture(found: Readouts, name: str) -> Picture:
    """Curves by layer, or where no recipe has any, one row for each model."""
    metric, baseline = NAMES[found.metric], found.baseline_score.value
    data = treebank_size(found.treebank, found.sentences)
    with_intervals = ", with 95% intervals" if found.baseline_score.interval else ""
    if any(row.layers for row in found.rows):
        panels: dict[str, list[Series]] = {}
        for row in found.rows:
            points = {layer: _drawn(score) for layer, score in row.layers.items()}
            control = _drawn(row.untrained) if row.untrained else None
            curve = Series(row.recipe, points or _drawn(row.score), control, row.best)
            panels.setdefault(row.model, []).append(curve)
        figure = curve_panels(panels, metric, {NAMES[found.baseline]: baseline})
        caption = f"Each layer's {metric} on {data}{with_intervals}."
        if any(row.untrained for row in found.rows):
            caption += f" Untrained: {_UNTRAINED}{_where_controlled(found)}."
    else:
        series: dict[str, list[Interval]] = {}
        for row in found.rows:
            series.setdefault(row.recipe, []).append(_drawn(row.score))
            if row.untrained:
                series.setdefault(f"{row.recipe}, untrained", []).append(_drawn(row.untrained))
        models = list(dict.fromkeys(row.model for row in found.rows))
        label = f"{metric} (dashed: {NAMES[found.baseline]})"
        figure = interval_chart(models, series, label, reference=baseline)
        caption = f"{capitalised(metric)} on {data}{with_intervals}."
    return Picture(name, figure, caption, " ".join(found.caveats))
