import numpy as np
import pytest
from scipy import stats

from syntaxlens.scoring.pairs import Strata


@pytest.mark.parametrize("right", [0, 7, 20])
def test_one_paradigms_accuracy_has_wilsons_interval(right):
    found = Strata(["a"] * 20).accuracy(np.arange(20) < right)
    low, high = stats.binomtest(right, 20).proportion_ci(method="wilson")
    assert (found.value, found.low, found.high) == pytest.approx((5 * right, 100 * low, 100 * high))


def test_one_paradigms_margin_has_students_interval():
    margins = np.random.default_rng(0).normal(size=9)
    found = Strata(["a"] * 9).interval(margins)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(margins, 0).confidence_interval()
    )


@pytest.mark.parametrize("sizes", [(10, 40, 200), (3,) * 30])
def test_intervals_over_unlike_paradigms_hold_the_truth(sizes):
    random, means = np.random.default_rng(0), np.linspace(-0.5, 2, len(sizes))
    strata = Strata(np.repeat([f"p{at}" for at in range(len(sizes))], sizes).tolist())
    accuracy, held = 100 * stats.norm.cdf(means).mean(), []
    for _ in range(1000):
        margins = random.normal(np.repeat(means, sizes))
        right, margin = strata.accuracy(margins > 0), strata.interval(margins)
        held.append(
            (right.low <= accuracy <= right.high, margin.low <= means.mean() <= margin.high)
        )
    assert np.mean(held, axis=0) == pytest.approx([0.95, 0.95], abs=0.025)


def test_the_halves_split_every_paradigm():
    strata = Strata(list("aaaaaabbbcd"))
    second = strata.halves(0)
    assert (second[:6].sum(), second.sum()) == (3, 5)
    assert second[6:9].sum() in (1, 2)
    assert any((strata.halves(seed) != second).any() for seed in (1, 2))


@pytest.mark.parametrize("changing", [0.02, 0.3])
def test_a_change_of_accuracy_holds_the_truth_also_where_few_pairs_change(changing):
    random, strata = np.random.default_rng(0), Strata(["a"] * 50)
    found = [strata.accuracy_change(random.random(50) > changing, [1] * 50) for _ in range(500)]
    assert np.mean([own.low <= -100 * changing <= own.high for own in found]) > 0.93
    assert strata.accuracy_change([1] * 50, [1] * 50).high == pytest.approx(5.7, abs=0.1)
