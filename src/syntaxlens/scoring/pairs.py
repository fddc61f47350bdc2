"""Means over minimal pairs, in which every paradigm weighs the same, and their 95% intervals.

The paradigms are fixed and their pairs are a sample, so each paradigm is a stratum. A bootstrap
would give a paradigm with no wrong pair, or with a single pair, an interval without width.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.counts import FloatArray


class Strata:
    """paradigms: each item's. names: each once, in that order. codes: each item's index there."""

    def __init__(self, paradigms: Sequence[str]) -> None:
        self.names = list(dict.fromkeys(paradigms))
        index = {name: at for at, name in enumerate(self.names)}
        self.codes = np.array([index[name] for name in paradigms])
        self.sizes = np.bincount(self.codes)

    def _means(self, values: FloatArray) -> FloatArray:
        return np.asarray(np.bincount(self.codes, values) / self.sizes)

    def mean(self, values: ArrayLike) -> float:
        return float(self._means(np.asarray(values, float)).mean())

    def _variance(self, values: FloatArray) -> float:
        """Of the mean. A paradigm with one pair is taken to vary as all pairs do."""
        squares = np.bincount(self.codes, (values - self._means(values)[self.codes]) ** 2)
        within = squares / np.maximum(self.sizes - 1, 1)
        variances = np.where(self.sizes > 1, within, values.var(ddof=1))
        return float((variances / self.sizes).sum() / len(self.sizes) ** 2)

    @property
    def _size(self) -> float:
        """So many pairs of equal weight would be as precise."""
        return len(self.sizes) ** 2 / float((1 / self.sizes).sum())

    def interval(self, values: ArrayLike, more_variance: float = 0) -> Interval:
        """Student's. For a paired one, give the differences. One item gives no bounds."""
        values = np.asarray(values, float)
        mean = self.mean(values)
        if len(values) < 2:
            return Interval(mean, -math.inf, math.inf)
        freedom = len(values) - (len(self.sizes) if self.sizes.min() > 1 else 1)
        reach = float(stdtrit(freedom, 0.975)) * math.sqrt(self._variance(values) + more_variance)
        return Interval(mean, mean - reach, mean + reach)

    def accuracy(self, right: NDArray[np.bool_]) -> Interval:
        """In percent. Wilson's, for as many independent pairs as would be equally precise."""
        share, z = self.mean(right), float(ndtri(0.975))
        variance = self._variance(right.astype(float)) if len(self.sizes) > 1 else 0
        size = share * (1 - share) / variance if variance else self._size
        middle = (share + z**2 / (2 * size)) / (1 + z**2 / size)
        reach = z / (size + z**2) * math.sqrt(size * share * (1 - share) + z**2 / 4)
        return Interval(100 * share, 100 * (middle - reach), 100 * (middle + reach)).within(0, 100)

    def accuracy_change(self, after: ArrayLike, before: ArrayLike) -> Interval:
        """In points. after, before: for each pair 1 if it is right, or the share of seeds that are.

        It is as wide as if one more pair had changed each way, so none changing is no certainty.
        """
        changes = 100 * (np.asarray(after, float) - np.asarray(before, float))
        return self.interval(changes, 2 * (100 / self._size) ** 2).within(-100, 100)

    def halves(self, seed: int) -> NDArray[np.bool_]:
        """True for a random half of each paradigm. Odd ones out go to the two halves in turn."""
        shuffled = np.random.default_rng(seed).permutation(len(self.codes))
        order = shuffled[np.argsort(self.codes[shuffled], kind="stable")]
        second = np.zeros(len(order), bool)
        second[order[1::2]] = True
        return second
