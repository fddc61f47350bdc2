"""A recipe as the terminal shows it."""

from collections.abc import Iterator

from syntaxlens.draw.tables import Table
from syntaxlens.recipes.recipe import RecipeData
from syntaxlens.recipes.table import STRATEGIES


def recipe_items(recipe: RecipeData) -> Iterator[Table | str]:
    origin = recipe.fitted_on
    what = f"A {recipe.strategy} recipe for {recipe.kind} trees from {len(recipe.heads)} head(s)"
    yield f"{what}, fitted on {origin.sentences} sentences of {origin.name}."
    if origin.skipped:
        yield f"{origin.skipped} more were too short, too long or unreadable."
    if origin.caveat:
        yield origin.caveat
    yield f"Gold data used: {recipe.supervision}."
    if STRATEGIES[recipe.strategy].picks_heads:
        rows = [[head, *(f"{each:g}" for each in own)] for head, own in recipe.heads.items()]
        yield Table("Weights", ["head", *recipe.features], rows)
