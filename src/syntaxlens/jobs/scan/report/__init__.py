"""A scan's tables, figures and page."""
