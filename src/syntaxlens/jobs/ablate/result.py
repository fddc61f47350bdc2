"""What an ablation masks, and its results as ablate.json holds them."""

from dataclasses import dataclass
from pathlib import Path

from syntaxlens.corpora.tasks.summary import DataSummary
from syntaxlens.errors import SyntaxlensError, check_range
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.store.folder import JobKind, Record, Unusable, read_record
from syntaxlens.trees import Metrics, TreebankInfo


@dataclass(frozen=True)
class Masking:
    """The choices of an ablation.

    k: how many heads of each layer to mask; None is every number that leaves one.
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

    def __post_init__(self) -> None:
        check_range("random", self.random, 0, 1000)
        check_range("seed", self.seed, 0)
        check_range("limit", self.limit, 2)
        check_range("max_length", self.max_length, 8)
        if self.heads and self.k:
            raise SyntaxlensError("--heads masks just the named heads; leave out --k")
        for k in self.k or ():
            check_range("k", k, 0)

    def check_k(self, heads: int) -> None:
        if max(self.k or (0,)) >= heads:
            raise SyntaxlensError(f"a layer has {heads} heads; keep k from 1 to {heads - 1}")


@dataclass(frozen=True)
class RankedBy:
    """The scan whose main metric ranked the heads."""

    model: str
    metric: str
    without_bias: bool
    treebank: TreebankInfo
    sentences: int
    signature: str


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
    """

    metric: str
    baseline: Metrics
    examples: int
    truncated: int
    metrics: Metrics
    named: Named | None
    points: tuple[Point, ...] = ()
    data: DataSummary | None = None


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
