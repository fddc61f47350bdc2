"""The `probe` strategy: regularised logistic regression on the features of `evidence`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from syntaxlens.recipes.evidence import Candidates, Evidence, Surroundings
from syntaxlens.recipes.features import PROBES, Probe
from syntaxlens.recipes.fitting import Fitting
from syntaxlens.recipes.kept_evidence import KeptEvidence, kept_evidence
from syntaxlens.recipes.scorers import Weights
from syntaxlens.trees import ROOT, Sentence

# Chosen on English development trees. The penalty is on the weights of standardised features,
# against the loss summed over sentences, so it fades as the treebank grows.
PENALTY = 500.0
SENTENCE_PENALTY = 5.0
ITERATIONS = 50


def _gold(sentences: Sequence[Sentence], candidates: Candidates, probe: Probe) -> torch.Tensor:
    """Whether each of the probe's scores is that of a gold span, edge or root."""
    gold = set()
    for index, item in enumerate(sentences):
        if probe.rooted:
            gold |= {(index, dependent, governor) for governor, dependent, _ in item.word_edges()}
            roots = np.equal(item.governors or (), ROOT)[list(item.is_word)]
            gold |= {(index, root, root) for root in np.flatnonzero(roots).tolist()}
        else:
            gold |= {(index, start, end - 1) for start, end, _ in item.word_brackets()}
    cells = zip(*(axis.tolist() for axis in candidates.cells(probe)), strict=True)
    return torch.tensor([cell in gold for cell in cells])


@dataclass(frozen=True)
class _Block:
    """Some sentences, with all that the loss needs of them but the heads' features."""

    sentences: slice
    candidates: Candidates
    of_sentence: Evidence
    gold: torch.Tensor

    @classmethod
    def of(cls, sentences: slice, fitting: Fitting, probe: Probe) -> "_Block":
        group = fitting.encoded[sentences]
        around = Surroundings.of(group, torch.device("cpu"))
        gold = _gold([item.sentence for item in group], around.candidates, probe)
        return cls(sentences, around.candidates, around.of_sentence(), gold)

    def loss(
        self, kept: KeptEvidence, heads: torch.Tensor, sentence: torch.Tensor, probe: Probe
    ) -> torch.Tensor:
        candidates, gold = self.candidates, self.gold
        scores = kept.of(self.sentences).scores(heads, candidates, probe)
        scores = scores + self.of_sentence.scores(sentence, candidates, probe)
        if probe.rooted:
            likelihood = candidates.log_probabilities(scores, probe)[gold]
        else:
            likelihood = candidates.log_probabilities(torch.where(gold, scores, -scores), probe)
        return -likelihood.double().sum()


def _scales(spreads: Evidence, probe: Probe) -> torch.Tensor:
    """For each weight, what makes it one of a standardised feature."""
    pair, root = spreads.pairs[0] + 1e-3, spreads.words[0] + 1e-3
    pair, word = (spread.repeat_interleave(len(probe.outcomes), 0) for spread in (pair, root))
    return 1 / torch.cat([pair, word, word, root] if probe.rooted else [pair, word, word])


def fit_probe(fitting: Fitting) -> Weights:
    probe = PROBES[fitting.kind]
    with kept_evidence(fitting, probe) as kept:
        return _train(kept, fitting, probe)


def _train(kept: KeptEvidence, fitting: Fitting, probe: Probe) -> Weights:
    progress = fitting.progress
    blocks = [_Block.of(sentences, fitting, probe) for sentences in kept.file.blocks()]
    # Measured in these units, every weight has the same penalty, and the search converges fast.
    scales = _scales(kept.spreads, probe) / PENALTY**0.5
    sizes = [scales.numel(), len(probe.features.of_sentence)]

    def weights_of(point: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        heads, sentence = point.split(sizes)
        return heads.view_as(scales) * scales, sentence[:, None] / SENTENCE_PENALTY**0.5

    def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        point = torch.from_numpy(values).float().requires_grad_()
        total, gradient = float(values @ values) / 2, values.copy()
        for block in blocks:
            own = block.loss(kept, *weights_of(point), probe)
            total += own.item()
            gradient += torch.autograd.grad(own, point)[0].numpy()
        return total, gradient

    steps = count(1)
    with torch.enable_grad():
        found = minimize(
            loss,
            np.zeros(sum(sizes)),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": ITERATIONS},
            callback=lambda _: progress("Training the probe", next(steps), ITERATIONS),
        )
    progress("Training the probe", ITERATIONS, ITERATIONS)
    heads, sentence = weights_of(torch.from_numpy(found.x).float())

    # The biases take up the means, so that the weights apply to the features as they come.
    one = Candidates(*torch.zeros(4, 1, dtype=torch.int64))
    outcomes = [*probe.outcomes, *(["root"] if probe.rooted else [])]
    biases = [probe.features.of_sentence.index(f"{outcome}: bias") for outcome in outcomes]
    sentence[biases, 0] -= kept.means.scores(heads, one, probe)
    return Weights(heads.numpy(), sentence[:, 0].numpy())
