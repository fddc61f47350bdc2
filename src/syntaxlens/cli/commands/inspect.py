"""`syntaxlens inspect`."""

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.summary import summary


def inspect(
    *,
    treebanks: options.Treebanks = None,
    files: options.TreebankFlags,
    protocol: options.Protocol = None,
    limit: options.Limit = None,
    everything: options.All = False,
    as_json: options.Json = False,
) -> None:
    """Show what is read from a treebank, and its baselines.

    Example: syntaxlens inspect wsj/23
    """
    from syntaxlens.jobs.score import report
    from syntaxlens.jobs.score.work import inspect_treebank

    treebank = sl.read_treebank(*treebanks or (), **files.options)
    found = inspect_treebank(treebank, protocol or "standard", limit)
    rest = (
        [] if everything else ["Add --all for every column, and the conventions that were found."]
    )
    answer, caveats = report.inspection_answer(found), report.corpus_caveats(found.corpus)
    items = summary(answer, caveats, report.inspection_items(found, everything), rest)
    terminal.answer(found.to_dict(), items, as_json)
