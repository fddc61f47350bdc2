"""`syntaxlens score`."""

from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument


def score(
    *,
    gold: Annotated[str, argument("GOLD", "A treebank.")],
    predicted: Annotated[str, argument("PREDICTED", "Trees for its sentences; - reads a pipe.")],
    files: options.TreebankFlags,
    protocol: options.Protocol = None,
    subtypes: options.Subtypes = False,
    limit: options.Limit = None,
    as_json: options.Json = False,
) -> None:
    """Score anyone's trees, bracketed or CoNLL-U, against gold.

    Trees with labels also get labelled F1, or LAS and the scores of CoNLL 2018.
    --skip-bad, --encoding and --convention apply to GOLD.

    Example: syntaxlens score gold.mrg predicted.txt
    """
    from syntaxlens.corpora.treebanks.reader import predictions_of
    from syntaxlens.jobs.score.result import score_items
    from syntaxlens.jobs.score.work import score_trees

    treebank = sl.read_treebank(gold, **files.options)
    trees = predictions_of(predicted, treebank)
    found = score_trees(treebank, trees, protocol or "standard", subtypes, limit)
    terminal.answer(found.to_dict(), score_items(found), as_json)
