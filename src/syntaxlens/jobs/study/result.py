"""A study's steps as users see them, and the results that they gave."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from syntaxlens.jobs.ablate.result import Ablated
from syntaxlens.jobs.compare.result import Compared
from syntaxlens.jobs.finetune.result import Finetuned


@dataclass(frozen=True)
class Listed:
    """state: `done`, `to do`, or `changed:` and what differs. seconds: a dry run's estimate."""

    name: str
    kind: str
    state: str
    seconds: int | None = None

    def to_dict(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if value is not None}


class StepNames(NamedTuple):
    """A step's own name, its model's, and the one that the model's seeds share."""

    step: str
    name: str
    shared_name: str


@dataclass(frozen=True)
class Gathered:
    """comparisons: by scan, then by the step that scanned the base model."""

    title: str
    finetunings: Mapping[StepNames, Finetuned]
    comparisons: Mapping[str, Mapping[str, Compared]]
    ablations: Mapping[StepNames, Ablated]

    def to_dict(self) -> dict[str, object]:
        def listed(records: Mapping[StepNames, Finetuned | Ablated]) -> list[object]:
            return [one.flat() | {"name": at.name, "step": at.step} for at, one in records.items()]

        comparisons = {
            scan: [compared.to_dict() | {"step": step} for step, compared in by_step.items()]
            for scan, by_step in self.comparisons.items()
        }
        found = {"finetunings": listed(self.finetunings), "comparisons": comparisons}
        return {"title": self.title, **found, "ablations": listed(self.ablations)}
