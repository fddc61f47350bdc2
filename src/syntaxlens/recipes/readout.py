"""From a `recipe` argument to a readout."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.methods.table import AS_SET
from syntaxlens.models.source import Source
from syntaxlens.reading.readout import Readout
from syntaxlens.reading.settings import BESIDE_A_RECIPE, Options, Settings, checked
from syntaxlens.recipes.recipe import Recipe, RecipeData, load_recipe
from syntaxlens.recipes.scorers import DECODERS, Weights
from syntaxlens.recipes.shipped import SHIPPED, shipped_recipe
from syntaxlens.trees import Kind, Place, Sentence


@dataclass(frozen=True)
class RecipeReadout(Readout):
    description: str
    recipe: RecipeData

    def warn_of_overlap(self, sentences: Sequence[Sentence]) -> str:
        scored = [item for item in sentences if item.scorable][: self.settings.limit]
        known = set(self.recipe.fitted_on.fingerprints)
        seen = sum(sentence.fingerprint in known for sentence in scored)
        if not seen:
            return ""
        overlap = f"recipe was fitted on {seen} of these {len(scored)} sentences"
        overlap += ", which can flatter its score"
        warn(f"the {overlap}; its sentences are from {self.recipe.fitted_on.name}")
        return f"The {self.recipe.strategy} {overlap}."


def _recipe_for(source: Source, given: Any, kind: Kind | None) -> RecipeData:
    if given == SHIPPED:
        if recipe := shipped_recipe(source, kind or "constituency"):
            return recipe
        raise SyntaxlensError(f"no recipe is shipped for {source.name} as it is loaded; use fit")

    file = None if isinstance(given, Recipe) else given
    recipe = (given if isinstance(given, Recipe) else load_recipe(given))._data
    if kind not in (None, recipe.kind):
        advice = f"for {kind} trees, fit one on such trees"
        raise SyntaxlensError(f"this recipe builds {recipe.kind} trees; {advice}", file)
    recipe = _renumbered(recipe, source)
    then = recipe.model
    if (then.layers, then.heads, "heads") != (source.layers, source.heads, source.view):
        has = f"{source.layers} × {source.heads}" if source.view == "heads" else "no single heads"
        fitted = f"this recipe is for {then.name}, of {then.layers} layers × {then.heads} heads"
        raise SyntaxlensError(f"{fitted}, but {source.name} has {has}; fit a recipe for it", file)
    for head in recipe.weights:
        source.check_attends([head.layer])
    source.check_recipe(then, recipe.punctuation)
    return recipe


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
    """given: a `Recipe`, its file, or SHIPPED. kind: the one that it must build, if any."""
    recipe, chosen = _recipe_for(source, given, kind), checked(options)
    free = {name: value for name, value in chosen.items() if name in BESIDE_A_RECIPE}
    if source.languages:
        free.setdefault("source_language", recipe.source_language)
    settings = Settings("recipe", recipe=recipe.digest, supervision=recipe.supervision, **free)
    settings = replace(settings, punctuation=recipe.punctuation)
    for name, value in chosen.items():
        if value != settings.to_dict().get(name):
            flag = name.replace("_", "-")
            raise SyntaxlensError(f"a recipe fixes how attention is read; leave out --{flag}")
    source.check_language(settings.framing)
    depth = 1 + max(head.layer for head, own in recipe.weights.items() if any(own))
    scorer = pkgutil.resolve_name(f"syntaxlens.recipes.{recipe.known.scorer}")
    charts = partial(scorer, recipe.kind, _weights(recipe))
    decoders = {AS_SET: DECODERS[recipe.kind]}
    words = f"the {recipe.strategy} recipe fitted on {recipe.fitted_on.name}"
    words += f" (gold data used: {recipe.supervision})"
    if settings.source_language:
        words += f", for text in {settings.source_language}"
    return RecipeReadout(settings, recipe.form, (Place(),), depth, charts, decoders, words, recipe)
