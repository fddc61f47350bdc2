"""Which sentences are scored, the counting of their trees, and what every job says of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.scoring.constituency import SpanScorer, choose_labels
from syntaxlens.scoring.counts import Counts, Score, nested
from syntaxlens.scoring.dependency import EdgeScorer, choose_relations
from syntaxlens.trees import Form, Pairs, Sentence, Treebank, TreebankInfo

PROTOCOLS = ("standard", "strict")

Scorer = SpanScorer | EdgeScorer


@dataclass(frozen=True)
class Selection:
    """skipped: how many trees were left out, by cause. short: those of under two words."""

    sentences: tuple[Sentence, ...]
    skipped: dict[str, int]
    short: tuple[Sentence, ...] = ()


def select(treebank: Treebank, limit: int | None = None) -> Selection:
    """The first `limit` sentences of two or more words."""
    if limit is not None and not (isinstance(limit, int | np.integer) and limit >= 1):
        raise SyntaxlensError(f"the limit is {limit!r}; give a whole number, 1 or more")
    chosen: list[Sentence] = []
    short: list[Sentence] = []
    for sentence in treebank.sentences:
        if len(chosen) == limit:
            break
        if sentence.scorable:
            chosen.append(sentence)
        else:
            short.append(sentence)
    if not chosen:
        raise SyntaxlensError("nothing to score: no sentence has two or more words", treebank.name)
    skipped = {"too_short": len(short), "unreadable": len(treebank.unreadable)}
    return Selection(tuple(chosen), skipped, tuple(short))


def make_scorer(
    sentences: Sequence[Sentence], form: Form, protocol: str = "standard", subtypes: bool = False
) -> Scorer:
    check_choice("protocol", protocol, PROTOCOLS)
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

    The baselines' systems are `scorer.baseline_names`.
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


# Metrics and baselines in words.
NAMES = {
    "sentence_f1": "sentence F1",
    "corpus_f1": "corpus F1",
    "uuas": "UUAS",
    "uas": "UAS",
    "labelled_f1": "labelled F1",
    "labelled_precision": "labelled precision",
    "labelled_recall": "labelled recall",
    "las": "LAS",
    "conll18.uas": "CoNLL 2018 UAS",
    "conll18.las": "CoNLL 2018 LAS",
    "tagging_accuracy": "tagging accuracy",
    "left": "left-branching",
    "right": "right-branching",
    "balanced": "balanced trees",
    "random": "random trees",
    "oracle": "best possible binary tree",
    "chain": "chain of neighbours",
    "offset": "best fixed offset",
    "next": "next word",
    "previous": "previous word",
    "first": "first word",
    "earlier": "random earlier word",
}


def causes_of(skipped: Mapping[str, int]) -> str:
    """Why sentences were skipped, in words."""
    causes = ((count, cause.replace("_", " ")) for cause, count in skipped.items())
    return ", ".join(f"{count:,} {cause}" for count, cause in causes if count)


@dataclass(frozen=True)
class Corpus:
    """skipped: how many trees were left out, by cause. support: as `Counts.support`."""

    treebank: TreebankInfo
    sentences: int
    words: int
    skipped: Mapping[str, int]
    support: Mapping[str, int]
    baselines: Mapping[str, Score]

    @classmethod
    def of(
        cls, treebank: TreebankInfo, chosen: Selection, baselines: Counts, names: Sequence[str]
    ) -> "Corpus":
        sentences, scores = chosen.sentences, dict(zip(names, baselines.scores(), strict=True))
        if "next" in scores:  # beside the directed baselines, the chain is always given
            (undirected,) = count_all(make_scorer(sentences, "undirected"), sentences, [])
            scores = {"chain": undirected.scores()[0], **scores}
        words = sum(sum(sentence.is_word) for sentence in sentences)
        return cls(treebank, len(sentences), words, chosen.skipped, baselines.support(), scores)

    def metrics_in(self, group: str) -> dict[str, str]:
        """By label, relation or length, the metrics of a group that some gold tree counts in."""
        metrics = (metric for metric in self.support if metric.startswith(f"{group}."))
        return {metric.partition(".")[2]: metric for metric in metrics}

    @property
    def causes(self) -> str:
        return causes_of(self.skipped)

    def __str__(self) -> str:
        line = f"{self.treebank.name}: {self.sentences:,} sentences, {self.words:,} words, "
        line += f"{sum(self.skipped.values())} skipped"
        return f"{line} ({self.causes})" if self.causes else line

    def to_dict(self) -> dict[str, object]:
        return {
            "treebank": asdict(self.treebank),
            "sentences": self.sentences,
            "words": self.words,
            "skipped": sum(self.skipped.values()),
            "skipped_by_cause": dict(self.skipped),
            "support": nested(self.support),
            "baselines": {name: score.to_dict() for name, score in self.baselines.items()},
        }
