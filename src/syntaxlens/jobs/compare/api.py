"""`compare`, and the result that it returns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.compare import report
from syntaxlens.jobs.compare.judged import compare_judged
from syntaxlens.jobs.compare.lineage import by_steps
from syntaxlens.jobs.compare.pairing import default_names
from syntaxlens.jobs.compare.result import COMPARE, Compared, JudgesCompared
from syntaxlens.jobs.compare.work import compare_runs
from syntaxlens.jobs.judge.result import JUDGE, Judged, Keeper, finished_judge
from syntaxlens.jobs.scan.result import Scan, run_of
from syntaxlens.jobs.scan.run import Run
from syntaxlens.methods.table import AS_SET, variant_of
from syntaxlens.store.folder import Record, open_folder, read_record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CompareSettings = dict[str, object]


@dataclass(frozen=True)
class Comparison:
    """How runs differ from a base run, as `compare` returns it. It draws itself in a notebook.

    >>> import syntaxlens as sl
    >>> scan = sl.scan("google/bert_uncased_L-2_H-128_A-2", limit=20)
    >>> list(sl.compare(scan, scan).to_dataframe().columns)
    ['model', 'of', 'metric', 'score', 'change', 'low', 'high', 'spread']
    """

    _results: Compared | JudgesCompared = field(repr=False)

    def _report(self) -> Any:
        """The module that words these results. The two have functions of the same names."""
        if isinstance(self._results, Compared):
            return report
        from syntaxlens.jobs.compare import judged_report  # only now, as it draws

        return judged_report

    def __str__(self) -> str:
        return str(self._report().finding(self._results))

    def to_dict(self) -> dict[str, Any]:
        """What `syntaxlens compare --json` prints."""
        caveats = self._report().caveats(self._results)
        return {"finding": str(self), **self._results.to_dict(), "caveats": caveats}

    def to_dataframe(self) -> Any:
        """One row for each change: of a column's best score, a layer's mean, or a head.

        For judged models: of the accuracy and the margin, overall and by paradigm and phenomenon.
        """
        return self._report().change_table(self._results).to_dataframe()

    def plot(self) -> "Figure":
        """The change in each layer's mean, as in Luo's Figures 2 and 3, or in accuracy on pairs.

        For runs that are not before and after: their layers side by side, or their differences.
        """
        from syntaxlens.jobs.compare import judged_report
        from syntaxlens.jobs.compare.page import main_picture

        if isinstance(self._results, JudgesCompared):
            return judged_report.changes(self._results).with_footer()
        return main_picture(self._results).with_footer()

    def _repr_html_(self) -> str:
        from syntaxlens.jobs.compare import judged_report
        from syntaxlens.jobs.compare.page import page

        if isinstance(self._results, JudgesCompared):
            return judged_report.page(self._results).to_fragment()
        return page(self._results).to_fragment()


def compare(
    base: Scan | Keeper | str | os.PathLike[str],
    *others: Scan | Keeper | str | os.PathLike[str],
    names: Sequence[str] | None = None,
    steps: Sequence[int] | None = None,
    by_step: bool = False,
    without_bias: bool = False,
    fine_tuned: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Compare scans with the first of them, and return a `Comparison`.

    It compares the best scores, the layers and the heads. The scans may be of other models, methods
    and recipes, but must be of the same sentences. It also compares what `judge` returns, by
    paradigm and by phenomenon.

    base, others: what `scan` or `judge` returns, or the folders that they wrote.
    names: one for each run, the base's first. Runs that share a name are seeds of one model.
        By default the models' names, with as much of the read-outs as tells the runs apart.
    steps: each run's training step, for a curve, where names like `checkpoint-500` do not tell.
    by_step: take the names and the steps from the runs' folders, such as `runs/step-500`, and sort
        the runs by step. The earliest is then the base.
    without_bias: compare the scores that `distance` gives without its right-branching bias.
    fine_tuned: whether the other models are the base after more training, so that changes are
        shown by layer and by head. By default their folders and names tell, or `steps` does.
    out: a folder for report.html, the tables and the figures.
    overwrite: replace the results that `out` holds.

    >>> import syntaxlens as sl
    >>> scan = sl.scan("google/bert_uncased_L-2_H-128_A-2", limit=20)
    >>> sl.compare(scan, scan).to_dict()["runs"][0]["change"]["best"]["sentence_f1"]["value"]
    0.0
    """
    if not others:
        raise SyntaxlensError("there is one run; give the base run and at least one other")
    given = [base, *others]
    if by_step:
        if names or steps is not None:
            raise SyntaxlensError("--by-step sets the names and the steps; leave those out")
        ordered = by_steps(given)
        given, steps = [folder for _, folder in ordered], [step for step, _ in ordered]
        names = [folder.name for _, folder in ordered]
    judged, runs = [], []
    for item in given:
        if isinstance(item, Keeper):
            judged.append(item._judged)
        elif not isinstance(item, Scan) and Path(item, JUDGE.record).is_file():
            judged.append(finished_judge(Path(item)))
        else:
            runs.append(run_of(item))
    if judged and runs:
        problem = "this is a scan, and another run is from judge"
        raise SyntaxlensError(f"{problem}; compare runs of one kind", runs[0].folder)
    if judged and without_bias:
        raise SyntaxlensError("--without-bias is for scans; leave it out")
    results: Compared | JudgesCompared
    trained = True if fine_tuned is None and steps is not None else fine_tuned
    if judged:
        results = compare_judged(judged, names, steps, trained)
    else:
        names, variant = names or default_names(runs), variant_of(without_bias)
        results = compare_runs(runs, names, steps, variant, fine_tuned=trained)
        if fine_tuned and results.others:
            problem = f"{results.others[0].name} differs from the base run in more than training"
            raise SyntaxlensError(f"{problem}; leave out --fine-tuned, and see what differs")
    if out is not None:
        folders = [*(run.folder for run in runs), *(run.folder for run in judged if run.folder)]
        _save(results, Path(out), folders, overwrite)
    return Comparison(results)


def compare_among(runs: Sequence[Run], names: Sequence[str], others: Sequence[Run]) -> Compared:
    """For another job: a model and those tuned from it, on the sentences that `others` scored."""
    return compare_runs(runs, names, beside=others, fine_tuned=True)


def compare_judgements(
    runs: Sequence[Judged], names: Sequence[str], fine_tuned: bool | None = None
) -> JudgesCompared:
    """For another job."""
    return compare_judged(runs, names, None, fine_tuned)


def _save(
    results: Compared | JudgesCompared, out: Path, inputs: Sequence[Path], overwrite: bool
) -> None:
    from syntaxlens.jobs.compare import judged_report, page

    keys = "name", "step", "signatures"
    settings: CompareSettings = {key: [getattr(run, key) for run in results.models] for key in keys}
    settings["without_bias"] = isinstance(results, Compared) and results.variant != AS_SET
    read = partial(read_record, COMPARE, Record[CompareSettings, object])
    with open_folder(out, COMPARE, inputs) as folder:
        folder.begin(Record[CompareSettings, object](settings, None), read, overwrite)
        folder.write_report(
            page.files(results) if isinstance(results, Compared) else judged_report.files(results)
        )
        folder.save(Record(settings, results.to_dict()))
