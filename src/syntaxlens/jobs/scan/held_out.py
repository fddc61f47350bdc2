"""The test of the best head against the best baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.choice import Margin, intervals, testable
from syntaxlens.scoring.counts import Ratio

TESTED_RELATIONS = 8

Outcome = Literal["beats", "loses", "ties", "too few sentences"]


@dataclass(frozen=True)
class HeldOut:
    """The best head, chosen and scored on separate folds, against the best baseline.

    The intervals allow for the choice of both, and a label's for the other labels' tests too.
    """

    outcome: Outcome
    baseline: str
    score: Interval
    difference: Interval


@dataclass(frozen=True)
class Contest:
    """One metric of all heads and of all baselines. names: one for each baseline."""

    heads: Ratio
    baselines: Ratio
    names: Sequence[str]

    @property
    def rival(self) -> str:
        return self.names[int(self.baselines.values.argmax())]

    @property
    def bar(self) -> float:
        """The rival's score."""
        return float(self.baselines.values.max())


def held_out(main: Contest, labels: Sequence[Contest], variants: int = 1) -> list[HeldOut]:
    """The test of the main metric, which stands alone, and then those of the table of labels.

    variants: how many such tables must hold together.
    """
    contests = [main, *labels]
    scores = [Margin.held_out(contest.heads) for contest in contests]
    gains = [Margin.held_out(contest.heads, contest.baselines) for contest in contests]
    tested = [testable(gain.reported) for gain in gains]
    rows = max(sum(tested[1:]), 1) * variants
    together = [1] + [rows] * len(labels)
    found = intervals([*scores, *gains], together * 2)
    tests = []
    for at, contest in enumerate(contests):
        score, gain = found[at].within(0, 100), found[len(contests) + at].within(-100, 100)
        outcome = _outcome(gain.rounded()) if tested[at] else "too few sentences"
        tests.append(HeldOut(outcome, contest.rival, score, gain))
    return tests


def _outcome(gain: Interval) -> Outcome:
    return "beats" if gain.low > 0 else "loses" if gain.high < 0 else "ties"
