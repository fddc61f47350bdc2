"""Opening an .npz file, which is measured before any of it is unpacked."""

import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from syntaxlens.corpora.limits import MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO
from syntaxlens.errors import first_line


class BadArrays(ValueError):
    """The file is damaged, or holds what its reader cannot use. The message is the cause."""


class TooLarge(BadArrays):
    """The file would unpack to more than the limit."""


class _Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Arrays:
    """An open file's arrays, by name. Each has the size that its header claims."""

    def __init__(self, archive: zipfile.ZipFile, limit: int) -> None:
        self._archive = archive
        members = archive.infolist()
        if (size := sum(member.file_size for member in members)) > limit:
            raise TooLarge(f"it unpacks to {size:,} bytes, over the limit of {limit:,}")
        self._members = {member.filename.removesuffix(".npy"): member for member in members}
        if len(self._members) < len(members):
            raise BadArrays("two arrays have one name")
        with _reading():
            self._headers = {name: self._header(name, limit) for name in self._members}

    def _header(self, name: str, limit: int) -> _Header:
        member = self._members[name]
        # Other methods unpack without bound, whatever size the file states.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadArrays("NumPy did not compress it")
        with self._archive.open(member) as stream:
            is_first = npy.read_magic(stream) == (1, 0)
            read = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            shape, _, dtype = read(stream)
            held = member.file_size - stream.tell()
        if dtype.hasobject:
            raise BadArrays("pickles are never read")
        claimed = math.prod(shape) * dtype.itemsize
        if claimed > limit:
            raise TooLarge(f"{name[:40]} claims {claimed:,} bytes, over the limit of {limit:,}")
        if claimed != held:
            raise BadArrays(f"{name[:40]} claims {claimed:,} bytes and has {held:,}")
        return _Header(shape, dtype)

    def __iter__(self) -> Iterator[str]:
        return iter(self._headers)

    def shape(self, name: str) -> tuple[int, ...]:
        if name not in self._headers:
            raise BadArrays(f"{name} is missing")
        return self._headers[name].shape

    def read(self, name: str, kinds: str, dimensions: int) -> NDArray[Any]:
        """kinds: the types that it may have, as in `dtype.kind`."""
        shape, dtype = self.shape(name), self._headers[name].dtype
        if dtype.kind not in kinds:
            wanted = "text" if "U" in kinds else "real numbers"
            raise BadArrays(f"{name} holds {dtype.name}, not {wanted}")
        if len(shape) != dimensions:
            raise BadArrays(f"{name} has the shape {shape}, and needs {dimensions} dimension(s)")
        with _reading(), self._archive.open(self._members[name]) as stream:
            return npy.read_array(stream, allow_pickle=False)

    def check_sums(self) -> None:
        """Of all arrays; `read` checks that of its own."""
        with _reading():
            if self._archive.testzip():
                raise BadArrays("wrong checksum")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except BadArrays:
        raise
    except Exception as error:  # zip, deflate and NumPy's header parser share no base class
        raise BadArrays(first_line(error)) from error


@contextmanager
def open_arrays(path: Path) -> Iterator[Arrays]:
    with path.open("rb") as stream:
        limit = max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * os.fstat(stream.fileno()).st_size)
        with _reading():
            archive = zipfile.ZipFile(stream)
        with archive:
            yield Arrays(archive, limit)
