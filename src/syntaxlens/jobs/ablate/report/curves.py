"""An ablation as a sentence, a table and Luo's Figures 4 and 5."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from syntaxlens.draw import style
from syntaxlens.draw.colours import BLUE, MUTED, VERMILION
from syntaxlens.draw.page import Picture
from syntaxlens.draw.tables import Cell, Provenance, Table
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.ablate.report.base import (
    MEAN_NOTE,
    Report,
    about_dict,
    ranked_by,
    ranking_caveat,
)
from syntaxlens.jobs.ablate.result import Ablated, PairResults, RankedBy
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.trees import Metrics


class AblateReport(Report):
    """The curves of a task."""

    section = "Masking heads"
    unit, floor = "dev examples", "majority baseline"
    interval_note = "In brackets: a paired 95% bootstrap interval over the dev examples."
    unlearnt = "The model has not learnt the task, so masking can show nothing."

    def __init__(self, ablated: Ablated, title: str = "", name: str = "ablation") -> None:
        super().__init__(ablated, title, name)
        self.settings, self.results = ablated.settings, ablated.results
        self.in_layers = self.settings.over == "layer"
        self.metric = metric = self.results.metric
        self.metric_name = "accuracy" if metric == "accuracy" else "Spearman's correlation"
        self.unmasked, self.baseline = self.results.metrics[metric], self.results.baseline[metric]
        points = self.results.points
        self.ranking = self.settings.ranking if points else None
        # The main metric at each k; `random` has a row for each random ranking.
        self.top = self._main(point.top for point in points)
        self.bottom = self._main(point.bottom for point in points)
        self.random = np.array([self._main(point.random) for point in points]).T

    def _main(self, scores: Iterable[Metrics]) -> list[float]:
        return [score[self.metric] for score in scores]

    def finding(self) -> str:
        found = self.results
        parts = [
            f"With nothing masked, {self.metric_name} is {self.unmasked:.1f} on "
            f"{found.examples:,} {self.unit} ({self.floor} {self.baseline:.1f})."
        ]
        if self.unmasked <= self.baseline:
            return f"{parts[0]} {self.unlearnt}"
        if found.named:
            score, chance = found.named.metrics[self.metric], self._main(found.named.random)
            parts.append(f"Without the named heads it is {score:.1f}.")
            parts.append(_against(score, chance, "them"))
        if found.points:
            top, bottom = float(np.mean(self.top)), float(np.mean(self.bottom))
            chance = self.random.mean(axis=1).tolist()
            whose = "each layer's" if self.in_layers else "the model's"
            parts += [
                f"Averaged over k, it is {top:.1f} without {whose} top k heads "
                f"and {bottom:.1f} without its bottom k.",
                _against(top, chance, "the top heads"),
            ]
            if chance and bottom <= top < min(chance):
                parts.append("But the bottom heads cost as much, so syntax does not explain it.")
        return " ".join(parts)

    def tables(self) -> dict[str, Table]:
        found = self.results
        changes = [found.named.minus_unmasked] if found.named else []
        changes += [point.top_minus_bottom for point in found.points]
        return {self.name: self._table(self.metric, self.metric_name, changes)}

    def _table(self, metric: str, title: str, changes: Sequence[Interval]) -> Table:
        """changes: for the named heads, or for each k."""
        found, unmasked = self.results, self.results.metrics[metric]

        def band(draws: Sequence[Metrics]) -> list[Cell]:
            scores = [draw[metric] for draw in draws]
            return [float(np.mean(scores)), min(scores), max(scores)] if scores else [None] * 3

        random = ["Random mean", "Random min", "Random max"]
        note = self.interval_note
        rows: list[list[Cell]]
        if named := found.named:
            header = ["Masked", metric.capitalize(), *random, "Change"]
            heads = ", ".join(self.settings.heads)
            rows = [["nothing", unmasked, None, None, None, None]]
            rows += [[heads, named.metrics[metric], *band(named.random), str(changes[0])]]
            note = f"A random masking takes as many heads from each layer. {note}"
        elif found.points:
            header = ["k", "Top k masked", "Bottom k masked", *random, "Top - bottom"]
            if not self.in_layers:
                note = f"A random masking takes as many heads from each layer as the top k. {note}"
            rows = [[0, unmasked, unmasked, None, None, None, None]]
            for point, change in zip(found.points, changes, strict=True):
                sides = point.top[metric], point.bottom[metric]
                rows.append([point.k, *sides, *band(point.random), str(change)])
        else:
            header, note = ["Masked", *map(str.capitalize, found.metrics)], ""
            rows = [["nothing", *found.metrics.values()]]
        if self.settings.mask == "mean":
            note = f"{MEAN_NOTE} {note}"
        data, signatures = f"Scored on {self.scored_on()}.", [self.signature()]
        if self.ranking:
            data += f" {self._how_ranked(self.ranking)}"
            signatures.append(f"ranked by {self.ranking.signature}")
        source = Provenance(data, self.caveats(), signatures)
        note = " ".join(filter(None, [note, *(found.data.sentences() if found.data else ())]))
        return Table(f"{self.title}: {title}", header, rows, note, source=source)

    def scored_on(self) -> str:
        return f"{self.results.examples:,} {self.unit}"

    def signature(self) -> str:
        return f"model:{self.settings.model}|revision:{self.settings.revision}"

    def _how_ranked(self, by: RankedBy) -> str:
        where = "within each layer" if self.in_layers else "over the whole model"
        return f"Heads are ranked {where} by {ranked_by(by)}."

    def pictures(self) -> list[Picture]:
        return [self.picture()] if self.ranking else []

    def picture(self) -> Picture:
        if not self.ranking:
            raise SyntaxlensError("there is no curve to plot; call ablate with a ranking")
        k, whole = [0, *(point.k for point in self.results.points)], self.unmasked
        across = f"Heads masked in {'each layer' if self.in_layers else 'the model'} (k)"
        labels = across, f"{self.metric.capitalize()} (%)"
        with style.chart(*labels, title=self.title) as axes:
            axes.plot(k, [whole, *self.top], color=VERMILION, label="top k masked", zorder=3)
            axes.plot(k, [whole, *self.bottom], color=BLUE, label="bottom k masked", zorder=3)
            if len(self.random):
                random = np.insert(self.random, 0, whole, axis=1)
                low, high = random.min(axis=0), random.max(axis=0)
                axes.fill_between(k, low, high, color=MUTED, alpha=0.2, linewidth=0)
                label = f"{len(random)} random: mean, range"
                axes.plot(k, random.mean(axis=0), color=MUTED, marker="", label=label)
            style.draw_baselines(axes, {self.floor: self.baseline})
            figure = style.finish(axes)
        caveat = ranking_caveat(self.ranking)
        return Picture(self.name, figure, self._how_ranked(self.ranking), caveat)

    def caveats(self) -> list[str]:
        data = self.results.data
        found = [ranking_caveat(self.ranking), *(data.caveats() if data else ())]
        if cut := self.results.truncated:
            found.append(f"{cut:,} examples were cut to {self.settings.max_length} pieces.")
        return list(filter(None, found))

    def facts(self) -> dict[str, str]:
        ranking = {"Ranking": self.settings.ranking.signature} if self.settings.ranking else {}
        return {"Model": f"{self.settings.model} @ {self.settings.revision}", **ranking}


class PairsReport(AblateReport):
    """The curves on minimal pairs."""

    results: PairResults
    unit, floor = "pairs", "chance"
    interval_note = "In brackets: a paired 95% interval over the pairs."
    unlearnt = "The model is no better than chance here, so masking can show nothing."

    def tables(self) -> dict[str, Table]:
        found = self.results
        changes = [found.named.margin_minus_unmasked] if found.named else []
        changes += [point.margin_top_minus_bottom for point in found.points]
        margins = {f"{self.name}-margin": self._table("margin", "margin in nats", changes)}
        return super().tables() | (margins if changes else {})

    def scored_on(self) -> str:
        return self.results.about.data

    def signature(self) -> str:
        return self.results.about.signature

    def caveats(self) -> list[str]:
        return [*self.results.about.caveats, *super().caveats()]

    def facts(self) -> dict[str, str]:
        return super().facts() | {"Signature": self.signature()}

    def picture(self) -> Picture:
        return replace(super().picture(), caveat=" ".join(self.caveats()))

    def data(self) -> dict[str, Any]:
        """Without what only a task has."""
        unused = "about", "data", "truncated", "labels", "max_length"
        kept = {key: value for key, value in super().data().items() if key not in unused}
        return kept | about_dict(self.results.about, self.caveats())


def _against(score: float, chance: list[float], heads: str) -> str:
    if not chance:
        return "No random masking was tried, so this may be chance."
    band = f"Random maskings give {min(chance):.1f} to {max(chance):.1f}"
    if min(chance) <= score <= max(chance):
        return f"{band}, so masking {heads} is no different from chance."
    cost = f"costs {'more' if score < min(chance) else 'less'} than all {len(chance)}"
    return f"{band}: masking {heads} {cost}, as it would by chance one time in {len(chance) + 1}."
