"""Which layers attend. The library lists a hybrid model's attention without its other layers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch.nn import Module, ModuleList


class Trace:
    """Notes, during a pass, where each attention was made: in which layer of which list."""

    def __init__(self) -> None:
        self._inside: dict[ModuleList, int] = {}
        self._made: list[tuple[torch.Tensor, dict[ModuleList, int]]] = []
        self._entered: list[tuple[Module, tuple[int, ...]]] = []

    @contextmanager
    def watching(self, stack: Module) -> Iterator[None]:
        with ExitStack() as hooks:
            for module in stack.modules():
                hooks.enter_context(module.register_forward_hook(self._note))
            for layers in (part for part in stack.modules() if isinstance(part, ModuleList)):
                for number, layer in enumerate(layers):
                    enter, leave = (
                        partial(self._enter, layers, number),
                        partial(self._leave, layers),
                    )
                    hooks.enter_context(layer.register_forward_pre_hook(enter))
                    hooks.enter_context(layer.register_forward_hook(leave))
            yield

    def _enter(self, layers: ModuleList, number: int, layer: Module, inputs: Sequence[Any]) -> None:
        self._inside[layers] = number
        self._entered.append((layer, tuple(getattr(inputs[0], "shape", ())) if inputs else ()))

    def _leave(self, layers: ModuleList, *_: object) -> None:
        self._inside.pop(layers, None)

    def _note(self, _module: Module, _inputs: object, output: object) -> None:
        for item in output if isinstance(output, tuple) else ():
            if isinstance(item, torch.Tensor):
                self._made.append((item, dict(self._inside)))

    def numbers(self, attentions: Sequence[torch.Tensor]) -> tuple[int, tuple[int, ...]]:
        """How many layers there are, and the number of each attention's layer."""
        places = [self._place(weights) for weights in attentions]
        for layers in places[0]:  # the outermost list first
            numbers = tuple(place[layers] for place in places if layers in place)
            if len(numbers) == len(places) and all(a < b for a, b in pairwise(numbers)):
                return len(layers), numbers
        return len(attentions), tuple(range(len(attentions)))  # as where ALBERT repeats one layer

    def blocks(self, attentions: Sequence[torch.Tensor]) -> dict[Module, tuple[int, ...]]:
        """The layers that made these, with their inputs' shapes, if each call of one made one."""
        places = filter(None, map(self._place, attentions))
        outermost = (next(iter(place.items())) for place in places)
        blocks = {layers[number] for layers, number in outermost}
        calls = [(layer, shape) for layer, shape in self._entered if layer in blocks]
        return dict(calls) if len(calls) == len(attentions) else {}

    def _place(self, weights: torch.Tensor) -> dict[ModuleList, int]:
        return next((place for made, place in self._made if made is weights), {})
