"""A parser's probabilities and decoders against the enumeration of all trees."""

from functools import cache
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from syntaxlens.methods.decoders.crossing import best_governors, edge_probabilities
from syntaxlens.methods.decoders.phrases import gainful_spans, span_probabilities
from syntaxlens.recipes.parser.calibration import rehearsal, temperatures
from syntaxlens.recipes.parser.file import Design
from syntaxlens.recipes.parser.network import Scores
from syntaxlens.recipes.parser.signals import Signals
from syntaxlens.recipes.parser.training import Lessons
from syntaxlens.trees import ROOT, Bracket, Sentence


@cache
def span_trees(words):
    """[trees, first, last]: every set of spans that do not cross, with the whole sentence."""
    whole = (0, words - 1)
    spans = [(i, j) for i in range(words) for j in range(i, words) if (i, j) != whole]
    trees = []
    for chosen in product([False, True], repeat=len(spans)):
        own = [span for span, taken in zip(spans, chosen, strict=True) if taken]
        if not any(a < c <= b < d for (a, b), (c, d) in combinations(own, 2)):
            trees.append(np.zeros((words, words)))
            trees[-1][tuple(zip(whole, *own, strict=True))] = 1
    return np.array(trees)


@cache
def edge_trees(words):
    """[trees, dependent, governor]: every tree with one root, which governs itself."""
    trees = []
    for governors in product(range(words), repeat=words):
        roots = [word for word in range(words) if governors[word] == word]
        tops = list(range(words))
        for _ in range(words):
            tops = [governors[word] for word in tops]
        if len(roots) == 1 and set(tops) == set(roots):
            trees.append(np.eye(words)[list(governors)])
    return np.array(trees)


def shares(trees, scores):
    totals = (trees * scores).sum((1, 2))
    weights = np.exp(totals - totals.max())
    return np.tensordot(weights / weights.sum(), trees, 1)


def charts(words, spread):
    return np.random.default_rng(words).normal(0, spread, (40, words, words))


@pytest.mark.parametrize("words", [1, 2, 3, 4, 5])
def test_spans(words):
    trees = span_trees(words)
    for scores in (*charts(words, 2), *charts(words, 300)):
        np.testing.assert_allclose(span_probabilities(scores), shares(trees, scores), atol=1e-9)
        best = trees[(trees * scores).sum((1, 2)).argmax()]
        expected = [(first, last + 1) for first, last in np.argwhere(best).tolist()]
        assert gainful_spans(scores) == sorted(expected, key=lambda span: (span[0], -span[1]))


@pytest.mark.parametrize("words", [1, 2, 3, 4, 5, 6])
def test_edges(words):
    trees = edge_trees(words)
    assert len(trees) == words ** (words - 1)  # Cayley's count of rooted trees
    for scores in charts(words, 2):
        np.testing.assert_allclose(edge_probabilities(scores), shares(trees, scores), atol=1e-6)
        best = trees[(trees * scores).sum((1, 2)).argmax()].argmax(1).tolist()
        assert best_governors(scores) == [-1 if at == up else up for at, up in enumerate(best)]


def test_edges_of_a_long_sentence_with_extreme_scores():
    for scores in charts(150, 100)[:5]:
        found = edge_probabilities(scores)
        np.testing.assert_allclose(found.sum(1), 1, atol=1e-4)
        assert found.trace() == pytest.approx(1, abs=1e-4)
        assert best_governors(found).count(-1) == 1


class Overconfident:
    """A network whose signals are the true scores, [chart, label A, label B], times its heats."""

    design = Design((), (), 0, 0, ("A", "B"), ())

    def __init__(self, chart, labels):
        self.heats = torch.tensor([chart, labels, labels])

    def __call__(self, signals):
        pairs = signals.pairs * self.heats
        return Scores(pairs[..., 0], signals.tokens, pairs)

    def labels(self, scores, cells):
        return scores.pairs[tuple(cells)][:, 1:]

    def allows(self, cells):
        return torch.ones(cells.shape[1], 2, dtype=torch.bool)


def drawn(kind, scores, random):
    """A tree of four words, as likely as its scores make it: the best after Gumbel noise."""
    trees = span_trees(4) if kind == "constituency" else edge_trees(4)
    tree = trees[((trees * scores[..., 0]).sum((1, 2)) + random.gumbel(size=len(trees))).argmax()]
    labels = (scores[..., 1:] + random.gumbel(size=(4, 4, 2))).argmax(2)
    cells = [(row, column, "AB"[labels[row, column]]) for row, column in np.argwhere(tree).tolist()]
    plain = "1", ("a",) * 4, (True,) * 4
    if kind == "constituency":
        return Sentence(*plain, brackets=tuple(Bracket(i, j + 1, name) for i, j, name in cells))
    governors = tuple(ROOT if at == up else up for at, up, _ in cells)
    return Sentence(*plain, governors=governors, relations=tuple(name for *_, name in cells))


@pytest.mark.parametrize("kind", ["constituency", "dependency"])
def test_the_search_finds_the_temperatures_that_undo_a_known_overconfidence(kind):
    random = np.random.default_rng(0)
    true = random.normal(0, 1.5, (600, 4, 4, 3))

    def batch(chosen):
        return Signals(torch.tensor(true[chosen]), None, torch.full([len(chosen)], 4))

    signals = SimpleNamespace(lengths=[4] * len(true), batch=batch)
    lessons = Lessons(kind, [drawn(kind, scores, random) for scores in true], signals)
    found = temperatures(Overconfident(3.0, 0.8), lessons, range(len(true)))
    assert (found.chart, found.labels) == pytest.approx((3.0, 0.8), rel=0.1)


def test_a_rehearsal_is_tried_on_sentences_that_it_has_not_seen():
    for sentences in (*range(10, 320), 5000):
        seen, unseen = rehearsal(sentences)
        assert len(seen) >= sentences // 3 and 3 <= len(unseen) <= 200
        assert set(seen).isdisjoint(unseen)
