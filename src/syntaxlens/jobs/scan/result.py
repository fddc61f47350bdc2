"""A scan's result, and `load_run`. Neither needs torch."""

import copy
import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syntaxlens.draw.tables import save_table
from syntaxlens.jobs.scan.findings import summarise
from syntaxlens.jobs.scan.folder import open_run
from syntaxlens.jobs.scan.report.tables import result_name, results_table, scan_tables
from syntaxlens.jobs.scan.run import Run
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
    def _summary(self) -> dict[str, Any]:
        return summarise(self._run)

    def to_dict(self) -> dict[str, Any]:
        """Everything that `scan --json` prints."""
        return copy.deepcopy(self._summary)

    @property
    def results(self) -> list[dict[str, Any]]:
        """One score for each head or layer."""
        return list(self._summary["results"])

    @property
    def best(self) -> dict[str, Any]:
        """The highest result on these very sentences; `verdict` has the held-out figure."""
        return dict(self._summary["best"])

    @property
    def baselines(self) -> dict[str, dict[str, Any]]:
        return dict(self._summary["baselines"])

    @property
    def verdict(self) -> str:
        """Whether the best head beats the best baseline, with and without any bias."""
        keys = ("verdict", "verdict_without_bias")
        return " ".join(self._summary[key]["text"] for key in keys if key in self._summary)

    @property
    def signature(self) -> str:
        """One line with all that can change a number; publish it beside the scores."""
        return self._run.plan.signature

    def to_dataframe(self) -> Any:
        """A pandas table with a row for each result; `distance` adds the rows with bias 0."""
        import pandas as pd

        table = results_table(self._summary)
        return pd.DataFrame(table.rows, columns=table.header)

    def plot_heads(self, metric: str | None = None, *, without_bias: bool = False) -> "Figure":
        """The layer-by-head heat map of the main score, or of a label or relation such as "NP"."""
        from syntaxlens.jobs.scan import outputs as scan_outputs

        return scan_outputs.plot_heads(self._run, self._summary, metric, without_bias=without_bias)

    def plot_layers(self, metric: str | None = None) -> "Figure":
        """The curve over the layers, with the baselines drawn in."""
        from syntaxlens.jobs.scan import outputs as scan_outputs

        return scan_outputs.plot_layers(self._run, self._summary, metric)

    def save_report(self, path: str | Path, *, examples: bool = True) -> None:
        """Write the one-file report; without `examples` it holds none of the treebank's text."""
        from syntaxlens.jobs.scan import outputs as scan_outputs

        scan_outputs.write_report(self._run, self._summary, Path(path), examples=examples)

    def _repr_html_(self) -> str:
        from syntaxlens.jobs.scan import outputs as scan_outputs

        return scan_outputs.notebook_html(self._run, self._summary)

    def _write(self, folder: Path, examples: bool) -> None:
        from syntaxlens.jobs.scan import outputs as scan_outputs

        write_atomic(folder / "summary.json", json.dumps(self._summary, allow_nan=False))
        write_atomic(folder / "results.csv", results_table(self._summary).to_csv())
        (folder / "tables").mkdir(exist_ok=True)
        for name, table in scan_tables(self._summary).items():
            save_table(table, folder / "tables", name)
        scan_outputs.write_outputs(self._run, self._summary, examples=examples)

    def __repr__(self) -> str:
        plan, metric = self._run.plan, self._summary["metric"]
        caveat = f" ({plan.treebank['caveat']})" if plan.treebank["caveat"] else ""
        return (
            f"<Scan of {plan.model.name} on {plan.treebank['name']}{caveat}: "
            f"{result_name(self.best)} has {metric} {self.best[metric]:.2f}>"
        )


def load_run(folder: str | Path) -> Scan:
    """Open a folder that `scan` wrote.

    >>> import syntaxlens as sl
    >>> scan = sl.scan("google/bert_uncased_L-2_H-128_A-2", limit=5, out="run")
    >>> sl.load_run("run").results == scan.results
    True
    """
    return Scan(open_run(Path(folder)))
