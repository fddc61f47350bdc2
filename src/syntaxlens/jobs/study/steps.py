"""A study's kinds of step. Each runs its job, and knows its folder and its size."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

from syntaxlens.corpora.tasks.data import TaskData
from syntaxlens.errors import counted, noted
from syntaxlens.jobs.ablate.api import ablate
from syntaxlens.jobs.ablate.result import (
    ABLATE,
    EDGES,
    EFFECTS,
    PAIRS,
    Masking,
    Stored,
    finished_ablate,
)
from syntaxlens.jobs.finetune.api import finetune
from syntaxlens.jobs.finetune.result import FINETUNE, finished_finetune
from syntaxlens.jobs.judge.api import judge
from syntaxlens.jobs.judge.result import JUDGE, finished_judge
from syntaxlens.jobs.scan.api import scan_into
from syntaxlens.jobs.scan.run import RUN, open_run
from syntaxlens.jobs.study.file import TaskEntry
from syntaxlens.jobs.study.result import StepNames
from syntaxlens.jobs.surprisal.api import surprisal
from syntaxlens.models.loading import checksum
from syntaxlens.reading.model import Model, load_model
from syntaxlens.reading.settings import Options
from syntaxlens.store.folder import JobKind, Record, Running, Unusable, open_folder, read_record
from syntaxlens.trees import Treebank

# For data that is not at hand: training examples, dev examples, and words in each.
USUAL_TASKS = {
    "qqp": (363_846, 40_430, 22),
    "stsb": (5_749, 1_500, 20),
    "qnli": (104_743, 5_463, 36),
    "mnli": (392_702, 9_815, 30),
    "custom": (10_000, 1_000, 30),
}
USUAL_TREEBANK = 2_416 * 21  # the words of section 23


def digest_with_spacing(treebank: Treebank) -> str:
    """For a step that shows the model the text's own spacing, which `digest` leaves out."""
    spaces = [list(map(bool, sentence.space_after)) for sentence in treebank.sentences]
    return hashlib.sha256(f"{treebank.digest}{spaces}".encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Subject:
    """A model that the study looks at: a base model, or one fine-tuned from it on a task.

    folder: where its results go, within the study's folder.
    name: what loads it; None for a model that the study trains into `folder`/model.
    identity: all that decides its weights. warnings: given while its task's data was read.
    """

    base: str
    folder: str
    name: str | None
    identity: Mapping[str, object]
    task: str | None = None
    seed: int | None = None
    random_weights: bool = False
    warnings: tuple[str, ...] = ()

    def model(self, out: Path) -> str:
        return self.name or str(out / self.folder / "model")

    def load(self, out: Path, device: str | None) -> Model:
        return load_model(self.model(out), device=device, random_weights=self.random_weights)

    def untrained(self) -> "Subject":
        """The same architecture with random weights."""
        return replace(self, folder=f"{self.folder}/untrained", name=self.base, random_weights=True)

    @property
    def label(self) -> str:
        """`bert-base-uncased/qqp-seed0`."""
        return self.folder.partition("/")[2]

    @property
    def shared_label(self) -> str:
        """That of all its seeds."""
        return self.label.removesuffix(f"-seed{self.seed}")


@dataclass(frozen=True)
class Step(ABC):
    """name: its folder, within the study's. inputs: all that can change its result."""

    job: ClassVar[JobKind]
    name: str
    subject: Subject
    inputs: Mapping[str, object]

    @property
    def label(self) -> str:
        """What the report calls it."""
        return self.subject.label

    @property
    def names(self) -> StepNames:
        subject, part = self.subject, self.name.removeprefix(f"{self.subject.folder}/")
        return StepNames(self.name, self.label, subject.shared_label, subject.seed, part)

    @property
    def needs(self) -> Mapping[str, "Step"]:
        """By what they give it, the steps that it must be redone with, but for its model's."""
        return {}

    @property
    def wave(self) -> int:
        """A step reads only what those of earlier waves make."""
        after_training = int(bool(self.subject.task) and self.job != FINETUNE)
        return max([after_training, *(step.wave + 1 for step in self.needs.values())])

    @property
    def group(self) -> object:
        """Neighbours of one group are run together."""
        return self.job, self.subject.folder

    def checksums(self, out: Path, of_model: Mapping[str, str]) -> dict[str, str]:
        """These change if another job writes over the step's results, or over its model."""
        steps = {"record": self, **self.needs}.items()
        return {**of_model, **{key: checksum([out / s.name / s.job.record]) for key, s in steps}}

    @abstractmethod
    def run(self, together: Sequence[Self], out: Path, how: Running) -> None:
        """together: this step and the others of its kind and subject, which share its model."""

    @abstractmethod
    def revision_read(self, out: Path) -> str | None:
        """That of the subject, if the step read it. A damaged or replaced folder is an error."""

    @abstractmethod
    def words(self, heads: int) -> float:
        """How many pass through the model; a word that is trained on counts three times."""

    def warnings(self, out: Path) -> Sequence[str]:
        """Those of the finished step that its job's result does not hold."""
        return ()

    def other_operations(self) -> float:
        """Those of the processor outside the model, where they are many."""
        return 0


@dataclass(frozen=True)
class ScanStep(Step):
    """In a dry run, the treebank is None where its files are not there."""

    job = RUN
    scan: str
    treebank: Treebank | None
    options: Options

    def arguments(self, out: Path) -> Options:
        return self.options

    def run(self, together: Sequence[Self], out: Path, how: Running) -> None:
        model = self.subject.load(out, how.device)
        by_treebank: dict[str, tuple[Treebank, dict[Path, Options]]] = {}
        for step in together:
            assert step.treebank is not None
            digest = digest_with_spacing(step.treebank)
            _, settings = by_treebank.setdefault(digest, (step.treebank, {}))
            settings[out / step.name] = step.arguments(out)
        for treebank, settings in by_treebank.values():
            scan_into(model, treebank, settings, how)

    def revision_read(self, out: Path) -> str:
        plan = open_run(out / self.name).plan
        found = {"treebank": plan.treebank.digest, "scan": plan.settings.to_dict()}
        if plan.model.precision != "fp32" or not found.items() <= self.inputs.items():
            raise Unusable("this scan was made again")
        return plan.model.revision

    def words(self, heads: int) -> float:
        if self.treebank is None:
            return USUAL_TREEBANK
        scanned = self.treebank.sentences[: self.options.get("limit")]
        return sum(len(sentence.tokens) for sentence in scanned)


@dataclass(frozen=True)
class _TaskStep(Step):
    entry: TaskEntry
    data: TaskData | None

    def warnings(self, out: Path) -> Sequence[str]:
        return self.subject.warnings

    def sizes(self) -> tuple[int, int, float]:
        """As in `USUAL_TASKS`, with a word more for each text's special token."""
        if self.data is None:
            return USUAL_TASKS[self.entry.task.name]
        train, dev = self.data.train, self.data.dev
        words = sum(len(text.split()) + 1 for texts in dev.texts for text in texts)
        return len(train), len(dev), words / len(dev)


class FinetuneStep(_TaskStep):
    job = FINETUNE

    def run(self, together: Sequence[Self], out: Path, how: Running) -> None:
        options = {**self.entry.arguments, **vars(self.entry.training), **vars(how)}
        options["seed"] = self.subject.seed
        finetune(self.subject.base, out=out / self.name, **options)

    def revision_read(self, out: Path) -> None:
        asked = vars(self.entry.training) | {"seed": self.subject.seed}
        if not asked.items() <= vars(finished_finetune(out / self.name).settings).items():
            raise Unusable("this model was trained again")

    def words(self, heads: int) -> float:
        (train, dev, words), training = self.sizes(), self.entry.training
        train, dev = min(train, training.limit or train), min(dev, training.dev_limit or dev)
        return (3 * training.epochs * train + dev) * words


@dataclass(frozen=True)
class AblateStep(_TaskStep):
    """ranking: the name of the step whose scan ranks the heads."""

    job = ABLATE
    ranking: str
    without_bias: bool
    score: str | None

    def run(self, together: Sequence[Self], out: Path, how: Running) -> None:
        options = {**self.entry.arguments, **vars(self.entry.masking), **vars(how)}
        options |= {"out": out / self.name, "ranking": out / self.ranking}
        ablate(self.subject.model(out), without_bias=self.without_bias, score=self.score, **options)

    def revision_read(self, out: Path) -> str:
        return finished_ablate(out / self.name).settings.revision

    def words(self, heads: int) -> float:
        (_, dev, words), masking = self.sizes(), self.entry.masking or Masking()
        return curve_passes(masking, heads) * min(dev, masking.limit or dev) * words


def curve_passes(masking: Masking, heads: int) -> int:
    points = heads - 1 if masking.k is None else len(masking.k)
    return 1 + points * (2 + masking.random)


@dataclass(frozen=True)
class CallStep(Step):
    """One call of a job, which does not share its model.

    part: what tells it from the subject's other steps. options: the call's, but for `data`.
    size: as `words` gives it. ranking: as in `AblateStep`, if there is one.
    """

    part: str
    data: Sequence[object]
    options: Options
    size: float
    ranking: str | None = None

    @property
    def label(self) -> str:
        return f"{self.subject.label}/{self.part}"

    @property
    def wave(self) -> int:
        return max(super().wave, int(self.ranking is not None))

    def run(self, together: Sequence[Self], out: Path, how: Running) -> None:
        for step in together:
            step.call(out, how)

    @abstractmethod
    def call(self, out: Path, how: Running) -> None: ...

    def words(self, heads: int) -> float:
        return self.size


class JudgeStep(CallStep):
    job = JUDGE

    def call(self, out: Path, how: Running) -> None:
        options = {**self.options, **vars(how)}
        judge(self.subject.model(out), *self.data, out=out / self.name, **options)

    def revision_read(self, out: Path) -> str:
        return finished_judge(out / self.name).settings.revision


class StoredAblationStep(CallStep):
    stored: ClassVar[Stored]

    def call(self, out: Path, how: Running) -> None:
        options = {**self.options, **vars(how), "ranking": self.ranking and out / self.ranking}
        data = self.data[0] if len(self.data) == 1 else list(self.data) or None
        ablate(self.subject.model(out), data=data, out=out / self.name, **options)

    def revision_read(self, out: Path) -> str:
        return str(self.stored.finished(out / self.name).settings.revision)


class PairsStep(StoredAblationStep):
    stored, job = PAIRS, PAIRS.kind


class EffectsStep(StoredAblationStep):
    stored, job = EFFECTS, EFFECTS.kind


class EdgesStep(StoredAblationStep):
    stored, job = EDGES, EDGES.kind


@dataclass(frozen=True)
class _Surprisals:
    """What a study reads of its record. warnings: None in an earlier release's."""

    skipped: tuple[str, ...]
    warnings: tuple[str, ...] | None = None


class SurprisalStep(CallStep):
    """`surprisal` has no folder of its own, so the step keeps the table."""

    job = JobKind("surprisal", "surprisal", released=r"words\.csv")
    table: ClassVar[str] = "words.csv"

    def call(self, out: Path, how: Running) -> None:
        running = {"device": how.device, "progress": how.progress}
        with noted() as notes:
            found = surprisal(self.subject.model(out), *self.data, **{**self.options, **running})
        about = {key: value for key, value in found.to_dict().items() if key != "rows"}
        with open_folder(out / self.name, self.job) as folder:
            folder.save(Record(about | {"warnings": notes}, None))
            folder.write({self.table: found.to_csv()})

    def warnings(self, out: Path) -> Sequence[str]:
        about = read_record(self.job, Record[_Surprisals, None], out / self.name).settings
        if about.warnings is None and about.skipped:
            return [f"{counted(len(about.skipped), 'sentence')} could not be scored."]
        return about.warnings or ()

    def revision_read(self, out: Path) -> None:
        if not (out / self.name / self.table).is_file():
            raise Unusable("its table is gone")

    def checksums(self, out: Path, of_model: Mapping[str, str]) -> dict[str, str]:
        table = checksum([out / self.name / self.table])
        return super().checksums(out, of_model) | {"table": table}
