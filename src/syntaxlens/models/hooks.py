"""The one place where a running network is read and edited.

There are three routes to its attention, none of which computes padding:

packed: sentences of all lengths in one row, so that the linear layers get large products.
    Sentences of one length are interleaved, so that their heads are multiplied without a copy.
bucketed: sentences of one length at a time, for networks that take no positions from outside.
general: `output_attentions`, for networks that bypass the library's attention interface.

The first two compute attention here, hand over each layer as it is made, and stop at the last one
that is needed. On every route a masked head's output is zero (Michel et al. 2019).

Layers are counted here among those that attend; `Network` knows their numbers in the model.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.source import Edits, Hooks

Route = Literal["packed", "bucketed", "general"]

_NAME = "syntaxlens"


class _Finished(Exception):
    """Leaves the forward pass once the last attention that is needed has been read."""


@dataclass
class _Pass:
    """shapes: for each group in the input, by its index, its (sentences, pieces)."""

    shapes: dict[int, tuple[int, int]]
    hooks: Hooks
    interleaved: bool = False
    # Counted here, as some families' modules have no index and ALBERT has one for all layers.
    layer: int = 0
    states: list[torch.Tensor] = field(default_factory=list)

    def by_head(self, rows: torch.Tensor, count: int) -> torch.Tensor:
        """A view of a group's [all pieces, heads, size] as [sentences, heads, pieces, size]."""
        if self.interleaved:
            return rows.view(-1, count, *rows.shape[1:]).permute(1, 2, 0, 3)
        return rows.view(count, -1, *rows.shape[1:]).transpose(1, 2)

    def hand_over_states(self) -> None:
        """Give the hooks each group's part of what the present layer took in."""
        if self.hooks.states is None:
            return
        sizes = [count * length for count, length in self.shapes.values()]
        parts = self.states.pop().flatten(0, 1).float().split(sizes)
        for (group, (count, _)), rows in zip(self.shapes.items(), parts, strict=True):
            self.hooks.states(self.layer, group, self.by_head(rows[:, None], count)[:, 0])


_current: ContextVar[_Pass] = ContextVar(_NAME)


def _mask(**arguments: Any) -> torch.Tensor | None:
    """The mask of the longest sentence alone; its corner is every other's mask."""
    longest = next(iter(_current.get().shapes.values()))[1]
    size = {"batch_size": 1, "q_length": longest, "kv_length": longest}
    mask: torch.Tensor | None = eager_mask(**{**arguments, **size})
    return mask


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    scaling: float | None = None,
    position_bias: torch.Tensor | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """query, key, value: [rows, heads, pieces, size]. Gives [rows, pieces, heads, size]."""
    state = _current.get()
    rows, heads, pieces, size = query.shape
    if key.shape[1] != heads:  # grouped heads share their keys and values
        key, value = (part.repeat_interleave(heads // part.shape[1], 1) for part in (key, value))
    last = state.layer + 1 == state.hooks.depth
    output = value.new_empty(rows, pieces, heads, value.shape[-1])
    sizes = [count * length for count, length in state.shapes.values()]
    parts = [part.float().transpose(1, 2) for part in (query, key, value)] + [output]
    by_group = zip(*(part.flatten(0, 1).split(sizes) for part in parts), strict=True)

    with torch.autocast(query.device.type, enabled=False):
        state.hand_over_states()
        for (group, (count, length)), own in zip(state.shapes.items(), by_group, strict=True):
            queries, keys, values, outputs = (state.by_head(part, count) for part in own)
            logits = (queries @ keys.mT).mul_(size**-0.5 if scaling is None else scaling)
            if softcap is not None:
                logits = torch.tanh(logits / softcap) * softcap
            for term in (position_bias, attention_mask):
                if term is not None:
                    logits += term[..., :length, :length]
            weights = logits.softmax(-1)
            if (masked := state.hooks.edits.masked) is not None:
                weights *= _gates(masked, weights.device)[state.layer]
            if not last:
                outputs.copy_(weights @ values)
            state.hooks.attention(state.layer, group, weights)

    if last:
        raise _Finished
    state.layer += 1
    return output, None


AttentionInterface.register(_NAME, _attend)
AttentionMaskInterface.register(_NAME, _mask)


@contextmanager
def _attending(network: Any, implementation: str) -> Iterator[None]:
    before = network.config._attn_implementation
    try:
        network.config._attn_implementation = implementation
        with torch.inference_mode():
            yield
    finally:
        network.config._attn_implementation = before


@contextmanager
def _noting_inputs(blocks: Sequence[torch.nn.Module], seen: list[torch.Tensor]) -> Iterator[None]:
    with ExitStack() as handles:
        for block in blocks:
            handles.enter_context(block.register_forward_pre_hook(lambda _, x: seen.append(x[0])))
        yield


def _forward(network: Any, state: _Pass, **inputs: torch.Tensor) -> None:
    token = _current.set(state)
    try:
        with _attending(network, _NAME), suppress(_Finished):
            network(**inputs, use_cache=False)
    finally:
        _current.reset(token)


def library_attention(network: Any, ids: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Each attention layer's [sentences, heads, pieces, pieces], as the library itself gives it."""
    with _attending(network, "eager"):
        output = network(input_ids=ids, output_attentions=True, return_dict=True)
    return tuple(layer for layer in getattr(output, "attentions", None) or () if layer is not None)


def read_attention(
    network: Any,
    route: Route,
    first_position: int,
    groups: Sequence[torch.Tensor],
    hooks: Hooks,
    blocks: Sequence[str] = (),
) -> None:
    """groups: piece ids [sentences, pieces] on the host, the longest first.

    blocks: the names of the modules whose inputs are the hidden states.
    """
    states: list[torch.Tensor] = []
    watched = [network.get_submodule(name) for name in blocks] if hooks.states else []
    with _noting_inputs(watched, states):
        _read(network, route, first_position, groups, hooks, states)


def _read(
    network: Any,
    route: Route,
    first_position: int,
    groups: Sequence[torch.Tensor],
    hooks: Hooks,
    states: list[torch.Tensor],
) -> None:
    device = next(network.parameters()).device
    shapes = {index: (ids.shape[0], ids.shape[1]) for index, ids in enumerate(groups)}
    if route == "packed":
        row = torch.cat([ids.T.flatten() for ids in groups])[None].to(device)
        places = [torch.arange(n).repeat_interleave(count) for count, n in shapes.values()]
        positions = (torch.cat(places) + first_position)[None].to(device)
        # Without a mask, the library would look for the sentences' borders in their positions.
        inputs = {"position_ids": positions, "attention_mask": torch.ones_like(row)}
        state = _Pass(shapes, hooks, interleaved=True, states=states)
        _forward(network, state, input_ids=row, **inputs)
        return
    for index, ids in enumerate(groups):
        if route == "bucketed":
            state = _Pass({index: shapes[index]}, hooks, states=states)
            _forward(network, state, input_ids=ids.to(device))
        else:
            with edited(network, hooks.edits):
                layers = library_attention(network, ids.to(device))
            for layer, weights in enumerate(layers[: hooks.depth]):
                with torch.autocast(device.type, enabled=False):
                    if hooks.states:
                        hooks.states(layer, index, states[layer].float())
                    hooks.attention(layer, index, weights.float())
            states.clear()


def _gates(masked: NDArray[np.bool_], device: torch.device) -> torch.Tensor:
    """[layers, heads, 1, 1]: what to multiply each head's attention or output by."""
    return torch.tensor(~masked, dtype=torch.float32, device=device)[:, :, None, None]


_SOFTMAX = {functional.softmax, torch.softmax, torch.Tensor.softmax}
_ATTENTION = {functional.scaled_dot_product_attention, *_SOFTMAX}


class _Gates(TorchFunctionMode):
    """For the library's own attention, which ignores `head_mask`.

    Every family calls either torch's fused attention or a softmax over [batch, head, piece,
    piece], once a layer, so a gate on those two calls needs no knowledge of the model.
    """

    def __init__(self, gates: torch.Tensor) -> None:
        super().__init__()
        self.gates, self.calls = gates, 0

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        layers, heads = self.gates.shape[:2]
        if func in _ATTENTION and result.ndim == 4 and result.shape[1] == heads:
            result = result * self.gates[self.calls % layers].to(result.device)
            self.calls += 1
        return result


@contextmanager
def edited(network: Any, edits: Edits) -> Iterator[None]:
    """Inside, one forward pass of the library's own code runs with these edits."""
    if edits.masked is None:
        yield
        return
    gates = _Gates(_gates(edits.masked, network.device))
    with gates:
        yield
    if gates.calls != len(edits.masked):
        raise SyntaxlensError(
            f"cannot mask the heads of this model: it attends {gates.calls} times in "
            f"its {len(edits.masked)} layers; use a model with one self-attention a layer"
        )
