"""What a scan does for a parser alone, whose trees have labels and need not be binary."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from syntaxlens.methods.decoders.attach import flat_labelled
from syntaxlens.models.source import Source
from syntaxlens.reading.engine import read
from syntaxlens.reading.readout import Readout, parsed_at_each_place
from syntaxlens.scoring.corpus import Scorer, count_all
from syntaxlens.scoring.counts import Counts
from syntaxlens.store.shard import Parses
from syntaxlens.trees import Form, Pairs, Sentence


def spacing_digest(sentences: Sequence[Sentence]) -> str:
    """What a treebank's own digest leaves out."""
    spacing = json.dumps([sentence.space_after for sentence in sentences])
    return hashlib.sha256(spacing.encode()).hexdigest()[:8]


def _pairs(tree: Sentence, form: Form) -> list[tuple[int, int]]:
    if form == "spans":
        return [(0, 0), *(bracket[:2] for bracket in tree.brackets or ())]
    return [(governor, token) for token, governor in enumerate(tree.governors or ())]


def as_pairs(parses: Sequence[Parses], form: Form) -> list[Pairs]:
    """For each sentence [one variant, places, pairs, 2], without labels and over the tokens."""
    arrays = []
    for trees in zip(*(own.trees for own in parses), strict=True):
        pairs = [_pairs(tree, form) for tree in trees]
        most = max(map(len, pairs))
        arrays.append(np.array([[own + [(0, 0)] * (most - len(own)) for own in pairs]], np.int16))
    return arrays


def count_each_place(
    scorer: Scorer, sentences: Sequence[Sentence], trees: Sequence[Pairs], over_tokens: bool
) -> list[Counts]:
    """The baselines' counts and the parsers'. Each is counted alone, as it has its own spans."""
    places = [[own[0, [at]] for own in trees] for at in range(trees[0].shape[1])]
    baselines, *counts = count_all(scorer, sentences, places, over_tokens)
    return [baselines, Counts.beside(counts)]


def parse_skipped(
    source: Source, readout: Readout, sentences: Sequence[Sentence], batch_size: int | None
) -> list[Sequence[Sentence]]:
    """Each place's tree, for sentences that are too short to score or too long for the model."""
    trees: list[Sequence[Sentence]] = [
        [flat_labelled(sentence, readout.form)] * len(readout.places) for sentence in sentences
    ]
    places = [at for at, sentence in enumerate(sentences) if len(sentence.tokens) > 1]
    encoded = source.encode([sentences[at] for at in places], readout.settings.framing)
    fitting = {at: item for at, item in zip(places, encoded, strict=True) if source.fits(item)}
    (found,) = read(source, list(fitting.values()), [readout], batch_size)
    for at, tree in zip(fitting, found, strict=True):
        trees[at] = parsed_at_each_place(tree)
    return trees
