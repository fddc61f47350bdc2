"""Every choice that can change a scan's numbers, checked and with its defaults filled in."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from syntaxlens.corpora.files import normalize
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.methods.table import METHODS, Entry
from syntaxlens.scoring.protocol import PROTOCOLS
from syntaxlens.trees import VIEWS, Head, Kind, parse_heads

PUNCTUATION = ("drop", "context", "keep")
_CHOICES = {
    "view": VIEWS,
    "punctuation": PUNCTUATION,
    "pooling": ("sum", "mean"),
    "measure": ("jsd", "hellinger"),
    "protocol": PROTOCOLS,
}
_TYPES: dict[str, tuple[Any, Callable[[Any], object], str]] = {
    "bias": (Real, float, "a number"),
    "limit": (Integral, int, "a whole number"),
    "prefix": (str, normalize, "text"),
    **dict.fromkeys(
        ("reverse", "special_tokens", "subtypes"), (bool | np.bool_, bool, "True or False")
    ),
}
_METHOD_OPTIONS = {"bias": 1.5, "measure": "jsd", "reverse": False}

# Heads or layers as users give them: "7.9,9.3" or [(7, 9), "9.3"]; "0-3,7", 7 or range(4).
HeadNames = str | Sequence[str | tuple[int, int | None]]
LayerNumbers = str | int | Iterable[int]


@dataclass(frozen=True)
class Settings:
    """An option that the method does not have is None; no `heads` or `layers` means all.

    recipe: the hash of the recipe that stands in for a method, if one does.
    supervision: how much gold data chose each result: `none`, `head choice` or `trained probe`.
    """

    method: str
    view: str = "heads"
    heads: tuple[Head, ...] = ()
    layers: tuple[int, ...] = ()
    bias: float | None = None
    measure: str | None = None
    reverse: bool | None = None
    pooling: str = "sum"
    punctuation: str = "context"
    special_tokens: bool | None = True
    prefix: str = ""
    protocol: str = "standard"
    subtypes: bool = False
    limit: int | None = None
    recipe: str | None = None
    supervision: str = "none"

    def to_dict(self) -> dict[str, Any]:
        heads = [str(head) for head in self.heads]
        return {**asdict(self), "heads": heads, "layers": list(self.layers)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Settings":
        return cls(**{**data, "heads": read_heads(data["heads"]), "layers": tuple(data["layers"])})

    def __str__(self) -> str:
        def spell(name: str, value: object) -> str:
            if isinstance(value, list):
                return ",".join(map(str, value)) or "all"
            return json.dumps(value) if name == "prefix" else str(value).lower().replace(" ", "-")

        chosen = self.to_dict().items()
        return "|".join(f"{key}:{spell(key, value)}" for key, value in chosen if value is not None)


def read_heads(names: HeadNames | None) -> tuple[Head, ...]:
    if names is not None and not isinstance(names, str):
        names = ",".join(map(_head_name, names if isinstance(names, Iterable) else [names]))
    return tuple(sorted(parse_heads(names))) if names else ()


def _head_name(name: object) -> str:
    if isinstance(name, tuple | list):
        return ".".join(map(str, name))
    if not isinstance(name, str):  # as a number, 7.10 could not be told from 7.1
        raise SyntaxlensError(f"{name!r} names no head; write '7.9', or [(7, 9)]")
    return name


def read_layers(numbers: LayerNumbers | None) -> tuple[int, ...]:
    if numbers is None:
        return ()
    several = isinstance(numbers, Iterable) and not isinstance(numbers, str)
    text = ",".join(map(str, cast("Iterable[int]", numbers))) if several else str(numbers)
    layers: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,4})(?:-([0-9]{1,4}))?\s*", part)
        named = range(int(match[1]), int(match[2] or match[1]) + 1) if match else ()
        if not named:
            raise SyntaxlensError(f"{part!r} names no layer; count from 0, as in 7 or 0-3,7")
        layers.update(named)
    return tuple(sorted(layers))


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are not None, as plain values. A "false" must never pass for True."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in _CHOICES.keys() & given.keys():
        check_choice(name, given[name], _CHOICES[name])
    for name in _TYPES.keys() & given.keys():
        allowed, plain, wanted = _TYPES[name]
        if not isinstance(given[name], allowed):
            raise SyntaxlensError(f"{name} is {given[name]!r}; give {wanted}")
        given[name] = plain(given[name])
    return given


def default_method(kind: Kind, view: str | None) -> str:
    """The method that the view's paper pairs with it."""
    if view == "rollout":
        return "split" if kind == "constituency" else "coattention"
    return "distance" if kind == "constituency" else "arcs"


def make_settings(
    kind: Kind, method: str | None = None, *, entry: Entry | None = None, **options: Any
) -> Settings:
    """options: fields of `Settings`, where None asks for the default.

    entry: stands in for the table's, for a method that is not in it.
    """
    given = checked(options)
    method = method or default_method(kind, given.get("view"))
    if entry is None:
        check_choice("method", method, METHODS)
        entry = METHODS[method]
    if entry.kind != kind:
        fitting = ", ".join(name for name, other in METHODS.items() if other.kind == kind)
        raise SyntaxlensError(f"{method} builds {entry.kind} trees; for {kind} trees use {fitting}")

    for name, default in _METHOD_OPTIONS.items():
        if name in entry.options:
            given.setdefault(name, default)
        elif name in given:
            raise SyntaxlensError(f"{method} has no option --{name}; leave it out")
    if given.get("pooling") == "mean" and not entry.reads_word_matrix:
        raise SyntaxlensError(f"{method} reads pieces, not words; leave --pooling out")
    if not math.isfinite(given.get("bias", 0)):
        raise SyntaxlensError("--bias must be a finite number, such as 1.5")
    given.setdefault("punctuation", entry.punctuation)
    given.setdefault("special_tokens", entry.special_tokens)
    given["heads"] = read_heads(given.get("heads"))
    given["layers"] = read_layers(given.get("layers"))
    return Settings(method, **given)
