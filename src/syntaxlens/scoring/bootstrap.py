"""Intervals by resampling sentences, and a fair score for the best of many heads."""

from dataclasses import dataclass

import numpy as np

from syntaxlens.scoring.counts import Ratio

RESAMPLES = 2000
FOLDS = 5


@dataclass(frozen=True)
class Interval:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def to_dict(self) -> dict[str, float]:
        return {name: round(value, 3) for name, value in vars(self).items()}


def intervals(ratio: Ratio) -> list[Interval]:
    """For each system, the percentile bootstrap over sentences, always with the same seed."""
    random, count = np.random.default_rng(0), len(ratio.wholes)
    samples = []
    for _ in range(RESAMPLES // 50):  # in small lots, to keep memory flat
        draws = random.integers(count, size=(50, count))
        weights = np.array([np.bincount(row, minlength=count) for row in draws], float)
        wholes = weights @ ratio.wholes
        # A resample without the label says nothing about its recall.
        samples.append(100 * (weights @ ratio.parts)[wholes > 0] / wholes[wholes > 0, None])
    drawn = np.concatenate(samples)
    bounds = np.percentile(drawn, (2.5, 97.5), axis=0) if len(drawn) else [ratio.values] * 2
    return [Interval(*map(float, row)) for row in zip(ratio.values, *bounds, strict=True)]


def paired_intervals(after: Ratio, before: Ratio) -> list[Interval]:
    """`after` minus `before` on the same sentences, system by system or all against one."""
    return intervals(Ratio(after.parts - before.parts, after.wholes))


def held_out_best(ratio: Ratio) -> Ratio:
    """Each sentence scored by the system that is best on the folds that it is not in."""
    folds = np.arange(len(ratio.wholes)) % FOLDS
    best = np.array([ratio.parts[folds != fold].sum(0).argmax() for fold in range(FOLDS)])
    return Ratio(np.take_along_axis(ratio.parts, best[folds, None], axis=1), ratio.wholes)
