"""Scores by layer with their intervals, in one panel for each model."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from syntaxlens.draw import style
from syntaxlens.draw.colours import MUTED, SERIES
from syntaxlens.scoring.bootstrap import Interval

_MOST_COLUMNS, _MOST_TICKS = 4, 6
_PANEL_WIDTH, _PANEL_HEIGHT = 1.6, 1.9  # inches; four panels fill the width of a page
_MARKERS = "os^Dv<>"


@dataclass(frozen=True)
class Series:
    """scores: by layer, or one for the whole model, which is drawn level.

    control: the untrained model's score, at `control_layer`, or without one drawn level.
    """

    name: str
    scores: Mapping[int, Interval] | Interval
    control: Interval | None
    control_layer: int | None

    @property
    def layers(self) -> list[int]:
        return [] if isinstance(self.scores, Interval) else list(self.scores)


def curve_panels(
    panels: Mapping[str, Sequence[Series]], label: str, baselines: Mapping[str, float]
) -> style.Figure:
    """panels: by title, the same curves in the same order. All share the axis of the scores."""
    rows = math.ceil(len(panels) / _MOST_COLUMNS)
    columns = math.ceil(len(panels) / rows)
    width = max(style.COLUMN, 0.4 + _PANEL_WIDTH * columns)
    with style.panels(rows, columns, width, 0.4 + _PANEL_HEIGHT * rows) as grid:
        for axes, (title, curves) in zip(grid, panels.items(), strict=False):
            axes.set_title(textwrap.fill(title, int(13 * (width - 0.4) / columns)))
            _draw_panel(axes, curves)
            style.draw_baselines(axes, baselines)
        for axes in grid[::columns]:
            axes.set_ylabel(label)
        for axes in grid[len(panels) :]:
            axes.remove()
        return style.finish(grid[0])


def _draw_panel(axes: Axes, curves: Sequence[Series]) -> None:
    layers = sorted({layer for curve in curves for layer in curve.layers})
    margin = max(0.5, 0.08 * (layers[-1] - layers[0]))
    left, right = layers[0] - margin, layers[-1] + margin
    axes.set(xlabel="Layer", xlim=(left, right))
    if len(layers) <= _MOST_TICKS:
        axes.set_xticks(layers)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(_MOST_TICKS, integer=True))
    for curve, colour, marker in zip(curves, cycle(SERIES), cycle(_MARKERS)):
        if isinstance(curve.scores, Interval):
            places, scores = [left, right], [curve.scores] * 2
        else:
            places, scores = list(curve.scores), list(curve.scores.values())
        values, shown = [score.value for score in scores], marker if curve.layers else ""
        axes.plot(places, values, color=colour, marker=shown, label=curve.name)
        lows, highs = [score.low for score in scores], [score.high for score in scores]
        if len(places) > 1:
            axes.fill_between(places, lows, highs, color=colour, alpha=0.2, linewidth=0)
        else:
            axes.vlines(places, lows, highs, color=colour, linewidth=0.8)
        control, place = curve.control, curve.control_layer
        if control and place is None:
            name = f"{curve.name}, untrained"
            axes.axhline(control.value, color=colour, linestyle=":", label=name)
            axes.axhspan(control.low, control.high, color=colour, alpha=0.1, linewidth=0)
        elif control and place is not None:
            axes.vlines(place, control.low, control.high, color=colour, linewidth=0.8)
            _hollow(axes, [place], [control.value], colour, marker)
    if any(curve.control and curve.layers for curve in curves):
        _hollow(axes, [], [], MUTED, "o", "untrained model")


def _hollow(
    axes: Axes,
    places: Sequence[float],
    values: Sequence[float],
    colour: str,
    marker: str,
    label: str | None = None,
) -> None:
    axes.plot(
        places, values, linestyle="", color=colour, marker=marker, ms=5, mfc="none", label=label
    )
