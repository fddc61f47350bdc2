"""The head map that can be clicked, in a report and in the explorer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from markupsafe import Markup
from matplotlib.colors import to_hex

from syntaxlens.draw.page import render
from syntaxlens.draw.style import MOST_WRITTEN, colour_scale, ink_on
from syntaxlens.jobs.scan.report.metrics import Metric, as_grid
from syntaxlens.jobs.scan.run import Run
from syntaxlens.trees import Place


@dataclass(frozen=True)
class _Legend:
    """The scale of a map whose cells are too small to hold their scores."""

    low: float
    high: float
    colours: Sequence[str]


@cache
def _style(fill: tuple[float, float, float, float], written: bool) -> str:
    background = f"background:{to_hex(fill)}"
    return f"{background};color:{ink_on(fill)}" if written else background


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
        axes += " Point at a cell for its score."

    def cell(place: Place) -> dict[str, str]:
        layer, head = place.cell
        value = grid[layer, head]
        if np.isnan(value):
            return {"name": place.number, "title": f"{place.title}: not scanned"}
        text = f"{value:.1f}" if width <= 8 else f"{value:.0f}"
        look = {"text": text, "style": _style(tuple(fills[layer][head]), legend is None)}
        return {"name": place.number, "title": f"{place.title}: {value:.2f}", **look}

    cells = {name: list(map(cell, row)) for name, row in rows.items()}
    classes = {"crowded": width > MOST_WRITTEN, "tall": len(rows) > 24}
    classes |= {"dense": legend is not None, "wide": len(heads) > 40}
    look = [name for name, applies in classes.items() if applies]
    shape = {"width": width, "step": step, "look": look, "legend": legend}
    return render("head_map.html", rows=cells, axes=axes, metric=metric, **shape)
