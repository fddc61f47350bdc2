"""Every strategy of `fit` by name. Free of torch, as the table of methods is."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from syntaxlens.recipes.features import CHOSEN, PROBED, SUMMED, Features
from syntaxlens.trees import Form, Kind

SIGNALS = ("both", "attention", "hidden")

# What a recipe whose trees are over words can do with punctuation.
RECIPE_PUNCTUATION = ("context", "drop")


@dataclass(frozen=True)
class Strategy:
    """home: `module:name`, in `strategies`, of a function from a `Fitting` to `Weights`.

    supervision: how much gold data it uses. With `none`, plain text will do.
    picks_heads: whether it weighs a few heads, which can be listed, and not all.
    edges: the form of its dependency trees.
    labelled: whether it trains a parser. Its function then gives a network, and not `Weights`.
    projects: whether it trains a projection of hidden states, which its function then gives.
    self_trains: whether it trains a parser's network on the heads' own trees, without labels.
    each_layer: whether it can fit a read-out for each layer.
    """

    home: str
    supervision: str
    help: str
    features: Mapping[Kind, Features] = field(default_factory=lambda: SUMMED)
    picks_heads: bool = True
    edges: Form = "directed"
    labelled: bool = False
    projects: bool = False
    self_trains: bool = False
    each_layer: bool = False

    @property
    def function(self) -> Any:
        return pkgutil.resolve_name(f"syntaxlens.recipes.strategies.{self.home}")

    @property
    def needs_gold(self) -> bool:
        return self.supervision != "none"

    @property
    def weighs_heads(self) -> bool:
        """Such weights stand in the recipe itself, and any others in a file beside it."""
        return not (self.labelled or self.projects or self.self_trains)

    @property
    def signals(self) -> tuple[str, ...]:
        """What it can read, the default first."""
        if self.labelled:
            return SIGNALS
        if self.self_trains:
            return SIGNALS[::-1]
        return ("hidden",) if self.projects else ("attention",)


STRATEGIES = {
    "greedy": Strategy(
        "greedy:greedy", "head choice", "pick a few heads by the gold trees", each_layer=True
    ),
    "probe": Strategy(
        "probe:fit_probe",
        "trained probe",
        "train a linear model on all heads",
        PROBED,
        picks_heads=False,
        each_layer=True,
    ),
    "structural": Strategy(
        "structural:fit_structural",
        "trained probe",
        "train a distance probe on one layer's hidden states",
        picks_heads=False,
        edges="undirected",
        projects=True,
        each_layer=True,
    ),
    "parser": Strategy(
        "parser:fit_parser",
        "trained parser",
        "train a small network that gives labelled trees",
        picks_heads=False,
        labelled=True,
        each_layer=True,
    ),
    "label-free": Strategy(
        "label_free:label_free",
        "none",
        "pick a few heads from plain text",
        CHOSEN,
        edges="undirected",
    ),
    "self-trained": Strategy(
        "self_trained:self_trained",
        "none",
        "train a small network on those heads' trees, from plain text",
        picks_heads=False,
        self_trains=True,
    ),
}
