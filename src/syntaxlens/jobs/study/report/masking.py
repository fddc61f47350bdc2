"""Luo's Figures 4 and 5: one model's masking curves for all its tasks, over the seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from syntaxlens.draw import style
from syntaxlens.draw.colours import INK, SERIES
from syntaxlens.draw.page import Picture
from syntaxlens.jobs.ablate.report import Report
from syntaxlens.jobs.ablate.report.curves import AblateReport
from syntaxlens.jobs.study.answers.masking import curves_of
from syntaxlens.jobs.study.answers.rows import grouped
from syntaxlens.jobs.study.result import Gathered

_LINES: dict[str, dict[str, Any]] = {
    "top k masked": {"linestyle": "-", "linewidth": 1.5},
    "bottom k masked": {"linestyle": "--", "linewidth": 1.1, "markerfacecolor": "none"},
    "random k masked": {"linestyle": ":", "linewidth": 1.1, "markersize": 0},
}
_FLOOR: dict[str, Any] = {"linestyle": "-.", "linewidth": 0.6}
_BAR: dict[str, Any] = {"linestyle": "", "marker": "|", "markersize": 7}
_APART = 0.012  # of the axis


def in_words(report: Report) -> str:
    """What `ablate` opens with, which is as cautious as the study's answer."""
    return " ".join([report.answer(), *report.details()])


def _look(task: int) -> dict[str, Any]:
    markers = "os^Dv<>"
    return {"color": SERIES[task % len(SERIES)], "marker": markers[task % len(markers)]}


def _shown(seeds: Sequence[AblateReport]) -> Sequence[AblateReport]:
    """As in the answer: those that learnt the task, unless none did."""
    return [seed for seed in seeds if seed.learnt] or seeds


def _draw_task(axes: Axes, seeds: Sequence[AblateReport], at: int, tasks: int) -> None:
    """at: its place among the tasks. With bars, each curve stands a little beside the others."""
    colour, marker = _look(at)["color"], _look(at)["marker"]
    k = np.array([0, *(point.k for point in seeds[0].results.points)])
    step = _APART * k[-1] if len(seeds) > 1 else 0
    curves = {
        "top k masked": [[seed.unmasked, *seed.top] for seed in seeds],
        "bottom k masked": [[seed.unmasked, *seed.bottom] for seed in seeds],
    }
    if len(seeds[0].random):
        curves["random k masked"] = [[seed.unmasked, *seed.random.mean(axis=0)] for seed in seeds]
    for side, (name, own) in enumerate(curves.items()):
        has_bars = name != "random k masked"
        places = k + step * (2 * at + side - tasks + 0.5) if has_bars else k
        axes.plot(places, np.mean(own, axis=0), color=colour, marker=marker, **_LINES[name])
        if has_bars:
            ends = np.min(own, axis=0), np.max(own, axis=0)
            axes.vlines(places, *ends, color=colour, alpha=0.55, linewidth=0.7)
    axes.axhline(seeds[0].baseline, color=colour, **_FLOOR)


def _label(task: str, seeds: Sequence[AblateReport], name_metric: bool) -> str:
    shown = _shown(seeds)
    notes = [seeds[0].metric.capitalize()] if name_metric else []
    if not shown[0].learnt:
        notes.append("near guessing here")
    elif len(shown) < len(seeds):
        notes.append(f"{len(shown)} of {len(seeds)} seeds")
    return f"{task} ({', '.join(notes)})" if notes else task


def _caption(tasks: Mapping[str, Sequence[AblateReport]]) -> str:
    seeds = [seed for own in tasks.values() for seed in own]
    parts = ["The dev score with the most syntactic (top) or the least syntactic (bottom) heads"]
    parts.append(f"masked. {seeds[0].how_ranked()}")
    if (most := max(map(len, tasks.values()))) > 1:
        parts.append(f"Lines are means over {most} seeds, and bars are the seeds' range.")
        parts.append("Points of one k are set a little apart, so that the bars can be seen.")
    if any(len(_shown(own)) < len(own) for own in tasks.values()):
        parts.append("Seeds that do not clearly beat guessing are left out.")
    return " ".join(parts)


def picture(model: str, tasks: Mapping[str, Sequence[AblateReport]]) -> Picture:
    """A colour and a marker for each task, and a kind of line for each masking."""
    seeds = [seed for own in tasks.values() for seed in own]
    first, mixed = seeds[0], len({seed.metric for seed in seeds}) > 1
    score = "Score (%)" if mixed else f"{first.metric.capitalize()} (%)"
    with style.chart(first.across, score, title=model, height=2.8) as axes:
        for at, (task, own) in enumerate(tasks.items()):
            _draw_task(axes, _shown(own), at, len(tasks))
            label = _label(task, own, mixed)
            axes.plot([], [], linestyle="", markersize=5, label=label, **_look(at))
        if (most := max(map(len, tasks.values()))) > 1:
            axes.plot([], [], color=INK, label=f"range of {most} seeds", **_BAR)
        for name in list(_LINES)[: 3 if len(first.random) else 2]:
            axes.plot([], [], color=INK, marker="", label=name, **_LINES[name])
        floors = " or ".join(dict.fromkeys(seed.floor for seed in seeds))
        axes.plot([], [], color=INK, marker="", label=floors, **_FLOOR)
        figure = style.finish(axes)
    caveats = [text for text in first.caveats() if all(text in seed.caveats() for seed in seeds)]
    for task, own in tasks.items():
        caveats += [f"{task}: {text}" for text in own[0].caveats() if text not in caveats]
    return Picture(f"{model}-masking", figure, _caption(tasks), " ".join(caveats))


def pictures(found: Gathered) -> list[Picture]:
    """One for each model, unless it has but one curve, whose own figure shows the same."""
    reports = {at: own for at, own in curves_of(found).items() if at.task}
    drawn = []
    for model, steps in grouped(reports, lambda at: at.model).items():
        by_task = grouped(steps, lambda at: at.task).items()
        if len(steps) > 1:
            drawn.append(
                picture(model, {task: [reports[at] for at in own] for task, own in by_task})
            )
    return drawn
