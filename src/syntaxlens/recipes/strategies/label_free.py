"""The `label-free` strategy: a few heads, chosen by how they agree beyond position."""

import numpy as np
from numpy.typing import NDArray

from syntaxlens.recipes.features import CHOSEN, SHARP
from syntaxlens.recipes.fitting import Fitting
from syntaxlens.recipes.scorers import Weights
from syntaxlens.recipes.unsupervised.agreement import Table, in_all
from syntaxlens.recipes.unsupervised.attention import KeptAttention, strengths, wanted_attention
from syntaxlens.recipes.unsupervised.teacher import OF_ENDS, Teacher

# How many weights a dependency recipe may have. Chosen on development trees.
MOST_WEIGHTS = 16


def label_free(fitting: Fitting) -> Weights:
    with fitting.kept_together(wanted_attention(fitting)) as (file,):
        teacher = Teacher.of(fitting.kind, KeptAttention.of(fitting, file), fitting.sentences)
        teacher.doubt()
        weigh = _span_weights if fitting.kind == "constituency" else _edge_weights
        return Weights(weigh(teacher), agreement=teacher.agreement)


def _span_weights(teacher: Teacher) -> NDArray[np.float32]:
    """The teacher's own chart, scaled so that a head's `sharp cohesion` has the weight 1."""
    features = CHOSEN["constituency"].of_heads
    phrases, ahead = list(teacher.phrases.heads), list(teacher.ahead.heads)
    weights = np.zeros((len(features), teacher.kept.heads), np.float32)
    weights[features.index(SHARP), phrases] = 1
    weights[features.index("end to end"), ahead] = OF_ENDS * len(phrases) / max(1, len(ahead))
    return weights


def _edge_weights(teacher: Teacher) -> NDArray[np.float32]:
    """The teacher's chart needs word counts, so a few heads are fitted to its trees instead."""
    sentences = range(len(teacher.kept.word_counts))
    products = in_all(_products(teacher, sentence) for sentence in sentences)
    weights = forward_selection(products[:-1, :-1], products[-1, :-1], MOST_WEIGHTS)
    return (weights / (np.abs(weights).max() or 1)).astype(np.float32).reshape(2, -1)


def _products(teacher: Teacher, sentence: int) -> Table:
    """Between every head's `to governor`, every head's `to dependent`, and the teacher's tree.

    Each is taken over all edges, less its mean over the dependent's possible governors.
    """
    links = strengths(teacher.kept.attention(sentence))
    words = links.shape[-1]
    tree = teacher.tree(sentence)[:, :1] == np.arange(words)
    charts = np.concatenate([links, links.swapaxes(1, 2), tree[None]])
    edges = charts[:, ~np.eye(words, dtype=bool)].reshape(len(charts), words, words - 1)
    centred = (edges - edges.mean(2, keepdims=True)).reshape(len(charts), -1)
    products: Table = centred @ centred.T
    return products


def forward_selection(products: Table, with_target: Table, most: int) -> Table:
    """Least squares with few features: each step takes the one that lowers the error most.

    products: [features, features]. with_target: [features], each one's product with the target.
    """
    chosen: list[int] = []
    left, wanted = products.copy(), with_target.copy()  # what the chosen ones do not explain
    for _ in range(most):
        is_new = left.diagonal() > 1e-4 * products.diagonal() + 1e-9
        gains = np.where(is_new, wanted**2 / left.diagonal().clip(min=1e-9), 0)
        if not gains.any():
            break
        best = int(gains.argmax())
        chosen.append(best)
        along = left[best] / left[best, best]
        left, wanted = left - np.outer(along, left[best]), wanted - along * wanted[best]
    weights = np.zeros(len(products))
    weights[chosen] = np.linalg.solve(products[np.ix_(chosen, chosen)], with_target[chosen])
    return weights
