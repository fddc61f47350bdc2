"""One attention matrix as a figure for a paper, laid out as the SVG of `attention.py` is."""

import io
import unicodedata
import warnings
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.text import Text
from numpy.typing import ArrayLike

from syntaxlens.draw.attention import CAPTION, SHADES, checked_matrix
from syntaxlens.draw.colours import BLUE, MUTED, PAPER, RULE
from syntaxlens.draw.escaping import visible
from syntaxlens.draw.style import Figure, chart, finish
from syntaxlens.errors import counted, warn

_POINTS = 72  # in an inch
_MOST_SHAPES = 64  # rows; with more, the cells are one image, as shapes would make a large file
_LONGEST_LABEL = 40
_SHAPES_ARABIC = mpl.__version_info__ >= (3, 11)
_USE_SVG = "write an .svg file, which leaves the letters to its viewer"


def attention_picture(
    matrix: ArrayLike, labels: Sequence[str], tokens: Sequence[int], suffix: str
) -> bytes:
    """The heat map as `png` or `pdf`. The other arguments are those of `attention_svg`."""
    stream = io.BytesIO()
    with warnings.catch_warnings():
        # matplotlib warns of each missing letter at each pass; `_warn_of_letters` says it once.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing|Matplotlib currently does not")
        _figure(matrix, labels, tokens).savefig(
            stream,
            format=suffix,
            metadata={"CreationDate": None} if suffix == "pdf" else None,
            dpi=300 if len(labels) <= _MOST_SHAPES else 110,
            bbox_inches="tight",
            pad_inches=0.05,
        )
    return stream.getvalue()


def _figure(matrix: ArrayLike, labels: Sequence[str], tokens: Sequence[int]) -> Figure:
    """The map fills the figure. Labels and scale lie outside, and get their room when saved."""
    weights, count = checked_matrix(matrix, labels), len(labels)
    cell = min(18, max(7, 190 / count))  # in points
    font, side = min(7.5, cell - 1), cell * count / _POINTS
    names = [_shortened(visible(label)) for label in labels]
    top = float(weights.max()) if weights.max() > 0 else 1.0
    colours = LinearSegmentedColormap.from_list("attention", [PAPER, BLUE], SHADES + 1)

    with chart("", "") as axes:
        edges = np.arange(count + 1) - 0.5
        mesh = axes.pcolormesh(edges, edges, weights, cmap=colours, norm=PowerNorm(0.5, 0, top))
        mesh.set_rasterized(count > _MOST_SHAPES)
        axes.invert_yaxis()
        axes.xaxis.tick_top()
        axes.set_xticks(range(count), names, size=font, rotation=90)
        axes.set_yticks(range(count), names, size=font)
        axes.tick_params(length=0)
        axes.grid(False)
        axes.spines[:].set(visible=True, color=RULE)
        for ticks in (axes.get_xticklabels(), axes.get_yticklabels()):
            for tick, token in zip(ticks, tokens, strict=True):
                if token < 0:
                    tick.set_color(MUTED)

        scale = axes.inset_axes((0, -0.2 / side, 1.8 / side, 0.09 / side))
        marks = [top * share**2 for share in (0, 0.5, 1)]
        bar = axes.figure.colorbar(
            mesh, scale, orientation="horizontal", ticks=marks, format="%.2g"
        )
        bar.outline.set_edgecolor(RULE)
        scale.set_xlabel(CAPTION, loc="left", size=6.5, color=MUTED)

        figure = finish(axes)
        _warn_of_letters(axes.get_yticklabels())
        figure.set_layout_engine("none")
        figure.set_size_inches(side, side)
        axes.set_position((0, 0, 1, 1))
        return figure


def _shortened(label: str) -> str:
    """A web address would otherwise take more room than the map."""
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def _warn_of_letters(labels: Sequence[Text]) -> None:
    """Of those that no font has, and of those that matplotlib would put in the wrong order."""
    missing = dict.fromkeys(letter for label in labels for letter in _without_glyph(label))
    if missing:
        problem = f"the picture's fonts lack {counted(len(missing), 'character')}"
        examples = " ".join(list(missing)[:5])
        warn(f"{problem}, such as {examples}, so it shows boxes in their place; {_USE_SVG}")
    letters = "".join(label.get_text() for label in labels)
    if not _SHAPES_ARABIC and {"R", "AL"} & set(map(unicodedata.bidirectional, letters)):
        warn(f"this matplotlib draws right-to-left words backwards; upgrade it, or {_USE_SVG}")


def _without_glyph(label: Text) -> list[str]:
    families = (font_manager.FontProperties(family=[name]) for name in label.get_fontfamily())
    fonts = [font_manager.get_font(font_manager.findfont(family)) for family in families]
    drawn = (letter for letter in label.get_text() if unicodedata.category(letter) != "Cf")
    return [
        letter for letter in drawn if not any(font.get_char_index(ord(letter)) for font in fonts)
    ]
