"""What a network is like, found by running it, so that no family needs to be known by name."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.models.hooks import Route, library_attention, noting_outputs, read_attention
from syntaxlens.models.layers import Trace
from syntaxlens.models.source import Hooks

_PROBE = "the old man saw a small dog in the park and it ran home to eat with them"


@dataclass(frozen=True)
class Anatomy:
    """attention_layers: all but, in a hybrid model, those with a convolution or a recurrence.

    route: the fastest one that gives the library's own attention.
    blocks: the names of the modules that take in a hidden state, of `width` numbers, and attend.
    ends_in_a_state: whether the network's output is one more hidden state of that width.
    """

    layers: int
    attention_layers: tuple[int, ...]
    heads: int
    causal: bool
    route: Route
    blocks: tuple[str, ...]
    width: int
    ends_in_a_state: bool


def measure(stack: Any, tokenizer: Any, name: str) -> Anatomy:
    ids = (tokenizer(_PROBE, add_special_tokens=False)["input_ids"] * 12)[:12]
    probe = torch.tensor(ids).view(2, 6)
    trace = Trace()
    outputs: list[Any] = []
    with noting_outputs([stack], outputs):
        attentions = _expected(stack, probe, name, trace)
    layers, numbers = trace.numbers(attentions)
    expected = torch.stack([layer.cpu() for layer in attentions])
    causal = not expected.triu(1).any()
    route = _fastest_route(stack, probe, expected, hybrid=len(numbers) < layers)
    blocks = trace.blocks(attentions)
    names = tuple(name for name, module in stack.named_modules() if module in blocks)
    shapes = set(blocks.values())
    # Some families put the sentences second, or name the argument. Their states are not read.
    width = shapes.pop()[-1] if [shape[:-1] for shape in shapes] == [probe.shape] else 0
    ends_in_a_state = getattr(outputs[0][0], "shape", ()) == (*probe.shape, width)
    heads = expected.shape[2]
    return Anatomy(layers, numbers, heads, causal, route, names, width, ends_in_a_state)


def _expected(stack: Any, probe: torch.Tensor, name: str, trace: Trace) -> list[torch.Tensor]:
    refusal = f"{name} gives no self-attention over text"
    advice = "use a text model such as BERT, T5 or GPT-2"
    try:
        with trace.watching(stack):
            layers = library_attention(stack, probe.to(stack.device))
    except Exception as error:  # whatever a network for other input raises
        raise SyntaxlensError(f"{refusal} ({first_line(error)}); {advice}") from error
    shapes = {tuple(getattr(layer, "shape", ())) for layer in layers}
    if len(shapes) != 1 or shapes.pop()[2:] != (probe.shape[1],) * 2:
        raise SyntaxlensError(f"{refusal} of the same shape in every layer; {advice}")
    if not all(layer.isfinite().all() for layer in layers):
        raise SyntaxlensError(f"{name} gives NaN as attention; its weights are damaged")
    return list(layers)


def _fastest_route(stack: Any, probe: torch.Tensor, expected: torch.Tensor, hybrid: bool) -> Route:
    takes_positions = "position_ids" in inspect.signature(stack.forward).parameters
    # A recurrence would run on into a row's next sentence, maybe too faintly for the probe.
    routes: list[Route] = ["packed", "bucketed"] if takes_positions and not hybrid else ["bucketed"]
    seen: list[torch.Tensor] = []
    hooks = Hooks(len(expected), lambda _layer, _group, weights: seen.append(weights.cpu()))
    for route in routes:
        seen.clear()
        try:
            read_attention(stack, route, first_position(stack), [probe], hooks)
            found = torch.stack(seen)
        except Exception:  # the network does not fit this route, however it says so
            continue
        if found.shape == expected.shape and torch.allclose(found, expected, atol=1e-4):
            return route
    return "general"


def first_position(module: torch.nn.Module) -> int:
    """RoBERTa and its kin count positions from one past their padding index."""
    for name, part in module.named_modules():
        padding = getattr(part, "padding_idx", None)
        if name.endswith("position_embeddings") and padding is not None:
            return int(padding) + 1
    return 0
