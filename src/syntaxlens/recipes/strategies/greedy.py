"""The `greedy` strategy: choose heads one at a time, by the gold trees."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from syntaxlens.recipes.fitting import Charts, Fitting, KeptCharts, weighted_sum
from syntaxlens.recipes.scorers import Weights
from syntaxlens.scoring.corpus import Scorer, count_all, make_scorer
from syntaxlens.trees import Sentence

# Chosen on English development trees, for BERT-base and RoBERTa-base.
MOST_STEPS = 16


def _steps(weights: Charts, charts: Charts) -> Charts:
    """The sum so far with each chart added, then with each taken away."""
    total = weighted_sum(charts, weights)
    steps = np.empty((2, *charts.shape), np.float32)
    np.add(total, charts, out=steps[0])
    np.subtract(total, charts, out=steps[1])
    return steps.reshape(-1, *total.shape)


def _scores(
    charts: KeptCharts, weights: Charts, sentences: Sequence[Sentence], scorer: Scorer
) -> NDArray[np.float64]:
    """For each of the `_steps`, sentence F1, or UUAS plus UAS."""
    metrics = ("sentence_f1",) if charts.kind == "constituency" else ("uuas", "uas")
    parts, wholes = np.zeros((len(metrics), 2 * weights.size)), np.zeros((len(metrics), 1))
    for lot, trees in charts.decode(partial(_steps, weights)):
        (counts,) = count_all(scorer, sentences[lot], [trees], baselines=False)
        for row, ratio in enumerate(map(counts.ratio, metrics)):
            parts[row] += ratio.parts.sum(0)
            wholes[row] += ratio.wholes.sum()
    scores: NDArray[np.float64] = (100 * parts / np.maximum(wholes, 1)).sum(0)
    return scores


def greedy(fitting: Fitting) -> Weights:
    """Add or subtract the head that raises the score most, until none does."""
    sentences, progress = fitting.sentences, fitting.progress
    scorer = make_scorer(sentences, "spans" if fitting.kind == "constituency" else "directed")
    with fitting.charts() as charts:
        weights, best = np.zeros(charts.shape, np.float32), -1.0
        for step in range(MOST_STEPS):
            progress("Choosing heads", step, MOST_STEPS)
            scores = _scores(charts, weights, sentences, scorer)
            # No step is undone, or the ties of an empty sum could win as right-branching trees.
            scores[np.concatenate([weights < 0, weights > 0], axis=None)] = -1
            if scores.max() <= best:
                break
            subtracted, chart = divmod(int(scores.argmax()), weights.size)
            weights.flat[chart] += -1 if subtracted else 1
            best = scores.max()
    progress("Choosing heads", MOST_STEPS, MOST_STEPS)
    return Weights(weights)
