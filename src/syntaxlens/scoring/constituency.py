"""Unlabelled spans against gold brackets, and the trees that need no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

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

    def gold(self, sentence: Sentence) -> "GoldSpans":
        return GoldSpans(sentence, self)


class GoldSpans:
    """One sentence's gold tree, laid out so that many trees are counted at once."""

    def __init__(self, sentence: Sentence, scorer: SpanScorer) -> None:
        self._words = n = sum(sentence.is_word)
        brackets = [item for item in sentence.word_brackets() if item.end - item.start > 1]
        spans = list(dict.fromkeys([(0, n), *(item[:2] for item in brackets)]))
        self._spans = np.array(spans)

        # What each gold span adds to each column, in a tree that has it. Row 0 is the sentence.
        self._worth = np.zeros((len(spans), len(scorer.columns)))
        self._worth[1:, 0] = 1
        rows = {span: row for row, span in enumerate(spans)}
        for start, end, label in brackets:
            if label in scorer.labels:
                self._worth[rows[start, end], 2 + scorer.labels.index(label)] += 1
        self._totals = self._worth.sum(0)
        if not scorer.strict and sum(item[:2] == (0, n) for item in brackets) > 1:
            self._totals[0] += 1

        # A span crosses a gold one that starts inside it and ends past it, or the mirror of that.
        posts = np.arange(n + 1)
        starts, ends = self._spans[:, :1], self._spans[:, 1:]
        inside = ((starts < posts) & (posts < ends)).astype(np.float32)
        self._crosses = (posts < starts).T @ inside + inside.T @ (posts > ends) > 0

    def count(self, trees: Pairs) -> tuple[NDArray[Any], NDArray[Any]]:
        """trees: [systems, spans, 2] over the words. Gives the hits and the totals."""
        n = self._words
        cells = np.sort(trees[..., 0].astype(np.int64) * (n + 1) + trees[..., 1], axis=-1)
        widths = cells % (n + 1) - cells // (n + 1)
        counted = (widths > 1) & (widths < n) & (np.diff(cells, prepend=-1) > 0)
        cells = cells * counted

        rows = np.zeros((n + 1) ** 2, np.int64)
        rows[self._spans @ (n + 1, 1)] = np.arange(len(self._spans))
        found = np.zeros((len(trees), len(self._spans)))
        np.put_along_axis(found, rows[cells], 1, axis=1)
        found[:, 0] = 1

        hits, totals = found @ self._worth, self._totals.copy()
        hits[:, 1] = self._crosses.ravel()[cells].sum(-1)
        totals[1] = counted[0].sum()  # binary trees, the only ones counted together, agree in this
        return hits, totals

    def baselines(self) -> tuple[NDArray[Any], NDArray[Any]]:
        n = self._words
        left = [(0, end) for end in range(2, n + 1)]
        right = [(start, n) for start in range(n - 1)]
        balanced = [(0, n)]
        for start, end in balanced:
            middle = (start + end) // 2
            balanced += [(a, b) for a, b in ((start, middle), (middle, end)) if b - a > 1]
        hits, totals = self.count(np.array([left, right, balanced], np.int16))

        # Splitting at random, a span arises when its inner borders are chosen before all within it.
        starts, ends = np.ogrid[: n + 1, : n + 1]
        widths = np.maximum(ends - starts, 1)
        chance = np.where((starts == 0) | (ends == n), 1 / widths, 2 / (widths * (widths + 1)))
        chance[0, n] = 1
        random = chance[self._spans[:, 0], self._spans[:, 1]] @ self._worth
        random[1] = (chance * self._crosses).sum()
        # Gold spans never cross, so some binary tree has them all.
        return np.vstack([hits, random, self._worth.sum(0)]), totals

    @staticmethod
    def over_words(trees: Pairs, is_word: Sequence[bool]) -> Pairs:
        """Spans over nodes, of which some are punctuation, as spans over the words."""
        return np.cumsum([0, *is_word], dtype=np.int16)[trees]
