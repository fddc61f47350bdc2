"""Intervals for the best of many systems, when the sentences that score it also choose it.

The figure in question is the true score of our best system less that of their best. It is no
lower than ours would be against any one of their contenders, had the luckiest of our contenders
won. Its upper bound is the same with the sides exchanged. docs/methods.md gives the coverage.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from syntaxlens.scoring.bootstrap import Interval, resample
from syntaxlens.scoring.counts import FloatArray, Ratio

FOLDS = 5
FEWEST_SENTENCES = 20  # with fewer, a bootstrap interval is far too narrow
_TAIL = 0.025
_CLOSE = 2.5  # standard errors: a system this near to the best one may truly be the best


def best_of(ratio: Ratio) -> Ratio:
    return ratio.of(int(ratio.values.argmax()))


def held_out_best(ratio: Ratio) -> Ratio:
    """Each sentence scored by the system that is best on the folds that it is not in."""
    folds = np.arange(len(ratio.wholes)) % FOLDS
    best = np.array([ratio.parts[folds != fold].sum(0).argmax() for fold in range(FOLDS)])
    return Ratio(np.take_along_axis(ratio.parts, best[folds, None], axis=1), ratio.wholes)


def testable(ratio: Ratio) -> bool:
    return bool(np.count_nonzero(ratio.wholes) >= FEWEST_SENTENCES)


def _contenders(ratio: Ratio) -> list[int]:
    """The systems that these sentences cannot tell from the best one."""
    behind = Ratio(best_of(ratio).parts - ratio.parts, ratio.wholes)
    residuals = behind.parts - np.outer(ratio.wholes, behind.values / 100)
    standard_errors = np.linalg.norm(residuals, axis=0)
    close: list[int] = np.flatnonzero(behind.parts.sum(0) <= _CLOSE * standard_errors).tolist()
    return close


@dataclass(frozen=True)
class _Contest:
    """The contenders of two sides.

    twins: where both sides are the same heads, each contender's own change; else no system.
    """

    ours: Ratio
    theirs: Ratio
    twins: Ratio

    @classmethod
    def between(cls, ours: Ratio, theirs: Ratio, same_heads: bool = False) -> "_Contest":
        own, other = _contenders(ours), _contenders(theirs)
        both = sorted({*own, *other}) if same_heads else []
        columns = ours.parts[:, own], theirs.parts[:, other]
        twins = ours.parts[:, both] - theirs.parts[:, both]
        return cls(*(Ratio(parts, ours.wholes) for parts in (*columns, twins)))


@dataclass(frozen=True)
class Margin:
    """A figure that follows a choice. contests: the choice, once for each training seed."""

    reported: Ratio
    contests: Sequence[_Contest]

    @classmethod
    def held_out(cls, heads: Ratio, baselines: Ratio | None = None) -> "Margin":
        """The cross-validated score of the best head, less that of the best baseline if any."""
        baselines = baselines or Ratio(np.zeros((len(heads.wholes), 1)), heads.wholes)
        gain = held_out_best(heads).parts - best_of(baselines).parts
        return cls(Ratio(gain, heads.wholes), [_Contest.between(heads, baselines)])

    @classmethod
    def change(cls, seeds: Sequence[Ratio], base: Ratio, same_heads: bool) -> "Margin":
        """The mean over seeds of the best head's score, less that of the base's best head."""
        gain = np.mean([best_of(seed).parts for seed in seeds], axis=0) - best_of(base).parts
        contests = [_Contest.between(seed, base, same_heads) for seed in seeds]
        return cls(Ratio(gain, base.wholes), contests)

    @property
    def ratios(self) -> list[Ratio]:
        sides = [(contest.ours, contest.theirs, contest.twins) for contest in self.contests]
        return [self.reported, *(ratio for three in sides for ratio in three)]


def intervals(margins: Sequence[Margin], tests: Sequence[int]) -> list[Interval]:
    """tests: for each margin, the number of intervals that must hold together with 95% chance."""
    drawn = iter(resample([ratio for margin in margins for ratio in margin.ratios]))
    return [_interval(margin, count, drawn) for margin, count in zip(margins, tests, strict=True)]


def _interval(margin: Margin, tests: int, drawn: Iterator[FloatArray]) -> Interval:
    """drawn: gives the resampled values of `margin.ratios`, in their order."""
    bounds = _Bounds.of(margin.reported, tests)
    reported, winners, allowances = next(drawn), [], []
    for contest in margin.contests:
        ours, theirs = (_Side(side.values, next(drawn)) for side in (contest.ours, contest.theirs))
        twins = next(drawn)
        low, high = bounds.after_choice(ours, theirs), -bounds.after_choice(theirs, ours)
        if twins.size:
            # The best score changes by no less than the old best head, and no more than the new.
            low, high = max(low, bounds.lower(twins)), min(high, bounds.upper(twins))
        winners.append(ours.winner - theirs.winner)
        allowances.append((low - bounds.lower(winners[-1]), high - bounds.upper(winners[-1])))

    # Seeds share their sentences, so their winners are averaged within each resample.
    mean_winner, (below, above) = np.mean(winners, axis=0), np.mean(allowances, axis=0)
    low = min(bounds.lower(reported), bounds.lower(mean_winner) + below)
    high = max(bounds.upper(reported), bounds.upper(mean_winner) + above)
    return Interval(float(margin.reported.values[0]), float(low), float(high))


@dataclass(frozen=True)
class _Side:
    """values: [contenders]. drawn: [resamples, contenders]."""

    values: FloatArray
    drawn: FloatArray

    @property
    def winner(self) -> FloatArray:
        return self.drawn[:, [self.values.argmax()]]


@dataclass(frozen=True)
class _Bounds:
    """Percentiles of resampled values [resamples, systems], moved outwards by a factor."""

    stretch: float

    @classmethod
    def of(cls, ratio: Ratio, tests: int) -> "_Bounds":
        """The factor makes up for few sentences (Hesterberg 2015) and many tests (Bonferroni)."""
        count = max(int(np.count_nonzero(ratio.wholes)), 2)
        quantile = stdtrit(count - 1, _TAIL / tests)
        return cls(np.sqrt(count / (count - 1)) * quantile / ndtri(_TAIL))

    def lower(self, drawn: FloatArray) -> float:
        """The lowest of the systems' lower bounds."""
        centre, percentile = drawn.mean(0), np.percentile(drawn, 100 * _TAIL, axis=0)
        return float(np.min(centre + self.stretch * (percentile - centre)))

    def upper(self, drawn: FloatArray) -> float:
        return -self.lower(-drawn)

    def after_choice(self, ours: _Side, theirs: _Side) -> float:
        """A lower bound for our best less their best, with our contenders taken to be level."""
        largest_fall = (ours.values - ours.drawn).max(1, keepdims=True)
        return self.lower(ours.values.max() - largest_fall - theirs.drawn)
