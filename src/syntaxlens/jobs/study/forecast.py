"""A rough forecast of a step's time: its arithmetic over this machine's measured speed."""

import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path

import torch

from syntaxlens.jobs.study.result import Listed
from syntaxlens.jobs.study.state import DONE, STUDY, TO_DO, read_study_record, states_of
from syntaxlens.jobs.study.steps import Step
from syntaxlens.models.hub import choose_device, size_of
from syntaxlens.store.folder import Unusable

PIECES_PER_WORD = 1.3
LOADING_SECONDS = 3.0
# The share of a bare matrix product's speed that a whole model reaches.
EFFICIENCY = {"cpu": 0.6, "gpu": 0.2}


def forecast(
    steps: Sequence[Step], out: Path | None, device: str | None, overwrite: bool
) -> list[Listed]:
    """Each step's state, and the time that it still needs."""
    states = {}
    if out and (out / STUDY.record).exists():
        with suppress(Unusable) if overwrite else nullcontext():
            states = states_of(steps, out, read_study_record(out).results or {})
    listed = []
    for step in steps:
        state = states.get(step.name, TO_DO)
        seconds = 0 if state == DONE else round(_estimate(step, device))
        listed.append(Listed(step.name, step.job.command, state, seconds))
    return listed


def _estimate(step: Step, device: str | None) -> float:
    """Seconds. A pass costs two operations per weight and piece."""
    weights, heads = size_of(step.subject.name or step.subject.base)
    return LOADING_SECONDS + 2 * weights * PIECES_PER_WORD * step.words(heads) / _speed(device)


@cache
def _speed(device: str | None) -> float:
    """Operations a second."""
    place = choose_device(device)
    size = 768 if place.type == "cpu" else 4096
    matrix = torch.ones(size, size, device=place)
    (matrix @ matrix).sum().item()
    started, products = time.perf_counter(), 0
    while time.perf_counter() - started < 0.3:
        (matrix @ matrix).sum().item()
        products += 1
    bare = 2 * size**3 * products / (time.perf_counter() - started)
    return bare * EFFICIENCY["cpu" if place.type == "cpu" else "gpu"]
