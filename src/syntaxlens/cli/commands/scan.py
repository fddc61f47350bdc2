"""`syntaxlens scan`."""

from pathlib import Path
from typing import Annotated, Any

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import flag
from syntaxlens.methods.table import METHODS

_METHODS = f"{', '.join(METHODS)}. Default: distance or arcs. May be repeated."
_VIEWS = "heads (default), layers or rollout. May be repeated."


def scan(
    *,
    model: options.Model,
    treebanks: options.Treebanks = None,
    methods: Annotated[list[str] | None, flag(_METHODS, "--method")] = None,
    views: Annotated[list[str] | None, flag(_VIEWS, "--view")] = None,
    signal: options.Signal = None,
    recipe: options.Recipe = None,
    heads: Annotated[list[str] | None, flag("Only these heads count: 7.9,9.3.")] = None,
    layers: Annotated[list[str] | None, flag("Score only these layers: 0-5,7.")] = None,
    seen: options.InputFlags,
    protocol: options.Protocol = None,
    subtypes: options.Subtypes = False,
    limit: options.Limit = None,
    files: options.TreebankFlags,
    random_weights: options.RandomWeights = False,
    precision: options.Precision = "fp32",
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    ray: options.Ray = None,
    out: Annotated[Path | None, flag("Keep the run, with its report.", metavar="DIR")] = None,
    overwrite: options.Overwrite = False,
    examples: Annotated[bool, flag("Whether the report shows treebank sentences.")] = True,
    as_json: options.Json = False,
    **method_options: object,
) -> None:
    """Score the trees of every attention head against a treebank.

    Example: syntaxlens scan bert-base-uncased wsj/23 --method closure --out runs/bert
    """
    from syntaxlens.jobs.scan.findings import joined_to_dict
    from syntaxlens.jobs.scan.report.tables import terminal_items
    from syntaxlens.reading.settings import settings_grid

    treebank = sl.read_treebank(*treebanks or (), **files.options)
    chosen = method_options | vars(seen)
    chosen |= {"signal": signal, "heads": heads, "layers": ",".join(layers) if layers else None}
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
    where = [f"\nThe run, its figures and report.html are in {out}"] if out else []
    terminal.answer(joined_to_dict(summaries), [*terminal_items(summaries), *where], as_json)
