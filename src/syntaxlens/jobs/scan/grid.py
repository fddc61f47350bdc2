"""Repeated methods and views as the settings of several scans, checked before any model loads."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from syntaxlens.methods.table import METHODS
from syntaxlens.reading.settings import make_settings
from syntaxlens.trees import Kind


def settings_grid(
    kind: Kind,
    methods: Sequence[str],
    views: Sequence[str],
    recipe: str | None,
    options: Mapping[str, Any],
) -> list[dict[str, Any]]:
    """Every method with every view, then the recipe. An option goes to the methods that have it."""
    if recipe is not None and not methods and not views:
        return [{"recipe": recipe, **options}]
    owned = {name for method in methods if method in METHODS for name in METHODS[method].options}
    grid = []
    for method, view in product(dict.fromkeys(methods) or [None], dict.fromkeys(views) or [None]):
        foreign = owned - set(METHODS[method].options) if method in METHODS else set()
        own = {name: value for name, value in options.items() if name not in foreign}
        make_settings(kind, method, view=view, **own)
        grid.append({"method": method, "view": view, **own})
    if recipe is not None:
        scoring = {name: options[name] for name in ("protocol", "subtypes", "limit")}
        grid.append({"recipe": recipe, **scoring})
    return grid
