"""`syntaxlens fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import syntaxlens as sl
from syntaxlens.cli import options, terminal


def fit(
    model: options.Model,
    treebanks: options.Treebanks = None,
    *,
    out: Annotated[Path, typer.Option(metavar="RECIPE", help="The JSON file to write.")],
    strategy: Annotated[
        str,
        typer.Option(
            help="probe: train a linear model on all heads; greedy: pick a few heads by the gold "
            "trees; label-free: pick a few without them, so plain text files will do."
        ),
    ] = "probe",
    dependencies: Annotated[
        bool, typer.Option("--dependencies", help="For label-free: build dependency trees.")
    ] = False,
    tokenized: options.Tokenized = False,
    punctuation: Annotated[
        str, typer.Option(help="context: the model sees it; drop: it does not.")
    ] = "context",
    limit: options.Limit = None,
    skip_bad: options.SkipBad = False,
    encoding: options.Encoding = None,
    conventions: options.Conventions = None,
    random_weights: options.RandomWeights = False,
    precision: options.Precision = "fp32",
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace --out even if it is no recipe.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Find the heads and weights that give a model's best trees, and save them as a recipe.

    Example: syntaxlens fit bert-base-uncased wsj/22 --strategy greedy --limit 300 --out bert.json
    """
    from syntaxlens.jobs.fit.api import TrainingSet, check_options
    from syntaxlens.recipes.file import prepare_place

    check_options(strategy, punctuation)
    reading = options.reading(encoding, skip_bad, conventions)
    material = TrainingSet.read(treebanks or (), strategy, dependencies, limit, tokenized, reading)
    prepare_place(out, overwrite)
    loaded = sl.load_model(model, device=device, precision=precision, random_weights=random_weights)
    with terminal.progress_bar() as progress:
        recipe = material.fit(loaded, strategy, punctuation, batch_size, progress)
    recipe.save(out)
    if as_json:
        terminal.print_json(recipe.to_dict())
    else:
        _print(recipe.to_dict())
        terminal.say(f"\nThe recipe is in {out}; give it to parse or scan as --recipe.")


def _print(recipe: dict[str, Any]) -> None:
    origin, heads = recipe["fitted_on"], recipe["heads"]
    terminal.say(
        f"A {recipe['strategy']} recipe for {recipe['kind']} trees from {len(heads)} head(s), "
        f"fitted on {origin['sentences']} sentences of {origin['name']}."
    )
    if origin["skipped"]:
        terminal.say(f"{origin['skipped']} more were too short, too long or unreadable.")
    if origin["caveat"]:
        terminal.say(origin["caveat"])
    terminal.say(f"Gold data used: {recipe['supervision']}.")
    if recipe["strategy"] != "probe":
        rows = [[head, *(f"{weight:g}" for weight in weights)] for head, weights in heads.items()]
        terminal.print_table("Weights", ["head", *recipe["features"]], rows)
