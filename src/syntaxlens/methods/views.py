"""Views: which matrices are read from a layer's heads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from syntaxlens.methods.matrices import Matrices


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
