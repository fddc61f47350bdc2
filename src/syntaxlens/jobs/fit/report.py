"""A recipe as the terminal shows it."""

from collections.abc import Iterator
from dataclasses import replace

from syntaxlens.draw.scores import labelled_table
from syntaxlens.draw.tables import Cell, Table
from syntaxlens.errors import counted
from syntaxlens.recipes.each_layer import EachLayerData
from syntaxlens.recipes.parser.file import ParserData
from syntaxlens.recipes.recipe import AnyRecipe, RecipeData
from syntaxlens.recipes.structural.file import StructuralData
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.recipes.unsupervised.doubts import SOUND_AGREEMENT
from syntaxlens.recipes.unsupervised.file import StudentData
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.estimates import Estimates

_SIGNALS = {"attention": "attention", "hidden": "hidden states"}
_SIGNALS["both"] = " and ".join(_SIGNALS.values())

_OTHER_FOLDS = "Each sentence was parsed by a parser that was fitted on the other folds."


def recipe_items(recipe: AnyRecipe) -> Iterator[Table | str]:
    origin = recipe.fitted_on
    what = f"A {recipe.strategy} recipe for {recipe.kind} trees from {_what_is_read(recipe)}"
    yield f"{what}, fitted on {origin.sentences} sentences of {origin.name}."
    if origin.skipped:
        yield f"{origin.skipped} more were too short, too long or unreadable."
    if origin.caveat:
        yield origin.caveat
    yield f"Gold data used: {recipe.supervision}."
    if isinstance(recipe, RecipeData | StudentData) and recipe.agreement is not None:
        agreement = f"{recipe.agreement:.3f} beyond position; under {SOUND_AGREEMENT} is doubtful"
        # For dependencies, the heads that are listed were fitted to the trees of others.
        role = "were chosen" if recipe.kind == "constituency" else "taught it"
        yield f"The heads that {role} agree by {agreement}."
    if isinstance(recipe, EachLayerData):
        yield from _layer_items(recipe)
    elif isinstance(recipe, StudentData):
        yield f"It learnt from the trees of the heads {', '.join(recipe.taught_by)}."
    elif isinstance(recipe, ParserData):
        yield from _parser_items(recipe)
    elif isinstance(recipe, StructuralData):
        yield from _structural_items(recipe)
    else:
        yield from _head_items(recipe)


def _what_is_read(recipe: AnyRecipe) -> str:
    read = (
        f"{len(recipe.heads)} head(s)"
        if isinstance(recipe, RecipeData)
        else _SIGNALS[recipe.signal]
    )
    layers = recipe.layers_read
    if len(layers) == 1:
        return f"{read} of layer {layers[0]}"
    numbers = ", ".join(map(str, layers))
    if layers == tuple(range(layers[0], layers[-1] + 1)):
        numbers = f"{layers[0]} to {layers[-1]}"
    if isinstance(recipe, EachLayerData):
        return f"{read} of each of the layers {numbers}"
    return f"{read} of layers {numbers}"


def _layer_items(recipe: EachLayerData) -> Iterator[Table]:
    chosen: list[list[Cell]] = []
    scored: list[list[Cell]] = []
    metric = "labelled_f1" if recipe.kind == "constituency" else "las"
    for layer, own in recipe.layers.items():
        if isinstance(own, RecipeData) and STRATEGIES[own.strategy].picks_heads:
            chosen.append([str(layer), ", ".join(own.heads)])
        if isinstance(own, ParserData) and (checked := own.cross_validation):
            interval = checked.intervals.get(metric)
            ends = f"{interval.low:.2f} to {interval.high:.2f}" if interval else None
            scored.append([str(layer), checked.scores[metric], ends])
    if chosen:
        yield Table("Chosen heads", ["layer", "heads"], chosen)
    if scored:
        columns = ["layer", NAMES[metric], "95% interval"]
        yield Table("On unseen sentences", columns, scored, note=_OTHER_FOLDS)


def _structural_items(recipe: StructuralData) -> Iterator[Table]:
    rows: list[list[Cell]] = [[layer, uuas] for layer, uuas in recipe.held_out_uuas.items()]
    if rows:
        note = f"Layer {recipe.layer} did best, and was then fitted on all the trees."
        yield Table("On a held-out part of the trees", ["layer", "UUAS"], rows, note=note)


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
    yield replace(table, title=f"On unseen sentences, in {checked.folds} folds", note=_OTHER_FOLDS)


def _head_items(recipe: RecipeData) -> Iterator[Table]:
    if STRATEGIES[recipe.strategy].picks_heads:
        used = [at for at, own in enumerate(zip(*recipe.heads.values(), strict=True)) if any(own)]
        rows = [[head, *(f"{own[at]:g}" for at in used)] for head, own in recipe.heads.items()]
        yield Table("Weights", ["head", *(recipe.features[at] for at in used)], rows)
