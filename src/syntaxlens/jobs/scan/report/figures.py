"""A scan's figures: the layer curve and the heat maps of Luo (2021)."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import PurePath

import numpy as np

from syntaxlens.draw import style
from syntaxlens.draw.colours import BLUE, INK, MUTED, SERIES
from syntaxlens.draw.page import Picture
from syntaxlens.errors import SyntaxlensError, counted
from syntaxlens.jobs.scan.findings import Summary
from syntaxlens.jobs.scan.report.metrics import (
    Metric,
    as_grid,
    caveats_of,
    method_title,
    metrics_of,
    run_subject,
    variants_of,
)
from syntaxlens.jobs.scan.run import Run
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.estimates import Estimates
from syntaxlens.scoring.labelled import Calibration

# A share of fewer phrases or edges is mostly noise.
_FEWEST_IN_A_BIN = 10


def _title(run: Run, metric: Metric) -> str:
    unit = "bracket" if run.plan.kind == "constituency" else "edge"
    support = f", {counted(metric.support, f'gold {unit}')}" if metric.support else ""
    return f"{PurePath(run.plan.model.title).name}, {method_title(run.plan)}{support}"


def _axis_label(title: str, metric: Metric) -> str:
    return f"{title} (%, lower is better)" if metric.lower_is_better else f"{title} (%)"


def _footer(run: Run, metric: Metric) -> str:
    return " ".join(caveats_of(run, metric))


def _picture(run: Run, name: str, figure: style.Figure, caption: str, metric: Metric) -> Picture:
    return Picture(name, figure, caption, _footer(run, metric), (*run_subject(run), metric.title))


def layer_curve(run: Run, variants: Sequence[Metric]) -> style.Figure:
    """variants: one metric, for each variant of the method."""
    metric = variants[0]
    with style.chart("Layer", _axis_label(metric.title, metric), title=_title(run, metric)) as axes:
        for shown, colour in zip(variants, SERIES, strict=False):
            grid = as_grid(run, shown.values)
            layers = np.flatnonzero(np.isfinite(grid).any(1))
            scores, variation = grid[layers], shown.variant.label("", ", no {}")
            name = "mean of heads" if run.plan.unit == "head" else run.plan.settings.view
            name = metric.title if run.plan.has_curve else name
            axes.plot(layers, np.nanmean(scores, axis=1), c=colour, label=name + variation)
            if run.plan.unit == "head":
                best = np.nanmin(scores, 1) if metric.lower_is_better else np.nanmax(scores, 1)
                axes.plot(layers, best, c=colour, lw=0.7, mfc="none", label=f"best head{variation}")
        axes.set_xlim(-0.5, run.plan.rows - 0.5)
        style.draw_baselines(axes, metric.baselines)
        return style.finish(axes)


def curves_with_bands(summary: Summary, metric: Metric) -> style.Figure:
    """Each of the scan's curves with its intervals. metric: the main one, for its baselines."""
    run, colours = summary.run, cycle(SERIES)
    label, baselines = f"{metric.title} (%)", metric.baselines
    if len(summary.curves) > 1:
        label = "Score (%)"
        baselines = {f"{name}, unlabelled": score for name, score in baselines.items()}
    with style.chart("Layer", label, title=_title(run, metric)) as axes:
        for variant, found in summary.variants.items():
            for (name, curve), colour in zip(found.curves.items(), colours, strict=False):
                layers, points = list(curve.points), curve.points.values()
                shown = variant.label(NAMES[name], ", no {}")
                axes.plot(layers, [point.value for point in points], c=colour, label=shown)
                lows, highs = np.array([point.ends for point in points], float).T
                axes.fill_between(layers, lows, highs, color=colour, alpha=0.2, linewidth=0)
                axes.vlines(layers, lows, highs, color=colour, linewidth=0.7)
        axes.set_xlim(-0.5, run.plan.rows - 0.5)
        style.draw_baselines(axes, baselines)
        return style.finish(axes)


def head_map(run: Run, metric: Metric) -> style.Figure:
    grid, label = as_grid(run, metric.values), _axis_label(metric.full_title, metric)
    baseline = dict([metric.best_baseline])
    best = [run.plan.places[at].cell for at in metric.tied if metric.has_best]
    return style.head_map(grid, label, title=_title(run, metric), baselines=baseline, best=best)


def baseline_bars(run: Run, metric: Metric) -> style.Figure:
    """For a recipe, which has neither heads nor layers to compare."""
    scores = {"recipe": float(metric.values[0]), **metric.baselines}
    height = 0.8 + 0.25 * len(scores)
    with style.chart(_axis_label(metric.title, metric), "", height=height) as axes:
        axes.set_title(textwrap.fill(_title(run, metric), 45), loc="right")
        colours = [BLUE] + [MUTED] * len(metric.baselines)
        bars = axes.barh(list(scores), list(scores.values()), color=colours)
        axes.bar_label(bars, fmt="%.1f", padding=2)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.grid(False)
        return style.finish(axes)


def _labelled_bars(scores: Estimates, title: str) -> style.Figure:
    with style.chart("Score (%)", "", height=0.8 + 0.25 * len(scores.values)) as axes:
        axes.set_title(textwrap.fill(title, 45), loc="right")
        axes.barh([NAMES[name] for name in scores.values], list(scores.values.values()), color=BLUE)
        for row, (metric, value) in enumerate(scores.values.items()):
            end = value
            if interval := scores.intervals.get(metric):
                axes.hlines(row, interval.low, end := interval.high, color=INK, linewidth=1)
            axes.text(end + 2, row, f"{value:.1f}", va="center")
        axes.invert_yaxis()
        axes.set(xlim=(0, 118), xticks=range(0, 101, 20))
        axes.grid(False)
        return style.finish(axes)


def _calibration_curves(calibration: Mapping[str, Calibration], title: str) -> style.Figure:
    with style.chart("Stated probability", "Share that is right", title=title) as axes:
        for name, bins in calibration.items():
            filled = bins.items >= _FEWEST_IN_A_BIN
            stated, right = (
                sums[filled] / bins.items[filled] for sums in (bins.stated, bins.right)
            )
            # An unclipped line without points would count as lying at the figure's corner.
            label = f"{name}, error {bins.error:.3f}"
            axes.plot(stated, right, clip_on=False, in_layout=False, label=label)
        axes.plot([0, 1], [0, 1], c=MUTED, lw=0.9, ls="--", marker="", label="calibrated")
        axes.set(xlim=(0, 1), ylim=(0, 1), xticks=np.linspace(0, 1, 6))
        return style.finish(axes)


def parser_pictures(summary: Summary) -> Iterator[Picture]:
    if summary.parser is None:
        return
    run, plan, scores = summary.run, summary.run.plan, summary.parser.scores
    title = f"{PurePath(plan.model.title).name}, parser"
    if summary.parser.place.number:
        title += f" of {summary.parser.place}"
    about = " ".join(run.caveats), run_subject(run)
    if scores.values:
        caption = f"Labelled scores{', with 95% intervals' if scores.intervals else ''}."
        yield Picture("labelled", _labelled_bars(scores, title), caption, *about)
    caption = f"How often the chosen {'phrases' if plan.form == 'spans' else 'edges'} are right,"
    caption += f" in bins by their probability. Bins of under {_FEWEST_IN_A_BIN} are not drawn."
    caption += " A lower error is better."
    curves = _calibration_curves(summary.parser.calibration, title)
    yield Picture("calibration", curves, caption, *about)


def main_pictures(summary: Summary, metrics: Sequence[Metric]) -> list[Picture]:
    """The figures of the main metric."""
    run, main = summary.run, metrics[0]
    variants, title = variants_of(metrics), main.title
    if run.plan.unit == "recipe":
        bars = baseline_bars(run, main)
        caption = f"{title} of the recipe and of the baselines."
        return [_picture(run, "recipe", bars, caption, main)]
    if summary.curves:
        bands = ", with 95% intervals" if summary.curves[summary.metric].held_out.interval else ""
        caption = f"Scores by layer{bands}. The baselines are for {NAMES[summary.metric]}."
        return [_picture(run, "layers", curves_with_bands(summary, main), caption, main)]
    pictures = [_picture(run, "layers", layer_curve(run, variants), f"{title} by layer.", main)]
    for metric in variants if run.plan.unit == "head" else ():
        name = metric.variant.label("heads", "-without-{}")
        caption = f"{metric.full_title} of each head."
        pictures.append(_picture(run, name, head_map(run, metric), caption, metric))
    return pictures


def label_pictures(run: Run, metrics: Sequence[Metric]) -> Iterator[Picture]:
    """A heat map, or without heads a curve, for each label or frequent relation."""
    plan, names = run.plan, run.plan.label_figures()
    for metric in metrics:
        if metric.name in names and metric.variant == AS_SET:
            variants = variants_of(metrics, metric.name)
            figure = head_map(run, metric) if plan.unit == "head" else layer_curve(run, variants)
            yield Picture(names[metric.name], figure, caveat=_footer(run, metric))


def plot_heads(summary: Summary, name: str | None, variant: Variant) -> style.Figure:
    run, plan = summary.run, summary.run.plan
    if plan.unit != "head":
        advice = "use plot_layers" if plan.unit == "layer" else "scan a method to compare heads"
        raise SyntaxlensError(f"this scan has no result for each head; {advice}")
    metrics = {metric.variant: metric for metric in variants_of(metrics_of(summary), name)}
    if variant not in metrics:
        lacks = variant.without
        raise SyntaxlensError(f"{plan.settings.method} has no {lacks}; leave without_{lacks} out")
    return style.with_footer(head_map(run, metrics[variant]), _footer(run, metrics[variant]))


def plot_layers(summary: Summary, name: str | None) -> style.Figure:
    if summary.run.plan.unit == "recipe":
        advice = "scan a method, or a recipe from `fit --each-layer`, to see them"
        raise SyntaxlensError(f"this recipe has one result for all layers; {advice}")
    metrics = metrics_of(summary)
    if summary.curves and (name is None or name in summary.curves):
        shown = variants_of(metrics)
        figure = curves_with_bands(summary, shown[0])
    else:
        shown = variants_of(metrics, name)
        figure = layer_curve(summary.run, shown)
    return style.with_footer(figure, _footer(summary.run, shown[0]))
