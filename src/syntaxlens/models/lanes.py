"""Several batches at once, each on its share of the processor's cores.

Spreading one batch over all cores speeds up its large products, but hardly its many small steps
and not at all its decoders. A batch on a core of its own has every step done in parallel.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Batch = TypeVar("Batch")
Result = TypeVar("Result")

MOST_LANES = 4  # they take turns at Python's lock, and each holds a batch in memory


@contextmanager
def side_by_side(
    work: Callable[[Batch], Result], batches: Sequence[Batch], allowed: bool = True
) -> Iterator[Iterator[Result]]:
    """Gives each batch's result, in order. Those not begun are dropped on leaving."""
    threads = torch.get_num_threads()
    most = min(MOST_LANES, len(batches)) if allowed and torch.backends.openmp.is_available() else 1
    lanes = max(count for count in range(1, most + 1) if threads % count == 0)
    if lanes == 1:
        yield map(work, batches)
        return
    pool = ThreadPoolExecutor(lanes, initializer=_use_threads, initargs=(threads // lanes,))
    try:
        yield pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def _use_threads(count: int) -> None:
    """With OpenMP this holds for the calling thread, and for threads that are started later."""
    torch.get_num_threads()  # a thread's first use of torch would undo the setting
    torch.set_num_threads(count)
