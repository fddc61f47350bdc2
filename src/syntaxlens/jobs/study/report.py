"""A study's one report: every table and figure of its comparisons and ablations."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from syntaxlens.draw import style
from syntaxlens.draw.page import REPORT, Page, Picture, Section
from syntaxlens.draw.tables import Cell, Table
from syntaxlens.jobs.ablate import report as ablation
from syntaxlens.jobs.compare import figures as comparison_figures
from syntaxlens.jobs.compare import report as comparison

Results = Mapping[str, Any]


def finetuning_table(finetunings: Sequence[Results]) -> Table:
    """One row for each model, task and metric, over the seeds."""
    seeds: dict[str, list[Results]] = {}
    for results in finetunings:
        seeds.setdefault(results["name"].rpartition("-seed")[0], []).append(results)
    rows: list[list[Cell]] = []
    for name, (first, *others) in seeds.items():
        for metric, baseline in first["baseline"].items():
            scores = [results["metrics"][metric] for results in (first, *others)]
            spread = statistics.stdev(scores) if others else None
            sizes = first["examples"]["train"], first["examples"]["dev"], len(scores)
            rows.append([name, metric, statistics.mean(scores), spread, baseline, *sizes])
    header = ["Model", "Metric", "Score", "Spread", "Majority", "Train", "Dev", "Seeds"]
    return Table("Dev scores", header, rows, "Spread: the standard deviation over seeds.")


def findings(results: Results) -> list[str]:
    """One sentence for each comparison; for a model with no tasks, its best score."""
    scans = results["comparisons"]
    return [
        f"{scan}: " * (len(scans) > 1) + comparison.finding(compared)
        for scan, comparisons in scans.items()
        for compared in comparisons
    ]


def tables(results: Results) -> dict[str, Table]:
    """By the names of their files."""
    made = {}
    if results["finetunings"]:
        made["finetuning"] = finetuning_table(results["finetunings"])
    for scan, comparisons in results["comparisons"].items():
        made[f"{scan}-best"] = comparison.best_table(comparisons)
        for compared in comparisons:
            if compared["runs"]:
                name = f"{scan}-{compared['base']['name']}"
                made[f"{name}-layers"] = comparison.layer_table(compared)
                made[f"{name}-changes"] = comparison.change_table(compared)
    for masked in results["ablations"]:
        made[_file_name(masked)] = ablation.table(masked)
    return made


def _file_name(masked: Results) -> str:
    return f"{masked['name'].replace('/', '-')}-ablation"


def _head_scores(compared: Results, scan: str) -> list[Picture]:
    """Luo's Figures 6 and 7."""
    base = compared["base"]
    if not base["heads"]:
        return []
    grid = comparison_figures.grid_of(base, base["heads"])
    label = comparison_figures.axis_label(compared)
    baselines = comparison_figures.best_baseline(compared)
    figure = style.head_map(grid, label, title=base["name"], baselines=baselines)
    name = f"{scan}-{base['name']}-heads"
    return [comparison_figures.picture(compared, name, figure, "The score of each head.")]


def _scan_sections(scan: str, comparisons: Sequence[Results], links: bool) -> list[Section]:
    bases = [compared["base"] for compared in comparisons]
    items: list[Table | Picture | str] = [comparison.best_table(comparisons)]
    items.append(comparison_figures.by_depth(bases, comparisons[0], f"{scan}-layer-means"))
    items += [picture for compared in comparisons for picture in _head_scores(compared, scan)]
    for compared in comparisons if links else ():
        link = Markup('<p>The scores and trees in detail: <a href="{}">{}</a></p>')
        items.append(link.format(quote(f"{compared['step']}/{REPORT}"), compared["base"]["name"]))
    sections = [Section(f"Scan: {scan}", items)]
    for compared in comparisons:
        if compared["runs"]:
            base = compared["base"]["name"]
            curve = comparison_figures.changes(compared, f"{scan}-{base}-layer-changes")
            maps = comparison_figures.head_maps(compared, f"{scan}-{base}-head-changes")
            title = f"Scan: {scan}, {base} after fine-tuning"
            sections.append(Section(title, [curve, *maps, comparison.layer_table(compared)]))
    return sections


def page(results: Results, links: bool = True) -> Page:
    """links: to the reports of the scans, which only a file in the study's folder can follow."""
    sections, caveats, facts = [], [], {}
    for scan, comparisons in results["comparisons"].items():
        sections += _scan_sections(scan, comparisons, links)
        for compared in comparisons:
            caveats += comparison.caveats(compared)
            for run in (compared["base"], *compared["runs"]):
                facts[f"{scan}, {run['name']}"] = " ".join(run["signatures"])
    if results["finetunings"]:
        sections.append(Section("Fine-tuning", [finetuning_table(results["finetunings"])]))
    for masked in results["ablations"]:
        items = [ablation.finding(masked), *ablation.items(masked, _file_name(masked))]
        sections.append(Section(f"Masking heads: {masked['name']}", items))
    first, *details = findings(results)
    caveats = list(dict.fromkeys(caveats))
    return Page(results["title"], first, sections, caveats, facts, details=details)
