"""The colours of every picture: greys, and Okabe and Ito's colour-blind-safe set."""

PAPER = "#ffffff"
INK = "#1f2933"
MUTED = "#66727f"
RULE = "#dfe3e8"

BLUE = "#0072b2"
VERMILION = "#d55e00"
SERIES = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
