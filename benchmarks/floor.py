"""The floor: a model's linear layers and nothing else, by the fastest kernel that runs here.

It shares no code with the product, whose choice of kernel it checks.
"""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from statistics import median

import torch
import transformers
from torch.nn.functional import linear

ROWS = {"cpu": (512, 1024, 2048), "cuda": (16384,)}
ROUNDS = 5


def _plain(weight, bias, _rows):
    return lambda inputs: linear(inputs, weight, bias)


def _packed(weight, bias, rows):
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, rows)
    return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")


def _plain_int8(weight, *_):
    levels = weight.view(torch.int8)
    return lambda inputs: torch._int_mm(inputs.view(torch.int8), levels.T)


def _packed_int8(weight, *_):
    packed = torch.ops.onednn.qlinear_prepack(weight.view(torch.int8), None)
    scales, zeros = torch.ones(len(weight)), torch.zeros(len(weight), dtype=torch.long)
    rest = 1.0, 0, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    return lambda inputs: torch.ops.onednn.qlinear_pointwise(inputs, *rest)


# Each with the type of its input. Without bf16 instructions, bf16 is fastest in fp32.
KERNELS = {
    "plain fp32": (_plain, torch.float32),
    "oneDNN fp32": (_packed, torch.float32),
    "plain bf16": (_plain, torch.bfloat16),
    "oneDNN bf16": (_packed, torch.bfloat16),
    "plain int8": (_plain_int8, torch.uint8),
    "oneDNN int8": (_packed_int8, torch.uint8),
}


@dataclass(frozen=True)
class Way:
    """streams: products that run side by side, each on its share of the threads."""

    kernel: str
    rows: int
    streams: int


class Floor:
    """Tries every kernel, batch size and use of the cores, and keeps the fastest."""

    def __init__(self, name: str, precision: str, device: str) -> None:
        with torch.device("meta"):
            model = transformers.AutoModel.from_config(
                transformers.AutoConfig.from_pretrained(name)
            )
        self._shapes = Counter(
            tuple(layer.weight.shape)
            for key, layer in model.named_modules()
            if isinstance(layer, torch.nn.Linear) and "pooler" not in key
        )
        self._device = device
        streams = {1, torch.get_num_threads() if device == "cpu" else 1}
        speeds = {}
        for kernel in (kernel for kernel in KERNELS if kernel.endswith((precision, "fp32"))):
            with suppress(RuntimeError):  # this device lacks the kernel
                speeds[kernel] = self._per_piece(Way(kernel, min(ROWS[device]), 1), 0.15)
        close = [kernel for kernel in speeds if speeds[kernel] < 1.5 * min(speeds.values())]
        ways = [Way(*each) for each in product(close, ROWS[device], streams)]
        # In turns, so that a slow spell of the machine does not decide between them.
        rounds = [{way: self._per_piece(way, 0.15) for way in ways} for _ in range(ROUNDS)]
        self.way = min(ways, key=lambda way: median(times[way] for times in rounds))

    def seconds(self, pieces: int) -> float:
        return pieces * self._per_piece(self.way, 1.0)

    def _per_piece(self, way: Way, duration: float) -> float:
        """Multiplies for about so many seconds, each shape as often as one layer has it."""
        layers, (make, dtype) = min(self._shapes.values()), KERNELS[way.kernel]

        def random(*shape):
            return (60 * torch.rand(shape, device=self._device)).to(dtype)

        inputs = {width: random(way.rows, width) for _, width in self._shapes}
        steps = [
            (make(random(outputs, width), random(outputs), way.rows), inputs[width])
            for (outputs, width), count in self._shapes.items()
            for _ in range(count // layers)
        ]
        threads = torch.get_num_threads()

        def one_layer():
            for multiply, rows in steps:
                found = multiply(rows)
            found[0, 0].item()  # waits for a GPU

        @torch.inference_mode()
        def pieces_a_second(_):
            torch.get_num_threads()  # a thread's first use of torch would undo the next line
            torch.set_num_threads(threads // way.streams)
            one_layer()
            start, done = time.perf_counter(), 0
            while time.perf_counter() - start < duration:
                one_layer()
                done += way.rows / layers
            return done / (time.perf_counter() - start)

        try:
            with ThreadPoolExecutor(way.streams) as pool:
                return 1 / sum(pool.map(pieces_a_second, range(way.streams)))
        finally:
            torch.set_num_threads(threads)
