"""Luo's Figures 1 to 3, the change of each head, and scores over training steps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import AutoLocator, EngFormatter
from numpy.typing import NDArray

from syntaxlens.draw import style
from syntaxlens.draw.colours import MUTED, SERIES
from syntaxlens.draw.page import Picture
from syntaxlens.jobs.compare.report import Results, baselines_of, direction, metric_name


def picture(results: Results, name: str, figure: style.Figure, caption: str) -> Picture:
    return Picture(name, figure, caption, results["treebank"]["caveat"])


def axis_label(results: Results, before: str = "") -> str:
    label = f"{before} {metric_name(results)}".strip().replace(" without", "\nwithout")
    return label[0].upper() + label[1:]


def grid_of(run: Results, heads: Sequence[Results]) -> NDArray[np.float64]:
    """[layers, heads] of the entries' values, with NaN for a head that was not scanned."""
    model = run["models"][0]
    grid = np.full((model["layers"], model["heads"]), np.nan)
    for entry in heads:
        grid[entry["layer"], entry["head"]] = entry["value"]
    return grid


def best_baseline(results: Results) -> dict[str, float]:
    scores = {name: found[results["metric"]] for name, found in baselines_of(results).items()}
    best = max(scores, key=scores.__getitem__)
    return {best: scores[best]}


def by_depth(runs: Sequence[Results], results: Results, name: str = "layer-means") -> Picture:
    """Each model's layer means; by relative depth where their numbers of layers differ."""
    relative = len({run["models"][0]["layers"] for run in runs}) > 1
    place = "Relative depth (0: first layer, 1: last)" if relative else "Layer"
    with style.chart(place, axis_label(results, "Mean"), title="Layer means") as axes:
        for run in runs:
            places = [layer["depth" if relative else "layer"] for layer in run["layers"]]
            axes.plot(places, [layer["value"] for layer in run["layers"]], label=run["name"])
        if relative:
            axes.xaxis.set_major_locator(AutoLocator())
        style.draw_baselines(axes, best_baseline(results))
        return picture(results, name, style.finish(axes), "The mean score of each layer.")


def changes(results: Results, name: str = "layer-changes") -> Picture:
    base = results["base"]["name"]
    with style.chart("Layer", axis_label(results, "Change in mean"), title=f"From {base}") as axes:
        axes.axhline(0, color=MUTED, linewidth=0.8)
        for index, run in enumerate(results["runs"]):
            layers, value, low, high, spread = (
                [change[key] for change in run["change"]["layers"]]
                for key in ("layer", "value", "low", "high", "spread")
            )
            # The first colour is the base model's in the figure beside this one.
            colour = SERIES[(index + 1) % len(SERIES)]
            axes.plot(layers, value, color=colour, marker="s^Dv<>o"[index % 7], label=run["name"])
            axes.fill_between(layers, low, high, color=colour, alpha=0.15, linewidth=0)
            if None not in spread:
                ends = np.subtract(value, spread), np.add(value, spread)
                axes.vlines(layers, *ends, color=colour, linewidth=0.7)
        caption = "The change in each layer's mean, with its paired 95% interval."
        if any(len(run["models"]) > 1 for run in results["runs"]):
            caption += " Upright lines: the standard deviation over seeds."
        return picture(results, name, style.finish(axes), caption)


def head_maps(results: Results, name: str = "head-changes") -> list[Picture]:
    pictures = []
    for number, run in enumerate(results["runs"], 1):
        if not (found := run["change"]["heads"]):
            continue
        grid = grid_of(run, found)
        figure = style.head_map(
            grid, axis_label(results, "Change in"), title=run["name"], diverging=True
        )
        rose, fell = (sum(direction(change) == way for change in found) for way in (1, -1))
        caption = (
            f"Of {len(found)} heads, {rose} rose and {fell} fell beyond their 95% interval and any "
            f"spread over seeds; by chance, about 1 in 40 does each."
        )
        pictures.append(picture(results, f"{name}-{number}", figure, caption))
    return pictures


def over_steps(results: Results) -> list[Picture]:
    """A curve, where the runs are one series of checkpoints. A base without a step is a line."""
    base, metric = results["base"], results["metric"]
    series = [run for run in (base, *results["runs"]) if run is not base or run["step"] is not None]
    steps = [run["step"] for run in series]
    if None in steps or len(set(steps)) < max(len(steps), 2):
        return []
    series.sort(key=lambda run: run["step"])
    steps.sort()
    with style.chart("Training step", axis_label(results)) as axes:
        axes.plot(steps, [run["best"][metric]["value"] for run in series], label="best")
        if base["layers"]:
            means = [np.mean([layer["value"] for layer in run["layers"]]) for run in series]
            axes.plot(steps, means, label="mean")
        first = next(step for step in steps if step)
        if steps[-1] >= 100 * first:
            axes.set_xscale("symlog", linthresh=first)
        else:
            axes.xaxis.set_major_locator(AutoLocator())
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        lines = {f"best of {base['name']}": base["best"][metric]["value"]}
        style.draw_baselines(axes, best_baseline(results) | (lines if base["step"] is None else {}))
        caption = "Scores over the course of training."
        return [picture(results, "steps", style.finish(axes), caption)]
