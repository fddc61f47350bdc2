"""How far heads' trees agree beyond position, and the team of heads that agrees best."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from syntaxlens.trees import ROOT, Pairs

Table = NDArray[np.float64]
Heads = NDArray[np.intp]

# Longer edges are shared mostly by heads that hang everything from one word.
LONGEST_EDGE = 3


def _shared(trees: int, tree: Heads, start: Heads, length: Heads, words: int) -> Table:
    """[trees, trees]: the items that two trees share, less those expected at each length.

    tree, start, length: of each item, a span or an edge, which lies within so many words.
    Trees with a and b items of a length that has p places share a × b / p of them by chance.
    """
    _, item = np.unique(start * words + length, return_inverse=True)
    has = np.zeros((trees, item.max(initial=-1) + 1))
    has[tree, item] = 1
    counts = np.zeros((trees, words))
    np.add.at(counts, (tree, length), 1)
    shared: Table = has @ has.T - counts / (words - np.arange(words)) @ counts.T
    return shared


def shared_spans(trees: Pairs) -> Table:
    """trees: [heads, words, 2]. A span at either end of the sentence may come of position alone."""
    heads, words, _ = trees.shape
    starts, ends = trees.astype(np.intp).transpose(2, 0, 1)
    head, row = inner = np.nonzero((starts > 0) & (ends < words))
    return _shared(heads, head, starts[inner] - 1, (ends - starts - 1)[head, row], words - 2)


def shared_edges(trees: Pairs) -> Table:
    """trees: [heads, words, 2]. Direction does not count."""
    heads, words, _ = trees.shape
    starts, lengths = trees.min(-1).astype(np.intp), np.ptp(trees, axis=-1).astype(np.intp)
    short = np.nonzero((starts != ROOT) & (lengths <= LONGEST_EDGE))
    return _shared(heads, short[0], starts[short], lengths[short], words)


def in_all(tables: Iterable[Table]) -> Table:
    return sum(tables, np.zeros(()))


@dataclass(frozen=True)
class Team:
    """agreement: the mean correlation between two of these heads' trees, beyond position."""

    heads: tuple[int, ...] = ()
    agreement: float = 0.0

    @classmethod
    def of(cls, heads: Heads, shared: Table, most: int) -> "Team":
        """Those that weigh most in the first eigenvector. shared: [heads, heads], between these.

        So a head counts if it agrees with heads that count, and its own variance does not help it.
        """
        if len(heads) < 2:
            return cls(tuple(heads.tolist()))
        own = shared.diagonal()
        weights = np.linalg.eigh(shared - np.diag(own))[1][:, -1]
        weights = weights if weights.sum() >= 0 else -weights
        best = np.argsort(-weights, kind="stable")[:most]
        best = best[weights[best] >= weights.max() / 2]
        spread = np.sqrt(own[best].clip(min=1e-9))
        correlations = shared[np.ix_(best, best)] / spread / spread[:, None]
        pairs = correlations[np.triu_indices(len(best), 1)]
        return cls(
            tuple(heads[best].tolist()), round(float(pairs.mean()), 3) if len(pairs) else 0.0
        )
