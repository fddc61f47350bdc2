"""Three routes to a network's attention, none of which computes padding.

packed: sentences of all lengths in one row, so that the linear layers get large products.
bucketed: sentences of one length at a time, for networks that take no positions from outside.
general: `output_attentions`, for networks that bypass the library's attention interface.

The first two hand over each layer as it is made, and stop at the last one that is needed.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from syntaxlens.models.source import Listener

Route = Literal["packed", "bucketed", "general"]

_NAME = "syntaxlens"


class _Finished(Exception):
    """Leaves the forward pass once the last attention that is needed has been read."""


@dataclass
class _Pass:
    """shapes: for each group in the input, by its index, its (sentences, pieces)."""

    shapes: dict[int, tuple[int, int]]
    depth: int
    listener: Listener
    # Counted here, as some families' modules have no index and ALBERT has one for all layers.
    layer: int = 0


_current: ContextVar[_Pass] = ContextVar(_NAME)


def _mask(**arguments: Any) -> torch.Tensor | None:
    """The mask of the first and longest sentence alone; its corner is every other's mask."""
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
    last = state.layer + 1 == state.depth
    output = value.new_empty(rows, pieces, heads, value.shape[-1])
    sizes = [count * length for count, length in state.shapes.values()]
    parts = [part.float().transpose(1, 2) for part in (query, key, value)] + [output]
    by_group = zip(*(part.flatten(0, 1).split(sizes) for part in parts), strict=True)

    with torch.autocast(query.device.type, enabled=False):
        for (group, (count, length)), own in zip(state.shapes.items(), by_group, strict=True):
            queries, keys, values, outputs = (
                part.view(count, length, heads, -1).transpose(1, 2) for part in own
            )
            logits = (queries @ keys.mT).mul_(size**-0.5 if scaling is None else scaling)
            if softcap is not None:
                logits = torch.tanh(logits / softcap) * softcap
            for term in (position_bias, attention_mask):
                if term is not None:
                    logits += term[..., :length, :length]
            weights = logits.softmax(-1)
            if not last:
                outputs.copy_(weights @ values)
            state.listener(state.layer, group, weights)

    if last:
        raise _Finished
    state.layer += 1
    return output, None


AttentionInterface.register(_NAME, _attend)
AttentionMaskInterface.register(_NAME, _mask)


@contextmanager
def _borrowed(network: Any, implementation: str) -> Iterator[None]:
    """Switch to this attention and to evaluation, and leave a user's model as it was."""
    before = network.config._attn_implementation
    training = [module for module in network.modules() if module.training]
    try:
        network.config._attn_implementation = implementation
        for module in training:
            module.training = False
        with torch.inference_mode():
            yield
    finally:
        network.config._attn_implementation = before
        for module in training:
            module.training = True


def _forward(network: Any, state: _Pass, **inputs: torch.Tensor) -> None:
    token = _current.set(state)
    try:
        with _borrowed(network, _NAME), suppress(_Finished):
            network(**inputs, use_cache=False)
    finally:
        _current.reset(token)


def library_attention(network: Any, ids: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Each layer's [sentences, heads, pieces, pieces], as the library itself gives it."""
    with _borrowed(network, "eager"):
        output = network(input_ids=ids, output_attentions=True, return_dict=True)
    return tuple(getattr(output, "attentions", None) or ())


def read_attention(
    network: Any,
    route: Route,
    first_position: int,
    groups: Sequence[torch.Tensor],
    depth: int,
    listener: Listener,
) -> None:
    """groups: piece ids [sentences, pieces] on the host, the longest first."""
    device = next(network.parameters()).device
    shapes = {index: (ids.shape[0], ids.shape[1]) for index, ids in enumerate(groups)}
    if route == "packed":
        row = torch.cat([ids.flatten() for ids in groups])
        positions = torch.cat([torch.arange(n).repeat(count) for count, n in shapes.values()])
        _forward(
            network,
            _Pass(shapes, depth, listener),
            input_ids=row[None].to(device),
            position_ids=(positions + first_position)[None].to(device),
        )
        return
    for index, ids in enumerate(groups):
        if route == "bucketed":
            state = _Pass({index: shapes[index]}, depth, listener)
            _forward(network, state, input_ids=ids.to(device))
        else:
            for layer, weights in enumerate(library_attention(network, ids.to(device))[:depth]):
                with torch.autocast(device.type, enabled=False):
                    listener(layer, index, weights.float())
