"""An ablation as a sentence, a table and Luo's Figures 4 and 5."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Literal

import numpy as np

from syntaxlens.draw import style
from syntaxlens.draw.colours import BLUE, MUTED, VERMILION
from syntaxlens.draw.page import Picture
from syntaxlens.draw.tables import Cell, Provenance, Table
from syntaxlens.errors import SyntaxlensError, counted
from syntaxlens.jobs.ablate.report.base import (
    BARELY_LEARNT,
    MEAN_NOTE,
    Report,
    about_dict,
    ranked_by,
    ranking_caveat,
    tempered,
)
from syntaxlens.jobs.ablate.result import Ablated, PairResults, Point
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.task_metrics import beats_guessing
from syntaxlens.trees import Metrics

_ODDS = 20  # a claim needs a rank among the random maskings that chance gives one time in so many
ENOUGH_RANDOM = _ODDS - 1

Need = Literal["more", "seems more", "no more", "less", "unclear", "no control", "not learnt"]

_OPENINGS: dict[Need, str] = {
    "more": "{subject} needs {heads} more than random ones",
    "seems more": "{subject} seems to need {heads} more than random ones",
    "no more": "{subject} does not clearly need {heads} more than random ones",
    "less": "{subject} seems to need {heads} less than random ones",
    "unclear": "{subject} does not clearly need {heads} more than others",
    "no control": "{subject} may or may not need {heads}, as no random ones were masked",
}


class AblateReport(Report):
    """The curves of a task."""

    section = "Masking heads"
    subject, unit, floor = "The task", "dev examples", "majority baseline"
    interval_note = "In brackets: a paired 95% bootstrap interval over the dev examples."
    unlearnt = "The model has not learnt the task, so masking can show nothing."

    def __init__(self, ablated: Ablated, title: str = "", name: str = "ablation") -> None:
        super().__init__(ablated, title, name)
        self.settings, self.results = ablated.settings, ablated.results
        self.in_layers = self.settings.over == "layer"
        self.across = f"Heads masked in {'each layer' if self.in_layers else 'the model'} (k)"
        self.metric = metric = self.results.metric
        self.metric_name = "accuracy" if metric == "accuracy" else "Spearman's correlation"
        if metric != "accuracy":
            self.floor = "constant answer"  # a regression has no majority
        self.unmasked, self.baseline = self.results.metrics[metric], self.results.baseline[metric]
        points = self.results.points
        self.ranking = self.settings.ranking if points else None
        # The main metric at each k; `random` has a row for each random ranking.
        self.top = self._main(point.top for point in points)
        self.bottom = self._main(point.bottom for point in points)
        self.random = np.array([self._main(point.random) for point in points]).T

    def _main(self, scores: Iterable[Metrics]) -> list[float]:
        return [score[self.metric] for score in scores]

    @property
    def masked(self) -> float:
        """The score without the named heads, or without the top k as a mean over k."""
        named = self.results.named
        return named.metrics[self.metric] if named else _over_k(self.top)

    @property
    def controls(self) -> list[float]:
        """The same score for each random masking."""
        if named := self.results.named:
            return self._main(named.random)
        return [_over_k(curve) for curve in self.random]

    @property
    def learnt(self) -> bool:
        return beats_guessing(self.metric, self.unmasked, self.baseline, self.results.examples)

    @property
    def _rivals(self) -> int:
        """How many random maskings cost as much or more."""
        return sum(control <= self.masked for control in self.controls)

    def verdict(self) -> Need | None:
        """Whether the heads are needed more than random ones; None if none were masked."""
        if not (self.results.named or self.results.points):
            return None
        if not self.learnt:
            return "not learnt"
        if not self.controls:
            return "no control"
        if min(self.masked, self.unmasked) > max(self.controls):
            return "less"
        # A permutation test. To ask that all be outdone would grow stricter with their number.
        if self._rivals and (self._rivals + 1) * _ODDS > len(self.controls) + 1:
            return "no more"
        if self._doubt():
            return "unclear"
        return "more" if len(self.controls) >= ENOUGH_RANDOM else "seems more"

    def _doubt(self) -> str:
        """Why a masking that scores below the random ones may still show nothing."""
        if self.masked >= self.unmasked:
            return "But the model does no worse without these heads than with them."
        if named := self.results.named:
            is_clear = named.minus_unmasked.high < 0
            return "" if is_clear else "But the 95% interval of that cost reaches zero."
        if _over_k(self.bottom) <= self.masked:
            return "But the bottom heads cost as much, so syntax does not explain it."
        if all(point.top_minus_bottom.high >= 0 for point in self.results.points):
            return "But at no k do the top heads clearly cost more than the bottom ones."
        return ""

    def answer(self) -> str:
        verdict = self.verdict()
        if self.unmasked <= self.baseline:
            return self.unlearnt
        if verdict is None:
            return self._whole()
        if verdict == "not learnt":
            return BARELY_LEARNT
        heads = "the named heads" if self.results.named else "the most syntactic heads"
        is_or_averages = "averages" if len(self.results.points) > 1 else "is"
        opening = _OPENINGS[verdict].format(subject=self.subject, heads=heads)
        figures = f"without them, {self.metric_name} {is_or_averages} {self.masked:.2f}"
        if self.controls:
            figures += f", against {fmean(self.controls):.2f} without random ones"
        return tempered(f"{opening}: {figures}.", self.ranking)

    def details(self) -> list[str]:
        verdict = self.verdict()
        if verdict is None:
            return [self._whole()] if self.unmasked <= self.baseline else []
        control = [self._random_scores()]
        if verdict == "unclear":
            control.append(self._doubt())
        if verdict in ("more", "seems more"):
            control.append(by_chance(len(self.controls), self._rivals))
        if verdict == "seems more":
            control.append(f"For a claim, take --random {ENOUGH_RANDOM} or more.")
        found = f"{self._whole()} {self._masked_scores()}", " ".join(control)
        return list(filter(None, found))

    def finding(self) -> str:
        return " ".join([self.answer(), *self.details()])

    def _whole(self) -> str:
        return (
            f"With nothing masked, {self.metric_name} is {self.unmasked:.2f} on "
            f"{self.results.examples:,} {self.unit} ({self.floor} {self.baseline:.2f})."
        )

    def _masked_scores(self) -> str:
        if self.results.named:
            return f"Without {', '.join(self.settings.heads)} it is {self.masked:.2f}."
        whose = "each layer's" if self.in_layers else "the model's"
        return (
            f"Averaged over k, it is {self.masked:.2f} without {whose} k most syntactic (top) "
            f"heads, and {_over_k(self.bottom):.2f} without its k least syntactic (bottom) ones."
        )

    def _random_scores(self) -> str:
        if not self.controls:
            return ""
        ends = dict.fromkeys(f"{pick(self.controls):.2f}" for pick in (min, max))
        return f"Random maskings give {' to '.join(ends)}."

    def tables(self) -> dict[str, Table]:
        found = self.results
        changes = [found.named.minus_unmasked] if found.named else []
        changes += [point.top_minus_bottom for point in found.points]
        return {self.name: self._table(self.metric, self.metric_name, changes)}

    def main_table(self) -> Table:
        """With the answer's means, which are left out of files so that k stays a number."""
        table, points = self.table(), self.results.points
        if len(points) < 2:
            return table
        return replace(table, rows=[*table.rows, _mean_row(points, self.metric)])

    def items(self) -> list[Table | Picture | str]:
        _, *others = self.tables().values()
        return [*self.pictures(), self.main_table(), *others]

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
            data += f" {self.how_ranked()}"
            signatures.append(f"ranked by {self.ranking.signature}")
        source = Provenance(data, self.caveats(), signatures)
        note = " ".join(filter(None, [note, *(found.data.sentences() if found.data else ())]))
        return Table(f"{self.title}: {title}", header, rows, note, source=source)

    def scored_on(self) -> str:
        return f"{self.results.examples:,} {self.unit}"

    def signature(self) -> str:
        return f"model:{self.settings.model}|revision:{self.settings.revision}"

    def how_ranked(self) -> str:
        assert self.ranking is not None
        where = "within each layer" if self.in_layers else "over the whole model"
        return f"Heads are ranked {where} by {ranked_by(self.ranking)}."

    def pictures(self) -> list[Picture]:
        return [self.picture()] if self.ranking else []

    def picture(self) -> Picture:
        if not self.ranking:
            raise SyntaxlensError("there is no curve to plot; call ablate with a ranking")
        k, whole = [0, *(point.k for point in self.results.points)], self.unmasked
        labels = self.across, f"{self.metric.capitalize()} (%)"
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
        caveat = " ".join(self.caveats())
        return Picture(self.name, figure, self.how_ranked(), caveat)

    def caveats(self) -> list[str]:
        data = self.results.data
        found = [ranking_caveat(self.ranking), *self.results.warnings]
        found += data.caveats() if data else ()
        if cut := self.results.truncated:
            length = self.settings.max_length
            found.append(f"{counted(cut, 'example')} had to be cut to {length} pieces.")
        return list(filter(None, found))

    def facts(self) -> dict[str, str]:
        ranking = {"Ranking": self.settings.ranking.signature} if self.settings.ranking else {}
        return {"Model": f"{self.settings.model} @ {self.settings.revision}", **ranking}


class PairsReport(AblateReport):
    """The curves on minimal pairs."""

    results: PairResults
    subject, unit, floor = "On these pairs, the model", "pairs", "chance"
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

    def data(self) -> dict[str, Any]:
        """Without what only a task has."""
        unused = "about", "data", "truncated", "labels", "max_length"
        kept = {key: value for key, value in super().data().items() if key not in unused}
        return kept | about_dict(self.results.about, self.caveats())


def _over_k(curve: Iterable[float]) -> float:
    """Rounded, so that curves with as many right answers in all have the very same mean."""
    return round(fmean(curve), 9)


def _mean_row(points: Sequence[Point], metric: str) -> list[Cell]:
    """Each curve's mean over k, which has no interval."""
    curves = zip(*([point.top, point.bottom, *point.random] for point in points), strict=True)
    top, bottom, *random = (_over_k(score[metric] for score in curve) for curve in curves)
    band = [fmean(random), min(random), max(random)] if random else [None] * 3
    return ["mean over k", top, bottom, *band, f"{top - bottom:+z.2f}"]


def by_chance(random: int, rivals: int = 0) -> str:
    """rivals: how many of the random maskings cost as much or more."""
    beaten, odds = counted(random, "random masking"), f"one time in {random + 1}"
    if rivals:
        beaten, odds = f"{random - rivals} of {beaten}", f"{rivals + 1} times in {random + 1}"
    return f"Even heads picked at random would cost more than {beaten} {odds}."
