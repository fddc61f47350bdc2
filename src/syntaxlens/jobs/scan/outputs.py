"""How a scan presents itself: figures, its report, and its form in a notebook."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from syntaxlens.draw.page import REPORT
from syntaxlens.draw.style import Figure, save_figure, with_footer
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.jobs.scan.report import figures as scan_figures
from syntaxlens.jobs.scan.report.metrics import Metric, metrics_of, unit_of
from syntaxlens.jobs.scan.report.page import scan_page
from syntaxlens.jobs.scan.report.tables import scan_tables
from syntaxlens.jobs.scan.run import Run
from syntaxlens.store.files import write_atomic

Summary = Mapping[str, Any]


def write_outputs(run: Run, summary: Summary, *, examples: bool = True) -> None:
    """Put the figures and the report into the run's folder."""
    folder = run.folder / "figures"
    folder.mkdir(exist_ok=True)
    metrics, caveat = metrics_of(run, summary), run.plan.treebank["caveat"]
    for picture in scan_figures.main_pictures(run, metrics):
        save_figure(with_footer(picture.figure, caveat), folder, picture.name)
    for picture in scan_figures.label_pictures(run, metrics):
        save_figure(with_footer(picture.figure, caveat), folder, picture.name, ("png", "svg"))
    write_report(run, summary, run.folder / REPORT, examples=examples)


def write_report(run: Run, summary: Summary, path: Path, *, examples: bool = True) -> None:
    metrics = metrics_of(run, summary)
    pictures = scan_figures.main_pictures(run, metrics)
    tables = list(scan_tables(summary).values())
    page = scan_page(run, summary, tables, pictures, metrics, examples=examples)
    write_atomic(path, page.to_html())


def notebook_html(run: Run, summary: Summary) -> str:
    pictures = scan_figures.main_pictures(run, metrics_of(run, summary))
    return scan_page(run, summary, [scan_tables(summary)["scores"]], pictures[:2]).to_fragment()


def plot_heads(
    run: Run, summary: Summary, metric: str | None = None, *, without_bias: bool = False
) -> Figure:
    if unit_of(run) != "head":
        advice = "use plot_layers" if unit_of(run) == "layer" else "scan a method to compare heads"
        raise SyntaxlensError(f"this scan has no result for each head; {advice}")
    variants = _variants(run, summary, metric)
    if without_bias and len(variants) == 1:
        raise SyntaxlensError(f"{run.plan.settings.method} has no bias; leave without_bias out")
    figure = scan_figures.head_map(run, variants[without_bias])
    return with_footer(figure, run.plan.treebank["caveat"])


def plot_layers(run: Run, summary: Summary, metric: str | None = None) -> Figure:
    if unit_of(run) == "recipe":
        raise SyntaxlensError("a recipe has one result for all layers; scan a method to see them")
    figure = scan_figures.layer_curve(run, _variants(run, summary, metric))
    return with_footer(figure, run.plan.treebank["caveat"])


def _variants(run: Run, summary: Summary, name: str | None) -> list[Metric]:
    """The metric, with the bias and then without. `NP` is short for `label_recall.NP`."""
    metrics = metrics_of(run, summary)
    names = {metric.name.partition(".")[2] or metric.name: metric.name for metric in metrics}
    if name is not None and name not in names.values():
        check_choice("metric", name, names)
    wanted = metrics[0].name if name is None else names.get(name, name)
    return [metric for metric in metrics if metric.name == wanted]
