"""A parser: a small network over a frozen model, which gives labelled trees with a confidence."""
