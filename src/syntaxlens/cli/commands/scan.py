"""`syntaxlens scan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.methods.table import METHODS


@options.with_method_options
def scan(
    model: options.Model,
    treebanks: options.Treebanks = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method", help=f"{', '.join(METHODS)}. Default: distance or arcs. May be repeated."
        ),
    ] = None,
    views: Annotated[
        list[str] | None,
        typer.Option("--view", help="heads (default), layers or rollout. May be repeated."),
    ] = None,
    recipe: options.Recipe = None,
    heads: Annotated[
        list[str] | None, typer.Option(help="Only these heads count: 7.9,9.3.")
    ] = None,
    layers: Annotated[
        list[str] | None, typer.Option(help="Score only these layers: 0-5,7.")
    ] = None,
    pooling: options.Pooling = None,
    punctuation: options.Punctuation = None,
    special_tokens: options.SpecialTokens = None,
    prefix: options.Prefix = None,
    protocol: options.Protocol = None,
    subtypes: options.Subtypes = False,
    limit: options.Limit = None,
    skip_bad: options.SkipBad = False,
    encoding: options.Encoding = None,
    conventions: options.Conventions = None,
    random_weights: options.RandomWeights = False,
    precision: options.Precision = "fp32",
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    ray: options.Ray = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the run, its figures and its report.")
    ] = None,
    overwrite: options.Overwrite = False,
    examples: Annotated[
        bool, typer.Option(help="Whether the report shows some of the treebank's sentences.")
    ] = True,
    as_json: options.Json = False,
    **method_options: object,
) -> None:
    """Score the trees of every attention head against a treebank.

    Example: syntaxlens scan bert-base-uncased wsj/23 --method closure --out runs/bert
    """
    from syntaxlens.jobs.scan.findings import joined_to_dict
    from syntaxlens.jobs.scan.grid import settings_grid
    from syntaxlens.jobs.scan.report.tables import terminal_items

    reading = options.reading(encoding, skip_bad, conventions)
    treebank = sl.read_treebank(*treebanks or (), **reading)
    chosen = options.given(method_options)
    chosen |= {"heads": heads, "layers": ",".join(layers) if layers else None, "pooling": pooling}
    chosen |= {"punctuation": punctuation, "special_tokens": special_tokens, "prefix": prefix}
    chosen |= {"protocol": protocol, "subtypes": subtypes or None, "limit": limit}
    grid = settings_grid(treebank.kind, methods or (), views or (), recipe, chosen)
    loaded = sl.load_model(model, device=device, precision=precision, random_weights=random_weights)
    with terminal.progress_bar() as progress:
        running: dict[str, Any] = {"out": out, "overwrite": overwrite, "examples": examples}
        running |= {"batch_size": batch_size, "ray": ray, "progress": progress}
        if len(grid) == 1:
            scans = [sl.scan(loaded, treebank, **grid[0], **running)]
        else:
            scans = sl.scan_many(loaded, treebank, grid, **running)

    summaries = [item._summary for item in scans]
    if as_json:
        terminal.print_json(joined_to_dict(summaries))
        return
    terminal.show(*terminal_items(summaries))
    if out is not None:
        terminal.say(f"\nThe run, its figures and report.html are in {out}")
