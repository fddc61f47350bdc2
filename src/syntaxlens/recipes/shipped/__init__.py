"""The recipes that come with the package."""

from pathlib import Path

from syntaxlens.models.source import Source
from syntaxlens.recipes.recipe import AnyRecipe, read_recipe
from syntaxlens.trees import Kind

SHIPPED, SHIPPED_PARSER = "shipped", "shipped-parser"
SHIPPED_MODELS = (
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "FacebookAI/roberta-base",
    "google-bert/bert-base-multilingual-cased",
)
SHIPPED_PARSERS: dict[str, tuple[Kind, ...]] = {
    "google-bert/bert-base-uncased": ("constituency", "dependency"),
    "openai-community/gpt2": ("constituency", "dependency"),
    "google-bert/bert-base-multilingual-cased": ("dependency",),
}


def shipped_path(model: str, kind: Kind, parser: bool = False) -> Path:
    folder = Path(__file__).parent / "parsers" if parser else Path(__file__).parent
    return folder / f"{model.rpartition('/')[2]}.{kind}.json"


def shipped_recipe(source: Source, kind: Kind, parser: bool = False) -> AnyRecipe | None:
    """Only for the hub's own weights: a folder or an object of that name may have been trained."""
    name, _, revision = (source.hub_name or "").partition("@")
    with_parser = (full for full, kinds in SHIPPED_PARSERS.items() if kind in kinds)
    models = with_parser if parser else SHIPPED_MODELS
    if not any(name in (full, full.split("/")[1]) for full in models):
        return None
    recipe = read_recipe(shipped_path(name, kind, parser))
    return None if revision and source.identity().revision != recipe.model.revision else recipe
