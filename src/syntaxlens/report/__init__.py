"""Figures, tree drawings, tables and HTML."""
