"""A caller's `torch.autocast` would round our figures, and no signature would say so."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch


@contextmanager
def without_autocast() -> Iterator[None]:
    with ExitStack() as stack:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda", "xpu")):
            stack.enter_context(torch.autocast(device, enabled=False))
        yield
