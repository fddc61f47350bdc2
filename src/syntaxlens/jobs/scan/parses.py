"""What a scan does for a parser alone, whose trees have labels and need not be binary."""

import hashlib
import json
from collections.abc import Sequence
from typing import cast

import numpy as np

from syntaxlens.methods.decoders.attach import flat_labelled
from syntaxlens.models.source import Source
from syntaxlens.reading.engine import read
from syntaxlens.reading.readout import Readout
from syntaxlens.trees import Form, Pairs, Sentence


def spacing_digest(sentences: Sequence[Sentence]) -> str:
    """What a treebank's own digest leaves out."""
    spacing = json.dumps([sentence.space_after for sentence in sentences])
    return hashlib.sha256(spacing.encode()).hexdigest()[:8]


def as_pairs(tree: Sentence, form: Form) -> Pairs:
    """Without labels and over the tokens, as one variant's tree at one place."""
    if form == "spans":
        pairs = [(0, 0), *(bracket[:2] for bracket in tree.brackets or ())]
    else:
        pairs = [(governor, token) for token, governor in enumerate(tree.governors or ())]
    return np.array([[pairs]], np.int16)


def parse_skipped(
    source: Source, readout: Readout, sentences: Sequence[Sentence], batch_size: int | None
) -> list[tuple[Sentence, Sentence]]:
    """(gold, predicted) for sentences that are too short to score, or too long for the model."""
    trees = [flat_labelled(sentence, readout.form) for sentence in sentences]
    places = [at for at, sentence in enumerate(sentences) if len(sentence.tokens) > 1]
    encoded = source.encode([sentences[at] for at in places], readout.settings.framing)
    fitting = {at: item for at, item in zip(places, encoded, strict=True) if source.fits(item)}
    (found,) = read(source, list(fitting.values()), [readout], batch_size)
    for at, tree in zip(fitting, found, strict=True):
        trees[at] = cast(Sentence, tree)
    return list(zip(sentences, trees, strict=True))
