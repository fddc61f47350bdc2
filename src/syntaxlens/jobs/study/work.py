"""Running a study's steps, skipping those that are done, and gathering their results."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.ablate.record import ranking_of
from syntaxlens.jobs.ablate.work import run_ablate
from syntaxlens.jobs.compare.work import compare_runs
from syntaxlens.jobs.finetune.work import run_finetune
from syntaxlens.jobs.scan.api import scan_into
from syntaxlens.jobs.scan.folder import open_run
from syntaxlens.jobs.study.steps import AblateStep, FinetuneStep, ScanStep, Step, Subject
from syntaxlens.reading.model import load_model
from syntaxlens.store.jobs import open_job, read_job, remove
from syntaxlens.trees import Progress

_RECORDS = {ScanStep: "run.json", FinetuneStep: "finetune.json", AblateStep: "ablate.json"}


def states_of(steps: Sequence[Step], out: Path | None) -> dict[str, str]:
    """For each step `done`, `to do`, or `changed:` and what differs from when it began."""
    job = out and read_job(out, "study")
    states = {}
    for step in steps:
        earlier = job.results.get(step.name) if job else None
        if not out or earlier is None or not (out / step.name / _RECORDS[type(step)]).exists():
            states[step.name] = "to do"
        elif differing := _differences(earlier["inputs"], json.loads(json.dumps(step.inputs))):
            states[step.name] = f"changed: {', '.join(differing)}"
        elif states.get(f"{step.subject.folder}/model") == "to do":
            states[step.name] = "changed: its model is gone"
        else:
            states[step.name] = "done" if earlier["done"] else "to do"
    return states


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    found = []
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            found += _differences(old[key], value)
        elif old.get(key) != value:
            found.append(key)
    return list(dict.fromkeys(found))


def run_steps(
    steps: Sequence[Step],
    out: Path,
    *,
    device: str | None,
    ray: str | None,
    overwrite: bool,
    progress: Progress,
    present: Callable[[], None],
) -> dict[str, str]:
    """Run what is left, and give each step's state from before. `present` writes the report."""
    with open_job(out, "study", {}, overwrite=False, made=()) as job:
        states = states_of(steps, out)
        changed = [name for name, state in states.items() if state.startswith("changed")]
        if changed and not overwrite:
            raise SyntaxlensError(
                f"{len(changed)} step(s) here were made otherwise ({changed[0]}, "
                f"{states[changed[0]]}); choose another --out, or add --overwrite to redo them",
                out,
            )
        remove(out, changed)
        left = [step for step in steps if states[step.name] != "done"]
        record = {**job.results, **{s.name: {"inputs": s.inputs, "done": False} for s in left}}
        job.record(record)
        done = len(steps) - len(left)
        for work in _perform(left, out, device, ray, progress):
            for step in work.steps:
                record[step.name]["done"] = True
            job.record(record)
            done += len(work.steps)
            progress("study", done, len(steps))
        present()
    return states


@dataclass(frozen=True)
class _Work:
    """One training, one ablation, or all scans of one model, which is then loaded once."""

    steps: Sequence[Step]
    out: Path
    device: str | None

    def __call__(self, progress: Progress | None = None) -> None:
        if not (self.out / "study.json").exists():
            raise SyntaxlensError("a worker cannot see this folder; use a shared disk", self.out)
        step = self.steps[0]
        subject, folder = step.subject, self.out / step.name

        def advance(label: str, done: int, total: int) -> None:
            if progress:
                progress(f"{subject.folder}: {label.lower()}", done, total)

        how: dict[str, Any] = {"device": self.device, "overwrite": False, "progress": advance}
        if isinstance(step, FinetuneStep):
            assert step.splits is not None and subject.seed is not None
            training = replace(step.entry.training, seed=subject.seed)
            run_finetune(subject.base, step.splits, training, folder, **how)
        elif isinstance(step, AblateStep):
            entry = step.entry
            assert entry.masking is not None
            ranking = ranking_of(open_run(self.out / step.ranking), step.without_bias)
            arguments = subject.model(self.out), entry.task, entry.data, ranking, entry.masking
            run_ablate(*arguments, encoding=entry.encoding, out=folder, **how)
        else:
            self._scan(subject.model(self.out), advance)

    def _scan(self, model: str, progress: Progress) -> None:
        network = load_model(model, device=self.device)
        by_treebank: dict[str, list[ScanStep]] = {}
        for step in self.steps:
            assert isinstance(step, ScanStep)
            by_treebank.setdefault(step.inputs["treebank"], []).append(step)
        for steps in by_treebank.values():
            treebank = steps[0].treebank
            assert treebank is not None
            scan_into(network, treebank, {self.out / s.name: s.options for s in steps}, progress)


def _perform(
    steps: Sequence[Step], out: Path, device: str | None, ray: str | None, progress: Progress
) -> Iterator[_Work]:
    """Each piece of work, as it ends."""
    place = out if ray is None else out.absolute()
    groups = groupby(steps, lambda step: (type(step), step.subject.folder))
    works = [_Work(list(group), place, device) for _, group in groups]
    if ray is None:
        for work in works:
            work(progress)
            yield work
        return
    from syntaxlens.reading.cluster import map_jobs

    # Within a wave no step needs another: base scans and trainings, then all that reads them.
    def is_first(work: _Work) -> bool:
        return isinstance(work.steps[0], FinetuneStep) or work.steps[0].subject.task is None

    for first in (True, False):
        if wave := [work for work in works if is_first(work) == first]:
            for work, _ in zip(wave, map_jobs(ray, wave, use_gpus=device != "cpu"), strict=True):
                yield work


def gather(steps: Sequence[Step], out: Path) -> dict[str, Any]:
    """The finished steps' results, and for each scan and base model a comparison."""
    found: dict[str, Any] = {"finetunings": [], "comparisons": {}, "ablations": []}
    scans: dict[str, list[ScanStep]] = {}
    for step in steps:
        if isinstance(step, ScanStep):
            scans.setdefault(step.scan, []).append(step)
            continue
        kind = "finetune" if isinstance(step, FinetuneStep) else "ablate"
        job = read_job(out / step.name, kind)
        assert job is not None
        about = {"name": _label(step.subject), "step": step.name}
        results = {**job.settings, **job.results, **about}
        found["finetunings" if kind == "finetune" else "ablations"].append(results)
    for scan, members in scans.items():
        runs = {step.name: open_run(out / step.name) for step in members}
        found["comparisons"][scan] = []
        for _, family in groupby(members, lambda step: step.subject.base):
            names = {step.name: _label(step.subject, seed=False) for step in family}
            own = [runs[name] for name in names]
            results = compare_runs(own, list(names.values()), beside=list(runs.values()))
            found["comparisons"][scan].append(results | {"step": next(iter(names))})
    return found


def _label(subject: Subject, seed: bool = True) -> str:
    """`bert-base-uncased/qqp-seed0`, after its folder."""
    name = subject.folder.partition("/")[2]
    return name if seed or subject.seed is None else re.sub(r"-seed[0-9]+$", "", name)
