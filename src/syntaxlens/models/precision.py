"""The linear layers of a network that is only read: in which precision, and by which kernel.

All scores stay in fp32, and so does the attention that we compute. A layer keeps its module;
only its `forward` changes.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

import torch
from torch.nn import Linear, Module, Parameter
from torch.nn.utils.parametrize import is_parametrized
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from syntaxlens.errors import SyntaxlensError, check_choice, warn
from syntaxlens.models.copies import owners_code
from syntaxlens.models.half import as_fp32
from syntaxlens.models.kernels import OneDnn, Plain, Product, fastest, processor_has

PRECISIONS = ("fp32", "bf16", "int8")

# Gives each layer's typical input. It is fixed, so that no result depends on the user's other text.
CALIBRATION = (
    "Why did Maria say that 25 of her students, who had never been to London, would not quickly "
    "understand the government's new report? The old man saw a small dog and it ran home to eat."
)

Converted = TypeVar("Converted")


def _native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and processor_has("avx512_bf16", "amx_bf16", "bf16")


def check_precision(precision: str, device: torch.device) -> None:
    """Refuse what cannot run here, and say where it will gain nothing."""
    check_choice("precision", precision, PRECISIONS)
    if precision == "int8" and not (device.type == "cpu" and processor_has("avx2")):
        raise SyntaxlensError("int8 runs on x86 processors with AVX2 only; use bf16 or fp32 here")
    if precision == "bf16" and not _native_bf16(device):
        warn("this processor has no bf16 instructions, so bf16 is no faster than fp32 here")


def _linear_layers(network: Module) -> Iterator[Any]:
    """Without those whose weights a hook (as in pruning) or a parametrization may make anew."""
    for layer in network.modules():
        if isinstance(layer, Linear | Conv1D) and not is_parametrized(layer):
            hooks = [code for code in owners_code(layer) if code is not layer.forward]
            if not hooks:
                yield layer


def _weights(layer: Any) -> tuple[torch.Tensor, torch.Tensor | None]:
    """[outputs, inputs], and the bias."""
    weight = layer.weight.detach()
    bias = None if layer.bias is None else layer.bias.detach()
    return weight.T if isinstance(layer, Conv1D) else weight, bias


def _hand_over(layer: Any, product: Product) -> None:
    """The product holds the weights from now on. T5 still reads their type from the layer."""
    layer.forward = product
    layer.weight = Parameter(torch.empty(0, device=layer.weight.device), requires_grad=False)


def speed_up(network: Module, unchanged: Callable[[], bool] | None) -> None:
    """Give the linear layers, in fp32, the fastest kernel.

    unchanged: tries the network, for some modules use a layer's weights without calling it. Without
        it, the weights are left where they are.
    """
    if any(map(owners_code, network.modules())):  # any hook may write to any layer's weights
        return
    layers = [layer for layer in _linear_layers(network) if type(layer) in (Linear, Conv1D)]
    packed: list[Any] = []
    for layer in (layer for layer in layers if "forward" not in vars(layer)):
        product = fastest(*_weights(layer), pack=unchanged is not None)
        if isinstance(product, OneDnn):
            layer.forward = product
        if product.weight.is_mkldnn:
            _hand_over(layer, product)
            packed.append(layer)
    same = unchanged() if packed and unchanged else True
    written = any(layer.weight.numel() for layer in packed)  # by a module, as it ran
    if written or not same:
        for layer in packed:
            _unpack(layer)
            if written:
                del layer.forward


def fuse_activations(network: Module) -> None:
    """The library writes GPT-2's activation out in eight steps; torch has the same in one."""
    for module in list(network.modules()):
        for name, child in module.named_children():
            if type(child) is NewGELUActivation:
                setattr(module, name, torch.nn.GELU("tanh"))


def _unpack(layer: Any) -> None:
    weight = layer.forward.weight.to_dense()
    layer.weight = Parameter(weight.T if isinstance(layer, Conv1D) else weight, False)
    layer.forward = fastest(*_weights(layer), pack=False)


class _Shared(threading.local, Generic[Converted]):
    """Converts an input once, as queries, keys and values have the same."""

    def __init__(self, convert: Callable[[torch.Tensor], Converted]) -> None:
        self._convert = convert
        self._last: tuple[torch.Tensor, Converted] | None = None

    def __call__(self, inputs: torch.Tensor) -> Converted:
        if self._last is None or self._last[0] is not inputs:
            self._last = inputs, self._convert(inputs)
        return self._last[1]


def _to_bf16(network: Module) -> None:
    rounded = _Shared(torch.Tensor.bfloat16)

    def in_bf16(weight: torch.Tensor, bias: torch.Tensor | None) -> Product:
        weight, bias = weight.bfloat16(), None if bias is None else bias.bfloat16()
        if _native_bf16(weight.device):
            product = fastest(weight, bias, pack=True)
            return lambda inputs: product(rounded(inputs))
        exact_bias = None if bias is None else bias.float()

        def emulated(inputs: torch.Tensor) -> torch.Tensor:
            """Rounds as bf16 instructions would, and multiplies in fp32."""
            with torch.autocast(inputs.device.type, enabled=False):
                return Plain(weight.float(), exact_bias)(rounded(inputs).float()).bfloat16()

        return emulated

    for layer in _linear_layers(network):
        if layer.weight.device.type == "cpu":
            _hand_over(layer, in_bf16(*_weights(layer)))
        else:  # its `forward` stays, as that moves the input between GPUs
            layer.bfloat16()


def _to_int8(network: Module, run: Callable[[], object]) -> None:
    from syntaxlens.models.int8 import Int8, quantised  # only now, as numba is slow to import

    layers = list(_linear_layers(network))
    means: dict[Module, torch.Tensor] = {}

    def note(layer: Module, inputs: tuple[torch.Tensor, ...]) -> None:
        means[layer] = inputs[0].flatten(0, -2).mean(0)

    with as_fp32(network), ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(note))
        run()
    levels = _Shared(quantised)

    def in_int8(weight: torch.Tensor, bias: torch.Tensor | None, mean: torch.Tensor) -> Product:
        product = Int8(weight.float().contiguous(), bias, mean)
        return lambda inputs: product(levels(inputs)).view(*inputs.shape[:-1], -1)

    for layer in layers:
        if layer in means:
            _hand_over(layer, in_int8(*_weights(layer), means[layer]))
        else:  # such as an expert that this text did not reach
            layer.float()


def lower_precision(network: Module, precision: str, run: Callable[[], object]) -> None:
    """Convert the linear layers, one at a time. run: passes CALIBRATION through the network."""
    if precision == "bf16":
        _to_bf16(network)
    else:
        _to_int8(network, run)
