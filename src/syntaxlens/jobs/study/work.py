"""Running a study's steps, skipping those that are done, and writing its report."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.scan.api import add_report
from syntaxlens.jobs.study import state
from syntaxlens.jobs.study.file import StudyFile
from syntaxlens.jobs.study.gathering import gather
from syntaxlens.jobs.study.report import page, text
from syntaxlens.jobs.study.result import Gathered
from syntaxlens.jobs.study.state import DONE, STUDY, TO_DO, Begun, Journal
from syntaxlens.jobs.study.steps import Step
from syntaxlens.models.loading import checksums_of
from syntaxlens.reading.cluster import map_jobs
from syntaxlens.store.folder import JobKind, Running, Unusable, open_folder
from syntaxlens.trees import counter

Result = TypeVar("Result")


def _mending(attempt: Callable[[bool], Result], overwrite: bool) -> Result:
    """Overwrite only if what is there cannot be used, as it may have taken days."""
    try:
        return attempt(False)
    except Unusable:
        if not overwrite:
            raise
    return attempt(True)


def run_study(
    study: StudyFile, steps: Sequence[Step], out: Path, how: Running, ray: str | None
) -> tuple[dict[str, str], Gathered]:
    """Run what is left and write the report. Gives each step's state from before."""
    with open_folder(out, STUDY, [study.path]) as folder:
        start = partial(folder.begin, Journal({}, None), state.read_study_record)
        begun = _mending(start, how.overwrite).results or {}
        states = state.states_of(steps, out, begun)
        changed = [step for step in steps if states[step.name] not in (DONE, TO_DO)]
        if changed and not how.overwrite:
            first = changed[0].name
            problem = f"{len(changed)} step(s) here cannot be kept ({first}, {states[first]})"
            advice = "choose another --out, or add --overwrite to redo them"
            raise SyntaxlensError(f"{problem}; {advice}", out)
        left = [step for step in steps if states[step.name] != DONE]
        for step in left:
            if step in changed or (step.name in begun and begun[step.name].done):
                _clear(out / step.name, step.job)
            begun[step.name] = Begun(step.inputs)
        advance = counter(how.progress, "study", len(steps))
        kept = [step for step in steps if states[step.name] == DONE]
        checksums = cache(checksums_of)
        for finished in chain([kept], _perform(left, out, how, ray)):
            for step in finished:
                verified = begun[step.name].checksums  # by `states_of`, if the step was kept
                sums = verified or step.checksums(out, checksums(step.subject.model(out)))
                begun[step.name] = Begun(step.inputs, True, sums)
            folder.save(Journal({}, begun))
            advance(len(finished))
        found = gather(study.title, steps, out)
        linked = [name for by_step in found.comparisons.values() for name in by_step]
        linked += [row.step for readouts in found.readouts.values() for row in readouts.rows]
        for name in linked:
            add_report(out / name)
        summary = {"summary.json": json.dumps(text.summary(found), allow_nan=False)}
        folder.write_report(page.files(found) | summary)
    return states, found


def _clear(path: Path, job: JobKind) -> None:
    """The study's record says that the folder is the job's, so any file will do as a witness."""
    if path.exists():
        with open_folder(path, replace(job, witness=("**/*", b""))) as folder:
            folder.remove(folder.files())


def _run(steps: Sequence[Step], out: Path, how: Running) -> None:
    """One training, one fit, one ablation, or all scans of one model, which is then loaded once."""
    if not (out / STUDY.record).exists():
        raise SyntaxlensError("a worker cannot see this folder; use a shared disk", out)
    first = steps[0]

    def progress(label: str, done: int, total: int) -> None:
        if how.progress:
            how.progress(f"{first.subject.folder}: {label.lower()}", done, total)

    def attempt(overwrite: bool) -> None:
        first.run(steps, out, replace(how, overwrite=overwrite, progress=progress))

    _mending(attempt, how.overwrite)


def _perform(
    steps: Sequence[Step], out: Path, how: Running, ray: str | None
) -> Iterator[list[Step]]:
    """The steps that are run together, as they end."""
    groups = [list(group) for _, group in groupby(steps, lambda step: step.group)]
    if ray is None:
        for group in groups:
            _run(group, out, how)
            yield group
        return
    afar = partial(_run, out=out.absolute(), how=replace(how, progress=None))
    waves: dict[int, list[list[Step]]] = {}
    for group in groups:
        waves.setdefault(max(step.wave for step in group), []).append(group)
    for _, wave in sorted(waves.items()):
        ended = map_jobs(ray, (partial(afar, group) for group in wave), how.device != "cpu")
        yield from (group for group, _ in zip(wave, ended, strict=True))
