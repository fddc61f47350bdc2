"""`study`, and the result that it returns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from syntaxlens.draw.page import REPORT
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.study.file import find_study, read_study
from syntaxlens.jobs.study.report import page, text
from syntaxlens.jobs.study.result import Gathered, Listed
from syntaxlens.reading.model import name_of
from syntaxlens.store.folder import Running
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
    _title: str = field(repr=False)
    _found: Gathered | None = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """What `syntaxlens study --json` prints."""
        found = text.summary(self._found) if self._found else {"title": self._title}
        return {"steps": self.steps, "report": self.report and str(self.report), **found}

    def _repr_html_(self) -> str | None:
        return page.page(self._found).to_fragment() if self._found else None


def study(
    file: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    data: str | os.PathLike[str] | None = None,
    models: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
    dry_run: bool = False,
    encoding: str | None = None,
    device: str | None = None,
    ray: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Study:
    """Run all the steps that a study file names, write one report, and return a `Study`.

    The steps are those of `fit`, `scan`, `finetune`, `judge` and `ablate`, for each of the file's
    models, tasks and seeds.

    file: a TOML study file, or a shipped one: "small", "syntax-by-depth", "luo-2021" or
        "marecek-rosa-2018".
    out: the study's folder. Steps that are done there are skipped.
    data: the folder that the file's relative paths start from.
    models: hub names or folders, in place of the file's.
    dry_run: only list the steps, with an estimate of their time.
    encoding: that of the study file, if it is neither UTF-8 nor UTF-16.
    ray: `local` or a cluster's address; its workers must see `out` and the tasks' data.
    overwrite: redo the steps that are damaged, or whose settings, data or model have changed.
    device, progress: as in `finetune`.

    >>> import pathlib, syntaxlens as sl
    >>> text = 'version = 1\\nmodels = ["google/bert_uncased_L-2_H-128_A-2"]'
    >>> _ = pathlib.Path("mine.toml").write_text(text)
    >>> sl.study("mine.toml", dry_run=True).steps[0]["state"]
    'to do'
    """
    given = models if isinstance(models, list | tuple) else [] if models is None else [models]
    if models is not None and not given:
        raise SyntaxlensError("models is empty; name one or more, or leave it out")
    described = read_study(find_study(os.fspath(file)), encoding, list(map(name_of, given)))
    if out is None and not dry_run:
        raise SyntaxlensError("a study needs --out, a folder for its results; or use --dry-run")

    from syntaxlens.jobs.study import plan, state, work

    steps = plan.plan_steps(described, None if data is None else Path(data).expanduser(), dry_run)
    if dry_run or out is None:
        listed = state.forecast(steps, None if out is None else Path(out), device, overwrite)
        return Study([step.to_dict() for step in listed], None, described.title, None)
    how = Running(device, overwrite, progress)
    states, found = work.run_study(described, steps, Path(out), how, ray)
    listed = [Listed(step.name, step.job.command, states[step.name]) for step in steps]
    return Study([step.to_dict() for step in listed], Path(out, REPORT), described.title, found)
