"""What the drawn pictures share: text, its width, and the outer element.

Colours are attributes, which every SVG program reads. A page recolours them by class.
"""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from syntaxlens.draw.colours import INK, PAPER
from syntaxlens.draw.escaping import visible, xml

_FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"


@dataclass(frozen=True)
class Drawing:
    """SVG elements that lie between (0, 0) and (width, height)."""

    body: str
    width: float
    height: float

    def to_svg(self, kind: str, description: str) -> str:
        width, height = round(self.width), round(self.height)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="{kind}" role="img" '
            f'aria-label="{xml(description)}" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="{_FONTS}" fill="{INK}" direction="ltr">'
            f'<rect class="paper" width="{width}" height="{height}" fill="{PAPER}"/>'
            f"{self.body}</svg>"
        )


def stack(drawings: Iterable[Drawing]) -> Drawing:
    """One under the other."""
    bodies, width, height = [], 1.0, 0.0
    for drawing in drawings:
        bodies.append(f'<g transform="translate(0 {height:.0f})">{drawing.body}</g>')
        width, height = max(width, drawing.width), height + drawing.height
    return Drawing("".join(bodies), width, max(height, 1))


def text(content: str, x: float, y: float, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}'.rstrip() + f">{xml(content)}</text>"


def text_width(content: str, size: float) -> float:
    """An estimate that errs on the wide side, since the reader's fonts are not known here."""
    return size * sum(map(_letter_width, visible(content)))


def _letter_width(letter: str) -> float:
    if letter in "fijlrtI .,:;'!|()[]-":
        return 0.34
    if letter in "mwMW@%":
        return 0.92
    if letter.isascii():
        return 0.72 if letter.isupper() else 0.58
    category = unicodedata.category(letter)
    if category in ("Mn", "Me", "Cf"):
        return 0.0
    if unicodedata.east_asian_width(letter) in "WF" or category in ("So", "Pd"):
        return 1.3 if category == "So" else 1.0
    # Past the Arabic block come the scripts of South Asia, whose letters are wide.
    return 0.85 if letter >= "\u0900" or letter.isupper() else 0.64


def right_to_left(tokens: Iterable[str]) -> bool:
    """Whether most of the letters are of a script that is written from the right."""
    directions = [unicodedata.bidirectional(letter) for token in tokens for letter in token]
    return directions.count("R") + directions.count("AL") > directions.count("L")
