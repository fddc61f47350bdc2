"""From a study file to its steps: scan each model, fine-tune it, scan again, and mask heads."""

import glob
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from syntaxlens.corpora.tasks.data import TaskData, read_task_data
from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.study.file import SHIPPED_STUDIES, StudyFile, TaskEntry, section
from syntaxlens.jobs.study.steps import AblateStep, FinetuneStep, ScanStep, Step, Subject
from syntaxlens.models.hub import size_of
from syntaxlens.models.loading import checksums_of
from syntaxlens.reading.settings import Settings, make_settings
from syntaxlens.trees import Treebank


def plan_steps(study: StudyFile, data: Path | None, dry_run: bool) -> list[Step]:
    """Every step, in an order that can be run. All input is read and checked here, before any."""
    inputs = _Inputs(study, data, dry_run)
    scans = {name: inputs.scan(name) for name in study.scans}
    tasks = {name: inputs.task(name) for name in study.tasks}

    def scan_steps(subject: Subject) -> Iterator[ScanStep]:
        for name, (treebank, settings) in scans.items():
            facts = {**subject.identity, "treebank": treebank and treebank.digest}
            facts["scan"] = settings and settings.to_dict()
            place = f"{subject.folder}/scans/{name}"
            yield ScanStep(place, subject, facts, name, treebank, study.scans[name].options)

    steps: list[Step] = []
    for model, folder in _folders(study.models).items():
        base = inputs.subject(model, folder)
        steps += (own := list(scan_steps(base)))
        ranking = next(step for step in own if step.scan == study.ranking)
        for name, (entry, examples) in tasks.items():
            if checkpoint := entry.tuned.get(model):
                tuned = inputs.subject(checkpoint, f"{folder}/{name}-tuned")
                subjects = [replace(tuned, base=base.base, task=name)]
            else:
                subjects = [_trained(base, name, entry, examples, seed) for seed in study.seeds]
            for subject in subjects:
                if subject.name is None:
                    place = f"{subject.folder}/model"
                    steps.append(FinetuneStep(place, subject, subject.identity, entry, examples))
                steps += scan_steps(subject)
                if entry.masking is not None:
                    steps.append(_ablation(study, subject, entry, examples, ranking))
    return steps


def _trained(
    base: Subject, task: str, entry: TaskEntry, data: TaskData | None, seed: int
) -> Subject:
    identity = {**base.identity, **asdict(replace(entry.training, seed=seed))}
    identity["data"] = data and [data.train.digest, data.dev.digest]
    return Subject(base.base, f"{base.folder}/{task}-seed{seed}", None, identity, task, seed)


def _ablation(
    study: StudyFile, subject: Subject, entry: TaskEntry, data: TaskData | None, ranking: Step
) -> AblateStep:
    assert entry.masking is not None
    with section(study.path, "ablate"):
        entry.masking.check_k(size_of(subject.base)[1])
    facts = {**subject.identity, "ranking": ranking.inputs, "masking": entry.masking}
    facts |= {"dev": data and data.dev.digest, "without_bias": study.without_bias}
    place = f"{subject.folder}/ablation"
    return AblateStep(place, subject, facts, entry, data, ranking.name, study.without_bias)


def _folders(models: tuple[str, ...]) -> dict[str, str]:
    """A folder for each model: the end of its name, or all of it where two end alike."""

    def safe(name: str) -> str:
        return re.sub(r"[^\w@.-]+", "-", name).strip("-.")[-100:].lower() or "model"

    short = [safe(Path(model).name) for model in models]
    names = [name if short.count(name) == 1 else safe(models[at]) for at, name in enumerate(short)]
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
        return [path.absolute() for path in (*given, SHIPPED_STUDIES)]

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

    def subject(self, model: str, folder: str) -> Subject:
        """A model folder is looked for as data is; any other name is the hub's."""
        places = (start / model for start in self._starts())
        name = next((str(path) for path in places if (path / "config.json").is_file()), model)
        return Subject(name, folder, name, {"model": model, **checksums_of(name)})

    def scan(self, name: str) -> tuple[Treebank | None, Settings | None]:
        entry = self.study.scans[name]
        with section(self.study.path, f"scans.{name}"):
            paths = [self.locate(path) for path in entry.treebank]
            if None in paths:
                return None, None
            treebank = read_treebank(*paths, **entry.reading)
            options = dict(entry.options)
            settings = make_settings(treebank.kind, options.pop("method", None), options)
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
            return entry, read_task_data(entry.task, path, entry.encoding, entry.skip_bad)
