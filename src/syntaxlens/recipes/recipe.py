"""A recipe: the heads and weights that `fit` found, and the JSON file that people can read."""

import hashlib
import json
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.recipes import each_layer
from syntaxlens.recipes.each_layer import EachLayerData
from syntaxlens.recipes.features import SHARP, Features
from syntaxlens.recipes.fitted_on import FittedOn
from syntaxlens.recipes.parser import file as parser_file
from syntaxlens.recipes.parser.file import ParserData
from syntaxlens.recipes.structural.file import StructuralData
from syntaxlens.recipes.table import RECIPE_PUNCTUATION, STRATEGIES
from syntaxlens.recipes.unsupervised.file import StudentData
from syntaxlens.recipes.weights_file import read_weights, refuse_other_weights, weights_path
from syntaxlens.store.files import plain, read_versioned, typed, write_atomic
from syntaxlens.trees import Form, Head, Identity, Kind, Place, parse_heads

# A recipe has the lowest version that can hold it, so that earlier releases open what they can.
VERSION = 1

# Far above any fitted weight, and low enough that no sum overflows.
Weight = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]


@dataclass(frozen=True)
class RecipeData:
    """heads: for each head that counts, by its name, its weight for each of `features`.

    sentence: a probe's weights for the features that no head gives. Any weight left out is 0.
    source_language: what the model was told, and is told again unless another is named.
    chosen_layers: those that `fit` was confined to, if it was.
    agreement: how far heads that were chosen without gold trees agree beyond position.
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
    source_language: str | None = None
    chosen_layers: tuple[int, ...] | None = None
    agreement: float | None = None

    spacing = "spaced"
    signal = "attention"
    beside = b""

    def __post_init__(self) -> None:
        check_choice(
            "strategy", self.strategy, [n for n, s in STRATEGIES.items() if s.weighs_heads]
        )
        check_choice("supervision", self.supervision, [STRATEGIES[self.strategy].supervision])
        check_choice("punctuation", self.punctuation, RECIPE_PUNCTUATION)
        unknown = set(self.features) - set(self.known.of_heads)
        unknown |= set(self.sentence) - set(self.known.of_sentence)
        if unknown:
            raise SyntaxlensError(f"its kind and strategy have no feature {min(unknown)[:40]!r}")
        if len(set(self.features)) < len(self.features):
            raise SyntaxlensError("a feature is named twice")
        for name, weights in self.heads.items():
            head = parse_heads(name[:40])[0]
            exists = head.layer < self.model.layers and head.head < self.model.heads
            if str(head) != name or not exists:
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
    def seen(self) -> set[str]:
        """The fingerprints of all sentences that it has learnt from."""
        return set(self.fitted_on.fingerprints)

    @property
    def layers_read(self) -> tuple[int, ...]:
        return tuple(sorted({head.layer for head, own in self.weights.items() if any(own)}))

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

    def to_dict(self) -> dict[str, object]:
        given = {key: value for key, value in plain(self).items() if value is not None}
        # The first release would call a feature that it does not know a damage.
        version = parser_file.VERSION if SHARP in self.features else VERSION
        return {"format": "syntaxlens-recipe", "version": version, **given}

    def with_weights(self, weights: bytes, recipe: Path) -> "RecipeData":
        """It has none beside it."""
        return self


# One read-out, and so one tree for a sentence. beside: the content of its file of weights, if any.
SingleRecipe = RecipeData | ParserData | StructuralData
AnyRecipe = SingleRecipe | EachLayerData


def prepare_place(path: Path, overwrite: bool, with_weights: bool) -> None:
    """Refuse before the work what would fail after it, or would replace anything but a recipe."""
    if path.exists() and not path.is_file():
        raise SyntaxlensError("a recipe is one file; give --out a name such as recipe.json", path)
    if path.exists() and path.stat().st_size and not overwrite:
        try:
            _read_json(path)
        except SyntaxlensError:
            advice = "choose another --out, or add --overwrite"
            raise SyntaxlensError(f"this file is no recipe; {advice}", path) from None
    if with_weights:
        refuse_other_weights(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise SyntaxlensError("cannot write in this folder; choose another --out", path.parent)


def write_recipe(path: Path, recipe: AnyRecipe) -> None:
    if path.is_dir():
        raise SyntaxlensError("cannot write over a folder; give a name such as recipe.json", path)
    if weights := recipe.beside:
        refuse_other_weights(path)
        write_atomic(weights_path(path), weights)
    text = json.dumps(recipe.to_dict(), indent=1, allow_nan=False)
    # Each list on one line, so that a probe has a line for each head and not for each weight.
    a_list = re.compile(r"\[\n.*?\n *\]", re.DOTALL)
    text = a_list.sub(lambda found: re.sub(r"\n *", "", found[0].replace(",\n", ", \n")), text)
    write_atomic(path, text + "\n")


def read_recipe(path: Path) -> AnyRecipe:
    recipe = _read_json(path)
    if STRATEGIES[recipe.strategy].weighs_heads:
        return recipe
    return recipe.with_weights(read_weights(path), path)


def _shape(strategy: object) -> type[SingleRecipe]:
    check_choice("strategy", strategy, STRATEGIES)
    row = STRATEGIES[str(strategy)]
    if row.weighs_heads:
        return RecipeData
    if row.self_trains:
        return StudentData
    return ParserData if row.labelled else StructuralData


def _read_json(path: Path) -> AnyRecipe:
    document = read_versioned(path, "recipe", each_layer.VERSION)
    try:
        if document["version"] == VERSION:
            return typed(document, RecipeData)
        shape = _shape(document.get("strategy"))
        if document["version"] == each_layer.VERSION and "layers" in document:
            return EachLayerData.of(document, shape)
        return typed(document, shape)
    except SyntaxlensError as error:
        advice = "restore it or run fit again"
        raise SyntaxlensError(f"this recipe is damaged: {error.message}; {advice}", path) from error


class Recipe:
    """Heads and weights, or a parser, that make one tree from a model, for `scan` and `parse`.

    One that was fitted with `each_layer` holds a read-out for each layer, and makes a tree at each.

    kind: `constituency` or `dependency`.
    supervision: how much gold data chose it: `none`, `head choice`, `trained probe` or
        `trained parser`.

    >>> import syntaxlens as sl
    >>> recipe = sl.fit("google/bert_uncased_L-2_H-128_A-2", strategy="greedy")
    >>> recipe.kind, recipe.supervision
    ('constituency', 'head choice')
    """

    kind: str
    supervision: str

    def __init__(self, recipe: AnyRecipe) -> None:
        self._data, self.kind, self.supervision = recipe, recipe.kind, recipe.supervision

    def to_dict(self) -> dict[str, Any]:
        """Everything that its JSON file holds."""
        return self._data.to_dict()

    def save(self, path: str | Path) -> None:
        """Write the recipe to a JSON file, which `load_recipe` opens.

        The weights of a network or a structural probe go beside it, as a `.safetensors` file.
        """
        write_recipe(Path(path), self._data)

    def __repr__(self) -> str:
        recipe = self._data
        heads = f"{len(recipe.heads)} head(s) of " if isinstance(recipe, RecipeData) else ""
        if isinstance(recipe, EachLayerData):
            heads = f"each of {len(recipe.layers)} layer(s) of "
        what = f"{recipe.kind} trees from {heads}{recipe.model.name}"
        return f"<Recipe for {what}: {recipe.strategy} on {recipe.fitted_on.name}>"


def load_recipe(path: str | Path) -> Recipe:
    """Open a file that `fit` or `Recipe.save` wrote.

    >>> import syntaxlens as sl
    >>> sl.fit("google/bert_uncased_L-2_H-128_A-2", strategy="greedy").save("recipe.json")
    >>> sl.load_recipe("recipe.json").to_dict()["strategy"]
    'greedy'
    """
    if not isinstance(path, str | Path):
        advice = "give one from fit, or its file"
        raise SyntaxlensError(f"a {type(path).__name__} is no recipe; {advice}")
    return Recipe(read_recipe(Path(path)))
