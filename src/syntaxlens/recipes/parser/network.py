"""The network that scores every pair of tokens: as a phrase's two ends, or as an edge.

Its sizes are part of the recipe's format. Rows that need a gradient are taken by `index_select`:
for `[]`, threads add it up in any order.
"""

from dataclasses import dataclass

import safetensors.torch
import torch
from torch import nn
from torch.nn import functional

from syntaxlens.recipes.parser.file import Design
from syntaxlens.recipes.parser.landmarks import LANDMARKS
from syntaxlens.recipes.parser.signals import Signals, sizes
from syntaxlens.recipes.weights_file import MARK
from syntaxlens.trees import Kind

# The sizes of a token's vector, of the heads' mixture, and of a pair's vector and its label's.
TOKEN, MIXTURE, PAIR, LABEL = 160, 32, 64, 128
# Distances are told apart in this many steps each way, which grow with the distance.
_STEPS = 20

# The shares that training leaves out: of a token's features, of the heads, and of inner units.
_FEATURE_DROPOUT, _HEAD_DROPOUT, _DROPOUT = 0.4, 0.2, 0.3


@dataclass(frozen=True)
class Scores:
    """chart: [sentences, tokens, tokens]. tokens: [sentences, tokens, TOKEN].

    pairs: [sentences, tokens, tokens, PAIR]. Labels are scored from these, for a few cells alone.
    """

    chart: torch.Tensor
    tokens: torch.Tensor
    pairs: torch.Tensor


class Standardised(nn.Module):
    """A linear layer over standardised features, of which training hides some in each sentence."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, features: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.linear, self.dropout = nn.Linear(features, outputs), dropout
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """features: [sentences, rows, features]."""
        scales = (1 / self.spread).expand(len(features), 1, -1)
        scales = functional.dropout(scales, self.dropout, self.training)
        output: torch.Tensor = self.linear(torch.addcmul(-self.mean * scales, features, scales))
        return output


class _Rivals(nn.Module):
    """Each pair learns of its neighbours in the chart, and of the likely pairs that share an end.

    So an edge is judged with its siblings, and a span with the phrases that begin or end with it.
    """

    def __init__(self, kind: Kind) -> None:
        super().__init__()
        self.kind = kind
        self.around = nn.Conv2d(PAIR, PAIR, 3, padding=1)
        self.ends = nn.Linear(2 * PAIR, 2 * PAIR)

    def forward(self, pairs: torch.Tensor, real: torch.Tensor, chart: nn.Module) -> torch.Tensor:
        """real: [sentences, tokens, tokens, 1], False past a sentence's end."""
        pairs = pairs + _convolved(self.around, functional.gelu(pairs) * real)
        units = functional.gelu(pairs)
        scores = chart(units)[..., 0].masked_fill(~real[..., 0], -1e4)
        shares = scores.sigmoid().triu() if self.kind == "constituency" else scores.softmax(2)
        shares = shares[..., None] * real
        likely = units * shares
        # Damped means, as sums would grow on sentences longer than those that it was fitted on.
        means = [likely.sum(axis) / (1 + shares.sum(axis)) for axis in (2, 1)]
        rows, columns = self.ends(2 * torch.cat(means, -1)).chunk(2, -1)
        refined: torch.Tensor = pairs + rows[:, :, None] + columns[:, None]
        return refined


class ParserNetwork(nn.Module):
    """allowed: [2, labels], whether a label may stand off the chart's diagonal, and on it.

    temperatures: what the scores of the chart, and those of the labels, are divided by.
    landmarks: some of the signals of a fixed sentence, by which its model is known again.
    """

    allowed: torch.Tensor
    temperatures: torch.Tensor
    landmarks: torch.Tensor

    def __init__(self, kind: Kind, design: Design) -> None:
        super().__init__()
        heads, features = sizes(design)
        self.kind, self.design = kind, design
        self.features = Standardised(features, TOKEN, _FEATURE_DROPOUT)
        self.forwards = nn.LSTM(TOKEN, TOKEN // 2, batch_first=True)
        self.backwards = nn.LSTM(TOKEN, TOKEN // 2, batch_first=True)
        self.norm = nn.LayerNorm(TOKEN)
        self.ends = nn.Linear(3 * TOKEN, 2 * PAIR)
        self.distance = nn.Embedding(2 * _STEPS + 1, PAIR)
        nn.init.normal_(self.distance.weight, std=0.1)
        if heads:
            self.heads = Standardised(heads, MIXTURE, _HEAD_DROPOUT)
            self.around = nn.Conv2d(2 * MIXTURE, PAIR, 3, padding=1)
        self.rivals = _Rivals(kind)
        self.chart = nn.Linear(PAIR, 1)
        self.label_ends = nn.Linear(3 * TOKEN, 2 * LABEL)
        self.label_pair = nn.Linear(PAIR, LABEL)
        self.label = nn.Linear(LABEL, max(1, len(design.labels)))
        self.tag = nn.Linear(TOKEN, max(1, len(design.tags)))
        self.register_buffer("allowed", torch.ones(2, len(design.labels)))
        self.register_buffer("temperatures", torch.ones(2))
        self.register_buffer("landmarks", torch.zeros(LANDMARKS))

    def forward(self, signals: Signals) -> Scores:
        places = torch.arange(signals.tokens.shape[1], device=signals.tokens.device)
        real = (places < signals.lengths[:, None])[..., None]
        tokens = self._in_context(signals, places) * real
        rows, columns = self.ends(_with_neighbours(tokens)).chunk(2, -1)
        offsets = places - places[:, None]
        steps = (4 * offsets.abs().float().log1p()).round().clamp(max=_STEPS).long()
        pairs = rows[:, :, None] + columns[:, None] + self.distance(_STEPS + offsets.sign() * steps)
        both_real = real[:, :, None] & real[:, None]
        if self.design.attention_layers:
            mixed = self.heads(signals.pairs.flatten(1, 2)).view(*pairs.shape[:3], MIXTURE)
            mixed = mixed * both_real
            pairs = pairs + _convolved(self.around, torch.cat([mixed, mixed.transpose(1, 2)], -1))
        pairs = functional.gelu(self.rivals(pairs, both_real, self.chart))
        return Scores(self.chart(pairs)[..., 0] / self.temperatures[0], tokens, pairs)

    def _in_context(self, signals: Signals, places: torch.Tensor) -> torch.Tensor:
        """Each token with what stands on both its sides, which a causal model has not seen."""
        alone = self._drop(functional.gelu(self.features(signals.tokens)))
        mirror = ((signals.lengths[:, None] - 1 - places) % len(places))[..., None]
        after = self.backwards(alone.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        return self._drop(self.norm(alone + 2 * torch.cat([self.forwards(alone)[0], after], -1)))

    def _drop(self, units: torch.Tensor) -> torch.Tensor:
        return functional.dropout(units, _DROPOUT, self.training)

    def labels(self, scores: Scores, cells: torch.Tensor) -> torch.Tensor:
        """[cells, labels]. cells: [3, cells], each one's sentence, row and column."""
        sentence, row, column = cells
        longest = scores.tokens.shape[1]
        rows, columns = self.label_ends(_with_neighbours(scores.tokens)).flatten(0, 1).chunk(2, -1)
        first, second = sentence * longest + row, sentence * longest + column
        pair = self.label_pair(scores.pairs.flatten(0, 2).index_select(0, first * longest + column))
        units = pair + rows.index_select(0, first) + columns.index_select(0, second)
        found: torch.Tensor = self.label(self._drop(functional.gelu(units)))
        return (found / self.temperatures[1]).masked_fill(~self.allows(cells), -1e4)

    def allows(self, cells: torch.Tensor) -> torch.Tensor:
        """[cells, labels]."""
        return self.allowed[(cells[1] == cells[2]).long()] > 0

    def allow_only(self, cells: torch.Tensor, labels: torch.Tensor) -> None:
        """For edges: each label stands on or off the diagonal only if it does so in these cells."""
        self.allowed.zero_()
        self.allowed[(cells[1] == cells[2]).long(), labels] = 1

    def saved(self) -> bytes:
        """As safetensors, in 16 bits."""
        weights = {name: values.half().contiguous() for name, values in self.state_dict().items()}
        return safetensors.torch.save(weights, MARK)

    @classmethod
    def loaded(cls, kind: Kind, design: Design, weights: bytes) -> "ParserNetwork":
        with torch.device("meta"):  # so that no random number is drawn
            network = cls(kind, design)
        saved = {name: values.float() for name, values in safetensors.torch.load(weights).items()}
        network.load_state_dict(saved, assign=True)
        return network.eval()


def _convolved(convolution: nn.Conv2d, pairs: torch.Tensor) -> torch.Tensor:
    channels_first: torch.Tensor = convolution(pairs.permute(0, 3, 1, 2))
    return channels_first.permute(0, 2, 3, 1)


def _with_neighbours(tokens: torch.Tensor) -> torch.Tensor:
    padded = functional.pad(tokens, (0, 0, 1, 1))
    return torch.cat([padded[:, :-2], tokens, padded[:, 2:]], -1)
