"""Two figures of every head, one against the other."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from syntaxlens.draw import style
from syntaxlens.draw.colours import BLUE, MUTED, VERMILION
from syntaxlens.trees import parse_heads

_NAMED = 5  # heads of each marked set; more names would cover each other
# Where a name may stand, in points from its head, in the order tried.
_OFFSETS = (6, 0), (-6, 0), (2, 8), (2, -8), (-2, 8), (-2, -8)


def head_scatter(
    across: ArrayLike,
    up: ArrayLike,
    xlabel: str,
    ylabel: str,
    marked: Mapping[str, Sequence[str]],
    title: str,
) -> style.Figure:
    """across, up: [layers, heads]. marked: one or two sets of heads, each under its label."""
    with style.chart(xlabel, ylabel, title=title, height=2.8) as axes:
        draw_heads(axes, across, up, marked)
        return style.finish(axes)


def draw_heads(
    axes: Axes, across: ArrayLike, up: ArrayLike, marked: Mapping[str, Sequence[str]]
) -> None:
    points = np.stack([np.asarray(across, float), np.asarray(up, float)], axis=-1)
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.axhline(0, color=MUTED, linewidth=0.6)
    axes.scatter(points[..., 0], points[..., 1], s=5, color=MUTED, alpha=0.6, linewidths=0)
    axes.margins(0.1)
    named: dict[str, NDArray[np.float64]] = {}
    for (label, names), colour, marker in zip(
        marked.items(), (VERMILION, BLUE), "os", strict=False
    ):
        own = np.array([points[head] for head in parse_heads(",".join(names))])
        look = {
            "markersize": 5 if marker == "o" else 7,
            "markerfacecolor": "none",
            "linestyle": "",
            "marker": marker,
        }
        axes.plot(*own.T, color=colour, label=label, **look)  # type: ignore[arg-type]
        named |= dict(zip(names, own, strict=True)) if len(names) <= _NAMED else {}
    # In points, for axes of about the usual size.
    scale = np.array([150, 120]) / np.maximum(np.ptp(points.reshape(-1, 2), axis=0), 1e-12)
    taken = [point * scale for point in named.values()]
    for name, point in named.items():
        middles = [point * scale + (x + np.sign(x) * 6, y) for x, y in _OFFSETS]
        room = [np.abs((np.array(taken) - middle) / (11, 6)).max(1).min() for middle in middles]
        best = int(np.argmax(np.minimum(room, 0.9)))
        taken.append(middles[best])
        side, offset = "left" if _OFFSETS[best][0] > 0 else "right", _OFFSETS[best]
        axes.annotate(
            name, tuple(point), offset, textcoords="offset points", ha=side, va="center", size=6
        )
