"""A rough forecast of a step's time: its arithmetic over this machine's measured speed."""

import time
from collections.abc import Iterable, Sequence
from functools import cache

import torch

from syntaxlens.jobs.study.steps import AblateStep, ScanStep, Step, TaskStep
from syntaxlens.models.hub import choose_device, size_of

PIECES_PER_WORD = 1.3
LOADING_SECONDS = 3.0
# The share of a bare matrix product's speed that a whole model reaches.
EFFICIENCY = {"cpu": 0.6, "gpu": 0.2}

# For data that is not at hand: training examples, dev examples, and words in each.
USUAL_TASKS = {
    "qqp": (363_846, 40_430, 22),
    "stsb": (5_749, 1_500, 20),
    "qnli": (104_743, 5_463, 36),
    "mnli": (392_702, 9_815, 30),
    "custom": (10_000, 1_000, 30),
}
USUAL_TREEBANK = (2_416, 21)  # section 23: sentences, and words in each


def estimate(step: Step, device: str | None) -> float:
    """Seconds. A pass costs two operations per weight and piece, and training three passes."""
    weights, heads = size_of(step.subject.name or step.subject.base)
    words = _words_scanned(step) if isinstance(step, ScanStep) else _words_read(step, heads)
    return LOADING_SECONDS + 2 * weights * PIECES_PER_WORD * words / _speed(device)


def _words_scanned(step: ScanStep) -> float:
    if step.treebank is None or step.settings is None:
        return USUAL_TREEBANK[0] * USUAL_TREEBANK[1]
    return sum(len(item.tokens) for item in step.treebank.sentences[: step.settings.limit])


def _words_read(step: Step, heads: int) -> float:
    assert isinstance(step, TaskStep)
    entry, splits = step.entry, step.splits
    train, dev, usual = USUAL_TASKS[entry.task.name]
    words = float(usual)
    if splits is not None:
        train, dev, words = len(splits.train), len(splits.dev), _mean_words(splits.dev.texts)
    if isinstance(step, AblateStep) and (masking := entry.masking):
        points = heads - 1 if masking.k is None else len(masking.k)
        return (1 + points * (2 + masking.random)) * min(dev, masking.limit or dev) * words
    training = entry.training
    train, dev = min(train, training.limit or train), min(dev, training.dev_limit or dev)
    return (3 * training.epochs * train + dev) * words


def _mean_words(examples: Sequence[Iterable[str]]) -> float:
    """With one more for each text's special token."""
    return sum(len(text.split()) + 1 for texts in examples for text in texts) / len(examples)


@cache
def _speed(device: str | None) -> float:
    """Operations a second."""
    place = choose_device(device)
    size = 768 if place.type == "cpu" else 4096
    matrix = torch.ones(size, size, device=place)
    (matrix @ matrix).sum().item()
    started, products = time.perf_counter(), 0
    while time.perf_counter() - started < 0.3:
        (matrix @ matrix).sum().item()
        products += 1
    bare = 2 * size**3 * products / (time.perf_counter() - started)
    return bare * EFFICIENCY["cpu" if place.type == "cpu" else "gpu"]
