"""A run's folder: `run.json` with the plan, and the shards, which a killed scan goes on from."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.scan.run import Plan, Run
from syntaxlens.scoring.counts import Counts
from syntaxlens.store.files import typed
from syntaxlens.store.folder import JobKind, Unusable
from syntaxlens.store.shard import read_shard, shard_name

RUN = JobKind(
    "scan",
    "run",
    released=r"shards/[0-9]{5}\.npz|results\.csv|summary\.json|report\.html"
    r"|tables/(scores|top|layers|held-out|brackets|relations|degrees)\.(csv|md|tex)"
    r"|figures/(layers|heads|heads-without-bias|recipe)\.(png|svg|pdf)",
    witness=(shard_name(0), b"about.npy"),
    claims=("shards", "figures", "tables", "results.csv", "summary.json", "report.html"),
)


def _checksum(data: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Manifest:
    """What `run.json` holds. stamp: ties each shard to this run."""

    plan: Plan
    stamp: str = ""
    complete: bool = False

    @classmethod
    def of(cls, plan: Plan) -> "Manifest":
        return cls(plan, _checksum(cls(plan).facts()))

    def facts(self) -> dict[str, object]:
        """Names are left out, so that files can be moved between tries."""
        plan = self.plan
        return {
            **{f"model {key}": value for key, value in vars(plan.model).items() if key != "name"},
            "treebank": plan.treebank.digest,
            **plan.settings.to_dict(),
            "shard size": plan.shard_size,
            "syntaxlens": plan.made_by,
        }

    def to_dict(self) -> dict[str, object]:
        plan = self.plan.to_dict()
        about = {"complete": self.complete, "signature": self.plan.signature, "stamp": self.stamp}
        return {**about, "checksum": _checksum(plan), "plan": plan}


def _manifest(document: Mapping[str, Any]) -> Manifest:
    if document.get("checksum") != _checksum(document.get("plan", {})):
        raise SyntaxlensError("its plan was changed")
    plan = Plan.from_dict(document["plan"])
    return Manifest(plan, typed(document.get("stamp"), str), typed(document.get("complete"), bool))


def read_manifest(folder: Path) -> Manifest:
    if not (folder / RUN.record).is_file() and not (folder / "shards").is_dir():
        cause = f"it has no {RUN.record}" if folder.exists() else "it does not exist"
        raise Unusable(f"this is no run folder: {cause}; make one with scan --out", folder)
    return RUN.read(folder, _manifest)


def open_run(folder: Path) -> Run:
    manifest = read_manifest(folder)
    if not manifest.complete:
        raise SyntaxlensError("this run is unfinished; run its scan command again to go on", folder)
    return merge(folder, manifest)


def merge(folder: Path, manifest: Manifest) -> Run:
    plan = manifest.plan
    shards = [
        read_shard(folder / shard_name(index), plan.columns, f"{manifest.stamp}/{index}")
        for index in range(plan.shards)
    ]
    scored = [shard for shard in shards if shard.sentences]
    if not scored:
        raise SyntaxlensError(
            "nothing to score: every sentence is too long for the model", plan.treebank.name
        )
    return Run(
        plan,
        folder,
        manifest.stamp,
        tuple(sentence for shard in shards for sentence in shard.sentences),
        {key: Counts.join([shard.counts[key] for shard in scored]) for key in scored[0].counts},
        Counts.join([shard.baselines for shard in scored if shard.baselines]),
        tuple(name for shard in shards for name in shard.too_long),
        sum(shard.unknown_words for shard in shards),
    )
