"""Fitting a recipe: hand the sentences to a strategy, and write down the weights that it finds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.fit.parser import doubt, parser_recipe, partly_spaced, plan_parser
from syntaxlens.jobs.fit.training_set import FitOptions, TrainingSet, check_enough
from syntaxlens.models.autocast import without_autocast
from syntaxlens.models.source import Framing, Pieces, Source, warn_of_unknown_words
from syntaxlens.reading.settings import checked
from syntaxlens.recipes.each_layer import EachLayerData
from syntaxlens.recipes.fitted_on import FittedOn
from syntaxlens.recipes.fitting import Fitting
from syntaxlens.recipes.parser import file as parser_file
from syntaxlens.recipes.parser.signals import design_for
from syntaxlens.recipes.recipe import Recipe, RecipeData, SingleRecipe
from syntaxlens.recipes.scorers import Weights
from syntaxlens.recipes.structural.file import StructuralData, checksum_of
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.recipes.unsupervised.file import StudentData
from syntaxlens.trees import Head, Progress, Sentence


def _usable(source: Source, sentences: Sequence[Sentence], framing: Framing) -> list[Pieces]:
    """The sentences that the model can read."""
    usable, too_long = source.fitting(sentences, framing)
    if too_long:
        warn(
            f"{len(too_long)} sentence(s) of more than the model's {source.limit} pieces were "
            f"left out; the first is {too_long[0]}",
            in_result=True,
        )
    check_enough(len(usable))
    warn_of_unknown_words(sum(i.unknown for i in usable), sum(len(i.nodes) for i in usable))
    return usable


def _rounded(weights: NDArray[np.float32]) -> tuple[float, ...]:
    return tuple(float(f"{weight:.4g}") for weight in weights.tolist())


def _fitting(
    source: Source, training: TrainingSet, asked: FitOptions, framing: Framing, progress: Progress
) -> tuple[Fitting, FittedOn]:
    source.check_language(framing)
    encoded = _usable(source, training.sentences, framing)
    skipped = training.skipped + len(training.sentences) - len(encoded)
    fingerprints = tuple(sorted({item.sentence.fingerprint for item in encoded}))
    origin = FittedOn(training.name, len(encoded), skipped, training.caveat, fingerprints)
    return Fitting(source, encoded, training.kind, asked.batch_size, progress), origin


@without_autocast()
def fit_recipe(
    source: Source, training: TrainingSet, asked: FitOptions, progress: Progress
) -> Recipe:
    if source.view != "heads":
        raise SyntaxlensError("fit needs every head; save the view heads", source.name)
    framing = Framing(asked.punctuation, **checked({"source_language": asked.source_language}))
    layers = _layers(source, asked)
    make: Callable[[Fitting], SingleRecipe]
    if asked.labelled:
        plan = plan_parser(source, training, asked, layers)
        framing = replace(framing, punctuation="keep", spacing=plan.spacing)
        fitting, origin = _fitting(source, partly_spaced(training), asked, framing, progress)
        doubt(fitting, plan.start, asked.parser.folds)
        layers = tuple(plan.design.layers)
        make = partial(parser_recipe, origin=origin, plan=plan, asked=asked)
    else:
        fitting, origin = _fitting(source, training, asked, framing, progress)
        row = STRATEGIES[asked.strategy]
        write_down = (
            _projection if row.projects else _student if row.self_trains else _weighed_heads
        )
        make = partial(write_down, origin=origin, asked=asked)
    fitting = replace(fitting, chosen=layers)
    if not asked.each_layer:
        return Recipe(make(fitting))
    with fitting.each_layer() as fittings:
        return Recipe(EachLayerData({layer: make(own) for layer, own in fittings.items()}))


def _layers(source: Source, asked: FitOptions) -> tuple[int, ...]:
    """The layers to read. With none, that is left to the strategy."""
    row = STRATEGIES[asked.strategy]
    signal = asked.signal or row.signals[0]
    if not (asked.layers or asked.each_layer or row.projects):
        return ()
    if asked.parser.start is not None:  # they must be that parser's own
        return asked.layers
    if signal == "hidden" and not row.self_trains:  # a student's teacher reads attention
        source.check_states(asked.layers)
        return asked.layers or source.state_layers
    if beyond := [layer for layer in asked.layers if layer >= source.layers]:
        problem = f"there is no attention in layer {beyond[0]}"
        problem += f": this model has layers 0 to {source.layers - 1}"
        if row.labelled and beyond == [source.layers] and source.layers in source.state_layers:
            problem += "; for the model's output, give --signal hidden"
        raise SyntaxlensError(problem)
    source.check_attends(asked.layers)
    return tuple(at for at in source.attention_layers if not asked.layers or at in asked.layers)


def _projection(fitting: Fitting, origin: FittedOn, asked: FitOptions) -> StructuralData:
    chosen = STRATEGIES[asked.strategy]
    fitted = chosen.function(fitting)
    weights = fitted.projection.saved()
    return StructuralData(
        kind="dependency",
        strategy=asked.strategy,
        supervision=chosen.supervision,
        model=fitting.source.identity(),
        punctuation=asked.punctuation,
        layer=fitted.layer,
        checksum=checksum_of(fitted.layer, asked.punctuation, weights),
        fitted_on=origin,
        held_out_uuas={str(layer): round(uuas, 2) for layer, uuas in fitted.held_out.items()},
        source_language=asked.source_language,
        weights=weights,
    )


def _student(fitting: Fitting, origin: FittedOn, asked: FitOptions) -> StudentData:
    chosen = STRATEGIES[asked.strategy]
    design = design_for(fitting.source, asked.signal or chosen.signals[0], fitting.chosen)
    student = chosen.function(fitting, design)
    weights, heads = student.network.saved(), _head_names(fitting)
    return StudentData(
        kind=fitting.kind,
        strategy=asked.strategy,
        supervision=chosen.supervision,
        model=fitting.source.identity(),
        spacing="spaced",
        network=design,
        checksum=parser_file.checksum_of(fitting.kind, asked.punctuation, design, weights),
        fitted_on=origin,
        source_language=asked.source_language,
        weights=weights,
        punctuation=asked.punctuation,
        taught_by=tuple(heads[at] for at in student.taught_by),
        agreement=student.agreement,
    )


def _head_names(fitting: Fitting) -> list[str]:
    return [str(Head(*head)) for head in product(fitting.layers, range(fitting.source.heads))]


def _weighed_heads(fitting: Fitting, origin: FittedOn, asked: FitOptions) -> RecipeData:
    source, chosen = fitting.source, STRATEGIES[asked.strategy]
    features = chosen.features[fitting.kind]
    weights: Weights = chosen.function(fitting)
    each = zip(_head_names(fitting), weights.heads.T, strict=True)
    heads = {head: _rounded(own) for head, own in each if own.any()}
    if not heads:
        advice = "give longer sentences, or check the attention"
        raise SyntaxlensError(f"no head tells any words apart; {advice}", source.name)
    return RecipeData(
        kind=fitting.kind,
        strategy=asked.strategy,
        supervision=chosen.supervision,
        model=source.identity(),
        punctuation=asked.punctuation,
        features=features.of_heads,
        heads=heads,
        sentence=dict(zip(features.of_sentence, _rounded(weights.sentence), strict=True)),
        fitted_on=origin,
        source_language=asked.source_language,
        chosen_layers=fitting.chosen or None,
        agreement=weights.agreement,
    )
