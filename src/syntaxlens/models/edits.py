"""What a pass changes in a network: gates on its heads' outputs, and cuts in its attention.

The attention of `hooks.py` calls an `Editing` itself. `edited` has the library's own code do so.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.source import Edits

_CANNOT_CUT = "cannot cut edges in this model's kind of attention; use one such as GPT-2 or BERT"


@dataclass(frozen=True)
class Editing:
    """One pass's edits as tensors. Layers are counted among those that attend.

    gates: [layers, rows or 1, heads], what each head's output is multiplied by.
    means: [layers, heads, size], which take the place of what a gate holds back.
    cuts: [sequences, 1, query, key], True where the `cut_layers` may not attend.
    listener: called with each layer and its heads' outputs, [rows, heads, pieces, size].
    """

    gates: torch.Tensor
    means: torch.Tensor | None = None
    cuts: torch.Tensor | None = None
    cut_layers: Collection[int] = ()
    listener: Callable[[int, torch.Tensor], None] | None = None

    @classmethod
    def of(cls, edits: Edits, shape: tuple[int, int], device: torch.device) -> "Editing":
        """shape: the network's layers and heads."""
        kept = torch.ones(shape) if edits.masked is None else torch.tensor(~edits.masked)
        means = None if edits.means is None else torch.tensor(edits.means, device=device)
        return cls(kept.to(device, torch.float32)[:, None], means, cut_layers=edits.cut_layers)

    def cut(self, layer: int, scores: torch.Tensor) -> torch.Tensor:
        """scores: [sequences, heads, query, key], before the softmax."""
        if self.cuts is None or layer not in self.cut_layers:
            return scores
        if scores.shape[-2:] != self.cuts.shape[-2:]:  # such as a sink beside the pieces
            raise SyntaxlensError(_CANNOT_CUT)
        return scores.masked_fill(self.cuts.to(scores.device), -torch.inf)

    def gated(self, layer: int, values: torch.Tensor) -> torch.Tensor:
        """values: the heads' attention or their outputs, which comes to the same."""
        return values * self.gates[layer, :, :, None, None].to(values.device)

    def filled(self, layer: int, outputs: torch.Tensor) -> torch.Tensor:
        """outputs: [rows, heads, pieces, size], already gated."""
        if self.listener:
            self.listener(layer, outputs)
        if self.means is None:
            return outputs
        held_back = 1 - self.gates[layer, :, :, None, None]
        return outputs + (held_back * self.means[layer, :, None]).to(outputs.device)


_SOFTMAX = {functional.softmax, torch.softmax, torch.Tensor.softmax}
_PRODUCTS = {torch.matmul, torch.bmm, torch.Tensor.matmul, torch.Tensor.__matmul__}


class _InLibrary(TorchFunctionMode):
    """For the library's own attention, which ignores `head_mask`.

    Every family calls either torch's fused attention or a softmax over [batch, head, piece,
    piece], once a layer, so editing those two calls needs no knowledge of the model. The next
    product after the softmax gives the heads' outputs.
    """

    def __init__(self, editing: Editing, first_layer: int) -> None:
        super().__init__()
        self.editing, self.calls, self.outputs = editing, first_layer, first_layer
        self._waiting: torch.Size | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        editing, kwargs = self.editing, kwargs or {}
        layers, _, heads = editing.gates.shape
        layer = self.calls % layers
        if func in _SOFTMAX and args and args[0].ndim == 4 and args[0].shape[1] == heads:
            weights = func(editing.cut(layer, args[0]), *args[1:], **kwargs)
            self.calls, self._waiting = self.calls + 1, weights.shape[:3]
            return editing.gated(layer, weights)
        result = func(*args, **kwargs)
        fused = func is functional.scaled_dot_product_attention
        if fused and result.ndim == 4 and result.shape[1] == heads:
            if editing.cuts is not None and layer in editing.cut_layers:
                raise SyntaxlensError(_CANNOT_CUT)
            self.calls, self.outputs = self.calls + 1, self.outputs + 1
            return editing.filled(layer, editing.gated(layer, result))
        if (
            func in _PRODUCTS
            and self._waiting
            and result.shape[:-1].numel() == self._waiting.numel()
        ):
            outputs, self._waiting = result.view(*self._waiting, -1), None
            self.outputs += 1
            return editing.filled((self.calls - 1) % layers, outputs).view(result.shape)
        return result


@contextmanager
def edited(editing: Editing | None, first_layer: int = 0) -> Iterator[None]:
    """Inside, one forward pass of the library's own code runs with these edits.

    Cuts need its `eager` attention. first_layer: the layers below it do not run.
    """
    if editing is None:
        yield
        return
    mode, layers = _InLibrary(editing, first_layer), len(editing.gates)
    with mode:
        yield
    if mode.calls != layers:
        raise SyntaxlensError(
            f"cannot mask the heads of this model: it attends {mode.calls} times in "
            f"its {layers} layers; use a model with one self-attention a layer"
        )
    if mode.outputs != layers and (editing.listener or editing.means is not None):
        raise SyntaxlensError("cannot read the outputs of this model's heads; use --mask zero")
