"""Downloading open corpora."""
