"""An ablation as a sentence, tables, figures and a page."""

from syntaxlens.jobs.ablate.report.base import Report as Report
from syntaxlens.jobs.ablate.report.curves import AblateReport, PairsReport
from syntaxlens.jobs.ablate.report.edges import EdgesReport
from syntaxlens.jobs.ablate.report.heads import HeadsReport
from syntaxlens.jobs.ablate.result import (
    AblateResults,
    AnyAblation,
    EdgeResults,
    EffectResults,
    PairResults,
)

_REPORTS: dict[type, type[Report]] = {
    AblateResults: AblateReport,
    PairResults: PairsReport,
    EffectResults: HeadsReport,
    EdgeResults: EdgesReport,
}


def report_of(record: AnyAblation, title: str = "", name: str = "ablation") -> Report:
    return _REPORTS[type(record.results)](record, title, name)
