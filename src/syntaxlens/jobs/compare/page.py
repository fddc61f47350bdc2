"""A comparison's page: Luo's Figures 1 to 3, each head's change, and scores over training."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from matplotlib.ticker import AutoLocator, EngFormatter
from numpy.typing import NDArray

from syntaxlens.draw import style
from syntaxlens.draw.colours import MUTED, SERIES
from syntaxlens.draw.page import Page, Picture, Section
from syntaxlens.draw.tables import table_files
from syntaxlens.jobs.compare import report
from syntaxlens.jobs.compare.result import Compared, HeadChange, HeadScore, ModelScores


def picture(results: Compared, name: str, figure: style.Figure, caption: str) -> Picture:
    return Picture(name, figure, caption, results.treebank.caveat)


def axis_label(results: Compared, before: str = "") -> str:
    label = f"{before} {report.metric_name(results)}".strip().replace(" without", "\nwithout")
    return label[0].upper() + label[1:]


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
    """Each model's layer means; by relative depth where their numbers of layers differ."""
    relative = len({run.models[0].layers for run in runs}) > 1
    place = "Relative depth (0: first layer, 1: last)" if relative else "Layer"
    with style.chart(place, axis_label(results, "Mean"), title="Layer means") as axes:
        for run in runs:
            places = [layer.depth if relative else layer.layer for layer in run.layers]
            axes.plot(places, [layer.value for layer in run.layers], label=run.name)
        if relative:
            axes.xaxis.set_major_locator(AutoLocator())
        style.draw_baselines(axes, best_baseline(results))
        return picture(results, name, style.finish(axes), "The mean score of each layer.")


def changes(results: Compared, name: str = "layer-changes") -> Picture:
    base = results.base.name
    with style.chart("Layer", axis_label(results, "Change in mean"), title=f"From {base}") as axes:
        axes.axhline(0, color=MUTED, linewidth=0.8)
        for index, run in enumerate(results.runs):
            value, low, high, spread, layers = zip(*map(astuple, run.change.layers), strict=True)
            # The first colour is the base model's in the figure beside this one.
            colour = SERIES[(index + 1) % len(SERIES)]
            axes.plot(layers, value, color=colour, marker="s^Dv<>o"[index % 7], label=run.name)
            axes.fill_between(layers, low, high, color=colour, alpha=0.15, linewidth=0)
            if None not in spread:
                ends = np.subtract(value, spread), np.add(value, spread)
                axes.vlines(layers, *ends, color=colour, linewidth=0.7)
        caption = "The change in each layer's mean, with its paired 95% interval."
        if any(len(run.models) > 1 for run in results.runs):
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
        if not (found := run.change.heads):
            continue
        grid = grid_of(run, found)
        label = axis_label(results, "Change in")
        figure = style.head_map(grid, label, title=run.name, diverging=True)
        rose, fell = (sum(change.direction == way for change in found) for way in (1, -1))
        caption = (
            f"Of {len(found)} heads, {rose} rose and {fell} fell beyond their 95% interval and any "
            f"spread over seeds; by chance, about 1 in 40 does each."
        )
        pictures.append(picture(results, f"{name}-{number}", figure, caption))
    return pictures


def over_steps(results: Compared) -> list[Picture]:
    """A curve, where the runs are one series of checkpoints. A base without a step is a line."""
    base, metric = results.base, results.metric
    wanted = results.runs if base.step is None else results.models
    by_step = {run.step: run for run in wanted if run.step is not None}
    if len(by_step) < max(len(wanted), 2):
        return []
    steps = sorted(by_step)
    series = [by_step[step] for step in steps]
    with style.chart("Training step", axis_label(results)) as axes:
        axes.plot(steps, [run.best[metric].value for run in series], label="best")
        if base.layers:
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
    sections = [Section("Best scores", [made["best"], *over_steps(results)])]
    if "layers" in made:
        pictures = by_depth(results.models, results), changes(results)
        sections.append(Section("Layers", [*pictures, made["layers"]]))
    if maps := head_maps(results):
        sections.append(Section("Heads", maps))
    facts = {run.name: " ".join(run.signatures) for run in results.models}
    title, caveats = f"Changes from {base.name}", report.caveats(results)
    return Page(title, report.finding(results), sections, caveats, facts)


def files(results: Compared) -> dict[str, bytes | str]:
    tables = report.tables(results) | {"changes": report.change_table(results)}
    return table_files(tables) | page(results).files()
