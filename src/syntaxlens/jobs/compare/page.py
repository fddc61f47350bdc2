"""A comparison's page: the differences, Luo's Figures 1 to 3, heads' changes, training curves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, EngFormatter
from numpy.typing import NDArray

from syntaxlens.draw import style
from syntaxlens.draw.colours import MUTED, SERIES
from syntaxlens.draw.escaping import visible
from syntaxlens.draw.intervals import interval_chart
from syntaxlens.draw.page import Page, Picture, Section
from syntaxlens.draw.tables import Table, table_files
from syntaxlens.errors import capitalised
from syntaxlens.jobs.compare import report
from syntaxlens.jobs.compare.result import Compared, HeadChange, HeadScore, LayerMean, ModelScores

_STAR: dict[str, Any] = {"marker": "*", "markersize": 9, "linestyle": ""}


def picture(results: Compared, name: str, figure: style.Figure, caption: str) -> Picture:
    return Picture(name, figure, caption, " ".join(report.warnings(results)))


def axis_label(results: Compared, before: str = "") -> str:
    label = f"{before} {report.metric_name(results)}".strip().replace(" without", "\nwithout")
    return capitalised(label)


def grid_of(run: ModelScores, heads: Sequence[HeadScore | HeadChange]) -> NDArray[np.float64]:
    """[layers, heads] of the entries' values, with NaN for a head that was not scanned."""
    model = run.models[0]
    grid = np.full((model.layers, model.heads), np.nan)
    for entry in heads:
        grid[entry.layer, entry.head] = entry.value
    return grid


def best_baseline(results: Compared) -> dict[str, float]:
    scores = {name: found[results.metric] for name, found in report.baselines_of(results).items()}
    best = max(scores, key=scores.__getitem__)
    return {best: scores[best]}


def by_depth(runs: Sequence[ModelScores], results: Compared, name: str = "layer-means") -> Picture:
    """Each run's layer means; by relative depth where the models' numbers of layers differ.

    A mean hides the few heads that hold the syntax, so unrelated models also show their best.
    """
    relative = len({run.models[0].layers for run in runs if run.layers}) > 1
    place = "Relative depth (0: first layer, 1: last)" if relative else "Layer"
    starred = any(run not in (results.base, *results.tuned) for run in runs)
    of_heads = any(run.unit == "head" for run in runs)
    label = axis_label(results, "Mean" if of_heads and not starred else "")
    with style.chart(place, label, title="Layer means" if of_heads else "By layer") as axes:
        for run in runs:
            _draw_layers(axes, run, run.best[results.metric].value, relative, starred)
        if relative:
            axes.xaxis.set_major_locator(AutoLocator())
        caption = "The mean score of each layer." if of_heads else "The score of each layer."
        if starred and any(run.chooses for run in runs):
            axes.plot([], [], color=MUTED, label="best result", **_STAR)
            caption += " A star marks each run's best result."
        if any(not run.layers for run in runs):
            caption += " A recipe with a single read-out is a level line."
        style.draw_baselines(axes, best_baseline(results))
        return picture(results, name, style.finish(axes), caption)


def _draw_layers(axes: Axes, run: ModelScores, best: float, relative: bool, starred: bool) -> None:
    places = {layer.layer: layer.depth if relative else layer.layer for layer in run.layers}
    (line,) = axes.plot([*places.values()], [layer.value for layer in run.layers], label=run.name)
    if not run.layers:
        line.set_marker("")
        axes.axhline(best, color=line.get_color())
    elif starred and run.chooses:
        results: Sequence[HeadScore | LayerMean] = run.heads or run.layers
        top = max(results, key=lambda result: result.value)
        axes.plot(places[top.layer], best, color=line.get_color(), zorder=3, **_STAR)


def differences(results: Compared, name: str = "differences") -> Picture:
    names = [visible(run.name) for run in results.runs]
    series = {
        report.heading(column): [run.change.best[column] for run in results.runs]
        for column in results.overall
    }
    title = f"Against {results.base.name}"
    figure = interval_chart(
        names, series, "Difference (points)", title=results.variant.label(title)
    )
    caption = f"Each run's score less that of the base run, with {report.interval_note(results)}."
    return picture(results, name, figure, caption)


def main_picture(results: Compared) -> Picture:
    if not results.others and results.base.layers:
        return changes(results)
    if any(len(run.layers) > 1 for run in results.models):
        return by_depth(results.models, results)
    return differences(results)


def changes(results: Compared, name: str = "layer-changes") -> Picture:
    """Of the runs that are the base after training."""
    base = results.base.name
    label = axis_label(results, "Change in mean" if results.base.unit == "head" else "Change in")
    with style.chart("Layer", label, title=f"From {base}") as axes:
        axes.axhline(0, color=MUTED, linewidth=0.8)
        for index, run in enumerate(results.runs):
            if not (run.before_and_after and run.change.layers):
                continue
            rows = [(c.layer, c.value, c.low, c.high, c.spread) for c in run.change.layers]
            layers, value, low, high, spread = zip(*rows, strict=True)
            # The first colour is the base model's in the figure beside this one.
            colour = SERIES[(index + 1) % len(SERIES)]
            axes.plot(layers, value, color=colour, marker="s^Dv<>o"[index % 7], label=run.name)
            axes.fill_between(layers, low, high, color=colour, alpha=0.15, linewidth=0)
            if None not in spread:
                ends = np.subtract(value, spread), np.add(value, spread)
                axes.vlines(layers, *ends, color=colour, linewidth=0.7)
        caption = "The change in each layer's mean, with its paired 95% interval."
        if any(len(run.models) > 1 for run in results.tuned):
            caption += " Upright lines: the standard deviation over seeds."
        return picture(results, name, style.finish(axes), caption)


def head_scores(results: Compared, name: str) -> list[Picture]:
    """Of the base model: Luo's Figures 6 and 7."""
    base = results.base
    if not base.heads:
        return []
    grid, baselines = grid_of(base, base.heads), best_baseline(results)
    figure = style.head_map(grid, axis_label(results), title=base.name, baselines=baselines)
    return [picture(results, name, figure, "The score of each head.")]


def head_maps(results: Compared, name: str = "head-changes") -> list[Picture]:
    pictures = []
    for number, run in enumerate(results.runs, 1):
        if not (run.before_and_after and (found := run.change.heads)):
            continue
        grid = grid_of(run, found)
        label = axis_label(results, "Change in")
        figure = style.head_map(grid, label, title=run.name, diverging=True)
        rose, fell = (sum(change.direction == way for change in found) for way in (1, -1))
        caption = (
            f"Of {len(found)} heads, {rose} rose and {fell} fell beyond their 95% interval and any "
            f"spread over seeds; by chance, about 1 in 40 does each."
        )
        if not all(change.tested for change in found):
            caption = "The change of each head. The sentences are too few to tell it from chance."
        subject = run.name, "against", results.base.name, results.treebank.name
        drawn = picture(results, f"{name}-{number}", figure, caption)
        pictures.append(replace(drawn, subject=subject))
    return pictures


def over_steps(results: Compared) -> list[Picture]:
    """A curve, where the runs are checkpoints, all read alike. A base without a step is a line."""
    base, metric = results.base, results.metric
    wanted = results.runs if base.step is None else results.models
    by_step = {run.step: run for run in wanted if run.step is not None}
    if len(by_step) < max(len(wanted), 2) or any(run.differs_in for run in results.runs):
        return []
    steps = sorted(by_step)
    series = [by_step[step] for step in steps]
    with style.chart("Training step", axis_label(results)) as axes:
        axes.plot(steps, [run.best[metric].value for run in series], label="best")
        if all(run.layers for run in series):
            means = [np.mean([layer.value for layer in run.layers]) for run in series]
            axes.plot(steps, means, label="mean")
        first = next(step for step in steps if step)
        if steps[-1] >= 100 * first:
            axes.set_xscale("symlog", linthresh=first)
        else:
            axes.xaxis.set_major_locator(AutoLocator())
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        lines = {f"best of {base.name}": base.best[metric].value}
        style.draw_baselines(axes, best_baseline(results) | (lines if base.step is None else {}))
        caption = "Scores over the course of training."
        return [picture(results, "steps", style.finish(axes), caption)]


def page(results: Compared) -> Page:
    base, made = results.base, report.tables(results)
    overview: list[Table | Picture | str] = [report.main_table(results, whole=True)]
    if "differences" in made:
        overview.append(differences(results))
    overview += report.remarks(results)
    scores: list[Table | Picture] = [made["best"], *over_steps(results)]
    layers: list[Table | Picture] = []
    if any(run.layers for run in results.models):
        layers.append(by_depth(results.models, results))
    if any(run.change.layers for run in results.tuned):
        layers.append(changes(results))
    if "layers" in made:
        layers.append(made["layers"])
    maps = head_maps(results)
    parts = Section("Best scores", scores), Section("Layers", layers), Section("Heads", maps)
    sections = [Section("Overview", overview), *(section for section in parts if section.items)]
    facts = {run.name: " ".join(run.signatures) for run in results.models}
    title = f"Compared with {base.name}" if results.others else f"Changes from {base.name}"
    answer, caveats = report.answer(results), report.warnings(results)
    names = [results.treebank.name, *(run.name for run in results.models)]
    title = f"{title} on {results.treebank.name}"
    return Page(title, answer, sections, caveats, facts, report.details(results), names=names)


def files(results: Compared) -> dict[str, bytes | str]:
    tables = report.tables(results) | {"changes": report.change_table(results)}
    tables["overview"] = report.main_table(results, whole=True)
    return table_files(tables) | page(results).files()
