"""Switching heads off: a masked head's output is zero (Michel et al. 2019).

transformers ignores `head_mask`, and some families bypass its attention interface. Every family
calls either torch's fused attention or a softmax over [batch, head, piece, piece], once a layer,
so the gate sits on those two calls and needs no knowledge of the model.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.classifier import Classifier

_ATTENTION = {
    functional.scaled_dot_product_attention,
    functional.softmax,
    torch.softmax,
    torch.Tensor.softmax,
}


class _Gates(TorchFunctionMode):
    def __init__(self, gates: torch.Tensor) -> None:
        super().__init__()
        self.gates = gates[:, :, None, None]
        self.calls = 0

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        layers, heads = self.gates.shape[:2]
        if func in _ATTENTION and result.ndim == 4 and result.shape[1] == heads:
            result = result * self.gates[self.calls % layers]
            self.calls += 1
        return result


@contextmanager
def masking(classifier: Classifier, masked: NDArray[np.bool_]) -> Iterator[None]:
    """Inside, the model runs without the heads that are True in `masked` [layers, heads]."""
    gates = _Gates(torch.tensor(~masked, dtype=torch.float32, device=classifier.device))

    def check_pass(*_: object) -> None:
        calls, gates.calls = gates.calls, 0
        if calls != len(masked):
            raise SyntaxlensError(
                f"cannot mask the heads of {classifier.name}: it attends {calls} times in its "
                f"{len(masked)} layers; use a model with one self-attention a layer"
            )

    with classifier.network.register_forward_hook(check_pass), gates:
        yield
