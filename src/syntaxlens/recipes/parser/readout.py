"""A parser's recipe at work on a model."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from safetensors import SafetensorError

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.models.source import Framing, Group, Source
from syntaxlens.reading.engine import read
from syntaxlens.recipes.parser.file import Design, ParserData
from syntaxlens.recipes.parser.network import ParserNetwork
from syntaxlens.recipes.parser.signals import SignalReader, Signals
from syntaxlens.recipes.parser.trees import labelled_trees
from syntaxlens.trees import Identity, Kind, Sentence

_TOKENS = ("The", "old", "man", "saw", "a", "dog", "in", "the", "park", ".")
_FIXED = Sentence("fixed", _TOKENS, (True,) * len(_TOKENS))

# Correlations between two models' landmarks: from here on they are the same but for rounding,
# and from there on one is most likely the other after some training.
_SAME, _RELATED = 0.999, 0.6


def network_of(recipe: ParserData, device: torch.device) -> ParserNetwork:
    return _loaded(recipe.kind, recipe.network, recipe.weights, device)


@lru_cache(maxsize=8)
def _loaded(kind: Kind, design: Design, weights: bytes, device: torch.device) -> ParserNetwork:
    try:
        return ParserNetwork.loaded(kind, design, weights).requires_grad_(False).to(device)
    except (SafetensorError, RuntimeError) as error:
        problem = f"this parser's weights do not match its recipe ({first_line(error)})"
        raise SyntaxlensError(f"{problem}; run fit again") from error


def _parse(recipe: ParserData, group: Group, signals: Signals) -> list[Sentence]:
    network = network_of(recipe, signals.tokens.device)
    return labelled_trees(network, [item.sentence for item in group], signals)


def parser_reader(recipe: ParserData) -> SignalReader[Sentence]:
    return SignalReader(recipe.network, partial(_parse, recipe))


def landmarks_of(source: Source, network: ParserNetwork) -> torch.Tensor:
    """An even sample of the fixed sentence's signals, less what all its tokens share."""

    def sample(_: Group, signals: Signals) -> Sequence[torch.Tensor]:
        pairs, tokens = (part.cpu() for part in signals.of(0))
        if network.design.hidden_layers:
            values = (tokens - tokens.mean(0)) / network.features.spread
        else:  # every model attends to neighbours, so what its heads share says nothing
            values = pairs - pairs.mean((0, 1))
            values = values - values.mean(2, keepdim=True)
        places = np.random.default_rng(0).integers(values.numel(), size=network.LANDMARKS)
        return [values.flatten()[places]]

    encoded = source.encode([_FIXED], Framing("keep"))
    return read(source, encoded, [SignalReader(network.design, sample)])[0][0]


def check_states(source: Source) -> None:
    if not source.width:
        problem = f"{source.name} gives attention but no hidden states"
        raise SyntaxlensError(f"{problem}; give a model, or use a parser of --signal attention")


def check_model(source: Source, recipe: ParserData, file: str | None) -> None:
    """Refuse another model, whose numbers would mean something else even at the same shape."""
    then = recipe.model
    if recipe.network.hidden_layers:
        check_states(source)
    network = network_of(recipe, torch.device("cpu"))
    likeness = _likeness(source, then, network)
    if likeness is not None and not likeness >= _RELATED:
        problem = f"this parser is for {then.title}, and {source.identity().title} is another model"
        raise SyntaxlensError(f"{problem}; fit a parser for it", file)
    if likeness is None or likeness < _SAME:
        source.check_recipe(then, "context")


def _likeness(source: Source, then: Identity, network: ParserNetwork) -> float | None:
    """None with matrices, now or when it was fitted, which have no landmarks."""
    design = network.design
    fits = design.heads == source.heads and design.width in (0, source.width)
    if not (fits and set(design.layers) <= set(source.attention_layers)):
        return 0.0
    if not (source.runs_text and network.landmarks.any()):
        return None
    if source.identity().revision == then.revision:
        return 1.0
    return float(torch.stack([landmarks_of(source, network), network.landmarks]).corrcoef()[0, 1])
