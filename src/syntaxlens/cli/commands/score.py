"""`syntaxlens score`."""

from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument
from syntaxlens.cli.summary import summary


def score(
    *,
    gold: Annotated[str, argument("GOLD", "A treebank.")],
    predicted: Annotated[str, argument("PREDICTED", "Trees for its sentences; - reads a pipe.")],
    files: options.TreebankFlags,
    protocol: options.Protocol = None,
    subtypes: options.Subtypes = False,
    limit: options.Limit = None,
    everything: options.All = False,
    as_json: options.Json = False,
) -> None:
    """Score anyone's trees, bracketed or CoNLL-U, against gold.

    Trees with labels also get labelled F1, or LAS and the scores of CoNLL 2018.
    --skip-bad, --encoding, --convention and --sample apply to GOLD. With --sample, PREDICTED
    may hold the trees of the sample or of the whole treebank.

    Example: syntaxlens score gold.mrg predicted.txt
    """
    from syntaxlens.corpora.treebanks.reader import predictions_of
    from syntaxlens.jobs.score import report
    from syntaxlens.jobs.score.work import score_trees

    treebank = sl.read_treebank(gold, **files.options)
    trees = predictions_of(predicted, treebank)
    found = score_trees(treebank, trees, protocol or "standard", subtypes, limit)
    evidence = report.score_items(found) if everything else [report.score_table(found)]
    rest = [] if everything else ["Add --all for every table and the signature."]
    items = summary(report.score_answer(found), report.score_caveats(found), evidence, rest)
    terminal.answer(found.to_dict(), items, as_json)
