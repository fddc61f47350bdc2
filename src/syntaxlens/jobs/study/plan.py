"""From a study file to its steps: scan each model, fine-tune it, scan again, judge and mask."""

import glob
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from syntaxlens.corpora.catalogue import advice_for_missing
from syntaxlens.corpora.tasks.data import TaskData, read_task_data
from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.errors import SyntaxlensError, noted, warn
from syntaxlens.jobs.study.file import SHIPPED_STUDIES, StudyFile, TaskEntry, section
from syntaxlens.jobs.study.language import LanguageSteps, effect_passes, ranking_options
from syntaxlens.jobs.study.recipes import RecipeSteps
from syntaxlens.jobs.study.steps import (
    AblateStep,
    EffectsStep,
    FinetuneStep,
    ScanStep,
    Step,
    Subject,
    digest_with_spacing,
)
from syntaxlens.models.hub import config_of
from syntaxlens.models.loading import checksums_of
from syntaxlens.reading.settings import Settings, make_settings
from syntaxlens.trees import Treebank


def plan_steps(study: StudyFile, data: Path | None, dry_run: bool) -> list[Step]:
    """Every step, in an order that can be run. All input is read and checked here, before any."""
    inputs = _Inputs(study, data, dry_run)
    scans = {name: inputs.scan(name) for name, entry in study.scans.items() if not entry.recipes}
    tasks = {}
    warnings: dict[str, list[str]] = {}
    for name in study.tasks:
        with noted() as warnings[name]:
            tasks[name] = inputs.task(name)
    language = LanguageSteps(study, inputs.locate)
    recipes = RecipeSteps(study, inputs.locate)

    def scan_steps(subject: Subject) -> Iterator[ScanStep]:
        for name, (treebank, settings) in scans.items():
            facts = {**subject.identity, "treebank": treebank and treebank.digest}
            facts["scan"] = settings and settings.to_dict()
            if treebank and settings and settings.spacing == "original":
                facts["text"] = digest_with_spacing(treebank)
            place = f"{subject.folder}/scans/{name}"
            yield ScanStep(place, subject, facts, name, treebank, study.scans[name].options)

    steps: list[Step] = []
    for model, folder in _folders(study.models).items():
        base = inputs.subject(model, folder)
        own = {step.scan: step for step in scan_steps(base)}
        steps += [*own.values(), *recipes.of(base), *language.of_base(base, own)]
        is_judged = language.survives_tuning(base)
        for name, (entry, examples) in tasks.items():
            if checkpoint := entry.tuned.get(model):
                tuned = inputs.subject(checkpoint, f"{folder}/{name}-tuned")
                subjects = [replace(tuned, base=base.base, task=name)]
            else:
                subjects = [_trained(base, name, entry, examples, seed) for seed in study.seeds]
            for subject in (replace(one, warnings=tuple(warnings[name])) for one in subjects):
                if subject.name is None:
                    place = f"{subject.folder}/model"
                    steps.append(FinetuneStep(place, subject, subject.identity, entry, examples))
                steps += [*scan_steps(subject), *recipes.of(subject)]
                steps += language.judging(subject) if is_judged else ()
                if entry.masking is not None:
                    ranking = own[study.ranking.scan]
                    steps.append(ablation := _ablation(study, subject, entry, examples, ranking))
                    steps += [] if study.exact is None else [_effects(study, ablation, study.exact)]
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
        config = config_of(subject.base)
        entry.masking.check_k(config.num_attention_heads, config.num_hidden_layers)
    facts = {**subject.identity, "ranking": ranking.inputs, "masking": entry.masking}
    facts |= {"dev": data and data.dev.digest, **ranking_options(study.ranking)}
    place = f"{subject.folder}/ablation"
    by = study.ranking
    return AblateStep(place, subject, facts, entry, data, ranking.name, by.without_bias, by.score)


def _effects(study: StudyFile, curves: AblateStep, exact: int) -> EffectsStep:
    """Each head's effect on the task of these curves."""
    masking, subject = curves.entry.masking, curves.subject
    assert masking is not None
    options = {**curves.entry.arguments, **vars(replace(masking, k=None, over="layer"))}
    options |= {**ranking_options(study.ranking), "each_head": True, "exact": exact}
    data, (_, dev, words) = options.pop("data"), curves.sizes()
    size = effect_passes(exact, masking.random) * min(dev, masking.limit or dev) * words
    place, facts = f"{subject.folder}/each-head", {**curves.inputs, "exact": exact}
    return EffectsStep(place, subject, facts, "each-head", [data], options, size, curves.ranking)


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

    def locate(self, name: str, other_way: str = "") -> Path | None:
        """other_way: how the study can do without this path."""
        for start in self._starts():
            path = start / Path(name).expanduser()
            if path.exists() or glob.glob(str(path), recursive=True):  # noqa: PTH207 (absolute)
                return path
        usual = "say with --data which folder holds it"
        if self.data:
            usual = f"put it in {self.data}, or give another --data"
        advice = advice_for_missing(Path(self.data or "", name), usual)
        message = f"found no {name}; {advice}" + (f". {other_way}" if other_way else "")
        if not self.dry_run:
            raise SyntaxlensError(message)
        warn(f"{message}. Until then, the estimate assumes a usual size")
        return None

    def subject(self, model: str, folder: str) -> Subject:
        """A model folder is looked for as data is; any other name is the hub's.

        One that the caller names is first looked for where the caller is.
        """
        here = [Path.cwd()] if model in self.study.other_models else []
        places = (start / model for start in (*here, *self._starts()))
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
            for ranking in (own for own in self.study.rankings() if own.scan == name):
                if settings.view != "heads" or settings.layers or settings.heads:
                    raise SyntaxlensError("a scan that ranks heads must score every head")
                if ranking.without_bias and not settings.options.get("bias"):
                    raise SyntaxlensError("this scan has no bias; leave without_bias out")
            return treebank, settings

    def task(self, name: str) -> tuple[TaskEntry, TaskData | None]:
        entry = self.study.tasks[name]
        with section(self.study.path, f"tasks.{name}"):
            from_hub = f"Without its line `data`, the task {name} comes from the Hugging Face hub"
            other_way = "" if entry.task.name == "custom" else from_hub
            path = self.locate(entry.data, other_way) if entry.data else None
            if self.dry_run and path is None and (entry.data or entry.task.name != "custom"):
                return entry, None
            entry = replace(entry, data=str(path) if path else None)
            return entry, read_task_data(entry.task, path, entry.encoding, entry.skip_bad)
