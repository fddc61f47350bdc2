"""A structural probe at work: hidden states in, distances between words out."""

from dataclasses import dataclass
from functools import lru_cache

import safetensors.torch
import torch
from safetensors import SafetensorError

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.methods.matrices import Matrices
from syntaxlens.models.source import Group
from syntaxlens.reading.readout import ChartScorer
from syntaxlens.recipes.weights_file import MARK

# A word's value in one dimension counts up to so many spreads from the centre. This is part of the
# recipe's format. Causal models give a few words values far beyond all others.
FARTHEST = 8.0


def word_states(heads: Matrices) -> torch.Tensor:
    """[sentences, words, width]: the mean of each word's pieces."""
    assert heads.states is not None
    return heads.layout.shares[:, 0] @ heads.states


def standardised(states: torch.Tensor, centre: torch.Tensor, spread: torch.Tensor) -> torch.Tensor:
    return ((states - centre) / spread).clamp_(-FARTHEST, FARTHEST)


def squared_distances(points: torch.Tensor) -> torch.Tensor:
    """[sentences, words, words] from [sentences, words, rank]."""
    products = points @ points.mT
    squares = products.diagonal(0, 1, 2)
    return squares[:, :, None] + squares[:, None] - 2 * products


@dataclass(frozen=True)
class Projection:
    """centre, spread: [width]. matrix: [width, rank]. landmarks: as a parser's."""

    centre: torch.Tensor
    spread: torch.Tensor
    matrix: torch.Tensor
    landmarks: torch.Tensor

    def distances(self, states: torch.Tensor) -> torch.Tensor:
        """[sentences, words, words]: its estimate of the number of edges between two words."""
        return squared_distances(standardised(states, self.centre, self.spread) @ self.matrix)

    def saved(self) -> bytes:
        weights = {name: values.contiguous() for name, values in vars(self).items()}
        return safetensors.torch.save(weights, MARK)


@lru_cache(maxsize=128)
def projection_of(weights: bytes, device: torch.device) -> Projection:
    try:
        saved = safetensors.torch.load(weights)
        return Projection(**{name: values.to(device) for name, values in saved.items()})
    except (SafetensorError, TypeError) as error:
        problem = f"this probe's weights do not match its recipe ({first_line(error)})"
        raise SyntaxlensError(f"{problem}; run fit again") from error


class NearnessCharts(ChartScorer):
    """The distances negated, so that the tree with the largest sum is the minimum spanning tree."""

    def __init__(self, layer: int, weights: bytes, group: Group, device: torch.device) -> None:
        self.layer, self.projection = layer, projection_of(weights, device)

    def charts(self, layer: int, heads: Matrices) -> torch.Tensor | None:
        if layer != self.layer:
            return None
        return -self.projection.distances(word_states(heads))[:, None]
