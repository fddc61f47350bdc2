"""Which parts of speech are leaves, and which join phrases (Mareček and Rosa 2018, section 4)."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from syntaxlens.trees import ROOT, Pairs, Sentence


def _degrees(edges: Iterable[Iterable[int]]) -> Counter[int]:
    undirected = {frozenset(edge) for edge in edges if ROOT not in edge}
    return Counter(token for edge in undirected for token in edge)


def degrees_by_tag(trees: Iterable[tuple[Sentence, Pairs]]) -> dict[str, dict[str, float]]:
    """Mean degree and share of leaves beside gold's, for edges [tokens, 2] over all tokens."""
    seen: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for sentence, edges in trees:
        predicted, gold = _degrees(edges.tolist()), _degrees(enumerate(sentence.governors or ()))
        for token, tag in enumerate(sentence.tags):
            seen[tag].append((predicted[token], gold[token]))

    table = {}
    for tag, pairs in sorted(seen.items(), key=lambda item: (-len(item[1]), item[0])):
        row: dict[str, float] = {"tokens": len(pairs)}
        for whose, degrees in zip(("", "gold_"), zip(*pairs, strict=True), strict=True):
            row[f"{whose}mean_degree"] = round(sum(degrees) / len(pairs), 3)
            row[f"{whose}leaves"] = round(100 * degrees.count(1) / len(pairs), 3)
        table[tag] = row
    return table
