"""What a strategy is given: the sentences, and one pass of the model to gather what it needs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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
from syntaxlens.recipes.features import SUMMED
from syntaxlens.recipes.scorers import DECODERS, head_charts
from syntaxlens.trees import Kind, Pairs, Progress, Sentence, counter

# A sentence's scores: [features, heads, words, words], or for a decoder [systems, words, words].
Charts = NDArray[np.float32]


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

    def read(self, keep_for: Callable[[Group], Keep]) -> None:
        """Layers are counted among those that attend, so that `all_heads` has no gaps."""
        numbers = self.source.attention_layers

        def counting(group: Group) -> Keep:
            keep = keep_for(group)
            return lambda layer, heads: keep(numbers.index(layer), heads)

        advance = counter(self.progress, "Reading attention", len(self.encoded))
        advance(0)
        keeper = Keeper(self.source.layers, counting)
        read(self.source, self.encoded, [keeper], self.batch_size, advance)

    def charts(self) -> list[Charts]:
        """Each sentence's `head_charts`, with the heads of all layers in a row."""
        shape = len(SUMMED[self.kind].of_heads), self.all_heads
        sizes = {id(item): len(item.nodes) for item in self.encoded}
        kept = {key: np.empty((*shape, words, words), np.float32) for key, words in sizes.items()}

        def keep(group: Group, layer: int, heads: Matrices) -> None:
            for item, own in zip(group, on_host(head_charts(heads, self.kind)), strict=True):
                words = len(item.nodes)
                kept[id(item)][:, heads.among_all(layer)] = own[..., :words, :words]

        self.read(lambda group: partial(keep, group))
        return list(kept.values())

    def decode(self, charts: Sequence[Charts], systems: Callable[[Charts], Charts]) -> list[Pairs]:
        """systems: from a sentence's charts, those to decode; made only when it is its turn."""

        def decode(own: Charts) -> Pairs:
            scores = systems(own)
            trees: Pairs = DECODERS[self.kind](scores[None], np.array(scores.shape[-1:]))[0]
            return trees

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            return list(threads.map(decode, charts))


def weighted_sum(charts: Charts, weights: Charts) -> Charts:
    used = weights != 0
    total: Charts = (weights[used][:, None, None] * charts[used]).sum(0)
    return total
