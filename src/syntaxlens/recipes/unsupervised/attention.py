"""Every head's attention for the text, kept on disk while heads are chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import torch

from syntaxlens.methods.cohesion import cohesion_scores
from syntaxlens.methods.matrices import Matrices
from syntaxlens.models.source import Group
from syntaxlens.recipes.feature_file import FeatureFile
from syntaxlens.recipes.fitting import Charts, Fitting, KeptCharts, Wanted, on_host
from syntaxlens.trees import Pairs

_ATTENTION, _COHESION = 0, 1


@dataclass(frozen=True)
class KeptAttention:
    """Heads are numbered in a row, through all the layers that are read."""

    charts: KeptCharts

    @classmethod
    def of(cls, fitting: Fitting, file: FeatureFile) -> "KeptAttention":
        """file: filled with the `wanted_attention`."""
        return cls(KeptCharts(file, fitting.kind, (2, fitting.all_heads), fitting.word_counts))

    @property
    def heads(self) -> int:
        return self.charts.shape[1]

    @property
    def word_counts(self) -> Sequence[int]:
        return self.charts.word_counts

    @cached_property
    def words(self) -> int:
        return sum(self.word_counts)

    def attention(self, sentence: int) -> Charts:
        """[heads, words, words]."""
        found: Charts = self.charts.of(sentence)[_ATTENTION]
        return found

    def cohesion(self, sentence: int) -> Charts:
        """[heads, first word, last word]: the `sharp cohesion` of each span."""
        found: Charts = self.charts.of(sentence)[_COHESION]
        return found

    def span_trees(self) -> Iterator[Pairs]:
        """For each sentence, every head's binary tree."""
        return replace(self.charts, kind="constituency").trees(lambda own: own[_COHESION])

    def edge_trees(self, heads: Sequence[int]) -> Iterator[Pairs]:
        """For each sentence, these heads' projective trees, whose direction means nothing."""

        def both_ways(own: Charts) -> Charts:
            links = strengths(own[_ATTENTION, list(heads)])
            return links + links.swapaxes(1, 2)

        return replace(self.charts, kind="dependency").trees(both_ways)


def strengths(attention: Charts) -> Charts:
    """[..., words, words]: the square root of the attention to other words, as in `to governor`."""
    roots: Charts = attention**0.5
    words = range(attention.shape[-1])
    roots[..., words, words] = 0
    return roots


def wanted_attention(fitting: Fitting) -> Wanted:
    def extract(group: Group, heads: Matrices) -> list[Charts]:
        both = on_host(torch.stack([heads.words, cohesion_scores(heads, squared=True)], 2))
        sizes = (len(item.nodes) for item in group)
        return [own[..., :words, :words] for own, words in zip(both, sizes, strict=True)]

    per_head = [2 * words * words for words in fitting.word_counts]
    return fitting.wanted_features(per_head, lambda group: partial(extract, group), fitting.layers)
