"""Which sentences are scored, and the counting of whole lists of trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from syntaxlens.errors import SyntaxlensError
from syntaxlens.scoring.constituency import SpanScorer, choose_labels
from syntaxlens.scoring.counts import Counts
from syntaxlens.scoring.dependency import EdgeScorer, choose_relations
from syntaxlens.trees import Form, Pairs, Sentence, Treebank

PROTOCOLS = ("standard", "strict")

Scorer = SpanScorer | EdgeScorer


@dataclass(frozen=True)
class Selection:
    """skipped: how many trees were left out, by cause."""

    sentences: tuple[Sentence, ...]
    skipped: dict[str, int]


def select(treebank: Treebank, limit: int | None = None) -> Selection:
    """The first `limit` sentences of two or more words."""
    if limit is not None and not (isinstance(limit, int | np.integer) and limit >= 1):
        raise SyntaxlensError(f"the limit is {limit!r}; give a whole number, 1 or more")
    chosen: list[Sentence] = []
    short = 0
    for sentence in treebank.sentences:
        if len(chosen) == limit:
            break
        if sentence.scorable:
            chosen.append(sentence)
        else:
            short += 1
    if not chosen:
        raise SyntaxlensError("nothing to score: no sentence has two or more words", treebank.name)
    return Selection(tuple(chosen), {"too_short": short, "unreadable": len(treebank.unreadable)})


def make_scorer(
    sentences: Sequence[Sentence], form: Form, protocol: str = "standard", subtypes: bool = False
) -> Scorer:
    if protocol not in PROTOCOLS:
        raise SyntaxlensError(f"unknown protocol {protocol!r}; use {' or '.join(PROTOCOLS)}")
    if form == "spans":
        return SpanScorer(choose_labels(sentences), protocol == "strict")
    return EdgeScorer(choose_relations(sentences, subtypes), form, subtypes)


def _lots(sentences: Sequence[Sentence]) -> Iterator[slice]:
    """Slices small enough for every span of their sentences to be held at once."""
    start = cells = 0
    for end, sentence in enumerate(sentences, 1):
        cells += len(sentence.tokens) ** 2 + 100
        if cells > 500_000 or end == len(sentences):
            yield slice(start, end)
            start, cells = end, 0


def count_all(
    scorer: Scorer,
    sentences: Sequence[Sentence],
    variants: Sequence[Sequence[Pairs]],
    over_tokens: bool = False,
    baselines: bool = True,
) -> list[Counts]:
    """The counts of the baselines if they are asked for, then of each variant.

    variants: each has for every sentence [systems, pairs, 2], over its words or else its tokens.
    """
    lots = []
    for lot in _lots(sentences):
        gold = scorer.gold(sentences[lot])
        counts = [gold.baselines()] if baselines else []
        for trees in (variant[lot] for variant in variants):
            if over_tokens:
                pairs = zip(trees, sentences[lot], strict=True)
                trees = [gold.over_words(tree, sentence.is_word) for tree, sentence in pairs]
            counts.append(gold.count(trees))
        lots.append(counts)
    return [Counts.join(parts) for parts in zip(*lots, strict=True)]


def count_trees(
    scorer: Scorer, sentences: Sequence[Sentence], trees: Sequence[Pairs], over_tokens: bool = False
) -> Counts:
    return count_all(scorer, sentences, [trees], over_tokens, baselines=False)[0]


def count_baselines(scorer: Scorer, sentences: Sequence[Sentence]) -> Counts:
    """The systems are `scorer.baseline_names`."""
    return count_all(scorer, sentences, [])[0]
