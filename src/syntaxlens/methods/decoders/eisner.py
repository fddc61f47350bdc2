"""The best dependency tree without crossing edges (Eisner 1996)."""

import numpy as np
from numpy.typing import NDArray

from syntaxlens.compiled import compiled
from syntaxlens.trees import ROOT, Pairs

# The two charts, each [head, end, matrices]. In a `whole` span the head has all its
# descendants on that side; in a `linked` one it governs the word at the end.
Chart = NDArray[np.float32]


@compiled
def _fill(scores: NDArray[np.float32], length: int, whole: Chart, linked: Chart) -> None:
    """scores: [matrices, dependent, governor]."""
    matrices = len(scores)
    best = np.empty((3, matrices), np.float32)
    for gap in range(1, length):
        for left in range(length - gap):
            right = left + gap
            best[:] = -np.inf
            for at in range(left, right):
                for m in range(matrices):
                    best[0, m] = max(best[0, m], whole[left, at, m] + whole[right, at + 1, m])
            for m in range(matrices):
                linked[right, left, m] = best[0, m] + scores[m, left, right]
                linked[left, right, m] = best[0, m] + scores[m, right, left]
            for at in range(left, right):
                for m in range(matrices):
                    best[1, m] = max(best[1, m], linked[left, at + 1, m] + whole[at + 1, right, m])
                    best[2, m] = max(best[2, m], linked[right, at, m] + whole[at, left, m])
            for m in range(matrices):
                whole[left, right, m], whole[right, left, m] = best[1, m], best[2, m]


@compiled
def _outermost_dependent(whole: Chart, linked: Chart, head: int, end: int) -> int:
    """Of the head's dependents on the side of `end`, the one whose descendants reach it."""
    first, last = (end, head - 1) if end < head else (head + 1, end)
    child, largest = first, -np.inf
    for at in range(first, last + 1):
        if linked[head, at] + whole[at, end] > largest:
            child, largest = at, linked[head, at] + whole[at, end]
    return child


@compiled
def _border(whole: Chart, left: int, right: int) -> int:
    """Between two linked words, the last word that is with the left one."""
    border, largest = left, -np.inf
    for at in range(left, right):
        if whole[left, at] + whole[right, at + 1] > largest:
            border, largest = at, whole[left, at] + whole[right, at + 1]
    return border


@compiled
def _trace(whole: Chart, linked: Chart, root: int, edges: Pairs) -> None:
    """Read one matrix's tree off its charts [head, end], from the root down."""
    edges[root, 0], edges[root, 1] = ROOT, root
    spans = [(root, 0), (root, len(edges) - 1)]  # whole ones, still to be taken apart
    while spans:
        head, end = spans.pop()
        if head == end:
            continue
        child = _outermost_dependent(whole, linked, head, end)
        edges[child, 0], edges[child, 1] = head, child
        left, right = min(head, child), max(head, child)
        border = _border(whole, left, right)
        spans.append((child, end))
        spans.append((left, border))
        spans.append((right, border + 1))


@compiled
def projective_tree(scores: NDArray[np.float32], lengths: NDArray[np.int64]) -> Pairs:
    """The projective tree with one root whose scores add up highest. O(n³).

    scores: [sentences, matrices, dependent, governor], on the diagonal for being the root.
    Gives [sentences, matrices, words, 2]: for each word a (governor, dependent).
    """
    sentences, matrices, words, _ = scores.shape
    trees = np.zeros((sentences, matrices, words, 2), np.int16)
    whole = np.zeros((words, words, matrices), np.float32)
    linked = np.zeros_like(whole)
    for sentence in range(sentences):
        length = lengths[sentence]
        _fill(scores[sentence], length, whole, linked)
        for matrix in range(matrices):
            root, largest = 0, -np.inf
            for word in range(length):
                total = whole[word, 0, matrix] + whole[word, length - 1, matrix]
                total += scores[sentence, matrix, word, word]
                if total > largest:
                    root, largest = word, total
            edges = trees[sentence, matrix, :length]
            _trace(whole[:, :, matrix], linked[:, :, matrix], root, edges)
    return trees
