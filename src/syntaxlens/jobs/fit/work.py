"""Fitting a recipe: hand the sentences to a strategy, and write down the weights that it finds."""

import pkgutil
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.fit.training_set import FitOptions, TrainingSet, check_enough
from syntaxlens.models.autocast import without_autocast
from syntaxlens.models.source import Framing, Pieces, Source, warn_of_unknown_words
from syntaxlens.reading.settings import checked
from syntaxlens.recipes.fitting import Fitting
from syntaxlens.recipes.recipe import FittedOn, Recipe, RecipeData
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


@without_autocast()
def fit_recipe(
    source: Source, training: TrainingSet, asked: FitOptions, progress: Progress
) -> Recipe:
    if source.view != "heads":
        raise SyntaxlensError("fit needs every head; save the view heads", source.name)
    chosen = STRATEGIES[asked.strategy]
    features = chosen.features[training.kind]
    framing = Framing(asked.punctuation, **checked({"source_language": asked.source_language}))
    source.check_language(framing)
    encoded = _usable(source, training.sentences, framing)
    fit = pkgutil.resolve_name(f"syntaxlens.recipes.strategies.{chosen.home}")
    weights: Weights = fit(Fitting(source, encoded, training.kind, asked.batch_size, progress))
    each = zip(product(source.attention_layers, range(source.heads)), weights.heads.T, strict=True)
    heads = {str(Head(*head)): _rounded(own) for head, own in each if own.any()}
    if not heads:
        raise SyntaxlensError("no head tells any words apart; check the attention", source.name)
    skipped = training.skipped + len(training.sentences) - len(encoded)
    fingerprints = tuple(sorted({item.sentence.fingerprint for item in encoded}))
    data = RecipeData(
        kind=training.kind,
        strategy=asked.strategy,
        supervision=chosen.supervision,
        model=source.identity(),
        punctuation=asked.punctuation,
        features=features.of_heads,
        heads=heads,
        sentence=dict(zip(features.of_sentence, _rounded(weights.sentence), strict=True)),
        fitted_on=FittedOn(training.name, len(encoded), skipped, training.caveat, fingerprints),
        source_language=framing.source_language,
    )
    return Recipe(data)
