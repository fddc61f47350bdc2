"""Edges against gold dependencies, and the trees that need no model."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.scoring.counts import Counts, Ledger, Ratio, joined, marks
from syntaxlens.trees import ROOT, Form, Pairs, Sentence, degrees_of

LENGTHS = ("1", "2", "3", "4", "5-6", "7+")
_LONGEST = (1, 2, 3, 4, 6)


def relation_name(relation: str, subtypes: bool) -> str:
    return relation if subtypes else relation.partition(":")[0]


def length_band(governor: int, dependent: int) -> int:
    """The edge's index in `LENGTHS`."""
    return bisect_left(_LONGEST, abs(governor - dependent))


def choose_relations(sentences: Sequence[Sentence], subtypes: bool) -> tuple[str, ...]:
    """All relations between words, the most frequent first."""
    relations = (relation for item in sentences for _, _, relation in item.word_edges())
    seen = Counter(relation_name(relation, subtypes) for relation in relations)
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

    def gold(self, sentences: Sequence[Sentence]) -> "GoldEdges":
        return GoldEdges(sentences, self)


class GoldEdges:
    """Some sentences' gold trees, laid out so that all heads' trees are counted at once.

    The words stand in one row, with a spare place before each sentence for ROOT to index.
    """

    def __init__(self, sentences: Sequence[Sentence], scorer: EdgeScorer) -> None:
        self._scorer, self._columns = scorer, scorer.columns
        self._lengths = np.array([sum(item.is_word) for item in sentences])
        self._bases = np.cumsum(self._lengths + 1) - self._lengths
        self._governors = np.full((self._lengths + 1).sum(), -2, np.int32)
        overall = range(len(scorer.overall))
        relations = {name: at for at, name in enumerate(scorer.relations, len(overall))}
        entries = []
        for index, (sentence, base) in enumerate(zip(sentences, self._bases.tolist(), strict=True)):
            for governor, dependent, relation in sentence.word_edges():
                self._governors[base + dependent] = governor
                length = length_band(governor, dependent)
                columns = [*overall, len(overall) + len(relations) + length]
                if name := relation_name(relation, scorer.subtypes):
                    columns.append(relations[name])
                entries += [(index, column, base + dependent) for column in columns]
        self._ledger = Ledger(entries, len(sentences), len(self._columns))

    def _found(self, governors: NDArray[Any], dependents: NDArray[Any]) -> NDArray[np.int16]:
        """[systems, words]: 1 for each word whose gold edge is among these."""
        right = np.where(self._governors[dependents] == governors, dependents, -1)
        return marks(right, len(self._governors))

    def count(self, trees: Sequence[Pairs]) -> Counts:
        """trees: for each sentence [systems, edges, 2] over its words."""
        sentence, governors, dependents = joined(trees)
        found = directed = self._found(governors, dependents + self._bases[sentence])
        if self._scorer.form != "pointers":
            found = directed | self._found(dependents, governors + self._bases[sentence])
        hits = self._ledger.hits(found)
        if self._scorer.form == "directed":
            hits[..., 1] = self._ledger.hits(directed)[..., 1]
        return Counts(self._columns, hits, self._ledger.totals)

    def baselines(self) -> Counts:
        n, form = self._lengths[:, None, None], self._scorer.form
        words = np.arange(n.max(), dtype=np.int16)
        to_next = np.stack([words[1:], words[:-1]], axis=1)
        chains = np.stack([to_next, to_next[:, ::-1]] if form == "pointers" else [to_next])
        fixed = self.count([chains[:, : length - 1] for length in self._lengths])
        # A uniformly random tree has an edge with chance 2/n, half of that in a given direction.
        random = fixed.totals[:, None] * (1 / (n - 1) if form == "pointers" else 2 / n)
        if form == "directed":
            random[..., 1] /= 2
        return replace(fixed, hits=np.concatenate([fixed.hits, random], axis=1, dtype=np.float32))

    @staticmethod
    def over_words(trees: Pairs, is_word: Sequence[bool]) -> Pairs:
        """Edges between nodes as edges between words; an end on punctuation matches nothing."""
        words = np.where(is_word, np.cumsum(is_word) - 1, ROOT)
        return np.append(words, ROOT).astype(np.int16)[trees]


@dataclass(frozen=True)
class Offset:
    """How far from its dependent a relation's governor mostly stands.

    edges: [gold edges, 2], each one's sentence and offset.
    """

    offset: int
    edges: NDArray[np.int64]

    @property
    def percent(self) -> float:
        """The recall of always guessing that offset."""
        return 100 * float(np.mean(self.edges[:, 1] == self.offset))

    def recalls(self, sentences: int) -> Ratio:
        """The recall of each offset that occurs, as a system of its own; the best one first."""
        places, offsets = self.edges.T
        guesses = dict.fromkeys([self.offset, *offsets.tolist()])
        hits = [np.bincount(places, offsets == guess, sentences) for guess in guesses]
        return Ratio(np.stack(hits, axis=1), np.bincount(places, None, sentences).astype(float))


def best_offsets(
    sentences: Sequence[Sentence], subtypes: bool, directed: bool
) -> dict[str, Offset]:
    """For each relation, the offset from dependent to governor that finds most.

    Where direction is ignored, joining every word to the one k further on finds both k and -k.
    """
    seen: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, sentence in enumerate(sentences):
        for governor, dependent, relation in sentence.word_edges():
            offset = governor - dependent if directed else abs(governor - dependent)
            seen[relation_name(relation, subtypes)].append((index, offset))
    best = {}
    for relation, edges in seen.items():
        counts = Counter(offset for _, offset in edges)
        offset = min(counts, key=lambda offset: (-counts[offset], abs(offset), offset))
        best[relation] = Offset(offset, np.array(edges))
    return best


@dataclass(frozen=True)
class Degrees:
    """Of a part of speech (Mareček and Rosa 2018, section 4). leaves: percent with one edge."""

    tokens: int
    mean_degree: float
    leaves: float
    gold_mean_degree: float
    gold_leaves: float


def _mean_and_leaves(degrees: list[int]) -> tuple[float, float]:
    return sum(degrees) / len(degrees), 100 * degrees.count(1) / len(degrees)


def degrees_by_tag(trees: Iterable[tuple[Sentence, Pairs]]) -> dict[str, Degrees]:
    """For edges [tokens, 2] over all tokens; the most frequent part of speech first."""
    ours: defaultdict[str, list[int]] = defaultdict(list)
    golds: defaultdict[str, list[int]] = defaultdict(list)
    for sentence, edges in trees:
        own, gold = degrees_of(edges.tolist()), degrees_of(enumerate(sentence.governors or ()))
        for token, tag in enumerate(sentence.tags):
            ours[tag].append(own[token])
            golds[tag].append(gold[token])
    return {
        tag: Degrees(len(ours[tag]), *_mean_and_leaves(ours[tag]), *_mean_and_leaves(golds[tag]))
        for tag in sorted(ours, key=lambda tag: (-len(ours[tag]), tag))
    }
