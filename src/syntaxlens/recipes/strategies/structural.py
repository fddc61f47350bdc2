"""The `structural` strategy: Hewitt and Manning's (2019) distance probe on hidden states.

It learns a projection in which the squared distance between two words is the number of edges
between them in the gold tree.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch.nn.utils.rnn import pad_sequence

from syntaxlens.methods.decoders.edges import spanning_tree
from syntaxlens.methods.matrices import Matrices
from syntaxlens.models.source import Group
from syntaxlens.reading.capture import Keep, Keeper
from syntaxlens.recipes.feature_file import FeatureFile
from syntaxlens.recipes.fitting import Fitting, Wanted, on_host
from syntaxlens.recipes.parser.file import Design
from syntaxlens.recipes.parser.landmarks import LANDMARKS, landmarks_of
from syntaxlens.recipes.parser.training import seeded, torch_defaults
from syntaxlens.recipes.structural.projection import (
    Projection,
    squared_distances,
    standardised,
    word_states,
)
from syntaxlens.trees import Sentence

Result = TypeVar("Result")

# Chosen on English development trees, for BERT-base and GPT-2.
RANK, BATCH = 128, 20
EPOCHS, FEWEST_STEPS = 10, 300
# Adam's rate is this over the width, so that a step moves the words equally far in every model.
RATE = 0.23

# The centre and the spread of each dimension are those of the words of about so many sentences.
_SAMPLE = 500


@dataclass(frozen=True)
class FittedProjection:
    """held_out: each layer's UUAS on trees that it did not learn from, if there was a choice."""

    layer: int
    projection: Projection
    held_out: dict[int, float]


def tree_distances(sentence: Sentence) -> torch.Tensor:
    """[words, words], in edges. A path may lead through punctuation, or from root to root."""
    nodes = len(sentence.tokens) + 1  # the last stands above the roots, where ROOT points
    edges = np.zeros((nodes, nodes))
    edges[range(nodes - 1), list(sentence.governors or ())] = 1
    words = np.flatnonzero(sentence.is_word)
    distances = shortest_path(edges, directed=False, unweighted=True)
    return torch.from_numpy(distances[np.ix_(words, words)]).float()


@dataclass(frozen=True)
class _Examples:
    """One layer's hidden states, with the gold distances. sentences: those to use."""

    file: FeatureFile
    gold: Sequence[torch.Tensor]
    sentences: Sequence[int]

    def states(self, sentence: int) -> torch.Tensor:
        """[words, width]."""
        kept = torch.from_numpy(self.file.read(slice(sentence, sentence + 1)))
        return kept.view(len(self.gold[sentence]), -1)

    def batches(self) -> Iterator[list[int]]:
        """Every step's sentences, which are of like length."""
        random = np.random.default_rng(0)
        lengths = np.array([len(self.gold[at]) for at in self.sentences])
        count = -(-len(lengths) // BATCH)
        for _ in range(max(EPOCHS, FEWEST_STEPS // count)):
            order = np.argsort(lengths * random.uniform(0.7, 1.4, len(lengths)))
            batches = np.array_split(np.take(self.sentences, order), count)
            yield from (batches[at].tolist() for at in random.permutation(count))


def _kept_states(fitting: Fitting, layers: tuple[int, ...]) -> Wanted:
    (wanted,) = layers

    def keep_for(file: FeatureFile, group: Group) -> Keep:
        def keep(layer: int, heads: Matrices) -> None:
            if layer == wanted:
                for item, states in zip(group, on_host(word_states(heads)), strict=True):
                    file.write(fitting.place_of(item), states[: len(item.nodes)])

        return keep

    sizes = [words * fitting.source.width for words in fitting.word_counts]
    return Wanted(sizes, lambda file: Keeper(wanted + 1, partial(keep_for, file), states=True))


def _centre_and_spread(examples: _Examples) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean and the standard deviation, with each dimension's outer hundredths drawn in."""
    sample = examples.sentences[:: 1 + len(examples.sentences) // _SAMPLE]
    states = torch.cat([examples.states(at) for at in sample])
    low, high = torch.from_numpy(np.quantile(states.numpy(), [0.01, 0.99], axis=0)).float()
    inner = states.clamp(low, high)
    spread = inner.std(0)
    return inner.mean(0), spread.clamp_min(max(0.1 * float(spread.median()), 1e-6))


def _loss(points: torch.Tensor, gold: Sequence[torch.Tensor]) -> torch.Tensor:
    """The mean over sentences of the mean absolute error over their pairs of words."""
    distances = squared_distances(points)
    wanted, weights = torch.zeros(2, *distances.shape)
    for row, own in enumerate(gold):
        words = len(own)
        wanted[row, :words, :words], weights[row, :words, :words] = own, 1 / words**2
    loss: torch.Tensor = ((distances - wanted).abs() * weights).sum() / len(gold)
    return loss


def _train(examples: _Examples, progress: Callable[[int, int], None]) -> Projection:
    plan = list(examples.batches())
    with seeded():
        centre, spread = _centre_and_spread(examples)
        width, rank = len(centre), min(RANK, len(centre))
        # Words begin about one edge apart.
        matrix = (torch.randn(width, rank) / (2 * width * rank) ** 0.5).requires_grad_()
        optimiser = torch.optim.Adam([matrix], fused=True)
        for step, batch in enumerate(plan):
            states = pad_sequence([examples.states(at) for at in batch], batch_first=True)
            points = standardised(states, centre, spread) @ matrix
            optimiser.param_groups[0]["lr"] = RATE / width * (1 - step / len(plan))
            optimiser.zero_grad()
            _loss(points, [examples.gold[at] for at in batch]).backward()
            optimiser.step()
            progress(step + 1, len(plan))
    return Projection(centre, spread, matrix.detach(), torch.zeros(LANDMARKS))


def _uuas(projection: Projection, examples: _Examples) -> float:
    right = edges = 0
    for at in examples.sentences:
        gold, nearness = examples.gold[at].numpy(), -projection.distances(examples.states(at)[None])
        tree = spanning_tree(nearness[None].numpy(), np.array([len(gold)]))[0, 0, 1:]
        right += int(np.count_nonzero(gold[tree[:, 0], tree[:, 1]] == 1))
        edges += int(np.count_nonzero(gold == 1)) // 2
    return 100 * right / max(edges, 1)


def _held_out_uuas(examples: _Examples, progress: Callable[[int, int], None]) -> float:
    """A fifth is held out, in runs, as neighbours share words and would flatter each other."""
    runs = np.array_split(np.array(examples.sentences), min(20, len(examples.sentences)))
    unseen = np.concatenate(runs[4::5]).tolist()
    seen = sorted(set(examples.sentences) - set(unseen))
    projection = _train(replace(examples, sentences=seen), progress)
    return _uuas(projection, replace(examples, sentences=unseen))


@torch_defaults()
def fit_structural(fitting: Fitting) -> FittedProjection:
    """At the fitting's one layer, or at that of several which does best on held-out trees."""
    source, gold = fitting.source, [tree_distances(item) for item in fitting.sentences]

    def use(own: Fitting, label: str, work: Callable[..., Result]) -> Result:
        with own.kept(partial(_kept_states, fitting)) as file:
            return work(_Examples(file, gold, range(len(gold))), partial(own.progress, label))

    held_out: dict[int, float] = {}
    if len(fitting.layers) == 1:
        layer, projection = fitting.layers[0], use(fitting, "Training the probe", _train)
    else:
        with fitting.each_layer() as fittings:
            held_out = {at: use(own, "Trying it", _held_out_uuas) for at, own in fittings.items()}
            layer = max(held_out, key=held_out.__getitem__)
            projection = use(fittings[layer], "Training the probe", _train)
    design = Design((), (layer,), source.heads, source.width, (), ())
    landmarks = landmarks_of(source, design, projection.spread)
    return FittedProjection(layer, replace(projection, landmarks=landmarks), held_out)
