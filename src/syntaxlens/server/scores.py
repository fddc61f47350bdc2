"""One tree's scores against its gold tree, as a scan counts them."""

import math

import numpy as np

from syntaxlens.reading.settings import Settings
from syntaxlens.scoring.corpus import NAMES, count_all, make_scorer
from syntaxlens.scoring.counts import Counts
from syntaxlens.scoring.labelled import labelled_counts, labels_of
from syntaxlens.trees import Form, Sentence

# In percent, by their names in words, the main one first. NaN where gold has nothing to find.
Scores = dict[str, float]


def scores_of(tree: Sentence, gold: Sentence, form: Form, settings: Settings) -> Scores:
    """settings: the run's, which say how trees are scored."""
    items = tree.word_brackets() if form == "spans" else tree.word_edges()
    pairs = np.array([[(0, 0), *(item[:2] for item in items)]], np.int16)
    scorer = make_scorer([gold], form, settings.protocol, settings.subtypes)
    (counts,) = count_all(scorer, [gold], [[pairs]], baselines=False)
    scores = _score(counts, counts.metrics[0])
    if form == "directed":
        scores |= _score(counts, "uas")
    if (tree.labelled or tree.confidence) and labels_of([gold], brackets=form == "spans"):
        labelled = labelled_counts([gold], [tree], settings.subtypes)
        scores |= _score(labelled, labelled.columns[0])
    return scores


def _score(counts: Counts, metric: str) -> Scores:
    ratio = counts.ratio(metric)
    return {NAMES[metric]: float(ratio.values[0]) if ratio.wholes.any() else math.nan}


def written(score: float) -> str:
    """The one way in which the list and the panel write a sentence's score."""
    return "–" if math.isnan(score) else f"{score:.0f}"
