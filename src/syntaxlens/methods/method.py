"""What a method is: a batched score, and a compiled decoder of that score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.matrices import Matrices
from syntaxlens.trees import Form, Pairs

# Takes scores and each sentence's number of words, and gives [sentences, matrices, words, 2].
Decoder = Callable[[NDArray[np.float32], NDArray[np.int64]], Pairs]


@dataclass(frozen=True)
class Method:
    """score: gives [sentences, matrices, ...] on the model's device; heads' scores can be added."""

    form: Form
    score: Callable[[Matrices], torch.Tensor]
    decode: Decoder
