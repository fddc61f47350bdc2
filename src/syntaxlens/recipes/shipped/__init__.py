"""The recipes that come with the package."""

from pathlib import Path

from syntaxlens.models.source import Source
from syntaxlens.recipes.recipe import RecipeData, read_recipe
from syntaxlens.trees import Kind

SHIPPED = "shipped"
SHIPPED_MODELS = (
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "FacebookAI/roberta-base",
    "google-bert/bert-base-multilingual-cased",
)


def shipped_path(model: str, kind: Kind) -> Path:
    return Path(__file__).parent / f"{model.rpartition('/')[2]}.{kind}.json"


def shipped_recipe(source: Source, kind: Kind) -> RecipeData | None:
    """Only for the hub's own weights: a folder or an object of that name may have been trained."""
    name, _, revision = (source.hub_name or "").partition("@")
    if not any(name in (full, full.split("/")[1]) for full in SHIPPED_MODELS):
        return None
    recipe = read_recipe(shipped_path(name, kind))
    return None if revision and source.identity().revision != recipe.model.revision else recipe
