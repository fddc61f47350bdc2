"""A user's plain function as a method."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.decoders.edges import spanning_tree
from syntaxlens.methods.decoders.spans import largest_sum
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method
from syntaxlens.trees import Kind

# From a word matrix [n, n] to the scores [n, n] of the spans from i to j, or of the edges.
Function = Callable[[NDArray[np.float32]], Any]


def _call(function: Function, matrix: NDArray[np.float32], kind: Kind) -> NDArray[np.float32]:
    scores = np.asarray(function(matrix.copy()), np.float32)
    if scores.shape != matrix.shape:
        problem = f"the method gave the shape {scores.shape} for a matrix of {matrix.shape}"
        raise SyntaxlensError(f"{problem}; return a score for each span or edge [i, j]")
    used = np.triu(scores if kind == "constituency" else scores + scores.T, 1)
    if not np.isfinite(used).all():
        raise SyntaxlensError("the method gave NaN or infinity; return finite scores")
    return used if kind == "constituency" else used + used.T


def _score(matrices: Matrices, function: Function, kind: Kind) -> torch.Tensor:
    words = matrices.words.cpu().numpy()
    scores = np.zeros_like(words)
    for sentence, index in np.ndindex(*words.shape[:2]):
        n = matrices.layout.lengths[sentence]
        scores[sentence, index, :n, :n] = _call(function, words[sentence, index, :n, :n], kind)
    return torch.from_numpy(scores)


def custom_method(function: Function, kind: Kind) -> Method:
    score = partial(_score, function=function, kind=kind)
    if kind == "constituency":
        return Method("spans", score, largest_sum)
    return Method("undirected", score, spanning_tree)


def custom_name(function: Function, kind: Kind) -> str:
    """Its name with a hash of what it does, so that runs of two versions are never mixed."""
    digest = hashlib.sha256()
    for n in (3, 12, 100):
        sample = np.random.default_rng(0).dirichlet(np.full(n, 0.3), n).astype(np.float32)
        fractions, exponents = np.frexp(_call(function, sample, kind))
        digest.update(fractions.round(3).tobytes() + exponents.tobytes())
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    return f"{name}-{digest.hexdigest()[:6]}"
