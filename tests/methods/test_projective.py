from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from syntaxlens.methods.decoders.eisner import projective_tree
from syntaxlens.trees import ROOT


def reaches_root(governors, word):
    for _ in governors:
        word = governors[word]
        if word == ROOT:
            return True
    return False


@cache
def projective_trees(n):
    """Every tree with one root whose edges, the root's from the left included, never cross."""
    trees = []
    for governors in product(range(ROOT, n), repeat=n):
        if governors.count(ROOT) == 1 and all(reaches_root(governors, w) for w in range(n)):
            edges = [sorted(edge) for edge in enumerate(governors)]
            if not any(a < c < b < d for (a, b), (c, d) in combinations(sorted(edges), 2)):
                trees.append(governors)
    return trees


def total(scores, governors):
    return sum(scores[word, word if g == ROOT else g] for word, g in enumerate(governors))


def test_the_enumeration_has_the_known_sizes():
    assert [len(projective_trees(n)) for n in range(2, 7)] == [2, 7, 30, 143, 728]


@pytest.mark.parametrize("levels", [1, 2, 1000])
def test_it_finds_the_best_of_all_trees_even_among_ties(levels):
    lengths = np.array([6, 2, 5, 3, 4])
    scores = np.random.default_rng(0).integers(0, levels, (5, 11, 6, 6)) - levels // 2
    found = projective_tree(scores.astype(np.float32), lengths)
    for sentence, matrix in np.ndindex(5, 11):
        n, own = lengths[sentence], scores[sentence, matrix]
        governors, dependents = found[sentence, matrix, :n].T.tolist()
        assert dependents == list(range(n))
        assert tuple(governors) in projective_trees(n)
        assert total(own, governors) == max(total(own, tree) for tree in projective_trees(n))
