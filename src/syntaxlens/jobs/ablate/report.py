"""An ablation as a sentence, a table and Luo's Figures 4 and 5."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from syntaxlens.draw import style
from syntaxlens.draw.colours import BLUE, MUTED, VERMILION
from syntaxlens.draw.page import Page, Picture, Section
from syntaxlens.draw.tables import Cell, Provenance, Table, table_files, treebank_size
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.ablate.result import Ablated, RankedBy
from syntaxlens.methods.table import variant_of
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.trees import Metrics


class AblateReport:
    """title: by default the model and its task. name: that of its table and figure."""

    def __init__(self, ablated: Ablated, title: str = "", name: str = "ablation") -> None:
        self.settings, self.results, self.name = ablated.settings, ablated.results, name
        self.title = title or f"{Path(self.settings.model).name} on {self.settings.task}"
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
            f"{found.examples:,} dev examples (majority baseline {self.baseline:.1f})."
        ]
        if self.unmasked <= self.baseline:
            return f"{parts[0]} The model has not learnt the task, so masking can show nothing."
        if found.named:
            score, chance = found.named.metrics[self.metric], self._main(found.named.random)
            parts.append(f"Without the named heads it is {score:.1f}.")
            parts.append(_against(score, chance, "them"))
        if found.points:
            top, bottom = float(np.mean(self.top)), float(np.mean(self.bottom))
            chance = self.random.mean(axis=1).tolist()
            parts += [
                f"Averaged over k, it is {top:.1f} without each layer's top k heads "
                f"and {bottom:.1f} without its bottom k.",
                _against(top, chance, "the top heads"),
            ]
            if chance and bottom <= top < min(chance):
                parts.append("But the bottom heads cost as much, so syntax does not explain it.")
        return " ".join(parts)

    def table(self) -> Table:
        found, metric = self.results, self.metric

        def band(draws: Sequence[Metrics]) -> list[Cell]:
            scores = self._main(draws)
            return [float(np.mean(scores)), min(scores), max(scores)] if scores else [None] * 3

        random = ["Random mean", "Random min", "Random max"]
        note = "In brackets: a paired 95% bootstrap interval over the dev examples."
        rows: list[list[Cell]]
        if named := found.named:
            header = ["Masked", metric.capitalize(), *random, "Change"]
            heads = ", ".join(self.settings.heads)
            rows = [["nothing", self.unmasked, None, None, None, None]]
            rows += [[heads, named.metrics[metric], *band(named.random), str(named.minus_unmasked)]]
            note = f"A random masking takes as many heads from each layer. {note}"
        elif found.points:
            header = ["k", "Top k masked", "Bottom k masked", *random, "Top - bottom"]
            rows = [[0, self.unmasked, self.unmasked, None, None, None, None]]
            for point in found.points:
                sides = point.top[metric], point.bottom[metric]
                rows.append([point.k, *sides, *band(point.random), str(point.top_minus_bottom)])
        else:
            header, note = ["Masked", *map(str.capitalize, found.metrics)], ""
            rows = [["nothing", *found.metrics.values()]]
        data = f"Scored on {found.examples:,} dev examples."
        signatures = [f"model:{self.settings.model}|revision:{self.settings.revision}"]
        if self.ranking:
            data += f" {_how_ranked(self.ranking)}"
            signatures.append(f"ranked by {self.ranking.signature}")
        source = Provenance(data, self.caveats(), signatures)
        note = " ".join(filter(None, [note, *(found.data.sentences() if found.data else ())]))
        return Table(f"{self.title}: {self.metric_name}", header, rows, note, source=source)

    def picture(self) -> Picture:
        if not self.ranking:
            raise SyntaxlensError("there is no curve to plot; call ablate with a ranking")
        k, whole = [0, *(point.k for point in self.results.points)], self.unmasked
        labels = "Heads masked in each layer (k)", f"{self.metric.capitalize()} (%)"
        with style.chart(*labels, title=self.title) as axes:
            axes.plot(k, [whole, *self.top], color=VERMILION, label="top k masked", zorder=3)
            axes.plot(k, [whole, *self.bottom], color=BLUE, label="bottom k masked", zorder=3)
            if len(self.random):
                random = np.insert(self.random, 0, whole, axis=1)
                low, high = random.min(axis=0), random.max(axis=0)
                axes.fill_between(k, low, high, color=MUTED, alpha=0.2, linewidth=0)
                label = f"{len(random)} random: mean, range"
                axes.plot(k, random.mean(axis=0), color=MUTED, marker="", label=label)
            style.draw_baselines(axes, {"majority baseline": self.baseline})
            figure = style.finish(axes)
        return Picture(self.name, figure, _how_ranked(self.ranking), self._ranking_caveat())

    def _ranking_caveat(self) -> str:
        caveat = self.ranking.treebank.caveat if self.ranking else ""
        return f"A scan ranked the heads. {caveat}" if caveat else ""

    def caveats(self) -> list[str]:
        data = self.results.data
        found = [self._ranking_caveat(), *(data.caveats() if data else ())]
        if cut := self.results.truncated:
            found.append(f"{cut:,} examples were cut to {self.settings.max_length} pieces.")
        return list(filter(None, found))

    def items(self) -> list[Table | Picture]:
        return [self.picture(), self.table()] if self.ranking else [self.table()]

    def page(self) -> Page:
        facts = {"Model": f"{self.settings.model} @ {self.settings.revision}"}
        if self.settings.ranking:
            facts["Ranking"] = self.settings.ranking.signature
        sections = [Section("Masking heads", self.items())]
        return Page(self.title, self.finding(), sections, self.caveats(), facts)

    def files(self) -> dict[str, bytes | str]:
        return table_files({self.name: self.table()}) | self.page().files()


def _how_ranked(by: RankedBy) -> str:
    model = variant_of(by.without_bias).label(by.model, " without the {}")
    scan = f"a scan of {model} (treebank: {treebank_size(by.treebank, by.sentences)})"
    return f"Heads are ranked within each layer by {NAMES[by.metric]} in {scan}."


def _against(score: float, chance: list[float], heads: str) -> str:
    if not chance:
        return "No random masking was tried, so this may be chance."
    band = f"Random maskings give {min(chance):.1f} to {max(chance):.1f}"
    if min(chance) <= score <= max(chance):
        return f"{band}, so masking {heads} is no different from chance."
    cost = f"costs {'more' if score < min(chance) else 'less'} than all {len(chance)}"
    return f"{band}: masking {heads} {cost}, as it would by chance one time in {len(chance) + 1}."
