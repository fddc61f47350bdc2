"""The `label-free` strategy: add up the heads whose trees agree most with the rest."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import warn
from syntaxlens.methods.decoders.attach import TELLING_LENGTH, is_degenerate
from syntaxlens.recipes.fitting import Charts, Fitting, weighted_sum
from syntaxlens.recipes.scorers import Weights
from syntaxlens.trees import ROOT, Form, Pairs

# These were chosen on English development trees, for BERT-base and RoBERTa-base.
CHOSEN_HEADS = 8
LONGEST_EDGE = 3


def _shared_with_sum(trees: Pairs) -> NDArray[np.float64]:
    """[heads]: how many of each tree's spans the last tree has, which is that of all heads' sum."""
    cells = trees.astype(np.int64) @ (trees.shape[1] + 1, 1)
    shared: NDArray[np.float64] = np.isin(cells[:-1], cells[-1]).sum(1, dtype=float)
    return shared


def _shared_with_others(trees: Pairs) -> NDArray[np.float64]:
    """[heads]: the short edges that a tree shares with the others, beyond chance at their length.

    Plain agreement would pick the many heads that link neighbours, and with long edges those
    that hang everything from one word.
    """
    heads, words, _ = trees.shape
    starts, lengths = trees.min(-1), np.ptp(trees, axis=-1)
    agreement = np.zeros(heads)
    for length in range(1, min(LONGEST_EDGE + 1, words)):
        head, edge = np.nonzero((lengths == length) & (starts != ROOT))
        has = np.zeros((heads, words - length))
        has[head, starts[head, edge]] = 1
        has -= has.mean(1, keepdims=True)
        agreement += (has * (has.sum(0) - has)).sum(1)
    return agreement


def label_free(fitting: Fitting) -> Weights:
    spans = fitting.kind == "constituency"
    features = slice(1 if spans else 2)  # cohesion, or an edge's two directions

    def each_head(own: Charts) -> Charts:
        each: Charts = own[features].sum(0)
        return np.concatenate([each, each.sum(0)[None]]) if spans else each

    shared = _shared_with_sum if spans else _shared_with_others
    with fitting.charts() as charts:
        agreement = sum(map(shared, charts.trees(each_head)), np.zeros(fitting.all_heads))
        chosen = min(CHOSEN_HEADS, max(1, len(agreement) // 2))
        weights = np.zeros(charts.shape, np.float32)
        weights[features, np.argsort(-agreement, kind="stable")[:chosen]] = 1
        trees = list(charts.trees(lambda own: weighted_sum(own, weights)[None]))
    _doubt(trees, "spans" if spans else "undirected")
    return Weights(weights)


def _doubt(trees: Sequence[Pairs], form: Form) -> None:
    """Warn where the chosen heads show position alone; without gold trees, nothing else would."""
    telling = [is_degenerate(tree[0], form) for tree in trees if tree.shape[1] >= TELLING_LENGTH]
    if sum(telling) > len(telling) / 2:
        warn(
            f"{sum(telling)} of this recipe's {len(telling)} longer trees are a star or a chain, "
            "which shows position and not syntax; use the strategy probe, or another model"
        )
