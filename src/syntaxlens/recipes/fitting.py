"""What a strategy is given: the sentences, and one pass of the model to gather what it needs."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.matrices import Matrices
from syntaxlens.models.source import Group, Pieces, Source
from syntaxlens.reading.capture import Keep, Keeper
from syntaxlens.reading.engine import Reader, read
from syntaxlens.reading.readout import check_finite
from syntaxlens.recipes.feature_file import FeatureFile, check_room, feature_file
from syntaxlens.recipes.features import SUMMED
from syntaxlens.recipes.scorers import DECODERS, head_charts
from syntaxlens.trees import Kind, Pairs, Progress, Sentence, counter

# A sentence's scores: [features, heads, words, words], or for a decoder [systems, words, words].
Charts = NDArray[np.float32]

# Takes a layer's heads for some sentences, and gives each sentence's features from them.
Extract = Callable[[Matrices], Sequence[NDArray[np.float32]]]

# So many sentences are decoded at once; a sentence may have thousands of trees.
_LOT = 64

_READING = "Reading the model"


def on_host(values: torch.Tensor) -> NDArray[np.float32]:
    array: NDArray[np.float32] = values.cpu().numpy()
    check_finite(array)
    return array


@dataclass(frozen=True)
class Wanted:
    """What a strategy keeps of some layers.

    sizes: each sentence's number of values. writer: makes the reader that fills a file with them.
    """

    sizes: Sequence[int]
    writer: Callable[[FeatureFile], Reader[None]]


@dataclass(frozen=True)
class _SharedPass:
    """The files of several layers, which are all filled when the first is asked for."""

    layers: tuple[int, ...]
    closing: ExitStack
    files: dict[int, FeatureFile] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitting:
    """encoded: sentences of two or more words that the model can read.

    chosen: the layers to read, if the user has named any.
    """

    source: Source
    encoded: Sequence[Pieces]
    kind: Kind
    batch_size: int | None
    progress: Progress
    chosen: tuple[int, ...] = ()
    _shared: _SharedPass | None = None

    @property
    def sentences(self) -> list[Sentence]:
        return [item.sentence for item in self.encoded]

    @property
    def layers(self) -> tuple[int, ...]:
        return self.chosen or self.source.attention_layers

    @property
    def all_heads(self) -> int:
        """How many heads those layers have."""
        return len(self.layers) * self.source.heads

    @property
    def word_counts(self) -> list[int]:
        return [len(item.nodes) for item in self.encoded]

    @cached_property
    def _places(self) -> dict[int, int]:
        return {id(item): place for place, item in enumerate(self.encoded)}

    def place_of(self, item: Pieces) -> int:
        return self._places[id(item)]

    @contextmanager
    def each_layer(self) -> Iterator[dict[int, "Fitting"]]:
        """A fitting for each layer alone. Given to one strategy, they share the model's pass."""

        def progress(layer: int, label: str, done: int, total: int) -> None:
            self.progress(label if label == _READING else f"Layer {layer}: {label}", done, total)

        with ExitStack() as closing:
            shared = _SharedPass(self.layers, closing)
            yield {
                at: replace(self, chosen=(at,), progress=partial(progress, at), _shared=shared)
                for at in self.layers
            }

    @contextmanager
    def kept(self, wanted_of: Callable[[tuple[int, ...]], Wanted]) -> Iterator[FeatureFile]:
        """Run the model, no further than the last layer. wanted_of: what to keep of some layers."""
        shared = self._shared
        if shared is None:
            with ExitStack() as closing:
                yield self._filled([wanted_of(self.layers)], closing)[0]
            return
        if not shared.files:
            files = self._filled([wanted_of((layer,)) for layer in shared.layers], shared.closing)
            shared.files.update(zip(shared.layers, files, strict=True))
        yield shared.files[self.layers[0]]

    @contextmanager
    def kept_together(self, *wanted: Wanted) -> Iterator[list[FeatureFile]]:
        """A file for each, from one pass of the model."""
        with ExitStack() as closing:
            yield self._filled(wanted, closing)

    def _filled(self, wanted: Sequence[Wanted], closing: ExitStack) -> list[FeatureFile]:
        check_room(np.sum([own.sizes for own in wanted], axis=0).tolist())
        files = [closing.enter_context(feature_file(own.sizes)) for own in wanted]
        writers = [own.writer(file) for own, file in zip(wanted, files, strict=True)]
        advance = counter(self.progress, _READING, len(self.encoded))
        advance(0)
        read(self.source, self.encoded, writers, self.batch_size, advance)
        return files

    def features(
        self, per_head: Sequence[int], extract_for: Callable[[Group], Extract]
    ) -> AbstractContextManager[FeatureFile]:
        """Run the model, and keep the `wanted_features`."""
        return self.kept(partial(self.wanted_features, per_head, extract_for))

    def wanted_features(
        self,
        per_head: Sequence[int],
        extract_for: Callable[[Group], Extract],
        layers: tuple[int, ...],
    ) -> Wanted:
        """Each sentence's features, one attention layer after another.

        per_head: how many values each sentence gets from one head.
        """

        def keep_for(file: FeatureFile, group: Group) -> Keep:
            extract = extract_for(group)

            def keep(layer: int, heads: Matrices) -> None:
                if layer in layers:
                    for item, own in zip(group, extract(heads), strict=True):
                        file.write(self.place_of(item), own, layers.index(layer))

            return keep

        sizes = [size * len(layers) * self.source.heads for size in per_head]
        return Wanted(sizes, lambda file: Keeper(layers[-1] + 1, partial(keep_for, file)))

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

    def of(self, sentence: int) -> Charts:
        (features, heads), words = self.shape, self.word_counts[sentence]
        kept = self.file.read(slice(sentence, sentence + 1))
        return kept.reshape(heads, features, words, words).swapaxes(0, 1)

    def decode(self, systems: Callable[[Charts], Charts]) -> Iterator[tuple[slice, list[Pairs]]]:
        """Some sentences at a time, with their trees. systems: from charts, those to decode."""

        def decode(sentence: int) -> Pairs:
            scores, words = systems(self.of(sentence)), self.word_counts[sentence]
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
