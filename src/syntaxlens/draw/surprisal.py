"""Sentences side by side as an SVG, with a bar for each word's surprisal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from syntaxlens.draw import svg
from syntaxlens.draw.colours import BLUE, INK, MUTED

_WORD, _FIGURE, _KEY = 14, 12, 11  # font sizes
_MARGIN, _ROW, _BAR, _WIDEST_FIGURE = 10, 24, 80, 76


@dataclass(frozen=True)
class WordBar:
    """bits: None for a word that has no piece of its own.

    unmasked: its bits with no head masked, if some are.
    differs: whether the other sentence lacks it.
    """

    word: str
    bits: float | None
    unmasked: float | None = None
    differs: bool = False


def surprisal_svg(sentences: Mapping[str, Sequence[WordBar]]) -> str:
    """sentences: by their titles. All bars have one scale."""
    bars = [bar for own in sentences.values() for bar in own]
    longest = max(1.0, *(max(bar.bits or 0, bar.unmasked or 0) for bar in bars))
    bodies, width = [], 0.0
    columns = [_column(title, own, _BAR / longest) for title, own in sentences.items()]
    for column in columns:
        bodies.append(f'<g transform="translate({width:.0f} 0)">{column.body}</g>')
        width += column.width
    parts = [svg.Drawing("".join(bodies), width, max(column.height for column in columns))]
    remark = "Bold: words that differ."
    if any(bar.unmasked is not None for bar in bars):
        remark += " Ticks and parentheses: no head masked."
    key = svg.text(remark, _MARGIN, 11, f'class="key" font-size="{_KEY}" fill="{MUTED}"')
    parts.append(svg.Drawing(key, svg.text_width(remark, _KEY) + 2 * _MARGIN, 18))
    return svg.stack(parts).to_svg("surprisal", _described(sentences))


def _figure(bar: WordBar) -> str:
    if bar.bits is None:
        return "–"
    return f"{bar.bits:.1f}" if bar.unmasked is None else f"{bar.bits:.1f} ({bar.unmasked:.1f})"


def _described(sentences: Mapping[str, Sequence[WordBar]]) -> str:
    """All the figures, for a screen reader."""
    return " ".join(
        f"{title}: {', '.join(f'{bar.word} {_figure(bar)}' for bar in bars)}."
        for title, bars in sentences.items()
    )


def _column(title: str, bars: Sequence[WordBar], scale: float) -> svg.Drawing:
    left = _MARGIN + max(1.05 * svg.text_width(bar.word, _WORD) for bar in bars) + 8
    heading = f'class="key" font-size="{_FIGURE}" font-weight="bold" fill="{MUTED}"'
    parts = [svg.text(title, left, 18, heading)]
    for row, bar in enumerate(bars, 1):
        y, weight = 14 + _ROW * row, "bold" if bar.differs else "normal"
        look = f'class="word" text-anchor="end" font-size="{_WORD}" font-weight="{weight}"'
        parts.append(svg.text(bar.word, left - 8, y + 5, look))
        length, tick = scale * (bar.bits or 0), scale * (bar.unmasked or 0)
        stroke = f'stroke="{BLUE}" stroke-width="14"'
        parts.append(f'<path class="heat" d="M{left:.0f} {y}h{max(length, 0.5):.1f}" {stroke}/>')
        if bar.unmasked is not None:
            stroke = f'stroke="{INK}" stroke-width="1.5"'
            parts.append(f'<path class="plain" d="M{left + tick:.1f} {y - 10}v20" {stroke}/>')
        end = left + max(length, tick) + 5
        parts.append(svg.text(_figure(bar), end, y + 4, f'class="bits" font-size="{_FIGURE}"'))
    # The width is the same with any heads masked, so nothing moves under the pointer.
    return svg.Drawing("".join(parts), left + _BAR + _WIDEST_FIGURE, 34 + _ROW * len(bars))
