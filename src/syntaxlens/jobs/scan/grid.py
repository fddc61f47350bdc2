"""Repeated methods and views as the settings of several scans, checked before any model loads."""

from collections.abc import Sequence
from itertools import product

from syntaxlens.methods.table import METHODS
from syntaxlens.reading.settings import SCORING, Options, make_settings
from syntaxlens.trees import Kind


def settings_grid(
    kind: Kind, methods: Sequence[str], views: Sequence[str], recipe: str | None, options: Options
) -> list[Options]:
    """Every method with every view, then the recipe. An option goes to the methods that have it."""
    if recipe is not None and not methods and not views:
        return [{"recipe": recipe, "options": options}]
    owned = {
        key: {option.name for option in METHODS[key].options} for key in METHODS.keys() & methods
    }
    claimed = set[str]().union(*owned.values())
    grid: list[Options] = []
    for method, view in product(dict.fromkeys(methods) or [None], dict.fromkeys(views) or [None]):
        foreign = claimed - owned.get(method or "", claimed)
        own = {"view": view} | {key: value for key, value in options.items() if key not in foreign}
        make_settings(kind, method, own)
        grid.append({"method": method, "options": own})
    if recipe is not None:
        grid.append({"recipe": recipe, **{name: options[name] for name in SCORING}})
    return grid
