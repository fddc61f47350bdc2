"""Ways to watch and steer a job from outside, through torch and the clock."""

import time
from contextlib import contextmanager
from types import SimpleNamespace

import torch


@contextmanager
def passes():
    """A list that gets the number of pieces in each pass through a BERT."""
    sizes = []

    def note(module, _inputs, output):
        if type(module).__name__ == "BertEmbeddings":
            sizes.append(output[..., 0].numel())

    with torch.nn.modules.module.register_module_forward_hook(note):
        yield sizes


def slow_steps(monkeypatch, killed_at):
    """A `progress` under which each training step takes an hour, so each is saved, until a kill."""
    hours = [0]
    # The trainer's clock alone: any other thread that set a timer now would sleep for those hours.
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 3600 * hours[0])
    monkeypatch.setattr("syntaxlens.models.training.time", clock)

    def progress(_label, step, _steps):
        hours[0] += 1
        if step == killed_at:
            raise KeyboardInterrupt

    return progress
