"""`syntaxlens scan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.methods.table import METHODS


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
    bias: options.Bias = None,
    measure: options.Measure = None,
    reverse: options.Reverse = False,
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
) -> None:
    """Score the trees of every attention head against a treebank.

    Example: syntaxlens scan bert-base-uncased wsj/23 --method closure --out runs/bert
    """
    treebank = sl.read_treebank(
        *treebanks or (), **options.reading(encoding, skip_bad, conventions)
    )
    scoring = {"protocol": protocol, "subtypes": subtypes or None, "limit": limit}
    reading = {
        "heads": heads,
        "layers": ",".join(layers) if layers else None,
        "bias": bias,
        "measure": measure,
        "reverse": reverse or None,
        "pooling": pooling,
        "punctuation": punctuation,
        "special_tokens": special_tokens,
        "prefix": prefix,
    }
    from syntaxlens.jobs.scan.grid import settings_grid

    grid = settings_grid(treebank.kind, methods or (), views or (), recipe, reading | scoring)
    loaded = sl.load_model(model, device=device, precision=precision, random_weights=random_weights)
    with terminal.progress_bar() as progress:
        running: dict[str, Any] = {"out": out, "overwrite": overwrite, "examples": examples}
        running |= {"batch_size": batch_size, "ray": ray, "progress": progress}
        if len(grid) == 1:
            scans = [sl.scan(loaded, treebank, **grid[0], **running)]
        else:
            scans = sl.scan_many(loaded, treebank, grid, **running)

    summaries = [item.to_dict() for item in scans]
    if as_json:
        terminal.print_json(_merged(summaries))
        return
    _print(summaries)
    if out is not None:
        terminal.say(f"\nThe run, its figures and report.html are in {out}")


def _merged(summaries: list[dict[str, Any]]) -> dict[str, Any]:
    """Several scans as one object: all their results, and each whole under `scans`."""
    if len(summaries) == 1:
        return summaries[0]
    first = summaries[0]
    shared = ("model", "treebank", "sentences", "words", "skipped", "baselines")
    merged = {key: first[key] for key in shared}
    for key in ("results", "results_without_bias"):
        # Methods show the model different pieces, so one may skip a sentence that another scores.
        joined = [
            {**result, "sentences": summary["sentences"]}
            for summary in summaries
            for result in summary.get(key, ())
        ]
        if joined:
            merged[key] = joined
    signature = " + ".join(summary["signature"] for summary in summaries)
    return {**merged, "signature": signature, "scans": summaries}


def _print(summaries: list[dict[str, Any]]) -> None:
    from syntaxlens.jobs.scan.report.tables import scan_tables, side_by_side

    for index, summary in enumerate(summaries):
        if index:
            terminal.say()
        terminal.print_corpus(summary)
        terminal.show(*scan_tables(summary).values())
        terminal.say()
        for key in ("verdict", "verdict_without_bias"):
            if key in summary:
                terminal.say(summary[key]["text"])
        terminal.say(f"\nSignature: {summary['signature']}")
    if len(summaries) > 1:
        terminal.show(side_by_side(summaries))
