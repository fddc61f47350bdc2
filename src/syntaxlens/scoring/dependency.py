"""Edges against gold dependencies, and the trees that need no model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.trees import ROOT, Form, Pairs, Sentence

LENGTHS = ("1", "2", "3", "4", "5-6", "7+")
_LONGEST = (1, 2, 3, 4, 6)


def relation_name(relation: str, subtypes: bool) -> str:
    return relation if subtypes else relation.partition(":")[0]


def choose_relations(sentences: Sequence[Sentence], subtypes: bool) -> tuple[str, ...]:
    """All relations between words, the most frequent first."""
    seen = Counter(
        relation_name(edge[2], subtypes) for item in sentences for edge in item.word_edges()
    )
    return tuple(sorted(filter(None, seen), key=lambda name: (-seen[name], name)))


@dataclass(frozen=True)
class EdgeScorer:
    """For pointers every metric is directed; a directed tree gets `uas` beside the undirected."""

    relations: tuple[str, ...]
    form: Form = "undirected"
    subtypes: bool = False

    @property
    def overall(self) -> tuple[str, ...]:
        return {"pointers": ("uas",), "directed": ("uuas", "uas")}.get(self.form, ("uuas",))

    @property
    def columns(self) -> tuple[str, ...]:
        relations = (f"relation_recall.{name}" for name in self.relations)
        return (*self.overall, *relations, *(f"length_recall.{name}" for name in LENGTHS))

    @property
    def baseline_names(self) -> tuple[str, ...]:
        """Where direction counts in the chain, the next word governs."""
        return ("next", "previous", "random") if self.form == "pointers" else ("chain", "random")

    def gold(self, sentence: Sentence) -> "GoldEdges":
        return GoldEdges(sentence, self)


class GoldEdges:
    """One sentence's gold tree, laid out so that many trees are counted at once."""

    def __init__(self, sentence: Sentence, scorer: EdgeScorer) -> None:
        self._words, self._scorer = sum(sentence.is_word), scorer
        edges = sentence.word_edges()
        self._governors = np.full(self._words + 1, -2)  # the last entry stands for ROOT
        self._worth = np.zeros((self._words + 1, len(scorer.columns)))
        first = len(scorer.overall)
        for governor, dependent, relation in edges:
            self._governors[dependent] = governor
            row = self._worth[dependent]
            row[:first] = 1
            if name := relation_name(relation, scorer.subtypes):
                row[first + scorer.relations.index(name)] = 1
            row[sum(abs(governor - dependent) > top for top in _LONGEST) - len(LENGTHS)] = 1

    def _found(self, governors: NDArray[Any], dependents: NDArray[Any]) -> NDArray[Any]:
        """[systems, words + 1]: 1 for each word whose gold edge is among these."""
        found = np.zeros((len(governors), self._words + 1))
        right = np.where(self._governors[dependents] == governors, dependents, self._words)
        np.put_along_axis(found, right, 1, axis=1)
        return found

    def count(self, trees: Pairs) -> tuple[NDArray[Any], NDArray[Any]]:
        """trees: [systems, edges, 2] over the words. Gives the hits and the totals."""
        directed = self._found(trees[..., 0], trees[..., 1])
        found = directed
        if self._scorer.form != "pointers":
            found = np.maximum(directed, self._found(trees[..., 1], trees[..., 0]))
        hits = found @ self._worth
        if self._scorer.form == "directed":
            hits[:, 1] = directed @ self._worth[:, 1]
        return hits, self._worth.sum(0)

    def baselines(self) -> tuple[NDArray[Any], NDArray[Any]]:
        n, form = self._words, self._scorer.form
        to_next = np.array([(word + 1, word) for word in range(n - 1)], np.int16)
        chains = [to_next, to_next[:, ::-1]] if form == "pointers" else [to_next]
        hits, totals = self.count(np.stack(chains))
        # A uniformly random tree has an edge with chance 2/n, half of that in a given direction.
        random = totals * (1 / (n - 1) if form == "pointers" else 2 / n)
        if form == "directed":
            random[1] /= 2
        return np.vstack([hits, random]), totals

    @staticmethod
    def over_words(trees: Pairs, is_word: Sequence[bool]) -> Pairs:
        """Edges between nodes as edges between words; an end on punctuation matches nothing."""
        words = np.where(is_word, np.cumsum(is_word) - 1, ROOT)
        return np.append(words, ROOT).astype(np.int16)[trees]


def best_offsets(
    sentences: Sequence[Sentence], subtypes: bool, directed: bool
) -> dict[str, dict[str, float]]:
    """For each relation, the fixed offset from dependent to governor that finds most of it.

    Where direction is ignored, joining every word to the one k further on finds both k and -k.
    """
    seen: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for sentence in sentences:
        for governor, dependent, relation in sentence.word_edges():
            offset = governor - dependent
            seen[relation_name(relation, subtypes)][offset if directed else abs(offset)] += 1
    best = {}
    for relation, offsets in seen.items():
        offset, count = min(offsets.items(), key=lambda item: (-item[1], abs(item[0]), item[0]))
        best[relation] = {"offset": offset, "recall": round(100 * count / offsets.total(), 3)}
    return best
