"""How a model was fine-tuned and what it scores, as finetune.json holds it."""

from dataclasses import dataclass
from pathlib import Path

from syntaxlens.corpora.tasks.summary import DataSummary
from syntaxlens.errors import check_range
from syntaxlens.store.folder import JobKind, Record, Unusable, read_record
from syntaxlens.trees import Metrics

MAX_LENGTH = 128  # as in the published GLUE runs of BERT


@dataclass(frozen=True)
class Training:
    """The choices of a fine-tuning; the defaults are those of Devlin et al. (2019) for GLUE."""

    epochs: float = 3.0
    learning_rate: float = 2e-5
    batch_size: int = 32
    max_length: int = MAX_LENGTH
    seed: int = 0
    limit: int | None = None
    dev_limit: int | None = None
    snapshots: int | bool = 0  # a record holds what was given, and True passes for 1

    def __post_init__(self) -> None:
        check_range("epochs", self.epochs, 1e-6, 1000)
        check_range("learning_rate", self.learning_rate, 1e-12, 1)
        check_range("batch_size", self.batch_size, 1)
        check_range("max_length", self.max_length, 8)
        check_range("seed", self.seed, 0, 2**32 - 1)
        check_range("limit", self.limit, 2)
        check_range("dev_limit", self.dev_limit, 2)
        check_range("snapshots", self.snapshots, 0, 1000)


@dataclass(frozen=True, kw_only=True)
class FinetuneSettings(Training):
    """text, label: the columns that were used. classes: none if the label is a number."""

    model: str
    revision: str
    task: str
    text: tuple[str, ...]
    label: str | None
    classes: tuple[str, ...]
    train_digest: str
    dev_digest: str


@dataclass(frozen=True)
class Sizes:
    train: int
    dev: int


@dataclass(frozen=True)
class FinetuneResults:
    """baseline: the majority baseline's metrics. snapshots: their folders, within the model's.

    checksum: of the saved weights. It and `data` are None in an earlier release's record.
    """

    metrics: Metrics
    baseline: Metrics
    examples: Sizes
    truncated: Sizes
    steps: int
    snapshots: tuple[str, ...]
    device: str
    seconds: float
    checksum: str | None = None
    data: DataSummary | None = None


Finetuned = Record[FinetuneSettings, FinetuneResults]

_MODEL_FILES = (
    r"config\.json|tokenizer(_config)?\.json"
    r"|model(-[0-9]+-of-[0-9]+)?\.safetensors(\.index\.json)?"
)
_TRAINER_FILES = (
    r"trainer_state\.json|training_args\.bin|(optimizer|scheduler|scaler)\.pt|rng_state\.pth"
)
FINETUNE = JobKind(
    "finetune",
    "finetune",
    released=rf"(snapshots/step-[0-9]+/)?({_MODEL_FILES})"
    rf"|checkpoints/checkpoint-[0-9]+/({_MODEL_FILES}|{_TRAINER_FILES})",
)


def read_finetune(folder: Path) -> Record[FinetuneSettings, FinetuneResults | None]:
    return read_record(FINETUNE, Record[FinetuneSettings, FinetuneResults | None], folder)


def finished_finetune(folder: Path) -> Finetuned:
    record = read_finetune(folder)
    if record.results is None:
        raise Unusable("its fine-tuning has not ended; run that command again", folder)
    return Record(record.settings, record.results)


def training_of(model: Path) -> FinetuneSettings | None:
    return finished_finetune(model).settings if (model / FINETUNE.record).is_file() else None
