"""`ablate`, and the result that it returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from syntaxlens.corpora.pairs.reader import TableOptions, read_pairs
from syntaxlens.corpora.tasks.task import named_task
from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.errors import SyntaxlensError, check_range, noted
from syntaxlens.jobs.ablate.ranking import Ranking, begun_one_way
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.ablate.result import EXACT, AnyAblation, Cutting, Masking
from syntaxlens.jobs.scan.result import Scan, run_of
from syntaxlens.reading.model import Model, name_of
from syntaxlens.reading.settings import HeadNames, read_heads
from syntaxlens.store.folder import Running
from syntaxlens.trees import Progress, Treebank


@dataclass(frozen=True)
class Ablation:
    """What masking or cutting did, as `ablate` returns it. It draws itself in a notebook.

    metrics: the scores with nothing masked. For `edges`, it holds the loss for each edge when all
        of a sentence's edges are cut.

    >>> import syntaxlens as sl
    >>> rows = [{"text": f"{n} {w} films", "label": w} for n in range(90) for w in ("bad", "good")]
    >>> tiny, data = "google/bert_uncased_L-2_H-128_A-2", {"train": rows[20:], "dev": rows[:20]}
    >>> tuned = sl.finetune(tiny, "custom", data=data, out="tuned", learning_rate=1e-3)
    >>> sl.ablate(tuned, "custom", data=data).metrics == tuned.metrics
    True
    """

    metrics: Mapping[str, float]
    _record: AnyAblation = field(repr=False)

    def __str__(self) -> str:
        return report_of(self._record).finding()

    def to_dict(self) -> dict[str, Any]:
        """What `syntaxlens ablate --json` prints."""
        return {"finding": str(self), **report_of(self._record).data()}

    def to_dataframe(self) -> Any:
        """The table of the curves; or a row for each head, or for each relation and layer."""
        return report_of(self._record).table().to_dataframe()

    def plot(self) -> Figure:
        """Luo's curves, or each head's effect, or the edges' loss by relation."""
        return report_of(self._record).picture().with_footer()

    def _repr_html_(self) -> str:
        return report_of(self._record).page().to_fragment()


def ablate(
    model: Model | str | os.PathLike[str],
    task: str,
    *,
    data: object = None,
    ranking: Scan | str | os.PathLike[str] | None = None,
    score: str | None = None,
    without_bias: bool = False,
    over: str = Masking.over,
    mask: str = Masking.mask,
    each_head: bool = False,
    exact: int | None = None,
    k: Iterable[int] | int | None = None,
    heads: HeadNames | None = None,
    random: int = Masking.random,
    seed: int = Masking.seed,
    limit: int | None = None,
    labels: Sequence[str] = (),
    text: Sequence[str] = (),
    label: str | None = None,
    target: str | None = None,
    good: str | None = None,
    bad: str | None = None,
    paradigm: str | None = None,
    pll: str = "word",
    max_words: int | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    max_length: int | None = None,
    out: str | os.PathLike[str] | None = None,
    device: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Ablation:
    """Take heads or edges away from a model, measure what it loses, and return an `Ablation`.

    model: a fine-tuned model for a task, or a language model for `pairs` and `edges`.
    task: what is scored. A task of `finetune` scores its dev data while heads are masked, and
        `pairs` scores minimal pairs. `edges` scores sentences while their gold edges are cut.
    data: the task's data as in `finetune`, the pairs as in `judge`, or a dependency treebank.
    ranking: a scan, or its folder, of the model before any fine-tuning. It ranks the heads.
    score: rank by this score of the scan, such as "nsubj" or "NP", and not by its main one.
    without_bias: rank by the scores that `distance` gives without its right-branching bias.
    k: how many of each layer's top and bottom heads to mask, for each point of the curves. By
        default every k that leaves a head.
    over: "model" ranks all heads together, so that k counts the heads of the whole model.
    mask: whether a masked head gives `zero`, or its `mean` output over the data.
    each_head: estimate every head's effect from the gradient, and set it against the `ranking`.
    exact: with `each_head`, how many of the leading heads are really masked, on held-out data.
        The default is 5.
    heads: mask just these heads, as in "7.9,9.3".
    random: how many maskings of random heads serve as the control.
    seed: fixes the random heads, the held-out half and the edges' controls.
    limit: use only the first so many dev examples, pairs of each paradigm, or sentences.
    max_words: for `edges`, take only sentences of at most so many words.
    labels: the task's class for each of the model's outputs, where their names do not tell.
    text, label, target, max_length: for a task, as in `finetune`.
    good, bad, paradigm, pll: for a language model, as in `judge`.
    out: a folder for report.html, the table and the figure. An interrupted call goes on there.
    encoding, skip_bad, device, overwrite, progress: as in `judge`.

    >>> import syntaxlens as sl
    >>> rows = [{"text": f"{n} {w} films", "label": w} for n in range(90) for w in ("bad", "good")]
    >>> tiny, data = "google/bert_uncased_L-2_H-128_A-2", {"train": rows[20:], "dev": rows[:20]}
    >>> tuned = sl.finetune(tiny, "custom", data=data, out="tuned", learning_rate=1e-3)
    >>> ablation = sl.ablate(tuned, "custom", data=data, ranking=sl.scan(tiny, limit=20))
    >>> ablation.to_dataframe()["k"].tolist()
    [0, 1]
    >>> sl.ablate(tiny, "pairs", limit=2, each_head=True, exact=0).to_dataframe()["head"].tolist()
    [0, 1, 0, 1]
    """
    kind = task.lower() if task.lower() in ("pairs", "edges") else "a task"
    of_tasks = {"text": text, "label": label, "target": target, "labels": labels}
    of_pairs = {"good": good, "bad": bad, "paradigm": paradigm}
    of_ranking = {"score": score, "without-bias": without_bias, "over": over != Masking.over}
    of_curves = {"k": k is not None, "heads": heads, "over": of_ranking["over"]}
    of_heads = {"ranking": ranking is not None, "each-head": each_head, **of_curves}
    of_heads |= {"mask": mask != Masking.mask, "random": random != Masking.random}
    for given, applies, advice in (
        (of_tasks | {"max-length": max_length}, kind == "a task", f"does not go with {kind}"),
        (of_pairs, kind == "pairs", f"does not go with {kind}"),
        (of_heads, kind != "edges", "does not go with edges"),
        ({"pll": pll != "word"}, kind != "a task", "does not go with a task"),
        ({"max-words": max_words is not None}, kind == "edges", f"does not go with {kind}"),
        (of_curves, not each_head, "does not go with --each-head"),
        ({"exact": exact is not None}, each_head, "needs --each-head"),
        (of_ranking, ranking is not None, "needs --ranking: a scan of the base model"),
    ):
        if not applies and (unfit := [name for name, value in given.items() if value]):
            raise SyntaxlensError(f"--{unfit[0]} {advice}; see --help")
    folder, how = None if out is None else Path(out), Running(device, overwrite, progress)
    if kind == "edges":
        cutting = Cutting(limit=limit, max_words=max_words, seed=seed)
        with noted() as notes:
            treebank = _dependency_trees(data, encoding, skip_bad)
        from syntaxlens.jobs.ablate.edges import ablate_edges
        from syntaxlens.reading.language import language_model_of

        scorer = language_model_of(model, device, pll)
        return _returned(ablate_edges(scorer, treebank, cutting, folder, how, notes))

    points = None if k is None else tuple(map(int, k)) if isinstance(k, Iterable) else (int(k),)
    names = tuple(map(str, read_heads(heads)))
    choices = Masking(points, names, random, seed, limit, max_length, tuple(labels), over, mask)
    check_range("exact", exact, 0, 1000)
    checked = None if not each_head else EXACT if exact is None else exact
    ranked = None
    if ranking is not None:
        one_way = folder is not None and not overwrite and begun_one_way(folder)
        ranked = Ranking.of(run_of(ranking), without_bias, score, one_way)
    if ranked and (kind == "pairs" or each_head or score):
        ranked.check_varies()
    if kind == "pairs":
        options = TableOptions(good, bad, paradigm, limit, encoding, skip_bad)
        with noted() as notes:
            pairs = read_pairs([] if data is None else [data], options)
        from syntaxlens.jobs.ablate.pairs import ablate_pairs
        from syntaxlens.reading.language import language_model_of

        scorer = language_model_of(model, device, pll)
        return _returned(ablate_pairs(scorer, pairs, ranked, choices, checked, folder, how, notes))

    from syntaxlens.jobs.ablate.work import DevData, run_ablate

    dev = DevData(named_task(task, text, label, target), data, encoding, skip_bad)
    return _returned(run_ablate(name_of(model), dev, ranked, choices, checked, folder, how))


def _returned(record: AnyAblation) -> Ablation:
    return Ablation(report_of(record).metrics(), record)


def _dependency_trees(data: Any, encoding: str | None, skip_bad: bool) -> Treebank:
    if data is None:
        raise SyntaxlensError("edges needs a dependency treebank; name one with --data")
    if not isinstance(data, Treebank):
        sources = data if isinstance(data, list | tuple) else [data]
        data = read_treebank(*sources, encoding=encoding, skip_bad=skip_bad)
    if data.kind != "dependency":
        raise SyntaxlensError("these trees have no edges; give dependency trees", data.name)
    return data  # type: ignore[no-any-return]
