"""A parser's recipe: version 2 of the JSON file, and its weights beside it. Free of torch."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from syntaxlens.errors import check_choice
from syntaxlens.reading.settings import SPACINGS
from syntaxlens.recipes.fitted_on import FittedOn
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.recipes.weights_file import mismatch
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.rounding import for_json
from syntaxlens.store.files import plain
from syntaxlens.trees import Form, Identity, Kind, Place

VERSION = 2


@dataclass(frozen=True)
class Design:
    """What a parser's network reads and what it can say.

    attention_layers, hidden_layers: the layers whose attention, and whose hidden states, it reads.
    heads, width: the heads in a layer, and the size of a hidden state if it reads those.
    labels: the relations, or the phrases' labels; a unary chain is one label, as in `S VP`.
    """

    attention_layers: tuple[int, ...]
    hidden_layers: tuple[int, ...]
    heads: int
    width: int
    labels: tuple[str, ...]
    tags: tuple[str, ...]

    @property
    def layers(self) -> list[int]:
        return sorted({*self.attention_layers, *self.hidden_layers})

    @property
    def signal(self) -> str:
        if not self.hidden_layers:
            return "attention"
        return "both" if self.attention_layers else "hidden"

    def within(self, layers: Collection[int]) -> "Design":
        attention = tuple(layer for layer in self.attention_layers if layer in layers)
        hidden = tuple(layer for layer in self.hidden_layers if layer in layers)
        return replace(self, attention_layers=attention, hidden_layers=hidden)


def checksum_of(kind: Kind, spacing: str, design: Design, weights: bytes) -> str:
    """Ties the weights to what they were trained for, without which they mean nothing."""
    described = json.dumps([kind, spacing, plain(design)])
    return hashlib.sha256(described.encode() + weights).hexdigest()[:16]


@dataclass(frozen=True)
class CrossValidation:
    """scores: by metric, of each sentence's tree from a parser that was not fitted on it.

    intervals: none where the sentences are too few.
    """

    folds: int
    scores: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class ParserData:
    """started_from: what the parser that it started from was fitted on.

    weights: the content of the safetensors file.
    """

    kind: Kind
    strategy: str
    supervision: str
    model: Identity
    spacing: str
    network: Design
    checksum: str
    fitted_on: FittedOn
    started_from: FittedOn | None = None
    cross_validation: CrossValidation | None = None
    source_language: str | None = None
    weights: bytes = field(default=b"", repr=False)

    punctuation = "keep"

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, [n for n, s in STRATEGIES.items() if s.labelled])
        check_choice("supervision", self.supervision, [STRATEGIES[self.strategy].supervision])
        check_choice("spacing", self.spacing, SPACINGS)

    @property
    def form(self) -> Form:
        return "spans" if self.kind == "constituency" else "directed"

    @property
    def seen(self) -> set[str]:
        """The fingerprints of all sentences that it has learnt from."""
        earlier = self.started_from.fingerprints if self.started_from else ()
        return {*self.fitted_on.fingerprints, *earlier}

    @property
    def signal(self) -> str:
        return self.network.signal

    @property
    def layers_read(self) -> tuple[int, ...]:
        return tuple(self.network.layers)

    @property
    def weightiest(self) -> Place:
        """A network has no weight for a head, so this is the middle one of its layers."""
        return Place(self.network.layers[len(self.network.layers) // 2])

    @property
    def digest(self) -> str:
        """A hash of all that can change a tree."""
        return self.checksum[:12]

    def to_dict(self) -> dict[str, object]:
        fields: dict[str, Any] = plain(replace(self, weights=b""))
        fields["cross_validation"] = for_json(fields["cross_validation"])
        given = {key: value for key, value in fields.items() if value}
        return {"format": "syntaxlens-recipe", "version": VERSION, **given}

    @property
    def beside(self) -> bytes:
        return self.weights

    def with_weights(self, weights: bytes, recipe: Path) -> "ParserData":
        if checksum_of(self.kind, self.spacing, self.network, weights) != self.checksum:
            raise mismatch(recipe)
        return replace(self, weights=weights)
