"""Every choice that can change a scan's numbers, checked and with its defaults filled in."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import product
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from syntaxlens.corpora.files import normalize
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.methods.table import METHODS, Entry, Option, Value, method_options
from syntaxlens.models.source import Framing
from syntaxlens.scoring.corpus import PROTOCOLS
from syntaxlens.store.files import typed
from syntaxlens.trees import VIEWS, Head, Kind, parse_heads

PUNCTUATION = ("drop", "context", "keep")
SPACINGS = ("spaced", "original")
# What is read of a model, with its name in words.
SIGNALS = {
    "attention": "attention",
    "hidden": "hidden states",
    "both": "attention and hidden states",
}
# The options that every method has, beside `heads` and `layers`.
SHARED_OPTIONS = {
    option.name: option
    for option in (
        Option("signal", str, choices=tuple(SIGNALS)),
        Option("view", str, choices=VIEWS),
        Option("pooling", str, choices=("sum", "mean")),
        Option("punctuation", str, choices=PUNCTUATION),
        Option("special_tokens", bool),
        Option("prefix", str),
        Option("source_language", str),
        Option("spacing", str, choices=SPACINGS),
        Option("protocol", str, choices=PROTOCOLS),
        Option("subtypes", bool),
        Option("limit", int),
    )
}
# Those that say how trees are scored, and not how they are built.
SCORING = ("protocol", "subtypes", "limit")
# Those that a recipe leaves open.
BESIDE_A_RECIPE = (*SCORING, "source_language")

# Version 1 of a run has these keys for every method, with null where it has no such option.
_ALWAYS_WRITTEN = ("bias", "measure", "reverse")

_ALLOWED: dict[type, Any] = {bool: (bool, np.bool_), int: (Integral,), float: (Real,), str: (str,)}
TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}

# Options by name as users give them, where None asks for the default.
Options = Mapping[str, Any]

# Heads or layers as users give them: "7.9,9.3" or [(7, 9), "9.3"]; "0-3,7", 7 or range(4).
HeadNames = str | Sequence[str | tuple[int, int]]
LayerNumbers = str | int | Iterable[int]


@dataclass(frozen=True)
class Settings:
    """No `heads` or `layers` means all.

    options: the method's own.
    recipe: the hash of the recipe that stands in for a method, if one does.
    supervision: how much gold data chose each result: `none`, `head choice`, `trained probe`
        or `trained parser`.
    signal: `attention`, `hidden` or `both`. None for what the first release could read, which is
        attention, so that its signatures stay.
    """

    method: str
    view: str = "heads"
    heads: tuple[Head, ...] = ()
    layers: tuple[int, ...] = ()
    options: Mapping[str, Value] = field(default_factory=dict)
    pooling: str = "sum"
    punctuation: str = "context"
    special_tokens: bool | None = True
    prefix: str = ""
    source_language: str | None = None
    spacing: str = "spaced"
    protocol: str = "standard"
    subtypes: bool = False
    limit: int | None = None
    recipe: str | None = None
    supervision: str = "none"
    signal: str | None = None

    @property
    def framing(self) -> Framing:
        special = bool(self.special_tokens)
        return Framing(self.punctuation, special, self.prefix, self.source_language, self.spacing)

    def to_dict(self) -> dict[str, object]:
        """Flat: the method's options stand among the others."""
        lists = {"heads": list(map(str, self.heads)), "layers": list(self.layers)}
        flat: dict[str, object] = {}
        own = {**dict.fromkeys(_ALWAYS_WRITTEN), **self.options}
        for name, value in (vars(self) | lists).items():
            flat |= own if name == "options" else {name: value}
        if self.source_language is None:  # as in the runs of version 1, which lack the key
            flat.pop("source_language", None)
        if self.signal is None:
            flat.pop("signal", None)
        if self.spacing == "spaced":
            flat.pop("spacing", None)
        return flat

    @classmethod
    def from_dict(cls, data: Options) -> "Settings":
        names = {item.name for item in fields(cls)}
        shared = {name: value for name, value in data.items() if name in names}
        own = {name: data[name] for name in data if name not in names and data[name] is not None}
        return typed(shared | {"heads": read_heads(data["heads"]), "options": own}, cls)

    def __str__(self) -> str:
        def spell(name: str, value: object) -> str:
            if isinstance(value, list):
                return ",".join(map(str, value)) or "all"
            if name == "source_language":
                return str(value)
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


def _checked(option: Option, value: Any) -> Value:
    """As a plain value. A "false" must never pass for True."""
    if option.choices:
        check_choice(option.name, value, option.choices)
    if not isinstance(value, _ALLOWED[option.type]):
        raise SyntaxlensError(f"{option.name} is {value!r}; give {TYPE_NAMES[option.type]}")
    if option.type is float and not math.isfinite(value):
        raise SyntaxlensError(f"{option.flag} must be a finite number, such as {option.default}")
    return normalize(value) if option.type is str else option.type(value)


def checked(options: Options) -> Options:
    """The options that are not None, those that every method has being checked."""
    given = {name: value for name, value in options.items() if value is not None}
    return given | {n: _checked(SHARED_OPTIONS[n], given[n]) for n in given if n in SHARED_OPTIONS}


def option_names() -> list[str]:
    return ["heads", "layers", *SHARED_OPTIONS, *method_options()]


def all_options(
    named: Options, options: Options | None, known: Sequence[str], arguments: Sequence[str]
) -> Options:
    """Those given by name, and those in the argument `options`. arguments: the call's others."""
    if not isinstance(options, Mapping | None):
        raise SyntaxlensError(f'options is {options!r}; give a dict, such as {{"bias": 0}}')
    for name in named:
        check_choice("option", name, [*arguments, *known])
    for name in options or ():
        check_choice("option", name, known)
        if named.get(name) is not None:
            raise SyntaxlensError(f"{name} is given both by name and in options; give it once")
    return {**named, **(options or {})}


def default_method(kind: Kind, view: str | None) -> str:
    """The method that the view's paper pairs with it."""
    if view == "rollout":
        return "split" if kind == "constituency" else "coattention"
    return "distance" if kind == "constituency" else "arcs"


def _on_states(method: str, entry: Entry, given: Options) -> Entry:
    """The method's form for hidden states, if it has one and the options suit it."""
    if given["signal"] == "both":
        raise SyntaxlensError("a method reads one signal; use --signal attention or hidden")
    if entry.on_states is None:
        able = " or ".join(name for name, other in METHODS.items() if other.on_states)
        raise SyntaxlensError(f"{method} reads attention alone; for hidden states use {able}")
    unsuitable = {"heads": given.get("heads"), "view": given.get("view", "layers") != "layers"}
    for name, is_set in (unsuitable | {"pooling": given.get("pooling") == "mean"}).items():
        if is_set:
            problem = "a layer has one hidden state for each word, the mean of its pieces'"
            raise SyntaxlensError(f"{problem}; with --signal hidden, leave out --{name}")
    return entry.on_states


def _refuse_choices_for_states(entry: Entry, given: Options) -> None:
    for option in entry.on_states.options if entry.on_states else ():
        if option not in entry.options and given.get(option.name) in option.choices:
            problem = f"{option.flag} {given[option.name]} is for hidden states"
            raise SyntaxlensError(f"{problem}; add --signal hidden")


def make_settings(
    kind: Kind, method: str | None, options: Options, entry: Entry | None = None
) -> Settings:
    """entry: stands in for the table's, for a method that is not in it."""
    given = checked(options)
    hidden = given.get("signal", "attention") != "attention"
    if hidden and kind == "dependency":
        advice = "use `fit --strategy structural`, and give its file as --recipe"
        raise SyntaxlensError(f"no method builds dependency trees from hidden states; {advice}")
    method = method or default_method(kind, None if hidden else given.get("view"))
    if entry is None:
        check_choice("method", method, METHODS)
        entry = METHODS[method]
    if entry.kind != kind:
        fitting = ", ".join(name for name, other in METHODS.items() if other.kind == kind)
        raise SyntaxlensError(f"{method} builds {entry.kind} trees; for {kind} trees use {fitting}")
    if hidden:
        entry, given = _on_states(method, entry, given), {**given, "view": "layers"}
    else:
        _refuse_choices_for_states(entry, given)
        given = {name: value for name, value in given.items() if name != "signal"}

    own = {item.name: _checked(item, given.get(item.name, item.default)) for item in entry.options}
    for name in given:
        check_choice("option", name, option_names())
        if name not in own and (foreign := method_options().get(name)):
            raise SyntaxlensError(f"{method} has no option {foreign.flag}; leave it out")
    if given.get("pooling") == "mean" and not entry.reads_word_matrix:
        raise SyntaxlensError(f"{method} reads pieces, not words; leave --pooling out")
    defaults = Settings(method, punctuation=entry.punctuation, special_tokens=entry.special_tokens)
    heads, layers = read_heads(given.get("heads")), read_layers(given.get("layers"))
    shared = {name: value for name, value in given.items() if name in SHARED_OPTIONS}
    return replace(defaults, heads=heads, layers=layers, options=own, **shared)


def settings_grid(
    kind: Kind, methods: Sequence[str], views: Sequence[str], recipe: str | None, options: Options
) -> list[Options]:
    """Every method with every view, then the recipe. An option goes to the methods that have it."""
    if recipe is not None and not methods and not views:
        return [{"recipe": recipe, "options": options}]
    owned = {key: {item.name for item in METHODS[key].options} for key in methods if key in METHODS}
    claimed = set[str]().union(*owned.values())
    grid: list[Options] = []
    for method, view in product(dict.fromkeys(methods) or [None], dict.fromkeys(views) or [None]):
        foreign = claimed - owned.get(method or "", claimed)
        own = {"view": view} | {key: value for key, value in options.items() if key not in foreign}
        make_settings(kind, method, own)
        grid.append({"method": method, "options": own})
    if recipe is not None:
        grid.append({"recipe": recipe, **{name: options.get(name) for name in BESIDE_A_RECIPE}})
    return grid
