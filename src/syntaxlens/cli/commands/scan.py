"""`syntaxlens scan`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import flag
from syntaxlens.cli.summary import summary
from syntaxlens.draw.tables import Table
from syntaxlens.methods.table import METHODS

if TYPE_CHECKING:
    from syntaxlens.jobs.scan.findings import Summary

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
    everything: options.All = False,
    as_json: options.Json = False,
    **method_options: object,
) -> None:
    """Score the trees of every attention head against a treebank.

    Example: syntaxlens scan bert-base-uncased wsj/23 --method closure --out runs/bert
    """
    from syntaxlens.jobs.scan.findings import joined_to_dict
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
    items = [*terminal_items(summaries, everything), _rest(out, len(scans), everything)]
    terminal.answer(joined_to_dict(summaries), items, as_json)


def terminal_items(summaries: "Sequence[Summary]", everything: bool) -> Iterator[Table | str]:
    from syntaxlens.jobs.scan.report.terminal import terminal_parts

    for part in terminal_parts(summaries, everything):
        answer = part.answer
        opening = [part.heading, answer.finding, *answer.details, answer.basis]
        yield from summary(opening, answer.caveats, part.evidence, rest=())


def _rest(out: Path | None, runs: int, everything: bool) -> str:
    """Where to find what was not printed."""
    if out is None:
        kept = "--out DIR keeps the run, with its figures and a report."
    elif runs == 1:
        kept = f"The run, its figures and report.html are in {out}"
    else:
        kept = f"Each run has a folder, with its figures and report.html, in {out}"
    return kept if everything else f"--all prints every table. {kept}"
