"""`syntaxlens inspect`."""

import syntaxlens as sl
from syntaxlens.cli import options, terminal


def inspect(
    *,
    treebanks: options.Treebanks = None,
    files: options.TreebankFlags,
    protocol: options.Protocol = None,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Show what is read from a treebank, and its baselines.

    Example: syntaxlens inspect wsj/23
    """
    from syntaxlens.jobs.score.result import inspection_items
    from syntaxlens.jobs.score.work import inspect_treebank

    treebank = sl.read_treebank(*treebanks or (), **files.options)
    found = inspect_treebank(treebank, protocol or "standard", limit)
    terminal.answer(found.to_dict(), inspection_items(found), as_json)
