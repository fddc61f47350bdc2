"""Intervals by resampling sentences, and a fair score for the best of many heads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from syntaxlens.scoring.counts import FloatArray, Ratio

RESAMPLES = 2000
FOLDS = 5


@dataclass(frozen=True)
class Interval:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def rounded(self) -> "Interval":
        return Interval(round(self.value, 3), round(self.low, 3), round(self.high, 3))

    def __str__(self) -> str:
        return f"{self.value:+z.2f} [{self.low:+z.2f}, {self.high:+z.2f}]"


def intervals_of_all(ratios: Sequence[Ratio]) -> list[list[Interval]]:
    """For each ratio and system, the percentile bootstrap over sentences, with a fixed seed."""
    random, count = np.random.default_rng(0), len(ratios[0].wholes)
    samples: list[list[FloatArray]] = [[] for _ in ratios]
    for _ in range(RESAMPLES // 100):  # in small lots, to keep memory flat
        draws = random.integers(count, size=(100, count))
        weights = np.array([np.bincount(row, minlength=count) for row in draws], float)
        for ratio, drawn in zip(ratios, samples, strict=True):
            wholes = weights @ ratio.wholes
            # A resample without the label says nothing about its recall.
            drawn.append(100 * (weights @ ratio.parts)[wholes > 0] / wholes[wholes > 0, None])

    found = []
    for ratio, values in zip(ratios, map(np.concatenate, samples), strict=True):
        bounds = np.percentile(values, (2.5, 97.5), axis=0) if len(values) else [ratio.values] * 2
        rows = zip(ratio.values, *bounds, strict=True)
        found.append([Interval(*map(float, row)) for row in rows])
    return found


def paired_intervals(after: Ratio, before: Ratio) -> list[Interval]:
    """`after` minus `before` on the same sentences, system by system or all against one."""
    return intervals_of_all([Ratio(after.parts - before.parts, after.wholes)])[0]


def held_out_best(ratio: Ratio) -> Ratio:
    """Each sentence scored by the system that is best on the folds that it is not in."""
    folds = np.arange(len(ratio.wholes)) % FOLDS
    best = np.array([ratio.parts[folds != fold].sum(0).argmax() for fold in range(FOLDS)])
    return Ratio(np.take_along_axis(ratio.parts, best[folds, None], axis=1), ratio.wholes)
