"""Dependency edges from scores. Ties go to the leftmost word.

Each decoder takes scores [sentences, matrices, words, words] and the sentences' numbers of words,
and gives [sentences, matrices, words, 2]: for each word a (governor, dependent).
"""

import numpy as np
from numpy.typing import NDArray

from syntaxlens.compiled import compiled
from syntaxlens.trees import ROOT, Pairs


@compiled
def spanning_tree(scores: NDArray[np.float32], lengths: NDArray[np.int64]) -> Pairs:
    """The maximum spanning tree of symmetric scores, hung from the first word (Prim). O(n²)."""
    sentences, matrices, words, _ = scores.shape
    trees = np.zeros((sentences, matrices, words, 2), np.int16)
    reach = np.empty(words, np.float32)
    outside = np.empty(words, np.bool_)
    for sentence, matrix in np.ndindex(sentences, matrices):
        score, edges = scores[sentence, matrix], trees[sentence, matrix]
        reach[:], outside[:] = -np.inf, True
        newest, edges[0, 0] = 0, ROOT
        for _ in range(lengths[sentence]):
            outside[newest], edges[newest, 1] = False, newest
            nearest = -1
            for word in range(lengths[sentence]):
                if outside[word]:
                    if score[newest, word] > reach[word]:
                        reach[word], edges[word, 0] = score[newest, word], newest
                    if nearest < 0 or reach[word] > reach[nearest]:
                        nearest = word
            newest = nearest
    return trees


@compiled
def strongest_other(scores: NDArray[np.float32], lengths: NDArray[np.int64]) -> Pairs:
    """Each word's governor is the other word with the highest score in its row. O(n²)."""
    sentences, matrices, words, _ = scores.shape
    trees = np.zeros((sentences, matrices, words, 2), np.int16)
    for sentence, matrix in np.ndindex(sentences, matrices):
        score, edges = scores[sentence, matrix], trees[sentence, matrix]
        for word in range(lengths[sentence]):
            best = ROOT
            for other in range(lengths[sentence]):
                if other != word and (best == ROOT or score[word, other] > score[word, best]):
                    best = other
            edges[word, 0], edges[word, 1] = best, word
    return trees
