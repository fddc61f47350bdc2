"""Which parts of speech are leaves, and which join phrases (Mareček and Rosa 2018, section 4)."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from syntaxlens.trees import ROOT, Pairs, Sentence


def _degrees(edges: Iterable[Iterable[int]]) -> Counter[int]:
    undirected = {frozenset(edge) for edge in edges if ROOT not in edge}
    return Counter(token for edge in undirected for token in edge)


@dataclass(frozen=True)
class Degrees:
    """Of one part of speech, beside gold's. leaves: the percentage with one edge."""

    tokens: int
    mean_degree: float
    leaves: float
    gold_mean_degree: float
    gold_leaves: float


def _mean_and_leaves(degrees: list[int]) -> tuple[float, float]:
    return round(sum(degrees) / len(degrees), 3), round(100 * degrees.count(1) / len(degrees), 3)


def degrees_by_tag(trees: Iterable[tuple[Sentence, Pairs]]) -> dict[str, Degrees]:
    """For edges [tokens, 2] over all tokens; the most frequent part of speech first."""
    ours: defaultdict[str, list[int]] = defaultdict(list)
    golds: defaultdict[str, list[int]] = defaultdict(list)
    for sentence, edges in trees:
        predicted, gold = _degrees(edges.tolist()), _degrees(enumerate(sentence.governors or ()))
        for token, tag in enumerate(sentence.tags):
            ours[tag].append(predicted[token])
            golds[tag].append(gold[token])
    return {
        tag: Degrees(len(ours[tag]), *_mean_and_leaves(ours[tag]), *_mean_and_leaves(golds[tag]))
        for tag in sorted(ours, key=lambda tag: (-len(ours[tag]), tag))
    }
