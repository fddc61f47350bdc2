"""What a method reads: attention between pieces, its pooling into words, and views of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods import on_cpu

Value = TypeVar("Value")


class _cached(cached_property[Value]):
    """Without Python 3.11's one lock for all instances, at which lanes would take turns."""

    def __get__(self, instance: Any, owner: Any = None) -> Value:  # type: ignore[override]
        value = vars(instance)[self.attrname] = self.func(instance)
        return value


def _filled(rows: Sequence[Sequence[int]], filler: int) -> NDArray[np.int64]:
    width = max(map(len, rows))
    return np.array([[*row, *[filler] * (width - len(row))] for row in rows])


@dataclass(frozen=True)
class Layout:
    """Which pieces make up which words, for sentences of like length.

    A word here is any node of the tree, so also punctuation where that is kept. A sentence with
    fewer words or pieces than the longest has zeros in their place.

    members: [sentences, words, pieces], 1 where the word owns the piece.
    lengths: [sentences], each one's number of words.
    """

    members: torch.Tensor
    lengths: NDArray[np.int64]

    @classmethod
    def of(
        cls, owners: Sequence[Sequence[int]], nodes: Sequence[Sequence[int]], device: torch.device
    ) -> "Layout":
        """owners: each piece's token, or -1. nodes: the tokens that are words of the tree."""
        lengths = np.array([len(tokens) for tokens in nodes])
        members = _filled(nodes, -2)[:, :, None] == _filled(owners, -1)[:, None, :]
        return cls(torch.from_numpy(members).to(device, torch.float32, non_blocking=True), lengths)

    @_cached
    def sizes(self) -> torch.Tensor:
        """[sentences, 1, words]: each word's number of pieces."""
        return self.members.sum(-1)[:, None]

    @_cached
    def shares(self) -> torch.Tensor:
        """[sentences, 1, words, pieces]: multiplying by it averages a word's rows."""
        return self.members[:, None] / self.sizes.clamp_min(1)[..., None]

    @_cached
    def word_of(self) -> NDArray[np.int64]:
        """[sentences, pieces]: each piece's word, or -1."""
        owned, words = self.members.max(1)
        return torch.where(owned > 0, words, -1).cpu().numpy()

    @_cached
    def spans(self) -> torch.Tensor:
        """[sentences, 1, words, words]: 1 at [i, j] where the words i to j are a span."""
        real = (self.sizes > 0).float()
        return (real[..., :, None] * real[..., None, :]).triu()


@dataclass(frozen=True)
class Matrices:
    """pieces: [sentences, matrices, pieces, pieces], context included; row i is what i pays.

    pooling: `sum` or `mean`, for the columns of a word's pieces.
    states: [sentences, pieces, width], the hidden states that the layer took in, if asked for.
    """

    pieces: torch.Tensor
    layout: Layout
    pooling: str = "sum"
    states: torch.Tensor | None = None

    def among_all(self, layer: int) -> slice:
        """Where these, as that layer's heads, stand in a row of the heads of all layers."""
        heads = self.pieces.shape[1]
        return slice(layer * heads, (layer + 1) * heads)

    @_cached
    def to_words(self) -> torch.Tensor:
        """[sentences, matrices, pieces, words]: a word's columns summed."""
        columns = self.pieces.flatten(1, 2) @ self.layout.members.mT
        return columns.view(*self.pieces.shape[:3], -1)

    @_cached
    def words(self) -> torch.Tensor:
        """[sentences, matrices, words, words]: a word's rows averaged, context left out."""
        if self.pieces.is_cpu:
            pieces = self.pieces.contiguous().numpy()
            words = torch.from_numpy(
                on_cpu.pooled(pieces, self.layout.word_of, self.layout.lengths)
            )
        else:
            words = self.layout.shares @ self.to_words
        if self.pooling == "mean":
            return words / self.layout.sizes.clamp_min(1)[..., None, :]
        return words


@dataclass
class View:
    """One group's way through the layers, which it must be given in order.

    heads: each head. layers: their mean. rollout: the product of the layers' means so far, each
    averaged with the identity for the residual connection (Mareček and Rosa 2018, section 2).
    """

    name: str
    _rollout: torch.Tensor | None = None

    def step(self, layer: Matrices, heads: Sequence[int]) -> Matrices:
        """The view's matrices at the next layer, of which only these heads count."""
        if len(heads) < layer.pieces.shape[1]:
            layer = replace(layer, pieces=layer.pieces[:, list(heads)])
        if self.name == "heads":
            return layer
        if self.name == "layers":
            return replace(layer, pieces=layer.pieces.mean(1, keepdim=True))

        sentences, _, _, pieces = layer.pieces.shape
        if self._rollout is None:
            self._rollout = torch.eye(pieces, device=layer.pieces.device).repeat(sentences, 1, 1, 1)
        if heads:  # with no head chosen, only the residual connection is left of the layer
            self._rollout = (layer.pieces.mean(1, keepdim=True) @ self._rollout + self._rollout) / 2
        return replace(layer, pieces=self._rollout)
