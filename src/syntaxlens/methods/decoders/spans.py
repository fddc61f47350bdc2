"""Binary trees from scores. Ties go to the leftmost split.

Each decoder takes scores [sentences, matrices, ...] and the sentences' numbers of words, and gives
[sentences, matrices, words, 2]: the spans of two or more words, outer first, then left first.
"""

import numpy as np
from numpy.typing import NDArray

from syntaxlens.compiled import compiled
from syntaxlens.trees import Pairs


@compiled
def _split(spans: Pairs, row: int, at: int) -> None:
    """Split a span before word `at`. A span of w words fills w - 1 rows, so no stack is needed."""
    start, end = spans[row, 0], spans[row, 1]
    if at - start > 1:
        spans[row + 1, 0], spans[row + 1, 1] = start, at
    if end - at > 1:
        spans[row + at - start, 0], spans[row + at - start, 1] = at, end


@compiled
def split_at_largest(distances: NDArray[np.float64], lengths: NDArray[np.int64]) -> Pairs:
    """distances: [..., words - 1] between neighbours (Shen et al. 2018). O(n²)."""
    sentences, matrices, gaps = distances.shape
    trees = np.zeros((sentences, matrices, gaps + 1, 2), np.int16)
    for sentence, matrix in np.ndindex(sentences, matrices):
        gap, spans = distances[sentence, matrix], trees[sentence, matrix]
        spans[0, 1] = lengths[sentence]
        for row in range(lengths[sentence] - 1):
            best = spans[row, 0] + 1
            for at in range(best + 1, spans[row, 1]):
                if gap[at - 1] > gap[best - 1]:
                    best = at
            _split(spans, row, best)
    return trees


@compiled
def split_by_product(scores: NDArray[np.float32], lengths: NDArray[np.int64]) -> Pairs:
    """Top-down, where the halves' product is largest. scores: [..., first, last word]. O(n²)."""
    sentences, matrices, words, _ = scores.shape
    trees = np.zeros((sentences, matrices, words, 2), np.int16)
    for sentence, matrix in np.ndindex(sentences, matrices):
        score, spans = scores[sentence, matrix], trees[sentence, matrix]
        spans[0, 1] = lengths[sentence]
        for row in range(lengths[sentence] - 1):
            start, end = spans[row, 0], spans[row, 1]
            best, largest = start + 1, -np.inf
            for at in range(start + 1, end):
                product = np.float64(score[start, at - 1]) * np.float64(score[at, end - 1])
                if product > largest:
                    best, largest = at, product
            _split(spans, row, best)
    return trees


@compiled
def largest_sum(scores: NDArray[np.float32], lengths: NDArray[np.int64]) -> Pairs:
    """CKY: the tree whose spans' scores add up highest. scores: [..., first, last word]. O(n³)."""
    sentences, matrices, words, _ = scores.shape
    trees = np.zeros((sentences, matrices, words, 2), np.int16)
    # [width, start, matrix]. All spans of one width advance together, on vector registers.
    inside = np.zeros((words + 1, words, matrices))
    by_width = inside.reshape(words + 1, -1)
    for sentence in range(sentences):
        length = lengths[sentence]
        for width in range(2, length + 1):
            cells = by_width[width, : (length - width + 1) * matrices]
            cells[:] = -np.inf
            for part in range(1, width):
                left, right = by_width[part], by_width[width - part, part * matrices :]
                for cell in range(len(cells)):
                    cells[cell] = max(cells[cell], left[cell] + right[cell])
            for start in range(length - width + 1):
                for m in range(matrices):
                    inside[width, start, m] += scores[sentence, m, start, start + width - 1]
        for matrix in range(matrices):
            spans = trees[sentence, matrix]
            spans[0, 1] = length
            for row in range(length - 1):
                start, end = spans[row, 0], spans[row, 1]
                best, largest = start + 1, -np.inf
                for at in range(start + 1, end):
                    total = inside[at - start, start, matrix] + inside[end - at, at, matrix]
                    if total > largest:
                        best, largest = at, total
                _split(spans, row, best)
    return trees
