"""Fitting a recipe: one pass of the model gathers what a strategy needs of every head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.methods.matrices import Matrices
from syntaxlens.models.source import Framing, Group, Pieces, Source, warn_of_unknown_words
from syntaxlens.reading.engine import Host, read
from syntaxlens.reading.readout import check_finite
from syntaxlens.recipes.evidence import Evidence
from syntaxlens.recipes.features import PROBES, SUMMED, WORD_FEATURES
from syntaxlens.recipes.file import FittedOn, Recipe, check_enough, known_features
from syntaxlens.recipes.scorers import charts, surroundings
from syntaxlens.recipes.strategies.greedy import Charts, greedy, label_free
from syntaxlens.recipes.strategies.probe import fit_probe
from syntaxlens.trees import Head, Kind, Progress, Sentence

# The features of all sentences are held at once.
MOST_BYTES = 4 * 2**30

# Takes a layer's heads for a group, and their place among the heads of all layers.
Keep = Callable[[Matrices, slice], None]


@dataclass(frozen=True)
class _Keeping:
    keep: Keep
    sentences: int

    def feed(self, layer: int, heads: Matrices) -> None:
        count = heads.pieces.shape[1]
        self.keep(heads, slice(layer * count, (layer + 1) * count))

    def finish(self) -> list[None]:
        return [None] * self.sentences


@dataclass(frozen=True)
class _Pass:
    """A reader that fills arrays made beforehand, so that no feature is ever held twice."""

    depth: int
    keeper: Callable[[Group], Keep]

    def start(self, group: Group, host: Host) -> _Keeping:
        return _Keeping(self.keeper(group), len(group))


def _on_host(values: torch.Tensor) -> NDArray[np.float32]:
    array: NDArray[np.float32] = values.cpu().numpy()
    check_finite(array)
    return array


def _gather_charts(
    source: Source, encoded: Sequence[Pieces], kind: Kind, **running: Any
) -> list[Charts]:
    shape = len(SUMMED[kind]), source.layers * source.heads
    kept = {id(i): np.empty((*shape, len(i.nodes), len(i.nodes)), np.float32) for i in encoded}

    def keeper(group: Group) -> Keep:
        def keep(heads: Matrices, place: slice) -> None:
            for item, own in zip(group, _on_host(charts(heads, kind)), strict=True):
                kept[id(item)][:, place] = own[..., : len(item.nodes), : len(item.nodes)]

        return keep

    read(source, encoded, [_Pass(source.layers, keeper)], **running)
    return list(kept.values())


def _gather_evidence(
    source: Source, encoded: Sequence[Pieces], kind: Kind, **running: Any
) -> Evidence:
    probe, all_heads = PROBES[kind], source.layers * source.heads
    lengths = np.array([len(item.nodes) for item in encoded])
    tables, rows = [], []
    for sizes, features in (
        (lengths * (lengths - 1) // 2, probe.pair_features),
        (lengths, WORD_FEATURES),
    ):
        tables.append(np.empty((sizes.sum(), len(features), all_heads), np.float32))
        parts = np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1])
        rows.append(dict(zip(map(id, encoded), parts, strict=True)))

    def keeper(group: Group) -> Keep:
        around = surroundings(group, source.device)
        pairs, words = (np.concatenate([of[id(item)] for item in group]) for of in rows)

        def keep(heads: Matrices, place: slice) -> None:
            evidence = around.of_heads(heads, probe)
            tables[0][pairs, :, place] = _on_host(evidence.pairs)
            tables[1][words, :, place] = _on_host(evidence.words)

        return keep

    read(source, encoded, [_Pass(source.layers, keeper)], **running)
    return Evidence(torch.from_numpy(tables[0]), torch.from_numpy(tables[1]))


def _usable(
    source: Source, sentences: Sequence[Sentence], framing: Framing, kind: Kind, strategy: str
) -> list[Pieces]:
    """The sentences that the model can read, if their features fit in memory."""
    per_cell = len(PROBES[kind].pair_features) / 2 if strategy == "probe" else len(SUMMED[kind])
    per_cell *= 4 * source.layers * source.heads
    lengths = (sum(item.is_word) for item in sentences)
    sizes = accumulate(per_cell * n * n for n in lengths if n <= source.limit)
    for fitting, size in enumerate(sizes):
        if size > MOST_BYTES:
            raise SyntaxlensError(
                f"the features of these sentences take more than {MOST_BYTES >> 30} GB; "
                f"a few hundred are enough, so use --limit {fitting} or less"
            )
    usable, too_long = source.fitting(sentences, framing)
    if too_long:
        warn(
            f"{len(too_long)} sentence(s) of more than the model's {source.limit} pieces were "
            f"left out; the first is {too_long[0]}"
        )
    check_enough(len(usable))
    unknown, words = sum(i.unknown for i in usable), sum(len(i.nodes) for i in usable)
    warn_of_unknown_words(unknown, words)
    return usable


def _rounded(weights: NDArray[np.float32]) -> tuple[float, ...]:
    return tuple(float(f"{weight:.4g}") for weight in weights.tolist())


def fit_recipe(
    source: Source,
    sentences: Sequence[Sentence],
    kind: Kind,
    strategy: str,
    *,
    punctuation: str,
    origin: FittedOn,
    batch_size: int | None,
    progress: Progress,
) -> Recipe:
    """sentences: of two or more words. origin: where they are from."""
    encoded = _usable(source, sentences, Framing(punctuation), kind, strategy)
    sentences = [item.sentence for item in encoded]
    done = 0

    def advance(more: int) -> None:
        nonlocal done
        done += more
        progress("Reading attention", done, len(encoded))

    advance(0)
    running = {"batch_size": batch_size, "advance": advance}
    of_sentence = np.zeros(0, np.float32)
    if strategy == "probe":
        evidence = _gather_evidence(source, encoded, kind, **running)
        plain = surroundings(encoded, torch.device("cpu")).of_sentence()
        weights, of_sentence = fit_probe(evidence, plain, sentences, PROBES[kind], progress)
    elif strategy == "greedy":
        scores = _gather_charts(source, encoded, kind, **running)
        weights = greedy(scores, sentences, kind, progress)
    else:
        weights = label_free(_gather_charts(source, encoded, kind, **running), kind)

    heads = {
        Head(*divmod(index, source.heads)): _rounded(own)
        for index, own in enumerate(weights.T)
        if own.any()
    }
    if not heads:
        raise SyntaxlensError("no head tells any words apart; check the attention", source.name)
    features, sentence_features = known_features(kind, strategy)
    sentence = dict(zip(sentence_features, _rounded(of_sentence), strict=True))
    fingerprints = tuple(sorted({item.fingerprint for item in sentences}))
    skipped = origin.skipped + origin.sentences - len(sentences)
    origin = replace(origin, sentences=len(sentences), skipped=skipped, fingerprints=fingerprints)
    return Recipe(kind, strategy, source.identity(), punctuation, features, heads, sentence, origin)
