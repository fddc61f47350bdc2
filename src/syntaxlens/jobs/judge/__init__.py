"""Whether a language model prefers the good sentence of each minimal pair."""
