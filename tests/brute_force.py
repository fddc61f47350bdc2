"""The definitions written out slowly and plainly, for the fast code to be tested against."""

from functools import cache
from itertools import combinations

import numpy as np


@cache
def binary_trees(start, end):
    """Every binary tree, as the set of its spans of two or more words."""
    if end - start == 1:
        return [frozenset()]
    return [
        left | right | {(start, end)}
        for at in range(start + 1, end)
        for left in binary_trees(start, at)
        for right in binary_trees(at, end)
    ]


@cache
def spanning_trees(n):
    """Every undirected tree, as the set of its edges (smaller word first)."""

    def connected(edges):
        reached = {0}
        for _ in range(n):
            reached |= {word for edge in edges if reached & set(edge) for word in edge}
        return len(reached) == n

    return [
        frozenset(edges)
        for edges in combinations(combinations(range(n), 2), n - 1)
        if connected(edges)
    ]


def top_down(n, merit):
    """The one tree among all in which each split is the leftmost with the highest merit."""

    def fits(tree):
        for start, end in tree:
            at = max(range(start + 1, end), key=lambda at: (merit(start, at, end), -at))
            if any(b - a > 1 and (a, b) not in tree for a, b in ((start, at), (at, end))):
                return False
        return True

    (tree,) = filter(fits, binary_trees(0, n))
    return tree


def word_matrix(pieces, owners, n, columns=np.sum):
    of = [[at for at, owner in enumerate(owners) if owner == word] for word in range(n)]
    return np.array([[columns(pieces[np.ix_(a, b)], axis=1).mean() for b in of] for a in of])
