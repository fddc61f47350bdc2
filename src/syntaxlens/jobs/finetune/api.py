"""`finetune`, and the result that it returns."""

import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from syntaxlens.corpora.tasks.data import read_task_data
from syntaxlens.corpora.tasks.task import named_task
from syntaxlens.jobs.finetune.result import Finetuned, Training
from syntaxlens.reading.model import name_of
from syntaxlens.store.folder import Running
from syntaxlens.trees import Progress


@dataclass(frozen=True)
class FineTuning:
    """A fine-tuned model, as `finetune` returns it. It serves wherever a model is named.

    path: the model's folder.
    metrics: its scores on the dev data, by name.
    baseline: the same scores for always giving the dev data's most frequent answer.

    >>> import syntaxlens as sl
    >>> rows = [{"text": f"{n} {w} films", "label": w} for n in range(90) for w in ("bad", "good")]
    >>> tiny, data = "google/bert_uncased_L-2_H-128_A-2", {"train": rows[20:], "dev": rows[:20]}
    >>> tuned = sl.finetune(tiny, "custom", data=data, out="tuned", learning_rate=1e-3)
    >>> sl.load_model(tuned).layers
    2
    """

    path: Path
    metrics: Mapping[str, float]
    baseline: Mapping[str, float]
    _record: Finetuned = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.path)

    def to_dict(self) -> dict[str, Any]:
        """What `syntaxlens finetune --json` prints."""
        return {"out": str(self.path), **self._record.flat()}


def finetune(
    model: str | os.PathLike[str],
    task: str,
    *,
    out: str | os.PathLike[str],
    data: object = None,
    text: Sequence[str] = (),
    label: str | None = None,
    target: str | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    epochs: float = Training.epochs,
    learning_rate: float = Training.learning_rate,
    batch_size: int = Training.batch_size,
    max_length: int = Training.max_length,
    seed: int = Training.seed,
    limit: int | None = None,
    dev_limit: int | None = None,
    snapshots: int = 0,
    device: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> FineTuning:
    """Fine-tune a model on a task, save it as an ordinary model folder, and return a `FineTuning`.

    model: the model to start from, such as a name on the hub or a folder.
    task: one of GLUE's `qqp`, `stsb`, `qnli` and `mnli`, or `custom` for your own.
    out: the folder for the fine-tuned model.
    data: a folder with train and dev tables, one table, a Hugging Face dataset, a data frame, or a
        dict of these with the keys "train" and "dev". Without it, GLUE comes from the hub.
    text, label: the one or two columns of text, and that of the label, if their names do not tell.
    target: whether the label is a "class" or a "number", if its values do not tell.
    encoding: that of the files, if it is neither UTF-8 nor UTF-16.
    skip_bad: pass over faulty rows, with a warning, instead of stopping at the first.
    epochs: how many passes to make over the training data. It may be a fraction.
    learning_rate: the default suits BERT-base. Small models want about 1e-4.
    batch_size: the number of examples in a training step.
    max_length: longer examples are cut to this many word pieces, and counted.
    seed: fixes the new layer's weights, the order of the batches and the dropout.
    limit, dev_limit: use only the first so many training and dev examples.
    snapshots: also save the model at so many evenly spaced steps, for `compare`.
    device: as in `load_model`.
    overwrite: replace the model that `out` holds, and train from the start.
    progress: a function that is called with a label, the work done and its total.

    The same call goes on after an interruption, and returns at once when its work is done.

    >>> import syntaxlens as sl
    >>> rows = [{"text": f"{n} {w} films", "label": w} for n in range(90) for w in ("bad", "good")]
    >>> tiny, data = "google/bert_uncased_L-2_H-128_A-2", {"train": rows[20:], "dev": rows[:20]}
    >>> tuned = sl.finetune(tiny, "custom", data=data, out="tuned", learning_rate=1e-3)
    >>> sorted(tuned.metrics), tuned.baseline["accuracy"]
    (['accuracy', 'f1'], 50.0)
    """
    seed = operator.index(seed)  # Python's own generator takes no NumPy integer
    training = Training(
        float(epochs), learning_rate, batch_size, max_length, seed, limit, dev_limit, snapshots
    )
    examples = read_task_data(named_task(task, text, label, target), data, encoding, skip_bad)

    from syntaxlens.jobs.finetune.work import run_finetune

    how = Running(device, overwrite, progress)
    record = run_finetune(name_of(model), examples, training, Path(out), how)
    return FineTuning(Path(out), record.results.metrics, record.results.baseline, record)
