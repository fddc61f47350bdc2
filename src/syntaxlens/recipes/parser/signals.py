"""What a parser's network is given of each sentence, gathered in one pass of the model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch.nn import functional

from syntaxlens.methods.matrices import Layout, Matrices
from syntaxlens.models.source import Group, Source
from syntaxlens.reading.engine import Host
from syntaxlens.recipes.feature_file import FeatureFile
from syntaxlens.recipes.fitting import Fitting, Wanted, on_host
from syntaxlens.recipes.parser.file import Design

Result = TypeVar("Result")

# The hidden states that are read, as shares of the model's depth. Chosen on development trees.
DEPTHS = (1 / 6, 1 / 2, 2 / 3, 5 / 6)

# How many numbers `_habits` gives for one head.
_HABITS = 8

# A token's last piece has its ending, and in a causal model has seen all the others.
_OF_LAST_PIECE = 0.4


class Signals(NamedTuple):
    """Of some sentences, filled up with zeros to the longest.

    pairs: [sentences, tokens, tokens, heads], the square root of what one token pays another.
    tokens: [sentences, tokens, features]. lengths: [sentences].
    """

    pairs: torch.Tensor
    tokens: torch.Tensor
    lengths: torch.Tensor

    def of(self, sentence: int) -> tuple[torch.Tensor, torch.Tensor]:
        length = int(self.lengths[sentence])
        return self.pairs[sentence, :length, :length], self.tokens[sentence, :length]


def design_for(source: Source, signal: str, chosen: tuple[int, ...] = ()) -> Design:
    """What to read of this model, or of the chosen layers. The labels are left to the training."""
    layers = chosen or source.attention_layers
    if signal == "attention":
        return Design(layers, (), source.heads, 0, (), ())
    source.check_states()
    places = {min(round(depth * len(layers)), len(layers) - 1) for depth in DEPTHS}
    hidden = chosen or tuple(layers[place] for place in sorted(places))
    return Design(layers if signal == "both" else (), hidden, source.heads, source.width, (), ())


def sizes(design: Design) -> tuple[int, int]:
    """How many numbers there are for a pair of tokens, and for a token."""
    heads = len(design.attention_layers) * design.heads
    return heads, len(design.hidden_layers) * design.width + _HABITS * heads


def _habits(words: torch.Tensor) -> torch.Tensor:
    """[sentences, tokens, features]: where each token's attention goes and comes from."""
    earlier, later = words.tril(-1), words.triu(1)
    back, ahead = words.diagonal(-1, 2, 3), words.diagonal(1, 2, 3)
    neighbours = [functional.pad(paid, side) for paid in (back, ahead) for side in ((1, 0), (0, 1))]
    totals = [earlier.sum(3), later.sum(3), (earlier + later).sum(2)]
    return torch.cat([words.diagonal(0, 2, 3), *neighbours, *totals], 1).mT.sqrt()


def _shares(layout: Layout) -> torch.Tensor:
    """[sentences, tokens, pieces]: how much each piece counts in its token's hidden state."""
    last = (layout.members - functional.pad(layout.members[..., 1:], (0, 1))).relu()
    return torch.lerp(layout.shares[:, 0], last, _OF_LAST_PIECE)


@dataclass(frozen=True)
class SignalReader(Generic[Result]):
    """use: makes each sentence's result, once the last layer has been read."""

    design: Design
    use: Callable[[Group, Signals], Sequence[Result]]
    parallel: bool = True

    @property
    def depth(self) -> int:
        return self.design.layers[-1] + 1

    @property
    def states(self) -> bool:
        return bool(self.design.hidden_layers)

    def start(self, group: Group, host: Host) -> "_Gathering[Result]":
        return _Gathering(self, group)


@dataclass
class _Gathering(Generic[Result]):
    reader: SignalReader[Result]
    group: Group
    pairs: list[torch.Tensor] = field(default_factory=list)
    tokens: list[torch.Tensor] = field(default_factory=list)
    results: Sequence[Result] = ()

    def feed(self, layer: int, heads: Matrices) -> None:
        design = self.reader.design
        if layer in design.attention_layers:
            self.pairs.append(heads.words.permute(0, 2, 3, 1))
            self.tokens.append(_habits(heads.words))
        if layer in design.hidden_layers:
            assert heads.states is not None
            states = _shares(heads.layout) @ heads.states
            self.tokens.append(functional.layer_norm(states, [design.width]))
        if layer + 1 == self.reader.depth:
            self.results = self.reader.use(self.group, self._signals())

    def _signals(self) -> Signals:
        tokens = torch.cat(self.tokens, 2)
        sentences, longest, _ = tokens.shape
        pairs = torch.cat([tokens.new_empty(sentences, longest, longest, 0), *self.pairs], 3)
        self.pairs, self.tokens = [], []
        lengths = torch.tensor([len(item.nodes) for item in self.group], device=tokens.device)
        return Signals(pairs.sqrt_(), tokens, lengths)

    def finish(self) -> Sequence[Result]:
        return self.results


@dataclass(frozen=True)
class KeptSignals:
    """The signals of the sentences that a parser is fitted on. lengths: each one's tokens."""

    file: FeatureFile
    design: Design
    lengths: Sequence[int]

    def batch(self, sentences: Sequence[int]) -> Signals:
        lengths = [self.lengths[at] for at in sentences]
        longest, (of_pair, of_token) = max(lengths), sizes(self.design)
        pairs = torch.zeros(len(lengths), longest, longest, of_pair)
        tokens = torch.zeros(len(lengths), longest, of_token)
        for row, (at, n) in enumerate(zip(sentences, lengths, strict=True)):
            kept = torch.from_numpy(self.file.read(slice(at, at + 1)))
            tokens[row, :n] = kept[: n * of_token].view(n, of_token)
            pairs[row, :n, :n] = kept[n * of_token :].view(n, n, of_pair)
        return Signals(pairs, tokens, torch.tensor(lengths))


def wanted_signals(fitting: Fitting, design: Design) -> Wanted:
    def keep(file: FeatureFile, group: Group, signals: Signals) -> list[None]:
        for row, item in enumerate(group):
            pairs, tokens = map(on_host, signals.of(row))
            file.write(fitting.place_of(item), np.concatenate([tokens, pairs], axis=None))
        return [None] * len(group)

    of_pair, of_token = sizes(design)
    values = [n * of_token + n * n * of_pair for n in fitting.word_counts]
    return Wanted(values, lambda file: SignalReader(design, partial(keep, file)))


@contextmanager
def kept_signals(fitting: Fitting, design: Design) -> Iterator[KeptSignals]:
    """design: of which only the fitting's layers count."""
    with fitting.kept(lambda layers: wanted_signals(fitting, design.within(layers))) as file:
        yield KeptSignals(file, design.within(fitting.layers), fitting.word_counts)
