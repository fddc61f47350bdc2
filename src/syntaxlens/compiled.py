"""How inner loops are compiled: once, cached on disk, and free to run beside other threads."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function, **options: Any) -> Function:
    try:
        return cast("Function", numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # no folder can hold the cache, so each process compiles for itself
        return cast("Function", numba.njit(nogil=True, **options)(function))


def vectorised(function: Function) -> Function:
    """Compiled, with leave to reorder its arithmetic. NaN still spreads as it should."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
