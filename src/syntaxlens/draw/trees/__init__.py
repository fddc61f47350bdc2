"""A tree as SVG, as LaTeX and as text."""
