"""An answer, and the figures that it rests on."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import TypeVar

from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.rounding import for_json

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

DISAGREE, TOO_FEW = "seeds disagree", "too few sentences"
RISES, FALLS, NO_CHANGE = "rises", "falls", "no clear change"


@dataclass(frozen=True)
class Seed:
    """One training run's own result. seed: None for a model that the study did not train.

    counted: whether it is part of its row's figures. place: where its best score was read.
    """

    seed: int | None
    verdict: str
    score: float
    control: float | None
    interval: Interval | None = None
    place: str = ""
    counted: bool = True

    @property
    def difference(self) -> float | None:
        return None if self.control is None else self.score - self.control


@dataclass(frozen=True)
class Row:
    """A score against its control, for one model, or for the seeds of one model and task.

    measure: its heading, such as `Task: accuracy`. task: empty for a model that is not fine-tuned.
    interval: of the difference, where a job gives one. place: such as `head 7.9`.
    doubted: whether a warning about its scan or its pairs puts it in doubt.
    digits: how many decimals to show.
    """

    measure: str
    model: str
    task: str
    verdict: str
    score: float
    control: float | None
    interval: Interval | None = None
    seeds: Sequence[Seed] = ()
    place: str = ""
    doubted: bool = False
    digits: int = 2

    @property
    def metric(self) -> str:
        return self.measure.rpartition(": ")[2]

    @property
    def name(self) -> str:
        return f"{self.model}/{self.task}" if self.task else self.model

    @property
    def difference(self) -> float | None:
        if self.interval:
            return self.interval.value
        return None if self.control is None else self.score - self.control

    @property
    def has_one_seed(self) -> bool:
        return sum(seed.counted for seed in self.seeds) == 1

    @property
    def differences(self) -> list[float]:
        """Those of the seeds that count."""
        found = (seed.difference for seed in self.seeds if seed.counted)
        return [difference for difference in found if difference is not None]

    @property
    def disagreements(self) -> list[str]:
        """What its seeds differ in. A sign that is too small to be shown is none."""
        shown = [round(difference, self.digits) for difference in self.differences]
        verdicts = {seed.verdict for seed in self.seeds}
        found = {
            "sign": min(shown, default=0) < 0 < max(shown, default=0),
            "verdict": len(verdicts) > 1,
            # All move one way, but by less on average than they differ.
            "size": self.verdict == NO_CHANGE and verdicts in ({RISES}, {FALLS}),
            f"best {self.unit}": len({seed.place for seed in self.seeds}) > 1,
        }
        return [what for what, differs in found.items() if differs]

    @property
    def unit(self) -> str:
        return "layer" if any(seed.place.startswith("layer") for seed in self.seeds) else "head"

    def to_dict(self) -> dict[str, object]:
        data: dict[str, object] = {"measure": self.measure, "model": self.model}
        data |= {"task": self.task or None, "doubted": self.doubted}
        seeds = [{"seed": own.seed, "counted": own.counted, **_figures(own)} for own in self.seeds]
        return data | _figures(self) | {"seeds": seeds, "seeds_disagree_in": self.disagreements}


def _figures(own: Row | Seed) -> dict[str, object]:
    ends = asdict(own.interval) if own.interval else {}
    figures = {"score": own.score, "control": own.control, "difference": own.difference}
    figures |= {"low": ends.get("low"), "high": ends.get("high")}
    return {"verdict": own.verdict, "place": own.place or None, **for_json(figures, 4)}


@dataclass(frozen=True)
class Answered:
    """topic: its name in JSON. short: the verdict in a line or two. text: the whole answer.

    note: what a reader must know about its rows.
    """

    topic: str
    question: str
    short: str
    text: str
    rows: Sequence[Row]
    note: str = ""

    def to_dict(self) -> dict[str, object]:
        about = {"topic": self.topic, "question": self.question, "short": self.short}
        return {**about, "text": self.text, "rows": [row.to_dict() for row in self.rows]}


@dataclass(frozen=True)
class Phrase:
    """A verdict in words. short: for the first screen. full: with {} for the rows' names."""

    short: str
    full: str


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """In the order of their first members."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_interval(difference: Interval | None, above: str, below: str, neither: str) -> str:
    """The verdict on a difference."""
    if difference is None:
        return TOO_FEW
    return above if difference.low > 0 else below if difference.high < 0 else neither


def agreed(seeds: Sequence[Seed], claims: Collection[str], otherwise: str) -> str:
    """The verdict of all seeds. otherwise: where they differ, but none makes one of the claims."""
    verdicts = {seed.verdict for seed in seeds if seed.counted}
    if len(verdicts) == 1:
        return verdicts.pop()
    return DISAGREE if verdicts & set(claims) else otherwise


def means(seeds: Sequence[Seed]) -> tuple[float, float | None]:
    """The score and the control, over the seeds that count."""
    kept = [seed for seed in seeds if seed.counted]
    controls = [seed.control for seed in kept if seed.control is not None]
    return fmean(seed.score for seed in kept), fmean(controls) if controls else None
