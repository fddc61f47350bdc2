"""Figures fit for a paper's column, made without pyplot and with no lasting change to rcParams."""

import io
import math
import textwrap
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from matplotlib.patches import Rectangle
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from syntaxlens.draw.colours import INK, MUTED, RULE, SERIES, VERMILION
from syntaxlens.draw.escaping import visible

COLUMN = 3.3  # inches: one column of an ACL paper

FORMATS = ("png", "svg", "pdf")

MOST_WRITTEN = 16  # heads in a layer; with more, a map's cells are too small for their scores
_LINE = 0.11  # inches that a tick's label needs

# Tried in turn for a letter that matplotlib's own font lacks.
_NOTO_FONTS = ("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai")
_FALLBACK_FONTS = (*_NOTO_FONTS, "Arial Unicode MS", "Microsoft YaHei")
_SHADES = 49  # as each is a shape in a vector file; odd, so that no change is white
_LEAST_CHANGE = 1.0  # in points; a scale over less would paint noise in its darkest colours
_DASHES = ("--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)))

_STYLE = Path(__file__).with_name("assets") / "figures.mplstyle"
_COLOURS = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), MUTED),
    "grid.color": RULE,
    # Markers tell the lines apart in print; seven of them and six colours make 42 styles.
    "axes.prop_cycle": cycler(color=SERIES * 7, marker=list("os^Dv<>") * 6),
}

# rcParams belong to the whole process, and the explorer draws on several threads.
_RC_LOCK = threading.RLock()


@cache
def _fonts_for_any_script() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["sans-serif", *(name for name in _FALLBACK_FONTS if name in installed)]


@contextmanager
def _styled() -> Iterator[None]:
    with _RC_LOCK, mpl.style.context(["default", _STYLE, _COLOURS]):
        yield


class Figure(mpl.figure.Figure):
    """A matplotlib figure that keeps its text as text when saved, and shows in a notebook."""

    footer: Text | None = None
    footer_inches = 0.0

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def _repr_svg_(self) -> str:
        return figure_bytes(self, "svg").decode()


@contextmanager
def chart(
    xlabel: str, ylabel: str, *, title: str = "", width: float = COLUMN, height: float = 2.5
) -> Iterator[Axes]:
    """Labelled axes to draw on, inside the block; `finish(axes)` gives the figure."""
    with _styled():
        axes = Figure(figsize=(width, height), layout="constrained").add_subplot()
        axes.set(xlabel=xlabel, ylabel=ylabel)
        # Not matplotlib's own wrapping, which reads text between dollar signs as mathematics.
        axes.set_title(textwrap.fill(title, int(12 * width)))
        axes.xaxis.set_major_locator(MaxNLocator(12, integer=True, steps=[1, 2, 4, 5, 10]))
        yield axes


@contextmanager
def panels(rows: int, columns: int, width: float, height: float) -> Iterator[list[Axes]]:
    """As `chart`, but a grid of bare axes, row by row, that share their vertical scale."""
    with _styled():
        figure = Figure(figsize=(width, height), layout="constrained")
        yield list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)


def draw_baselines(axes: Axes, baselines: Mapping[str, float]) -> None:
    """The highest first, so that it gets the boldest dashes."""
    ranked = sorted(baselines.items(), key=lambda item: -item[1])
    for (name, score), dashes in zip(ranked, cycle(_DASHES)):
        axes.axhline(score, color=MUTED, linewidth=0.9, linestyle=dashes, label=name)


def finish(axes: Axes) -> Figure:
    """The figure, grown to hold a legend of the labelled lines below the axes."""
    figure = axes.figure
    assert isinstance(figure, Figure)
    # Not get_legend_handles_labels: it would drop a run whose name starts with an underscore.
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    if lines:
        names = [str(line.get_label()) for line in lines]
        entry_inches = 0.42 + 0.055 * max(map(len, names))
        columns = max(1, min(len(names), int(figure.get_figwidth() / entry_inches)))
        figure.set_figheight(figure.get_figheight() + 0.15 * -(-len(names) // columns))
        figure.set_figwidth(max(figure.get_figwidth(), entry_inches))
        figure.legend(lines, names, loc="outside lower center", ncols=columns, columnspacing=1)
    for text in figure.findobj(Text):
        _make_legible(text)
    return figure


def _make_legible(text: Text) -> None:
    text.set_text("\n".join(map(visible, text.get_text().split("\n"))))
    if not text.get_text().isascii():  # only then, as each further font slows the drawing
        text.set_fontfamily(_fonts_for_any_script())


def with_footer(figure: Figure, caveat: str) -> Figure:
    """The same finished figure, grown to hold the caveat at its foot in place of any other."""
    if not (caveat or figure.footer):
        return figure
    lines = textwrap.wrap(caveat, int(22 * figure.get_figwidth()))
    inches = 0.04 + 0.095 * len(lines)
    growth, figure.footer_inches = inches - figure.footer_inches, inches
    figure.set_figheight(figure.get_figheight() + growth)
    share = inches / figure.get_figheight()
    if figure.footer:
        figure.footer.remove()
    with _styled():
        figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
        for legend in figure.legends:  # given an anchor instead, it would get no room
            legend.borderaxespad += 72 * growth / legend.prop.get_size_in_points()
        middle = {"ha": "center", "va": "center"}
        figure.footer = figure.text(0.5, share / 2, "\n".join(lines), middle, size=5.5, c=MUTED)
        _make_legible(figure.footer)
    return figure


def colour_scale(
    values: NDArray[np.float64], *, diverging: bool = False
) -> tuple[Colormap, Normalize]:
    """A scale over the values' range; a diverging one is centred on no change."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    if diverging:
        reach = max(-low, high, _LEAST_CHANGE)
        return mpl.colormaps["RdBu"].resampled(_SHADES), Normalize(-reach, reach)
    top = high if high > low else low + 1
    return mpl.colormaps["YlGnBu"].resampled(_SHADES), Normalize(low, top)


def ink_on(colour: Sequence[float]) -> str:
    """Black or white, whichever can be read on this colour."""
    # Off by one from pure white, which a dark page replaces.
    return "#000000" if np.dot(colour[:3], (0.299, 0.587, 0.114)) > 0.5 else "#fefefe"


def head_map(
    values: ArrayLike,
    label: str,
    *,
    title: str = "",
    diverging: bool = False,
    baselines: Mapping[str, float] | None = None,
    best: Sequence[tuple[int, int]] = (),
) -> Figure:
    """A heat map of [layers, heads] scores, layer 0 at the bottom; NaN leaves a cell empty.

    label: what the colours measure. Baselines are named under the map and marked on its scale.
    best: the layer and the head of the best cell, or of all that tie for that.
    """
    grid = np.asarray(values, dtype=np.float64)
    layers, heads = grid.shape
    colours, scale = colour_scale(grid, diverging=diverging)
    cell = min(0.5, 2.35 / heads)
    body = max(layers * min(cell, 0.36), min(layers * _LINE, 2.35), 1.0)
    body = max(body, 0.055 * len(label))  # the scale's label must fit
    height = body + 0.55 + 0.15 * -(-len(title) // 39)
    with chart("Head", "Layer", title=title, height=height) as axes:
        edges = (np.arange(heads + 1) - 0.5, np.arange(layers + 1) - 0.5)
        mesh = axes.pcolormesh(*edges, np.ma.masked_invalid(grid), cmap=colours, norm=scale)
        axes.set_xticks(range(0, heads, -(-heads // 12)))
        axes.set_yticks(range(0, layers, math.ceil(round(layers * _LINE / body, 2))))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.grid(False)
        if heads <= MOST_WRITTEN:
            digits = 1 if heads <= 6 or scale.vmax - scale.vmin < 5 else 0  # type: ignore[operator]
            _write_cells(axes, grid, colours(scale(grid)), digits, cell)
        else:
            mesh.set_rasterized(True)  # as shapes, a thousand cells take 200 kB of SVG
        bar = axes.figure.colorbar(mesh, ax=axes, label=label, aspect=height * 9, pad=0.03)
        bar.outline.set_visible(False)
        bar.solids.set_edgecolor("face")  # type: ignore[union-attr]
        if best:
            _mark_best(axes, best)
        for name, score in (baselines or {}).items():
            _mark_baseline(axes, bar.ax, name, score)
        return finish(axes)


def _mark_best(axes: Axes, cells: Sequence[tuple[int, int]]) -> None:
    for layer, head in cells:
        corner = (head - 0.5, layer - 0.5)
        axes.add_artist(Rectangle(corner, 1, 1, fill=False, ec=VERMILION, lw=1.2, clip_on=False))
    which = f"{len(cells)} heads tie" if len(cells) > 1 else f"{layer}.{head}"
    key: dict[str, Any] = {"marker": "s", "markersize": 5, "mfc": "none", "linestyle": ""}
    axes.plot([], [], color=VERMILION, label=f"best: {which}", **key)


def _mark_baseline(axes: Axes, bar: Axes, name: str, score: float) -> None:
    """One pointer beside the colour bar and in the legend, as no line shows on every colour."""
    low, high = bar.get_ylim()
    pointer: dict[str, Any] = {"color": INK, "linestyle": "", "marker": ">", "markersize": 4}
    if low <= score <= high:
        bar.plot(-0.3, score, scalex=False, scaley=False, clip_on=False, in_layout=False, **pointer)
        axes.plot([], [], label=f"{name} {score:.1f}", **pointer)
    else:
        side = "above" if score > high else "below"
        axes.plot([], [], label=f"{name} {score:.1f}, {side} the scale", linestyle="", marker="")


def _write_cells(
    axes: Axes, grid: NDArray[np.float64], fills: Any, digits: int, cell_inches: float
) -> None:
    known = np.argwhere(np.isfinite(grid))
    texts = [f"{grid[layer, head]:z.{digits}f}" for layer, head in known]
    size = min(7.5, 105 * cell_inches / max(map(len, texts), default=1), 30 * cell_inches + 0.5)
    for (layer, head), text in zip(known, texts, strict=True):
        ink = ink_on(fills[layer, head])
        axes.text(head, layer, text, ha="center", va="center", size=size, c=ink, in_layout=False)


def figure_bytes(figure: Figure, suffix: str) -> bytes:
    """The figure as png, svg or pdf; with no date in it, equal figures give equal files."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(suffix)
    stream = io.BytesIO()
    figure.savefig(stream, format=suffix, metadata=undated)
    return stream.getvalue()
