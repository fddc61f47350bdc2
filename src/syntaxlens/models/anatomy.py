"""What a network is like, found by running it, so that no family needs to be known by name."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.models.hooks import Route, library_attention, read_attention
from syntaxlens.models.source import Hooks

_PROBE = "the old man saw a small dog in the park and it ran home to eat with them"


@dataclass(frozen=True)
class Anatomy:
    """route: the fastest one that gives the library's own attention."""

    layers: int
    heads: int
    causal: bool
    route: Route


def measure(stack: Any, tokenizer: Any, name: str) -> Anatomy:
    ids = (tokenizer(_PROBE, add_special_tokens=False)["input_ids"] * 12)[:12]
    probe = torch.tensor(ids).view(2, 6)
    expected = _expected(stack, probe, name)
    layers, _, heads = expected.shape[:3]
    causal = not expected.triu(1).any()
    return Anatomy(layers, heads, causal, _fastest_route(stack, probe, expected))


def _expected(stack: Any, probe: torch.Tensor, name: str) -> torch.Tensor:
    refusal = f"{name} gives no self-attention over text"
    advice = "use a text model such as BERT, T5 or GPT-2"
    try:
        layers = library_attention(stack, probe.to(stack.device))
    except Exception as error:  # whatever a network for other input raises
        raise SyntaxlensError(f"{refusal} ({first_line(error)}); {advice}") from error
    shapes = {tuple(getattr(layer, "shape", ())) for layer in layers}
    if len(shapes) != 1 or shapes.pop()[2:] != (probe.shape[1],) * 2:
        raise SyntaxlensError(f"{refusal} of the same shape in every layer; {advice}")
    if not all(layer.isfinite().all() for layer in layers):
        raise SyntaxlensError(f"{name} gives NaN as attention; its weights are damaged")
    return torch.stack(layers)


def _fastest_route(stack: Any, probe: torch.Tensor, expected: torch.Tensor) -> Route:
    takes_positions = "position_ids" in inspect.signature(stack.forward).parameters
    routes: list[Route] = ["packed", "bucketed"] if takes_positions else ["bucketed"]
    seen: list[torch.Tensor] = []
    hooks = Hooks(len(expected), lambda _layer, _group, weights: seen.append(weights))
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
