"""A recipe's weights applied to attention, as charts that add up over heads and layers."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.cohesion import cohesion_scores, end_to_end
from syntaxlens.methods.decoders.eisner import projective_tree
from syntaxlens.methods.decoders.spans import largest_sum
from syntaxlens.methods.edges import to_dependent, to_governor
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Decoder
from syntaxlens.models.source import Group
from syntaxlens.reading.readout import ChartScorer
from syntaxlens.recipes.evidence import Surroundings
from syntaxlens.recipes.features import PROBES, SUMMED
from syntaxlens.trees import Kind, Pairs

DECODERS: dict[Kind, Decoder] = {"constituency": largest_sum, "dependency": projective_tree}

_CHARTS = {"cohesion": cohesion_scores, "end to end": end_to_end}
_CHARTS |= {"to governor": to_governor, "to dependent": to_dependent}


def best_tree(kind: Kind, chart: NDArray[np.float32]) -> Pairs:
    """[words, 2], from one sentence's chart."""
    tree: Pairs = DECODERS[kind](chart[None, None], np.array([len(chart)]))[0, 0]
    return tree


def head_charts(heads: Matrices, kind: Kind) -> torch.Tensor:
    """[sentences, features, heads, words, words]: the scores that a choice of heads adds up."""
    return torch.stack([_CHARTS[name](heads) for name in SUMMED[kind].of_heads], 1)


@dataclass(frozen=True)
class Weights:
    """heads: [features, heads], with the heads of all layers in a row. sentence: [features].

    agreement: of heads that were chosen without gold trees, beyond position.
    """

    heads: NDArray[np.float32]
    sentence: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))
    agreement: float | None = None


class SummedCharts(ChartScorer):
    """The weighted sum of some heads' charts."""

    def __init__(self, kind: Kind, weights: Weights, group: Group, device: torch.device) -> None:
        self.kind, self.weights, self.device = kind, weights, device

    def charts(self, layer: int, heads: Matrices) -> torch.Tensor | None:
        weights = torch.from_numpy(self.weights.heads[:, heads.among_all(layer)])
        used = weights.any(0).nonzero().flatten().tolist()
        if not used:
            return None
        if len(used) < weights.shape[1]:
            heads = replace(heads, pieces=heads.pieces[:, used])
        return self.weigh(heads, weights[:, used].to(self.device, non_blocking=True))[:, None]

    def weigh(self, heads: Matrices, weights: torch.Tensor) -> torch.Tensor:
        """[sentences, words, words]."""
        return torch.einsum("sfhij,fh->sij", head_charts(heads, self.kind), weights)


class SharpCharts(SummedCharts):
    """With one more feature, the last: the cohesion of the squared attention."""

    def weigh(self, heads: Matrices, weights: torch.Tensor) -> torch.Tensor:
        sharp = torch.einsum("shij,h->sij", cohesion_scores(heads, squared=True), weights[-1])
        return super().weigh(heads, weights[:-1]) + sharp


class ProbeCharts(SummedCharts):
    """Decoded on probabilities, so the tree has the most spans or edges right in expectation."""

    def __init__(self, kind: Kind, weights: Weights, group: Group, device: torch.device) -> None:
        super().__init__(kind, weights, group, device)
        self.probe, self.around = PROBES[kind], Surroundings.of(group, device)
        self.candidates = self.around.candidates
        self.cells = self.candidates.cells(self.probe)
        words = max(len(item.nodes) for item in group)
        self.shape = len(group), words, words

    def weigh(self, heads: Matrices, weights: torch.Tensor) -> torch.Tensor:
        evidence = self.around.of_heads(heads, self.probe)
        return self._chart(evidence.scores(weights, self.candidates, self.probe))

    def finish(self, total: torch.Tensor) -> torch.Tensor:
        weights = torch.from_numpy(self.weights.sentence[:, None]).to(self.device)
        scores = self.around.of_sentence().scores(weights, self.candidates, self.probe)
        scores += total[:, 0][self.cells]
        return self._chart(self.candidates.log_probabilities(scores, self.probe).exp())[:, None]

    def _chart(self, scores: torch.Tensor) -> torch.Tensor:
        return scores.new_zeros(self.shape).index_put_(self.cells, scores)
