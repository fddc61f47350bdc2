"""A task's usual metrics, as percentages (Wang et al. 2019)."""

import numpy as np
from numpy.typing import ArrayLike

from syntaxlens.scoring.bootstrap import RESAMPLES, Interval
from syntaxlens.scoring.counts import FloatArray
from syntaxlens.trees import Metrics


def task_metrics(predicted: ArrayLike, gold: ArrayLike, classes: int) -> Metrics:
    """Accuracy and F1, or with no classes Pearson's and Spearman's correlation.

    F1 is that of the second class where there are two, as for QQP, and else the mean over classes.
    """
    ours, theirs = np.asarray(predicted, dtype=float), np.asarray(gold, dtype=float)
    if not classes:
        once = np.ones((1, len(ours)))
        # Counted from its first value, a constant side is exactly zero.
        pairs = {"pearson": [side[None] - side[0] for side in (ours, theirs)]}
        pairs["spearman"] = [_ranks(side, once) for side in (ours, theirs)]
        return {name: float(_correlation(x, y, once)[0]) for name, (x, y) in pairs.items()}
    scored = [1] if classes == 2 else np.union1d(ours, theirs)
    hits = ours == theirs
    sizes = [(ours == label).sum() + (theirs == label).sum() for label in scored]
    f1 = 2 * np.array([hits[theirs == label].sum() for label in scored]) / np.maximum(sizes, 1)
    return {"accuracy": 100 * float(hits.mean()), "f1": 100 * float(np.mean(f1))}


def majority_baseline(gold: ArrayLike, classes: int) -> Metrics:
    """The metrics of always giving the most frequent answer."""
    values, counts = np.unique(gold, return_counts=True)
    return task_metrics(np.full(counts.sum(), values[counts.argmax()]), gold, classes)


def main_metric(classes: int) -> str:
    return "accuracy" if classes else "spearman"


def beats_guessing(metric: str, score: float, baseline: float, examples: int) -> bool:
    """Whether answers that ignore the text would score so high less than one time in 40.

    For accuracy, that is where Wilson's 95% interval lies above the baseline.
    """
    if metric == "accuracy":
        if (baseline / 100) ** examples >= 1 / 40:  # so few that even a perfect score may be luck
            return False
        standard_error = np.sqrt(baseline * (100 - baseline) / examples)
    else:
        standard_error = 100 / np.sqrt(max(examples - 1, 1))
    return bool(score - baseline > 1.96 * standard_error)


def paired_difference(
    first: ArrayLike, second: ArrayLike, gold: ArrayLike, classes: int
) -> Interval:
    """The main metric of `first` less that of `second`, with a 95% interval over the examples."""
    ours, theirs, true = np.asarray([first, second, gold], dtype=float)
    random, size = np.random.default_rng(0), len(true)
    if classes:
        # A resample matters only by how many examples it has of each gain: -1, 0 and 1.
        gains, counts = np.unique(1.0 * (ours == true) - (theirs == true), return_counts=True)
        draws = random.multinomial(size, counts / size, RESAMPLES)
        value, *resampled = 100 * np.vstack([counts, draws]) @ gains / size
    else:

        def difference(weights: FloatArray) -> FloatArray:
            one, other, target = (_ranks(side, weights) for side in (ours, theirs, true))
            return _correlation(one, target, weights) - _correlation(other, target, weights)

        value, resampled = difference(np.ones((1, size)))[0], []
        for _ in range(RESAMPLES // 50):  # in small lots, to keep memory flat
            draws = random.integers(size, size=(50, size))
            resampled.extend(difference(np.array([np.bincount(r, minlength=size) for r in draws])))
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Interval(float(value), float(low), float(high))


def _ranks(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Each value's rank in each resample; equal values share their mean rank.

    weights: [resamples, examples], how often each example was drawn.
    """
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    up_to = np.cumsum(weights[:, np.argsort(values)], axis=1)[:, np.cumsum(sizes) - 1]
    ranks: FloatArray = up_to - np.diff(up_to, axis=1, prepend=0) / 2
    return ranks[:, group]


def _correlation(first: FloatArray, second: FloatArray, weights: FloatArray) -> FloatArray:
    """For each resample; 0 where one side is constant, and so says nothing about the other."""

    def mean(one: FloatArray, other: FloatArray) -> FloatArray:
        return np.asarray(np.einsum("ij,ij->i", one, other) / weights.shape[1])

    first, second = (side - mean(side, weights)[:, None] for side in (first, second))
    scale = np.sqrt(mean(first * weights, first) * mean(second * weights, second))
    return np.asarray(100 * mean(first * weights, second) / np.where(scale > 0, scale, np.inf))
