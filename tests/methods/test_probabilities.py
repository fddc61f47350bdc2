"""A parser's probabilities and decoders against the enumeration of all trees."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from syntaxlens.methods.decoders.crossing import best_governors, edge_probabilities
from syntaxlens.methods.decoders.phrases import gainful_spans, span_probabilities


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
