"""The head map that can be clicked, in a report and in the explorer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from markupsafe import Markup
from matplotlib.colors import to_hex

from syntaxlens.draw.page import download_button, render
from syntaxlens.draw.style import MOST_WRITTEN, colour_scale, ink_on
from syntaxlens.jobs.scan.report.metrics import Metric, as_grid, caveats_of, run_subject, run_title
from syntaxlens.jobs.scan.run import Run
from syntaxlens.trees import Place


@dataclass(frozen=True)
class _Legend:
    """The scale of a map whose cells are too small to hold their scores."""

    low: float
    high: float
    colours: Sequence[str]


@dataclass(frozen=True)
class _Cell:
    """text: what it shows. score: what a download shows. Neither, and no style, if not scanned."""

    name: str
    title: str
    text: str = ""
    score: str = ""
    style: str = ""


@cache
def _style(fill: tuple[float, float, float, float]) -> str:
    return f"background:{to_hex(fill)};color:{ink_on(fill)}"


def _marked(run: Run, metric: Metric) -> str:
    """What the star on the best cell stands for."""
    if not metric.has_best:
        return ""
    place, value = run.plan.places[metric.best], metric.values[metric.best]
    which = "lowest" if metric.lower_is_better else "highest"
    ties = f", the first of {len(metric.tied)} that tie" if len(metric.tied) > 1 else ""
    return f"★ Best on these sentences: {place.title.lower()} has the {which}, {value:.1f}{ties}."


def head_map_html(run: Run, metric: Metric) -> Markup:
    """A grid of buttons. A view of layers has one row, with a cell for each layer."""
    grid = as_grid(run, metric.values)
    colours, scale = colour_scale(grid)
    fills = colours(scale(grid)).tolist()
    layers, heads = map(range, grid.shape)
    rows: dict[int | str, list[Place]]
    if run.plan.unit == "head":
        rows = {layer: [Place(layer, head) for head in heads] for layer in reversed(layers)}
        axes, width = "Layers upward, heads across.", len(heads)
    else:
        rows = {"": [Place(layer) for layer in layers]}
        axes, width = "Layers across.", len(layers)
    legend, step = None, 1
    if len(heads) > MOST_WRITTEN:
        low, high = np.asarray(scale.inverse([0, 1])).tolist()
        legend = _Legend(low, high, [to_hex(fill) for fill in colours(np.linspace(0, 1, 9))])
        step = -(-width // 16)

    best = run.plan.places[metric.best].number if metric.has_best else None

    def cell(place: Place) -> _Cell:
        layer, head = place.cell
        value = grid[layer, head]
        if np.isnan(value):
            return _Cell(place.number, f"{place.title}: not scanned")
        title = f"{place.title}: {value:.2f}{', the best' if place.number == best else ''}"
        text, style = f"{value:.{1 if width <= 8 else 0}f}", _style(tuple(fills[layer][head]))
        return _Cell(place.number, title, text, f"{value:.1f}", style)

    cells = {name: list(map(cell, row)) for name, row in rows.items()}
    classes = {"crowded": width > MOST_WRITTEN, "tall": len(rows) > 24}
    classes |= {"dense": legend is not None, "wide": len(heads) > 40}
    look = [name for name, applies in classes.items() if applies]
    shape = {"width": width, "step": step, "look": look, "legend": legend}
    subject = *run_subject(run), metric.full_title
    button = download_button("map", subject, caveats_of(run, metric), f"{run_title(run)}.")
    texts = {"axes": axes, "marked": _marked(run, metric), "button": button}
    return render("head_map.html", rows=cells, metric=metric, best=best, **texts, **shape)
