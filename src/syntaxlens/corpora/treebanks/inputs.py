"""The forms in which the public functions take a treebank."""

from typing import Any

from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.trees import Treebank


def treebank_of(given: Any) -> Treebank:
    """A treebank, or whatever `read_treebank` reads; None is the built-in one."""
    if isinstance(given, Treebank):
        return given
    return read_treebank() if given is None else read_treebank(given)
