"""A network that was loaded in 16 bits, as it was saved, so that it never takes twice the room.

It computes just what it would if it had been loaded in fp32, but for constants that the library
itself rounds on loading, such as the root of the width by which Gemma scales its embeddings.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch.nn import Embedding, Linear, Module
from torch.nn.utils import parametrize
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

_VOCABULARY = 10_000  # rows: a smaller table holds positions, which some models read directly


def widen_small_weights(network: Module) -> None:
    """Put all in fp32 but the linear layers' matrices and the vocabulary."""
    large = {id(layer.weight) for layer in network.modules() if isinstance(layer, Linear | Conv1D)}
    for layer in network.modules():
        if isinstance(layer, PreTrainedModel):  # its configuration is part of its revision
            parts = (getattr(layer.config, part) for part in layer.config.sub_configs)
            for config in (layer.config, *filter(None, parts)):
                config.dtype = torch.float32
        if type(layer) is Embedding and layer.num_embeddings >= _VOCABULARY:
            large.add(id(layer.weight))
            layer.register_forward_hook(lambda _layer, _ids, vectors: vectors.float())
    for weights in (*network.parameters(), *network.buffers()):
        if weights.is_floating_point() and id(weights) not in large:
            weights.data = weights.data.float()


class _Widen(Module):
    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight.float()


@contextmanager
def as_fp32(network: Module) -> Iterator[None]:
    """Inside, a linear layer's matrix is widened each time that it is used."""
    with ExitStack() as undo:
        for layer in list(network.modules()):
            if isinstance(layer, Linear | Conv1D) and layer.weight.dtype != torch.float32:
                parametrize.register_parametrization(layer, "weight", _Widen(), unsafe=True)
                undo.callback(parametrize.remove_parametrizations, layer, "weight", False)
        yield
