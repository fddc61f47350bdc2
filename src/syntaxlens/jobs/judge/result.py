"""What `judge` found, as judge.json holds it, and the figures that follow from that."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from syntaxlens.corpora.pairs.summary import PairsInfo
from syntaxlens.scoring.pairs import Strata
from syntaxlens.scoring.rounding import for_json
from syntaxlens.store.files import plain
from syntaxlens.store.folder import JobKind, Record, Unusable, read_record

FEWEST_PAIRS = 6  # a coin gets five of five right more often than one time in 40

JUDGE = JobKind("judge", "judge", released=r"report\.html")


@dataclass(frozen=True)
class JudgeSettings:
    """scoring: the model's convention. heads: those masked, and `mask` by what. pairs: a digest."""

    model: str
    revision: str
    scoring: str
    heads: tuple[str, ...]
    mask: str
    pairs: str


@dataclass(frozen=True)
class Scored:
    """A pair with its sentences' log-probabilities, in nats."""

    paradigm: str
    phenomenon: str
    good: str
    bad: str
    good_log_prob: float
    bad_log_prob: float

    @property
    def margin(self) -> float:
        return self.good_log_prob - self.bad_log_prob


@dataclass(frozen=True)
class Group:
    """Some pairs' figures, each a mean over their paradigms, with its 95% interval."""

    accuracy: float
    margin: float
    pairs: int
    accuracy_interval: tuple[float, float]
    margin_interval: tuple[float, float] | None

    @classmethod
    def of(cls, pairs: Sequence[Scored]) -> "Group":
        strata = Strata([pair.paradigm for pair in pairs])
        margins = np.array([pair.margin for pair in pairs])
        right, margin = strata.accuracy(margins > 0), strata.interval(margins)
        known = (margin.low, margin.high) if math.isfinite(margin.low) else None
        return cls(right.value, margin.value, len(pairs), (right.low, right.high), known)

    def to_dict(self) -> dict[str, Any]:
        in_nats = {"margin": self.margin, "margin_interval": self.margin_interval}
        return {**for_json(plain(self)), **for_json(in_nats, 4)}


def grouped(pairs: Sequence[Scored], by: str) -> dict[str, list[int]]:
    """The pairs' indices by `paradigm` or by `phenomenon`, which not every pair has."""
    groups: dict[str, list[int]] = {}
    for index, pair in enumerate(pairs):
        if name := getattr(pair, by):
            groups.setdefault(name, []).append(index)
    return groups


@dataclass(frozen=True)
class JudgeResults:
    """doubt: a sentence, if the model seems untrained."""

    signature: str
    data: PairsInfo
    doubt: str
    scored: tuple[Scored, ...]


@dataclass(frozen=True)
class Judged:
    """folder: where it is kept, if anywhere."""

    settings: JudgeSettings
    results: JudgeResults
    folder: Path | None = None

    @property
    def title(self) -> str:
        name, heads = Path(self.settings.model).name, ", ".join(self.settings.heads)
        by = " (masked by the mean)" if self.settings.mask == "mean" else ""
        return f"{name} without {heads}{by}" if heads else name

    @cached_property
    def overall(self) -> Group:
        return Group.of(self.results.scored)

    def _groups(self, by: str) -> dict[str, Group]:
        scored = self.results.scored
        groups = grouped(scored, by).items()
        return {name: Group.of([scored[at] for at in members]) for name, members in groups}

    @cached_property
    def paradigms(self) -> Mapping[str, Group]:
        return self._groups("paradigm")

    @cached_property
    def phenomena(self) -> Mapping[str, Group]:
        return self._groups("phenomenon")

    def failures(self) -> list[Scored]:
        """The worst first."""
        wrong = (pair for pair in self.results.scored if pair.margin <= 0)
        return sorted(wrong, key=lambda pair: pair.margin)

    @property
    def in_doubt(self) -> bool:
        """Whether the tokenizer, or an untrained language-model head, may decide the accuracy."""
        data = self.results.data
        return bool(self.results.doubt) or max(data.unknown, data.tied) > data.pairs / 10

    def caveats(self) -> list[str]:
        return [*self.results.data.caveats(), *filter(None, [self.results.doubt])]

    def to_dict(self) -> dict[str, Any]:
        settings, results = self.settings, self.results
        model = {"model": settings.model, "revision": settings.revision}
        masked = {"heads": list(settings.heads), "mask": settings.mask}
        failures = [plain(pair) | {"margin": pair.margin} for pair in self.failures()]
        groups = {
            "paradigms": {name: group.to_dict() for name, group in self.paradigms.items()},
            "phenomena": {name: group.to_dict() for name, group in self.phenomena.items()},
        }
        about = {"signature": results.signature, "data": plain(results.data)}
        found = {**self.overall.to_dict(), **groups, "failures": failures}
        return {**model, **masked, **about, "caveats": self.caveats(), **found}


class Keeper:
    """What `judge` returns, as another job sees it."""

    _judged: Judged


JudgeRecord = Record[JudgeSettings, JudgeResults | None]


def read_judge(folder: Path) -> JudgeRecord:
    return read_record(JUDGE, JudgeRecord, folder)


def finished_judge(folder: Path) -> Judged:
    record = read_judge(folder)
    if record.results is None or not record.results.scored:
        raise Unusable("this judging has not ended; run that command again", folder)
    return Judged(record.settings, record.results, folder)
