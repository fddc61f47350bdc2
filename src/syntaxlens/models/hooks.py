"""The one place where a running network is read and edited.

There are three routes to its attention, none of which computes padding:

packed: sentences of all lengths in one row, so that the linear layers get large products.
    Sentences of one length are interleaved, so that their heads are multiplied without a copy.
bucketed: sentences of one length at a time, for networks that take no positions from outside.
general: `output_attentions`, for networks that bypass the library's attention interface.

The first two compute attention here, hand over each layer as it is made, and stop at the last one
that is needed. On every route a masked head's output is zero (Michel et al. 2019).

A language model's pass (`shared_logits`) is packed too, and sentences that begin alike share that
beginning. It runs to the end, and can be differentiated.

Layers are counted here among those that attend; `Network` knows their numbers in the model.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal
from unittest.mock import patch

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from syntaxlens.models.edits import Editing, edited
from syntaxlens.models.source import Hooks

Route = Literal["packed", "bucketed", "general"]

_NAME, _SHARED = "syntaxlens", "syntaxlens-shared"


class _Finished(Exception):
    """Leaves the forward pass once the last attention that is needed has been read."""


@dataclass
class _Pass:
    """shapes: for each group in the input, by its index, its (sentences, pieces)."""

    shapes: dict[int, tuple[int, int]]
    hooks: Hooks
    editing: Editing | None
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

    def hand_over_output(self, output: torch.Tensor) -> None:
        """Give the hooks the network's output, as the input of one more layer that has no heads."""
        self.states.append(output)
        with torch.autocast(output.device.type, enabled=False):
            self.hand_over_states()
            for group, (count, length) in self.shapes.items():
                no_heads = torch.empty(count, 0, length, length, device=output.device)
                self.hooks.attention(self.layer, group, no_heads)


@dataclass
class SharedPass:
    """A row of pieces, each of which may stand in several sequences.

    members: [sequences, longest], each piece's index in the row; any index after a sequence's end.
    beyond: [sequences, 1, 1, longest], True after a sequence's end.
    homes: for each piece of the row, one of its places in the flattened `members`.
    """

    members: torch.Tensor
    beyond: torch.Tensor
    homes: torch.Tensor
    editing: Editing | None = None
    layer: int = 0


_current: ContextVar[_Pass] = ContextVar(_NAME)
_current_shared: ContextVar[SharedPass] = ContextVar(_SHARED)


def _mask_of(longest: int, arguments: dict[str, Any]) -> torch.Tensor | None:
    """The mask of the longest sentence alone; its corner is every other's mask."""
    size = {"batch_size": 1, "q_length": longest, "kv_length": longest}
    mask: torch.Tensor | None = eager_mask(**{**arguments, **size})
    return mask


def _mask(**arguments: Any) -> torch.Tensor | None:
    return _mask_of(next(iter(_current.get().shapes.values()))[1], arguments)


def _shared_mask(**arguments: Any) -> torch.Tensor | None:
    # A mask of ones for the row, which may be shorter than a padded sequence, says nothing.
    return _mask_of(_current_shared.get().members.shape[1], arguments | {"attention_mask": None})


def _scores(
    queries: torch.Tensor,
    keys: torch.Tensor,
    scaling: float | None,
    softcap: float | None,
    *terms: torch.Tensor | None,
) -> torch.Tensor:
    """[sentences, heads, query, key], before the softmax. terms: masks and biases to add."""
    length, size = queries.shape[-2:]
    scores = (queries @ keys.mT).mul_(size**-0.5 if scaling is None else scaling)
    if softcap is not None:
        scores = torch.tanh(scores / softcap) * softcap
    for term in terms:
        if term is not None:
            scores += term[..., :length, :length]
    return scores


def _for_each_head(part: torch.Tensor, heads: int) -> torch.Tensor:
    """Grouped heads share their keys and values."""
    return part if part.shape[1] == heads else part.repeat_interleave(heads // part.shape[1], 1)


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
    rows, heads, pieces = query.shape[:3]
    key, value = _for_each_head(key, heads), _for_each_head(value, heads)
    last = state.layer + 1 == state.hooks.depth
    output = value.new_empty(rows, pieces, heads, value.shape[-1])
    sizes = [count * length for count, length in state.shapes.values()]
    parts = [part.float().transpose(1, 2) for part in (query, key, value)] + [output]
    by_group = zip(*(part.flatten(0, 1).split(sizes) for part in parts), strict=True)

    with torch.autocast(query.device.type, enabled=False):
        state.hand_over_states()
        for (group, (count, _length)), own in zip(state.shapes.items(), by_group, strict=True):
            queries, keys, values, outputs = (state.by_head(part, count) for part in own)
            scores = _scores(queries, keys, scaling, softcap, position_bias, attention_mask)
            weights = scores.softmax(-1)
            if state.editing:
                weights = state.editing.gated(state.layer, weights)
            if not last:
                outputs.copy_(weights @ values)
            state.hooks.attention(state.layer, group, weights)

    if last:
        raise _Finished
    state.layer += 1
    return output, None


def _attend_shared(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    scaling: float | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """As `_attend`, for one row. Its sequences are spelled out, with padding, only in here."""
    state = _current_shared.get()
    members, editing, layer = state.members.to(query.device), state.editing, state.layer

    def by_sequence(part: torch.Tensor) -> torch.Tensor:
        pieces = part[0].transpose(0, 1).index_select(0, members.flatten())
        return _for_each_head(pieces.unflatten(0, members.shape).transpose(1, 2), query.shape[1])

    scores = _scores(by_sequence(query), by_sequence(key), scaling, softcap, attention_mask)
    scores = scores.masked_fill(state.beyond.to(query.device), torch.finfo(scores.dtype).min)
    weights = (editing.cut(layer, scores) if editing else scores).softmax(-1)
    outputs = (weights @ by_sequence(value)).transpose(1, 2).flatten(0, 1)
    outputs = outputs.index_select(0, state.homes.to(query.device))
    if editing:
        outputs = editing.filled(layer, editing.gated(layer, outputs[:, :, None]))[:, :, 0]
    state.layer += 1
    return outputs[None], None


AttentionInterface.register(_NAME, _attend)
AttentionMaskInterface.register(_NAME, _mask)
AttentionInterface.register(_SHARED, _attend_shared)
AttentionMaskInterface.register(_SHARED, _shared_mask)


@contextmanager
def _attending(network: Any, implementation: str, gradient: bool = False) -> Iterator[None]:
    before = network.config._attn_implementation
    try:
        network.config._attn_implementation = implementation
        with torch.inference_mode(not gradient), torch.set_grad_enabled(gradient):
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
            output = network(**inputs, use_cache=False)
            if state.hooks.states:
                state.hand_over_output(output[0])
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
    masked = hooks.edits.masked
    editing = None if masked is None else Editing.of(hooks.edits, masked.shape, device)
    if route == "packed":
        row = torch.cat([ids.T.flatten() for ids in groups])[None].to(device)
        places = [torch.arange(n).repeat_interleave(count) for count, n in shapes.values()]
        positions = (torch.cat(places) + first_position)[None].to(device)
        # Without a mask, the library would look for the sentences' borders in their positions.
        inputs = {"position_ids": positions, "attention_mask": torch.ones_like(row)}
        state = _Pass(shapes, hooks, editing, interleaved=True, states=states)
        _forward(network, state, input_ids=row, **inputs)
        return
    for index, ids in enumerate(groups):
        if route == "bucketed":
            state = _Pass({index: shapes[index]}, hooks, editing, states=states)
            _forward(network, state, input_ids=ids.to(device))
        else:
            outputs: list[Any] = []
            with edited(editing), noting_outputs([network], outputs):
                layers = library_attention(network, ids.to(device))
            for layer, weights in enumerate(layers[: hooks.depth]):
                with torch.autocast(device.type, enabled=False):
                    if hooks.states:
                        hooks.states(layer, index, states[layer].float())
                    hooks.attention(layer, index, weights.float())
            if hooks.depth > len(layers):
                last = _Pass({index: shapes[index]}, hooks, editing, layer=len(layers))
                last.hand_over_output(outputs[0][0])
            states.clear()


def _learns(editing: Editing | None) -> bool:
    return editing is not None and editing.gates.requires_grad


def shared_logits(
    model: Any, row: torch.Tensor, positions: torch.Tensor, state: SharedPass
) -> torch.Tensor:
    """row, positions: [1, pieces]. Gives the logits of the model's head."""
    inputs = {"input_ids": row, "position_ids": positions, "attention_mask": torch.ones_like(row)}
    token = _current_shared.set(state)
    try:
        with _attending(model, _SHARED, _learns(state.editing)):
            logits: torch.Tensor = model(**inputs, return_dict=True).logits
    finally:
        _current_shared.reset(token)
    return logits


def library_logits(
    model: Any, ids: torch.Tensor, editing: Editing | None = None, first_layer: int = 0
) -> torch.Tensor:
    """The same by the library's own attention. ids: [sequences, pieces], without padding."""
    with _attending(model, "eager", _learns(editing)), edited(editing, first_layer):
        logits: torch.Tensor = model(input_ids=ids, return_dict=True).logits
    return logits


@contextmanager
def only_at(
    output_layer: torch.nn.Module | None, places: torch.Tensor, skipped: bool
) -> Iterator[list[torch.Tensor]]:
    """Inside, this layer gets only these of all sequences' pieces, and the list holds that input.

    Whatever the model does to its logits afterwards, such as a soft cap, it still does.
    skipped: the layer hands on its input, [1, places, width], unchanged.
    """
    seen: list[torch.Tensor] = []

    def choose(_layer: object, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
        seen.append(inputs[0].flatten(0, -2).index_select(0, places.to(inputs[0].device))[None])
        return seen[-1]

    with ExitStack() as undo:
        if output_layer is not None:
            undo.enter_context(output_layer.register_forward_pre_hook(choose))
        if skipped:
            undo.enter_context(patch.object(output_layer, "forward", torch.clone))
        yield seen


@contextmanager
def noting_outputs(blocks: Sequence[torch.nn.Module], seen: list[Any]) -> Iterator[None]:
    with ExitStack() as handles:
        for block in blocks:
            handles.enter_context(block.register_forward_hook(lambda _, __, x: seen.append(x)))
        yield


@contextmanager
def replaying(blocks: Sequence[torch.nn.Module], outputs: Sequence[Any]) -> Iterator[None]:
    """Inside, these layers do not run, and give what they gave in an earlier pass."""
    with ExitStack() as undo:
        for block, output in zip(blocks, outputs, strict=False):
            undo.enter_context(patch.object(block, "forward", partial(_give, output)))
        yield


def _give(output: object, *_: object, **__: object) -> object:
    return output
