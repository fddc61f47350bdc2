"""Running a study's steps, skipping those that are done, and gathering their results."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.ablate.result import finished_ablate
from syntaxlens.jobs.compare.api import compare_among, compare_judgements
from syntaxlens.jobs.compare.result import Compared, JudgesCompared
from syntaxlens.jobs.finetune.result import FINETUNE, finished_finetune
from syntaxlens.jobs.judge.result import Judged, finished_judge
from syntaxlens.jobs.scan.api import add_report
from syntaxlens.jobs.scan.run import open_run
from syntaxlens.jobs.study import report, state
from syntaxlens.jobs.study.file import StudyFile
from syntaxlens.jobs.study.readouts import gather_readouts
from syntaxlens.jobs.study.recipes import FitStep, RecipeScanStep
from syntaxlens.jobs.study.result import Gathered, StepNames
from syntaxlens.jobs.study.state import DONE, STUDY, TO_DO, Begun, Journal
from syntaxlens.jobs.study.steps import JudgeStep, ScanStep, Step, StoredAblationStep, SurprisalStep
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
        found = _gather(study.title, steps, out)
        linked = [name for by_step in found.comparisons.values() for name in by_step]
        linked += [row.step for readouts in found.readouts.values() for row in readouts.rows]
        for name in linked:
            add_report(out / name)
        summary = {"summary.json": json.dumps(report.summary(found), allow_nan=False)}
        folder.write_report(report.files(found) | summary)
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


def _gather(title: str, steps: Sequence[Step], out: Path) -> Gathered:
    """The finished steps' results, and for each scan and base model a comparison."""
    finetunings, ablations, judgements, word_tables = {}, {}, {}, {}
    judged: dict[str, list[Step]] = {}
    scans: dict[str, list[Step]] = {}
    with_recipes: dict[str, list[RecipeScanStep]] = {}
    for step in (step for step in steps if not isinstance(step, FitStep)):
        names = StepNames(step.name, step.label, step.subject.shared_label)
        if isinstance(step, RecipeScanStep):
            with_recipes.setdefault(step.scan, []).append(step)
        elif isinstance(step, ScanStep):
            scans.setdefault(step.scan, []).append(step)
        elif step.job == FINETUNE:
            finetunings[names] = finished_finetune(out / step.name)
        elif isinstance(step, JudgeStep):
            judgements[names] = finished_judge(out / step.name)
            judged.setdefault(step.part.split("/")[1], []).append(step)
        elif isinstance(step, SurprisalStep):
            word_tables[names] = f"{step.name}/{step.table}"
        elif isinstance(step, StoredAblationStep):
            ablations[names] = step.stored.finished(out / step.name)
        else:
            ablations[names] = finished_ablate(out / step.name)
    comparisons: dict[str, dict[str, Compared]] = {scan: {} for scan in scans}
    for scan, members in scans.items():
        runs = {step.name: open_run(out / step.name) for step in members}
        for _, family in groupby(members, lambda step: step.subject.base):
            labels = {step.name: step.subject.shared_label for step in family}
            own = [runs[name] for name in labels]
            compared = compare_among(own, list(labels.values()), list(runs.values()))
            comparisons[scan][next(iter(labels))] = compared
    by_step = {names.step: found for names, found in judgements.items()}
    grammar = {name: list(_grammar(members, by_step)) for name, members in judged.items()}
    readouts = {scan: gather_readouts(members, out) for scan, members in with_recipes.items()}
    return Gathered(
        title, finetunings, comparisons, ablations, judgements, grammar, word_tables, readouts
    )


def _grammar(steps: Sequence[Step], found: Mapping[str, Judged]) -> Iterator[JudgesCompared]:
    """The base models against the first, and each one's fine-tuned models against it."""
    bases = [step for step in steps if not step.subject.task]
    families = (list(own) for _, own in groupby(steps, lambda step: step.subject.base))
    for group in (bases, *families):
        if len(group) > 1:
            names = [step.subject.shared_label for step in group]
            judged = [found[step.name] for step in group]
            yield compare_judgements(judged, names, fine_tuned=group is not bases)
