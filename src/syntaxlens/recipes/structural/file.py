"""A structural probe's recipe: version 3 of the JSON file, and its weights. Free of torch."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from syntaxlens.errors import check_choice
from syntaxlens.recipes.each_layer import VERSION, LayerName
from syntaxlens.recipes.fitted_on import FittedOn
from syntaxlens.recipes.table import RECIPE_PUNCTUATION, STRATEGIES
from syntaxlens.recipes.weights_file import mismatch
from syntaxlens.store.files import plain
from syntaxlens.trees import Form, Identity, Place


def checksum_of(layer: int, punctuation: str, weights: bytes) -> str:
    """Ties the weights to what they were trained on, without which they mean nothing."""
    return hashlib.sha256(json.dumps([layer, punctuation]).encode() + weights).hexdigest()[:16]


@dataclass(frozen=True)
class StructuralData:
    """layer: whose hidden states it reads.

    held_out_uuas: by layer, if that one was chosen among several.
    weights: the content of the safetensors file.
    """

    kind: Literal["dependency"]
    strategy: str
    supervision: str
    model: Identity
    punctuation: str
    layer: int
    checksum: str
    fitted_on: FittedOn
    held_out_uuas: dict[LayerName, float] = field(default_factory=dict)
    source_language: str | None = None
    weights: bytes = field(default=b"", repr=False)

    spacing = "spaced"
    signal = "hidden"

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, [n for n, s in STRATEGIES.items() if s.projects])
        check_choice("supervision", self.supervision, [STRATEGIES[self.strategy].supervision])
        check_choice("punctuation", self.punctuation, RECIPE_PUNCTUATION)

    @property
    def form(self) -> Form:
        return "undirected"

    @property
    def seen(self) -> set[str]:
        """The fingerprints of all sentences that it has learnt from."""
        return set(self.fitted_on.fingerprints)

    @property
    def layers_read(self) -> tuple[int, ...]:
        return (self.layer,)

    @property
    def weightiest(self) -> Place:
        return Place(self.layer)

    @property
    def digest(self) -> str:
        """A hash of all that can change a tree."""
        return self.checksum[:12]

    def to_dict(self) -> dict[str, object]:
        fields: dict[str, Any] = plain(replace(self, weights=b""))
        given = {key: value for key, value in fields.items() if value or key == "layer"}
        return {"format": "syntaxlens-recipe", "version": VERSION, **given}

    @property
    def beside(self) -> bytes:
        return self.weights

    def with_weights(self, weights: bytes, recipe: Path) -> "StructuralData":
        if checksum_of(self.layer, self.punctuation, weights) != self.checksum:
            raise mismatch(recipe)
        return replace(self, weights=weights)
