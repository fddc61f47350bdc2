"""Syntactic distance (Luo 2021): split where neighbours attend most differently.

On hidden states it splits where neighbours' vectors lie furthest apart (Kim et al. 2020).
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.compiled import compiled
from syntaxlens.methods import on_cpu
from syntaxlens.methods.decoders.spans import split_at_largest
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method
from syntaxlens.trees import Pairs


def _entropy(rows: torch.Tensor) -> torch.Tensor:
    return -(rows + 1e-300).log_().mul_(rows).sum(-1)


def jensen_shannon(matrices: Matrices) -> torch.Tensor:
    """[..., words - 1]. In float64, as the entropies of near-equal rows cancel."""
    if matrices.words.is_cpu:
        return on_cpu.jensen_shannon(matrices.words, matrices.layout.lengths)
    rows = matrices.words.double()
    own = _entropy(rows)
    mixed = _entropy((rows[..., :-1, :] + rows[..., 1:, :]).mul_(0.5))
    return (mixed - (own[..., :-1] + own[..., 1:]) / 2).clamp_min_(0).sqrt_().float()


def hellinger(matrices: Matrices) -> torch.Tensor:
    """[..., words - 1]."""
    return matrices.words.sqrt().diff(dim=-2).square_().sum(-1).div_(2).sqrt_()


def _word_states(matrices: Matrices) -> torch.Tensor:
    """[sentences, 1, words, width]: the mean of each word's pieces."""
    assert matrices.states is not None
    return matrices.layout.shares @ matrices.states[:, None]


def norm_of_step(matrices: Matrices, order: int) -> torch.Tensor:
    """[sentences, 1, words - 1]: the L1 or L2 distance."""
    steps: torch.Tensor = torch.linalg.vector_norm(_word_states(matrices).diff(dim=-2), order, -1)
    return steps


def cosine(matrices: Matrices) -> torch.Tensor:
    """[sentences, 1, words - 1]: 1 - cos. In float64, as some layers' vectors are near parallel."""
    words = _word_states(matrices).double()
    return (1 - torch.cosine_similarity(words[..., :-1, :], words[..., 1:, :], -1)).float()


_MEASURES: dict[str, Callable[[Matrices], torch.Tensor]] = {
    "jsd": jensen_shannon,
    "hellinger": hellinger,
    "l1": partial(norm_of_step, order=1),
    "l2": partial(norm_of_step, order=2),
    "cosine": cosine,
}


@compiled
def with_bias(
    distances: NDArray[np.float32], lengths: NDArray[np.int64], strength: float
) -> NDArray[np.float64]:
    """Favour early splits, as English trees lean right (Luo 2021, eq. 4); if negative, late ones.

    distances: [sentences, matrices, words - 1] between neighbouring words.
    """
    biased = distances.astype(np.float64)
    for sentence, matrix in np.ndindex(distances.shape[:2]):
        own = biased[sentence, matrix, : lengths[sentence] - 1]
        largest = abs(strength) * own.mean()
        for gap in range(len(own)):
            along = gap / max(len(own) - 1, 1)
            own[gap] += largest * (1 - along if strength > 0 else along)
    return biased


def _decode(distances: NDArray[np.float32], lengths: NDArray[np.int64], bias: float) -> Pairs:
    return split_at_largest(with_bias(distances, lengths, float(bias)), lengths)


def distance(bias: float, measure: str) -> Method:
    return Method("spans", _MEASURES[measure], partial(_decode, bias=bias))
