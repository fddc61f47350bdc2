"""From a `recipe` argument to a readout, and the recipes that come with the package."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.fit.api import Recipe, load_recipe
from syntaxlens.models.source import Source
from syntaxlens.reading.readout import Readout
from syntaxlens.reading.settings import Settings, checked
from syntaxlens.recipes import file as stored
from syntaxlens.recipes.scorers import RecipeReadout
from syntaxlens.scoring.protocol import select
from syntaxlens.trees import Kind, Treebank

SHIPPED = "shipped"
SHIPPED_FOLDER = Path(stored.__file__).with_name("shipped")
SHIPPED_MODELS = (
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "FacebookAI/roberta-base",
    "google-bert/bert-base-multilingual-cased",
)

_SCORING = ("protocol", "subtypes", "limit")


def shipped_path(model: str, kind: Kind) -> Path:
    return SHIPPED_FOLDER / f"{model.rpartition('/')[2]}.{kind}.json"


def shipped_recipe(source: Source, kind: Kind) -> stored.Recipe | None:
    """Only for the hub's own weights: a folder or an object of that name may have been trained."""
    name, _, revision = (source.hub_name or "").partition("@")
    if not any(name in (full, full.split("/")[1]) for full in SHIPPED_MODELS):
        return None
    recipe = stored.read_recipe(shipped_path(name, kind))
    return None if revision and source.identity().revision != recipe.model.revision else recipe


def _recipe_for(source: Source, given: Any, kind: Kind | None) -> stored.Recipe:
    if given == SHIPPED:
        if recipe := shipped_recipe(source, kind or "constituency"):
            return recipe
        raise SyntaxlensError(f"no recipe is shipped for {source.name} as it is loaded; use fit")

    file = None if isinstance(given, Recipe) else given
    recipe = (given if isinstance(given, Recipe) else load_recipe(given))._recipe
    if kind not in (None, recipe.kind):
        raise SyntaxlensError(
            f"this recipe builds {recipe.kind} trees; for {kind} trees, fit one on such trees", file
        )
    then = recipe.model
    if (then.layers, then.heads, "heads") != (source.layers, source.heads, source.view):
        has = f"{source.layers} × {source.heads}" if source.view == "heads" else "no single heads"
        raise SyntaxlensError(
            f"this recipe is for {then.name}, of {then.layers} layers × {then.heads} heads, but "
            f"{source.name} has {has}; fit a recipe for it",
            file,
        )
    source.check_recipe(then, recipe.punctuation)
    return recipe


def recipe_readout(
    source: Source, given: Any, kind: Kind | None, options: Mapping[str, Any]
) -> RecipeReadout:
    """given: a `Recipe`, its file, or SHIPPED. kind: the one that it must build, if any.

    options: fields of `Settings`, where None asks for the default.
    """
    recipe = _recipe_for(source, given, kind)
    chosen = checked(options)
    fixed = Settings("recipe", punctuation=recipe.punctuation).to_dict()
    for name, value in chosen.items():
        if name not in _SCORING and value != fixed.get(name):
            flag = name.replace("_", "-")
            raise SyntaxlensError(f"a recipe fixes how attention is read; leave out --{flag}")
    settings = Settings(
        "recipe",
        punctuation=recipe.punctuation,
        recipe=recipe.digest,
        supervision=recipe.supervision,
        **{name: value for name, value in chosen.items() if name in _SCORING},
    )
    return RecipeReadout(settings, recipe)


def note_overlap(treebank: Treebank, readouts: Sequence[Readout]) -> Treebank:
    """Warn of recipes fitted on these sentences, and say so wherever the scores are shown."""
    caveats = [treebank.caveat]
    for readout in readouts:
        if not isinstance(readout, RecipeReadout):
            continue
        sentences = select(treebank, readout.settings.limit).sentences
        recipe, known = readout.recipe, set(readout.recipe.fitted_on.fingerprints)
        if seen := sum(sentence.fingerprint in known for sentence in sentences):
            overlap = (
                f"recipe was fitted on {seen} of these {len(sentences)} sentences, "
                "which can flatter its score"
            )
            warn(f"the {overlap}; its sentences are from {recipe.fitted_on.name}")
            caveats.append(f"The {recipe.strategy} {overlap}.")
    return replace(treebank, caveat=" ".join(filter(None, dict.fromkeys(caveats))))
