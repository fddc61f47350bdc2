"""The `greedy` strategy: choose heads one at a time, by the gold trees."""

from functools import partial

import numpy as np

from syntaxlens.recipes.fitting import Charts, Fitting, weighted_sum
from syntaxlens.recipes.scorers import Weights
from syntaxlens.scoring.corpus import count_all, make_scorer

# Chosen on English development trees, for BERT-base and RoBERTa-base.
MOST_STEPS = 16


def _steps(weights: Charts, charts: Charts) -> Charts:
    """The sum so far with each chart added, then with each taken away."""
    each = charts.reshape(-1, *charts.shape[2:])
    total = weighted_sum(each, weights)
    steps = np.empty((2 * len(each), *total.shape), np.float32)
    np.add(total, each, out=steps[: len(each)])
    np.subtract(total, each, out=steps[len(each) :])
    return steps


def greedy(fitting: Fitting) -> Weights:
    """Add or subtract the head that raises sentence F1, or UUAS plus UAS, most, until none does."""
    charts, sentences, progress = fitting.charts(), fitting.sentences, fitting.progress
    scorer = make_scorer(sentences, "spans" if fitting.kind == "constituency" else "directed")
    metrics = ("sentence_f1",) if fitting.kind == "constituency" else ("uuas", "uas")
    shape = charts[0].shape[:2]
    weights, best = np.zeros(shape[0] * shape[1], np.float32), -1.0
    for step in range(MOST_STEPS):
        progress("Choosing heads", step, MOST_STEPS)
        trees = fitting.decode(charts, partial(_steps, weights))
        (counts,) = count_all(scorer, sentences, [trees], baselines=False)
        scores = np.sum([counts.ratio(metric).values for metric in metrics], axis=0)
        # No step is undone, or the ties of an empty sum could win as right-branching trees.
        scores[np.concatenate([weights < 0, weights > 0])] = -1
        if scores.max() <= best:
            break
        subtracted, chart = divmod(int(scores.argmax()), len(weights))
        weights[chart] += -1 if subtracted else 1
        best = scores.max()
    progress("Choosing heads", MOST_STEPS, MOST_STEPS)
    return Weights(weights.reshape(shape))
