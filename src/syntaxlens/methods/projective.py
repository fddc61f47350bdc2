"""Projective: the rooted tree without crossing edges in which words attend to their governors."""

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.decoders.compiled import compiled
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method
from syntaxlens.trees import ROOT, Pairs

# Eisner's (1996) two charts, each [head, end, matrices]. In a `whole` span the head has all its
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
def _trace(whole: Chart, linked: Chart, root: int, edges: Pairs, extents: Pairs) -> None:
    """Read one matrix's tree off its charts [head, end], from the root down.

    extents: room for each word's (word, first descendant, last descendant).
    """
    extents[0, 0], extents[0, 1], extents[0, 2] = root, 0, len(edges) - 1
    edges[root, 0], edges[root, 1] = ROOT, root
    found = 1
    for row in range(len(edges)):
        head = int(extents[row, 0])
        for side in (1, 2):
            end = int(extents[row, side])
            while end != head:  # peel off the outermost dependent
                first, last = (end, head - 1) if side == 1 else (head + 1, end)
                child, largest = first, -np.inf
                for at in range(first, last + 1):
                    if linked[head, at] + whole[at, end] > largest:
                        child, largest = at, linked[head, at] + whole[at, end]
                left, right = min(head, child), max(head, child)
                split, largest = left, -np.inf
                for at in range(left, right):
                    if whole[left, at] + whole[right, at + 1] > largest:
                        split, largest = at, whole[left, at] + whole[right, at + 1]
                edges[child, 0], edges[child, 1], extents[found, 0] = head, child, child
                extents[found, side] = end
                extents[found, 3 - side], end = (
                    (split, split + 1) if side == 1 else (split + 1, split)
                )
                found += 1


@compiled
def projective_tree(scores: NDArray[np.float32], lengths: NDArray[np.int64]) -> Pairs:
    """The projective tree with one root whose scores add up highest (Eisner 1996). O(n³).

    scores: [sentences, matrices, dependent, governor], on the diagonal for being the root.
    Gives [sentences, matrices, words, 2]: for each word a (governor, dependent).
    """
    sentences, matrices, words, _ = scores.shape
    trees = np.zeros((sentences, matrices, words, 2), np.int16)
    whole = np.zeros((words, words, matrices), np.float32)
    linked = np.zeros_like(whole)
    extents = np.zeros((words, 3), np.int16)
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
            _trace(whole[:, :, matrix], linked[:, :, matrix], root, edges, extents)
    return trees


def to_governor(matrices: Matrices) -> torch.Tensor:
    """[..., dependent, governor]: the square root of the attention; any word may be the root."""
    scores = matrices.words.sqrt()
    scores.diagonal(dim1=-2, dim2=-1).zero_()
    return scores


def to_dependent(matrices: Matrices) -> torch.Tensor:
    return to_governor(matrices).mT


def projective(reverse: bool) -> Method:
    """A word attends to its governor, or in reverse to its dependents."""
    return Method("directed", to_dependent if reverse else to_governor, projective_tree)
