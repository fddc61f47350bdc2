"""Fine-tune a model on a task, score it, and save it as an ordinary model folder."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from syntaxlens.corpora.tasks.data import TaskData
from syntaxlens.corpora.tasks.task import Examples, Task
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.finetune.record import Training
from syntaxlens.models import classifier as classifiers
from syntaxlens.models.loading import checksum_of
from syntaxlens.models.network import Network
from syntaxlens.models.training import save, schedule, train
from syntaxlens.scoring.task_metrics import main_metric, majority_baseline, task_metrics
from syntaxlens.store.jobs import Job, open_job, remove
from syntaxlens.trees import Progress

CHECKPOINTS, SNAPSHOTS = "checkpoints", "snapshots"
WEIGHTS = "model*.safetensors*"
TOKENIZER = ("tokenizer*", "vocab.*", "merges.txt", "*_tokens*.json", "*.model", "*.jinja")


def run_finetune(
    model: str,
    splits: TaskData,
    training: Training,
    out: Path,
    *,
    device: str | None,
    overwrite: bool,
    progress: Progress,
) -> Job:
    """Train, or go on training, or give the results of the same job where `out` has them."""
    task = splits.task
    examples = limited(task, splits.train, training.limit, "training")
    dev = limited(task, splits.dev, training.dev_limit, "dev")
    if Path(model).resolve().is_relative_to(out.resolve()):
        raise SyntaxlensError("this would overwrite the model itself; choose another --out", out)
    classifier = classifiers.new_classifier(model, task.classes, training.seed, device)
    encoded, cut = encode(classifier, examples, training.max_length, "training")
    encoded_dev, cut_dev = encode(classifier, dev, training.max_length, "dev")
    settings = {
        "model": model,
        "revision": checksum_of(model),
        "task": task.name,
        "text": task.text,
        "label": task.label,
        "classes": task.classes,
        **asdict(training),
        "train_digest": examples.digest,
        "dev_digest": dev.digest,
    }
    made = (CHECKPOINTS, SNAPSHOTS, WEIGHTS, "config.json", *TOKENIZER)
    with open_job(out, "finetune", settings, overwrite, made) as job:
        if job.results and any(out.glob(WEIGHTS)):
            return job
        started = time.monotonic()
        lengths = [len(item["input_ids"]) for item in encoded]
        batches = schedule(lengths, training.batch_size, training.epochs, training.seed)
        snapshots = _snapshots(out, len(batches), training.snapshots)
        train(
            classifier,
            encoded,
            examples.labels,
            batches,
            learning_rate=training.learning_rate,
            seed=training.seed,
            checkpoints=out / CHECKPOINTS,
            snapshots=snapshots,
            progress=progress,
        )
        logits = classifiers.logits_of(classifier, classifiers.batches_of(classifier, encoded_dev))
        save(classifier, out)
        results: dict[str, Any] = {
            "metrics": task_metrics(classifiers.answers(logits), dev.labels, len(task.classes)),
            "baseline": majority_baseline(dev.labels, len(task.classes)),
            "examples": {"train": len(examples), "dev": len(dev)},
            "truncated": {"train": cut, "dev": cut_dev},
            "steps": len(batches),
            "snapshots": [path.relative_to(out).as_posix() for path in snapshots.values()],
            "device": classifier.device.type,
            "seconds": round(time.monotonic() - started, 1),
        }
        job.record(results)
        remove(out, [CHECKPOINTS])
        metric = main_metric(len(task.classes))
        if results["metrics"][metric] <= results["baseline"][metric]:
            warn(
                f"{out} does no better than the majority baseline; "
                "try more examples or --epochs, or another --learning-rate"
            )
        return Job(job.path, job.settings, results)


def limited(task: Task, examples: Examples, limit: int | None, part: str) -> Examples:
    """The first examples. In a file sorted by label these can mislead, which is said."""
    first = examples.first(limit)
    cause = f"the {len(first)} {part} examples"
    advice = "shuffle the file or raise the limit" if len(first) < len(examples) else "add others"
    if len(set(first.labels)) < 2:
        raise SyntaxlensError(f"{cause} all have one label; {advice}")
    absent = [name for index, name in enumerate(task.classes) if index not in set(first.labels)]
    if absent:
        warn(f"{cause} lack the class {', '.join(absent[:5])}; {advice}")
    return first


def encode(
    classifier: Network, examples: Examples, max_length: int, part: str
) -> tuple[list[classifiers.Inputs], int]:
    encoded, cut = classifiers.encode(classifier, examples.texts, max_length)
    if cut:
        warn(
            f"{cut} of {len(examples)} {part} examples were cut to {max_length} pieces; "
            "--max-length sets that"
        )
    return encoded, cut


def _snapshots(out: Path, steps: int, count: int) -> dict[int, Path]:
    """Evenly spaced steps, the last among them."""
    chosen = sorted({-(-steps * number // count) for number in range(1, count + 1)})
    return {step: out / SNAPSHOTS / f"step-{step}" for step in chosen}
