"""Knowing a recipe's model again by what it computes on a fixed sentence.

Another model's hidden states mean something else even at the same shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.source import Framing, Group, Source
from syntaxlens.reading.engine import read
from syntaxlens.recipes.parser.file import Design
from syntaxlens.recipes.parser.signals import SignalReader, Signals
from syntaxlens.trees import Identity, Sentence

LANDMARKS = 2048

_TOKENS = ("The", "old", "man", "saw", "a", "dog", "in", "the", "park", ".")
_FIXED = Sentence("fixed", _TOKENS, (True,) * len(_TOKENS))

# Correlations between two models' landmarks: from here on they are the same but for rounding,
# and from there on one is most likely the other after some training.
_SAME, _RELATED = 0.999, 0.6


def landmarks_of(source: Source, design: Design, spread: torch.Tensor) -> torch.Tensor:
    """An even sample of the fixed sentence's signals, less what all its tokens share.

    spread: that of each of a token's features.
    """

    def sample(_: Group, signals: Signals) -> Sequence[torch.Tensor]:
        pairs, tokens = (part.cpu() for part in signals.of(0))
        if design.hidden_layers:
            values = (tokens - tokens.mean(0)) / spread
        else:  # every model attends to neighbours, so what its heads share says nothing
            values = pairs - pairs.mean((0, 1))
            values = values - values.mean(2, keepdim=True)
        places = np.random.default_rng(0).integers(values.numel(), size=LANDMARKS)
        return [values.flatten()[places]]

    encoded = source.encode([_FIXED], Framing("keep"))
    return read(source, encoded, [SignalReader(design, sample)])[0][0]


@dataclass(frozen=True)
class Landmarks:
    """values: what `landmarks_of` gave when a read-out was fitted; zeros if it was on matrices."""

    design: Design
    spread: torch.Tensor
    values: torch.Tensor

    def likeness(self, source: Source, then: Identity) -> float | None:
        """None with matrices, now or when it was fitted, which have no landmarks."""
        design = self.design
        if design.hidden_layers:
            source.check_states()
        fits = design.heads == source.heads and design.width in (0, source.width)
        attends = set(design.attention_layers) <= set(source.attention_layers)
        if not (fits and attends and set(design.hidden_layers) <= set(source.state_layers)):
            return 0.0
        if not (source.runs_text and self.values.any()):
            return None
        if source.identity().revision == then.revision:
            return 1.0
        now = landmarks_of(source, design, self.spread)
        return float(torch.stack([now, self.values]).corrcoef()[0, 1])


def is_same_model(
    source: Source, then: Identity, read_outs: Sequence[Landmarks], noun: str, file: str | None
) -> bool:
    """False for a model that may have been trained further. An unrelated one is refused.

    noun: what to call the recipe.
    """
    found = [own.likeness(source, then) for own in read_outs]
    known = [likeness for likeness in found if likeness is not None]
    # Fine-tuning can change the last layers past knowing, so the layers are judged together.
    if known and not np.mean(known) >= _RELATED:
        problem = f"this {noun} is for {then.title}, and {source.identity().title} is another model"
        advice = f"fit a {noun} for it"
        if then.random_weights != source.identity().random_weights:
            advice += "; an untrained control needs --random-weights in both fit and scan"
        raise SyntaxlensError(f"{problem}; {advice}", file)
    return len(known) == len(found) and min(known) >= _SAME
