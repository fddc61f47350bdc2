"""The `parser` strategy: train a small network to give labelled trees."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from syntaxlens.recipes.fitting import Fitting
from syntaxlens.recipes.parser.calibration import Temperatures, rehearsal, temperatures
from syntaxlens.recipes.parser.file import CrossValidation, Design
from syntaxlens.recipes.parser.landmarks import landmarks_of
from syntaxlens.recipes.parser.network import ParserNetwork
from syntaxlens.recipes.parser.signals import kept_signals
from syntaxlens.recipes.parser.training import Lessons, torch_defaults, train
from syntaxlens.recipes.parser.trees import labelled_trees
from syntaxlens.scoring.estimates import Estimates
from syntaxlens.scoring.labelled import labelled_counts
from syntaxlens.trees import Sentence

# With fewer sentences that are new to the parser to start from, its own temperatures are kept.
_FEWEST_NEW = 10


@dataclass(frozen=True)
class FittedParser:
    network: ParserNetwork
    cross_validation: CrossValidation | None


@torch_defaults()
def fit_parser(
    fitting: Fitting,
    design: Design,
    start: ParserNetwork | None,
    folds: int | None,
    known: Collection[str] = (),
) -> FittedParser:
    """start: a parser of this design, but for its labels, to go on from.

    known: the fingerprints of the sentences that it has learnt from.
    """
    with kept_signals(fitting, design) as signals:
        lessons = Lessons(fitting.kind, fitting.sentences, signals)
        heat = _calibrate(lessons, start, known, partial(fitting.progress, "Calibrating"))

        def learn(chosen: Sequence[int], label: str) -> ParserNetwork:
            return heat.applied_to(train(lessons, chosen, start, partial(fitting.progress, label)))

        checked = _cross_validate(lessons, learn, folds) if folds else None
        network = learn(range(len(fitting.encoded)), "Training the parser")
    if fitting.source.runs_text:
        network.landmarks = landmarks_of(fitting.source, network.design, network.features.spread)
    return FittedParser(network, checked)


def _calibrate(
    lessons: Lessons,
    start: ParserNetwork | None,
    known: Collection[str],
    progress: Callable[[int, int], None],
) -> Temperatures:
    """A sentence that the start knows by heart would make the parser too sure of all others."""
    seen, unseen = rehearsal(len(lessons.sentences))
    new = [at for at in unseen if lessons.sentences[at].fingerprint not in known]
    if start is not None and len(new) < min(len(unseen), _FEWEST_NEW):
        return Temperatures.of(start)
    return temperatures(train(lessons, seen, start, progress), lessons, new)


def _cross_validate(
    lessons: Lessons, learn: Callable[[Sequence[int], str], ParserNetwork], folds: int
) -> CrossValidation:
    """A fold is a run of sentences, as neighbours share words and would flatter each other."""
    everything = np.arange(len(lessons.sentences))
    trees: dict[int, Sentence] = {}
    for number, unseen in enumerate(np.array_split(everything, folds), 1):
        others = np.setdiff1d(everything, unseen).tolist()
        network = learn(others, f"Fold {number} of {folds}")
        trees |= _parsed(network, lessons, unseen.tolist())
    counts = labelled_counts(lessons.sentences, [trees[at] for at in everything.tolist()])
    found = Estimates.of(counts)
    return CrossValidation(folds, dict(found.values), dict(found.intervals))


@torch.no_grad()
def _parsed(network: ParserNetwork, lessons: Lessons, chosen: Sequence[int]) -> dict[int, Sentence]:
    trees: dict[int, Sentence] = {}
    for batch in lessons.batches(chosen):
        sentences = [lessons.sentences[at] for at in batch]
        found = labelled_trees(network, sentences, lessons.signals.batch(batch))
        trees.update(zip(batch, found, strict=True))
    return trees
