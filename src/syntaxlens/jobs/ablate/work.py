"""Mask the most and the least syntactic heads of each layer, and score the task (Luo 2021, 4.3)."""

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.corpora.tasks.data import limited, paths_of, read_dev
from syntaxlens.corpora.tasks.labels import in_sorted_order
from syntaxlens.corpora.tasks.summary import DataSummary
from syntaxlens.corpora.tasks.task import GLUE, Examples, Target, Task
from syntaxlens.errors import SyntaxlensError, counted, noted, warn
from syntaxlens.jobs.ablate import result
from syntaxlens.jobs.ablate.each_head import Outcomes, Trial, head_effects
from syntaxlens.jobs.ablate.keeping import Place
from syntaxlens.jobs.ablate.ranking import (
    Mask,
    Ranking,
    Scores,
    points_of,
    random_like,
    top_and_bottom,
)
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.ablate.report.base import BARELY_LEARNT, NO_BETTER_THAN_CONSTANT
from syntaxlens.jobs.ablate.report.curves import AblateReport
from syntaxlens.jobs.ablate.result import AblateResults, AblateSettings, Masking, Point
from syntaxlens.jobs.finetune.result import MAX_LENGTH, FinetuneSettings, training_of
from syntaxlens.models import classifier as classifiers
from syntaxlens.models.loading import checksums_of
from syntaxlens.models.network import Network
from syntaxlens.models.source import Edits
from syntaxlens.reading.language import mask_of
from syntaxlens.reading.settings import read_heads
from syntaxlens.scoring import task_metrics
from syntaxlens.store.folder import JobFolder, Record, Running, open_folder
from syntaxlens.store.parts import kept
from syntaxlens.trees import Metrics, Progress, counter


@dataclass(frozen=True)
class DevData:
    """Where the examples are, and how to read them."""

    task: Task
    source: object
    encoding: str | None
    skip_bad: bool


def run_ablate(
    model: str,
    data: DevData,
    ranking: Ranking | None,
    choices: Masking,
    exact: int | None,
    out: Path | None,
    how: Running,
) -> result.AnyAblation:
    """exact: as in `ablate_pairs`. With `out`, each finished k is kept for a later call."""
    trained = training_of(Path(model).expanduser())
    task = _as_trained(data.task, trained, choices.labels)
    with noted() as of_data:
        task, dev = read_dev(task, data.source, data.encoding, data.skip_bad)
        dev = limited(task, dev, choices.limit, "dev")
    if out and task.classes and not how.overwrite:
        task, dev = _as_begun(task, dev, out)
    classifier = classifiers.trained_classifier(model, how.device)
    with noted() as of_model:
        outputs = _outputs(task, classifier, choices.labels)
        if ranking is not None:
            _check_ranking(ranking, classifier, trained)
    warnings = (*(ranking.warnings if ranking else ()), *of_model, *of_data)
    shape = classifier.layers, classifier.heads
    named = mask_of(read_heads(choices.heads), shape)
    points = () if exact is not None else points_of(choices, ranking, shape)
    max_length = choices.max_length or (trained.max_length if trained else MAX_LENGTH)
    encoded, cut = classifiers.encode(classifier, dev.texts, max_length, "dev")
    batches = classifiers.batches_of(classifier, encoded)
    settings = AblateSettings(
        model=model,
        revision=classifier.identity().revision,
        task=task.name,
        ranking=ranking.by if ranking else None,
        dev_digest=dev.digest,
        **asdict(replace(choices, k=points, max_length=max_length)),
    )
    inputs = paths_of(model, data.source, ranking and ranking.folder)
    summary = DataSummary.of(task, None, dev)
    means = cache(partial(classifiers.head_means, classifier, batches))

    def edits(masked: Mask | None) -> Edits:
        return Edits(masked, means() if choices.mask == "mean" else None)

    if exact is not None:
        own = result.EffectSettings(**vars(settings), exact=exact)
        examples = _Examples(classifier, encoded, dev.labels, outputs, edits, how.progress)
        signature = f"model:{model}|revision:{own.revision}|mask:{own.mask}|data:{dev.digest}"
        cuts = [f"{counted(cut, 'example')} had to be cut to {max_length} pieces."] if cut else []
        scored = f"{task.name}: {counted(len(dev), 'dev example')}"
        about = result.About(signature, scored, (*summary.caveats(), *cuts))
        place = Place(out, inputs, checksums_of(model) if out else {}, how.overwrite, warnings)

        def effects(folder: JobFolder | None) -> result.EffectResults:
            found = head_effects(examples.trial(folder), ranking, own, about)
            doubt = _doubt_about(found.whole, dev.labels, len(task.classes))
            return replace(found, about=about.with_caveats([doubt]))

        return place.run(result.EFFECTS, own, effects)
    with open_folder(out, result.ABLATE, inputs) if out else nullcontext() as folder:
        begun = Record[AblateSettings, AblateResults | None](settings, None, checksums_of(model))
        results = folder.begin(begun, result.read_ablate, how.overwrite).results if folder else None
        left = points[len(results.points) :] if results else points
        passes = len(left) * (2 + choices.random)
        if results is None:
            passes += 2 + choices.random if choices.heads else 1
        advance = counter(how.progress, "masking", passes)

        def predict(masked: Mask | None) -> NDArray[Any]:
            logits = classifiers.logits_of(classifier, batches, masked, edits(masked).means)
            advance(1)
            return classifiers.answers(logits[:, outputs])

        def keep(results: AblateResults) -> AblateResults:
            if folder:
                folder.save(replace(begun, results=results))
            return results

        trials = _Trials(predict, dev.labels, len(task.classes), choices)
        if results is None:
            results = trials.unmasked_and_named(named, cut)
        results = keep(replace(results, data=summary, warnings=warnings))
        for k in left:
            assert ranking is not None
            point = trials.point(k, ranking.scores)
            results = keep(replace(results, points=(*results.points, point)))
        ablated = Record(settings, results)
        if folder:
            folder.write_report(report_of(ablated).files())
    return ablated


def _doubt_about(unmasked: result.Estimated, gold: Sequence[float], classes: int) -> str:
    """A caveat for a model that does no better than one answer to all examples."""
    if unmasked.accuracy is None:
        return NO_BETTER_THAN_CONSTANT if unmasked.value >= np.var(gold) else ""
    baseline = task_metrics.majority_baseline(gold, classes)["accuracy"]
    if task_metrics.beats_guessing("accuracy", unmasked.accuracy, baseline, len(gold)):
        return ""
    return AblateReport.unlearnt if unmasked.accuracy <= baseline + 1e-9 else BARELY_LEARNT


@dataclass(frozen=True)
class _Trials:
    predict: Callable[[Mask | None], NDArray[Any]]
    gold: Sequence[float]
    classes: int
    choices: Masking

    def unmasked_and_named(self, masked: Mask, truncated: int) -> AblateResults:
        unmasked, named = self.predict(None), None
        if self.choices.heads:
            answers = self.predict(masked)
            change = task_metrics.paired_difference(answers, unmasked, self.gold, self.classes)
            named = result.Named(self._score(answers), change, self._random(masked))
        baseline = task_metrics.majority_baseline(self.gold, self.classes)
        metric, whole = task_metrics.main_metric(self.classes), self._score(unmasked)
        return AblateResults(metric, baseline, len(self.gold), truncated, whole, named)

    def point(self, k: int, scores: NDArray[np.float64]) -> Point:
        masks = top_and_bottom(scores, k, self.choices.over)
        top, bottom = map(self.predict, masks)
        change = task_metrics.paired_difference(top, bottom, self.gold, self.classes)
        return Point(k, self._score(top), self._score(bottom), change, self._random(masks[0]))

    def _random(self, like: Mask) -> tuple[Metrics, ...]:
        masks = random_like(like, self.choices.random, self.choices.seed)
        return tuple(self._score(self.predict(masked)) for masked in masks)

    def _score(self, predicted: NDArray[Any]) -> Metrics:
        return task_metrics.task_metrics(predicted, self.gold, self.classes)


@dataclass(frozen=True)
class _Examples:
    """outputs: for each of the task's classes the model's output; for a number, the only one."""

    classifier: Network
    encoded: Sequence[classifiers.Inputs]
    gold: Sequence[float]
    outputs: list[int]
    edits: Callable[[Mask | None], Edits]
    progress: Progress | None

    def trial(self, folder: JobFolder | None) -> Trial:
        network = self.classifier
        attends = [layer in network.attention_layers for layer in range(network.layers)]
        passes = partial(self._gradient, folder), partial(self._measure, folder)
        return Trial("loss", ["all"] * len(self.gold), attends, *passes)

    def _targets(self, chosen: Sequence[int]) -> NDArray[Any]:
        """As the model's own outputs are ordered."""
        gold = np.array(self.gold)[chosen]
        return np.array(self.outputs)[gold.astype(int)] if len(self.outputs) > 1 else gold

    def _outcomes(self, logits: Sequence[NDArray[Any]], targets: NDArray[Any]) -> Outcomes:
        losses = np.array([classifiers.losses_of(own, targets) for own in logits])
        right = np.array([classifiers.answers(own) == targets for own in logits])
        return Outcomes(losses, right if len(self.outputs) > 1 else None)

    def _gradient(self, folder: JobFolder | None, groups: list[int]) -> tuple[Outcomes, Scores]:
        batches = classifiers.batches_of(self.classifier, self.encoded)
        targets = self._targets(range(len(self.gold)))
        advance = counter(self.progress, "gradient", len(batches))

        def compute() -> Sequence[NDArray[Any]]:
            means = self.edits(None).means
            return classifiers.effects_of(self.classifier, batches, targets, groups, means, advance)

        logits, effects = kept(folder, "gradient", compute)
        return self._outcomes([logits], targets), effects

    def _measure(
        self, folder: JobFolder | None, masks: Sequence[Mask], chosen: list[int]
    ) -> Outcomes:
        batches = classifiers.batches_of(self.classifier, [self.encoded[at] for at in chosen])
        advance = counter(self.progress, "masking", len(masks))
        logits: list[NDArray[Any]] = []

        def compute(masked: Mask) -> list[NDArray[np.float32]]:
            return [
                classifiers.logits_of(self.classifier, batches, masked, self.edits(masked).means)
            ]

        for index, masked in enumerate(masks):
            logits += kept(folder, f"masking-{index}", partial(compute, masked))
            advance(1)
        return self._outcomes(logits, self._targets(chosen))


def _as_trained(task: Task, trained: FinetuneSettings | None, labels: tuple[str, ...]) -> Task:
    """A custom task has the columns and classes of the model's own fine-tuning."""
    if task.name in GLUE:
        return task
    if trained is None or trained.task != task.name:
        return replace(task, classes=labels, target="class") if labels else task
    task = replace(task, text=task.text or trained.text, label=task.label or trained.label)
    target: Target = "class" if trained.classes else "number"
    return replace(task, classes=labels or trained.classes, target=target)


def _as_begun(task: Task, dev: Examples, out: Path) -> tuple[Task, Examples]:
    """An earlier release sorted a dataset's classes, and a folder that it began keeps that."""
    order = in_sorted_order(task.classes)
    in_order = dev.renumbered(task.classes, order)
    with suppress(SyntaxlensError):  # the folder says what is wrong with it when it is opened
        if result.read_ablate(out).settings.dev_digest == in_order.digest:
            return replace(task, classes=order), in_order
    return task, dev


def _outputs(task: Task, classifier: Network, given: tuple[str, ...]) -> list[int]:
    """For each of the task's classes, the model's output that stands for it."""
    own = classifiers.output_names(classifier)
    if len(own) != (len(task.classes) or 1):
        wanted = f"{len(task.classes)} classes" if task.classes else "a number"
        advice = "check the task, or --target" if task.name not in GLUE else "check the task"
        problem = f"{task.name} asks for {wanted}, and the model has {counted(len(own), 'output')}"
        raise SyntaxlensError(f"{problem}; {advice}", classifier.name)
    if not task.classes:
        if given:
            raise SyntaxlensError(f"{task.name} has no classes; leave out --labels")
        return [0]
    names = given or own
    found = [task.class_index(name) for name in names]
    if len(found) != len(task.classes) or set(found) != set(range(len(found))):
        silent = all(re.fullmatch(r"LABEL_\d+", name) for name in names)
        fault = "say nothing" if silent else f"are not the classes of {task.name}"
        problem = f"the labels {', '.join(names[:8])} {fault}"
        example = f"as in --labels {','.join(task.classes[:8])}"
        advice = f"give the class of each output in the model's order, {example}"
        raise SyntaxlensError(f"{problem}; {advice}", classifier.name)
    own_order = [task.class_index(name) for name in own]
    if None not in own_order and own_order != found:
        warn(f"--labels overrides the model's own order: {', '.join(own)}")
    return [found.index(index) for index in range(len(found))]


def _check_ranking(ranking: Ranking, classifier: Network, trained: FinetuneSettings | None) -> None:
    shape, scanned = (classifier.layers, classifier.heads), ranking.by.model
    ranking.check_shape(classifier.name, shape, "scan the model it was fine-tuned from")
    if trained and Path(scanned).name not in (Path(trained.model).name, Path(classifier.name).name):
        warn(f"the ranking is of {scanned}, but the model began as {trained.model}")
