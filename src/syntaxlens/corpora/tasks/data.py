"""Finding a task's training and development data: a folder, a file, an object or the hub."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from syntaxlens.corpora.tasks.columns import LABEL_COLUMNS
from syntaxlens.corpora.tasks.examples import examples_of
from syntaxlens.corpora.tasks.records import table_of
from syntaxlens.corpora.tasks.rows import read_table
from syntaxlens.corpora.tasks.table import TaskTable
from syntaxlens.corpora.tasks.task import GLUE, Examples, Task
from syntaxlens.errors import SyntaxlensError, first_line, import_extra, warn

PART_NAMES = {
    "train": ("train",),
    "dev": ("dev_matched", "validation_matched", "dev", "validation", "valid", "val"),
}
TABLE_FILE = re.compile(r"(.+)\.(?:tsv|csv|jsonl|ndjson|json|txt|xlsx)(?:\.gz)?", re.IGNORECASE)
HELD_OUT = 10  # one row in so many, where the data has no development part
USUAL_REPEATS = 0.01  # the share of dev that may repeat train; in STS-B 0.4% does


@dataclass(frozen=True)
class TaskData:
    """paths: what it was read from, which no job may take as its --out."""

    task: Task
    train: Examples
    dev: Examples
    paths: tuple[Path, ...]

    def in_order(self, classes: Sequence[str]) -> "TaskData":
        """With its classes in this order, if they are the same ones."""
        own = self.task.classes
        if not own or sorted(own) != sorted(classes):
            return self
        train, dev = (part.renumbered(own, classes) for part in (self.train, self.dev))
        return TaskData(replace(self.task, classes=tuple(classes)), train, dev, self.paths)


def read_task_data(
    task: Task, data: object, encoding: str | None = None, skip_bad: bool = False
) -> TaskData:
    """The settled task with its training and development examples."""
    parts = _parts(task, data)
    if "train" not in parts:
        advice = "add train.tsv, .csv, .jsonl or .xlsx"
        raise SyntaxlensError(f"found no training data; {advice}", _name(data))
    table = _table(task, parts["train"], "train", encoding, skip_bad)
    task, train = examples_of(task, table, skip_bad)
    if "dev" in parts:
        table = _table(task, parts["dev"], "dev", encoding, skip_bad)
        _, dev = examples_of(task, table, skip_bad)
    else:
        train, dev = _hold_out(train, table.source)
    if (repeats := dev.count_among(train)) > USUAL_REPEATS * len(dev):
        problem = f"{repeats:,} of {len(dev):,} dev examples are also in the training data"
        warn(f"{table.source}: {problem}, so the scores may be too high; remove them from one")
    return TaskData(task, train, dev, paths_of(data))


def read_dev(
    task: Task, data: object, encoding: str | None = None, skip_bad: bool = False
) -> tuple[Task, Examples]:
    """The development examples of `read_task_data`, which need no training file beside them."""
    parts = _parts(task, data)
    if "dev" not in parts or ("train" in parts and task.name not in GLUE):
        whole = read_task_data(task, data, encoding, skip_bad)
        return whole.task, whole.dev
    return examples_of(task, _table(task, parts["dev"], "dev", encoding, skip_bad), skip_bad)


def paths_of(*inputs: object) -> tuple[Path, ...]:
    """Those of a job's inputs that may be files or folders."""
    return tuple(Path(item) for item in inputs if isinstance(item, str | os.PathLike))


def _name(data: object) -> str:
    return str(data) if isinstance(data, str | os.PathLike) else "data"


def _parts(task: Task, data: object) -> dict[str, object]:
    """Where `train` and `dev` are, as far as the data has them."""
    if data is None:
        data = _from_the_hub(task)
    if isinstance(data, str | os.PathLike) and Path(data).expanduser().is_dir():
        data = _files(task, Path(data).expanduser())
    if not isinstance(data, Mapping):
        # A lone dev.tsv is development data as a whole; any other table is split.
        match = TABLE_FILE.fullmatch(Path(_name(data)).name)
        return {"dev" if match and match[1].lower() in PART_NAMES["dev"] else "train": data}
    found = {part: [name for name in names if name in data] for part, names in PART_NAMES.items()}
    return {part: data[names[0]] for part, names in found.items() if names}


def _files(task: Task, folder: Path) -> dict[str, Path]:
    """The tables in a task's folder, or in the task's part of a GLUE folder, by name."""
    inner = [path for path in folder.iterdir() if path.name.lower().replace("-", "") == task.name]
    files: dict[str, Path] = {}
    for path in sorted((inner[0] if inner and inner[0].is_dir() else folder).iterdir()):
        match = TABLE_FILE.fullmatch(path.name)
        name = match[1].lower() if match else ""
        if name in files:
            raise SyntaxlensError(f"both {files[name].name} and {path.name}; keep one", folder)
        if any(name in names for names in PART_NAMES.values()):
            files[name] = path
    return files


def _from_the_hub(task: Task) -> object:
    if task.name not in GLUE:
        raise SyntaxlensError("a custom task needs --data: a table, or a folder with train and dev")
    datasets = import_extra("datasets", "datasets")
    try:
        return datasets.load_dataset("nyu-mll/glue", task.name)
    except Exception as error:  # the library and its HTTP client share no base class
        problem = f"cannot get GLUE from the hub ({first_line(error)})"
        raise SyntaxlensError(f"{problem}; download it and give --data") from error


def _table(
    task: Task, source: object, part: str, encoding: str | None, skip_bad: bool
) -> TaskTable:
    if isinstance(source, str | os.PathLike):
        landmarks = [task.label] if task.label else LABEL_COLUMNS
        return read_table(Path(source).expanduser(), landmarks, encoding, skip_bad)
    return table_of(source, f"the {part} data").without((), skip_bad)


def _hold_out(examples: Examples, source: str) -> tuple[Examples, Examples]:
    """Split by a hash of the text: the same for every seed, and no repeat on both sides."""
    keys = [hashlib.sha256(ascii(text).lower().encode()).digest() for text in examples.texts]
    distinct = sorted(set(keys))
    if len(distinct) < 2 * HELD_OUT:
        problem = f"{len(distinct)} different rows are too few to split"
        advice = "add rows, or give a folder with a train and a dev file"
        raise SyntaxlensError(f"{problem}; {advice}", source)
    held = set(distinct[: len(distinct) // HELD_OUT])
    train = [index for index, key in enumerate(keys) if key not in held]
    dev = [index for index, key in enumerate(keys) if key in held]
    warn(f"{source}: no dev data, so {len(dev)} of its {len(keys)} rows are held out as dev")
    return examples.at(train), examples.at(dev)


def limited(task: Task, examples: Examples, limit: int | None, part: str) -> Examples:
    """The first examples. In a file sorted by label these can mislead, which is said."""
    first = examples.at(range(len(examples))[:limit])
    cause = f"the {len(first)} {part} examples"
    advice = "shuffle the file or raise the limit" if len(first) < len(examples) else "add others"
    if len(set(first.labels)) < 2:
        raise SyntaxlensError(f"{cause} all have one label; {advice}")
    absent = [name for index, name in enumerate(task.classes) if index not in set(first.labels)]
    if absent:
        warn(f"{cause} lack the class {', '.join(absent[:5])}; {advice}")
    return first
