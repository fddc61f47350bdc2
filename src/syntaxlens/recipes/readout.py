"""From a `recipe` argument to a readout."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.methods.decoders.edges import spanning_tree
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.table import AS_SET
from syntaxlens.models.source import Group, Source
from syntaxlens.reading.engine import Host, Reader, Reading
from syntaxlens.reading.readout import ChartReadout, Readout
from syntaxlens.reading.recipe_info import RecipeInfo, digest_of
from syntaxlens.reading.settings import BESIDE_A_RECIPE, Options, Settings, checked, read_layers
from syntaxlens.recipes.each_layer import EachLayerData
from syntaxlens.recipes.parser.file import Design, ParserData
from syntaxlens.recipes.parser.landmarks import Landmarks, is_same_model
from syntaxlens.recipes.parser.readout import parser_landmarks, parser_reader
from syntaxlens.recipes.parser.signals import design_for
from syntaxlens.recipes.recipe import AnyRecipe, Recipe, RecipeData, SingleRecipe, load_recipe
from syntaxlens.recipes.scorers import DECODERS, Weights
from syntaxlens.recipes.shipped import SHIPPED, SHIPPED_PARSER, SHIPPED_PARSERS, shipped_recipe
from syntaxlens.recipes.structural.file import StructuralData
from syntaxlens.recipes.structural.projection import NearnessCharts, projection_of
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.recipes.unsupervised.doubts import doubt_agreement, doubt_of
from syntaxlens.recipes.unsupervised.file import StudentData
from syntaxlens.recipes.unsupervised.student import student_reader
from syntaxlens.trees import Kind, Pairs, Place, Sentence


@dataclass(frozen=True)
class RecipeReadout(Readout):
    description: str
    recipe: AnyRecipe
    reader: Reader[Any]

    def start(self, group: Group, host: Host) -> Reading[Any]:
        return self.reader.start(group, host)

    def warn_of_overlap(self, sentences: Sequence[Sentence]) -> str:
        """The caveat also tells of heads that hardly agree, which `recipe_for` has warned of."""
        doubt = doubt_of(_agreement(self.recipe))
        doubted = doubt and f"The {self.recipe.strategy} {doubt}."
        return " ".join(filter(None, [self._overlap(sentences), doubted]))

    def _overlap(self, sentences: Sequence[Sentence]) -> str:
        scored = [item for item in sentences if item.scorable][: self.settings.limit]
        known = self.recipe.seen
        seen = sum(sentence.fingerprint in known for sentence in scored)
        if not seen:
            return ""
        overlap = f"recipe was fitted on {seen} of these {len(scored)} sentences"
        overlap += ", which can flatter its score"
        warn(f"the {overlap}; its sentences are from {self.recipe.fitted_on.name}")
        return f"The {self.recipe.strategy} {overlap}."


def _agreement(recipe: AnyRecipe) -> float | None:
    return recipe.agreement if isinstance(recipe, RecipeData | StudentData) else None


def _shipped_parser(source: Source, kind: Kind) -> AnyRecipe:
    if recipe := shipped_recipe(source, kind, parser=True):
        return recipe
    if kind == "constituency" and shipped_recipe(source, "dependency", parser=True):
        advice = "add --dependencies"
    else:
        names = (name.split("/")[1] for name, kinds in SHIPPED_PARSERS.items() if kind in kinds)
        advice = f"use {' or '.join(names)}"
    problem = f"no {kind} parser is shipped for {source.name} as it is loaded"
    raise SyntaxlensError(f"{problem}; {advice}, or make one with `fit --strategy parser`")


def recipe_for(source: Source, given: Any, kind: Kind | None) -> AnyRecipe:
    """given: a `Recipe`, its file, or a shipped one's name. kind: the one that it must build."""
    if given == SHIPPED_PARSER:
        return _shipped_parser(source, kind or "constituency")
    if given == SHIPPED:
        if recipe := shipped_recipe(source, kind or "constituency"):
            return recipe
        raise SyntaxlensError(f"no recipe is shipped for {source.name} as it is loaded; use fit")

    file = None if isinstance(given, Recipe) else given
    recipe = (given if isinstance(given, Recipe) else load_recipe(given))._data
    if kind not in (None, recipe.kind):
        advice = f"for {kind} trees, fit one on such trees"
        raise SyntaxlensError(f"this recipe builds {recipe.kind} trees; {advice}", file)
    if isinstance(recipe, RecipeData):
        recipe = _renumbered(recipe, source)
    then = recipe.model
    if (then.layers, then.heads, "heads") != (source.layers, source.heads, source.view):
        has = f"{source.layers} × {source.heads}" if source.view == "heads" else "no single heads"
        fitted = f"this recipe is for {then.name}, of {then.layers} layers × {then.heads} heads"
        raise SyntaxlensError(f"{fitted}, but {source.name} has {has}; fit a recipe for it", file)
    _check_model(source, recipe, file)
    doubt_agreement(_agreement(recipe))
    return recipe


def _check_model(source: Source, recipe: AnyRecipe, file: str | None) -> None:
    marks = []
    for own in recipe.layers.values() if isinstance(recipe, EachLayerData) else [recipe]:
        if isinstance(own, RecipeData):
            for head in own.weights:
                source.check_attends([head.layer])
        else:
            marks.append(parser_landmarks(own) if isinstance(own, ParserData) else _landmarks(own))
    labelled = STRATEGIES[recipe.strategy].labelled
    noun = "probe" if STRATEGIES[recipe.strategy].projects else "parser"
    if not (marks and is_same_model(source, recipe.model, marks, noun, file)):
        source.check_recipe(recipe.model, "context" if labelled else recipe.punctuation)


def _landmarks(recipe: StructuralData) -> Landmarks:
    projection = projection_of(recipe.weights, torch.device("cpu"))
    design = Design((), (recipe.layer,), recipe.model.heads, len(projection.spread), (), ())
    return Landmarks(design, projection.spread, projection.landmarks)


def _renumbered(recipe: RecipeData, source: Source) -> RecipeData:
    """The first release numbered a hybrid model's attention layers as if it had no others."""
    numbers, then = source.attention_layers, recipe.model
    if not then.layers == len(numbers) < source.layers:
        return recipe
    if then.revision != source.identity().revision:
        return recipe
    heads = {f"{numbers[layer]}.{head}": own for (layer, head), own in recipe.weights.items()}
    return replace(recipe, model=replace(then, layers=source.layers), heads=heads)


def _weights(recipe: RecipeData) -> Weights:
    known, model = recipe.known, recipe.model
    rows = [known.of_heads.index(name) for name in recipe.features]
    table = np.zeros((len(known.of_heads), model.layers, model.heads), np.float32)
    for head, weights in recipe.weights.items():
        table[rows, head.layer, head.head] = weights
    sentence = [recipe.sentence.get(name, 0.0) for name in known.of_sentence]
    return Weights(table.reshape(len(table), -1), np.array(sentence, np.float32))


def recipe_readout(
    source: Source, given: Any, kind: Kind | None, options: Options
) -> RecipeReadout:
    recipe, chosen = recipe_for(source, given, kind), checked(options)
    free = {name: value for name, value in chosen.items() if name in BESIDE_A_RECIPE}
    if source.languages:
        free.setdefault("source_language", recipe.source_language)
    settings = Settings("recipe", recipe=recipe.digest, supervision=recipe.supervision, **free)
    settings = replace(settings, punctuation=recipe.punctuation, spacing=recipe.spacing)
    if isinstance(recipe, EachLayerData | StructuralData):  # the others' signatures stay
        settings = replace(settings, signal=recipe.signal)
    if isinstance(recipe, EachLayerData):
        settings = replace(settings, layers=_layers(recipe, read_layers(chosen.get("layers"))))
        chosen = {name: value for name, value in chosen.items() if name != "layers"}
    fixed = settings.to_dict() | {"spacing": settings.spacing, "signal": recipe.signal}
    if "layers" in chosen:
        advice = "choose no layer, or fit one with --each-layer"
        raise SyntaxlensError(f"this recipe has one read-out for all its layers; {advice}")
    for name, value in chosen.items():
        if value != fixed.get(name):
            flag = name.replace("_", "-")
            raise SyntaxlensError(f"a recipe fixes how attention is read; leave out --{flag}")
    source.check_language(settings.framing)
    words = f"the {recipe.strategy} recipe fitted on {recipe.fitted_on.name}"
    words += f" (gold data used: {recipe.supervision})"
    if settings.source_language:
        words += f", for text in {settings.source_language}"
    labelled = STRATEGIES[recipe.strategy].labelled
    if isinstance(recipe, EachLayerData):
        layers = settings.layers or recipe.layers_read
        readers = [_reader(recipe.layers[layer], settings) for layer in layers]
        reader: Reader[Any] = _SideBySide(readers, tuple if labelled else _as_places)
        places = tuple(map(Place, layers))
        words += f", at layer {layers[0]}" if len(layers) == 1 else ""
    else:
        reader, places = _reader(recipe, settings), (Place(),)
        words += f", at layer {recipe.layer}" if isinstance(recipe, StructuralData) else ""
    where = settings, recipe.form, places, reader.depth
    info = _info(source, recipe)
    return RecipeReadout(
        *where, words, recipe, reader, states=reader.states, labelled=labelled, recipe_info=info
    )


def _info(source: Source, recipe: AnyRecipe) -> RecipeInfo:
    origin, layers = recipe.fitted_on, _confined_to(source, recipe)
    training = origin.name, origin.sentences, digest_of(recipe.seen)
    return RecipeInfo(recipe.strategy, recipe.model, layers, *training, signal=recipe.signal)


def _confined_to(source: Source, recipe: AnyRecipe) -> tuple[int, ...]:
    """The layers that `fit` was given, or none if those are what it takes by default."""
    layers = recipe.layers_read
    if isinstance(recipe, ParserData):
        usual = replace(recipe.network, labels=(), tags=()) == design_for(source, recipe.signal)
        return () if usual else layers
    if isinstance(recipe, RecipeData):
        layers = recipe.chosen_layers or ()
    if isinstance(recipe, StructuralData) and recipe.held_out_uuas:
        layers = tuple(map(int, recipe.held_out_uuas))
    everything = source.state_layers if recipe.signal == "hidden" else source.attention_layers
    return () if layers == everything else layers


def _layers(recipe: EachLayerData, asked: tuple[int, ...]) -> tuple[int, ...]:
    if missing := [layer for layer in asked if layer not in recipe.layers]:
        has = ", ".join(map(str, recipe.layers))
        raise SyntaxlensError(f"this recipe has no layer {missing[0]}; choose among {has}")
    return asked


def _reader(recipe: SingleRecipe, settings: Settings) -> Reader[Any]:
    if isinstance(recipe, StudentData):
        return student_reader(recipe)
    if isinstance(recipe, ParserData):
        return parser_reader(recipe)
    where = settings, recipe.form, (Place(),), recipe.layers_read[-1] + 1
    if isinstance(recipe, StructuralData):
        nearness = partial(NearnessCharts, recipe.layer, recipe.weights)
        return ChartReadout(*where, nearness, {AS_SET: spanning_tree}, states=True)
    scorer = pkgutil.resolve_name(f"syntaxlens.recipes.{recipe.known.scorer}")
    charts = partial(scorer, recipe.kind, _weights(recipe))
    return ChartReadout(*where, charts, {AS_SET: DECODERS[recipe.kind]})


def _as_places(trees: Sequence[Pairs]) -> Pairs:
    return np.concatenate(trees, axis=1)


@dataclass(frozen=True)
class _SideBySide:
    """Several readers as one. join: makes a sentence's result of theirs."""

    readers: Sequence[Reader[Any]]
    join: Callable[[Sequence[Any]], Any]
    parallel: bool = True

    @property
    def depth(self) -> int:
        return max(reader.depth for reader in self.readers)

    @property
    def states(self) -> bool:
        return any(reader.states for reader in self.readers)

    def start(self, group: Group, host: Host) -> "_Readings":
        return _Readings(self, [reader.start(group, host) for reader in self.readers])


@dataclass(frozen=True)
class _Readings:
    together: _SideBySide
    readings: Sequence[Reading[Any]]

    def feed(self, layer: int, heads: Matrices) -> None:
        for reader, reading in zip(self.together.readers, self.readings, strict=True):
            if layer < reader.depth:
                reading.feed(layer, heads)

    def finish(self) -> list[Any]:
        by_sentence = zip(*(reading.finish() for reading in self.readings), strict=True)
        return list(map(self.together.join, by_sentence))
