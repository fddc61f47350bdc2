"""Trees whose phrases may have any number of children, and the probability of each span.

Such a tree is a set of spans that do not cross, among them the whole sentence. Its probability
grows with the exponential of its spans' summed scores. Charts are [first word, last word].
"""

import numpy as np
from numpy.typing import NDArray

from syntaxlens.compiled import compiled
from syntaxlens.methods.decoders.spans import largest_sum


@compiled
def span_probabilities(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each span, the share of all trees that have it (inside and outside). O(n³).

    The logarithms of three charts sum over the sets of spans within the words i to j:

        below[i, j] = sum over k < j of opening[i, k] * either[k + 1, j]   without the span i..j
        either[i, j] = below[i, j] * (1 + exp(score[i, j]))                with it or without
        opening[i, j] = below[i, j] * exp(score[i, j])                     a first child; a single
                                                                           word may be bare
    """
    words = len(scores)
    below, either, opening = np.zeros((3, words, words))
    for width in range(1, words + 1):
        for i in range(words - width + 1):
            j = i + width - 1
            if width > 1:
                ways = opening[i, i:j] + either[i + 1 : j + 1, j]
                below[i, j] = ways.max() + np.log(np.exp(ways - ways.max()).sum())
            either[i, j] = below[i, j] + np.logaddexp(0.0, scores[i, j])
            opening[i, j] = below[i, j] + scores[i, j] if width > 1 else either[i, j]

    # From the top down, how likely each cell is to be used as a phrase, or as `either`.
    as_phrase, as_either = np.zeros((2, words, words))
    as_phrase[0, words - 1] = 1.0
    for width in range(words, 0, -1):
        for i in range(words - width + 1):
            j = i + width - 1
            used = as_phrase[i, j] + as_either[i, j]
            as_phrase[i, j] += as_either[i, j] * np.exp(below[i, j] + scores[i, j] - either[i, j])
            for k in range(i, j):
                share = used * np.exp(opening[i, k] + either[k + 1, j] - below[i, j])
                as_either[k + 1, j] += share
                if k == i:
                    as_either[i, i] += share
                else:
                    as_phrase[i, k] += share
    return as_phrase


def gainful_spans(gains: NDArray[np.float64]) -> list[tuple[int, int]]:
    """The tree whose spans' gains add up highest, as (start, end), outer first, then left first."""
    words = len(gains)
    binary = largest_sum(gains.clip(min=0).astype(np.float32)[None, None], np.array([words]))[0, 0]
    spans = {(start, end) for start, end in binary[:-1].tolist()}
    spans |= {(word, word + 1) for word in range(words)}
    kept = {(start, end) for start, end in spans if gains[start, end - 1] > 0} | {(0, words)}
    return sorted(kept, key=lambda span: (span[0], -span[1]))
