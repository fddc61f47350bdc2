"""Scoring every head's trees against a treebank."""
