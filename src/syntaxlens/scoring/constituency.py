"""Unlabelled spans against gold brackets, and the trees that need no model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.scoring.counts import Counts, Ledger, joined, marks
from syntaxlens.trees import Pairs, Sentence

# The columns of Luo's (2021) Table 1.
PAPER_LABELS = ("SBAR", "NP", "VP", "PP", "ADJP", "ADVP")

_RECALL, _CROSSING = 0, 1  # the columns before the labels


def choose_labels(sentences: Sequence[Sentence]) -> tuple[str, ...]:
    """The paper's labels that the treebank has, and any other among its six most frequent."""
    brackets = (bracket for item in sentences for bracket in item.word_brackets())
    seen = Counter(label for start, end, label in brackets if end - start > 1)
    frequent = sorted(seen, key=lambda label: (-seen[label], label))[:6]
    chosen = [label for label in (*PAPER_LABELS, *frequent) if label and label in seen]
    return tuple(dict.fromkeys(chosen))


@dataclass(frozen=True)
class SpanScorer:
    """strict: the whole-sentence span is never gold, even under a unary chain at the top."""

    labels: tuple[str, ...]
    strict: bool = False

    baseline_names = ("left", "right", "balanced", "random", "oracle")

    @property
    def columns(self) -> tuple[str, ...]:
        return ("recall", "crossing", *(f"label_recall.{label}" for label in self.labels))

    def gold(self, sentences: Sequence[Sentence]) -> "GoldSpans":
        return GoldSpans(sentences, self)


class _Cells:
    """Every (sentence, start, end) as one cell of a single row. Cell 0 is no span.

    counted: whether a cell is a span that is scored, so neither a word nor the whole sentence.
    """

    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths = np.array(lengths, np.int32)
        sizes = (self.lengths + 1) ** 2
        self.firsts = np.cumsum(sizes, dtype=np.int32) - sizes
        self.sentence = np.repeat(np.arange(len(sizes)), sizes)
        self.words = self.lengths[self.sentence]
        within = np.arange(sizes.sum(), dtype=np.int32) - self.firsts[self.sentence]
        self.start, self.end = np.divmod(within, self.words + 1)
        self.counted = (self.end - self.start > 1) & (self.end - self.start < self.words)

    def at(self, sentence: NDArray[Any], start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.firsts[sentence] + start * (self.lengths + 1)[sentence] + end)

    def crossing(self, gold: Iterable[tuple[int, int, int]]) -> NDArray[np.bool_]:
        """Whether each cell crosses one of these spans, which come outer before inner."""
        # For each gap between words, the ends of the smallest gold span that has it inside.
        starts = np.zeros((len(self.lengths), self.lengths.max() + 1), np.int32)
        ends = starts + self.lengths[:, None]
        for sentence, start, end in gold:
            starts[sentence, start + 1 : end], ends[sentence, start + 1 : end] = start, end
        ends_inside = starts[self.sentence, self.end] > self.start
        starts_inside = ends[self.sentence, self.start] < self.end
        return np.asarray((ends_inside | starts_inside) & self.counted)

    def chances(self) -> NDArray[Any]:
        """Splitting at random, a span arises if its inner borders are chosen before all within."""
        at_edge = (self.start == 0) | (self.end == self.words)
        widths = np.maximum(self.end - self.start, 1).astype(np.float32)
        return np.where(self.counted, np.where(at_edge, 1, 2 / (widths + 1)) / widths, 1)


class GoldSpans:
    """Some sentences' gold trees, laid out so that all heads' trees are counted at once."""

    def __init__(self, sentences: Sequence[Sentence], scorer: SpanScorer) -> None:
        self._columns = scorer.columns
        self._cells = cells = _Cells([sum(item.is_word) for item in sentences])
        label_columns = {label: 2 + index for index, label in enumerate(scorer.labels)}
        # Each gold (sentence, start, end) is an item. The first are the whole sentences.
        items = {(index, 0, words): index for index, words in enumerate(cells.lengths.tolist())}
        entries, wholes = [], np.zeros(len(sentences), int)
        for index, sentence in enumerate(sentences):
            for start, end, label in sentence.word_brackets():
                if end - start < 2:
                    continue
                if (index, start, end) not in items:
                    entries.append((index, _RECALL, len(items)))
                item = items.setdefault((index, start, end), len(items))
                if item == index:
                    wholes[index] += 1
                if label in label_columns:
                    entries.append((index, label_columns[label], item))
        self._ledger = Ledger(entries, len(sentences), len(self._columns))
        self._unfindable = (wholes > 1) & (not scorer.strict)
        self._gold = cells.at(*np.array(list(items)).T)
        self._items = np.full(len(cells.counted), -1, np.int32)
        self._items[self._gold] = np.arange(len(items))
        self._crosses = cells.crossing(items)

    def count(self, trees: Sequence[Pairs]) -> Counts:
        """trees: for each sentence [systems, spans, 2] over its words."""
        sentence, starts, ends = joined(trees)
        cells = np.sort(self._cells.at(sentence, starts, ends))
        cells[:, 1:][cells[:, 1:] == cells[:, :-1]] = 0  # a span counts once
        found = marks(self._items[cells], len(self._gold))
        found[:, : len(trees)] = 1  # every tree has the whole sentence

        hits, totals = self._ledger.hits(found), self._ledger.totals.copy()
        firsts = np.searchsorted(sentence, np.arange(len(trees)))
        hits[..., _CROSSING] = np.add.reduceat(self._crosses[cells], firsts, 1, np.int16).T
        totals[:, _RECALL] += self._unfindable
        # Only binary trees, which have equally many spans, are counted as several systems at once.
        totals[:, _CROSSING] = np.add.reduceat(self._cells.counted[cells[0]], firsts, 0, np.int16)
        return Counts(self._columns, hits, totals)

    def baselines(self) -> Counts:
        fixed = self.count([_fixed_trees(n) for n in self._cells.lengths.tolist()])
        chances = self._cells.chances()
        random = chances[self._gold].astype(np.float32)
        # Gold spans never cross, so some binary tree has them all.
        hits = self._ledger.hits(np.stack([random, np.ones_like(random)]))
        hits[:, 0, _CROSSING] = np.add.reduceat(chances * self._crosses, self._cells.firsts)
        return replace(fixed, hits=np.concatenate([fixed.hits, hits], axis=1))

    @staticmethod
    def over_words(trees: Pairs, is_word: Sequence[bool]) -> Pairs:
        """Spans over nodes, of which some are punctuation, as spans over the words."""
        return np.cumsum([0, *is_word], dtype=np.int16)[trees]


@cache
def _fixed_trees(n: int) -> Pairs:
    """The left-branching, the right-branching and the balanced tree."""
    left, right = [(0, end) for end in range(2, n + 1)], [(start, n) for start in range(n - 1)]
    balanced = [(0, n)]
    for start, end in balanced:
        middle = (start + end) // 2
        balanced += [(a, b) for a, b in ((start, middle), (middle, end)) if b - a > 1]
    return np.array([left, right, balanced], np.int16)
