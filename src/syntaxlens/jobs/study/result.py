"""A study's steps as users see them, and the results that they gave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from syntaxlens.jobs.ablate.result import AnyAblation
from syntaxlens.jobs.compare.result import Compared, JudgesCompared
from syntaxlens.jobs.finetune.result import Finetuned
from syntaxlens.jobs.judge.result import Judged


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
    """comparisons: by scan, then by the step that scanned the base model.

    grammar: by the name of the pairs, the comparisons of the `judgements`.
    word_tables: the paths of the tables of surprisal, within the study's folder.
    """

    title: str
    finetunings: Mapping[StepNames, Finetuned]
    comparisons: Mapping[str, Mapping[str, Compared]]
    ablations: Mapping[StepNames, AnyAblation]
    judgements: Mapping[StepNames, Judged]
    grammar: Mapping[str, Sequence[JudgesCompared]]
    word_tables: Mapping[StepNames, str]
