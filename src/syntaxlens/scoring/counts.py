"""Per-sentence counts, of which every metric is a ratio of sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]

# A score as JSON: {"sentence_f1": 41.0, "label_recall": {"NP": 24.6}, ...}
Score = dict[str, Any]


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
        """One for each system. A label or relation that no gold tree has is left out."""
        scores: list[Score] = [{} for _ in range(self.hits.shape[1])]
        for metric in self.metrics:
            group, _, name = metric.partition(".")
            ratio = self.ratio(metric)
            present = ratio.wholes.any()
            for score, value in zip(scores, ratio.values.round(3).tolist(), strict=True):
                if not name:
                    score[metric] = value
                elif present:
                    score.setdefault(group, {})[name] = value
                else:
                    score.setdefault(group, {})
        return scores

    def support(self) -> dict[str, dict[str, int]]:
        """The number of gold brackets or edges behind each label's, relation's, length's recall."""
        support: dict[str, dict[str, int]] = {}
        for column, total in zip(self.columns, self.totals.sum(0).tolist(), strict=True):
            group, _, name = column.partition(".")
            if name and total:
                support.setdefault(group, {})[name] = total
        return support


def metric_of(score: Mapping[str, Any], metric: str) -> float:
    group, _, name = metric.partition(".")
    return float(score[group][name] if name else score[group])
