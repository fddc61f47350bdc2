"""What a method is: a batched score, and a compiled decoder of that score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.matrices import Matrices
from syntaxlens.trees import Form, Pairs


@dataclass(frozen=True)
class Method:
    """score: gives [sentences, matrices, ...] on the model's device; heads' scores can be added.

    decode: takes those scores and each sentence's number of words, and gives
        [sentences, matrices, words, 2], each tree as `trees.Pairs`.
    control: a second decoder of the same scores, without the method's bias.
    """

    form: Form
    score: Callable[[Matrices], torch.Tensor]
    decode: Callable[[NDArray[np.float32], NDArray[np.int64]], Pairs]
    control: Callable[[NDArray[np.float32], NDArray[np.int64]], Pairs] | None = None
