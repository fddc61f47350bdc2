"""`syntaxlens fit`."""

from pathlib import Path
from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import flag
from syntaxlens.cli.summary import summary
from syntaxlens.errors import noted
from syntaxlens.recipes.table import STRATEGIES

_STRATEGIES = "; ".join(f"{name}: {row.help}" for name, row in STRATEGIES.items())
_DEPENDENCIES = "For label-free and self-trained: build dependency trees."
_SIGNAL = "What a network reads. By default both for parser, and hidden for self-trained."
_LAYERS = "Read only these layers, as in 8 or 0-5. The model stops at the last."
_EACH_LAYER = "Fit a read-out for each layer, from one pass; scan then gives a curve."
_FROM = "For parser: start from this parser, or from the model's own with `shipped`."
_FOLDS = "For parser: also tell how good it is on unseen sentences, by cross-validation."
_SPACING = "For parser: original (the text's own spaces) or spaced (one between all tokens)."
_OVERWRITE = "Replace --out even if it is no recipe."


def fit(
    *,
    model: options.Model,
    treebanks: options.Treebanks = None,
    out: Annotated[Path, flag("The JSON file to write.", metavar="RECIPE")],
    strategy: Annotated[str, flag(f"{_STRATEGIES}.")] = "probe",
    dependencies: Annotated[bool, flag(_DEPENDENCIES, "--dependencies")] = False,
    signal: Annotated[str | None, flag(_SIGNAL, metavar="attention|hidden|both")] = None,
    layers: Annotated[str | None, flag(_LAYERS)] = None,
    each_layer: Annotated[bool, flag(_EACH_LAYER, "--each-layer")] = False,
    start: Annotated[str | None, flag(_FROM, "--from", metavar="RECIPE")] = None,
    folds: Annotated[int | None, flag(_FOLDS)] = None,
    spacing: Annotated[str | None, flag(_SPACING)] = None,
    tokenized: options.Tokenized = False,
    punctuation: Annotated[str, flag("context: the model sees it; drop: it does not.")] = "context",
    source_language: options.SourceLanguage = None,
    limit: options.Limit = None,
    files: options.TreebankFlags,
    random_weights: options.RandomWeights = False,
    precision: options.Precision = "fp32",
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    overwrite: Annotated[bool, flag(_OVERWRITE, "--overwrite")] = False,
    as_json: options.Json = False,
) -> None:
    """Find the heads and weights that give a model's best trees, and save them as a recipe.

    Example: syntaxlens fit bert-base-uncased wsj/22 --strategy greedy --limit 300 --out bert.json
    """
    from syntaxlens.jobs.fit import report
    from syntaxlens.jobs.fit.training_set import FitOptions, ParserOptions, read_training_set
    from syntaxlens.reading.settings import read_layers
    from syntaxlens.recipes.recipe import prepare_place
    from syntaxlens.recipes.weights_file import weights_path
    from syntaxlens.store.files import refuse_own_input

    parser = ParserOptions(start, folds, spacing)
    reading = signal, read_layers(layers), each_layer
    asked = FitOptions(
        strategy, dependencies, punctuation, limit, batch_size, source_language, parser, *reading
    )
    with noted() as of_reading:
        training = read_training_set(treebanks or (), asked, tokenized, files.options)
    earlier = [Path(start), weights_path(Path(start))] if start else []
    refuse_own_input(out, [*training.paths, *earlier])
    with_weights = not STRATEGIES[strategy].weighs_heads
    prepare_place(out, overwrite, with_weights)
    loaded = sl.load_model(model, device=device, precision=precision, random_weights=random_weights)
    refuse_own_input(out, loaded._source.paths)

    from syntaxlens.jobs.fit.work import fit_recipe

    with terminal.progress_bar() as progress, noted() as of_fitting:
        recipe = fit_recipe(loaded._source, training, asked, progress)
    recipe.save(out)
    beside = f", with its weights in {weights_path(out)}" if with_weights else ""
    use = (
        "scan as --recipe, or to parse with --layer" if each_layer else "parse or scan as --recipe"
    )
    use += ", and add --random-weights there too" if random_weights else ""
    where, data = [f"The recipe is in {out}{beside}; give it to {use}."], recipe._data
    answer = [report.answer(data), " ".join(report.details(data))]
    caveats = [*of_fitting, *report.caveats(data), *of_reading]
    terminal.answer(recipe.to_dict(), summary(answer, caveats, report.tables(data), where), as_json)
