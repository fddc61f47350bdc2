"""Per-sentence counts, of which every metric is a ratio of sums, and how they are added up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.scoring.rounding import DIGITS, for_json
from syntaxlens.trees import Pairs

FloatArray = NDArray[np.float64]


def rounded(figures: Mapping[str, object]) -> dict[str, Any]:
    """As JSON gives them. A calibration error is no percentage, and gets one more digit."""
    return {
        metric: for_json(value, DIGITS + 1 if metric.startswith("calibration_error") else DIGITS)
        for metric, value in figures.items()
    }


def nested(figures: Mapping[str, object]) -> dict[str, object]:
    """For JSON: `label_recall.NP` goes under `label_recall`, and None is left out."""
    groups: dict[str, Any] = {}
    for metric, value in rounded(figures).items():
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

    def to_dict(self) -> dict[str, object]:
        return nested(self.figures)


@dataclass(frozen=True)
class Ratio:
    """A metric of some systems: the sum of `parts` over the sum of `wholes`, in percent.

    parts: [sentences, systems]. wholes: [sentences].
    """

    parts: FloatArray
    wholes: FloatArray

    @classmethod
    def beside(cls, systems: Sequence["Ratio"], wholes: FloatArray | None = None) -> "Ratio":
        """Single systems as one ratio, over these wholes or else the mean of their own.

        A parser's F1 has wholes of its own, as they count its brackets. Such a system gets parts
        that give its exact value, and the same spread under resampling (the delta method). They
        give only an estimate on some of the sentences, so choose those first.
        """
        if wholes is None:
            wholes = np.mean([system.wholes for system in systems], axis=0)
        columns = []
        for system in systems:
            parts, share = system.parts[:, 0], system.values[0] / 100
            if not np.array_equal(system.wholes, wholes):
                scale = wholes.sum() / (system.wholes.sum() or 1)
                parts = share * wholes + scale * (parts - share * system.wholes)
            columns.append(parts)
        return cls(np.stack(columns, axis=1), wholes)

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
    totals: [sentences, columns]; or as `hits`, for several parsers, as each has its own number of
        spans.
    """

    columns: tuple[str, ...]
    hits: NDArray[Any]
    totals: NDArray[np.integer[Any]]

    @classmethod
    def join(cls, parts: Sequence["Counts"]) -> "Counts":
        hits = np.concatenate([part.hits for part in parts])
        return cls(parts[0].columns, hits, np.concatenate([part.totals for part in parts]))

    @classmethod
    def beside(cls, systems: Sequence["Counts"]) -> "Counts":
        """Single systems that were counted on the same sentences."""
        totals = np.stack([system.totals for system in systems], axis=1)
        hits = np.concatenate([system.hits for system in systems], axis=1)
        return cls(systems[0].columns, hits, totals[:, 0] if len(systems) == 1 else totals)

    def of(self, system: int) -> "Counts":
        totals = self.totals[:, system] if self.totals.ndim == 3 else self.totals
        return Counts(self.columns, self.hits[:, [system]], totals)

    def on(self, sentences: Sequence[int] | NDArray[Any]) -> "Counts":
        """Those of some of the sentences, by index or mask."""
        return Counts(self.columns, self.hits[sentences], self.totals[sentences])

    @property
    def metrics(self) -> tuple[str, ...]:
        """The names that `ratio` takes; the first is the main one, by which heads are ranked."""
        derived = ("sentence_f1", "corpus_f1", "precision") if "recall" in self.columns else ()
        return derived + self.columns

    def only(self, *names: str) -> "Counts":
        at = [self.columns.index(name) for name in names]
        return Counts(names, self.hits[:, :, at], self.totals[..., at])

    def _column(self, name: str) -> Ratio:
        at = self.columns.index(name)
        return Ratio(self.hits[:, :, at].astype(float), self.totals[:, at].astype(float))

    def ratio(self, metric: str | None = None) -> Ratio:
        metric = metric or self.metrics[0]
        if self.totals.ndim == 3:
            return Ratio.beside([self.of(at).ratio(metric) for at in range(self.hits.shape[1])])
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
            columns.append([None] * len(ratio.values) if absent else ratio.values.tolist())
        rows = zip(*columns, strict=True)
        return [Score(dict(zip(self.metrics, row, strict=True))) for row in rows]

    def support(self) -> dict[str, int]:
        """The number of gold brackets or edges behind each label's, relation's, length's recall."""
        totals = zip(self.columns, self.of(0).totals.sum(0).tolist(), strict=True)
        return {column: total for column, total in totals if "." in column and total}


class Ledger:
    """entries: (sentence, column, item), each saying that finding the item counts once there."""

    def __init__(
        self, entries: Sequence[tuple[int, int, int]], sentences: int, columns: int
    ) -> None:
        table = np.array(sorted(entries), np.int64).reshape(-1, 3)
        self._shape, self._items = (sentences, columns), table[:, 2]
        self._cells, self._starts = np.unique(table[:, :2] @ (columns, 1), return_index=True)
        self.totals = self.hits(np.ones((1, self._items.max(initial=0) + 1), np.int16))[:, 0]

    def hits(self, found: NDArray[Any]) -> NDArray[Any]:
        """found: [systems, items], 1 or a chance. Gives [sentences, systems, columns]."""
        hits = np.zeros((self._shape[0] * self._shape[1], len(found)), found.dtype)
        hits[self._cells] = np.add.reduceat(found.T[self._items], self._starts, dtype=found.dtype)
        return hits.reshape(*self._shape, -1).swapaxes(1, 2)


def marks(items: NDArray[Any], count: int) -> NDArray[np.int16]:
    """items: [systems, any], of which -1 is none. Gives [systems, count], 1 at each item."""
    found = np.zeros((len(items), count + 1), np.int16)
    np.put_along_axis(found, items, 1, axis=1)
    return found[:, :count]


def joined(trees: Sequence[Pairs]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """All sentences' pairs in a row: each pair's sentence, and its two members [systems, pairs]."""
    sentences = np.repeat(np.arange(len(trees)), [tree.shape[1] for tree in trees])
    pairs = np.concatenate(trees, axis=1)
    return sentences, pairs[..., 0].astype(np.int32), pairs[..., 1].astype(np.int32)
