"""One parser's labelled trees against gold, and whether its probabilities can be trusted."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from syntaxlens.corpora.treebanks.constituency import ONE_WORD_LABELS
from syntaxlens.errors import counted
from syntaxlens.scoring.counts import Counts, FloatArray
from syntaxlens.scoring.dependency import relation_name
from syntaxlens.trees import Bracket, Sentence, Treebank

CALIBRATION_BINS = 10

# What a tree without labels has in their place.
_NO_LABELS = {"", "_", "-", "x", "nt", "flat", "dep", "root", "punct"}

# The reader keeps a wrapper that holds several phrases together.
_WRAPPERS = {"ROOT", "TOP", "VROOT", "Root", "Top", "root", "top"}

# By metric, how many of one sentence's items are right, and how many there are.
Tally = Mapping[str, tuple[int, int]]


def labels_of(trees: Iterable[Sentence], brackets: bool) -> set[str]:
    """The labels of the phrases, or else the relations, that are more than a stopgap."""
    labels: set[str] = set()
    for tree in trees:
        labels.update([item.label for item in tree.brackets or ()] if brackets else tree.relations)
    return set() if {label.lower() for label in labels} <= _NO_LABELS else labels


def lost_labels(treebank: Treebank) -> str:
    """What to say beside a labelled score, if the reader took phrases for parts of speech."""
    if not (lost := treebank.dropped.get(ONE_WORD_LABELS)):
        return ""
    problem = f"{treebank.name} has no tags, so labelled F1 misses {counted(lost, 'phrase')}"
    return f"{problem} of one word, such as (NP it); give each word a tag, as in (NP (X it))."


def counts_of(tallies: Sequence[Tally]) -> Counts:
    """Of one system, in the metrics that every sentence has."""
    columns = tuple(name for name in tallies[0] if all(name in tally for tally in tallies))
    table = np.array([[tally[name] for name in columns] for tally in tallies], np.int32)
    return Counts(columns, table[:, None, :, 0], table[:, :, 1])


def labelled_counts(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], subtypes: bool = False
) -> Counts:
    """For trees over the same tokens. The first column is `labelled_f1` or `las`.

    Some totals count predicted brackets, so they are not the same for two parsers.
    subtypes: whether `las` asks for a relation's subtype too; `conll18` never does.
    """
    tallies = []
    for truth, tree in zip(gold, predicted, strict=True):
        if truth.brackets is not None:
            tally = bracket_tally(truth.word_brackets(), tree.word_brackets())
        else:
            tally = {**edge_tally(truth, tree, subtypes), **_official_tally(truth, tree)}
        tallies.append({**tally, **_tag_tally(truth, tree)})
    return counts_of(tallies)


def bracket_tally(gold: Iterable[Bracket], predicted: Iterable[Bracket]) -> Tally:
    """As in EVALB, a bracket that one tree has twice is found twice only if the other has too."""
    wanted, given = (
        Counter(item for item in side if item.label not in _WRAPPERS) for side in (gold, predicted)
    )
    right = (wanted & given).total()
    return {
        "labelled_f1": (2 * right, wanted.total() + given.total()),
        "labelled_precision": (right, given.total()),
        "labelled_recall": (right, wanted.total()),
    }


def edge_tally(gold: Sentence, predicted: Sentence, subtypes: bool) -> Tally:
    def edges(tree: Sentence) -> set[tuple[int, int, str]]:
        return {(up, down, relation_name(name, subtypes)) for up, down, name in tree.word_edges()}

    wanted = edges(gold)
    return {"las": (len(wanted & edges(predicted)), len(wanted))}


def _official_tally(gold: Sentence, predicted: Sentence) -> Tally:
    tokens = len(gold.tokens)
    attached, labelled = _right_edges(gold, predicted, subtypes=False)
    return {"conll18.uas": (sum(attached), tokens), "conll18.las": (sum(labelled), tokens)}


def _tag_tally(gold: Sentence, predicted: Sentence) -> Tally:
    if not (gold.tags and predicted.tags):
        return {}
    tags = zip(gold.tags, predicted.tags, gold.is_word, strict=True)
    right = [wanted == given for wanted, given, word in tags if word and wanted not in ("", "_")]
    return {"tagging_accuracy": (sum(right), len(right))}


def _right_edges(
    gold: Sentence, predicted: Sentence, subtypes: bool
) -> tuple[list[bool], list[bool]]:
    """For each token, whether its governor is right, and whether its relation is right too."""
    governors = zip(gold.governors or (), predicted.governors or (), strict=True)
    attached = [wanted == given for wanted, given in governors]
    relations = zip(attached, gold.relations, predicted.relations, strict=True)
    return attached, [
        right and relation_name(wanted, subtypes) == relation_name(given, subtypes)
        for right, wanted, given in relations
    ]


def _right_brackets(gold: Sentence, predicted: Sentence) -> tuple[list[bool], list[bool]]:
    """For each predicted bracket, whether gold has its tokens as a phrase, and with its label."""
    unmatched = Counter(gold.brackets or ())
    spans = {bracket[:2] for bracket in unmatched}
    spanned, labelled = [], []
    for bracket in predicted.brackets or ():
        spanned.append(bracket[:2] in spans)
        labelled.append(unmatched[bracket] > 0)
        unmatched[bracket] -= 1
    return spanned, labelled


@dataclass(frozen=True)
class Calibration:
    """The chosen phrases or edges, in bins of equal width by their probability.

    For each bin: how many `items` it has, the sum of their `stated` probabilities, and how many
    are `right`. An item is judged on what its probability is of: its tokens with their
    punctuation, and if labelled its label, with a relation's subtype if the parser gives any.
    """

    items: FloatArray
    stated: FloatArray
    right: FloatArray

    @classmethod
    def of(
        cls, gold: Sequence[Sentence], predicted: Sequence[Sentence], labelled: bool
    ) -> "Calibration":
        stated: list[float] = []
        right: list[bool] = []
        subtypes = any(":" in relation for tree in predicted for relation in tree.relations)
        for truth, tree in zip(gold, predicted, strict=True):
            assert tree.confidence is not None
            if truth.brackets is not None:
                bare, with_label = _right_brackets(truth, tree)
            else:
                bare, with_label = _right_edges(truth, tree, subtypes)
            stated += tree.confidence.labelled if labelled else tree.confidence.unlabelled
            right += with_label if labelled else bare
        chances = np.clip(stated, 0, 1)

        def by_bin(values: FloatArray) -> FloatArray:
            return np.histogram(chances, CALIBRATION_BINS, (0, 1), weights=values)[0]

        return cls(by_bin(np.ones(len(chances))), by_bin(chances), by_bin(np.array(right, float)))

    @property
    def error(self) -> float:
        return float(np.abs(self.stated - self.right).sum() / max(self.items.sum(), 1))


def calibration_error(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], labelled: bool
) -> float:
    """The expected calibration error of the chosen phrases or edges, from 0 to 1."""
    return Calibration.of(gold, predicted, labelled).error
