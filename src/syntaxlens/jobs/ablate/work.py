"""Mask the most and the least syntactic heads of each layer, and score the task (Luo 2021, 4.3)."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.corpora.tasks.data import read_dev
from syntaxlens.corpora.tasks.task import GLUE, Task
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.ablate.record import Masking, Ranking
from syntaxlens.jobs.finetune.record import MAX_LENGTH
from syntaxlens.jobs.finetune.work import encode, limited
from syntaxlens.models import classifier as classifiers
from syntaxlens.models.classifier import output_names
from syntaxlens.models.loading import checksum_of
from syntaxlens.models.network import Network
from syntaxlens.scoring.task_metrics import (
    main_metric,
    majority_baseline,
    paired_difference,
    task_metrics,
)
from syntaxlens.store.jobs import OUTPUTS, open_job, read_job
from syntaxlens.trees import Head, Progress

Mask = NDArray[np.bool_]


def run_ablate(
    model: str,
    task: Task,
    data: object,
    ranking: Ranking | None,
    choices: Masking,
    *,
    encoding: str | None,
    out: Path | None,
    device: str | None,
    overwrite: bool,
    progress: Progress,
) -> dict[str, Any]:
    """The settings and the results. With `out`, each finished k is kept for a later call."""
    record = read_job(Path(model).expanduser(), "finetune")
    if record is not None and not record.results:
        raise SyntaxlensError("its fine-tuning has not ended; run that command again", model)
    trained = record.settings if record else {}
    task, dev = read_dev(_as_trained(task, trained, choices.labels), data, encoding)
    dev = limited(task, dev, choices.limit, "dev")
    classifier = classifiers.trained_classifier(model, device)
    outputs = _outputs(task, classifier, choices.labels)
    if ranking is not None:
        _check_ranking(ranking, classifier, trained)
    choices = replace(
        choices,
        k=_points(choices, ranking, (classifier.layers, classifier.heads)),
        max_length=choices.max_length or trained.get("max_length", MAX_LENGTH),
    )
    assert choices.k is not None and choices.max_length is not None
    encoded, cut = encode(classifier, dev, choices.max_length, "dev")
    batches = classifiers.batches_of(classifier, encoded)
    settings = {
        "model": model,
        "revision": checksum_of(model),
        "task": task.name,
        "ranking": ranking and dict(ranking.about),
        **asdict(choices),
        "heads": [str(head) for head in choices.heads],
        "dev_digest": dev.digest,
    }
    with open_job(out, "ablate", settings, overwrite, OUTPUTS) if out else nullcontext() as job:
        results = dict(job.results) if job else {}
        left = [k for k in choices.k if k not in {p["k"] for p in results.get("points", ())}]
        passes = len(left) * (2 + choices.random)
        if not results:
            passes += 1 + bool(choices.heads) * (1 + choices.random)
        done = count(1)

        def predict(masked: Mask | None) -> NDArray[Any]:
            logits = classifiers.logits_of(classifier, batches, masked)
            progress("masking", next(done), passes)
            return classifiers.answers(logits[:, outputs])

        trials = _Trials(
            predict, dev.labels, len(task.classes), (classifier.layers, classifier.heads), choices
        )
        if not results:
            results = {
                "metric": main_metric(trials.classes),
                "baseline": majority_baseline(dev.labels, trials.classes),
                "examples": len(dev),
                "truncated": cut,
                **trials.unmasked_and_named(),
                "points": [],
            }
        for k in left:
            assert ranking is not None
            if job:
                job.record(results)
            results["points"] = [*results["points"], trials.point(k, ranking.scores)]
        if job:
            job.record(results)
    return {**settings, **results}


@dataclass(frozen=True)
class _Trials:
    predict: Callable[[Mask | None], NDArray[Any]]
    gold: Sequence[float]
    classes: int
    shape: tuple[int, int]
    choices: Masking

    def unmasked_and_named(self) -> dict[str, Any]:
        unmasked = self.predict(None)
        found: dict[str, Any] = {"metrics": self._score(unmasked), "named": None}
        if self.choices.heads:
            masked = np.zeros(self.shape, dtype=bool)
            masked[tuple(zip(*self.choices.heads, strict=True))] = True
            named = self.predict(masked)
            found["named"] = {
                "metrics": self._score(named),
                "minus_unmasked": paired_difference(named, unmasked, self.gold, self.classes),
                "random": self._random(masked.sum(axis=1, keepdims=True)),
            }
        return found

    def point(self, k: int, scores: NDArray[np.float64]) -> dict[str, Any]:
        places = ranks(scores)
        top, bottom = self.predict(places < k), self.predict(places >= self.shape[1] - k)
        return {
            "k": k,
            "top": self._score(top),
            "bottom": self._score(bottom),
            "top_minus_bottom": paired_difference(top, bottom, self.gold, self.classes),
            "random": self._random(k),
        }

    def _random(self, k: int | NDArray[np.int64]) -> list[dict[str, float]]:
        """The same random rankings serve every k, so each gives a curve like the real one."""
        random = np.random.default_rng(self.choices.seed)
        rankings = random.random((self.choices.random, *self.shape))
        return [self._score(self.predict(ranks(scores) < k)) for scores in rankings]

    def _score(self, predicted: NDArray[Any]) -> dict[str, float]:
        return task_metrics(predicted, self.gold, self.classes)


def ranks(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    """Each head's place in its layer, 0 for the best; ties go to the lower head."""
    return np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)


def _as_trained(task: Task, trained: Mapping[str, Any], labels: tuple[str, ...]) -> Task:
    """A custom task has the columns and classes of the model's own fine-tuning."""
    if task.name in GLUE:
        return task
    if trained.get("task") != task.name:
        return replace(task, classes=labels, target="class") if labels else task
    return replace(
        task,
        text=task.text or tuple(trained["text"]),
        label=task.label or trained["label"],
        classes=labels or tuple(trained["classes"]),
        target="class" if trained["classes"] else "number",
    )


def _outputs(task: Task, classifier: Network, given: tuple[str, ...]) -> list[int]:
    """For each of the task's classes, the model's output that stands for it."""
    if len(output_names(classifier)) != (len(task.classes) or 1):
        wanted = f"{len(task.classes)} classes" if task.classes else "a number"
        advice = "check the task, or --target" if task.name not in GLUE else "check the task"
        raise SyntaxlensError(
            f"{task.name} asks for {wanted}, and the model has {len(output_names(classifier))} "
            f"output{'s' * (len(output_names(classifier)) > 1)}; {advice}",
            classifier.name,
        )
    if not task.classes:
        if given:
            raise SyntaxlensError(f"{task.name} has no classes; leave out --labels")
        return [0]
    names = given or output_names(classifier)
    found = [task.class_index(name) for name in names]
    if len(found) != len(task.classes) or set(found) != set(range(len(found))):
        silent = all(re.fullmatch(r"LABEL_\d+", name) for name in names)
        raise SyntaxlensError(
            f"the labels {', '.join(names[:8])} "
            f"{'say nothing' if silent else f'are not the classes of {task.name}'}; give the class "
            f"of each output in the model's order, as in --labels {','.join(task.classes[:8])}",
            classifier.name,
        )
    own = [task.class_index(name) for name in output_names(classifier)]
    if None not in own and own != found:
        warn(f"--labels overrides the model's own order: {', '.join(output_names(classifier))}")
    return [found.index(index) for index in range(len(found))]


def _check_ranking(ranking: Ranking, classifier: Network, trained: Mapping[str, Any]) -> None:
    scanned, (layers, heads) = ranking.about["model"], ranking.scores.shape
    if (layers, heads) != (classifier.layers, classifier.heads):
        raise SyntaxlensError(
            f"it has {classifier.layers} layers of {classifier.heads} heads, but the ranking, "
            f"of {scanned}, has {layers} of {heads}; scan the model that it was fine-tuned from",
            classifier.name,
        )
    related = (trained.get("model"), classifier.name)
    if trained and Path(scanned).name not in [Path(str(name)).name for name in related]:
        warn(f"the ranking is of {scanned}, but the model began as {trained['model']}")


def _points(choices: Masking, ranking: Ranking | None, shape: tuple[int, int]) -> tuple[int, ...]:
    layers, heads = shape
    for head in choices.heads:
        if head.head is None or not (0 <= head.layer < layers and 0 <= head.head < heads):
            last = Head(layers - 1, heads - 1)
            raise SyntaxlensError(f"the model has no head {head}; its heads are 0.0 to {last}")
    if choices.k is None:
        return tuple(range(1, heads)) if ranking and not choices.heads else ()
    points = tuple(sorted(set(choices.k) - {0}))
    if points and ranking is None:
        raise SyntaxlensError("--k needs --ranking: a scan of the model before fine-tuning")
    choices.check_k(heads)
    return points
