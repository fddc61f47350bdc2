"""Fitting a recipe: hand the sentences to a strategy, and write down the weights that it finds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.fit.parser import parser_recipe, partly_spaced, plan_parser
from syntaxlens.jobs.fit.training_set import FitOptions, TrainingSet, check_enough
from syntaxlens.models.autocast import without_autocast
from syntaxlens.models.source import Framing, Pieces, Source, warn_of_unknown_words
from syntaxlens.reading.settings import checked
from syntaxlens.recipes.fitted_on import FittedOn
from syntaxlens.recipes.fitting import Fitting
from syntaxlens.recipes.recipe import Recipe, RecipeData
from syntaxlens.recipes.scorers import Weights
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.trees import Head, Progress, Sentence


def _usable(source: Source, sentences: Sequence[Sentence], framing: Framing) -> list[Pieces]:
    """The sentences that the model can read."""
    usable, too_long = source.fitting(sentences, framing)
    if too_long:
        warn(
            f"{len(too_long)} sentence(s) of more than the model's {source.limit} pieces were "
            f"left out; the first is {too_long[0]}"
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
    if asked.labelled:
        plan = plan_parser(source, training, asked.parser)
        framing = replace(framing, punctuation="keep", spacing=plan.spacing)
        fitting, origin = _fitting(source, partly_spaced(training), asked, framing, progress)
        return Recipe(parser_recipe(fitting, origin, plan, asked))
    return Recipe(_weighed_heads(*_fitting(source, training, asked, framing, progress), asked))


def _weighed_heads(fitting: Fitting, origin: FittedOn, asked: FitOptions) -> RecipeData:
    source, chosen = fitting.source, STRATEGIES[asked.strategy]
    features = chosen.features[fitting.kind]
    weights: Weights = chosen.function(fitting)
    each = zip(product(source.attention_layers, range(source.heads)), weights.heads.T, strict=True)
    heads = {str(Head(*head)): _rounded(own) for head, own in each if own.any()}
    if not heads:
        raise SyntaxlensError("no head tells any words apart; check the attention", source.name)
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
    )
