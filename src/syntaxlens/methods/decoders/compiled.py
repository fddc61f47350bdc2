"""How decoders are compiled: once, cached on disk, and free to run beside the model's thread."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    try:
        return cast("Function", numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # no folder can hold the cache, so each process compiles for itself
        return cast("Function", numba.njit(nogil=True)(function))
