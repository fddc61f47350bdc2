"""The methods that score pairs of words, each as [..., words, words]."""

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.decoders.edges import spanning_tree, strongest_other
from syntaxlens.methods.decoders.eisner import projective_tree
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method
from syntaxlens.trees import Pairs


def coattention_scores(matrices: Matrices) -> torch.Tensor:
    """How much the same pieces attend to both words (Mareček and Rosa 2018, section 4)."""
    from_words = matrices.to_words * matrices.layout.members.sum(1)[:, None, :, None]
    return from_words.mT @ from_words


def arc_scores(matrices: Matrices) -> torch.Tensor:
    return matrices.words + matrices.words.mT


def _strongest_as_dependent(scores: NDArray[np.float32], lengths: NDArray[np.int64]) -> Pairs:
    return strongest_other(scores, lengths)[..., ::-1]


def argmax(reverse: bool) -> Method:
    """The word attended to most is the governor (Clark et al. 2019), or in reverse a dependent."""
    decode = _strongest_as_dependent if reverse else strongest_other
    return Method("pointers", lambda matrices: matrices.words, decode)


COATTENTION = Method("undirected", coattention_scores, spanning_tree)
ARCS = Method("undirected", arc_scores, spanning_tree)


def to_governor(matrices: Matrices) -> torch.Tensor:
    """[..., dependent, governor]: the square root of the attention; any word may be the root."""
    scores = matrices.words.sqrt()
    scores.diagonal(dim1=-2, dim2=-1).zero_()
    return scores


def to_dependent(matrices: Matrices) -> torch.Tensor:
    return to_governor(matrices).mT


def projective(reverse: bool) -> Method:
    """No edges cross, and a word attends to its governor, or in reverse to its dependents."""
    return Method("directed", to_dependent if reverse else to_governor, projective_tree)
