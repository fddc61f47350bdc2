"""Fine-tune a model on a task, score it, and save it as an ordinary model folder."""

import math
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from syntaxlens.corpora.tasks.data import TaskData, limited
from syntaxlens.corpora.tasks.summary import DataSummary
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.finetune import result, saved
from syntaxlens.jobs.finetune.report import ADVICE
from syntaxlens.jobs.finetune.result import FINETUNE, FinetuneResults, FinetuneSettings
from syntaxlens.jobs.finetune.saved import CHECKPOINTS
from syntaxlens.models import classifier as classifiers
from syntaxlens.models.loading import checksums_of, revision_of
from syntaxlens.models.training import Saving, save, schedule, train
from syntaxlens.scoring.task_metrics import main_metric, majority_baseline, task_metrics
from syntaxlens.store.folder import Record, Running, open_folder


def run_finetune(
    model: str, data: TaskData, training: result.Training, out: Path, how: Running
) -> result.Finetuned:
    """Train, or go on training, or give the results of the same job where `out` has them."""
    data = data if how.overwrite else data.in_order(_classes_in(out))
    task = data.task
    examples = limited(task, data.train, training.limit, "training")
    dev = limited(task, data.dev, training.dev_limit, "dev")
    if Path(model).expanduser().resolve().is_relative_to(out.resolve()):
        raise SyntaxlensError("this would overwrite the model itself; choose another --out", out)
    revision, checksums = revision_of(model), checksums_of(model)
    classifier = classifiers.new_classifier(model, task.classes, training.seed, how.device)
    encoded, cut = classifiers.encode(classifier, examples.texts, training.max_length, "training")
    encoded_dev, cut_dev = classifiers.encode(classifier, dev.texts, training.max_length, "dev")
    settings = FinetuneSettings(
        model=model,
        revision=revision,
        task=task.name,
        text=task.text,
        label=task.label,
        classes=task.classes,
        train_digest=examples.digest,
        dev_digest=dev.digest,
        **asdict(training),
    )
    summary = DataSummary.of(task, examples, dev)
    with saved.explaining_failures(out), open_folder(out, FINETUNE, data.paths) as folder:
        begun = Record[FinetuneSettings, FinetuneResults | None](settings, None, checksums)
        earlier = folder.begin(begun, result.read_finetune, how.overwrite)
        if earlier.results and saved.weights_in(out):
            saved.check_model(folder, earlier.results)
            folder.remove(folder.files(CHECKPOINTS))  # a kill may have left them
            return Record(settings, replace(earlier.results, data=summary))
        started = time.monotonic()
        lengths = [len(item["input_ids"]) for item in encoded]
        batches = schedule(lengths, training.batch_size, training.epochs, training.seed)
        snapshots = _snapshots(len(batches), training.snapshots)
        places = {step: folder.scratch / name for step, name in snapshots.items()}
        start, keep = saved.checkpoint_to_resume(folder), partial(saved.take_in, folder)
        saving = Saving(folder.scratch / CHECKPOINTS, places, resume_from=start, saved=keep)
        rate, seed = training.learning_rate, training.seed
        train(classifier, encoded, examples.labels, batches, rate, seed, saving, how.progress)
        logits = classifiers.logits_of(classifier, classifiers.batches_of(classifier, encoded_dev))
        save(classifier, folder.scratch)
        folder.collect()
        results = FinetuneResults(
            task_metrics(classifiers.answers(logits), dev.labels, len(task.classes)),
            majority_baseline(dev.labels, len(task.classes)),
            examples=result.Sizes(len(examples), len(dev)),
            truncated=result.Sizes(cut, cut_dev),
            steps=len(batches),
            snapshots=tuple(snapshots.values()),
            device=classifier.device.type,
            seconds=round(time.monotonic() - started, 1),
            checksum=saved.weights_checksum(out),
            data=summary,
        )
        folder.save(replace(begun, results=results))
        saved.check_model(folder, results)
        folder.remove(folder.files(CHECKPOINTS))
    metric = main_metric(len(task.classes))
    if results.metrics[metric] <= results.baseline[metric]:
        warn(f"{out} does no better than the majority baseline; {ADVICE}")
    return Record(settings, results)


def _snapshots(steps: int, count: int) -> dict[int, str]:
    """The folders for evenly spaced steps, the last among them."""
    chosen = sorted({math.ceil(steps * number / count) for number in range(1, count + 1)})
    return {step: f"snapshots/step-{step}" for step in chosen}


def _classes_in(out: Path) -> tuple[str, ...]:
    """The order of classes that a folder was begun with, which its model's outputs have."""
    try:
        return result.read_finetune(out).settings.classes
    except SyntaxlensError:  # the folder says what is wrong with it when it is opened
        return ()
