"""One pass of a model over some sentences, whose attention any number of readers share."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.matrices import Layout, Matrices
from syntaxlens.models.autocast import without_autocast
from syntaxlens.models.lanes import MOST_LANES, side_by_side
from syntaxlens.models.source import Group, Hooks, Pieces, Source

Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)

# Pieces in a batch. On a CPU, larger products gain nothing and leave the cache.
CPU_BATCH, GPU_BATCH = 1024, 16384

# The shortest sentence of a stack has at least this share of the longest one's pieces.
CPU_LIKENESS, GPU_LIKENESS = 0.87, 0.5


@dataclass(frozen=True)
class Host:
    """Decodes the scores made on `device`: at once on a CPU, beside the next layers on a GPU."""

    threads: ThreadPoolExecutor
    device: torch.device

    def submit(self, work: Callable[[Any], Result], scores: torch.Tensor) -> Future[Result]:
        """Call `work` with the scores as a NumPy array."""
        if not scores.is_cuda:
            done: Future[Result] = Future()
            done.set_result(work(scores.contiguous().cpu().numpy()))
            return done
        copy = scores.contiguous().to("cpu", non_blocking=True)
        copied = torch.cuda.current_stream(scores.device).record_event()

        def when_copied() -> Result:
            copied.synchronize()
            return work(copy.numpy())

        return self.threads.submit(when_copied)


class Reading(Protocol[Result_co]):
    """A reader's work on some sentences of like length."""

    def feed(self, layer: int, heads: Matrices, /) -> None:
        """Take every head of the next layer, and keep only what is made of it."""

    def finish(self) -> Sequence[Result_co]:
        """One result a sentence."""


class Reader(Protocol[Result_co]):
    @property
    def depth(self) -> int:
        """How many of the model's layers it reads."""

    @property
    def parallel(self) -> bool:
        """Whether it may read several batches at once, in threads."""

    @property
    def states(self) -> bool:
        """Whether it reads the hidden states too."""

    def start(self, group: Group, host: Host) -> Reading[Result_co]: ...


def _batches(sentences: Sequence[Pieces], budget: int) -> list[list[int]]:
    """Indices, the longest sentences first, in batches of about equal work."""
    sizes = np.array([len(item.ids) for item in sentences])
    order = np.argsort(-sizes, kind="stable")
    costs = sizes[order] * np.maximum(1, sizes[order] / 128)  # attention is quadratic
    count = math.ceil(costs.sum() / budget)
    if costs.sum() > budget / 4:  # so that no lane idles
        count += -count % (2 if count < MOST_LANES else MOST_LANES)
    numbers = (costs.cumsum() - costs / 2) * count // costs.sum()
    return [order[numbers == number].tolist() for number in np.unique(numbers)]


class _Stack:
    """Groups of like length, whose attention the readers get as one array, filled up with zeros.

    A reader's many small steps cost more than those zeros do. The model never sees them.
    """

    def __init__(self, groups: Sequence[Group], device: torch.device) -> None:
        self.sentences = [item for group in groups for item in group]
        owners, nodes = zip(*((item.owners, item.nodes) for item in self.sentences), strict=True)
        self._layout = Layout.of(owners, nodes, device)
        self._arrived: defaultdict[int, list[torch.Tensor]] = defaultdict(list)
        self._groups = len(groups)
        self.states: defaultdict[int, list[torch.Tensor]] = defaultdict(list)

    def add(self, layer: int, weights: torch.Tensor) -> Matrices | None:
        """Take the next group's attention; with the last group's, give that of all."""
        self._arrived[layer].append(weights)
        if len(self._arrived[layer]) < self._groups:
            return None
        parts = self._arrived.pop(layer)
        if len(parts) > 1:
            weights = weights.new_zeros(len(self.sentences), *parts[0].shape[1:])
            for part, rows in zip(parts, weights.split([len(part) for part in parts]), strict=True):
                rows[..., : part.shape[-1], : part.shape[-1]] = part
        own = [sentence for group in self.states.pop(layer, ()) for sentence in group]
        states = pad_sequence(own, batch_first=True) if own else None
        return Matrices(weights, self._layout, states=states)


def _launch(
    source: Source, batch: Sequence[Group], readers: Sequence[Reader[Result]], host: Host
) -> list[list[Reading[Result]]]:
    """For each stack, in the batch's order, each reader's reading."""
    likeness = CPU_LIKENESS if source.device.type == "cpu" else GPU_LIKENESS
    alike: list[list[Group]] = []
    places = []
    for group in batch:
        if not alike or len(group[0].ids) < likeness * len(alike[-1][0][0].ids):
            alike.append([])
        alike[-1].append(group)
        places.append(len(alike) - 1)
    stacks = [_Stack(groups, source.device) for groups in alike]
    readings = [[reader.start(stack.sentences, host) for reader in readers] for stack in stacks]

    def listen(layer: int, group: int, weights: torch.Tensor) -> None:
        matrices = stacks[places[group]].add(layer, weights)
        for reader, reading in zip(readers, readings[places[group]], strict=True):
            if matrices is not None and layer < reader.depth:
                reading.feed(layer, matrices)

    def keep_states(layer: int, group: int, states: torch.Tensor) -> None:
        stacks[places[group]].states[layer].append(states)

    depth, states = max(reader.depth for reader in readers), any(r.states for r in readers)
    source.run(batch, Hooks(depth, listen, states=keep_states if states else None))
    return readings


@without_autocast()
def read(
    source: Source,
    sentences: Sequence[Pieces],
    readers: Sequence[Reader[Result]],
    batch_size: int | None = None,
    advance: Callable[[int], None] | None = None,
) -> list[list[Result]]:
    """For each reader, its result for each sentence; all must fit the model and have two nodes.

    batch_size: in pieces. advance: called with the number of sentences in each finished batch.
    """
    if batch_size is not None and batch_size < 1:
        raise SyntaxlensError(f"--batch-size is {batch_size}; give a number of pieces, such as 512")
    if not sentences:
        return [[] for _ in readers]
    on_cpu = source.device.type == "cpu"
    batches = _batches(sentences, batch_size or (CPU_BATCH if on_cpu else GPU_BATCH))
    parallel = source.parallel and all(reader.parallel for reader in readers)
    results: list[dict[int, Result]] = [{} for _ in readers]
    decoding = ThreadPoolExecutor(min(4, os.cpu_count() or 1))
    host = Host(decoding, source.device)

    @torch.inference_mode()
    def launch(batch: list[int]) -> list[list[Reading[Result]]]:
        groups = groupby((sentences[index] for index in batch), lambda item: len(item.ids))
        with suppress(torch.OutOfMemoryError):
            return _launch(source, [list(group) for _, group in groups], readers, host)
        if len(batch) == 1:
            problem = f"{source.device} has no memory left even for one sentence"
            raise SyntaxlensError(f"{problem}; free it, or use --device cpu")
        return launch(batch[: len(batch) // 2]) + launch(batch[len(batch) // 2 :])

    with decoding, side_by_side(launch, batches, parallel) as launched:
        # A batch is collected once the next is launched, so a GPU's trees are built meanwhile.
        for batch, (readings, _) in zip(batches, pairwise(chain(launched, [[]])), strict=True):
            for reader, found in enumerate(results):
                finished = (result for stack in readings for result in stack[reader].finish())
                found.update(zip(batch, finished, strict=True))
            if advance:
                advance(len(batch))
    return [[found[index] for index in range(len(sentences))] for found in results]
