"""Every method by name, with what it builds and what it lets the model see.

This module stays free of torch, so that settings can be checked before a model is loaded.
"""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from syntaxlens.trees import Kind

if TYPE_CHECKING:
    from syntaxlens.methods.method import Method


@dataclass(frozen=True)
class Entry:
    """home: `module.name` of the Method, or of a function that makes it from its `options`."""

    kind: Kind
    home: str
    options: tuple[str, ...] = ()
    punctuation: str = "context"
    special_tokens: bool = True
    reads_word_matrix: bool = True

    def build(self, *options: object) -> "Method":
        module, name = self.home.split(".")
        found = getattr(importlib.import_module(f"syntaxlens.methods.{module}"), name)
        method: Method = found(*options) if self.options else found
        return method


METHODS = {
    "distance": Entry("constituency", "distance.distance", ("bias", "measure"), "drop", False),
    "closure": Entry("constituency", "closure.CLOSURE"),
    "cohesion": Entry("constituency", "cohesion.COHESION"),
    "split": Entry("constituency", "split.SPLIT", reads_word_matrix=False),
    "arcs": Entry("dependency", "edges.ARCS"),
    "argmax": Entry("dependency", "edges.argmax", ("reverse",)),
    "projective": Entry("dependency", "projective.projective", ("reverse",)),
    "coattention": Entry("dependency", "edges.COATTENTION", reads_word_matrix=False),
}
