"""A scan as a page: the whole report, or a short form for a notebook."""

import json
from collections.abc import Sequence

from syntaxlens.draw.page import Page, Picture, Section
from syntaxlens.draw.tables import table_files
from syntaxlens.jobs.scan.answer import answer_of
from syntaxlens.jobs.scan.findings import Summary
from syntaxlens.jobs.scan.report.figures import label_pictures, main_pictures, parser_pictures
from syntaxlens.jobs.scan.report.live import live_html
from syntaxlens.jobs.scan.report.metrics import Metric, metrics_of, run_title
from syntaxlens.jobs.scan.report.tables import results_table, scan_tables, shown_tables

_LIVE_TITLES = {"head": "Head by head", "layer": "Layer by layer", "recipe": "The recipe's trees"}

_MAIN_TABLES = ("labelled", "causal-held-out", "scores")


def _page(summary: Summary, sections: Sequence[Section], scripts: Sequence[str] = ()) -> Page:
    run, answer = summary.run, answer_of(summary)
    facts = {"Treebank": str(summary.corpus), "Unknown words": f"{run.unknown_words:,}"}
    facts["Signature"] = run.plan.signature
    return Page(
        run_title(run),
        answer.finding,
        sections,
        answer.caveats,
        facts,
        [*answer.details, answer.basis],
        scripts,
        names=[run.plan.model.name, run.plan.treebank.name],
    )


def _main_tables(summary: Summary) -> Sequence[str]:
    return ("best", "layers", *_MAIN_TABLES) if summary.curves else ("best", *_MAIN_TABLES)


def _pictures(summary: Summary, metrics: Sequence[Metric]) -> list[Picture]:
    """The most telling first."""
    of_parser, main = list(parser_pictures(summary)), main_pictures(summary, metrics)
    return main + of_parser if summary.curves else of_parser + main


def report_page(summary: Summary, examples: bool) -> Page:
    """examples: whether some of the treebank's sentences may be shown."""
    run, metrics = summary.run, metrics_of(summary)
    tables = shown_tables(summary)
    scores = [tables.pop(name) for name in _main_tables(summary) if name in tables]
    sections = [
        Section("Scores", scores),
        Section(_LIVE_TITLES[run.plan.unit], [live_html(run, metrics, examples=examples)]),
        Section("Figures", _pictures(summary, metrics)),
        Section("More tables", list(tables.values())),
    ]
    return _page(summary, sections, ("widgets.js", "live.js"))


def notebook_page(summary: Summary) -> Page:
    pictures, tables = _pictures(summary, metrics_of(summary))[:2], shown_tables(summary)
    scores = [tables[name] for name in _main_tables(summary) if name in tables]
    return _page(summary, [Section("Scores", scores), Section("Figures", pictures)])


def scan_files(summary: Summary, examples: bool) -> dict[str, bytes | str]:
    """By name, all that a run's folder holds beside the run itself."""
    files = table_files(scan_tables(summary)) | report_page(summary, examples).files()
    for picture in label_pictures(summary.run, metrics_of(summary)):
        files |= picture.files(("png", "svg"))
    files["summary.json"] = json.dumps(summary.to_dict(), allow_nan=False)
    files["results.csv"] = results_table(summary).to_csv()
    return files
