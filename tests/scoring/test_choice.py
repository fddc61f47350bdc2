"""Intervals after a choice, on simulated scores whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from syntaxlens.scoring.bootstrap import paired_intervals
from syntaxlens.scoring.choice import Margin, best_of, held_out_best, intervals
from syntaxlens.scoring.counts import Ratio

TRIALS = 200


def scores(random, sentences, truths):
    noise = random.normal(0, 0.1, (sentences, len(truths)))
    return Ratio(np.add(truths, noise), np.ones(sentences))


def alone(margins):
    return intervals(margins, [1] * len(margins))


def share_with_zero(found):
    return np.mean([interval.low <= 0 <= interval.high for interval in found])


def test_the_best_of_many_equal_heads_is_no_better_when_held_out():
    noise = Ratio(np.random.default_rng(0).random((400, 300)), np.ones(400))
    assert noise.values.max() > 53.5
    assert held_out_best(noise).values[0] == pytest.approx(50, abs=2.5)


@pytest.mark.parametrize(("heads", "baselines"), [(1, 1), (1, 4), (12, 1), (144, 1)])
def test_heads_that_are_level_with_the_baseline_are_seldom_told_from_it(heads, baselines):
    random = np.random.default_rng(0)
    sides = ([0.5] * heads, [0.5] * baselines)
    margins = [
        Margin.held_out(*(scores(random, 20, side) for side in sides)) for _ in range(TRIALS)
    ]
    assert share_with_zero(alone(margins)) >= 0.93


def test_the_best_of_many_heads_is_seldom_told_from_a_single_head_as_good():
    random = np.random.default_rng(0)
    pairs = [(scores(random, 30, [0.5] * 24), scores(random, 30, [0.5])) for _ in range(TRIALS)]
    fixed = [paired_intervals(best_of(many), one)[0] for many, one in pairs[:50]]
    assert share_with_zero(fixed) < 0.8
    margins = [Margin.change([many], one, same_heads=False) for many, one in pairs]
    assert share_with_zero(alone(margins)) >= 0.93


@pytest.mark.parametrize("others", [0, 143])
@pytest.mark.parametrize("tests", [1, 8])
def test_a_clear_winner_gets_students_interval_with_bonferronis_correction(others, tests):
    random = np.random.default_rng(0)
    heads, baseline = scores(random, 40, [0.7] + [0.3] * others), scores(random, 40, [0.5])
    (found,) = intervals([Margin.held_out(heads, baseline)], [tests])
    paired = stats.ttest_rel(100 * heads.parts[:, 0], 100 * baseline.parts[:, 0])
    low, high = paired.confidence_interval(1 - 0.05 / tests)
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.04 * (high - low))


def test_a_real_lead_is_found_among_many_close_heads():
    random = np.random.default_rng(0)
    heads, baseline = scores(random, 200, [0.56] * 144), scores(random, 200, [0.5])
    (found,) = alone([Margin.held_out(heads, baseline)])
    assert 0 < found.low < 6 < found.high


def test_a_change_that_all_heads_share_is_known_exactly():
    before = scores(np.random.default_rng(0), 30, [0.5] * 12)
    after = Ratio(before.parts + 0.02, before.wholes)
    same, raised = alone([Margin.change([seed], before, True) for seed in (before, after)])
    assert (same.low, same.value, same.high) == pytest.approx((0, 0, 0))
    assert (raised.low, raised.value, raised.high) == pytest.approx((2, 2, 2))
