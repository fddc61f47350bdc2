"""A recipe as users hold it."""

from pathlib import Path
from typing import Any

from syntaxlens.errors import SyntaxlensError
from syntaxlens.recipes.file import RecipeData, read_recipe, write_recipe


class Recipe:
    """Heads and weights that make one tree from a model's attention, for `scan` and `parse`.

    >>> import syntaxlens as sl
    >>> recipe = sl.fit("google/bert_uncased_L-2_H-128_A-2", strategy="greedy")
    >>> recipe.kind, recipe.supervision
    ('constituency', 'head choice')
    """

    def __init__(self, recipe: RecipeData) -> None:
        self._data = recipe

    @property
    def kind(self) -> str:
        """`constituency` or `dependency`."""
        return self._data.kind

    @property
    def supervision(self) -> str:
        """How much gold data chose it: `none`, `head choice` or `trained probe`."""
        return self._data.supervision

    def to_dict(self) -> dict[str, Any]:
        """Everything that its file holds."""
        return self._data.to_dict()

    def save(self, path: str | Path) -> None:
        write_recipe(Path(path), self._data)

    def __repr__(self) -> str:
        recipe = self._data
        return (
            f"<Recipe for {recipe.kind} trees from {len(recipe.heads)} head(s) of "
            f"{recipe.model.name}: {recipe.strategy} on {recipe.fitted_on.name}>"
        )


def load_recipe(path: str | Path) -> Recipe:
    """Open a file that `fit` or `Recipe.save` wrote.

    >>> import syntaxlens as sl
    >>> sl.fit("google/bert_uncased_L-2_H-128_A-2", strategy="greedy").save("recipe.json")
    >>> sl.load_recipe("recipe.json").to_dict()["strategy"]
    'greedy'
    """
    if not isinstance(path, str | Path):
        raise SyntaxlensError(
            f"a {type(path).__name__} is no recipe; give one from fit, or its file"
        )
    return Recipe(read_recipe(Path(path)))
