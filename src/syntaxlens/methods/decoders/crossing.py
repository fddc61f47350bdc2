"""Dependency trees whose edges may cross, and the probability of each edge.

Such a tree has one root. Its probability grows with the exponential of its edges' summed scores.
Charts are [dependent, governor], with a word's score as the root where the two are the same.
"""

import numpy as np
from numpy.typing import NDArray

from syntaxlens.trees import ROOT

# No score counts as further below its word's best. That keeps the matrix safe to invert.
_DEEPEST = -20.0


def edge_probabilities(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each edge, the share of all trees that have it (Koo et al. 2007). O(n³)."""
    weights = np.exp((scores - scores.max(1, keepdims=True)).clip(min=_DEEPEST))
    roots = weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    # The determinant of this Laplacian, with the roots in its first column, sums over all trees.
    laplacian = np.diag(weights.sum(1)) - weights
    laplacian[:, 0] = roots
    slopes = np.linalg.inv(laplacian).T
    of_roots = roots * slopes[:, 0]
    slopes[:, 0] = 0
    found: NDArray[np.float64] = weights * (slopes.diagonal()[:, None] - slopes)
    np.fill_diagonal(found, of_roots)
    return found.clip(0, 1)


def best_governors(scores: NDArray[np.float64]) -> list[int]:
    """Each word's governor, or ROOT, in the tree whose scores add up highest."""
    words = len(scores)
    graph = np.full((words + 1, words + 1), -np.inf)  # node 0 stands above the root
    graph[1:, 1:] = scores
    graph[1:, 0] = scores.diagonal()
    np.fill_diagonal(graph, -np.inf)
    governors = _arborescence(graph)
    if np.count_nonzero(governors[1:] == 0) > 1:
        graph[1:, 0] -= 1 + words * np.ptp(scores)  # so that a second root never pays
        governors = _arborescence(graph)
    return [governor - 1 if governor else ROOT for governor in governors[1:].tolist()]


def _arborescence(graph: NDArray[np.float64]) -> NDArray[np.intp]:
    """Chu, Liu and Edmonds: make one node of each cycle, then open the cycles in reverse order."""
    contracted = []
    governors: NDArray[np.intp] = graph.argmax(1)
    while cycle := _a_cycle(governors):
        rest = np.setdiff1d(np.arange(len(graph)), cycle)
        # What a word of the cycle gains by a governor from outside, and what others gain by it.
        entering = graph[cycle][:, rest] - graph[cycle, governors[cycle]][:, None]
        leaving = graph[rest][:, cycle]
        entered_at, left_at = np.take(cycle, entering.argmax(0)), np.take(cycle, leaving.argmax(1))
        contracted.append((governors, rest, entered_at, left_at))
        smaller = np.full((len(rest) + 1, len(rest) + 1), -np.inf)
        smaller[:-1, :-1] = graph[rest][:, rest]
        smaller[-1, :-1], smaller[:-1, -1] = entering.max(0), leaving.max(1)
        graph, governors = smaller, smaller.argmax(1)
    for larger, rest, entered_at, left_at in reversed(contracted):
        for node, governor in enumerate(governors[:-1]):
            larger[rest[node]] = left_at[node] if governor == len(rest) else rest[governor]
        larger[entered_at[governors[-1]]] = rest[governors[-1]]
        governors = larger
    return governors


def _a_cycle(governors: NDArray[np.intp]) -> list[int]:
    """The nodes of one cycle, or none if all lead to node 0."""
    ancestors = governors
    for _ in range(len(governors).bit_length()):
        ancestors = ancestors[ancestors]
    cycle = [int(ancestors.max())]
    if cycle == [0]:
        return []
    while governors[cycle[-1]] != cycle[0]:
        cycle.append(int(governors[cycle[-1]]))
    return cycle
