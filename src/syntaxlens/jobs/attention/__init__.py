"""Attention matrices, to look at or to save."""
