"""A study's steps as users see them, and the results that they gave."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from syntaxlens.jobs.ablate.result import AnyAblation
from syntaxlens.jobs.compare.result import ChangedModel, Compared, JudgesCompared, PairScores
from syntaxlens.jobs.finetune.result import Finetuned
from syntaxlens.jobs.judge.result import Judged
from syntaxlens.reading.recipe_info import RecipeInfo
from syntaxlens.scoring.curves import Estimate
from syntaxlens.trees import TreebankInfo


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
    """A step's own name, its model's, and the one that the model's seeds share.

    part: what tells it from its model's other steps, such as `scans/wsj` or `pairs/blimp/judge`.
    """

    step: str
    name: str
    shared_name: str
    seed: int | None = None
    part: str = ""

    @property
    def model(self) -> str:
        """That which the study began with."""
        return self.shared_name.partition("/")[0]

    @property
    def task(self) -> str:
        """Empty for a model that is not fine-tuned."""
        return self.shared_name.partition("/")[2]

    @property
    def data(self) -> str:
        """The name that the study's file gives to its scan, pairs, edges or recipe, if any."""
        _, *names = self.part.split("/")
        return names[-1] if self.is_scan else next(iter(names), "")

    @property
    def is_scan(self) -> bool:
        return re.fullmatch(r"(recipes/[^/]+/)?scans/[^/]+", self.part) is not None


@dataclass(frozen=True)
class BestRead:
    """A scan's own test of its best head or layer against the best baseline.

    place: the best on all sentences. chooses: whether it is the best of several.
    score: by cross-validation of that choice. lead: that less the baseline's.
    verdicts: the scan's own sentences. without_bias: the same test, if the method has a bias.
    """

    model: str
    kind: str
    metric: str
    place: str
    chooses: bool
    score: float
    baseline: str
    lead: Estimate
    signature: str
    verdicts: str = ""
    without_bias: "BestRead | None" = None

    @property
    def unit(self) -> str:
        return self.place.partition(" ")[0]


@dataclass(frozen=True)
class ReadoutScores:
    """One recipe on one model. step: the name of its scan's. fitted: how the recipe was.

    layers: each one's score, if it has a read-out for each. best: the highest of them.
    score: with several layers, by cross-validation of that choice.
    untrained: the score of its control. gain: `score` less that.
    against_first: `score` less that of the scan's first recipe on this model.
    lead: `score` less the best baseline's. change: after fine-tuning, less the base model's.
    """

    model: str
    recipe: str
    step: str
    fitted: RecipeInfo
    layers: Mapping[int, Estimate]
    best: int | None
    score: Estimate
    untrained: Estimate | None
    gain: Estimate | None
    against_first: Estimate | None
    signatures: Sequence[str]
    names: StepNames
    lead: Estimate
    change: Estimate | None

    @property
    def figures(self) -> dict[str, Estimate | None]:
        names = ("score", "untrained", "gain", "against_first")
        return {name: getattr(self, name) for name in names}

    def to_dict(self) -> dict[str, object]:
        about: dict[str, object] = {"model": self.model, "recipe": self.recipe, "step": self.step}
        about |= {"strategy": self.fitted.strategy, "signal": self.fitted.signal}
        about["fitted_on"] = {"name": self.fitted.training_set, "sentences": self.fitted.sentences}
        layers = [{"layer": layer, **own.to_dict()} for layer, own in self.layers.items()]
        figures = {name: own and own.to_dict() for name, own in self.figures.items()}
        by_layer = {"layers": layers, "best_layer": self.best}
        return {**about, **by_layer, **figures, "signatures": list(self.signatures)}


@dataclass(frozen=True)
class Readouts:
    """A scan with recipes. sentences: how many all its models scored. baseline: the best one."""

    treebank: TreebankInfo
    sentences: int
    metric: str
    baseline: str
    baseline_score: Estimate
    rows: Sequence[ReadoutScores]
    caveats: Sequence[str]

    def to_dict(self) -> dict[str, object]:
        return {
            "treebank": self.treebank.name,
            "sentences": self.sentences,
            "metric": self.metric,
            "baseline": {"name": self.baseline, **self.baseline_score.to_dict()},
            "rows": [row.to_dict() for row in self.rows],
            "caveats": list(self.caveats),
        }


@dataclass(frozen=True)
class Gathered:
    """comparisons: by scan, then by the step that scanned the base model.

    grammar: by the name of the pairs, the comparisons of the `judgements`.
    word_tables: the paths of the tables of surprisal, within the study's folder.
    readouts: by scan, for those with recipes, which `comparisons` leaves out.
    reads: by scan, as in `comparisons`, the best of each base model.
    seeds, grammar_seeds: each fine-tuned model by itself against its base; the first by scan.
    warnings: those of the steps that their results here do not hold.
    doubted: the signatures of the scans whose warnings put their figures in doubt.
    """

    title: str
    finetunings: Mapping[StepNames, Finetuned]
    comparisons: Mapping[str, Mapping[str, Compared]]
    ablations: Mapping[StepNames, AnyAblation]
    judgements: Mapping[StepNames, Judged]
    grammar: Mapping[str, Sequence[JudgesCompared]]
    word_tables: Mapping[StepNames, str]
    readouts: Mapping[str, Readouts]
    reads: Mapping[str, Sequence[BestRead]]
    seeds: Mapping[str, Mapping[StepNames, ChangedModel]]
    grammar_seeds: Mapping[StepNames, PairScores]
    warnings: Mapping[StepNames, Sequence[str]]
    doubted: frozenset[str]
