"""A network whose large weights stay in 16 bits, as saved, so that it never takes twice the room.

All else is built in fp32, so it computes just what it would if it had been loaded in fp32.
"""

import copy
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import MethodType
from typing import Any

import torch
from torch.nn import Embedding, Linear, Module, Parameter, functional
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.nn.utils import parametrize
from torch.overrides import TorchFunctionMode
from transformers.pytorch_utils import Conv1D

HALVES = torch.bfloat16, torch.float16
_VOCABULARY = 10_000  # rows: a smaller table holds positions, which some models read directly


def kept_in_16_bits(types: Mapping[torch.Size, torch.dtype]) -> AbstractContextManager[object]:
    """Inside, the library's empty linear layers and vocabularies get the type for their shape.

    It then reads each weight in the type of the empty one.
    """
    thread = threading.get_ident()

    def narrow(layer: Any, name: str, weight: Parameter) -> None:
        ours = threading.get_ident() == thread and name == "weight" and weight.is_meta
        if not ours or weight.shape not in types:
            return
        vocabulary = isinstance(layer, Embedding) and len(weight) >= _VOCABULARY
        if vocabulary:
            layer.forward = MethodType(_embed_in_fp32, layer)
        if vocabulary or isinstance(layer, Linear | Conv1D):
            weight.data = weight.data.to(types[weight.shape])

    return register_module_parameter_registration_hook(narrow)


def _embed_in_fp32(layer: Embedding, *inputs: Any, **options: Any) -> Any:
    """The layer's own `forward`, which may scale the vectors in the type of its weight."""
    stand_in = copy.copy(layer)
    empty = Parameter(layer.weight.new_empty(0, dtype=torch.float32))
    stand_in._parameters = layer._parameters | {"weight": empty}
    with _WidenedRows(layer.weight):
        return type(layer).forward(stand_in, *inputs, **options)


class _WidenedRows(TorchFunctionMode):
    """Inside, ids are looked up in this table, and only their rows are widened."""

    def __init__(self, table: torch.Tensor) -> None:
        self._table = table

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.embedding:
            return func(args[0], self._table).float()
        return func(*args, **kwargs or {})


class _Widen(Module):
    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight.float()


@contextmanager
def as_fp32(network: Module) -> Iterator[None]:
    """Inside, a linear layer's matrix is widened each time that it is used."""
    with ExitStack() as undo:
        for layer in list(network.modules()):
            weight = layer._parameters.get("weight")  # a pruned layer makes its own
            if isinstance(layer, Linear | Conv1D) and weight is not None and weight.dtype in HALVES:
                parametrize.register_parametrization(layer, "weight", _Widen(), unsafe=True)
                undo.callback(parametrize.remove_parametrizations, layer, "weight", False)
        yield
