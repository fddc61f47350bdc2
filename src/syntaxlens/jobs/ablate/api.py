"""`ablate`, and the result that it returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from syntaxlens.corpora.tasks.task import named_task
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.ablate.report import AblateReport
from syntaxlens.jobs.ablate.result import Ablated, Masking
from syntaxlens.jobs.scan.result import Scan, run_of
from syntaxlens.reading.model import name_of
from syntaxlens.reading.settings import HeadNames, read_heads
from syntaxlens.store.folder import Running
from syntaxlens.trees import Progress


@dataclass(frozen=True)
class Ablation:
    """A task's scores with heads masked, as `ablate` returns it. It draws itself in a notebook.

    metrics: the scores with nothing masked.

    >>> import syntaxlens as sl
    >>> rows = [{"text": f"{n} {w} films", "label": w} for n in range(90) for w in ("bad", "good")]
    >>> tiny, data = "google/bert_uncased_L-2_H-128_A-2", {"train": rows[20:], "dev": rows[:20]}
    >>> tuned = sl.finetune(tiny, "custom", data=data, out="tuned", learning_rate=1e-3)
    >>> sl.ablate(tuned, "custom", data=data).metrics == tuned.metrics
    True
    """

    metrics: Mapping[str, float]
    _record: Ablated = field(repr=False)

    def __str__(self) -> str:
        return AblateReport(self._record).finding()

    def to_dict(self) -> dict[str, Any]:
        """What `syntaxlens ablate --json` prints."""
        return {"finding": str(self), **self._record.flat()}

    def to_dataframe(self) -> Any:
        """The table that `syntaxlens ablate` prints."""
        return AblateReport(self._record).table().to_dataframe()

    def plot(self) -> Figure:
        """The score as more heads are masked, as in Luo's Figures 4 and 5."""
        return AblateReport(self._record).picture().with_footer()

    def _repr_html_(self) -> str:
        return AblateReport(self._record).page().to_fragment()


def ablate(
    model: str | os.PathLike[str],
    task: str,
    *,
    data: object = None,
    ranking: Scan | str | os.PathLike[str] | None = None,
    without_bias: bool = False,
    k: Iterable[int] | int | None = None,
    heads: HeadNames | None = None,
    random: int = Masking.random,
    seed: int = Masking.seed,
    limit: int | None = None,
    labels: Sequence[str] = (),
    text: Sequence[str] = (),
    label: str | None = None,
    target: str | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    max_length: int | None = None,
    out: str | os.PathLike[str] | None = None,
    device: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Ablation:
    """Score a fine-tuned model on a task's dev data with some of its heads masked.

    task, data, text, label, target, skip_bad: as in `finetune`.
    ranking: a scan, or its folder, of the model before fine-tuning. Each layer's top and bottom
        `k` heads by that scan are masked, by default for every k that leaves a head.
    without_bias: rank by the scores that `distance` gives without its right-branching bias.
    heads: mask just these, as in "7.9,9.3".
    random: how many random maskings to set beside each.
    labels: the task's class for each of the model's outputs, where their names do not tell.
    out: a folder for report.html, the table and the figure. A killed call goes on from it.

    >>> import syntaxlens as sl
    >>> rows = [{"text": f"{n} {w} films", "label": w} for n in range(90) for w in ("bad", "good")]
    >>> tiny, data = "google/bert_uncased_L-2_H-128_A-2", {"train": rows[20:], "dev": rows[:20]}
    >>> tuned = sl.finetune(tiny, "custom", data=data, out="tuned", learning_rate=1e-3)
    >>> ablation = sl.ablate(tuned, "custom", data=data, ranking=sl.scan(tiny, limit=20))
    >>> ablation.to_dataframe()["k"].tolist()
    [0, 1]
    """
    from syntaxlens.jobs.ablate.work import DevData, Ranking, run_ablate

    if without_bias and ranking is None:
        raise SyntaxlensError("--without-bias needs --ranking: a scan of the base model")
    points = None if k is None else tuple(map(int, k)) if isinstance(k, Iterable) else (int(k),)
    names = tuple(map(str, read_heads(heads)))
    choices = Masking(points, names, random, seed, limit, max_length, tuple(labels))
    named, how = named_task(task, text, label, target), Running(device, overwrite, progress)
    ranked = None if ranking is None else Ranking.of(run_of(ranking), without_bias)
    folder = None if out is None else Path(out)
    dev = DevData(named, data, encoding, skip_bad)
    ablated = run_ablate(name_of(model), dev, ranked, choices, folder, how)
    return Ablation(ablated.results.metrics, ablated)
