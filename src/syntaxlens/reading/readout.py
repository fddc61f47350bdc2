"""Readers that make trees. Mostly a scorer gives charts, charts add up, and a decoder runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Decoder
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.models.source import Group
from syntaxlens.reading.engine import Host, Reading
from syntaxlens.reading.recipe_info import RecipeInfo
from syntaxlens.reading.settings import Settings
from syntaxlens.trees import Form, Pairs, Place, Sentence


def parsed_at_each_place(result: Sentence | Sequence[Sentence]) -> Sequence[Sentence]:
    """A parser's result for one sentence."""
    return (result,) if isinstance(result, Sentence) else result


def check_finite(scores: NDArray[Any]) -> None:
    if not np.isfinite(scores.sum()):
        raise SyntaxlensError("the attention holds NaN or infinity; check the model's weights")


class ChartScorer(ABC):
    """Gives the charts of one group of sentences: a score for each span, gap or edge."""

    @abstractmethod
    def charts(self, layer: int, heads: Matrices) -> torch.Tensor | None:
        """[sentences, matrices, ...] from the next layer, if it has any."""

    def finish(self, total: torch.Tensor) -> torch.Tensor:
        """What to decode, where all charts were added up."""
        return total


@dataclass(frozen=True)
class Readout(ABC):
    """A reader whose result is a sentence's trees, [variants, places, nodes, 2].

    places: where each tree is read.
    labelled: whether it is a parser's, whose result is instead the sentence with its tree, or a
        tuple with one such for each place.
    """

    settings: Settings
    form: Form
    places: tuple[Place, ...]
    depth: int
    parallel: bool = field(default=True, kw_only=True)
    states: bool = field(default=False, kw_only=True)
    labelled: bool = field(default=False, kw_only=True)
    recipe_info: RecipeInfo | None = field(default=None, kw_only=True)

    @property
    def variants(self) -> tuple[Variant, ...]:
        return (AS_SET,)

    @property
    def needs_spacing(self) -> bool:
        """A parser has learnt to do without the text's own spaces where they are unknown."""
        return self.settings.spacing == "original" and not self.labelled

    @abstractmethod
    def start(self, group: Group, host: Host) -> Reading[Any]: ...

    def warn_of_overlap(self, sentences: Sequence[Sentence]) -> str:
        """Warn if it was fitted on some of these sentences, and give a caveat that says so."""
        return ""


@dataclass(frozen=True)
class ChartReadout(Readout):
    """With one place that names no layer, all charts are added up.

    scorer: makes the scorer of a group, on a device.
    """

    scorer: Callable[[Group, torch.device], ChartScorer]
    decoders: Mapping[Variant, Decoder]

    @property
    def variants(self) -> tuple[Variant, ...]:
        return tuple(self.decoders)

    def start(self, group: Group, host: Host) -> "_TreeReading":
        lengths = np.array([len(item.nodes) for item in group])
        return _TreeReading(self, self.scorer(group, host.device), lengths, host)


@dataclass
class _TreeReading:
    readout: ChartReadout
    scorer: ChartScorer
    lengths: NDArray[np.int64]
    host: Host
    total: torch.Tensor = field(default_factory=lambda: torch.zeros(()))
    trees: list[Future[Pairs]] = field(default_factory=list)

    def feed(self, layer: int, heads: Matrices) -> None:
        charts = self.scorer.charts(layer, heads)
        if self.readout.places == (Place(),):
            if charts is not None:
                self.total = self.total + charts.sum(1, keepdim=True)
            charts = self.scorer.finish(self.total) if layer + 1 == self.readout.depth else None
        if charts is not None:
            self.trees.append(self.host.submit(self._decode, charts))

    def _decode(self, charts: NDArray[np.float32]) -> Pairs:
        check_finite(charts)
        decoders = self.readout.decoders.values()
        return np.stack([decode(charts, self.lengths) for decode in decoders], 1)

    def finish(self) -> list[Pairs]:
        trees = np.concatenate([layer.result() for layer in self.trees], axis=2)
        return [trees[index, :, :, :length] for index, length in enumerate(self.lengths)]
