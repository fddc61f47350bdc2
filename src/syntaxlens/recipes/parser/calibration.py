"""Making a parser's probabilities mean what they say, by temperature scaling (Guo et al. 2017).

A network is too sure of sentences that it has not seen. By how much is measured in a rehearsal on
a part of the trees, so that the parser itself can learn from all of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from scipy.optimize import brentq
from torch.nn import functional

from syntaxlens.recipes.parser.network import ParserNetwork, Scores
from syntaxlens.recipes.parser.training import UNKNOWN, Gold, Lessons, excess_of
from syntaxlens.trees import Kind

_COLDEST, _HOTTEST = 0.5, 8.0

# On development trees of other genres, a parser's scores needed this much more heat than its
# rehearsal's did, which is shorter and is tried on its own genre.
_MORE_FOR_CHARTS: dict[Kind, float] = {"constituency": 1.2, "dependency": 1.0}
_MORE_FOR_LABELS = 1.1

# A seen run and the unseen one after it hold at most this many sentences. With longer ones, whole
# treebanks of several would stay unseen, and the parser would be made too unsure.
_LONGEST_ROUND = 610

# More unseen sentences than this make the temperatures no surer.
_MOST_UNSEEN = 200


def rehearsal(sentences: int) -> tuple[list[int], list[int]]:
    """The sentences to learn from, a third of many or two thirds of few, and those to try it on.

    They are dealt in runs, as neighbours share words and would flatter each other.
    """
    share = min(2 / 3, max(1 / 3, 100 / sentences))
    rounds = max(3, sentences / _LONGEST_ROUND)
    seen = [at for at in range(sentences) if (at * rounds / sentences) % 1 < share]
    unseen = sorted(set(range(sentences)) - set(seen))
    return seen, unseen[:: 1 + len(unseen) // _MOST_UNSEEN]


@dataclass(frozen=True)
class Temperatures:
    """What the scores of the chart, and those of the labels, are divided by."""

    chart: float
    labels: float

    @classmethod
    def of(cls, network: ParserNetwork) -> "Temperatures":
        """Those that were applied to it."""
        chart, labels = network.temperatures.tolist()
        return cls(chart / _MORE_FOR_CHARTS[network.kind], labels / _MORE_FOR_LABELS)

    def applied_to(self, network: ParserNetwork) -> ParserNetwork:
        """network: one that has learnt from more than the rehearsal did."""
        chart, labels = self.chart * _MORE_FOR_CHARTS[network.kind], self.labels * _MORE_FOR_LABELS
        network.temperatures = torch.tensor([chart, labels])
        return network


def _lowest_loss(slope: Callable[[float], float]) -> float:
    """slope: at a temperature, that of the log loss as the scores are scaled up."""
    if slope(_HOTTEST) >= 0:
        return _HOTTEST
    return _COLDEST if slope(_COLDEST) <= 0 else brentq(slope, _COLDEST, _HOTTEST, xtol=0.01)


@torch.no_grad()
def temperatures(network: ParserNetwork, lessons: Lessons, unseen: Sequence[int]) -> Temperatures:
    """Those at which the network's log loss on these sentences is lowest."""
    charts, of_labels, right = [], [], []
    for batch in lessons.batches(unseen):
        signals, gold = lessons.signals.batch(batch), Gold.of(lessons, batch, network.design)
        scores: Scores = network(signals)
        charts.append((scores.chart, signals.lengths.tolist(), gold))
        known = gold.labels != UNKNOWN
        known &= network.allows(gold.cells).gather(1, gold.labels.clamp_min(0)[:, None])[:, 0]
        of_labels.append(network.labels(scores, gold.cells[:, known]))
        right.append(gold.labels[known])
    labels = torch.cat(of_labels)
    wanted = functional.one_hot(torch.cat(right), labels.shape[1])

    def chart_slope(heat: float) -> float:
        return sum(
            float((chart * excess_of(lessons.kind, chart / heat, lengths, gold)).sum())
            for chart, lengths, gold in charts
        )

    def label_slope(heat: float) -> float:
        return float((labels * ((labels / heat).softmax(1) - wanted)).sum())

    return Temperatures(_lowest_loss(chart_slope), _lowest_loss(label_slope))
