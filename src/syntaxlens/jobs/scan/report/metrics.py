"""A run's metrics as they are shown: with a title, a value for every head, and the controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import as_sentence, capitalised, check_choice
from syntaxlens.jobs.scan.causal import named_baselines
from syntaxlens.jobs.scan.findings import Summary
from syntaxlens.jobs.scan.run import Plan, Run
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.reading.settings import SIGNALS
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.counts import Ratio


@dataclass(frozen=True)
class Metric:
    """name: as in the JSON, `sentence_f1` or `label_recall.NP`.
    values: one for each of the run's `plan.places`.
    baselines: by their names in words. The oracle is a ceiling, so it is not among them.
    support: the gold brackets or edges behind a label's or a relation's recall.
    as_seen: for a causal model, the counts in the direction that the model can see.
    """

    name: str
    title: str
    values: NDArray[np.float64]
    baselines: Mapping[str, float]
    support: int | None
    variant: Variant
    as_seen: Ratio | None = None

    @property
    def full_title(self) -> str:
        return self.variant.label(self.title, " without the {}")

    @property
    def lower_is_better(self) -> bool:
        return self.name == "crossing"

    @property
    def hint(self) -> str:
        """What follows the title wherever the reader must know it."""
        return " (lower is better)" if self.lower_is_better else ""

    @property
    def shown_title(self) -> str:
        return self.full_title + self.hint

    @property
    def best(self) -> int:
        """The index of the best value."""
        return int(self.values.argmin() if self.lower_is_better else self.values.argmax())

    @property
    def tied(self) -> list[int]:
        """The indices of all that have the best value."""
        level = np.isclose(self.values, self.values[self.best], rtol=0, atol=1e-9)
        return [int(at) for at in np.flatnonzero(level)]

    @property
    def has_best(self) -> bool:
        """Not if all are level, as a single one is."""
        return len(self.tied) < len(self.values)

    @property
    def best_baseline(self) -> tuple[str, float]:
        """The hardest to beat."""
        choose = min if self.lower_is_better else max
        return choose(self.baselines.items(), key=lambda item: item[1])


def metrics_of(summary: Summary) -> list[Metric]:
    """The main metric first, and a causal model's UUAS last.

    One that no gold tree has anything for is left out.
    """
    run, metrics = summary.run, []
    for variant, counts in run.variants.items():
        for name in counts.metrics:
            group, _, part = name.partition(".")
            support = summary.corpus.support.get(name)
            if part and not support:
                continue
            scores = zip(run.plan.baselines, run.baselines.ratio(name).values, strict=True)
            baselines = {NAMES[rival]: float(score) for rival, score in scores if rival != "oracle"}
            if group == "relation_recall":
                baselines[NAMES["offset"]] = summary.offsets[part].percent
            title, values, as_seen = _title(name), counts.ratio(name).values, None
            if summary.causal and group == "relation_recall":
                seen = summary.causal.relations[part]
                as_seen = seen.contest.heads
                title, values = f"{title} from {seen.read_from}", as_seen.values
                baselines = named_baselines(seen.contest)
            metrics.append(Metric(name, title, values, baselines, support, variant, as_seen))
    if summary.causal:
        contest = summary.causal.contest
        baselines = named_baselines(contest)
        title, values = "UUAS from the later word", contest.heads.values
        metrics.append(Metric("uuas", title, values, baselines, None, AS_SET, contest.heads))
    return metrics


def variants_of(metrics: Sequence[Metric], name: str | None = None) -> list[Metric]:
    """A metric, by default the main one, for each variant. `NP` is short for `label_recall.NP`."""
    names = {metric.name.partition(".")[2] or metric.name: metric.name for metric in metrics}
    if name is not None and name not in names.values():
        check_choice("metric", name, names)
    wanted = metrics[0].name if name is None else names.get(name, name)
    return [metric for metric in metrics if metric.name == wanted]


def headline_of(metrics: Sequence[Metric]) -> int:
    """The index of the one by which the scan names its best head, among those of `metrics_of`."""
    return len(metrics) - 1 if metrics[-1].as_seen else 0


def caveats_of(run: Run, metric: Metric) -> tuple[str, ...]:
    """Those that a picture of this metric needs wherever it goes."""
    if run.plan.blind_spot and metric.as_seen is None:
        return *run.caveats, as_sentence(run.plan.blind_spot)
    return run.caveats


def _title(name: str) -> str:
    group, _, part = name.partition(".")
    if part:
        return f"Recall at edge length {part}" if group == "length_recall" else f"{part} recall"
    words = "crossing brackets" if name == "crossing" else NAMES.get(name, name)
    return capitalised(words)


def as_grid(run: Run, values: NDArray[Any]) -> NDArray[np.float64]:
    """[layers, heads], with one column for a view of layers, and NaN for what was not scanned."""
    plan = run.plan
    grid = np.full((plan.rows, plan.model.heads if plan.unit == "head" else 1), np.nan)
    for place, value in zip(plan.places, values, strict=True):
        grid[place.cell] = value
    return grid


def method_title(plan: Plan) -> str:
    """The method or the recipe, with the signal where there is a choice of it."""
    name, signal = plan.settings.method, plan.settings.signal
    if signal is None:
        return name
    return f"{plan.recipe_info.strategy if plan.recipe_info else name} on {SIGNALS[signal]}"


def run_title(run: Run) -> str:
    plan = run.plan
    view = "" if plan.settings.view == "heads" or plan.has_curve else f", {plan.settings.view} view"
    return f"{plan.model.title} on {plan.treebank.name}: {method_title(plan)}{view}"


def run_subject(run: Run) -> tuple[str, ...]:
    """The model, the treebank and the method, with which the name of every download starts."""
    plan = run.plan
    view = "" if plan.settings.view == "heads" or plan.has_curve else plan.settings.view
    names = PurePath(plan.model.title).name, PurePath(plan.treebank.name).name
    return (*names, method_title(plan), view)
