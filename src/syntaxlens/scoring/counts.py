"""Per-sentence counts, of which every metric is a ratio of sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]


def nested(figures: Mapping[str, float | None]) -> dict[str, Any]:
    """For JSON: `label_recall.NP` goes under `label_recall`, and None is left out."""
    groups: dict[str, Any] = {}
    for metric, value in figures.items():
        group, _, name = metric.partition(".")
        if name:
            groups.setdefault(group, {}).update({} if value is None else {name: value})
        else:
            groups[metric] = value
    return groups


@dataclass(frozen=True)
class Score:
    """One system's figures by metric; None for a label or relation that no gold tree has."""

    figures: Mapping[str, float | None]

    def __getitem__(self, metric: str) -> float:
        figure = self.figures[metric]
        assert figure is not None
        return figure

    def __contains__(self, metric: str) -> bool:
        return self.figures.get(metric) is not None

    def to_dict(self) -> dict[str, Any]:
        return nested(self.figures)


@dataclass(frozen=True)
class Ratio:
    """A metric of some systems: the sum of `parts` over the sum of `wholes`, in percent.

    parts: [sentences, systems]. wholes: [sentences].
    """

    parts: FloatArray
    wholes: FloatArray

    @property
    def values(self) -> FloatArray:
        """[systems]; 0 where there was nothing to find."""
        percent: FloatArray = 100 * self.parts.sum(0) / (self.wholes.sum() or 1)
        return percent

    def of(self, system: int) -> "Ratio":
        return Ratio(self.parts[:, [system]], self.wholes)

    def on(self, sentences: Sequence[int] | NDArray[Any]) -> "Ratio":
        """The metric on some of the sentences, by index or mask."""
        return Ratio(self.parts[sentences], self.wholes[sentences])


@dataclass(frozen=True)
class Counts:
    """How many of each column's items the trees of each system (a head, a baseline) have.

    columns: named as the metrics that they give, such as `uuas` or `label_recall.NP`.
    hits: [sentences, systems, columns]; fractions for a baseline that is an expectation.
    totals: [sentences, columns].
    """

    columns: tuple[str, ...]
    hits: NDArray[Any]
    totals: NDArray[np.int16]

    @classmethod
    def join(cls, parts: Sequence["Counts"]) -> "Counts":
        hits = np.concatenate([part.hits for part in parts])
        return cls(parts[0].columns, hits, np.concatenate([part.totals for part in parts]))

    @property
    def metrics(self) -> tuple[str, ...]:
        """The names that `ratio` takes; the first is the main one, by which heads are ranked."""
        derived = ("sentence_f1", "corpus_f1", "precision") if "recall" in self.columns else ()
        return derived + self.columns

    def _column(self, name: str) -> Ratio:
        at = self.columns.index(name)
        return Ratio(self.hits[:, :, at].astype(float), self.totals[:, at].astype(float))

    def ratio(self, metric: str | None = None) -> Ratio:
        metric = metric or self.metrics[0]
        if metric in self.columns:
            return self._column(metric)
        found = self._column("recall")
        predicted = self._column("crossing").wholes
        both = found.wholes + predicted
        if metric == "precision":
            return Ratio(found.parts, predicted)
        if metric == "corpus_f1":
            return Ratio(2 * found.parts, both)
        if metric != "sentence_f1":
            raise KeyError(metric)
        f1 = np.where(both[:, None] == 0, 1, 2 * found.parts / np.maximum(both, 1)[:, None])
        return Ratio(f1, np.ones(len(f1)))

    def scores(self) -> list[Score]:
        """One for each system."""
        columns = []
        for metric in self.metrics:
            ratio = self.ratio(metric)
            absent = "." in metric and not ratio.wholes.any()
            columns.append([None] * len(ratio.values) if absent else ratio.values.round(3).tolist())
        rows = zip(*columns, strict=True)
        return [Score(dict(zip(self.metrics, row, strict=True))) for row in rows]

    def support(self) -> dict[str, int]:
        """The number of gold brackets or edges behind each label's, relation's, length's recall."""
        totals = zip(self.columns, self.totals.sum(0).tolist(), strict=True)
        return {column: total for column, total in totals if "." in column and total}
