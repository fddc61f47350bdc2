"""What an ablation masks, and its results as its folder holds them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from syntaxlens.corpora.tasks.summary import DataSummary
from syntaxlens.errors import SyntaxlensError, check_choice, check_range
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.store.folder import JobKind, Record, Unusable, read_record
from syntaxlens.trees import Metrics, TreebankInfo


@dataclass(frozen=True)
class Masking:
    """The choices of an ablation.

    k: how many heads of each layer to mask; None is every number that leaves one.
    over: heads are ranked, and k is counted, within each `layer` or over the whole `model`.
    mask: a masked head gives `zero`, or its `mean` over the data.
    random: how many random rankings to try beside the real one.
    labels: the task's class for each of the model's outputs, where their names do not tell.
    """

    k: tuple[int, ...] | None = None
    heads: tuple[str, ...] = ()
    random: int = 5
    seed: int = 0
    limit: int | None = None
    max_length: int | None = None
    labels: tuple[str, ...] = ()
    over: str = "layer"
    mask: str = "zero"

    def __post_init__(self) -> None:
        check_choice("--over", self.over, ("layer", "model"))
        check_choice("mask", self.mask, ("zero", "mean"))
        check_range("random", self.random, 0, 1000)
        check_range("seed", self.seed, 0)
        check_range("limit", self.limit, 2)
        check_range("max_length", self.max_length, 8)
        if self.heads and self.k:
            raise SyntaxlensError("--heads masks just the named heads; leave out --k")
        for k in self.k or ():
            check_range("k", k, 0)

    def check_k(self, heads: int, layers: int) -> None:
        whole, most = ("a layer", heads) if self.over == "layer" else ("the model", layers * heads)
        if max(self.k or (0,)) >= most:
            raise SyntaxlensError(f"{whole} has {most} heads; keep k from 1 to {most - 1}")


@dataclass(frozen=True)
class RankedBy:
    """The scan whose `metric` ranked the heads."""

    model: str
    metric: str
    without_bias: bool
    treebank: TreebankInfo
    sentences: int
    signature: str

    @property
    def is_blind(self) -> bool:
        """Whether the metric misses the edges that a causal model cannot see.

        A stored record tells that only by its caveat.
        """
        return "argmax misses every" in self.treebank.caveat


@dataclass(frozen=True, kw_only=True)
class AblateSettings(Masking):
    model: str
    revision: str
    task: str
    ranking: RankedBy | None
    dev_digest: str


@dataclass(frozen=True)
class Named:
    """The scores with the named heads masked, and with as many random ones."""

    metrics: Metrics
    minus_unmasked: Interval
    random: tuple[Metrics, ...]


@dataclass(frozen=True)
class Point:
    """The scores with `k` heads of each layer masked."""

    k: int
    top: Metrics
    bottom: Metrics
    top_minus_bottom: Interval
    random: tuple[Metrics, ...]


@dataclass(frozen=True)
class AblateResults:
    """metric: the main one. metrics: with nothing masked. baseline: the majority baseline's.

    data: None in an earlier release's record.
    warnings: of the ranking's scan, and those given while the task was read.
    """

    metric: str
    baseline: Metrics
    examples: int
    truncated: int
    metrics: Metrics
    named: Named | None
    points: tuple[Point, ...] = ()
    data: DataSummary | None = None
    warnings: tuple[str, ...] = ()


Ablated = Record[AblateSettings, AblateResults]

ABLATE = JobKind(
    "ablate",
    "ablate",
    released=r"report\.html|tables/ablation\.(csv|md|tex)|figures/ablation\.(png|svg|pdf)",
)


def read_ablate(folder: Path) -> Record[AblateSettings, AblateResults | None]:
    return read_record(ABLATE, Record[AblateSettings, AblateResults | None], folder)


def finished_ablate(folder: Path) -> Ablated:
    record = read_ablate(folder)
    if record.results is None or len(record.results.points) < len(record.settings.k or ()):
        raise Unusable("this ablation has not ended; run that command again", folder)
    return Record(record.settings, record.results)


@dataclass(frozen=True)
class About:
    """data: what was scored, in a few words. caveats: what must be read with the figures."""

    signature: str
    data: str
    caveats: tuple[str, ...]

    def with_caveats(self, more: Iterable[str]) -> "About":
        return replace(self, caveats=tuple(dict.fromkeys([*self.caveats, *filter(None, more)])))


@dataclass(frozen=True)
class PairNamed(Named):
    margin_minus_unmasked: Interval


@dataclass(frozen=True)
class PairPoint(Point):
    margin_top_minus_bottom: Interval


@dataclass(frozen=True, kw_only=True)
class PairResults(AblateResults):
    """The curves on minimal pairs, whose metrics are `accuracy` and `margin`."""

    named: PairNamed | None
    points: tuple[PairPoint, ...] = ()
    about: About


EXACT = 5


@dataclass(frozen=True, kw_only=True)
class EffectSettings(AblateSettings):
    """exact: how many of the gradient's heads, and of the scan's, are masked on held-out data."""

    exact: int


@dataclass(frozen=True)
class Estimated:
    """value: the margin or the loss. effects: [layers, heads], its change by the gradient."""

    examples: int
    value: float
    accuracy: float | None
    effects: list[list[float]]


@dataclass(frozen=True)
class Measured:
    """Masking these heads together on the held-out half.

    estimate: the gradient's, from the other half. change, accuracy: less the unmasked model's.
    """

    heads: tuple[str, ...]
    estimate: float
    change: Interval
    accuracy: Interval | None


@dataclass(frozen=True)
class Checks:
    """Exact masking on the `held_out` items, whose margin or loss is else `unmasked`.

    each: single heads. used, syntactic: together those that the gradient and the scan put first.
    random: the changes by sets that have as many heads in each layer as `syntactic`, or without a
        scan as `used`. minus_random: that set's change less their mean.
    """

    held_out: int
    unmasked: float
    each: tuple[Measured, ...]
    used: Measured
    syntactic: Measured | None
    syntactic_minus_used: Interval | None
    random: tuple[float, ...]
    minus_random: Interval | None


@dataclass(frozen=True)
class EffectResults:
    """quantity: `margin` or `loss`.

    halves_correlation: Spearman's, of the estimates from the two halves of the data.
    rank_correlation: of the scan's scores with the harm that masking is estimated to do.
    """

    about: About
    quantity: str
    whole: Estimated
    paradigms: dict[str, Estimated]
    halves_correlation: float
    scan_scores: list[list[float]] | None
    rank_correlation: float | None
    checks: Checks | None


def harm_sign(quantity: str) -> int:
    """That of a change for the worse."""
    return 1 if quantity == "loss" else -1


@dataclass(frozen=True, kw_only=True)
class Cutting:
    """limit: the first so many of the sentences with at most `max_words`. seed: of the controls."""

    limit: int | None = None
    max_words: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_range("limit", self.limit, 1)
        check_range("max_words", self.max_words, 3)
        check_range("seed", self.seed, 0)


@dataclass(frozen=True)
class EdgeSettings(Cutting):
    """treebank, pieces: digests of the trees, and of the text as the model read it."""

    model: str
    revision: str
    task: str
    treebank: str
    pieces: str


@dataclass(frozen=True)
class Loss:
    """The log-probability that a sentence loses for each edge that is cut, in nats.

    interval: of the difference; None where the sentences are too few.
    """

    sentences: int
    edges: int
    gold: float
    control: float
    difference: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class EdgeResults:
    """unmatched: the gold edges that are left out, as they have no control.

    whole, layers: all of a sentence's edges are cut at once, in all layers or in one.
    alone, relations: each edge is cut alone, in all layers.
    """

    about: About
    unmatched: int
    whole: Loss
    alone: Loss
    relations: dict[str, Loss]
    layers: dict[str, Loss]


# Its results tell which kind it is.
AnyAblation = Record[Any, Any]


@dataclass(frozen=True)
class Stored:
    """A kind of ablation's folder, and the type of its record."""

    kind: JobKind
    shape: type[AnyAblation]

    def read(self, folder: Path) -> AnyAblation:
        return read_record(self.kind, self.shape, folder)

    def finished(self, folder: Path) -> AnyAblation:
        record = self.read(folder)
        if record.results is None:
            raise Unusable("this ablation has not ended; run that command again", folder)
        return record


def _stored(name: str, shape: type[AnyAblation]) -> Stored:
    return Stored(JobKind("ablate", name, released=r"report\.html"), shape)


PAIRS = _stored("ablate-pairs", Record[AblateSettings, PairResults | None])
EFFECTS = _stored("ablate-heads", Record[EffectSettings, EffectResults | None])
EDGES = _stored("ablate-edges", Record[EdgeSettings, EdgeResults | None])
