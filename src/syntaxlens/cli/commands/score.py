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
    from syntaxlens.draw.scores import score_tables

    treebank = sl.read_treebank(gold, **options.reading(encoding, skip_bad, conventions))
    found = sl.score(
        treebank, predicted, protocol=protocol or "standard", subtypes=subtypes, limit=limit
    )
    if as_json:
        terminal.print_json(found)
        return
    terminal.print_corpus(found)
    terminal.show(*score_tables(found))
    terminal.say(f"\nSignature: {found['signature']}")
