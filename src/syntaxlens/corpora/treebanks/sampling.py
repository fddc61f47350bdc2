"""A random sample of a treebank's sentences that is the same everywhere."""

import hashlib
from dataclasses import replace
from numbers import Integral

from syntaxlens.errors import SyntaxlensError, counted, warn
from syntaxlens.trees import Sample, Treebank


def check_sample(size: object, seed: object) -> None:
    for name, value, least in (
        ("sample", 1 if size is None else size, 1),
        ("sample-seed", seed, 0),
    ):
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
            raise SyntaxlensError(f"{name} is {value!r}; give a whole number, {least} or more")
    if size is None and seed:
        raise SyntaxlensError("a sample's seed is given without its size; add --sample N")


def sampled(treebank: Treebank, size: int | None, seed: int) -> Treebank:
    """So many of the sentences of two or more words, in their order.

    Those are drawn whose `seed:index` has the lowest SHA-256 hash. Unlike a library's generator,
    that never changes with a version, and a larger sample holds every smaller one.
    """
    if size is None:
        return treebank
    scorable = [index for index, item in enumerate(treebank.sentences) if item.scorable]
    if size > len(scorable):
        held = f"{counted(len(scorable), 'sentence')} of two or more words"
        warn(f"{treebank.name} has only {held}, not {size:,} to sample; all of them are used")
    if size >= len(scorable):
        return treebank

    def lot(index: int) -> bytes:
        return hashlib.sha256(f"{seed}:{index}".encode()).digest()

    drawn = tuple(sorted(sorted(scorable, key=lot)[:size]))
    return replace(
        treebank,
        name=f"{treebank.name} (sample of {size}, seed {seed})",
        sentences=tuple(treebank.sentences[index] for index in drawn),
        _sample=Sample(drawn, tuple(scorable), len(treebank)),
    )


def sampled_like(predicted: Treebank, gold: Treebank) -> Treebank:
    """If gold is a sample, and these trees are for its whole treebank, those for the sample.

    The whole may lack the sentences that are too short to score.
    """
    sample = gold._sample
    if sample is None:
        return predicted
    for indices in (range(sample.out_of), sample.scorable):
        if len(predicted) == len(indices):
            trees = dict(zip(indices, predicted.sentences, strict=True))
            return replace(predicted, sentences=tuple(trees[index] for index in sample.drawn))
    if len(predicted) > len(gold):
        held = f"{predicted.name} has {len(predicted):,} trees"
        whole = f"the whole treebank has {sample.out_of:,}"
        warn(f"{held} and {whole}, so they are read as trees for the sample of {len(gold):,}")
    return predicted
