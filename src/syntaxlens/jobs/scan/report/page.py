"""A scan as a page: the whole report, or a short form for a notebook."""

from collections.abc import Mapping, Sequence
from typing import Any

from syntaxlens.draw.page import Page, Picture, Section
from syntaxlens.draw.scores import corpus_line
from syntaxlens.draw.sources import scan_source
from syntaxlens.draw.tables import Table
from syntaxlens.jobs.scan.report.live import live_html
from syntaxlens.jobs.scan.report.metrics import Metric, run_title, unit_of
from syntaxlens.jobs.scan.run import Run

_LIVE_TITLES = {"head": "Head by head", "layer": "Layer by layer", "recipe": "The recipe's trees"}

_SUPERVISION = {
    "none": "No gold tree was used to build these trees.",
    "head choice": "Gold trees chose the recipe's heads.",
    "trained probe": "The recipe's weights were trained on gold trees.",
}


def scan_page(
    run: Run,
    summary: Mapping[str, Any],
    tables: Sequence[Table],
    pictures: Sequence[Picture],
    live: Sequence[Metric] = (),
    *,
    examples: bool = True,
) -> Page:
    """live: the metrics of the live head map; with none, the page has no such map and no script."""
    sections = [Section("Scores", tables[:1]), Section("Figures", pictures)]
    if live:
        items = [live_html(run, live, examples=examples)]
        sections.insert(1, Section(_LIVE_TITLES[unit_of(run)], items))
    if tables[1:]:
        sections.append(Section("More tables", tables[1:]))
    verdicts = [
        summary[key]["text"] for key in ("verdict", "verdict_without_bias") if key in summary
    ]
    return Page(
        title=run_title(run),
        finding=verdicts[0],
        details=[*verdicts[1:], _supervision(run)],
        sections=sections,
        caveats=scan_source(summary).caveats,
        facts={
            "Treebank": corpus_line(summary),
            "Unknown words": f"{run.unknown_words:,}",
            "Signature": run.plan.signature,
        },
        scripts=("widgets.js", "live.js") if live else (),
    )


def _supervision(run: Run) -> str:
    supervision = run.plan.settings.supervision
    text = _SUPERVISION.get(supervision, f"Supervision: {supervision}.")
    if len(run.plan.heads) > 1:
        text += (
            f" In the tables and figures, the best {unit_of(run)} is chosen on the same "
            f"{len(run.sentences):,} gold trees that score it, which flatters it."
        )
    return text
