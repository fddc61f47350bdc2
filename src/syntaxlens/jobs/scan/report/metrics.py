"""A run's metrics as they are shown: with a title, a value for every head, and the controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.jobs.scan.findings import NAMES
from syntaxlens.jobs.scan.run import Run
from syntaxlens.trees import Head

_GROUPS = {
    "label_recall": "{} recall",
    "relation_recall": "{} recall",
    "length_recall": "Recall at edge length {}",
}


@dataclass(frozen=True)
class Metric:
    """name: as in the JSON, `sentence_f1` or `label_recall.NP`.
    values: one for each of the run's `plan.heads`.
    baselines: by their names in words. The oracle is a ceiling, so it is not among them.
    support: the gold brackets or edges behind a label's or a relation's recall.
    """

    name: str
    title: str
    values: NDArray[np.float64]
    baselines: Mapping[str, float]
    support: int | None
    without_bias: bool = False

    @property
    def full_title(self) -> str:
        return self.title + " without the bias" * self.without_bias

    @property
    def best_baseline(self) -> tuple[str, float]:
        """The hardest to beat."""
        choose = min if self.name == "crossing" else max
        return choose(self.baselines.items(), key=lambda item: item[1])


def metrics_of(run: Run, summary: Mapping[str, Any]) -> list[Metric]:
    """The main metric first. One that no gold tree has anything for is left out."""
    metrics = []
    for counts in filter(None, (run.counts, run.without_bias)):
        without_bias = counts is run.without_bias
        for name in counts.metrics:
            group, _, part = name.partition(".")
            support = summary["support"].get(group, {}).get(part)
            if part and not support:
                continue
            scores = zip(run.plan.baselines, run.baselines.ratio(name).values, strict=True)
            baselines = {NAMES[rival]: float(score) for rival, score in scores if rival != "oracle"}
            if group == "relation_recall":
                baselines["best fixed offset"] = summary["offsets"][part]["recall"]
            values = counts.ratio(name).values
            metrics.append(Metric(name, _title(name), values, baselines, support, without_bias))
    return metrics


def _title(name: str) -> str:
    group, _, part = name.partition(".")
    if part:
        return _GROUPS[group].format(part)
    words = "crossing brackets" if name == "crossing" else NAMES.get(name, name)
    return words[0].upper() + words[1:]


def unit_of(run: Run) -> str:
    """What each of the run's results belongs to: a `head`, a `layer` or the `recipe`."""
    first = run.plan.heads[0]
    return "recipe" if first is None else "layer" if first.head is None else "head"


def head_title(head: Head | None) -> str:
    if head is None:
        return "The recipe"
    return f"Layer {head.layer}" if head.head is None else f"Head {head}"


def as_grid(run: Run, values: NDArray[Any]) -> NDArray[np.float64]:
    """[layers, heads], with one column for a view of layers, and NaN for what was not scanned."""
    model = run.plan.model
    grid = np.full((model.layers, model.heads if unit_of(run) == "head" else 1), np.nan)
    for head, value in zip(run.plan.heads, values, strict=True):
        if head is not None:
            grid[head.layer, head.head or 0] = value
    return grid


def model_title(run: Run) -> str:
    return run.plan.model.name + " (random weights)" * run.plan.model.random_weights


def run_title(run: Run) -> str:
    plan = run.plan
    view = "" if plan.settings.view == "heads" else f", {plan.settings.view} view"
    return f"{model_title(run)} on {plan.treebank['name']}: {plan.settings.method}{view}"
