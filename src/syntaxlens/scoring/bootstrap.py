"""Intervals by resampling sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from syntaxlens.scoring.counts import FloatArray, Ratio
from syntaxlens.scoring.rounding import for_json

RESAMPLES = 2000


@dataclass(frozen=True)
class Interval:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def rounded(self) -> "Interval":
        """For a decision, which must agree with the JSON and ignore noise; not for showing."""
        return Interval(*for_json([self.value, self.low, self.high]))

    def within(self, lowest: float, highest: float) -> "Interval":
        # Adding zero turns -0.0, which would be printed so, into 0.0.
        return Interval(self.value, max(self.low, lowest) + 0.0, min(self.high, highest) + 0.0)

    def __str__(self) -> str:
        return f"{self.value:+z.2f} [{self.low:+z.2f}, {self.high:+z.2f}]"


def resample(ratios: Sequence[Ratio]) -> list[FloatArray]:
    """Each ratio's values [resamples, systems] on the same seeded draws of sentences."""
    random, count = np.random.default_rng(0), len(ratios[0].wholes)
    columns = np.column_stack([part for ratio in ratios for part in (ratio.wholes, ratio.parts)])
    lots = []
    for _ in range(RESAMPLES // 100):  # in small lots, to keep memory flat
        draws = random.integers(count, size=(100, count))
        weights = np.array([np.bincount(row, minlength=count) for row in draws], float)
        lots.append(weights @ columns)
    ends = np.cumsum([1 + ratio.parts.shape[1] for ratio in ratios])
    drawn = []
    for ratio, sums in zip(ratios, np.hsplit(np.concatenate(lots), ends[:-1]), strict=True):
        some = sums[sums[:, 0] > 0]  # a resample without the label says nothing about its recall
        drawn.append(100 * some[:, 1:] / some[:, :1] if len(some) else ratio.values[None])
    return drawn


def paired_intervals(after: Ratio, before: Ratio) -> list[Interval]:
    """`after` minus `before` on the same sentences, system by system, by percentile bootstrap.

    For systems that were named beforehand. For the best of several, see `choice.py`.
    """
    change = Ratio(after.parts - before.parts, after.wholes)
    lows, highs = np.percentile(resample([change])[0], (2.5, 97.5), axis=0)
    return [Interval(*map(float, row)) for row in zip(change.values, lows, highs, strict=True)]
