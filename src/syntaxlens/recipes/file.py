"""A recipe: the heads and weights that `fit` found, as a JSON file that people can read."""

import hashlib
import json
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.recipes.features import Features
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.store.files import plain, read_versioned, typed, write_atomic
from syntaxlens.trees import Form, Head, Identity, Kind, Place, parse_heads

VERSION = 1

PUNCTUATION = ("context", "drop")


# Far above any fitted weight, and low enough that no sum overflows.
Weight = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]


@dataclass(frozen=True)
class FittedOn:
    """What a recipe was fitted on.

    skipped: how many more sentences were too short, too long or unreadable.
    fingerprints: `Sentence.fingerprint` of each sentence.
    """

    name: str
    sentences: int
    skipped: int
    caveat: str
    fingerprints: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True)
class RecipeData:
    """heads: for each head that counts, by its name, its weight for each of `features`.

    sentence: a probe's weights for the features that no head gives. Any weight left out is 0.
    """

    kind: Kind
    strategy: str
    supervision: str
    model: Identity
    punctuation: str
    features: tuple[str, ...]
    heads: dict[str, tuple[Weight, ...]]
    sentence: dict[str, Weight]
    fitted_on: FittedOn

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, STRATEGIES)
        check_choice("supervision", self.supervision, [STRATEGIES[self.strategy].supervision])
        check_choice("punctuation", self.punctuation, PUNCTUATION)
        unknown = set(self.features) - set(self.known.of_heads)
        unknown |= set(self.sentence) - set(self.known.of_sentence)
        if unknown:
            raise SyntaxlensError(f"its kind and strategy have no feature {min(unknown)[:40]!r}")
        if len(set(self.features)) < len(self.features):
            raise SyntaxlensError("a feature is named twice")
        for name, weights in self.heads.items():
            head = parse_heads(name[:40])[0]
            if (
                str(head) != name
                or head.layer >= self.model.layers
                or head.head >= self.model.heads
            ):
                raise SyntaxlensError(f"its model has no head {name[:40]!r}")
            if len(weights) != len(self.features):
                raise SyntaxlensError(f"head {head} needs a list of {len(self.features)} weight(s)")
        if not any(map(any, self.heads.values())):
            raise SyntaxlensError("no head has any weight")

    @property
    def known(self) -> Features:
        return STRATEGIES[self.strategy].features[self.kind]

    @property
    def weights(self) -> dict[Head, tuple[float, ...]]:
        return {parse_heads(name)[0]: weights for name, weights in self.heads.items()}

    @property
    def form(self) -> Form:
        return "spans" if self.kind == "constituency" else STRATEGIES[self.strategy].edges

    @property
    def weightiest(self) -> Place:
        """The head that counts most or, where the weight is spread over all heads, the layer."""
        totals: defaultdict[Place, float] = defaultdict(float)
        for head, weights in self.weights.items():
            place = Place(*head) if STRATEGIES[self.strategy].picks_heads else Place(head.layer)
            totals[place] += sum(map(abs, weights))
        return max(totals, key=totals.__getitem__)

    @property
    def digest(self) -> str:
        """A hash of all that can change a tree."""
        weights = self.features, sorted(self.weights.items()), sorted(self.sentence.items())
        described = json.dumps([self.kind, self.strategy, self.punctuation, weights])
        return hashlib.sha256(described.encode()).hexdigest()[:12]

    def to_dict(self) -> dict[str, Any]:
        return {"format": "syntaxlens-recipe", "version": VERSION, **plain(self)}


def prepare_place(path: Path, overwrite: bool) -> None:
    """Refuse before the work what would fail after it, or would replace anything but a recipe."""
    if path.exists() and not path.is_file():
        raise SyntaxlensError("a recipe is one file; give --out a name such as recipe.json", path)
    if path.exists() and path.stat().st_size and not overwrite:
        try:
            read_recipe(path)
        except SyntaxlensError:
            raise SyntaxlensError(
                "this file is no recipe; choose another --out, or add --overwrite", path
            ) from None
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise SyntaxlensError("cannot write in this folder; choose another --out", path.parent)


def write_recipe(path: Path, recipe: RecipeData) -> None:
    text = json.dumps(recipe.to_dict(), indent=1, allow_nan=False)
    # Each list on one line, so that a probe has a line for each head and not for each weight.
    text = re.sub(
        r"\[\n.*?\n *\]",
        lambda found: re.sub(r"\n *", "", found[0].replace(",\n", ", \n")),
        text,
        flags=re.DOTALL,
    )
    write_atomic(path, text + "\n")


def read_recipe(path: Path) -> RecipeData:
    document = read_versioned(path, "recipe", VERSION)
    try:
        return typed(document, RecipeData)
    except SyntaxlensError as error:
        raise SyntaxlensError(
            f"this recipe is damaged: {error.message}; restore it or run fit again", path
        ) from error
