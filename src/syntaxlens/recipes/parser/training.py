"""Training a parser's network."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from syntaxlens.recipes.parser.file import Design
from syntaxlens.recipes.parser.network import ParserNetwork, Scores, Standardised
from syntaxlens.recipes.parser.signals import KeptSignals
from syntaxlens.recipes.parser.trees import PROBABILITIES, Chart, gold_cells
from syntaxlens.trees import Kind, Sentence

# Chosen on development trees.
BATCH_TOKENS = 300
EPOCHS, FEWEST_STEPS, MOST_EPOCHS = 14, 300, 50
RATE, RATE_FROM_A_PARSER, WARM_UP, DECAY = 2e-3, 1.5e-3, 0.1, 0.1

UNKNOWN = -100  # which `cross_entropy` passes over


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Training is in 32 bits and on the processor, whatever a caller has made the default."""
    with ExitStack() as undo:
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":  # else it would only slow every step
            undo.enter_context(torch.device("cpu"))
        yield


@dataclass(frozen=True)
class Lessons:
    """Gold trees with their signals."""

    kind: Kind
    sentences: Sequence[Sentence]
    signals: KeptSignals

    def design(self, chosen: Sequence[int]) -> Design:
        """With the labels and tags that these sentences have."""
        own = [self.sentences[at] for at in chosen]
        labels = {label for item in own for label in gold_cells(item, self.kind).values()}
        tags = {tag for item in own for tag in item.tags} - {"", "_"}
        return replace(self.signals.design, labels=tuple(sorted(labels)), tags=tuple(sorted(tags)))

    def batches(self, chosen: Sequence[int], jitter: Chart | float = 1.0) -> list[list[int]]:
        """Sentences of like length. jitter: what each one's length is multiplied by, to sort."""
        lengths = np.take(self.signals.lengths, chosen)
        order = np.argsort(lengths * jitter, kind="stable")
        # A batch is as wide as its longest sentence, and a long one has many pairs.
        costs = (lengths * np.maximum(1, lengths / 64))[order]
        count = np.ceil(costs.sum() / BATCH_TOKENS)
        numbers = (costs.cumsum() - costs / 2) * count // costs.sum()
        return [np.take(chosen, order[numbers == at]).tolist() for at in np.unique(numbers)]


@dataclass(frozen=True)
class Gold:
    """cells: [3, cells], as `ParserNetwork.labels` takes them. labels: [cells].

    tags: [sentences, tokens]. Both have `UNKNOWN` for one that the network does not know.
    """

    cells: torch.Tensor
    labels: torch.Tensor
    tags: torch.Tensor

    @classmethod
    def of(cls, lessons: Lessons, batch: Sequence[int], design: Design) -> "Gold":
        sentences = [lessons.sentences[at] for at in batch]
        labels = {label: number for number, label in enumerate(design.labels)}
        tags = {tag: number for number, tag in enumerate(design.tags)}
        tagged = torch.full((len(batch), max(len(item.tokens) for item in sentences)), UNKNOWN)
        rows = []
        for index, item in enumerate(sentences):
            own = gold_cells(item, lessons.kind)
            rows += [(index, *cell, labels.get(label, UNKNOWN)) for cell, label in own.items()]
            numbers = [tags.get(tag, UNKNOWN) for tag in item.tags]
            tagged[index, : len(numbers)] = torch.tensor(numbers)
        table = torch.tensor(rows, dtype=torch.int64).view(-1, 4).T
        return cls(table[:3], table[3], tagged)

    def chart(self, like: torch.Tensor) -> torch.Tensor:
        return torch.zeros_like(like).index_put_(tuple(self.cells), like.new_ones(()))


def excess_of(kind: Kind, scores: torch.Tensor, lengths: Sequence[int], gold: Gold) -> torch.Tensor:
    """Each cell's probability less gold's 0 or 1: the gradient of the gold tree's log loss."""
    excess = -gold.chart(scores.detach())
    for index, (chart, length) in enumerate(zip(scores.detach(), lengths, strict=True)):
        own = excess[index, :length, :length]
        possible = kind == "constituency" or own.trace() == -1  # our trees have one root
        own += torch.from_numpy(PROBABILITIES[kind](chart[:length, :length].double().numpy()))
        own *= possible
    if kind == "constituency":  # every tree has the whole sentence
        excess[range(len(lengths)), 0, np.subtract(lengths, 1)] = 0
    return excess


def _chart_loss(kind: Kind, chart: torch.Tensor, lengths: torch.Tensor, gold: Gold) -> torch.Tensor:
    if kind == "constituency":  # not the loss itself, but it has the same gradient
        return (chart * excess_of(kind, chart, lengths.tolist(), gold)).sum()
    # Each token chooses by itself. Over whole trees, nothing would tie the roots' scores to the
    # others', and they would drift apart.
    beyond = torch.arange(chart.shape[2]) >= lengths[:, None, None]
    return -(chart.masked_fill(beyond, -1e4).log_softmax(2) * gold.chart(chart)).sum()


def _loss(network: ParserNetwork, lessons: Lessons, batch: Sequence[int]) -> torch.Tensor:
    """The log loss of the trees, their labels and their tags."""
    signals, gold = lessons.signals.batch(batch), Gold.of(lessons, batch, network.design)
    scores: Scores = network(signals)
    labels, tags = network.labels(scores, gold.cells), network.tag(scores.tokens).flatten(0, 1)
    return (
        _chart_loss(lessons.kind, scores.chart, signals.lengths, gold)
        + functional.cross_entropy(labels, gold.labels, reduction="sum")
        + functional.cross_entropy(tags, gold.tags.flatten(), reduction="sum")
    )


def _standardise(layer: Standardised, parts: Iterator[torch.Tensor]) -> None:
    """parts: each [rows, features]."""
    rows, sums, squares = 0, torch.zeros(()).double(), torch.zeros(()).double()
    for part in map(torch.Tensor.double, parts):
        rows, sums, squares = rows + len(part), sums + part.sum(0), squares + part.square().sum(0)
    layer.mean.copy_(sums / rows)
    layer.spread.copy_((squares / rows - (sums / rows).square()).clamp_min(0).sqrt() + 0.01)


def _take_over(network: ParserNetwork, start: ParserNetwork) -> None:
    """All of its weights, and those of the labels and tags that both know."""
    outputs = ("label.", "tag.", "allowed", "temperatures")
    inner = {key: value for key, value in start.state_dict().items() if not key.startswith(outputs)}
    network.load_state_dict(inner, strict=False)
    for layer, names, earlier, known in (
        (network.label, network.design.labels, start.label, start.design.labels),
        (network.tag, network.design.tags, start.tag, start.design.tags),
    ):
        for row, name in enumerate(names):
            like = name if name in known else name.partition(":")[0]  # nmod for nmod:poss
            if like in known:
                layer.weight[row] = earlier.weight[known.index(like)]
                layer.bias[row] = earlier.bias[known.index(like)]


@torch.no_grad()
def standardise(network: ParserNetwork, signals: KeptSignals, chosen: Sequence[int]) -> None:
    """By the signals of these sentences."""
    _standardise(network.features, (signals.batch([at]).of(0)[1] for at in chosen))
    if network.design.attention_layers:
        _standardise(network.heads, (signals.batch([at]).pairs.flatten(0, 2) for at in chosen))


@torch.no_grad()
def _untrained(
    lessons: Lessons, chosen: Sequence[int], start: ParserNetwork | None
) -> ParserNetwork:
    design = lessons.design(chosen)
    network = ParserNetwork(lessons.kind, design)
    if start is not None:
        _take_over(network, start)
    else:
        standardise(network, lessons.signals, chosen)
        if lessons.kind == "constituency":
            network.chart.bias.fill_(-2)  # few spans are phrases
    if lessons.kind == "dependency":  # `root` is for roots, and no other relation is
        gold = Gold.of(lessons, chosen, design)
        network.allow_only(gold.cells, gold.labels)
    return network


def _epochs(lessons: Lessons) -> int:
    steps = len(lessons.batches(range(len(lessons.sentences))))
    return min(max(EPOCHS, FEWEST_STEPS // steps), MOST_EPOCHS)


def _plan(lessons: Lessons, chosen: Sequence[int]) -> Iterator[list[int]]:
    """Every step's batch."""
    random = np.random.default_rng(0)
    for _ in range(_epochs(lessons)):
        batches = lessons.batches(chosen, random.uniform(0.8, 1.25, len(chosen)))
        yield from (batches[at] for at in random.permutation(len(batches)))


@contextmanager
def seeded() -> Iterator[None]:
    """With gradients and random numbers of its own, which leave the caller's as they are."""
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        yield


class Optimiser:
    """AdamW, whose rate rises to `rate` and falls to nothing within so many steps."""

    def __init__(self, network: ParserNetwork, rate: float, steps: int) -> None:
        self.network, self.rate, self.steps, self.done = network, rate, steps, 0
        self._adam = torch.optim.AdamW(
            network.parameters(), rate, (0.9, 0.98), weight_decay=DECAY, fused=True
        )

    def step(self) -> None:
        """Follow the gradients that have been gathered, and clear them."""
        rising, falling = (self.done + 1) / WARM_UP, (self.steps - self.done) / (1 - WARM_UP)
        self._adam.param_groups[0]["lr"] = self.rate * min(rising, falling) / self.steps
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self._adam.step()
        self._adam.zero_grad()
        self.done += 1


def train(
    lessons: Lessons,
    chosen: Sequence[int],
    start: ParserNetwork | None,
    progress: Callable[[int, int], None],
) -> ParserNetwork:
    """chosen: the sentences to learn from. progress: called with the steps done and in all."""
    plan = list(_plan(lessons, chosen))
    with seeded():
        network = _untrained(lessons, chosen, start)
        optimiser = Optimiser(network, RATE if start is None else RATE_FROM_A_PARSER, len(plan))
        for batch in plan:
            (_loss(network, lessons, batch) / BATCH_TOKENS).backward()
            optimiser.step()
            progress(optimiser.done, len(plan))
    return network.requires_grad_(False).eval()
