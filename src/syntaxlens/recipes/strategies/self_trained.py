"""The `self-trained` strategy: a network learns the heads' trees, and then improves on them.

The network is the student. It cannot follow the heads' chance errors from the little that it is
shown, so its own beliefs are better, and they join the heads' charts in the next round's targets.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel

from syntaxlens.errors import warn
from syntaxlens.recipes.fitting import Charts, Fitting
from syntaxlens.recipes.parser.file import Design
from syntaxlens.recipes.parser.landmarks import landmarks_of
from syntaxlens.recipes.parser.network import ParserNetwork
from syntaxlens.recipes.parser.signals import KeptSignals, wanted_signals
from syntaxlens.recipes.parser.training import (
    BATCH_TOKENS,
    RATE,
    Lessons,
    Optimiser,
    seeded,
    standardise,
    torch_defaults,
)
from syntaxlens.recipes.unsupervised.attention import KeptAttention, wanted_attention
from syntaxlens.recipes.unsupervised.student import PROBABILITIES, beliefs, beliefs_of
from syntaxlens.recipes.unsupervised.teacher import Teacher
from syntaxlens.trees import Kind, counter

# All were chosen on the development trees that docs/unsupervised.md names. With many more steps
# the student learns the heads' errors too, so more text makes the steps larger and not more.
ROUNDS, MOST_EPOCHS_IN_A_ROUND = 4, 4
STEPS_IN_A_ROUND: dict[Kind, int] = {"constituency": 45, "dependency": 90}
# What the heads' chart plus the student's probabilities are multiplied by, as a target's scores.
SHARPNESS = 8.0

# From fewer words a student learns less than its heads know.
FEWEST_WORDS = 4000

# The batches of one step.
Step = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Student:
    """taught_by: the heads, in a row through the layers that were read. agreement: theirs."""

    network: ParserNetwork
    taught_by: tuple[int, ...]
    agreement: float


@torch_defaults()
def self_trained(fitting: Fitting, design: Design) -> Student:
    if (words := sum(fitting.word_counts)) < FEWEST_WORDS:
        problem = f"{words} words are few to train a network on"
        warn(f"{problem}; give {FEWEST_WORDS} or more, or use the strategy label-free")
    wanted = wanted_attention(fitting), wanted_signals(fitting, design)
    with fitting.kept_together(*wanted) as (attention, signals), seeded():
        teacher = Teacher.of(fitting.kind, KeptAttention.of(fitting, attention), fitting.sentences)
        teacher.doubt()
        charts = [teacher.chart(at) for at in range(len(fitting.encoded))]
        lessons = Lessons(fitting.kind, (), KeptSignals(signals, design, fitting.word_counts))
        random = np.random.default_rng(0)
        rounds = [list(_steps(lessons, random)) for _ in range(ROUNDS)]
        advance = counter(fitting.progress, "Training the network", sum(map(len, rounds)))
        network = _train(lessons, charts, rounds, advance)
    if fitting.source.runs_text:
        network.landmarks = landmarks_of(fitting.source, design, network.features.spread)
    return Student(network, teacher.heads, teacher.agreement)


def _steps(lessons: Lessons, random: np.random.Generator) -> Iterator[Step]:
    """One round, in which every sentence is seen at least once."""
    everything, most = range(len(lessons.signals.lengths)), STEPS_IN_A_ROUND[lessons.kind]
    epochs = round(most / len(lessons.batches(everything)))
    batches = []
    for _ in range(min(max(1, epochs), MOST_EPOCHS_IN_A_ROUND)):
        own = lessons.batches(everything, random.uniform(0.8, 1.25, len(everything)))
        batches += [own[at] for at in random.permutation(len(own))]
    steps = min(most, len(batches))
    return (batches[step::steps] for step in range(steps))


def _train(
    lessons: Lessons,
    charts: Sequence[Charts],
    rounds: Sequence[Sequence[Step]],
    advance: Callable[[int], None],
) -> ParserNetwork:
    """A round's student is the mean of its steps' weights; the last step's alone is too noisy."""
    network = ParserNetwork(lessons.kind, lessons.signals.design)
    standardise(network, lessons.signals, range(len(charts)))
    optimiser = Optimiser(network, RATE, sum(map(len, rounds)))
    student: ParserNetwork | None = None
    for steps in rounds:
        targets, mean = _targets(lessons, charts, student), AveragedModel(network)
        for step in steps:
            for batch in step:
                _add_gradient(network, lessons, batch, targets, 1 / BATCH_TOKENS / len(step))
            optimiser.step()
            mean.update_parameters(network)
            advance(1)
        assert isinstance(mean.module, ParserNetwork)
        student = mean.module.requires_grad_(False).eval()
    assert student is not None
    return student


def _targets(
    lessons: Lessons, charts: Sequence[Charts], student: ParserNetwork | None
) -> list[Charts]:
    """Each sentence's probabilities of spans or edges, by the heads and the last student."""
    scores = list(charts)
    if student is not None:
        for batch in lessons.batches(range(len(charts))):
            for at, own in zip(
                batch, beliefs_of(student, lessons.signals.batch(batch)), strict=True
            ):
                scores[at] = charts[at] + own
    return [PROBABILITIES[lessons.kind](SHARPNESS * own) for own in scores]


def _add_gradient(
    network: ParserNetwork,
    lessons: Lessons,
    batch: Sequence[int],
    targets: Sequence[Charts],
    weight: float,
) -> None:
    """That of the cross-entropy, which at each score is its probability less the target's."""
    signals = lessons.signals.batch(batch)
    scores = network(signals).chart
    excess = np.zeros(scores.shape, np.float32)
    found = beliefs(lessons.kind, scores.detach().numpy(), signals)
    for row, (at, own) in enumerate(zip(batch, found, strict=True)):
        excess[row, : len(own), : len(own)] = own - targets[at]
    scores.backward(weight * torch.from_numpy(excess))
