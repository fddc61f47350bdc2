"""A run's folder: `run.json` with the plan, and the shards, which a killed scan goes on from."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.scan.run import Plan, Run
from syntaxlens.scoring.counts import Counts
from syntaxlens.store.files import PARTIAL, read_versioned, write_atomic, write_versioned
from syntaxlens.store.shard import read_shard, shard_path

VERSION = 1
MANIFEST = "run.json"

# What a scan writes, and so all that --overwrite removes.
_OUTPUTS = ("shards", "figures", "tables", "results.csv", "summary.json", "report.html")


def _facts(plan: Plan) -> dict[str, Any]:
    """What a shard depends on. Names are left out, so that files can be moved between tries."""
    model = {key: value for key, value in vars(plan.model).items() if key != "name"}
    return {
        **{f"model {key}": value for key, value in model.items()},
        "treebank": plan.treebank["digest"],
        **plan.settings.to_dict(),
        "shard size": plan.shard_size,
        "syntaxlens": plan.made_by,
    }


def stamp(plan: Plan) -> str:
    return _checksum(_facts(plan))


def _write_manifest(folder: Path, plan: Plan, complete: bool) -> None:
    about = {"complete": complete, "signature": plan.signature, "stamp": stamp(plan)}
    about |= {"checksum": _checksum(plan.to_dict()), "plan": plan.to_dict()}
    write_versioned(folder / MANIFEST, "run", VERSION, about)


def _read_manifest(folder: Path) -> tuple[Plan, Mapping[str, Any]]:
    path = folder / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
        state = "this run is damaged" if (folder / "shards").is_dir() else "this is no run folder"
        raise SyntaxlensError(f"{state}: {cause}; make one with scan --out", folder)
    manifest = read_versioned(path, "run", VERSION)
    try:
        plan = Plan.from_dict(manifest["plan"])
        if manifest["checksum"] != _checksum(manifest["plan"]):
            raise ValueError
        return plan, {key: manifest[key] for key in ("complete", "stamp")}
    except (LookupError, TypeError, ValueError, SyntaxlensError) as error:
        raise SyntaxlensError(
            "this run is damaged: its plan was changed; restore it, or scan again with --overwrite",
            path,
        ) from error


def _checksum(data: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def begin(folder: Path, plan: Plan, *, overwrite: bool = False, reuse: bool = False) -> list[int]:
    """Start the run in a locked folder, or go on with it. Gives the shards still to be made.

    reuse: a finished run of the same plan is no error, and has no shards left to make.
    """
    ours = (folder / MANIFEST).exists() or any((folder / "shards").glob("*.npz"))
    if ours and not overwrite:
        earlier, state = _read_manifest(folder)
        old, new = _facts(earlier), _facts(plan)
        changes = [
            f"{key} was {old[key]!r}, now {new[key]!r}" for key in new if old[key] != new[key]
        ]
        if changes or (state["complete"] and not reuse):
            held = "a finished run" if state["complete"] else "an unfinished run"
            detail = f" ({'; '.join(changes[:3])})" if changes else ""
            raise SyntaxlensError(
                f"this folder holds {held}{detail}; choose another --out, or add --overwrite",
                folder,
            )
    elif ours:
        for path in (folder / name for name in _OUTPUTS):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        _write_manifest(folder, plan, complete=False)
    else:
        if any(path.name in _OUTPUTS for path in folder.iterdir()):
            raise SyntaxlensError(
                "this folder holds files that a run would replace; choose another --out", folder
            )
        _write_manifest(folder, plan, complete=False)

    (folder / "shards").mkdir(exist_ok=True)
    for leftover in (folder / "shards").glob(f".*{PARTIAL}"):
        leftover.unlink()
    return [index for index in range(plan.shards) if not shard_path(folder, index).exists()]


def add_shard(folder: Path, index: int, content: bytes) -> None:
    write_atomic(shard_path(folder, index), content)


def finish(run: Run) -> None:
    _write_manifest(run.folder, run.plan, complete=True)


def open_run(folder: Path) -> Run:
    plan, state = _read_manifest(folder)
    if not state["complete"]:
        raise SyntaxlensError("this run is unfinished; run its scan command again to go on", folder)
    return merge(folder, plan, state["stamp"])


def merge(folder: Path, plan: Plan, run_stamp: str | None = None) -> Run:
    """run_stamp: as the manifest has it, since another version may compute it otherwise."""
    run_stamp = run_stamp or stamp(plan)
    shards = [
        read_shard(shard_path(folder, index), plan.columns, f"{run_stamp}/{index}")
        for index in range(plan.shards)
    ]
    scored = [shard for shard in shards if shard.sentences]
    if not scored:
        raise SyntaxlensError(
            "nothing to score: every sentence is too long for the model", plan.treebank["name"]
        )
    counts = {
        name: Counts.join([shard.counts[name] for shard in scored]) for name in scored[0].counts
    }
    return Run(
        plan,
        folder,
        tuple(sentence for shard in shards for sentence in shard.sentences),
        counts["results"],
        counts.get("without_bias"),
        counts["baselines"],
        tuple(name for shard in shards for name in shard.too_long),
        sum(shard.unknown_words for shard in shards),
    )
