"""The sentences' features while a recipe is fitted: on disk, as they can be many gigabytes."""

import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import IO

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError

# A block of sentences has about this many bytes of features.
BLOCK = 128 * 2**20

_ADVICE = "set TMPDIR to a folder with more room, or use"


class FeatureFile:
    """Each sentence has its own place, so threads may write in any order.

    starts: [sentences + 1], where each place begins, in bytes.
    """

    def __init__(self, stream: IO[bytes], starts: NDArray[np.int64]) -> None:
        self._stream, self._starts, self._lock = stream, starts, threading.Lock()

    def blocks(self) -> list[slice]:
        """All sentences, in runs that are small enough to read at once."""
        _, firsts = np.unique(self._starts[:-1] // BLOCK, return_index=True)
        return [slice(*ends) for ends in pairwise([*firsts.tolist(), len(self._starts) - 1])]

    def write(self, sentence: int, values: NDArray[np.float32], layer: int = 0) -> None:
        """Write from this sentence's place on, after as many values for each earlier layer."""
        left = np.ascontiguousarray(values).data.cast("B")
        try:
            with self._lock:
                self._stream.seek(int(self._starts[sentence]) + layer * len(left))
                while left:
                    left = left[self._stream.write(left) :]
        except OSError as error:
            problem = f"cannot keep the features here: {error.strerror}"
            raise SyntaxlensError(f"{problem}; {_ADVICE} --limit", tempfile.gettempdir()) from error

    def read(self, sentences: slice) -> NDArray[np.float32]:
        """Their values in a row, mapped from the file. They leave the memory with the array."""
        start, end = self._starts[[sentences.start, sentences.stop]].tolist()
        with self._lock:
            mapped = np.memmap(self._stream, np.uint8, "c", start, end - start)
        return np.asarray(mapped).view(np.float32)


@contextmanager
def feature_file(sizes: Sequence[int]) -> Iterator[FeatureFile]:
    """sizes: each sentence's number of values. The file has no name, so a kill leaves nothing."""
    check_room(sizes)
    with tempfile.TemporaryFile(buffering=0) as stream:
        yield FeatureFile(stream, 4 * np.cumsum([0, *sizes]))


def check_room(sizes: Sequence[int]) -> None:
    ends, folder = 4 * np.cumsum([0, *sizes]), tempfile.gettempdir()
    free = shutil.disk_usage(folder).free
    if ends[-1] > free:
        problem = f"the features take {ends[-1] / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free"
        fitting = np.count_nonzero(ends[1:] <= free)
        limit = f"--limit {fitting} or less" if fitting else "shorter sentences"
        raise SyntaxlensError(f"{problem}; {_ADVICE} {limit}", folder)
