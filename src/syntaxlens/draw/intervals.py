"""Figures with their intervals, one row for each name."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from syntaxlens.draw import style
from syntaxlens.draw.colours import MUTED
from syntaxlens.scoring.bootstrap import Interval

_ROW = 0.15  # inches
_LONGEST_NAME = 56


def interval_chart(
    names: Sequence[str],
    series: Mapping[str, Sequence[Interval]],
    label: str,
    *,
    title: str = "",
    reference: float = 0,
) -> style.Figure:
    """series: for each line of the legend, an interval for each name. reference: gets a line."""
    shown = [
        name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…" for name in names
    ]
    width = max(style.COLUMN, 2.5 + 0.06 * max(map(len, shown)))
    height = 0.75 + _ROW * max(1, 0.7 * len(series)) * len(names)
    with style.chart(label, "", width=width, height=max(height, 1.4)) as axes:
        axes.figure.suptitle(textwrap.fill(title, int(12 * width)), size="medium")
        axes.xaxis.set_major_locator(MaxNLocator(6))
        axes.axvline(reference, color=MUTED, linewidth=0.9, linestyle="--")
        for index, (name, intervals) in enumerate(series.items()):
            rows = np.arange(len(names)) + 0.6 * ((index + 0.5) / len(series) - 0.5)
            values = [interval.value for interval in intervals]
            (dots,) = axes.plot(values, rows, linestyle="", clip_on=False, label=name or None)
            ends = [(interval.low, interval.high) for interval in intervals]
            axes.hlines(rows, *zip(*ends, strict=True), color=dots.get_color(), linewidth=1)
        axes.set_yticks(range(len(names)), shown)
        axes.set_ylim(len(names) - 0.5, -0.5)
        return style.finish(axes)
