"""One system's scores, each with its interval."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.counts import Counts, Ratio, nested


@dataclass(frozen=True)
class Estimates:
    """By metric, its value, its 95% interval unless the sentences are too few, and their number."""

    values: Mapping[str, float]
    intervals: Mapping[str, Interval]
    sentences: Mapping[str, int]

    @classmethod
    def of(cls, *parts: Counts) -> "Estimates":
        """Where two parts have the same metric, the later one counts."""
        ratios = {name: counts.ratio(name) for counts in parts for name in counts.columns}
        values = {name: float(ratio.values[0]) for name, ratio in ratios.items()}
        sentences = {name: len(ratio.wholes) for name, ratio in ratios.items()}
        intervals = {name: own for name, ratio in ratios.items() if (own := interval_of(ratio))}
        return cls(values, intervals, sentences)

    def intervals_to_dict(self) -> dict[str, object]:
        ends = {name: {"low": own.low, "high": own.high} for name, own in self.intervals.items()}
        return nested(ends)


def interval_of(ratio: Ratio) -> Interval | None:
    """The sentences are sorted, so that the order in which they were counted changes no draw."""
    # SciPy is slow to import, and `inspect` comes through this module.
    from syntaxlens.scoring.choice import FEWEST_SENTENCES, Margin, intervals

    if len(ratio.wholes) < FEWEST_SENTENCES:
        return None
    ordered = ratio.on(np.lexsort((ratio.parts[:, 0], ratio.wholes)))
    (interval,) = intervals([Margin.held_out(ordered)], [1])
    return interval.within(0, 100)
