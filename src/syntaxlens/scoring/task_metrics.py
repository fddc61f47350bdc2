"""A task's usual metrics, as percentages (Wang et al. 2019)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from syntaxlens.scoring.bootstrap import RESAMPLES


def task_metrics(predicted: ArrayLike, gold: ArrayLike, classes: int) -> dict[str, float]:
    """Accuracy and F1, or with no classes Pearson's and Spearman's correlation.

    F1 is that of the second class where there are two, as for QQP, and else the mean over classes.
    """
    ours, theirs = np.asarray(predicted, dtype=float), np.asarray(gold, dtype=float)
    if not classes:
        return {
            "pearson": _correlation(ours, theirs),
            "spearman": _correlation(_ranks(ours), _ranks(theirs)),
        }
    scored = [1] if classes == 2 else np.union1d(ours, theirs)
    hits = ours == theirs
    f1 = [
        2 * hits[theirs == label].sum() / max((ours == label).sum() + (theirs == label).sum(), 1)
        for label in scored
    ]
    return {"accuracy": 100 * float(hits.mean()), "f1": 100 * float(np.mean(f1))}


def majority_baseline(gold: ArrayLike, classes: int) -> dict[str, float]:
    """The metrics of always giving the most frequent answer."""
    values, counts = np.unique(gold, return_counts=True)
    return task_metrics(np.full(counts.sum(), values[counts.argmax()]), gold, classes)


def main_metric(classes: int) -> str:
    return "accuracy" if classes else "spearman"


def paired_difference(
    first: ArrayLike, second: ArrayLike, gold: ArrayLike, classes: int, resamples: int = RESAMPLES
) -> dict[str, float]:
    """The main metric of `first` less that of `second`, with a 95% interval over the examples."""
    answers = np.asarray([first, second, gold], dtype=float)

    def difference(drawn: NDArray[np.float64]) -> float:
        if classes:
            hits = (drawn[:2] == drawn[2]).mean(axis=1)
            return 100 * float(hits[0] - hits[1])
        ours, theirs, true = _ranks(drawn)
        return _correlation(ours, true) - _correlation(theirs, true)

    random, size = np.random.default_rng(0), answers.shape[1]
    draws = [difference(answers[:, random.integers(size, size=size)]) for _ in range(resamples)]
    low, high = np.percentile(draws, [2.5, 97.5])
    return {"value": difference(answers), "low": float(low), "high": float(high)}


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    from scipy.stats import rankdata  # slow to import, and only numbers need it

    return np.asarray(rankdata(values, axis=-1))


def _correlation(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """0 where one side is constant, and so says nothing about the other."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    return 100 * float(np.corrcoef(first, second)[0, 1])
