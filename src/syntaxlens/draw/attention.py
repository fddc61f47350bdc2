"""One attention matrix as an SVG heat map (Mareček and Rosa's Figure 1, transposed)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from syntaxlens.draw import svg
from syntaxlens.draw.colours import BLUE, MUTED, RULE
from syntaxlens.errors import SyntaxlensError

# The endings of the files that a heat map can be written to.
PICTURES = (".pdf", ".png", ".svg")

SHADES = 48
_MARGIN = 10
_BAR = 144
CAPTION = "Rows attend to columns. Square-root scale."


def checked_matrix(matrix: ArrayLike, labels: Sequence[str]) -> NDArray[np.float64]:
    weights = np.asarray(matrix, dtype=np.float64)
    count = len(labels)
    if not count or weights.shape != (count, count) or not np.isfinite(weights).all():
        problem = f"cannot draw attention of shape {weights.shape} with {count} labels"
        advice = "give one square matrix of finite numbers, with a label for each row"
        raise SyntaxlensError(f"{problem}; {advice}")
    return weights


def attention_svg(
    matrix: ArrayLike, labels: Sequence[str], *, tokens: Sequence[int] | None = None
) -> str:
    """Draw [n, n] attention, in which row i is what word or piece i pays.

    tokens: for each label, its token's index in the sentence, or -1 for context, which is greyed.
        A page links the matrix to a tree by them.
    """
    weights, count = checked_matrix(matrix, labels), len(labels)
    owners = range(count) if tokens is None else tokens
    cell = min(32, max(11, 360 // count))
    font = min(13, cell - 1)
    side = cell * count
    edge = round(_MARGIN + max(svg.text_width(label, font) for label in labels) + 6)
    top = float(weights.max()) if weights.max() > 0 else 1.0

    rows, columns = [], []
    for index, (label, owner) in enumerate(zip(labels, owners, strict=True)):
        look = f'data-tokens="{owner}-{owner}"' if owner >= 0 else f'class="key" fill="{MUTED}"'
        middle = edge + cell * (index + 0.5) + 0.35 * font
        rows.append(svg.text(label, edge - 6, middle, look))
        columns.append(svg.text(label, 6 - edge, middle, look))
    body = (
        f'<g font-size="{font}"><g text-anchor="end">{"".join(rows)}</g>'
        f'<g transform="rotate(-90)">{"".join(columns)}</g></g>'
        f'<g class="cells" data-owners="{" ".join(map(str, owners))}" '
        f'transform="translate({edge} {edge}) scale({cell})">{_cells(weights / top)}'
        f'<rect class="frame" width="{count}" height="{count}" fill="none" stroke="{RULE}" '
        f'stroke-width="{1 / cell:.3f}"/></g>'
    )
    grid = svg.Drawing(body, edge + side + _MARGIN, edge + side + _MARGIN)
    description = f"Attention between: {' '.join(labels)}"
    return svg.stack([grid, _scale(top, edge)]).to_svg("attention", description)


def _cells(shares: NDArray[np.float64]) -> str:
    """One path for all the cells of a shade: a browser chokes on an element for each cell."""
    shades = np.rint(SHADES * np.sqrt(shares.clip(0, 1))).astype(int)
    paths = []
    for shade in np.unique(shades[shades > 0]):
        strokes = "".join(f"M{x} {y}.5h1" for y, x in np.argwhere(shades == shade).tolist())
        paths.append(f'<path stroke-opacity="{shade / SHADES:.3f}" d="{strokes}"/>')
    return f'<g class="heat" stroke="{BLUE}" shape-rendering="crispEdges">{"".join(paths)}</g>'


def _scale(top: float, left: int) -> svg.Drawing:
    ramp = _cells(np.linspace(0, 1, SHADES + 1)[None, 1:] ** 2)
    ticks = "".join(
        svg.text(f"{top * share**2:.2g}", left + _BAR * share, 22, 'text-anchor="middle"')
        for share in (0, 0.5, 1)
    )
    body = (
        f'<g transform="translate({left} 0) scale({_BAR / SHADES} 9)">{ramp}</g>'
        f'<g class="key" font-size="11" fill="{MUTED}">{ticks}{svg.text(CAPTION, left, 38)}</g>'
    )
    return svg.Drawing(body, left + svg.text_width(CAPTION, 11) + _MARGIN, 46)
