"""The parts of a job that are finished, kept in its folder until the whole is."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import warn
from syntaxlens.store.folder import Chosen, Found, JobFolder, Record
from syntaxlens.store.npz import BadArrays, open_arrays

PARTS = "parts"


def kept(
    folder: JobFolder | None, name: str, compute: Callable[[], Sequence[NDArray[Any]]]
) -> Sequence[NDArray[Any]]:
    """The arrays that an earlier call left under this name, or else those that are computed now.

    The folder's record vouches that the earlier call was of the same job.
    """
    if folder is None:
        return compute()
    file = f"{PARTS}/{name}.npz"
    if file in folder.files(PARTS) and (folder.path / file).is_file():
        try:
            with open_arrays(folder.path / file) as arrays:
                return [arrays.read(key, "f", len(arrays.shape(key))) for key in arrays]
        except BadArrays as error:
            warn(f"{folder.path / file} is damaged ({error}); that part is done again")
    found, stream = compute(), io.BytesIO()
    np.savez(stream, *found)
    folder.write({file: stream.getvalue()})
    return found


def resumed(
    folder: JobFolder,
    wanted: Record[Chosen, Found | None],
    read: Callable[[Path], Record[Chosen, Found | None]],
    overwrite: bool,
    work: Callable[[JobFolder], Found],
) -> Record[Chosen, Found]:
    """The job's finished record: the folder's, or else one with what `work` now finds."""
    earlier = folder.begin(wanted, read, overwrite)
    if earlier.results is None:
        record = Record(wanted.settings, work(folder), wanted.checksums)
        folder.save(record)
    else:
        record = Record(earlier.settings, earlier.results, earlier.checksums)
    folder.remove(folder.files(PARTS))
    return record
