"""A recipe as the terminal shows it."""

from collections.abc import Iterator
from dataclasses import replace

from syntaxlens.draw.scores import labelled_table
from syntaxlens.draw.tables import Table
from syntaxlens.errors import counted
from syntaxlens.recipes.parser.file import ParserData
from syntaxlens.recipes.recipe import AnyRecipe, RecipeData
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.scoring.estimates import Estimates

_SIGNALS = {"attention": "attention", "hidden": "hidden states"}
_SIGNALS["both"] = " and ".join(_SIGNALS.values())


def recipe_items(recipe: AnyRecipe) -> Iterator[Table | str]:
    origin = recipe.fitted_on
    if isinstance(recipe, ParserData):
        read = _SIGNALS[recipe.network.signal]
    else:
        read = f"{len(recipe.heads)} head(s)"
    what = f"A {recipe.strategy} recipe for {recipe.kind} trees from {read}"
    yield f"{what}, fitted on {origin.sentences} sentences of {origin.name}."
    if origin.skipped:
        yield f"{origin.skipped} more were too short, too long or unreadable."
    if origin.caveat:
        yield origin.caveat
    yield f"Gold data used: {recipe.supervision}."
    yield from _parser_items(recipe) if isinstance(recipe, ParserData) else _head_items(recipe)


def _parser_items(recipe: ParserData) -> Iterator[Table | str]:
    if start := recipe.started_from:
        yield f"It started from a parser of {start.sentences} sentences of {start.name}."
    design, checked = recipe.network, recipe.cross_validation
    yield f"It knows {counted(len(design.labels), 'label')} and {counted(len(design.tags), 'tag')}."
    if checked is None:
        yield "Scoring these same sentences would flatter it; --folds 5 gives a fair score."
        return
    sentences = dict.fromkeys(checked.scores, recipe.fitted_on.sentences)
    table = labelled_table(Estimates(checked.scores, checked.intervals, sentences), "score")
    note = "Each sentence was parsed by a parser that was fitted on the other folds."
    yield replace(table, title=f"On unseen sentences, in {checked.folds} folds", note=note)


def _head_items(recipe: RecipeData) -> Iterator[Table]:
    if STRATEGIES[recipe.strategy].picks_heads:
        rows = [[head, *(f"{each:g}" for each in own)] for head, own in recipe.heads.items()]
        yield Table("Weights", ["head", *recipe.features], rows)
