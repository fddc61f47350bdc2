"""Whether two models are one model before and after some training, as far as their files tell."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.finetune.result import FINETUNE, read_finetune

_STEP = re.compile(r"(?:step|checkpoint|ckpt)[-_]?([0-9]{1,12})(k?)", re.IGNORECASE)


class Version(NamedTuple):
    """A model's weights, as a run's record names them."""

    name: str
    revision: str


def step_in(model: str) -> int | None:
    """The training step in a model's name: `checkpoint-500`, `@step1000`, `step_20k`."""
    found = _STEP.findall(Path(model).name)
    return int(found[-1][0]) * (1000 if found[-1][1] else 1) if found else None


def by_steps(runs: Iterable[object]) -> list[tuple[int, Path]]:
    """Folders such as `runs/step-500`, each with its step, the earliest first."""
    found = []
    for run in runs:
        if not isinstance(run, str | os.PathLike):
            raise SyntaxlensError("by_step needs folders; save each run, or give names and steps")
        if (step := step_in(str(Path(run)))) is None:
            advice = "name it like step-500, or give --names and --steps in place of --by-step"
            raise SyntaxlensError(f"this folder's name holds no step; {advice}", Path(run))
        found.append((step, Path(run)))
    return sorted(found, key=lambda own: own[0])


def by_step_advice(folders: Sequence[Path], used: Sequence[int | None]) -> list[str]:
    """A line, if the folders' names hold steps that a comparison lacks, or has out of order."""
    steps = [step for folder in folders if (step := step_in(str(folder))) is not None]
    if len(set(steps)) < len(folders) or list(used) == sorted(steps):
        return []
    return ["To name and sort the runs by the steps in their folders' names, add --by-step."]


def one_lineage(one: Version, other: Version) -> bool:
    """The same weights, two stages of one training, or a model and one fine-tuned from it."""
    if one.revision == other.revision:
        return True
    if one.name == other.name:
        # A model object keeps its name through training. A folder of ours was trained anew.
        return _training_folder(one.name) is None
    if _series(one.name) == _series(other.name):
        return True
    return _descends(one, other) or _descends(other, one)


def _training_folder(name: str) -> Path | None:
    """The --out of the `finetune` that made this model, or this snapshot of one."""
    folder = Path(name)
    if folder.parent.name in ("snapshots", "checkpoints"):
        folder = folder.parent.parent
    return folder if (folder / FINETUNE.record).is_file() else None


def _series(name: str) -> Path:
    """What the checkpoints of one training have in common with each other and with its end."""
    path = Path(name)
    stepless = path.parent / _STEP.sub("", path.name).rstrip("@-_.")
    return (_training_folder(name) or stepless).absolute()


def _descends(model: Version, earlier: Version) -> bool:
    """The name counts too, as the first release gave a folder another revision in `finetune`."""
    ancestors = _ancestors(model.name)
    return any(own.revision == earlier.revision or own.name == earlier.name for own in ancestors)


def _ancestors(name: str) -> Iterator[Version]:
    seen = set()
    while (folder := _training_folder(name)) and folder not in seen:
        seen.add(folder)
        try:
            settings = read_finetune(folder).settings
        except SyntaxlensError:  # a damaged record tells nothing, and no figure depends on it
            return
        name = settings.model
        yield Version(name, settings.revision)
