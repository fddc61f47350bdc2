"""Every method by name, with what it builds, its options, and what it lets the model see.

This module stays free of torch, so that settings can be checked before a model is loaded.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from syntaxlens.trees import Kind

if TYPE_CHECKING:
    from syntaxlens.methods.method import Method

Value = bool | int | float | str


@dataclass(frozen=True)
class Option:
    """Its flag, its key in a study file and its place in a signature all derive from this.

    off: for an option of the decoder, the value that switches it off. A scan then also scores the
        trees without it, as a control.
    """

    name: str
    type: type[Value]
    default: Value = False
    help: str = ""
    choices: tuple[str, ...] = ()
    off: Value | None = None

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"


@dataclass(frozen=True)
class Variant:
    """A method as it was set, or `without` the option of this name."""

    without: str = ""

    @property
    def suffix(self) -> str:
        """What its keys end in, in JSON."""
        return f"_without_{self.without}" if self.without else ""

    def label(self, name: str, form: str = ", without the {}") -> str:
        return name + form.format(self.without) if self.without else name


AS_SET = Variant()


def variant_of(without_bias: bool) -> Variant:
    """From the argument and the key by which users name the one released variant."""
    return Variant("bias") if without_bias else AS_SET


@dataclass(frozen=True)
class Entry:
    """home: `module:name` of the Method, or of a function that makes it from its `options`.

    on_states: its form for hidden states, if it has one.
    """

    kind: Kind
    home: str
    options: tuple[Option, ...] = ()
    punctuation: str = "context"
    special_tokens: bool = True
    reads_word_matrix: bool = True
    on_states: "Entry | None" = None

    def build(self, options: Mapping[str, Value]) -> "dict[Variant, Method]":
        """The method as set, and then its other variants."""
        found = pkgutil.resolve_name(f"syntaxlens.methods.{self.home}")
        methods = {AS_SET: found(**options) if self.options else found}
        for option in self.options:
            if option.off is not None:
                methods[Variant(option.name)] = found(**{**options, option.name: option.off})
        return methods


_BIAS = Option("bias", float, 1.5, "negative favours left-branching", off=0.0)
_MEASURES = "jsd or hellinger; with --signal hidden, l2 (then the default), l1 or cosine"
_MEASURE = Option("measure", str, "jsd", _MEASURES, ("jsd", "hellinger"))
_STATE_MEASURE = Option("measure", str, "l2", _MEASURES, ("l2", "l1", "cosine"))
_REVERSE = Option("reverse", bool, help="a word attends to its dependent")

_DISTANCE = Entry("constituency", "distance:distance", (_BIAS, _MEASURE), "drop", False)

METHODS = {
    "distance": replace(_DISTANCE, on_states=replace(_DISTANCE, options=(_BIAS, _STATE_MEASURE))),
    "closure": Entry("constituency", "closure:CLOSURE"),
    "cohesion": Entry("constituency", "cohesion:COHESION"),
    "split": Entry("constituency", "split:SPLIT", reads_word_matrix=False),
    "arcs": Entry("dependency", "edges:ARCS"),
    "argmax": Entry("dependency", "edges:argmax", (_REVERSE,)),
    "projective": Entry("dependency", "edges:projective", (_REVERSE,)),
    "coattention": Entry("dependency", "edges:COATTENTION", reads_word_matrix=False),
}


def method_options() -> dict[str, Option]:
    """The options of all methods, by name."""
    return {option.name: option for entry in METHODS.values() for option in entry.options}
