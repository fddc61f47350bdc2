"""The best head, layer or recipe by one metric, and the one wording of that.

Two figures must be kept apart. The highest score on all sentences belongs to one head, and flatters
it. The cross-validated score belongs to the act of choosing, as each fold may choose another head.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from syntaxlens.errors import capitalised, counted
from syntaxlens.jobs.scan.held_out import Contest, HeldOut
from syntaxlens.jobs.scan.run import Run
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.scoring.choice import FOLDS
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.curves import Estimate
from syntaxlens.trees import Place

_FIRM = {"beats": "beats", "loses": "is worse than", "ties": "cannot be told from"}
_TEMPERED = _FIRM | {"beats": "seems to beat", "loses": "seems worse than"}


@dataclass(frozen=True)
class Best:
    """scores: one for each of the plan's places, on all sentences.

    held_out: the cross-validated score; with a single place, just its own.
    contest, test: against the baselines. A labelled metric has none.
    """

    run: Run
    metric: str
    scores: Sequence[float]
    held_out: Estimate
    contest: Contest | None = None
    test: HeldOut | None = None
    variant: Variant = AS_SET

    @classmethod
    def tested(
        cls, run: Run, metric: str, contest: Contest, test: HeldOut, variant: Variant = AS_SET
    ) -> "Best":
        interval = None if test.outcome == "too few sentences" else test.score
        held_out = Estimate(test.score.value, interval)
        return cls(run, metric, contest.heads.values.tolist(), held_out, contest, test, variant)

    @property
    def ranked(self) -> list[tuple[Place, float]]:
        scored = zip(self.run.plan.places, self.scores, strict=True)
        return sorted(scored, key=lambda pair: -pair[1])

    @property
    def place(self) -> Place:
        return self.ranked[0][0]

    @property
    def score(self) -> float:
        return max(self.scores)

    @property
    def is_chosen(self) -> bool:
        return len(self.scores) > 1

    @property
    def name(self) -> str:
        """`head 9.3`, `layer 7`, `the parser of layer 7`, `the parser` or `the recipe`."""
        plan, place = self.run.plan, self.place
        if not place.number:
            return "the parser" if plan.labelled else "the recipe"
        return f"the parser of {place}" if plan.labelled else place.title.lower()

    @property
    def full_name(self) -> str:
        place = self.place
        if place.unit == "head":
            return f"{self.name} (layer {place.layer}, head {place.head})"
        is_output = place.layer == self.run.plan.model.layers
        return f"{self.name} (the model's output)" if is_output else self.name

    @property
    def is_best(self) -> str:
        """The predicate of its name."""
        if ties := sum(math.isclose(score, self.score) for score in self.scores) - 1:
            return f"ties for best with {counted(ties, f'other {self.place.unit}')}"
        return "seems best" if self.run.doubts else "is best"

    @property
    def condition(self) -> str:
        """What a reader must know before the score."""
        if self.test and self.run.labelled:
            return "ignoring labels"
        if self.variant == AS_SET and self.run.plan.model.random_weights:
            return "with random weights"
        return self.variant.label("", "without the {}")

    def text(self, brief: bool = False) -> str:
        """brief: for one that follows the main result, which has said what was scored."""
        subject = self.name if brief else self.full_name
        subject = capitalised(f"{self.condition}, {subject}" if self.condition else subject)
        metric, score = NAMES[self.metric], f"{self.score:.2f}"
        on = "" if brief else f" on {counted(len(self.run.sentences), 'sentence')}"
        if not self.is_chosen:
            return f"{subject} scores {score} {metric}{on}{self.judgement}"
        if brief:
            opening = f"{subject} {self.is_best}, with {score} {metric}."
            choice = "Cross-validation of that choice gives"
        else:
            places = counted(len(self.scores), self.place.unit)
            opening = f"{subject} {self.is_best}: its {metric}{on} is {score}, the highest of"
            opening += f" {places}."
            choice = self.choice
        if self.held_out.interval is None:
            return f"{opening}{self.judgement.removeprefix('.')}"
        return f"{opening} {choice} {self.held_out.value:.2f}{self.judgement}"

    @property
    def choice(self) -> str:
        """The start of a sentence that gives the held-out score."""
        return f"Choosing the {self.place.unit} by {FOLDS}-fold cross-validation gives"

    @property
    def judgement(self) -> str:
        """The end of a sentence that has just given the held-out score."""
        own = self.held_out.interval
        if not (self.contest and self.test):
            return f" (95% interval {own.low:.2f} to {own.high:.2f})." if own else "."
        rival = f"the best baseline ({NAMES[self.test.baseline]}, {self.contest.bar:.2f})"
        if own is None:
            return f". The sentences are too few to test it against {rival}."
        verb, gain = (
            (_TEMPERED if self.run.doubts else _FIRM)[self.test.outcome],
            self.test.difference,
        )
        interval = f"95% interval {gain.low:+z.2f} to {gain.high:+z.2f}"
        return f", which {verb} {rival}: a difference of {gain.value:+z.2f}, {interval}."
