"""`judge`, and the result that it returns."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from syntaxlens.corpora.pairs.reader import TableOptions, read_pairs
from syntaxlens.errors import SyntaxlensError, check_choice, noted
from syntaxlens.jobs.judge import report
from syntaxlens.jobs.judge.result import Judged, Keeper
from syntaxlens.reading.model import Model
from syntaxlens.reading.settings import HeadNames, read_heads
from syntaxlens.store.folder import Running
from syntaxlens.trees import Progress


@dataclass(frozen=True)
class Judgement(Keeper):
    """A model's scores on minimal pairs, as `judge` returns them. It draws itself in a notebook.

    accuracy, margin: the means over the paradigms, in percent and in nats.
    paradigms: by name, each one's `accuracy`, `margin`, `pairs` and intervals.
    signature: one line with all that can change a number; publish it beside the scores.

    >>> import syntaxlens as sl
    >>> judged = sl.judge("google/bert_uncased_L-2_H-128_A-2", limit=2)
    >>> judged.paradigms["reflexives"]["pairs"], len(judged.to_dataframe())
    (2, 12)
    """

    accuracy: float
    margin: float
    signature: str
    paradigms: dict[str, dict[str, Any]] = field(repr=False)
    _judged: Judged = field(repr=False)

    def __str__(self) -> str:
        return report.finding(self._judged)

    def to_dict(self) -> dict[str, Any]:
        """What `syntaxlens judge --json` prints."""
        return {"finding": str(self), **self._judged.to_dict()}

    def to_dataframe(self) -> Any:
        """One row for each pair, with both log-probabilities."""
        return report.pair_table(self._judged).to_dataframe()

    def plot(self) -> Figure:
        """The accuracy by phenomenon, or else by paradigm."""
        return report.picture(self._judged).with_footer()

    def _repr_html_(self) -> str:
        return report.page(self._judged).to_fragment()


def judge(
    model: Model | str | os.PathLike[str],
    *pairs: object,
    heads: HeadNames | None = None,
    mask: str = "zero",
    pll: str = "word",
    limit: int | None = None,
    good: str | None = None,
    bad: str | None = None,
    paradigm: str | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    out: str | os.PathLike[str] | None = None,
    device: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Judgement:
    """Ask whether a language model prefers each pair's grammatical sentence; return a `Judgement`.

    model: a causal model such as GPT-2, or a masked one such as BERT.
    pairs: files or folders of BLiMP, CLAMS or your own tables; a data frame, a dataset, or a list
        of (good, bad). By default a few built-in ones, which are model-labelled.
    heads: mask these heads, as in "7.4,8.5".
    mask: whether a masked head gives `zero`, or its `mean` output over the pairs.
    pll: what a masked model has hidden from it while it scores a word piece: that piece and the
        rest of its `word`, or the `piece` alone.
    limit: use only the first so many pairs of each paradigm.
    good, bad, paradigm: a table's columns, where they have other names than these.
    skip_bad: pass over faulty rows, and count them.
    out: a folder for the scores and report.html, which `compare` takes. An interrupted call goes on
        there.
    overwrite: replace the results that `out` holds.
    encoding, device, progress: as in `finetune`.

    >>> import syntaxlens as sl
    >>> pair = "The children are here.", "The children is here."
    >>> sl.judge("google/bert_uncased_L-2_H-128_A-2", [pair]).accuracy
    100.0
    """
    masked = read_heads(heads)
    check_choice("mask", mask, ("zero", "mean"))
    if mask != "zero" and not masked:
        raise SyntaxlensError("--mask says how --heads are masked; name some, or leave it out")
    with noted() as notes:
        data = read_pairs(pairs, TableOptions(good, bad, paradigm, limit, encoding, skip_bad))
    data = replace(data, caveat=" ".join(filter(None, [data.caveat, *notes])))

    from syntaxlens.jobs.judge.work import run_judge
    from syntaxlens.reading.language import language_model_of

    folder, how = None if out is None else Path(out), Running(device, overwrite, progress)
    judged = run_judge(language_model_of(model, device, pll), data, masked, mask, folder, how)
    whole, signature = judged.overall.to_dict(), judged.results.signature
    paradigms = {name: group.to_dict() for name, group in judged.paradigms.items()}
    return Judgement(whole["accuracy"], whole["margin"], signature, paradigms, judged)
