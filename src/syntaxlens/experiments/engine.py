"""One pass of a model over some sentences, whose attention any number of readers share."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Protocol, TypeVar

import torch

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.matrices import Layout, Matrices
from syntaxlens.models.source import Encoded, Group, Source

Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)

# Pieces in a batch. On a CPU, larger products gain nothing and leave the cache.
CPU_BATCH, GPU_BATCH = 1536, 16384


@dataclass(frozen=True)
class Host:
    """Where scores are decoded: at once on a CPU, and beside the next layers on a GPU."""

    threads: ThreadPoolExecutor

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
    """A reader's work on one group of sentences."""

    def feed(self, layer: int, heads: Matrices) -> None:
        """Take every head of the next layer, and keep only what is made of it."""

    def finish(self) -> Sequence[Result_co]:
        """One result a sentence."""


class Reader(Protocol[Result_co]):
    @property
    def depth(self) -> int:
        """How many of the model's layers it reads."""

    def start(self, group: Group, host: Host) -> Reading[Result_co]: ...


def _batches(order: Sequence[int], sizes: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Batches of about equal work. A long sentence counts for more, as attention is quadratic."""
    costs = [sizes[index] * max(1, sizes[index] / 128) for index in order]
    share = sum(costs) / -(-sum(costs) // budget)
    batch: list[int] = []
    filled = 0.0
    for index, cost in zip(order, costs, strict=True):
        batch.append(index)
        filled += cost
        if filled >= share:
            yield batch
            batch, filled = [], min(filled - share, share / 2)
    if batch:
        yield batch


def _launch(
    source: Source, batch: Sequence[Group], readers: Sequence[Reader[Result]], host: Host
) -> list[list[Reading[Result]]]:
    layouts = [
        Layout.of([item.owners for item in group], [item.nodes for item in group], source.device)
        for group in batch
    ]
    readings = [[reader.start(group, host) for reader in readers] for group in batch]

    def listen(layer: int, group: int, weights: torch.Tensor) -> None:
        matrices = Matrices(weights, layouts[group])
        for reader, reading in zip(readers, readings[group], strict=True):
            if layer < reader.depth:
                reading.feed(layer, matrices)

    source.run(batch, max(reader.depth for reader in readers), listen)
    return readings


def read(
    source: Source,
    sentences: Sequence[Encoded],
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
    budget = batch_size or (CPU_BATCH if source.device.type == "cpu" else GPU_BATCH)
    sizes = [len(item.ids) for item in sentences]
    order = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    waiting = list(_batches(order, sizes, budget))
    results: list[dict[int, Result]] = [{} for _ in readers]

    def collect(groups: list[list[int]], readings: list[list[Reading[Result]]]) -> None:
        for indices, of_group in zip(groups, readings, strict=True):
            for found, reading in zip(results, of_group, strict=True):
                found.update(zip(indices, reading.finish(), strict=True))
        if advance:
            advance(sum(map(len, groups)))

    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as threads, torch.inference_mode():
        running: tuple[list[list[int]], list[list[Reading[Result]]]] = [], []
        while waiting:
            groups = [list(same) for _, same in groupby(waiting[0], sizes.__getitem__)]
            batch = [[sentences[index] for index in group] for group in groups]
            try:
                readings = _launch(source, batch, readers, Host(threads))
            except torch.OutOfMemoryError:
                if len(waiting[0]) == 1:
                    raise SyntaxlensError(
                        f"{source.device} has no memory left even for one sentence; "
                        "free it, or use --device cpu"
                    ) from None
                budget = max(1, min(budget, sum(sizes[index] for index in waiting[0])) // 2)
                waiting = list(_batches([i for left in waiting for i in left], sizes, budget))
                continue
            del waiting[0]
            collect(*running)  # only now, so that its trees were built while this batch ran
            running = groups, readings
        collect(*running)
    return [[found[index] for index in range(len(sentences))] for found in results]
