"""What a strategy is given: the sentences, and one pass of the model to gather what it needs."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.matrices import Matrices
from syntaxlens.models.source import Group, Pieces, Source
from syntaxlens.reading.capture import Keep, Keeper
from syntaxlens.reading.engine import read
from syntaxlens.reading.readout import check_finite
from syntaxlens.recipes.feature_file import FeatureFile, feature_file
from syntaxlens.recipes.features import SUMMED
from syntaxlens.recipes.scorers import DECODERS, head_charts
from syntaxlens.trees import Kind, Pairs, Progress, Sentence, counter

# A sentence's scores: [features, heads, words, words], or for a decoder [systems, words, words].
Charts = NDArray[np.float32]

# Takes a layer's heads for some sentences, and gives each sentence's features from them.
Extract = Callable[[Matrices], Sequence[NDArray[np.float32]]]

# So many sentences are decoded at once; a sentence may have thousands of trees.
_LOT = 64


def on_host(values: torch.Tensor) -> NDArray[np.float32]:
    array: NDArray[np.float32] = values.cpu().numpy()
    check_finite(array)
    return array


@dataclass(frozen=True)
class Fitting:
    """encoded: sentences of two or more words that the model can read."""

    source: Source
    encoded: Sequence[Pieces]
    kind: Kind
    batch_size: int | None
    progress: Progress

    @property
    def sentences(self) -> list[Sentence]:
        return [item.sentence for item in self.encoded]

    @property
    def all_heads(self) -> int:
        return len(self.source.attention_layers) * self.source.heads

    @property
    def word_counts(self) -> list[int]:
        return [len(item.nodes) for item in self.encoded]

    @contextmanager
    def features(
        self, per_head: Sequence[int], extract_for: Callable[[Group], Extract]
    ) -> Iterator[FeatureFile]:
        """Run the model, and keep each sentence's features, one attention layer after another.

        per_head: how many values each sentence gets from one head.
        """
        layers = self.source.attention_layers
        places = {id(item): place for place, item in enumerate(self.encoded)}

        def keep_for(file: FeatureFile, group: Group) -> Keep:
            extract = extract_for(group)

            def keep(layer: int, heads: Matrices) -> None:
                for item, own in zip(group, extract(heads), strict=True):
                    file.write(places[id(item)], own, layers.index(layer))

            return keep

        with feature_file([size * self.all_heads for size in per_head]) as file:
            advance = counter(self.progress, "Reading attention", len(self.encoded))
            advance(0)
            keeper = Keeper(self.source.layers, partial(keep_for, file))
            read(self.source, self.encoded, [keeper], self.batch_size, advance)
            yield file

    @contextmanager
    def charts(self) -> Iterator["KeptCharts"]:
        """Each sentence's `head_charts`, with the heads of all layers in a row."""

        def extract(group: Group, heads: Matrices) -> list[Charts]:
            charts = on_host(head_charts(heads, self.kind)).swapaxes(1, 2)
            sizes = (len(item.nodes) for item in group)
            return [own[..., :words, :words] for own, words in zip(charts, sizes, strict=True)]

        features = len(SUMMED[self.kind].of_heads)
        per_head = [features * words * words for words in self.word_counts]
        with self.features(per_head, lambda group: partial(extract, group)) as file:
            yield KeptCharts(file, self.kind, (features, self.all_heads), self.word_counts)


@dataclass(frozen=True)
class KeptCharts:
    """shape: how many features and heads each sentence has a chart for."""

    file: FeatureFile
    kind: Kind
    shape: tuple[int, int]
    word_counts: Sequence[int]

    def decode(self, systems: Callable[[Charts], Charts]) -> Iterator[tuple[slice, list[Pairs]]]:
        """Some sentences at a time, with their trees. systems: from charts, those to decode."""
        features, heads = self.shape

        def decode(sentence: int) -> Pairs:
            words = self.word_counts[sentence]
            kept = self.file.read(slice(sentence, sentence + 1))
            scores = systems(kept.reshape(heads, features, words, words).swapaxes(0, 1))
            trees: Pairs = DECODERS[self.kind](scores[None], np.array([words]))[0]
            return trees

        sentences = range(len(self.word_counts))
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            for start in sentences[::_LOT]:
                lot = slice(start, start + _LOT)
                yield lot, list(threads.map(decode, sentences[lot]))

    def trees(self, systems: Callable[[Charts], Charts]) -> Iterator[Pairs]:
        """The same, one sentence at a time."""
        return (own for _, trees in self.decode(systems) for own in trees)


def weighted_sum(charts: Charts, weights: Charts) -> Charts:
    used = weights != 0
    total: Charts = (weights[used][:, None, None] * charts[used]).sum(0)
    return total
