"""What the reports of all kinds of ablation share."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from syntaxlens.draw.page import Page, Picture, Section
from syntaxlens.draw.tables import Table, table_files, treebank_size
from syntaxlens.errors import IN_DOUBT
from syntaxlens.jobs.ablate.result import About, AnyAblation, RankedBy
from syntaxlens.methods.table import variant_of
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.trees import Metrics

BARELY_LEARNT = "The model is not clearly better than guessing, so masking can show little."
NO_BETTER_THAN_CONSTANT = (
    "The model's squared error is no lower than a constant answer's. It has not learnt the task, "
    "or answers on another scale, so its loss can show nothing."
)
MEAN_NOTE = "A masked head gives its mean output."


class Report(ABC):
    """title: by default the model and its task. name: what its tables' and figures' start with."""

    section: str

    def __init__(self, record: AnyAblation, title: str, name: str) -> None:
        self.record, self.name = record, name
        self.title = title or f"{Path(record.settings.model).name} on {record.settings.task}"

    @abstractmethod
    def finding(self) -> str: ...

    @abstractmethod
    def tables(self) -> dict[str, Table]:
        """Those that are shown, by the names of their files."""

    @abstractmethod
    def pictures(self) -> list[Picture]: ...

    @abstractmethod
    def caveats(self) -> list[str]: ...

    @abstractmethod
    def facts(self) -> dict[str, str]: ...

    def answer(self) -> str:
        """The headline, in plain words."""
        return self.finding()

    def details(self) -> list[str]:
        """What the answer rests on."""
        return []

    def main_table(self) -> Table:
        """The one that holds the answer's figures."""
        return next(iter(self.tables().values()))

    def metrics(self) -> Metrics:
        return dict(self.record.results.metrics)

    def data(self) -> dict[str, Any]:
        """For JSON."""
        return {key: value for key, value in self.record.flat().items() if key != "warnings"}

    def table(self) -> Table:
        """For a data frame."""
        return next(iter(self.tables().values()))

    def picture(self) -> Picture:
        return self.pictures()[0]

    def items(self) -> list[Table | Picture | str]:
        return [*self.pictures(), *self.tables().values()]

    def page(self) -> Page:
        sections = [Section(self.section, self.items())]
        caveats, names = self.caveats(), [Path(self.record.settings.model).name]
        return Page(
            self.title, self.answer(), sections, caveats, self.facts(), self.details(), names=names
        )

    def files(self) -> dict[str, bytes | str]:
        return table_files(self.tables()) | self.page().files()


def about_dict(about: About, caveats: list[str]) -> dict[str, Any]:
    """caveats: all that the report shows, of which `about` holds only a part."""
    return {"signature": about.signature, "data": about.data, "caveats": caveats}


def score_name(metric: str) -> str:
    group, _, name = metric.partition(".")
    if metric == "crossing":
        return "crossing brackets, negated"
    if metric in NAMES or not name:
        return NAMES.get(metric, metric)
    return f"recall at length {name}" if group == "length_recall" else f"{name} recall"


def ranked_by(by: RankedBy) -> str:
    model = variant_of(by.without_bias).label(by.model, " without the {}")
    scan = f"a scan of {model} (treebank: {treebank_size(by.treebank, by.sentences)})"
    return f"{score_name(by.metric)} in {scan}"


def tempered(answer: str, by: RankedBy | None) -> str:
    """An answer about the scan's best heads, which a blind ranking may have missed."""
    return f"{answer} {IN_DOUBT}" if by and by.is_blind else answer


def ranking_caveat(by: RankedBy | None) -> str:
    caveat = by.treebank.caveat if by else ""
    if by and "|weights:random|" in by.signature:
        caveat = f"Its model had random weights, so the ranking is chance. {caveat}".strip()
    return f"A scan ranked the heads. {caveat}" if caveat else ""
