"""How decoders are compiled: once, cached on disk, and free to run beside the model's thread."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def compiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    return cast("Callable[Arguments, Result]", numba.njit(cache=True, nogil=True)(function))
