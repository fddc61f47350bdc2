"""A parser's recipe at work on a model."""

from functools import lru_cache, partial

import torch
from safetensors import SafetensorError

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.models.source import Group
from syntaxlens.recipes.parser.file import Design, ParserData
from syntaxlens.recipes.parser.landmarks import Landmarks
from syntaxlens.recipes.parser.network import ParserNetwork
from syntaxlens.recipes.parser.signals import SignalReader, Signals
from syntaxlens.recipes.parser.trees import labelled_trees
from syntaxlens.trees import Kind, Sentence


def network_of(recipe: ParserData, device: torch.device) -> ParserNetwork:
    return _loaded(recipe.kind, recipe.network, recipe.weights, device)


@lru_cache(maxsize=128)  # a recipe may hold a parser for each layer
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


def parser_landmarks(recipe: ParserData) -> Landmarks:
    network = network_of(recipe, torch.device("cpu"))
    return Landmarks(network.design, network.features.spread, network.landmarks)
