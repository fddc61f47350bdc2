"""A recipe as the terminal shows it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from syntaxlens.draw.scores import labelled_table
from syntaxlens.draw.tables import Cell, Table
from syntaxlens.errors import counted
from syntaxlens.recipes.each_layer import EachLayerData
from syntaxlens.recipes.parser.file import CrossValidation, ParserData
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


def answer(recipe: AnyRecipe) -> str:
    """How good it is, if fitting has measured that on sentences that it did not learn from."""
    metric = _labelled_metric(recipe)
    if isinstance(recipe, ParserData) and (checked := recipe.cross_validation):
        score = f"The parser scores {checked.scores[metric]:.2f} {NAMES[metric]} of 100"
        found = f"{score} on unseen sentences, by {checked.folds}-fold cross-validation."
        few = "The sentences are too few for an interval, so take that as rough."
        return found if metric in checked.intervals else f"{found} {few}"
    if isinstance(recipe, EachLayerData) and (checks := _checks_by_layer(recipe)):
        scores = {str(layer): own.scores[metric] for layer, own in checks.items()}
        return _best_layer(scores, f"{NAMES[metric]} on unseen sentences")
    if isinstance(recipe, StructuralData) and recipe.held_out_uuas:
        return _best_layer(recipe.held_out_uuas, "UUAS on a held-out part of the trees")
    fair = "To score it, scan other sentences with it"
    if STRATEGIES[recipe.strategy].labelled:
        fair += ", or fit with --folds 5"
    return f"The recipe is fitted, but not yet scored. {fair}."


def _labelled_metric(recipe: AnyRecipe) -> str:
    return "labelled_f1" if recipe.kind == "constituency" else "las"


def _checks_by_layer(recipe: EachLayerData) -> dict[int, CrossValidation]:
    return {
        layer: own.cross_validation
        for layer, own in recipe.layers.items()
        if isinstance(own, ParserData) and own.cross_validation
    }


def _best_layer(scores: Mapping[str, float], measure: str) -> str:
    top = max(scores.values())
    best, score = [layer for layer in scores if scores[layer] == top], f"{top:.2f} {measure}"
    if len(scores) == 1:
        return f"Layer {best[0]} scores {score}."
    subject = f"Layer {best[0]} scores" if len(best) == 1 else f"Layers {', '.join(best)} score"
    luck = f"The highest of {len(scores)} scores is partly luck, so scan other sentences to check."
    return f"{subject} highest: {score}. {luck}"


def details(recipe: AnyRecipe) -> Iterator[str]:
    """What was fitted, and on what."""
    origin = recipe.fitted_on
    what = f"It is a {recipe.strategy} recipe for {recipe.kind} trees from {_what_is_read(recipe)}"
    yield f"{what}, fitted on {origin.sentences:,} sentences of {origin.name}."
    yield f"Gold data used: {recipe.supervision}."
    if isinstance(recipe, RecipeData | StudentData) and recipe.agreement is not None:
        agreement = f"{recipe.agreement:.3f} beyond position; under {SOUND_AGREEMENT} is doubtful"
        # For dependencies, the heads that are listed were fitted to the trees of others.
        role = "were chosen" if recipe.kind == "constituency" else "taught it"
        yield f"The heads that {role} agree by {agreement}."
    if isinstance(recipe, StudentData):
        yield f"It learnt from the trees of the heads {', '.join(recipe.taught_by)}."
    elif isinstance(recipe, ParserData):
        if start := recipe.started_from:
            yield f"It started from a parser of {start.sentences} sentences of {start.name}."
        labels, tags = len(recipe.network.labels), len(recipe.network.tags)
        yield f"It knows {counted(labels, 'label')} and {counted(tags, 'tag')}."
    if recipe.model.random_weights:
        yield "The model's weights are random, so the recipe is for a control."


def caveats(recipe: AnyRecipe) -> list[str]:
    origin = recipe.fitted_on
    skipped = (
        f"Left out as too short, too long or unreadable: {counted(origin.skipped, 'sentence')}."
    )
    return list(filter(None, [origin.caveat, skipped if origin.skipped else ""]))


def tables(recipe: AnyRecipe) -> Iterator[Table]:
    """At most one: the scores if there are any, or else the heads that were picked."""
    if isinstance(recipe, EachLayerData):
        yield from _layer_items(recipe)
    elif isinstance(recipe, ParserData):
        yield from _parser_items(recipe)
    elif isinstance(recipe, StructuralData):
        yield from _structural_items(recipe)
    elif isinstance(recipe, RecipeData):
        yield from _head_items(recipe)


def _what_is_read(recipe: AnyRecipe) -> str:
    read = (
        counted(len(recipe.heads), "head")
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
    metric = _labelled_metric(recipe)
    for layer, own in recipe.layers.items():
        if isinstance(own, RecipeData) and STRATEGIES[own.strategy].picks_heads:
            chosen.append([str(layer), ", ".join(own.heads)])
    for layer, checked in _checks_by_layer(recipe).items():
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


def _parser_items(recipe: ParserData) -> Iterator[Table]:
    if (checked := recipe.cross_validation) is None:
        return
    sentences = dict.fromkeys(checked.scores, recipe.fitted_on.sentences)
    table = labelled_table(Estimates(checked.scores, checked.intervals, sentences), "score")
    yield replace(table, title=f"On unseen sentences, in {checked.folds} folds", note=_OTHER_FOLDS)


def _head_items(recipe: RecipeData) -> Iterator[Table]:
    if STRATEGIES[recipe.strategy].picks_heads:
        used = [at for at, own in enumerate(zip(*recipe.heads.values(), strict=True)) if any(own)]
        rows = [[head, *(f"{own[at]:g}" for at in used)] for head, own in recipe.heads.items()]
        yield Table("Weights", ["head", *(recipe.features[at] for at in used)], rows)
