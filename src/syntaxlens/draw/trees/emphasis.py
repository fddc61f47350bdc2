"""What stands out in a tree's picture: where a parser is unsure, and the label that was chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from syntaxlens.draw import svg
from syntaxlens.draw.colours import MUTED
from syntaxlens.draw.trees.layout import Arc, Node

# Okabe and Ito's orange and green. Both are translucent, so they suit light and dark paper.
_DOUBT, _CHOSEN = "#e69f00", "#009e73"
_MARGIN, _KEY = 10, 11


@dataclass(frozen=True)
class _Band:
    """The confidences from `least` percent on. patch, line: the opacity of each."""

    least: int
    name: str
    patch: float
    line: float


_BANDS = (
    _Band(90, "90–100", 0.1, 1),
    _Band(70, "70–89", 0.28, 0.75),
    _Band(50, "50–69", 0.45, 0.55),
    _Band(0, "under 50", 0.65, 0.4),
)


def _band(sure: str) -> _Band:
    """By the confidence as it is shown, so that the number and the key always agree."""
    return next(band for band in _BANDS if int(sure) >= band.least)


def fading(sure: str) -> str:
    """An attribute for a line, if it has a confidence."""
    return f' stroke-opacity="{_band(sure).line}"' if sure else ""


def shade(sure: str, box: str) -> str:
    """A patch behind a label. box: the attributes of its place and size."""
    return f'<rect class="shade" {box} rx="3" fill="{_DOUBT}" fill-opacity="{_band(sure).patch}"/>'


def halo(path: str) -> str:
    look = f'fill="none" stroke="{_CHOSEN}" stroke-width="7" stroke-opacity=".35"'
    return f'<g class="halo" {look}><path d="{path}"/></g>'


def keys(items: Sequence[Node | Arc], chosen: str) -> list[svg.Drawing]:
    """A line for each kind of emphasis that these phrases and edges have."""
    lines = [_confidence_key()] if any(item.sure for item in items) else []
    if any(item.chosen for item in items):
        body = halo(f"M{_MARGIN} 7h21") + svg.text(chosen, _MARGIN + 26, 11)
        lines.append(_key_line(body, _MARGIN + 26 + svg.text_width(chosen, _KEY)))
    elif chosen:
        remark = f"This sentence has no {chosen}"
        body = svg.text(remark, _MARGIN, 11)
        lines.append(_key_line(body, _MARGIN + svg.text_width(remark, _KEY)))
    return lines


def _confidence_key() -> svg.Drawing:
    title = "Confidence in %:"
    parts, x = [svg.text(title, _MARGIN, 11)], _MARGIN + svg.text_width(title, _KEY)
    for band in _BANDS:
        parts.append(shade(str(band.least), f'x="{x:.0f}" y="1" width="16" height="12"'))
        parts.append(svg.text(band.name, x + 20, 11))
        x += 26 + svg.text_width(band.name, _KEY)
    return _key_line("".join(parts), x)


def _key_line(body: str, right: float) -> svg.Drawing:
    grey = f'<g class="key" font-size="{_KEY}" fill="{MUTED}">{body}</g>'
    return svg.Drawing(grey, right + _MARGIN, 18)
