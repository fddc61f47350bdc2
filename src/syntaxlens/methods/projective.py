"""Projective: the rooted tree without crossing edges in which words attend to their governors."""

import torch

from syntaxlens.methods.decoders.eisner import projective_tree
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method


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
