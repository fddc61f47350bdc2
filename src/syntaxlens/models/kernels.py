"""The fastest matrix product for a linear layer that is only read, in fp32 or bf16.

With AVX-512 that is oneDNN's, which on AMD processors is twice as fast as the one that torch picks.
With AVX2 alone torch's is the faster, and so it is in fp32 on Intel's processors. The choice rests
on the processor and never on a timing, so it is the same on every run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import torch
from torch.nn.functional import linear

Product = Callable[[torch.Tensor], torch.Tensor]

_TYPICAL_ROWS = 768  # oneDNN lays the weights out for about so many


def processor_has(*features: str) -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(feature) for feature in features)


def _onednn_is_faster(dtype: torch.dtype) -> bool:
    intel = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
    return processor_has("avx512_f") and not (intel and dtype == torch.float32)


@dataclass(frozen=True)
class Plain:
    """weight: [outputs, inputs]."""

    weight: torch.Tensor
    bias: torch.Tensor | None

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        return linear(inputs, self.weight, self.bias)


class OneDnn(Plain):
    """weight: as it is, or packed, which gains another tenth."""

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        multiply = torch.ops.mkldnn._linear_pointwise.default
        if inputs.requires_grad and torch.is_grad_enabled():
            return cast(torch.Tensor, cast(Any, _WithGradient).apply(inputs, self))
        outputs: torch.Tensor = multiply(inputs, self.weight, self.bias, "none", [], "")
        return outputs

    @cached_property
    def transposed(self) -> Plain:
        """A second copy of the weights, which is made only when a gradient first needs it."""
        weight = self.weight.to_dense() if self.weight.is_mkldnn else self.weight
        return fastest(weight.T.contiguous(), None, pack=True)


class _WithGradient(torch.autograd.Function):
    """oneDNN's product has none of its own. This gives the inputs', and never the weights'."""

    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, product: OneDnn) -> torch.Tensor:
        context.product = product
        return product(inputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.product.transposed(gradients[0].contiguous()), None


def fastest(weight: torch.Tensor, bias: torch.Tensor | None, pack: bool) -> Plain:
    """pack: it may take a copy of the weight in a layout of its own, and let go of this one."""
    plain = Plain(weight, bias)
    if weight.device.type != "cpu" or not _onednn_is_faster(weight.dtype):
        return plain
    # These operators are private, so a later torch may drop them or change their meaning.
    try:
        own = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS) if pack else weight
        fast = OneDnn(own, bias)
        return fast if _agree(fast, plain) else plain
    except (RuntimeError, AttributeError, TypeError):
        return plain


def _agree(fast: Plain, plain: Plain) -> bool:
    generator = torch.Generator().manual_seed(0)
    drawn = torch.randn(2, plain.weight.shape[1], generator=generator, device="cpu")
    inputs = drawn.to(plain.weight.dtype)
    found, expected = fast(inputs), plain(inputs)
    rounding = max(1e-4, 2 * torch.finfo(expected.dtype).eps)
    return bool((found - expected).abs().max() <= rounding * expected.abs().max())
