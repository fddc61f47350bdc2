"""A scan's figures: the layer curve and the heat maps of Luo (2021)."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import numpy as np

from syntaxlens.draw import style
from syntaxlens.draw.colours import BLUE, MUTED, VERMILION
from syntaxlens.draw.page import Picture
from syntaxlens.jobs.scan.report.metrics import Metric, as_grid, model_title, unit_of
from syntaxlens.jobs.scan.run import Run

# A treebank has some forty relations; the report's live map shows the rest.
_MOST_RELATIONS = 8


def _title(run: Run, metric: Metric) -> str:
    unit = "bracket" if run.plan.kind == "constituency" else "edge"
    count = metric.support
    support = f", {count:,} gold {unit}{'s' * (count != 1)}" if count else ""
    return f"{PurePath(model_title(run)).name}, {run.plan.settings.method}{support}"


def layer_curve(run: Run, variants: Sequence[Metric]) -> style.Figure:
    """variants: one metric, and after it the same without the bias if the run has that."""
    metric = variants[0]
    with style.chart("Layer", f"{metric.title} (%)", title=_title(run, metric)) as axes:
        for variant, colour in zip(variants, (BLUE, VERMILION), strict=False):
            grid = as_grid(run, variant.values)
            layers = np.flatnonzero(np.isfinite(grid).any(1))
            scores, variation = grid[layers], ", no bias" * variant.without_bias
            name = "mean of heads" if unit_of(run) == "head" else run.plan.settings.view
            axes.plot(layers, np.nanmean(scores, axis=1), c=colour, label=name + variation)
            if unit_of(run) == "head":
                best = np.nanmin(scores, 1) if metric.name == "crossing" else np.nanmax(scores, 1)
                axes.plot(layers, best, c=colour, lw=0.7, mfc="none", label=f"best head{variation}")
        axes.set_xlim(-0.5, run.plan.model.layers - 0.5)
        style.draw_baselines(axes, metric.baselines)
        return style.finish(axes)


def head_map(run: Run, metric: Metric) -> style.Figure:
    return style.head_map(
        as_grid(run, metric.values),
        f"{metric.full_title} (%)",
        title=_title(run, metric),
        baselines=dict([metric.best_baseline]),
    )


def baseline_bars(run: Run, metric: Metric) -> style.Figure:
    """For a recipe, which has neither heads nor layers to compare."""
    scores = {"recipe": float(metric.values[0]), **metric.baselines}
    height = 0.8 + 0.25 * len(scores)
    with style.chart(f"{metric.title} (%)", "", height=height) as axes:
        axes.set_title(textwrap.fill(_title(run, metric), 45), loc="right")
        colours = [BLUE] + [MUTED] * len(metric.baselines)
        bars = axes.barh(list(scores), list(scores.values()), color=colours)
        axes.bar_label(bars, fmt="%.1f", padding=2)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.grid(False)
        return style.finish(axes)


def main_pictures(run: Run, metrics: Sequence[Metric]) -> list[Picture]:
    """The figures of the main metric."""
    variants = [metric for metric in metrics if metric.name == metrics[0].name]
    title = metrics[0].title
    if unit_of(run) == "recipe":
        bars = baseline_bars(run, metrics[0])
        return [Picture("recipe", bars, f"{title} of the recipe and of the baselines.")]
    pictures = [Picture("layers", layer_curve(run, variants), f"{title} by layer.")]
    for metric in variants if unit_of(run) == "head" else ():
        name = "heads" + "-without-bias" * metric.without_bias
        pictures.append(Picture(name, head_map(run, metric), f"{metric.full_title} of each head."))
    return pictures


def label_pictures(run: Run, metrics: Sequence[Metric]) -> Iterator[Picture]:
    """A heat map, or without heads a curve, for each label or frequent relation."""
    labels = [metric for metric in metrics if metric.name.startswith("label_recall.")]
    relations = [metric for metric in metrics if metric.name.startswith("relation_recall.")]
    taken = set()
    for metric in labels + relations[:_MOST_RELATIONS]:
        if metric.without_bias or unit_of(run) == "recipe":
            continue
        # A label may hold any character, and some disks ignore letter case.
        label = re.sub(r"[^\w-]", "_", metric.name.partition(".")[2])[:40]
        while label.casefold() in taken:
            label += "_"
        taken.add(label.casefold())
        if unit_of(run) == "head":
            yield Picture(f"heads-{label}", head_map(run, metric))
        else:
            variants = [other for other in metrics if other.name == metric.name]
            yield Picture(f"layers-{label}", layer_curve(run, variants))
