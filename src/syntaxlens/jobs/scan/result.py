"""A scan's result, and `load_run`. Neither needs torch."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syntaxlens.errors import warn
from syntaxlens.jobs.scan.answer import answer_of
from syntaxlens.jobs.scan.causal import recall_as_seen as recall_as_seen  # for `ablate`
from syntaxlens.jobs.scan.findings import Summary, summarise
from syntaxlens.jobs.scan.flat import flat_figures
from syntaxlens.jobs.scan.report.tables import results_table
from syntaxlens.jobs.scan.run import Run, copy_run, open_run
from syntaxlens.methods.table import AS_SET, variant_of
from syntaxlens.store.files import write_atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Scan:
    """The scores of a scan, as `scan` and `load_run` give them. It draws itself in a notebook.

    >>> import syntaxlens as sl
    >>> scan = sl.scan("google/bert_uncased_L-2_H-128_A-2", method="closure")
    >>> scan.best["sentence_f1"] < scan.baselines["oracle"]["sentence_f1"]
    True
    >>> list(scan.to_dataframe()["layer"])
    [0, 0, 1, 1]
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    @cached_property
    def _summary(self) -> Summary:
        return summarise(self._run)

    def to_dict(self) -> dict[str, Any]:
        """Everything that `scan --json` prints."""
        return self._summary.to_dict()

    def to_flat_dict(self, prefix: str = "syntax/") -> dict[str, float]:
        """The main figures for a logger: one number a name, and the same names at every step.

        A metric's own name, such as `syntax/uuas`, holds the best head's held-out score.
        """
        return flat_figures(self._summary, prefix)

    def save(self, folder: str | Path, *, overwrite: bool = False, examples: bool = True) -> None:
        """Write the run with its report and figures, as `scan` does when it is given `out`."""
        from syntaxlens.jobs.scan.report.page import scan_files

        copy_run(self._run, Path(folder), overwrite, lambda: scan_files(self._summary, examples))

    @property
    def results(self) -> list[dict[str, Any]]:
        """All the scores, in one dict for each head or layer."""
        return list(self.to_dict()["results"])

    @property
    def best(self) -> dict[str, Any]:
        """The highest result on these very sentences; `verdict` has the held-out figure."""
        return dict(self.to_dict()["best"])

    @property
    def baselines(self) -> dict[str, dict[str, Any]]:
        """The scores of the trees that need no model, by each baseline's name."""
        return {name: score.to_dict() for name, score in self._summary.corpus.baselines.items()}

    @property
    def verdict(self) -> str:
        """Which head is best, whether it beats the best baseline, and any doubt about that."""
        summary, doubts = self._summary, self._run.doubts
        if summary.causal:
            fair = 'scan.to_dict()["causal"]["verdict"]["text"]'
            warn(f"{self._run.plan.blind_spot}; the verdict that allows for that is {fair}")
            return " ".join([summary.variants[AS_SET].verdict.text(), *doubts])
        answer = answer_of(summary)
        return " ".join([answer.finding, *doubts, *answer.details])

    @property
    def signature(self) -> str:
        """One line with all that can change a number; publish it beside the scores."""
        return self._run.plan.signature

    def to_dataframe(self) -> Any:
        """A pandas table with a row for each head or layer; for `distance`, also without bias."""
        return results_table(self._summary).to_dataframe()

    def plot_heads(self, metric: str | None = None, *, without_bias: bool = False) -> "Figure":
        """The layer-by-head heat map of the main score, or of a label or relation such as "NP"."""
        from syntaxlens.jobs.scan.report.figures import plot_heads

        return plot_heads(self._summary, metric, variant_of(without_bias))

    def plot_layers(self, metric: str | None = None) -> "Figure":
        """The curve over the layers, with the baselines drawn in."""
        from syntaxlens.jobs.scan.report.figures import plot_layers

        return plot_layers(self._summary, metric)

    def save_report(self, path: str | Path, *, examples: bool = True) -> None:
        """Write the one-file report; without `examples` it holds none of the treebank's text."""
        from syntaxlens.jobs.scan.report.page import report_page

        write_atomic(Path(path), report_page(self._summary, examples).to_html())

    def _repr_html_(self) -> str:
        from syntaxlens.jobs.scan.report.page import notebook_page

        return notebook_page(self._summary).to_fragment()

    def __repr__(self) -> str:
        plan, metric, found = self._run.plan, self._summary.metric, self._summary.variants[AS_SET]
        at = found.best
        if parser := self._summary.parser:
            metric, at = parser.metric or metric, plan.places.index(parser.place)
        caveat = f" ({' '.join(self._run.caveats)})" if self._run.caveats else ""
        best = f"{plan.places[at]} has {metric} {found.scores[at][metric]:.2f}"
        return f"<Scan of {plan.model.name} on {plan.treebank.name}{caveat}: {best}>"


def load_run(folder: str | Path) -> Scan:
    """Open a folder that `scan` wrote.

    >>> import syntaxlens as sl
    >>> scan = sl.scan("google/bert_uncased_L-2_H-128_A-2", limit=5, out="run")
    >>> sl.load_run("run").results == scan.results
    True
    """
    return Scan(open_run(Path(folder)))


def run_of(scan: Scan | str | os.PathLike[str]) -> Run:
    return scan._run if isinstance(scan, Scan) else open_run(Path(scan))
