"""From a study file to its steps: scan each model, fine-tune it, scan again, and mask heads."""

import glob
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from syntaxlens.corpora.tasks.data import TaskData, read_task_data
from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.study.file import SHIPPED, StudyFile, TaskEntry, section
from syntaxlens.models.hub import size_of
from syntaxlens.models.loading import checksum_of
from syntaxlens.reading.settings import Options, Settings, make_settings
from syntaxlens.trees import Treebank


@dataclass(frozen=True)
class Subject:
    """A model that the study looks at: a base model, or one fine-tuned from it on a task.

    folder: where its results go, within the study's folder.
    name: what loads it; None for a model that the study trains into `folder`/model.
    identity: all that decides its weights.
    """

    base: str
    task: str | None
    seed: int | None
    folder: str
    name: str | None
    identity: Mapping[str, Any]

    def model(self, out: Path) -> str:
        return self.name or str(out / self.folder / "model")


@dataclass(frozen=True)
class Step:
    """name: its folder, within the study's. inputs: all that can change its result."""

    name: str
    subject: Subject
    inputs: Mapping[str, Any]


@dataclass(frozen=True)
class ScanStep(Step):
    """In a dry run, the treebank and the settings are None where the files are not there."""

    scan: str
    treebank: Treebank | None
    settings: Settings | None
    options: Options


@dataclass(frozen=True)
class TaskStep(Step):
    entry: TaskEntry
    splits: TaskData | None


@dataclass(frozen=True)
class FinetuneStep(TaskStep):
    pass


@dataclass(frozen=True)
class AblateStep(TaskStep):
    ranking: str
    without_bias: bool


def kind_of(step: Step) -> str:
    return {ScanStep: "scan", FinetuneStep: "finetune", AblateStep: "ablate"}[type(step)]


def plan_steps(study: StudyFile, data: Path | None, dry_run: bool) -> list[Step]:
    """Every step, in an order that can be run. All input is read and checked here, before any."""
    inputs = _Inputs(study, data, dry_run)
    scans = {name: inputs.scan(name) for name in study.scans}
    tasks = {name: inputs.task(name) for name in study.tasks}

    def scan_steps(subject: Subject) -> Iterator[ScanStep]:
        for name, (treebank, settings) in scans.items():
            facts = {**subject.identity, "treebank": treebank and treebank.digest}
            facts["scan"] = settings and settings.to_dict()
            yield ScanStep(
                f"{subject.folder}/scans/{name}",
                subject,
                facts,
                name,
                treebank,
                settings,
                study.scans[name].options,
            )

    steps: list[Step] = []
    for model, folder in _folders(study.models).items():
        source = inputs.model(model)
        base = Subject(source, None, None, folder, source, inputs.identity(model))
        steps += (own := list(scan_steps(base)))
        ranking = next(step for step in own if step.scan == study.ranking)
        for name, (entry, splits) in tasks.items():
            for subject in _tuned(base, model, name, entry, splits, inputs):
                if subject.name is None:
                    place = f"{subject.folder}/model"
                    steps.append(FinetuneStep(place, subject, subject.identity, entry, splits))
                steps += scan_steps(subject)
                if entry.masking is not None:
                    with section(study.path, "ablate"):
                        entry.masking.check_k(size_of(source)[1])
                    facts = {**subject.identity, "ranking": ranking.inputs}
                    facts |= {"masking": asdict(entry.masking), "dev": splits and splits.dev.digest}
                    facts["without_bias"] = unbiased = study.without_bias
                    place = f"{subject.folder}/ablation"
                    steps.append(
                        AblateStep(place, subject, facts, entry, splits, ranking.name, unbiased)
                    )
    return steps


def _tuned(
    base: Subject,
    model: str,
    task: str,
    entry: TaskEntry,
    splits: TaskData | None,
    inputs: "_Inputs",
) -> Iterator[Subject]:
    folder = f"{base.folder}/{task}"
    if name := entry.tuned.get(model):
        yield Subject(
            base.base, task, None, f"{folder}-tuned", inputs.model(name), inputs.identity(name)
        )
        return
    for seed in inputs.study.seeds:
        identity = {**base.identity, **asdict(replace(entry.training, seed=seed))}
        identity["data"] = splits and [splits.train.digest, splits.dev.digest]
        yield Subject(base.base, task, seed, f"{folder}-seed{seed}", None, identity)


def _folders(models: tuple[str, ...]) -> dict[str, str]:
    """A folder for each model: the end of its name, or all of it where two end alike."""

    def safe(name: str) -> str:
        return re.sub(r"[^\w@.-]+", "-", name).strip("-.")[-100:].lower() or "model"

    short = [safe(Path(model).name) for model in models]
    names = [
        name if short.count(name) == 1 else safe(model)
        for name, model in zip(short, models, strict=True)
    ]
    if len(set(names)) < len(names):
        raise SyntaxlensError("two models would share a folder; list each model once")
    return {model: f"models/{name}" for model, name in zip(models, names, strict=True)}


@dataclass(frozen=True)
class _Inputs:
    """Reads what a study names. A dry run goes on without data that is not there yet."""

    study: StudyFile
    data: Path | None
    dry_run: bool

    def _starts(self) -> list[Path]:
        """Where a relative path starts from, in the order tried."""
        given = [self.data] if self.data else [self.study.path.parent, Path.cwd()]
        return [path.absolute() for path in (*given, SHIPPED)]

    def locate(self, name: str) -> Path | None:
        for start in self._starts():
            path = start / Path(name).expanduser()
            if path.exists() or glob.glob(str(path), recursive=True):  # noqa: PTH207 (absolute)
                return path
        message = f"found no {name}; say with --data which folder holds it"
        if not self.dry_run:
            raise SyntaxlensError(message)
        warn(f"{message}. Until then, the estimate assumes a usual size")
        return None

    def model(self, name: str) -> str:
        """A model folder is looked for as data is; any other name is the hub's."""
        folders = (start / name for start in self._starts())
        return next((str(path) for path in folders if (path / "config.json").is_file()), name)

    def identity(self, model: str) -> dict[str, Any]:
        return {"model": model, "revision": checksum_of(self.model(model))}

    def scan(self, name: str) -> tuple[Treebank | None, Settings | None]:
        entry = self.study.scans[name]
        with section(self.study.path, f"scans.{name}"):
            paths = [self.locate(path) for path in entry.treebank]
            if None in paths:
                return None, None
            treebank = read_treebank(*paths, **entry.reading)
            settings = make_settings(
                treebank.kind,
                entry.options.get("method"),
                {k: v for k, v in entry.options.items() if k != "method"},
            )
            if name == self.study.ranking and any(t.masking for t in self.study.tasks.values()):
                if settings.view != "heads" or settings.layers or settings.heads:
                    raise SyntaxlensError("a scan that ranks heads must score every head")
                if self.study.without_bias and not settings.options.get("bias"):
                    raise SyntaxlensError("this scan has no bias; leave without_bias out")
            return treebank, settings

    def task(self, name: str) -> tuple[TaskEntry, TaskData | None]:
        entry = self.study.tasks[name]
        with section(self.study.path, f"tasks.{name}"):
            path = self.locate(entry.data) if entry.data else None
            if self.dry_run and path is None and (entry.data or entry.task.name != "custom"):
                return entry, None
            entry = replace(entry, data=str(path) if path else None)
            return entry, read_task_data(entry.task, path, entry.encoding)
