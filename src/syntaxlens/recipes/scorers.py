"""A recipe as a readout: its weighted features, added up layer by layer, then one decoder."""

from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.cohesion import cohesion_scores, end_to_end
from syntaxlens.methods.decoders.spans import largest_sum
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.projective import projective_tree, to_dependent, to_governor
from syntaxlens.models.source import Group
from syntaxlens.reading.engine import Host
from syntaxlens.reading.readout import check_finite
from syntaxlens.reading.settings import Settings
from syntaxlens.recipes.evidence import Surroundings
from syntaxlens.recipes.features import PROBES, SUMMED
from syntaxlens.recipes.file import Recipe, known_features
from syntaxlens.trees import Form, Head, Kind, Pairs

DECODERS = {"constituency": largest_sum, "dependency": projective_tree}
_CHARTS = {
    "cohesion": cohesion_scores,
    "end to end": end_to_end,
    "to governor": to_governor,
    "to dependent": to_dependent,
}


def charts(heads: Matrices, kind: Kind) -> torch.Tensor:
    """[sentences, features, heads, words, words]: the scores that a choice of heads adds up."""
    return torch.stack([_CHARTS[name](heads) for name in SUMMED[kind]], 1)


def surroundings(group: Group, device: torch.device) -> Surroundings:
    return Surroundings.of([item.owners for item in group], [item.nodes for item in group], device)


@dataclass(frozen=True)
class RecipeReadout:
    settings: Settings
    recipe: Recipe

    heads: tuple[Head | None, ...] = (None,)

    @property
    def form(self) -> Form:
        return self.recipe.form

    @property
    def description(self) -> str:
        recipe = self.recipe
        return (
            f"the {recipe.strategy} recipe fitted on {recipe.fitted_on.name} "
            f"(gold data used: {recipe.supervision})"
        )

    @cached_property
    def depth(self) -> int:
        return 1 + max(head.layer for head, weights in self.recipe.heads.items() if any(weights))

    @cached_property
    def weights(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Those of the heads [layers, features, heads], and of the sentence [features, 1]."""
        recipe = self.recipe
        of_heads, of_sentence = known_features(recipe.kind, recipe.strategy)
        rows = [of_heads.index(name) for name in recipe.features]
        table = np.zeros((recipe.model.layers, len(of_heads), recipe.model.heads), np.float32)
        for head, weights in recipe.heads.items():
            table[head.layer, rows, head.head] = weights
        sentence = [[recipe.sentence.get(name, 0.0)] for name in of_sentence]
        return torch.from_numpy(table), torch.tensor(sentence)

    def start(self, group: Group, host: Host) -> "_Reading":
        reading = _ProbeReading if self.recipe.strategy == "probe" else _Reading
        return reading(self, group, host)


@dataclass
class _Reading:
    """The weighted sum of some heads' charts."""

    readout: RecipeReadout
    group: Group
    host: Host
    total: torch.Tensor = field(init=False, default_factory=lambda: torch.zeros(()))
    trees: Future[Pairs] = field(init=False)

    def feed(self, layer: int, heads: Matrices) -> None:
        weights = self.readout.weights[0][layer]
        used = weights.any(0).nonzero().flatten().tolist()
        if used:
            if len(used) < weights.shape[1]:
                heads = replace(heads, pieces=heads.pieces[:, used])
            weights = weights[:, used].to(heads.pieces.device, non_blocking=True)
            self.total = self.total + self._scores(heads, weights)
        if layer + 1 == self.readout.depth:
            self.trees = self.host.submit(self._decode, self._chart()[:, None])

    def _scores(self, heads: Matrices, weights: torch.Tensor) -> torch.Tensor:
        return torch.einsum("sfhij,fh->sij", charts(heads, self.readout.recipe.kind), weights)

    def _chart(self) -> torch.Tensor:
        return self.total

    def _decode(self, scores: NDArray[np.float32]) -> Pairs:
        check_finite(scores)
        lengths = np.array([len(item.nodes) for item in self.group])
        return DECODERS[self.readout.recipe.kind](scores, lengths)

    def finish(self) -> list[Pairs]:
        trees = zip(self.trees.result(), self.group, strict=True)
        return [tree[None, :, : len(item.nodes)] for tree, item in trees]


@dataclass
class _ProbeReading(_Reading):
    """Decoded on probabilities, so the tree has the most spans or edges right in expectation."""

    around: Surroundings = field(init=False)

    def feed(self, layer: int, heads: Matrices) -> None:
        if layer == 0:
            self.around = surroundings(self.group, heads.pieces.device)
        super().feed(layer, heads)

    def _scores(self, heads: Matrices, weights: torch.Tensor) -> torch.Tensor:
        probe = PROBES[self.readout.recipe.kind]
        return self.around.of_heads(heads, probe).scores(weights, self.around.candidates, probe)

    def _chart(self) -> torch.Tensor:
        probe, candidates = PROBES[self.readout.recipe.kind], self.around.candidates
        weights = self.readout.weights[1].to(self.total.device, non_blocking=True)
        scores = self.total + self.around.of_sentence().scores(weights, candidates, probe)
        words = max(len(item.nodes) for item in self.group)
        chart = scores.new_zeros(len(self.group), words, words)
        chart[candidates.cells(probe)] = candidates.log_probabilities(scores, probe).exp()
        return chart
