"""A recipe: the heads and weights that `fit` found, as a JSON file that people can read."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

from syntaxlens.errors import SyntaxlensError
from syntaxlens.recipes.features import PROBES, SUMMED
from syntaxlens.store.files import read_versioned, write_atomic
from syntaxlens.trees import Form, Head, Identity, Kind, parse_heads

VERSION = 1

# Each strategy, with how much gold data it uses.
SUPERVISION = {"greedy": "head choice", "probe": "trained probe", "label-free": "none"}
PUNCTUATION = ("context", "drop")

FEWEST_SENTENCES = 10

# Far above any fitted weight, and low enough that no sum overflows.
_LARGEST_WEIGHT = 1e6


@dataclass(frozen=True)
class FittedOn:
    """What a recipe was fitted on.

    skipped: how many more sentences were too short, too long or unreadable.
    fingerprints: `Sentence.fingerprint` of each sentence.
    """

    name: str
    sentences: int
    skipped: int
    caveat: str = ""
    fingerprints: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Recipe:
    """heads: for each head that counts, its weight for each of `features`.

    sentence: a probe's weights for the features that no head gives. Any weight left out is 0.
    """

    kind: Kind
    strategy: str
    model: Identity
    punctuation: str
    features: tuple[str, ...]
    heads: Mapping[Head, tuple[float, ...]]
    sentence: Mapping[str, float]
    fitted_on: FittedOn

    @property
    def supervision(self) -> str:
        return SUPERVISION[self.strategy]

    @property
    def form(self) -> Form:
        if self.kind == "constituency":
            return "spans"
        return "undirected" if self.strategy == "label-free" else "directed"

    @property
    def digest(self) -> str:
        """A hash of all that can change a tree."""
        weights = self.features, sorted(self.heads.items()), sorted(self.sentence.items())
        described = json.dumps([self.kind, self.strategy, self.punctuation, weights])
        return hashlib.sha256(described.encode()).hexdigest()[:12]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": "syntaxlens-recipe",
            "version": VERSION,
            "kind": self.kind,
            "strategy": self.strategy,
            "supervision": self.supervision,
            "model": asdict(self.model),
            "punctuation": self.punctuation,
            "features": list(self.features),
            "heads": {str(head): list(weights) for head, weights in self.heads.items()},
            "sentence": dict(self.sentence),
            "fitted_on": {
                **asdict(self.fitted_on),
                "fingerprints": list(self.fitted_on.fingerprints),
            },
        }


def check_enough(sentences: int, name: str | None = None) -> None:
    if sentences < FEWEST_SENTENCES:
        raise SyntaxlensError(
            f"{sentences} usable sentence(s) are too few to fit a recipe; give at least "
            f"{FEWEST_SENTENCES} of two or more words, or better a few hundred",
            name,
        )


def known_features(kind: Kind, strategy: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The features of a head and those of the sentence."""
    if strategy == "probe":
        return PROBES[kind].head_features, PROBES[kind].sentence_features
    return SUMMED[kind], ()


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


def write_recipe(path: Path, recipe: Recipe) -> None:
    text = json.dumps(recipe.to_dict(), indent=1, allow_nan=False)
    # Each list on one line, so that a probe has a line for each head and not for each weight.
    text = re.sub(
        r"\[\n.*?\n *\]",
        lambda found: re.sub(r"\n *", "", found[0].replace(",\n", ", \n")),
        text,
        flags=re.DOTALL,
    )
    write_atomic(path, text + "\n")


def read_recipe(path: Path) -> Recipe:
    document = read_versioned(path, "recipe", VERSION)
    try:
        return _checked(document)
    except SyntaxlensError as error:
        raise SyntaxlensError(
            f"this recipe is damaged: {error.message}; restore it or run fit again", path
        ) from error


def _take(data: Mapping[str, Any], key: str, kind: type, among: Collection[str] = ()) -> Any:
    value = data.get(key)
    if type(value) is not kind:
        raise SyntaxlensError(f'"{key}" is {"of the wrong type" if key in data else "missing"}')
    if among and value not in among:
        raise SyntaxlensError(f'"{key}" must be {" or ".join(among)}')
    return value


def _weight(value: Any, of: str) -> float:
    if type(value) not in (int, float) or not abs(value) <= _LARGEST_WEIGHT:
        raise SyntaxlensError(f"a weight of {of} is no number within ±{_LARGEST_WEIGHT:.0f}")
    return float(value)


def _names(names: Collection[Any], known: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name not in known:
            raise SyntaxlensError(f"its kind and strategy have no feature {str(name)[:40]!r}")
    if len(set(names)) < len(names):
        raise SyntaxlensError("a feature is named twice")
    return tuple(names)


def _heads(given: Mapping[str, Any], model: Identity, size: int) -> dict[Head, tuple[float, ...]]:
    heads = {}
    for name, weights in given.items():
        head = parse_heads(name[:40])[0]
        if str(head) != name or head.layer >= model.layers or (head.head or 0) >= model.heads:
            raise SyntaxlensError(f"its model has no head {name[:40]!r}")
        if type(weights) is not list or len(weights) != size:
            raise SyntaxlensError(f"head {head} needs a list of {size} weight(s), one a feature")
        heads[head] = tuple(_weight(weight, f"head {head}") for weight in weights)
    if not any(map(any, heads.values())):
        raise SyntaxlensError("no head has any weight")
    return heads


def _checked(data: Mapping[str, Any]) -> Recipe:
    kind = _take(data, "kind", str, get_args(Kind))
    strategy = _take(data, "strategy", str, SUPERVISION)
    _take(data, "supervision", str, [SUPERVISION[strategy]])
    about = _take(data, "model", dict)
    model = Identity(
        _take(about, "name", str),
        _take(about, "revision", str),
        _take(about, "layers", int),
        _take(about, "heads", int),
        _take(about, "precision", str),
        _take(about, "random_weights", bool),
    )
    of_heads, of_sentence = known_features(kind, strategy)
    features = _names(_take(data, "features", list), of_heads)
    sentence = _take(data, "sentence", dict)
    origin = _take(data, "fitted_on", dict)
    fingerprints = tuple(_take(origin, "fingerprints", list))
    if not all(type(item) is str for item in fingerprints):
        raise SyntaxlensError('"fingerprints" is of the wrong type')
    return Recipe(
        kind,
        strategy,
        model,
        _take(data, "punctuation", str, PUNCTUATION),
        features,
        _heads(_take(data, "heads", dict), model, len(features)),
        {name: _weight(sentence[name], repr(name)) for name in _names(sentence, of_sentence)},
        FittedOn(
            _take(origin, "name", str),
            _take(origin, "sentences", int),
            _take(origin, "skipped", int),
            _take(origin, "caveat", str),
            fingerprints,
        ),
    )
