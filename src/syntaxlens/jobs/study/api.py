"""`study`, and the result that it returns."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from syntaxlens.draw.outputs import save_outputs
from syntaxlens.draw.page import REPORT
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.study import report
from syntaxlens.jobs.study.file import find_study, read_study
from syntaxlens.store.files import write_atomic
from syntaxlens.trees import Progress


@dataclass(frozen=True)
class Study:
    """A study's steps and results, as `study` returns them. It draws itself in a notebook.

    steps: each step's folder (`name`), `kind`, and `state` before this call; in a dry run also
        its estimated `seconds`.
    report: the path of report.html; None in a dry run.

    >>> import pathlib, syntaxlens as sl
    >>> text = 'version = 1\\nmodels = ["google/bert_uncased_L-2_H-128_A-2"]'
    >>> _ = pathlib.Path("mine.toml").write_text(text)
    >>> [step["kind"] for step in sl.study("mine.toml", dry_run=True).steps]
    ['scan']
    """

    steps: list[dict[str, Any]]
    report: Path | None
    _results: dict[str, Any] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """What `syntaxlens study --json` prints."""
        return {"steps": self.steps, "report": self.report and str(self.report), **self._results}

    def _repr_html_(self) -> str | None:
        return report.page(self._results, links=False).to_fragment() if self.report else None


def study(
    file: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    data: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    encoding: str | None = None,
    device: str | None = None,
    ray: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Study:
    """Run models × tasks × seeds through scan, finetune, compare and ablate, into one report.

    file: a TOML study file, or a shipped one: "small", "luo-2021" or "marecek-rosa-2018".
    out: the study's folder. Steps that are done there are skipped.
    data: the folder that the file's relative paths start from.
    dry_run: only list the steps, with an estimate of their time.
    ray: `local` or a cluster's address; its workers must see `out` and the tasks' data.
    overwrite: redo the steps whose settings or data have changed, instead of refusing.

    >>> import pathlib, syntaxlens as sl
    >>> text = 'version = 1\\nmodels = ["google/bert_uncased_L-2_H-128_A-2"]'
    >>> _ = pathlib.Path("mine.toml").write_text(text)
    >>> sl.study("mine.toml", dry_run=True).steps[0]["state"]
    'to do'
    """
    described = read_study(find_study(os.fspath(file)), encoding)
    if out is None and not dry_run:
        raise SyntaxlensError("a study needs --out, a folder for its results; or use --dry-run")

    from syntaxlens.jobs.study.forecast import estimate
    from syntaxlens.jobs.study.steps import kind_of, plan_steps
    from syntaxlens.jobs.study.work import gather, run_steps, states_of

    steps = plan_steps(described, None if data is None else Path(data).expanduser(), dry_run)
    folder = None if out is None else Path(out)
    results: dict[str, Any] = {"title": described.title}

    def present() -> None:
        from syntaxlens.jobs.scan.api import add_report

        assert folder is not None
        results.update(gather(steps, folder))
        for comparisons in results["comparisons"].values():
            for run in (folder / compared["step"] for compared in comparisons):
                add_report(run)
        write_atomic(folder / "summary.json", json.dumps(results, allow_nan=False))
        save_outputs(folder, report.page(results), report.tables(results))

    if dry_run or folder is None:
        states = states_of(steps, folder)
    else:
        states = run_steps(
            steps,
            folder,
            device=device,
            ray=ray,
            overwrite=overwrite,
            progress=progress or (lambda *_: None),
            present=present,
        )
    listed: list[dict[str, Any]] = []
    for step in steps:
        listed.append({"name": step.name, "kind": kind_of(step), "state": states[step.name]})
        if dry_run:
            done = states[step.name] == "done"
            listed[-1]["seconds"] = 0 if done else round(estimate(step, device))
    return Study(listed, None if dry_run or folder is None else folder / REPORT, results)
