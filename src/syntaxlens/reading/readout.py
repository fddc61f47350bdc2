"""From settings to the reader that turns a view's matrices into trees."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method
from syntaxlens.methods.table import METHODS
from syntaxlens.methods.views import View
from syntaxlens.models.source import Framing, Group, Source
from syntaxlens.reading.engine import Host, Reader
from syntaxlens.reading.settings import Settings
from syntaxlens.trees import Form, Head, Pairs


class Readout(Reader[Pairs], Protocol):
    """A reader whose result is a sentence's trees, [variants, heads, nodes, 2].

    The first variant is the result; a second, if there is one, is the same without the bias.
    """

    @property
    def settings(self) -> Settings: ...

    @property
    def form(self) -> Form: ...

    @property
    def heads(self) -> tuple[Head | None, ...]:
        """The matrix behind each tree, or None for a tree made from several."""


def check_finite(scores: NDArray[Any]) -> None:
    if not np.isfinite(scores.sum()):
        raise SyntaxlensError("the attention holds NaN or infinity; check the model's weights")


def framing_of(settings: Settings) -> Framing:
    return Framing(settings.punctuation, bool(settings.special_tokens), settings.prefix)


@dataclass(frozen=True)
class Choice:
    """The matrices of a view that some settings pick.

    counted: for each layer up to the last needed, the heads that count in it.
    matrices: those that are read.
    """

    view: str
    counted: tuple[tuple[int, ...], ...]
    matrices: tuple[Head, ...]

    @classmethod
    def of(
        cls, source: Source, view: str, heads: Sequence[Head], layers: Sequence[int]
    ) -> "Choice":
        for head in (*heads, *(Head(layer, None) for layer in layers)):
            if head.layer >= source.layers or (head.head or 0) >= source.heads:
                raise SyntaxlensError(
                    f"there is no {'' if head.head is None else 'head '}{head}: this model has "
                    f"layers 0 to {source.layers - 1} and heads 0 to {source.heads - 1}"
                )
        if source.view not in ("heads", view) or (source.view != "heads" and heads):
            raise SyntaxlensError(
                f"these matrices hold the {source.view} view alone; use --view {source.view} "
                "without --heads"
            )
        counted = [
            tuple(h for h in range(source.heads) if not heads or Head(layer, h) in heads)
            for layer in range(source.layers)
        ]
        matrices = tuple(
            Head(layer, head)
            for layer in layers or range(source.layers)
            if counted[layer] or (view == "rollout" and any(counted[:layer]))
            for head in (counted[layer] if view == "heads" else (None,))
        )
        read = {matrix.layer for matrix in matrices}
        for head in heads:
            if head.layer not in (range(max(read, default=-1) + 1) if view == "rollout" else read):
                raise SyntaxlensError(f"head {head} is not in the chosen layers; leave one out")
        # A saved rollout is read as it is: the mean of one matrix is that matrix.
        applied = view if source.view == "heads" else "layers"
        return cls(applied, tuple(counted[: matrices[-1].layer + 1]), matrices)

    def step(self, view: View, layer: int, heads: Matrices) -> Matrices | None:
        """The chosen matrices of this layer, if it has any."""
        wanted = any(matrix.layer == layer for matrix in self.matrices)
        if not wanted and self.view != "rollout":
            return None
        matrices = view.step(heads, self.counted[layer])
        return matrices if wanted else None


@dataclass(frozen=True)
class MethodReadout:
    """A tree for each chosen matrix, or with `combine` one from the sum of their scores."""

    settings: Settings
    method: Method
    choice: Choice
    combine: bool = False

    @classmethod
    def of(
        cls, source: Source, settings: Settings, method: Method | None = None, combine: bool = False
    ) -> "MethodReadout":
        """method: a user's own, in place of the table's."""
        if method is None:
            entry = METHODS[settings.method]
            method = entry.build(*(getattr(settings, name) for name in entry.options))
        choice = Choice.of(source, settings.view, settings.heads, settings.layers)
        return cls(settings, method, choice, combine)

    @property
    def form(self) -> Form:
        return self.method.form

    @property
    def heads(self) -> tuple[Head | None, ...]:
        return (None,) if self.combine else self.choice.matrices

    @property
    def depth(self) -> int:
        return len(self.choice.counted)

    def start(self, group: Group, host: Host) -> "_MethodReading":
        lengths = np.array([len(item.nodes) for item in group])
        return _MethodReading(self, lengths, host, View(self.choice.view))


@dataclass
class _MethodReading:
    readout: MethodReadout
    lengths: NDArray[np.int64]
    host: Host
    view: View
    total: torch.Tensor | None = None
    trees: list[Future[Pairs]] = field(default_factory=list)

    def feed(self, layer: int, heads: Matrices) -> None:
        readout = self.readout
        matrices = readout.choice.step(self.view, layer, heads)
        if matrices is None:
            return
        if matrices.pooling != readout.settings.pooling:
            matrices = replace(matrices, pooling=readout.settings.pooling)
        scores = readout.method.score(matrices)
        if readout.combine:
            scores = scores.sum(1, keepdim=True)
            self.total = scores = scores if self.total is None else self.total + scores
        if not readout.combine or layer + 1 == readout.depth:
            self.trees.append(self.host.submit(self._decode, scores))

    def _decode(self, scores: NDArray[Any]) -> Pairs:
        check_finite(scores)
        method = self.readout.method
        decoders = [method.decode, method.control] if method.control else [method.decode]
        return np.stack([decode(scores, self.lengths) for decode in decoders], axis=1)

    def finish(self) -> list[Pairs]:
        trees = np.concatenate([layer.result() for layer in self.trees], axis=2)
        return [trees[index, :, :, :length] for index, length in enumerate(self.lengths)]
