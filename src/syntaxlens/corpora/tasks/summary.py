"""What a job made of a task's table, for the user to check."""

from collections import Counter
from dataclasses import dataclass

from syntaxlens.corpora.tasks.task import Examples, Task
from syntaxlens.errors import counted

MOST_SHOWN = 20


@dataclass(frozen=True)
class ClassCount:
    """train: None for a job that does not train."""

    name: str
    train: int | None
    dev: int

    def __str__(self) -> str:
        counts = f"{self.dev:,}" if self.train is None else f"{self.train:,} + {self.dev:,}"
        return f"{self.name} ({counts})"


@dataclass(frozen=True)
class DataSummary:
    """text, label, unused: the table's columns. classes: none if the label is a number.

    skipped: how many faulty rows were passed over.
    repeated: how many dev examples were also trained on; None for a job that does not train.
    """

    text: tuple[str, ...]
    label: str
    unused: tuple[str, ...]
    classes: tuple[ClassCount, ...]
    skipped: int
    repeated: int | None

    @classmethod
    def of(cls, task: Task, train: Examples | None, dev: Examples) -> "DataSummary":
        assert task.label is not None
        in_train, in_dev = Counter(train.labels if train else ()), Counter(dev.labels)
        classes = tuple(
            ClassCount(name, in_train[index] if train else None, in_dev[index])
            for index, name in enumerate(task.classes)
        )
        skipped = len({*dev.skipped, *(train.skipped if train else ())})
        repeated = dev.count_among(train) if train else None
        return cls(task.text, task.label, task.unused, classes, skipped, repeated)

    def sentences(self) -> list[str]:
        """The columns, and the classes with their counts."""
        columns = f"Text: {' and '.join(self.text)}. Label: {self.label}."
        if self.unused:
            columns += f" Not used: {_some(self.unused)}."
        if not self.classes:
            return [columns, "The label is a number."]
        parts = "dev" if self.classes[0].train is None else "training + dev"
        two = len(self.classes) == 2
        f1 = f"that of {self.classes[1].name}" if two else "the mean over classes"
        return [columns, f"Classes ({parts} examples): {_some(self.classes)}. F1 is {f1}."]

    def caveats(self) -> list[str]:
        found = []
        if self.skipped:
            found.append(f"Passed over {counted(self.skipped, 'faulty row')}.")
        if self.repeated:
            found.append(f"The training data repeats {counted(self.repeated, 'dev example')}.")
        return found


def _some(items: tuple[object, ...]) -> str:
    shown = ", ".join(map(str, items[:MOST_SHOWN]))
    return shown if len(items) <= MOST_SHOWN else f"{shown} and {len(items) - MOST_SHOWN} more"
