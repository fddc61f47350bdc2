"""`inspect` and `score`, which need no model."""

from collections.abc import Iterator
from typing import Any

from syntaxlens.corpora.treebanks.reader import predictions_of, treebank_of
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.score.work import inspect_treebank, score_trees
from syntaxlens.trees import Treebank


def inspect(
    treebank: Any = None, *, protocol: str = "standard", limit: int | None = None
) -> dict[str, Any]:
    """Describe a treebank and score its baselines, with no model.

    It returns a dict with all that `inspect --json` prints.

    treebank: what `read_treebank` returns, or anything that it takes. By default the built-in one.
    protocol: how phrases are counted, as in `scan`.
    limit: describe only the first so many sentences of two or more words.

    >>> import syntaxlens as sl
    >>> sorted(sl.inspect(sl.read_treebank())["baselines"])
    ['balanced', 'left', 'oracle', 'random', 'right']
    """
    return inspect_treebank(treebank_of(treebank), protocol, limit).to_dict()


def score(
    gold: Any,
    predicted: Any,
    *,
    protocol: str = "standard",
    subtypes: bool = False,
    limit: int | None = None,
) -> dict[str, Any]:
    """Score anyone's trees against gold, and return a dict with all that `score --json` prints.

    gold: what `read_treebank` returns, or anything that it takes.
    predicted: the same, or what `parse` returns. It has gold's sentences in any order, with or
        without their punctuation. In gold's order, an empty tree, `(())`, is a failed parse and
        scores zero. It may also have gold's very text, cut into other tokens or sentences; brackets
        then need labels.
    protocol, subtypes, limit: as in `scan`.

    Where both have labels, this adds `labelled_f1`, or `las` and `conll18`, with `intervals`.

    >>> import syntaxlens as sl
    >>> treebank = sl.read_treebank()
    >>> sl.score(treebank, treebank)["precision"]
    100.0
    """
    if predicted is None:
        raise SyntaxlensError("no predicted trees; give a file, or what parse gives")
    treebank = treebank_of(gold)
    if isinstance(predicted, Iterator):
        predicted = list(predicted)
    parts = predicted if isinstance(predicted, list | tuple) else [predicted]
    if parts and all(hasattr(part, "_sentences") for part in parts):
        from_parse = [sentence for part in parts for sentence in part._sentences]
        both = all(None not in (item.brackets, item.governors) for item in from_parse)
        edges = any(item.brackets is None for item in from_parse)
        kind = treebank.kind if both else "dependency" if edges else "constituency"
        predicted = Treebank("parsed trees", kind, tuple(from_parse))
    trees = predictions_of(predicted, treebank)
    return score_trees(treebank, trees, protocol, subtypes, limit).to_dict()
