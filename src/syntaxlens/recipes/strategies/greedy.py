"""The strategies that choose heads: `greedy` by gold trees, `label-free` by agreement.

Both take each sentence's `recipe.charts` as [features, heads, words, words], with the heads of
all layers in a row, and give the weights [features, heads].
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.errors import warn
from syntaxlens.methods.decoders.attach import TELLING_LENGTH, is_degenerate
from syntaxlens.recipes.scorers import DECODERS
from syntaxlens.scoring.protocol import count_trees, make_scorer
from syntaxlens.trees import ROOT, Form, Kind, Pairs, Progress, Sentence

Charts = NDArray[np.float32]

# These were chosen on English development trees, for BERT-base and RoBERTa-base.
MOST_STEPS = 16
LABEL_FREE_HEADS = 8
LONGEST_EDGE = 3


def _decode(kind: Kind, candidates: Callable[[int], Charts], sentences: int) -> list[Pairs]:
    """candidates: a sentence's scores [systems, words, words], made only when it is its turn."""

    def decode(index: int) -> Pairs:
        scores = candidates(index)
        trees: Pairs = DECODERS[kind](scores[None], np.array(scores.shape[-1:]))[0]
        return trees

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        return list(threads.map(decode, range(sentences)))


def _sum(charts: Charts, weights: Charts) -> Charts:
    used = weights != 0
    total: Charts = (weights[used][:, None, None] * charts[used]).sum(0)
    return total


def _steps(charts: Sequence[Charts], weights: Charts, index: int) -> Charts:
    """The sum so far with each chart added, then with each taken away."""
    each = charts[index].reshape(-1, *charts[index].shape[2:])
    total = _sum(each, weights)
    steps = np.empty((2 * len(each), *total.shape), np.float32)
    np.add(total, each, out=steps[: len(each)])
    np.subtract(total, each, out=steps[len(each) :])
    return steps


def greedy(
    charts: Sequence[Charts], sentences: Sequence[Sentence], kind: Kind, progress: Progress
) -> Charts:
    """Add or subtract the head that raises sentence F1, or UUAS plus UAS, most, until none does."""
    scorer = make_scorer(sentences, "spans" if kind == "constituency" else "directed")
    metrics = ("sentence_f1",) if kind == "constituency" else ("uuas", "uas")
    shape = charts[0].shape[:2]
    weights, best = np.zeros(shape[0] * shape[1], np.float32), -1.0
    for step in range(MOST_STEPS):
        progress("Choosing heads", step, MOST_STEPS)
        trees = _decode(kind, partial(_steps, charts, weights), len(charts))
        counts = count_trees(scorer, sentences, trees)
        scores = np.sum([counts.ratio(metric).values for metric in metrics], axis=0)
        # No step is undone, or the ties of an empty sum could win as right-branching trees.
        scores[np.concatenate([weights < 0, weights > 0])] = -1
        if scores.max() <= best:
            break
        subtracted, chart = divmod(int(scores.argmax()), len(weights))
        weights[chart] += -1 if subtracted else 1
        best = scores.max()
    progress("Choosing heads", MOST_STEPS, MOST_STEPS)
    return weights.reshape(shape)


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


def label_free(charts: Sequence[Charts], kind: Kind) -> Charts:
    """Add up the heads whose trees agree most with the rest."""
    features = slice(1 if kind == "constituency" else 2)  # cohesion, or an edge's two directions

    def own(index: int) -> Charts:
        each: Charts = charts[index][features].sum(0)
        return np.concatenate([each, each.sum(0)[None]]) if kind == "constituency" else each

    shared = _shared_with_sum if kind == "constituency" else _shared_with_others
    agreement = np.sum([shared(trees) for trees in _decode(kind, own, len(charts))], axis=0)
    chosen = min(LABEL_FREE_HEADS, max(1, len(agreement) // 2))
    weights = np.zeros(charts[0].shape[:2], np.float32)
    weights[features, np.argsort(-agreement, kind="stable")[:chosen]] = 1
    _doubt(charts, weights, kind)
    return weights


def _doubt(charts: Sequence[Charts], weights: Charts, kind: Kind) -> None:
    """Warn where the chosen heads show position alone; without gold trees, nothing else would."""
    form: Form = "spans" if kind == "constituency" else "undirected"
    trees = _decode(kind, lambda at: _sum(charts[at], weights)[None], len(charts))
    telling = [is_degenerate(tree[0], form) for tree in trees if tree.shape[1] >= TELLING_LENGTH]
    if sum(telling) > len(telling) / 2:
        warn(
            f"{sum(telling)} of this recipe's {len(telling)} longer trees are a star or a chain, "
            "which shows position and not syntax; use the strategy probe, or another model"
        )
