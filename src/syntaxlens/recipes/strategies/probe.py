"""The `probe` strategy: regularised logistic regression on the features of `evidence`."""

from collections.abc import Sequence
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from syntaxlens.methods.matrices import Matrices
from syntaxlens.models.source import Group
from syntaxlens.reading.capture import Keep
from syntaxlens.recipes.evidence import Candidates, Evidence, Surroundings
from syntaxlens.recipes.features import PROBES, WORD_FEATURES, Probe
from syntaxlens.recipes.fitting import Fitting, on_host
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


def _standardise(evidence: Evidence, probe: Probe) -> tuple[Evidence, torch.Tensor]:
    """Centre the features in place. Gives their means as one row, and each weight's scale."""
    means, spreads = [], []
    for features in (evidence.pairs, evidence.words):
        means.append(features.mean(0, keepdim=True))
        features -= means[-1]
        squares = sum(part.square().sum(0) for part in features.split(1024))
        spreads.append(torch.as_tensor(squares / len(features)).sqrt() + 1e-3)
    pair, word = (spread.repeat_interleave(len(probe.outcomes), 0) for spread in spreads)
    scales = torch.cat([pair, word, word, spreads[1]] if probe.rooted else [pair, word, word])
    return Evidence(means[0], means[1]), 1 / scales


def _gather(fitting: Fitting, probe: Probe) -> Evidence:
    """The features from all heads, for all sentences in a row."""

    def rows_of(sizes: NDArray[np.int64]) -> dict[int, NDArray[np.int64]]:
        parts = np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1])
        return dict(zip(map(id, fitting.encoded), parts, strict=True))

    word_counts = np.array([len(item.nodes) for item in fitting.encoded])
    pair_counts = word_counts * (word_counts - 1) // 2
    pairs = np.empty((pair_counts.sum(), len(probe.pair_features), fitting.all_heads), np.float32)
    words = np.empty((word_counts.sum(), len(WORD_FEATURES), fitting.all_heads), np.float32)
    pair_rows, word_rows = rows_of(pair_counts), rows_of(word_counts)

    def keep_for(group: Group) -> Keep:
        around = Surroundings.of(group, fitting.source.device)
        own_pairs = np.concatenate([pair_rows[id(item)] for item in group])
        own_words = np.concatenate([word_rows[id(item)] for item in group])

        def keep(layer: int, heads: Matrices) -> None:
            evidence = around.of_heads(heads, probe)
            pairs[own_pairs, :, heads.among_all(layer)] = on_host(evidence.pairs)
            words[own_words, :, heads.among_all(layer)] = on_host(evidence.words)

        return keep

    fitting.read(keep_for)
    return Evidence(torch.from_numpy(pairs), torch.from_numpy(words))


def fit_probe(fitting: Fitting) -> Weights:
    probe, progress = PROBES[fitting.kind], fitting.progress
    around = Surroundings.of(fitting.encoded, torch.device("cpu"))
    of_heads, of_sentence = _gather(fitting, probe), around.of_sentence()
    candidates = around.candidates
    gold = _gold(fitting.sentences, candidates, probe)
    means, scales = _standardise(of_heads, probe)
    # Measured in these units, every weight has the same penalty, and the search converges fast.
    scales /= PENALTY**0.5
    sizes = [scales.numel(), len(probe.features.of_sentence)]

    def weights_of(point: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        heads, sentence = point.split(sizes)
        return heads.view_as(scales) * scales, sentence[:, None] / SENTENCE_PENALTY**0.5

    def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        point = torch.from_numpy(values).float().requires_grad_()
        heads, sentence = weights_of(point)
        scores = of_heads.scores(heads, candidates, probe)
        scores = scores + of_sentence.scores(sentence, candidates, probe)
        if probe.rooted:
            likelihood = candidates.log_probabilities(scores, probe)[gold]
        else:
            likelihood = candidates.log_probabilities(torch.where(gold, scores, -scores), probe)
        total = point.square().sum() / 2 - likelihood.double().sum()
        return total.item(), torch.autograd.grad(total, point)[0].double().numpy()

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
    sentence[biases, 0] -= means.scores(heads, one, probe)
    return Weights(heads.numpy(), sentence[:, 0].numpy())
