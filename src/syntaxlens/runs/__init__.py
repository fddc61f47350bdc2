"""Runs and recipes on disk: versioned, atomic, resumable."""
