"""A parser's network as a student: the probabilities and the trees that its scores give."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import softmax

from syntaxlens.methods.decoders.phrases import span_probabilities
from syntaxlens.models.source import Group
from syntaxlens.recipes.fitting import Charts, on_host
from syntaxlens.recipes.parser.network import ParserNetwork
from syntaxlens.recipes.parser.readout import network_of
from syntaxlens.recipes.parser.signals import SignalReader, Signals
from syntaxlens.recipes.scorers import best_tree
from syntaxlens.recipes.unsupervised.file import StudentData
from syntaxlens.trees import Kind, Pairs

# With this added to every span's score, a tree that lacks a span counts for nothing.
_EVERY_SPAN = 50.0


def binary_span_probabilities(scores: Charts) -> Charts:
    """For each span, the share of all binary trees that have it, as they have the most spans."""
    raised = scores.astype(float) - scores.min() + np.ptp(scores) + _EVERY_SPAN
    return span_probabilities(raised).astype(np.float32)


# Each word chooses its governor by itself, as it does when a parser is trained.
PROBABILITIES: dict[Kind, Callable[[Charts], Charts]] = {
    "constituency": binary_span_probabilities,
    "dependency": partial(softmax, axis=1),
}


def beliefs(kind: Kind, scores: Charts, signals: Signals) -> list[Charts]:
    """Each sentence's probabilities of spans or edges. scores: the network's chart."""
    lengths = signals.lengths.tolist()
    return [PROBABILITIES[kind](own[:n, :n]) for own, n in zip(scores, lengths, strict=True)]


def beliefs_of(network: ParserNetwork, signals: Signals) -> list[Charts]:
    return beliefs(network.kind, on_host(network(signals).chart), signals)


def _parse(recipe: StudentData, _: Group, signals: Signals) -> list[Pairs]:
    """The trees with the most spans or edges right in expectation, as one variant at one place."""
    network = network_of(recipe, signals.tokens.device)
    return [best_tree(recipe.kind, own)[None, None] for own in beliefs_of(network, signals)]


def student_reader(recipe: StudentData) -> SignalReader[Pairs]:
    return SignalReader(recipe.network, partial(_parse, recipe))
