"""Gold trees as the cells of a chart, and a network's scores as labelled trees."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.decoders.attach import bare
from syntaxlens.methods.decoders.crossing import best_governors, edge_probabilities
from syntaxlens.methods.decoders.phrases import gainful_spans, span_probabilities
from syntaxlens.recipes.fitting import on_host
from syntaxlens.recipes.parser.network import ParserNetwork
from syntaxlens.recipes.parser.signals import Signals
from syntaxlens.trees import ROOT, Bracket, Confidence, Kind, Sentence

Chart = NDArray[np.float64]

# [first token, last token] of a phrase, or [dependent, governor]; a root governs itself.
Cell = tuple[int, int]

PROBABILITIES: dict[Kind, Callable[[Chart], Chart]] = {
    "constituency": span_probabilities,
    "dependency": edge_probabilities,
}

# A bracket is written if it is more likely than this. For the best F1, that is about half the F1.
_LIKELY = 0.45


def gold_cells(sentence: Sentence, kind: Kind) -> dict[Cell, str]:
    """Each phrase or edge with its label."""
    if kind == "dependency":
        edges = enumerate(zip(sentence.governors or (), sentence.relations, strict=True))
        return {(at, at if up == ROOT else up): relation for at, (up, relation) in edges}
    chains: defaultdict[Cell, list[str]] = defaultdict(list)
    whole, brackets = (0, len(sentence.tokens)), sentence.brackets or ()
    # Some treebanks leave the last mark outside the top phrase, but our trees have one top.
    topless = whole not in (bracket[:2] for bracket in brackets)
    for start, end, label in brackets:
        if topless and sum(sentence.is_word[start:end]) == sum(sentence.is_word):
            start, end = whole
        chains[start, end - 1].append(label or "X")
    return {cell: " ".join(chain) for cell, chain in chains.items()}


def labelled_trees(
    network: ParserNetwork, sentences: Sequence[Sentence], signals: Signals
) -> list[Sentence]:
    scores, kind, design = network(signals), network.kind, network.design
    charts = [
        PROBABILITIES[kind](chart[: len(item.tokens), : len(item.tokens)].astype(float))
        for chart, item in zip(on_host(scores.chart), sentences, strict=True)
    ]
    candidates = [_candidates(chart, kind) for chart in charts]
    cells = [(index, *cell) for index, own in enumerate(candidates) for cell in own]
    found = network.labels(scores, torch.tensor(cells, device=scores.chart.device).T).softmax(-1)
    chances = np.split(on_host(found), np.cumsum([len(own) for own in candidates])[:-1])
    best_tags = network.tag(scores.tokens).argmax(-1).tolist()
    build = _Phrases(design.labels) if kind == "constituency" else _Edges(design.labels)
    trees = []
    for index, item in enumerate(sentences):
        own = best_tags[index][: len(item.tokens)] if design.tags else ()
        tagged = replace(bare(item), tags=tuple(design.tags[tag] for tag in own), labelled=True)
        trees.append(build(tagged, charts[index], candidates[index], chances[index]))
    return trees


def _candidates(chart: Chart, kind: Kind) -> list[Cell]:
    """The cells that need a label: the tree's edges, or the spans that may be written."""
    if kind == "dependency":
        return [(at, at if up == ROOT else up) for at, up in enumerate(best_governors(chart))]
    return [(first, last) for first, last in np.argwhere(chart > _LIKELY).tolist()]


def _confidence(chart: Chart, cells: Sequence[Cell], of_label: Sequence[float]) -> Confidence:
    """of_label: for each cell, the probability of its label if the tree has the cell."""
    kept = chart.clip(0, 1).astype(np.float32)
    unlabelled = np.array([kept[cell] for cell in cells], float)
    labelled = unlabelled * np.clip(of_label, 0, 1)
    return Confidence(tuple(unlabelled.tolist()), tuple(labelled.tolist()), kept)


class _Edges:
    def __init__(self, relations: Sequence[str]) -> None:
        self.relations = relations

    def __call__(
        self, sentence: Sentence, chart: Chart, cells: Sequence[Cell], chances: NDArray[np.float32]
    ) -> Sentence:
        governors = tuple(ROOT if up == at else up for at, up in cells)
        relations = tuple(self.relations[best] for best in chances.argmax(1))
        confidence = _confidence(chart, cells, chances.max(1).tolist())
        return replace(sentence, governors=governors, relations=relations, confidence=confidence)


class _Phrases:
    """Gives the tree with the most brackets right in expectation, less `_LIKELY` for each.

    chains: for each unary chain its brackets, as a label and which time it occurs there.
    holds: [chains, brackets], 1 where the chain has the bracket.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self.chains = [_numbered(chain.split(" ")) for chain in labels]
        brackets = dict.fromkeys(bracket for chain in self.chains for bracket in chain)
        self.columns = {bracket: column for column, bracket in enumerate(brackets)}
        self.holds = np.array(
            [[item in chain for item in brackets] for chain in self.chains], float
        )

    def __call__(
        self, sentence: Sentence, chart: Chart, cells: Sequence[Cell], chances: NDArray[np.float32]
    ) -> Sentence:
        where = tuple(np.transpose(cells))
        of_bracket = chances @ self.holds
        of_chain = (chart[where][:, None] * of_bracket - _LIKELY) @ self.holds.T
        # Chains of the same labels in another order gain the same; the likelier one wins.
        best = (of_chain + 1e-6 * chances).argmax(1)
        gains = np.zeros_like(chart)
        gains[where] = of_chain.max(1)
        rows = {cell: row for row, cell in enumerate(cells)}
        brackets, of_label = [], []
        for start, end in gainful_spans(gains):
            row = rows[start, end - 1]
            for label, time in self.chains[best[row]]:
                brackets.append(Bracket(start, end, label))
                of_label.append(of_bracket[row, self.columns[label, time]])
        confidence = _confidence(chart, [(start, end - 1) for start, end, _ in brackets], of_label)
        return replace(sentence, brackets=tuple(brackets), confidence=confidence)


def _numbered(labels: Sequence[str]) -> list[tuple[str, int]]:
    return [(label, labels[:at].count(label)) for at, label in enumerate(labels)]
