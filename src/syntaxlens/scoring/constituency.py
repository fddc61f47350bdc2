"""Unlabelled spans against gold brackets, and the trees that need no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.scoring.counts import Counts
from syntaxlens.scoring.ledger import Ledger, joined, marks
from syntaxlens.trees import Pairs, Sentence

# The columns of Luo's (2021) Table 1.
PAPER_LABELS = ("SBAR", "NP", "VP", "PP", "ADJP", "ADVP")

BASELINES = ("left", "right", "balanced", "random", "oracle")


def choose_labels(sentences: Sequence[Sentence]) -> tuple[str, ...]:
    """The paper's labels that the treebank has, and any other among its six most frequent."""
    seen = Counter(
        label for item in sentences for start, end, label in item.word_brackets() if end - start > 1
    )
    frequent = sorted(seen, key=lambda label: (-seen[label], label))[:6]
    chosen = [label for label in (*PAPER_LABELS, *frequent) if label and label in seen]
    return tuple(dict.fromkeys(chosen))


@dataclass(frozen=True)
class SpanScorer:
    """strict: the whole-sentence span is never gold, even under a unary chain at the top."""

    labels: tuple[str, ...]
    strict: bool = False

    baseline_names = BASELINES

    @property
    def columns(self) -> tuple[str, ...]:
        return ("recall", "crossing", *(f"label_recall.{label}" for label in self.labels))

    def gold(self, sentences: Sequence[Sentence]) -> "GoldSpans":
        return GoldSpans(sentences, self)


class GoldSpans:
    """Some sentences' gold trees, laid out so that all heads' trees are counted at once.

    Every (start, end) of every sentence is one cell of a single row. Cell 0 is no span.
    """

    def __init__(self, sentences: Sequence[Sentence], scorer: SpanScorer) -> None:
        self._columns = scorer.columns
        self._lengths = lengths = np.array([sum(item.is_word) for item in sentences], np.int32)
        self._bases = np.cumsum((lengths + 1) ** 2, dtype=np.int32) - (lengths + 1) ** 2
        labels = {label: 2 + index for index, label in enumerate(scorer.labels)}
        items: dict[int, int] = {}  # for each gold cell, its number
        entries, unfindable = [], []
        starts: list[int] = []  # for each post between words, those of the smallest span across it
        ends: list[int] = []
        for index, (sentence, n, base) in enumerate(
            zip(sentences, lengths.tolist(), self._bases.tolist(), strict=True)
        ):
            items[base + n], post, wholes = len(items), len(starts), 0
            starts += [0] * (n + 1)
            ends += [n] * (n + 1)
            for start, end, label in sentence.word_brackets():
                if end - start < 2:
                    continue
                cell = base + start * (n + 1) + end
                wholes += end - start == n
                if cell not in items:
                    items[cell] = len(items)
                    entries.append((index, 0, items[cell]))
                    starts[post + start + 1 : post + end] = [start] * (end - start - 1)
                    ends[post + start + 1 : post + end] = [end] * (end - start - 1)
                if label in labels:
                    entries.append((index, labels[label], items[cell]))
            unfindable.append(wholes > 1 and not scorer.strict)
        self._ledger = Ledger(entries, len(sentences), len(self._columns))
        self._unfindable, self._gold = np.array(unfindable), np.array(list(items))
        self._chart(np.array(starts), np.array(ends))

    def _chart(self, starts: NDArray[Any], ends: NDArray[Any]) -> None:
        """For each cell: whether it counts, crosses gold or is gold, and a random tree has it."""
        lengths = self._lengths
        sizes = (lengths + 1) ** 2
        words, posts = (
            np.repeat(of, sizes) for of in (lengths, np.cumsum(lengths + 1) - lengths - 1)
        )
        first, last = np.divmod(
            np.arange(len(words), dtype=np.int32) - np.repeat(self._bases, sizes), words + 1
        )
        widths = last - first
        self._counted = (widths > 1) & (widths < words)
        crosses = (starts[posts + last] > first) | (ends[posts + first] < last)
        self._crosses = crosses & self._counted
        self._items = np.full(len(words), -1, np.int32)
        self._items[self._gold] = np.arange(len(self._gold))
        # Splitting at random, a span arises if its inner borders are chosen before all within it.
        at_edge, widths = (first == 0) | (last == words), np.maximum(widths, 1).astype(np.float32)
        self._chances = np.where(self._counted, np.where(at_edge, 1, 2 / (widths + 1)) / widths, 1)

    def count(self, trees: Sequence[Pairs]) -> Counts:
        """trees: for each sentence [systems, spans, 2] over its words."""
        sentence, starts, ends = joined(trees)
        cells = np.sort(starts * (self._lengths + 1)[sentence] + ends + self._bases[sentence])
        cells[:, 1:] *= cells[:, 1:] != cells[:, :-1]
        found = marks(self._items[cells], len(self._gold))
        found[:, self._items[self._bases + self._lengths]] = 1  # every tree has the whole sentence

        hits, totals = self._ledger.hits(found), self._ledger.totals.copy()
        firsts = np.searchsorted(sentence, np.arange(len(trees)))
        hits[..., 1] = np.add.reduceat(self._crosses[cells], firsts, axis=1, dtype=np.int16).T
        totals[:, 0] += self._unfindable
        # Binary trees, the only ones that are counted together, all have equally many spans.
        totals[:, 1] = np.add.reduceat(self._counted[cells[0]], firsts, dtype=np.int16)
        return Counts(self._columns, hits, totals)

    def baselines(self) -> Counts:
        fixed = self.count([_fixed_trees(n) for n in self._lengths.tolist()])
        # Gold spans never cross, so some binary tree has them all.
        chances = self._chances[self._gold].astype(np.float32)
        hits = self._ledger.hits(np.stack([chances, np.ones_like(chances)]))
        hits[:, 0, 1] = np.add.reduceat(self._chances * self._crosses, self._bases)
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
