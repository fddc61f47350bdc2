"""Which of a study's steps can be kept, by study.json and their folders, and the time left."""

import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.study.result import Listed
from syntaxlens.jobs.study.steps import Step
from syntaxlens.models.hub import choose_device, size_of
from syntaxlens.models.loading import checksums_of, revision_of
from syntaxlens.store.files import UPGRADE, plain
from syntaxlens.store.folder import JobKind, Record, Unusable, read_record

DONE, TO_DO = "done", "to do"

STUDY = JobKind(
    "study",
    "study",
    released=r"report\.html|summary\.json|tables/finetuning\.(csv|md|tex)",
    witness=("models/*/scans/*/run.json", b'"syntaxlens-run"'),
)


@dataclass(frozen=True)
class Begun:
    """checksums: once the step is done, those of its record and of the model that it read."""

    inputs: Mapping[str, object]
    done: bool = False
    checksums: Mapping[str, str] | None = None


# By each step's name.
Journal = Record[dict[str, object], dict[str, Begun] | None]


def read_study_record(out: Path) -> Journal:
    return read_record(STUDY, Journal, out)


def states_of(steps: Sequence[Step], out: Path, begun: Mapping[str, Begun]) -> dict[str, str]:
    """For each step `done`, `to do`, or `changed:` and what differs from when it began."""
    states: dict[str, str] = {}
    checksums, revision = cache(checksums_of), cache(revision_of)

    def is_current(step: Step, earlier: Begun) -> bool:
        read, model = step.revision_read(out), step.subject.model(out)
        if earlier.checksums is not None:
            return earlier.checksums == step.checksums(out, checksums(model))
        # The first release kept no checksums here, and gave a model two revisions.
        return read in (None, checksums(model)["weights"], revision(model))

    def state(step: Step) -> str:
        earlier = begun.get(step.name)
        if earlier is None or not (out / step.name / step.job.record).exists():
            return TO_DO
        if differing := _differences(earlier.inputs, plain(step.inputs)):
            return f"changed: {', '.join(differing)}"
        if (training := states.get(f"{step.subject.folder}/model", DONE)) != DONE:
            return "changed: its model is gone" if training == TO_DO else "changed: its model"
        for what, needed in step.needs.items():
            if states[needed.name] != DONE:
                return f"changed: its {what}" + (" is gone" if states[needed.name] == TO_DO else "")
        try:
            if earlier.done:
                return DONE if is_current(step, earlier) else "changed: its model or its results"
        except SyntaxlensError as error:
            if error.message.endswith(UPGRADE):
                raise
            return "changed: its files"
        return TO_DO

    for step in steps:
        states[step.name] = state(step)
    return states


# What an earlier release did, which had no such keys.
_SINCE_RELEASE = {"score": None, "over": "layer", "mask": "zero"}
# A scan's settings that are written only where they are set.
_UNSET = {"source_language": None, "spacing": None}


def _differences(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    """Among the keys of `old`, where the first release called the weights' checksum a revision."""
    found = []
    unwritten = {key: value for key, value in _SINCE_RELEASE.items() if key in new}
    for name, then in {**_UNSET, **unwritten, **old}.items():
        key = "weights" if name == "revision" else name
        now = new.get(key)
        if isinstance(then, dict) and isinstance(now, dict):
            found += _differences(then, now)
        elif then != now:
            found.append(key)
    return list(dict.fromkeys(found))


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
    """Seconds: two operations per weight and piece, over this machine's measured speed."""
    weights, heads = size_of(step.subject.name or step.subject.base)
    in_the_model = 2 * weights * PIECES_PER_WORD * step.words(heads) / _speed(device)
    beside = step.other_operations() / _speed("cpu") if step.other_operations() else 0
    return LOADING_SECONDS + in_the_model + beside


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
