"""Compiled forms of the steps that cost a CPU most. A GPU runs the tensor forms of the same steps.

Each goes over a matrix while that is in the cache, and over a sentence's own words alone.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.compiled import vectorised

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_TINY = np.float32(1e-30)  # keeps 0 / 0 and log 0 away


@vectorised
def pooled(pieces: Floats, word_of: Integers, lengths: Integers) -> Floats:
    """`Matrices.words`. word_of: [sentences, pieces], each one's word or -1."""
    sentences, matrices, _, _ = pieces.shape
    width = lengths.max()
    words = np.zeros((sentences, matrices, width, width), np.float32)
    for sentence in range(sentences):
        owned = np.flatnonzero(word_of[sentence] >= 0).astype(np.uint32)
        owners = word_of[sentence][owned].astype(np.uint32)
        sizes = np.bincount(owners)
        for matrix in range(matrices):
            for row in range(len(owned)):
                paid = pieces[sentence, matrix, owned[row]]
                total = words[sentence, matrix, owners[row]]
                share = np.float32(1 / sizes[owners[row]])
                for column in range(len(owned)):
                    total[owners[column]] += share * paid[owned[column]]
    return words


def jensen_shannon(words: torch.Tensor, lengths: Integers) -> torch.Tensor:
    """`distance.jensen_shannon`, as the sum of m (r log r - (r - 1)) / 2 over both rows.

    m is the rows' mean and r a row's ratio to it. The terms r - 1 add up to zero, but they take
    the rounding of r with them, so that float32 will do even where the rows are nearly equal.
    """
    rows = words.contiguous().numpy()
    _, matrices, width, _ = rows.shape
    distances = np.zeros((len(rows), matrices, width - 1), np.float32)
    ratios, logs = np.empty((2, matrices, 2, (width - 1) * width), np.float32)
    for own, length, found in zip(rows, lengths, distances, strict=True):
        _ratios(own.reshape(matrices, -1), width, ratios)
        np.log(ratios, out=logs)
        _add_up(own.reshape(matrices, -1), ratios, logs, length, found)
    return torch.from_numpy(distances)


@vectorised
def _ratios(rows: Floats, width: int, ratios: Floats) -> None:
    for matrix in range(len(rows)):
        this, following = rows[matrix, :-width], rows[matrix, width:]
        first, second = ratios[matrix, 0], ratios[matrix, 1]
        for at in range(len(this)):
            p, q = max(this[at], _TINY), max(following[at], _TINY)
            first[at], second[at] = (p + p) / (p + q), (q + q) / (p + q)


@vectorised
def _add_up(rows: Floats, ratios: Floats, logs: Floats, length: int, distances: Floats) -> None:
    width = distances.shape[1] + 1
    terms = np.empty(ratios.shape[2])
    for matrix in range(len(rows)):
        this, following = rows[matrix], rows[matrix, width:]
        first, second = ratios[matrix, 0], ratios[matrix, 1]
        log_first, log_second = logs[matrix, 0], logs[matrix, 1]
        for at in range((length - 1) * width):
            r, s = np.float64(first[at]), np.float64(second[at])
            both = r * log_first[at] - (r - 1) + s * log_second[at] - (s - 1)
            terms[at] = (this[at] + following[at]) * both
        for gap in range(length - 1):
            row, total = terms[gap * width :], 0.0
            for at in range(length):
                total += row[at]
            distances[matrix, gap] = np.sqrt(max(total, 0) / 4)


@vectorised
def closure(words: Floats, lengths: Integers) -> Floats:
    """`closure.closure_scores`. The spans grow from each first word, one word at a time."""
    scores = np.zeros_like(words)
    sentences, matrices, most, _ = words.shape
    # rims: the attention between a span's last word and its words, both ways
    columns, rims, within, received, shares = np.empty((5, most))
    for sentence, matrix in np.ndindex(sentences, matrices):
        paid, score, length = words[sentence, matrix], scores[sentence, matrix], lengths[sentence]
        columns[:] = 0
        for row in range(length):
            for column in range(length):
                columns[column] += paid[row, column]
        for word in range(length):
            rims[word] = within[word] = paid[word, word]
            received[word] = columns[word]
        for extra in range(1, length):
            count, total, squares = length - extra, 0.0, 0.0
            for first in range(count):
                last = first + extra
                rims[first] = rims[first + 1] + paid[first, last] + paid[last, first]
                within[first] += rims[first]
                received[first] += columns[last]
                shares[first] = within[first] / (abs(received[first]) + 0.001)
                total += shares[first]
                squares += shares[first] ** 2
            mean = total / count
            variance = float(squares / count - mean**2)
            scale = 1 / (np.sqrt(max(variance, 0)) + 0.01)
            for first in range(count):
                score[first, first + extra] = (shares[first] - mean) * scale
    return scores
