"""Linear layers in int8, with a scale for each output and each token.

So no result depends on the other sentences in its batch.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.compiled import vectorised
from syntaxlens.models.kernels import processor_has

Floats = NDArray[np.float32]
Quantised = tuple[torch.Tensor, Floats, Floats]


@vectorised
def _extremes(row: Floats) -> tuple[np.float32, np.float32]:
    """The lowest and the highest of these numbers and zero.

    They are compared as integers, which numba does on vector registers: the highest float has the
    largest bits with a sign, and the lowest the largest without.
    """
    bits = row.view(np.int32)
    highest, lowest = np.int32(0), np.uint32(1 << 31)  # 0 and -0
    for at in range(len(bits)):
        highest, lowest = max(highest, bits[at]), max(lowest, np.uint32(bits[at]))
    return np.uint32(lowest).view(np.float32), np.int32(highest).view(np.float32)


@vectorised
def _quantise(rows: Floats, levels: NDArray[np.uint8], zeros: Floats, steps: Floats) -> None:
    for token in range(len(rows)):
        row, own = rows[token], levels[token]
        low, high = _extremes(row)
        step = float(high - low) / 254  # a level is spare, as the zero is rounded
        steps[token] = max(step, 1e-12)
        zeros[token] = np.ceil(-low / steps[token])
        scale, shift = np.float32(1 / steps[token]), np.float32(zeros[token] + 0.5)
        for at in range(len(row)):
            own[at] = np.int32(row[at] * scale + shift)


def quantised(inputs: torch.Tensor) -> Quantised:
    """Each token's levels, zero and step: it is about (levels - zero) * step."""
    rows = inputs.flatten(0, -2).float().contiguous()
    levels = torch.empty(rows.shape, dtype=torch.uint8)
    zeros, steps = np.empty((2, len(rows)), np.float32)
    _quantise(rows.numpy(), levels.numpy(), zeros, steps)
    return levels, zeros, steps


@vectorised
def _rescale(products: Floats, zeros: Floats, steps: Floats, sums: Floats, bias: Floats) -> None:
    for token in range(len(products)):
        row, zero, step = products[token], zeros[token], steps[token]
        for at in range(len(row)):
            row[at] = (row[at] - zero * sums[at]) * step + bias[at]


class Int8:
    """weight: [outputs, inputs]. mean: of the layer's typical input."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, mean: torch.Tensor) -> None:
        # Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights overflow.
        top = 127 if processor_has("avx512_vnni", "avx_vnni", "amx_int8") else 63
        self._scales = weight.abs().amax(1).clamp_min(1e-12) / top
        levels = (weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._sums = (levels.sum(1) * self._scales).numpy()
        # Most of what rounding the weights does to the output is the same for every token.
        lost = (weight - levels * self._scales[:, None]) @ mean
        self._bias = (lost if bias is None else bias + lost).numpy()

    def __call__(self, inputs: Quantised) -> torch.Tensor:
        levels, zeros, steps = inputs
        products: torch.Tensor = torch.ops.onednn.qlinear_pointwise.default(
            levels, 1.0, 0, self._packed, self._scales, self._zeros, None, 1.0, 0,
            torch.float32, "none", [], "",
        )  # fmt: skip
        _rescale(products.numpy(), zeros, steps, self._sums, self._bias)
        return products
