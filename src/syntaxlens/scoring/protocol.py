"""Which sentences are scored, and the counting of whole lists of trees."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    if limit is not None and limit < 1:
        raise SyntaxlensError(f"--limit is {limit}; give 1 or more")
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


def _gather(scorer: Scorer, rows: Iterable[tuple[NDArray[Any], NDArray[Any]]], as_: type) -> Counts:
    hits, totals = zip(*((hit.astype(as_), total) for hit, total in rows), strict=True)
    return Counts(scorer.columns, np.stack(hits), np.stack(totals).astype(np.int16))


def count_trees(
    scorer: Scorer, sentences: Sequence[Sentence], trees: Sequence[Pairs], over_tokens: bool = False
) -> Counts:
    """trees: for each sentence [systems, pairs, 2], over its words or else all its tokens."""

    def count(sentence: Sentence, pairs: Pairs) -> tuple[NDArray[Any], NDArray[Any]]:
        gold = scorer.gold(sentence)
        return gold.count(gold.over_words(pairs, sentence.is_word) if over_tokens else pairs)

    return _gather(scorer, (count(*pair) for pair in zip(sentences, trees, strict=True)), np.int16)


def count_baselines(scorer: Scorer, sentences: Sequence[Sentence]) -> Counts:
    """The systems are `scorer.baseline_names`."""
    return _gather(scorer, (scorer.gold(item).baselines() for item in sentences), np.float32)
