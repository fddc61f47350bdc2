"""A fine-tuning's checkpoints and saved models: which to keep, and whether they are whole."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import safe_open

from syntaxlens.errors import SyntaxlensError, first_line, warn
from syntaxlens.jobs.finetune.result import FinetuneResults
from syntaxlens.models.loading import checksum
from syntaxlens.models.training import CannotResume, CannotSave
from syntaxlens.store.folder import JobFolder, Unusable

CHECKPOINTS = "checkpoints"
_WEIGHTS = re.compile(r"model(-[0-9]+-of-[0-9]+)?\.safetensors")
# Without one of these the Trainer would go on in silence, but not as an unbroken run does.
_TRAINER_FILES = ("trainer_state.json", "optimizer.pt", "scheduler.pt", "rng_state.pth")
# Beside a checkpoint's weights, whose format has no checksum of its own.
_CHECKSUM = "weights.checksum"
_WAY_ON = "restore it, or add --overwrite to train again from the start"


@contextmanager
def explaining_failures(out: Path) -> Iterator[None]:
    try:
        yield
    except CannotResume as error:
        problem = f"cannot go on from the checkpoint ({error})"
        raise Unusable(f"{problem}; {_WAY_ON}", out / CHECKPOINTS) from error
    except (CannotSave, OSError) as error:
        advice = "if the disk is full, make room; the same command then goes on"
        raise SyntaxlensError(f"cannot save ({first_line(error)}); {advice}", out) from error


def weights_in(model: Path) -> list[Path]:
    return sorted(path for path in model.glob("*") if _WEIGHTS.fullmatch(path.name))


def weights_checksum(model: Path) -> str:
    return checksum(weights_in(model))


def take_in(folder: JobFolder) -> None:
    """Move in what was just saved, and remove all checkpoints but the last."""
    for checkpoint in (folder.scratch / CHECKPOINTS).glob("*"):
        if weights_in(checkpoint):
            (checkpoint / _CHECKSUM).write_text(weights_checksum(checkpoint))
    folder.collect()
    _keep_only(folder, _checkpoints(folder)[:1])


def checkpoint_to_resume(folder: JobFolder) -> Path | None:
    """The last whole checkpoint. A kill may have left a later one unfinished."""
    damaged: list[Unusable] = []
    checkpoints = _checkpoints(folder)
    for name in checkpoints:
        files = {*folder.files(name), *(f"{name}/{file}" for file in _TRAINER_FILES)}
        paths = [folder.path / file for file in sorted(files)]
        if all(path.exists() for path in paths):
            if (fault := _first_damaged(paths, "checkpoint")) is None:
                if damaged:
                    warn(f"{damaged[0].file} is damaged, so training goes on from {name}")
                _keep_only(folder, [name])
                return folder.path / name
            damaged.append(fault)
    if damaged:
        raise damaged[0]
    if checkpoints:
        warn(f"{folder.path / checkpoints[0]} lacks files, so training starts from the beginning")
    _keep_only(folder, [])
    return None


def check_model(folder: JobFolder, results: FinetuneResults) -> None:
    """Refuse a finished model that is not as it was saved. Its snapshots may have been removed."""
    out = folder.path
    own = {"config.json", "tokenizer_config.json", *(n for n in folder.files() if "/" not in n)}
    snapshots = [out / name for name in folder.files("snapshots") if (out / name).exists()]
    if fault := _first_damaged([*(out / name for name in sorted(own)), *snapshots], "model"):
        raise fault
    if results.checksum not in (None, weights_checksum(out)):
        problem = "this model's weights are damaged or changed, so its scores do not hold"
        raise Unusable(f"{problem}; {_WAY_ON}", out)
    if gone := [name for name in results.snapshots if not weights_in(out / name)]:
        warn(f"{out / gone[0]} is gone; for the snapshots, train again with --overwrite")


def _checkpoints(folder: JobFolder) -> list[str]:
    """The last first. Their names differ only in the step."""
    names = {Path(name).parent.as_posix() for name in folder.files(CHECKPOINTS)}
    return sorted(names, key=lambda name: (len(name), name), reverse=True)


def _keep_only(folder: JobFolder, checkpoints: list[str]) -> None:
    kept = {file for name in checkpoints for file in folder.files(name)}
    folder.remove(set(folder.files(CHECKPOINTS)) - kept)


def _first_damaged(paths: Iterable[Path], what: str) -> Unusable | None:
    for path in paths:
        try:
            _check_file(path)
        except Exception as error:  # each format has its own
            cause = "the file is missing" if not path.exists() else first_line(error)
            return Unusable(f"this {what} is damaged ({cause}); {_WAY_ON}", path)
    return None


def _check_file(path: Path) -> None:
    """Read as much of a file as shows that it is whole. Nothing is unpickled."""
    if path.suffix == ".json":
        json.loads(path.read_bytes())
    elif path.suffix == ".safetensors":
        with safe_open(path, "pt"):  # compares the file's size with its header
            pass
    elif path.suffix in (".pt", ".pth"):
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise ValueError("wrong checksum")
    elif path.name == _CHECKSUM:
        if path.read_text() != weights_checksum(path.parent):
            raise ValueError("its weights do not match this checksum")
    else:
        path.stat()
