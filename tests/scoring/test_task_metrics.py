import numpy as np
import pytest
from scipy import stats

from syntaxlens.scoring.task_metrics import majority_baseline, paired_difference, task_metrics


def test_accuracy_and_f1_on_a_worked_example():
    assert task_metrics([1, 1, 0, 0, 0], [1, 0, 1, 1, 0], 2) == {"accuracy": 40, "f1": 40}
    macro = 100 * (2 / 3 + 2 / 3 + 0) / 3
    assert task_metrics([0, 0, 1, 1], [0, 2, 1, 2], 3) == pytest.approx(
        {"accuracy": 50, "f1": macro}
    )


def test_correlations_match_scipy_with_ties():
    ours, gold = np.random.default_rng(0).integers(5, size=(2, 50))
    expected = {
        "pearson": stats.pearsonr(ours, gold)[0],
        "spearman": stats.spearmanr(ours, gold)[0],
    }
    assert task_metrics(ours, gold, 0) == pytest.approx({k: 100 * v for k, v in expected.items()})


def test_the_baseline_always_gives_the_most_frequent_answer():
    assert majority_baseline([0, 0, 0, 1], 2) == {"accuracy": 75, "f1": 0}
    assert majority_baseline([0.5, 2, 2], 0) == {"pearson": 0, "spearman": 0}


def test_the_paired_interval_matches_the_normal_approximation():
    gold, first, second = np.zeros(400), np.arange(400) < 100, np.arange(400) < 140
    error = 196 * np.sqrt(0.1 * 0.9 / 400)
    expected = {"value": 10, "low": 10 - error, "high": 10 + error}
    assert vars(paired_difference(first, second, gold, 2)) == pytest.approx(expected, abs=0.4)
    assert set(vars(paired_difference(first, first, np.arange(400), 0)).values()) == {0}


def test_the_interval_of_a_correlation_matches_scipys_bootstrap():
    random = np.random.default_rng(1)
    gold = random.integers(6, size=120)
    first, second = (gold + random.normal(scale=noise, size=120).round() for noise in (1, 3))

    def difference(*sides, axis):
        one, other, true = (stats.rankdata(side, axis=axis) for side in sides)
        ours, theirs = (stats.pearsonr(side, true, axis=axis)[0] for side in (one, other))
        return 100 * (ours - theirs)

    sides = first, second, gold
    peer = stats.bootstrap(sides, difference, paired=True, method="percentile", random_state=0)
    found = paired_difference(*sides, 0)
    assert found.value == pytest.approx(difference(*sides, axis=0))
    assert (found.low, found.high) == pytest.approx(peer.confidence_interval, abs=1.5)
