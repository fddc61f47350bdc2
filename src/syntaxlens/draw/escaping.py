"""Users' text, kept as text in each format that we write."""

import html
import re

# Control codes, the marks that reorder a line, and what XML cannot hold.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

# pdflatex's default encoding lacks letters and marks such as „, « and ą.
LATEX_FONTS = r"\usepackage[T1]{fontenc}"

_SIGNS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "`": "asciigrave"}
_SIGNS |= {"<": "less", ">": "greater", "|": "bar"}
_MATHS = {"λ": r"\lambda", "Δ": r"\Delta", "−": "-"}
_LATEX = str.maketrans(
    {special: f"\\{special}" for special in "#$%&_{}"}
    | {sign: rf"\text{name}{{}}" for sign, name in _SIGNS.items()}
    | {sign: rf"\ensuremath{{{name}}}" for sign, name in _MATHS.items()}
    # After a line break, LaTeX would read all but the quote as the break's options.
    | {"[": "{[}", "]": "{]}", "*": "{*}", '"': r"\texttt{\char34}"}
)


def visible(text: str) -> str:
    """One line, with each control code spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def xml(text: str) -> str:
    """For HTML and SVG, as content or as an attribute's value."""
    return html.escape(visible(text))


def latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", visible(text).translate(_LATEX))


def markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", visible(text))


def spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
