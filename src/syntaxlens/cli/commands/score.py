"""`syntaxlens score`."""

from typing import Annotated

import typer

import syntaxlens as sl
from syntaxlens.cli import options, terminal


def score(
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="A treebank.")],
    predicted: Annotated[
        str, typer.Argument(metavar="PREDICTED", help="Trees for its sentences; - reads a pipe.")
    ],
    skip_bad: options.SkipBad = False,
    encoding: options.Encoding = None,
    conventions: options.Conventions = None,
    protocol: options.Protocol = None,
    subtypes: options.Subtypes = False,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Score anyone's trees, bracketed or CoNLL-U, against gold.

    --skip-bad, --encoding and --convention apply to GOLD.

    Example: syntaxlens score gold.mrg predicted.txt
    """
    from syntaxlens.jobs.score.report import score_items
    from syntaxlens.jobs.score.work import score_trees

    treebank = sl.read_treebank(gold, **options.reading(encoding, skip_bad, conventions))
    trees = sl.read_treebank(predicted)
    found = score_trees(treebank, trees, protocol or "standard", subtypes, limit)
    if as_json:
        terminal.print_json(found.to_dict())
    else:
        terminal.show(*score_items(found))
