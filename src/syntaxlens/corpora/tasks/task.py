"""Labelled texts to fine-tune on: four GLUE tasks, and the user's own."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from syntaxlens.corpora.tasks.table import fold
from syntaxlens.errors import SyntaxlensError

Target = Literal["class", "number"]

_WHOLE_NUMBER = re.compile(r"(?:\+|(?P<minus>[-−]))?(?P<digits>[0-9]+)(?:[.,]0+)?")
_WITH_EXPONENT = re.compile(r"-?[0-9]\.[0-9]+e\+[0-9]+")  # as NumPy's savetxt writes any number


@dataclass(frozen=True)
class Task:
    """What is predicted from which columns.

    classes: in the order of a classifier's outputs; empty where the target is a number.
    synonyms: other names of a class, in data and in public checkpoints.
    unused: the table's other columns.
    """

    name: str
    text: tuple[str, ...] = ()
    label: str | None = None
    target: Target | None = None
    classes: tuple[str, ...] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict)
    bounds: tuple[float, float] | None = None
    unused: tuple[str, ...] = ()

    def class_index(self, name: str) -> int | None:
        if name in self.classes:
            return self.classes.index(name)
        names = [class_key(known) for known in self.classes]
        key = class_key(name)
        key = class_key(self.synonyms.get(key, key))
        return names.index(key) if key in names else None


_DUPLICATE = {"0": "not_duplicate", "false": "not_duplicate", "1": "duplicate", "true": "duplicate"}
GLUE = {
    "qqp": Task("qqp", target="class", classes=("not_duplicate", "duplicate"), synonyms=_DUPLICATE),
    "stsb": Task("stsb", target="number", bounds=(0, 5)),
    "qnli": Task("qnli", target="class", classes=("entailment", "not_entailment")),
    "mnli": Task("mnli", target="class", classes=("entailment", "neutral", "contradiction")),
}


@dataclass(frozen=True)
class Examples:
    """One or two texts each, with a class's index or a number.

    skipped: the fault of each row that was passed over in their table.
    """

    texts: tuple[tuple[str, ...], ...]
    labels: tuple[float, ...]
    skipped: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps((self.texts, self.labels)).encode()).hexdigest()[:12]

    def at(self, indices: Sequence[int]) -> "Examples":
        texts = tuple(self.texts[index] for index in indices)
        return replace(self, texts=texts, labels=tuple(self.labels[index] for index in indices))

    def renumbered(self, classes: Sequence[str], order: Sequence[str]) -> "Examples":
        """With labels that index `order`, where they now index the same names in `classes`."""
        indices = [order.index(name) for name in classes]
        return replace(self, labels=tuple(indices[int(label)] for label in self.labels))

    def count_among(self, others: "Examples") -> int:
        """How many of these texts the others have too, in any letter case."""
        known = {tuple(map(str.casefold, texts)) for texts in others.texts}
        return sum(tuple(map(str.casefold, texts)) in known for texts in self.texts)


def named_task(
    name: str, text: Sequence[str] = (), label: str | None = None, target: str | None = None
) -> Task:
    """A GLUE task or `custom`, with the columns that the user named."""
    columns = (text,) if isinstance(text, str) else tuple(text or ())
    task = GLUE.get(fold(name), Task("custom"))
    if fold(name) != task.name:
        raise SyntaxlensError(f"there is no task {name!r}; choose {', '.join(GLUE)} or custom")
    if len(columns) > 2 or (task.name in GLUE and len(columns) == 1):
        allowed = "two" if task.name in GLUE else "one or two"
        raise SyntaxlensError(f"{task.name} takes {allowed} --text columns, not {len(columns)}")
    targets: list[Target] = [task.target] if task.target else ["class", "number"]
    if target is not None and target not in targets:
        raise SyntaxlensError(f"--target is {' or '.join(targets)} here, not {target!r}")
    chosen = next((known for known in targets if known == target), task.target)
    return replace(task, text=columns, label=label, target=chosen)


def class_key(name: str) -> str:
    """`Not entailment.` is `not_entailment`, and `1.0` and `+1` are `1`."""
    key = fold(name).removesuffix(".")
    if whole := _WHOLE_NUMBER.fullmatch(key):
        return f"-{whole['digits']}" if whole["minus"] else whole["digits"]
    if _WITH_EXPONENT.fullmatch(key) and float(key).is_integer():
        return str(int(float(key)))
    return key
