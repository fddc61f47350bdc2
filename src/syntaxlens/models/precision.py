"""Linear layers in bf16 or int8. All scores stay in fp32, and so does the attention we compute."""

from collections.abc import Callable
from contextlib import ExitStack

import torch
from transformers.pytorch_utils import Conv1D

from syntaxlens.errors import SyntaxlensError, check_choice, warn

PRECISIONS = ("fp32", "bf16", "int8")

# Gives each layer's typical input. It is fixed, so that no result depends on the user's other text.
CALIBRATION = (
    "Why did Maria say that 25 of her students, who had never been to London, would not quickly "
    "understand the government's new report? The old man saw a small dog and it ran home to eat."
)


def _processor_has(*features: str) -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(feature) for feature in features)


def _native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and _processor_has("avx512_bf16", "amx_bf16", "bf16")


class _Bf16Linear(torch.nn.Module):
    """Without bf16 instructions it rounds as they would, and multiplies in fp32."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        super().__init__()
        dtype = torch.bfloat16 if _native_bf16(weight.device) else torch.float32
        self._weight, self._bias = weight.bfloat16().to(dtype), bias.bfloat16().to(dtype)
        self.weight = weight.new_empty(0)  # T5 reads a layer's type from here

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rounded = inputs.bfloat16().to(self._weight.dtype)
        with torch.autocast(inputs.device.type, enabled=False):
            return torch.nn.functional.linear(rounded, self._weight, self._bias).bfloat16()


class _Quantiser:
    """Tokens as bytes: (levels - zero) * step. Queries, keys and values share one input."""

    def __init__(self) -> None:
        self._last: tuple[torch.Tensor, tuple[torch.Tensor, ...]] | None = None

    def __call__(self, inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        if self._last is None or self._last[0] is not inputs:
            rows = inputs.flatten(0, -2)
            low, high = rows.amin(1, keepdim=True), rows.amax(1, keepdim=True)
            step = ((high - low) / 254).clamp_min(1e-12)  # a level is spare, as `zero` is rounded
            zero = (-low / step).ceil()
            levels = torch.addcmul(zero + 0.5, rows, 1 / step).to(torch.uint8)
            self._last = inputs, (levels, zero, step)
        return self._last[1]


class _Int8Linear(torch.nn.Module):
    """A scale for each output and each token, so that no result depends on its batch."""

    def __init__(
        self, weight: torch.Tensor, bias: torch.Tensor, mean: torch.Tensor, quantiser: _Quantiser
    ) -> None:
        super().__init__()
        self._quantiser = quantiser
        # Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights overflow.
        top = 127 if _processor_has("avx512_vnni", "avx_vnni", "amx_int8") else 63
        self._scales = weight.abs().amax(1).clamp_min(1e-12) / top
        levels = (weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._sums = levels.sum(1) * self._scales
        # Most of what rounding the weights does to the output is the same for every token.
        self._bias = bias + (weight - levels * self._scales[:, None]) @ mean
        self.weight = weight.new_empty(0)  # T5 reads a layer's type from here

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        levels, zero, step = self._quantiser(inputs)
        products: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._scales, self._zeros, None, 1.0, 0,
            torch.float32, "none", [], "",
        )  # fmt: skip
        products.addcmul_(zero, self._sums, value=-1)
        torch.addcmul(self._bias, products, step, out=products)
        return products.view(*inputs.shape[:-1], -1)


def check_precision(precision: str, device: torch.device) -> None:
    """Refuse what cannot run here, and say where it will gain nothing."""
    check_choice("precision", precision, PRECISIONS)
    if precision == "int8" and not (device.type == "cpu" and _processor_has("avx2")):
        raise SyntaxlensError("int8 runs on x86 processors with AVX2 only; use bf16 or fp32 here")
    if precision == "bf16" and not _native_bf16(device):
        warn("this processor has no bf16 instructions, so bf16 is no faster than fp32 here")


def lower_precision(network: torch.nn.Module, precision: str, run: Callable[[], object]) -> None:
    """Replace the network's linear layers, in place. run: passes CALIBRATION through it."""
    layers = [
        (parent, name, layer)
        for parent in network.modules()
        for name, layer in parent.named_children()
        if isinstance(layer, torch.nn.Linear | Conv1D)
    ]
    means: dict[torch.nn.Module, torch.Tensor] = {}

    def note(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        means[layer] = inputs[0].flatten(0, -2).mean(0)

    if precision == "int8":
        with ExitStack() as hooks:
            for _, _, layer in layers:
                hooks.enter_context(layer.register_forward_pre_hook(note))
            run()

    quantiser = _Quantiser()
    for parent, name, layer in layers:
        weight = layer.weight.detach()
        weight = weight.T.contiguous() if isinstance(layer, Conv1D) else weight
        bias = weight.new_zeros(len(weight)) if layer.bias is None else layer.bias.detach()
        if precision == "bf16":
            setattr(parent, name, _Bf16Linear(weight, bias))
        elif layer in means:  # a layer that is never called, or only for its weights, stays
            setattr(parent, name, _Int8Linear(weight, bias, means[layer], quantiser))
