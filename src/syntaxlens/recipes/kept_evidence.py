"""A probe's features from all heads, kept on disk and read a block of sentences at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.matrices import Matrices
from syntaxlens.models.source import Group
from syntaxlens.recipes.evidence import Evidence, Surroundings
from syntaxlens.recipes.feature_file import FeatureFile
from syntaxlens.recipes.features import WORD_FEATURES, Probe
from syntaxlens.recipes.fitting import Extract, Fitting, on_host

# So many blocks stay mapped once they are read, so a small training set is read only once.
_BLOCKS_HELD = 4


@dataclass(frozen=True)
class KeptEvidence:
    """Centred features. means, spreads: those of the features as they came, each as one row."""

    file: FeatureFile
    word_counts: Sequence[int]
    means: Evidence
    spreads: Evidence
    _held: dict[int, NDArray[np.float32]] = field(default_factory=dict)

    def of(self, block: slice) -> Evidence:
        """block: one of `file.blocks()`."""
        mapped = self._held[block.start] if block.start in self._held else self.file.read(block)
        if len(self._held) < _BLOCKS_HELD:
            self._held[block.start] = mapped
        values = torch.from_numpy(mapped)
        pair, word = self.means.pairs.shape[1:], self.means.words.shape[1:]
        of_words = sum(self.word_counts[block]) * prod(word)
        return Evidence(values[:-of_words].view(-1, *pair), values[-of_words:].view(-1, *word))


@contextmanager
def kept_evidence(fitting: Fitting, probe: Probe) -> Iterator[KeptEvidence]:
    """Run the model over the sentences."""

    def extract_for(group: Group) -> Extract:
        around = Surroundings.of(group, fitting.source.device)
        counts = [len(item.nodes) for item in group]
        pair_ends, word_ends = np.cumsum([_pairs(n) for n in counts]), np.cumsum(counts)

        def extract(heads: Matrices) -> list[NDArray[np.float32]]:
            evidence = around.of_heads(heads, probe)
            pairs = np.split(on_host(evidence.pairs), pair_ends[:-1])
            words = np.split(on_host(evidence.words), word_ends[:-1])
            return [np.concatenate(own, axis=None) for own in zip(pairs, words, strict=True)]

        return extract

    per_head = [sum(map(prod, _shapes(words, probe))) for words in fitting.word_counts]
    with fitting.features(per_head, extract_for) as file:
        yield _centre(file, fitting, probe)


def _pairs(words: int) -> int:
    return words * (words - 1) // 2


def _shapes(words: int, probe: Probe) -> list[tuple[int, int]]:
    """The rows and features that a head gives a sentence: of its pairs, and of its words."""
    return [(_pairs(words), len(probe.pair_features)), (words, len(WORD_FEATURES))]


def _centre(file: FeatureFile, fitting: Fitting, probe: Probe) -> KeptEvidence:
    """Write each block anew, less the means, and in the order that `Evidence` has."""
    word_counts, heads = fitting.word_counts, fitting.source.heads
    layers = len(fitting.layers)

    def as_written(block: slice) -> list[list[torch.Tensor]]:
        """Each sentence's pairs, and each one's words, as [rows, features, layers, heads]."""
        sides: list[list[torch.Tensor]] = [[], []]
        shapes = [_shapes(words, probe) for words in word_counts[block]]
        sizes = [[prod(shape) * heads for shape in own] for own in shapes]
        values = torch.from_numpy(file.read(block)).split([layers * sum(own) for own in sizes])
        for sentence, own_shapes, own_sizes in zip(values, shapes, sizes, strict=True):
            parts = sentence.view(layers, -1).split(own_sizes, 1)
            for side, part, shape in zip(sides, parts, own_shapes, strict=True):
                side.append(part.unflatten(1, (*shape, heads)).movedim(0, 2))
        return sides

    rows = sum(map(_pairs, word_counts)), sum(word_counts)
    sums = [torch.zeros(1, n, layers, heads, dtype=torch.float64) for _, n in _shapes(2, probe)]
    squares = [torch.zeros_like(total) for total in sums]
    for block in file.blocks():
        for total, sentences in zip(sums, as_written(block), strict=True):
            total += sum(own.sum(0) for own in sentences)
    means = [(total / count).float() for total, count in zip(sums, rows, strict=True)]
    for block in file.blocks():
        sides = as_written(block)
        sizes = [sum(own.numel() for own in sentences) for sentences in sides]
        centred = torch.from_numpy(np.empty(sum(sizes), np.float32))
        for sentences, room, mean, total in zip(
            sides, centred.split(sizes), means, squares, strict=True
        ):
            places = room.split([own.numel() for own in sentences])
            for own, place in zip(sentences, places, strict=True):
                total += torch.sub(own, mean, out=place.view(own.shape)).square().sum(0)
        file.write(block.start, centred.numpy())
    spreads = [(total / count).sqrt().float() for total, count in zip(squares, rows, strict=True)]
    mean_row, spread_row = (Evidence(a.flatten(2), b.flatten(2)) for a, b in (means, spreads))
    return KeptEvidence(file, word_counts, mean_row, spread_row)
