"""A comparison's figures: each model's own scores, and how they differ from the base model's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.reading.settings import Settings
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.rounding import for_json
from syntaxlens.store.files import plain
from syntaxlens.store.folder import JobKind
from syntaxlens.trees import Identity, TreebankInfo


@dataclass(frozen=True)
class Mean:
    """A score over a model's seeds. spread: their standard deviation; None with one seed."""

    value: float
    spread: float | None


@dataclass(frozen=True)
class Best(Mean):
    """heads: where each seed has it."""

    heads: tuple[str, ...]


@dataclass(frozen=True)
class LayerMean(Mean):
    """depth: 0 for the model's first layer, 1 for its last."""

    layer: int
    depth: float


@dataclass(frozen=True)
class HeadScore(Mean):
    layer: int
    head: int


@dataclass(frozen=True)
class Change(Interval):
    """The seeds' mean change, with its interval over sentences and its spread over seeds.

    tested: False where the sentences or pairs are too few to trust the interval.
    """

    spread: float | None
    tested: bool = field(default=True, kw_only=True)

    @property
    def direction(self) -> int:
        """1 or -1 where the interval excludes zero and the change exceeds the spread, or 0."""
        # Equal scores that were added up in another order differ in their last digits.
        value, low, high, spread = for_json([self.value, self.low, self.high, self.spread], 9)
        if not self.tested or abs(value) <= (spread or 0):
            return 0
        return 1 if low > 0 else -1 if high < 0 else 0


@dataclass(frozen=True)
class LayerChange(Change):
    layer: int


@dataclass(frozen=True)
class HeadChange(LayerChange):
    head: int


@dataclass(frozen=True)
class Changes:
    """best: by column. halves: of the `lower` and the `upper` layers. heads: if shapes agree."""

    best: Mapping[str, Change]
    layers: Sequence[LayerChange]
    halves: Mapping[str, Change]
    heads: Sequence[HeadChange]


@dataclass(frozen=True)
class ReadoutFacts:
    """How a run made trees of its model, in words.

    method: a recipe's strategy counts as one. options: the method's own, such as the bias.
    """

    method: str
    signal: str
    view: str
    layers: str
    pooling: str
    options: str
    supervision: str
    training_set: str
    punctuation: str
    special_tokens: str
    spacing: str
    prefix: str
    source_language: str


@dataclass(frozen=True)
class ModelScores:
    """models, signatures: one for each seed. best: by column. step: of training, if known.

    unit: what each of its results belongs to: a `head`, a `layer` or the `recipe`.
    control: whether its weights are random, and any recipe was fitted on those very weights.
    """

    name: str
    models: Sequence[Identity]
    signatures: Sequence[str]
    best: Mapping[str, Best]
    layers: Sequence[LayerMean]
    heads: Sequence[HeadScore]
    step: int | None
    unit: str
    readout: ReadoutFacts
    control: bool

    @property
    def chooses(self) -> bool:
        """Whether its score is the best of several."""
        return len(self.heads or self.layers) > 1

    def mean_of(self, half: str) -> float:
        """The mean score of the `upper` or the `lower` layers."""
        return fmean(own.value for own in self.layers if (own.depth > 0.5) == (half == "upper"))


@dataclass(frozen=True)
class ChangedModel(ModelScores):
    """before_and_after: whether it and the base are one model, read alike, with training between.

    differs_in: the names of the facts of its read-out that are not the base's.
    """

    change: Changes
    before_and_after: bool
    differs_in: Sequence[str]


@dataclass(frozen=True)
class Compared:
    """unpaired: by model, the sentences that it skipped. baselines: by name, then column.

    settings: the base run's. treebank: its caveat is the one that all runs have.
    doubts: what could mislead in the figures of single runs.
    in_doubt: whether one of those is so grave that no verdict is firm.
    """

    treebank: TreebankInfo
    settings: Settings
    variant: Variant
    metric: str
    sentences: int
    unpaired: Mapping[str, Sequence[str]]
    baselines: Mapping[str, Mapping[str, float]]
    base: ModelScores
    runs: Sequence[ChangedModel]
    doubts: Sequence[str]
    in_doubt: bool = False

    @property
    def models(self) -> list[ModelScores]:
        return [self.base, *self.runs]

    @property
    def tuned(self) -> list[ChangedModel]:
        """The runs whose difference from the base is a change through training."""
        return [run for run in self.runs if run.before_and_after]

    @property
    def others(self) -> list[ChangedModel]:
        return [run for run in self.runs if not run.before_and_after]

    @property
    def overall(self) -> list[str]:
        """The columns that are no single label's."""
        return [column for column in self.base.best if "." not in column]

    def to_dict(self) -> dict[str, object]:
        data: dict[str, object] = for_json(plain(self))
        del data["variant"], data["in_doubt"]
        return data | {"settings": self.settings.to_dict(), "without_bias": self.variant != AS_SET}


@dataclass(frozen=True)
class PairScores:
    """Some pairs' figures, over a model's seeds. The changes are None for the base or one pair."""

    pairs: int
    accuracy: float
    margin: float
    accuracy_change: Change | None
    margin_change: Change | None


@dataclass(frozen=True)
class JudgedModel:
    """signatures: one for each seed. step: of training, if known.

    before_and_after: whether it and the base are one model, with training or masking between.
    """

    name: str
    step: int | None
    signatures: Sequence[str]
    overall: PairScores
    paradigms: Mapping[str, PairScores]
    phenomena: Mapping[str, PairScores]
    before_and_after: bool


@dataclass(frozen=True)
class JudgesCompared:
    """data: the name of the pairs. in_doubt: whether a caveat leaves no verdict firm."""

    data: str
    caveats: Sequence[str]
    base: JudgedModel
    runs: Sequence[JudgedModel]
    in_doubt: bool = False

    @property
    def models(self) -> list[JudgedModel]:
        return [self.base, *self.runs]

    def to_dict(self) -> dict[str, object]:
        return {key: value for key, value in plain(self).items() if key != "in_doubt"}


COMPARE = JobKind(
    "compare",
    "compare",
    released=r"report\.html|tables/(best|layers|changes)\.(csv|md|tex)"
    r"|figures/(steps|layer-means|layer-changes|head-changes-[0-9]+)\.(png|svg|pdf)",
)
