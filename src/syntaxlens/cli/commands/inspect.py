"""`syntaxlens inspect`."""

import syntaxlens as sl
from syntaxlens.cli import options, terminal


def inspect(
    treebanks: options.Treebanks = None,
    skip_bad: options.SkipBad = False,
    encoding: options.Encoding = None,
    conventions: options.Conventions = None,
    protocol: options.Protocol = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Show what is read from a treebank, and its baselines.

    Example: syntaxlens inspect wsj/23
    """
    from syntaxlens.jobs.score.report import inspection_items
    from syntaxlens.jobs.score.work import inspect_treebank

    reading = options.reading(encoding, skip_bad, conventions)
    treebank = sl.read_treebank(*treebanks or (), **reading)
    found = inspect_treebank(treebank, protocol or "standard", limit)
    if as_json:
        terminal.print_json(found.to_dict())
    else:
        terminal.show(*inspection_items(found))
