"""Mask the most and the least syntactic heads of each layer, and score the task (Luo 2021, 4.3)."""

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.corpora.tasks.data import limited, paths_of, read_dev
from syntaxlens.corpora.tasks.labels import in_sorted_order
from syntaxlens.corpora.tasks.summary import DataSummary
from syntaxlens.corpora.tasks.task import GLUE, Examples, Target, Task
from syntaxlens.errors import SyntaxlensError, counted, warn
from syntaxlens.jobs.ablate import result
from syntaxlens.jobs.ablate.report import AblateReport
from syntaxlens.jobs.ablate.result import AblateResults, AblateSettings, Masking, Point
from syntaxlens.jobs.finetune.result import MAX_LENGTH, FinetuneSettings, training_of
from syntaxlens.jobs.scan.run import Run
from syntaxlens.methods.table import variant_of
from syntaxlens.models import classifier as classifiers
from syntaxlens.models.loading import checksums_of
from syntaxlens.models.network import Network
from syntaxlens.reading.settings import read_heads
from syntaxlens.scoring import task_metrics
from syntaxlens.store.folder import Record, Running, open_folder
from syntaxlens.trees import Head, Metrics, Place, counter

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Ranking:
    """scores: [layers, heads]. folder: that of the scan."""

    scores: NDArray[np.float64]
    by: result.RankedBy
    folder: Path

    @classmethod
    def of(cls, run: Run, without_bias: bool) -> "Ranking":
        plan, counts = run.plan, run.counts(variant_of(without_bias))
        shape = plan.model.layers, plan.model.heads
        if plan.places != tuple(Place(*head) for head in np.ndindex(shape)):
            advice = "scan with --view heads and without --layers, --heads or --recipe"
            raise SyntaxlensError(f"this run does not score every head; {advice}", run.folder)
        scan = plan.treebank, len(run.sentences), plan.signature
        by = result.RankedBy(plan.model.name, counts.metrics[0], without_bias, *scan)
        return cls(counts.ratio().values.reshape(shape), by, run.folder)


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
    out: Path | None,
    how: Running,
) -> result.Ablated:
    """With `out`, each finished k is kept for a later call."""
    trained = training_of(Path(model).expanduser())
    task = _as_trained(data.task, trained, choices.labels)
    task, dev = read_dev(task, data.source, data.encoding, data.skip_bad)
    dev = limited(task, dev, choices.limit, "dev")
    if out and task.classes and not how.overwrite:
        task, dev = _as_begun(task, dev, out)
    classifier = classifiers.trained_classifier(model, how.device)
    outputs = _outputs(task, classifier, choices.labels)
    if ranking is not None:
        _check_ranking(ranking, classifier, trained)
    shape = classifier.layers, classifier.heads
    points = _points(choices, ranking, shape)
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
    with open_folder(out, result.ABLATE, inputs) if out else nullcontext() as folder:
        begun = Record[AblateSettings, AblateResults | None](settings, None, checksums_of(model))
        results = folder.begin(begun, result.read_ablate, how.overwrite).results if folder else None
        left = points[len(results.points) :] if results else points
        passes = len(left) * (2 + choices.random)
        if results is None:
            passes += 2 + choices.random if choices.heads else 1
        advance = counter(how.progress, "masking", passes)

        def predict(masked: Mask | None) -> NDArray[Any]:
            logits = classifiers.logits_of(classifier, batches, masked)
            advance(1)
            return classifiers.answers(logits[:, outputs])

        def keep(results: AblateResults) -> AblateResults:
            if folder:
                folder.save(replace(begun, results=results))
            return results

        trials = _Trials(predict, dev.labels, len(task.classes), shape, choices)
        summary = DataSummary.of(task, None, dev)
        if results is None:
            results = keep(replace(trials.unmasked_and_named(cut), data=summary))
        results = replace(results, data=summary)
        for k in left:
            assert ranking is not None
            point = trials.point(k, ranking.scores)
            results = keep(replace(results, points=(*results.points, point)))
        ablated = Record(settings, results)
        if folder:
            folder.write_report(AblateReport(ablated).files())
    return ablated


@dataclass(frozen=True)
class _Trials:
    predict: Callable[[Mask | None], NDArray[Any]]
    gold: Sequence[float]
    classes: int
    shape: tuple[int, int]
    choices: Masking

    def unmasked_and_named(self, truncated: int) -> AblateResults:
        unmasked, named = self.predict(None), None
        if self.choices.heads:
            masked = np.zeros(self.shape, dtype=bool)
            for layer, head in read_heads(self.choices.heads):
                masked[layer, head] = True
            answers = self.predict(masked)
            change = task_metrics.paired_difference(answers, unmasked, self.gold, self.classes)
            random = self._random(masked.sum(1, keepdims=True))
            named = result.Named(self._score(answers), change, random)
        baseline = task_metrics.majority_baseline(self.gold, self.classes)
        metric, whole = task_metrics.main_metric(self.classes), self._score(unmasked)
        return AblateResults(metric, baseline, len(self.gold), truncated, whole, named)

    def point(self, k: int, scores: NDArray[np.float64]) -> Point:
        places = ranks(scores)
        top, bottom = self.predict(places < k), self.predict(places >= self.shape[1] - k)
        change = task_metrics.paired_difference(top, bottom, self.gold, self.classes)
        return Point(k, self._score(top), self._score(bottom), change, self._random(k))

    def _random(self, k: int | NDArray[np.int64]) -> tuple[Metrics, ...]:
        """The same random rankings serve every k, so each gives a curve like the real one."""
        random = np.random.default_rng(self.choices.seed)
        rankings = random.random((self.choices.random, *self.shape))
        return tuple(self._score(self.predict(ranks(scores) < k)) for scores in rankings)

    def _score(self, predicted: NDArray[Any]) -> Metrics:
        return task_metrics.task_metrics(predicted, self.gold, self.classes)


def ranks(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    """Each head's place in its layer, 0 for the best; ties go to the lower head."""
    return np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)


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
    scanned, (layers, heads) = ranking.by.model, ranking.scores.shape
    if (layers, heads) != (classifier.layers, classifier.heads):
        problem = f"it has {classifier.layers} layers of {classifier.heads} heads, but the ranking"
        problem += f", of {scanned}, has {layers} of {heads}"
        raise SyntaxlensError(f"{problem}; scan the model it was fine-tuned from", classifier.name)
    if trained and Path(scanned).name not in (Path(trained.model).name, Path(classifier.name).name):
        warn(f"the ranking is of {scanned}, but the model began as {trained.model}")


def _points(choices: Masking, ranking: Ranking | None, shape: tuple[int, int]) -> tuple[int, ...]:
    layers, heads = shape
    for head in read_heads(choices.heads):
        if head.layer >= layers or head.head >= heads:
            last = Head(layers - 1, heads - 1)
            raise SyntaxlensError(f"the model has no head {head}; its heads are 0.0 to {last}")
    if choices.k is None:
        return tuple(range(1, heads)) if ranking and not choices.heads else ()
    points = tuple(sorted(set(choices.k) - {0}))
    if points and ranking is None:
        raise SyntaxlensError("--k needs --ranking: a scan of the model before fine-tuning")
    choices.check_k(heads)
    return points
