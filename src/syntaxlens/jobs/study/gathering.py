"""The results of a study's finished steps, and the comparisons among them."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from syntaxlens.errors import SyntaxlensWarning
from syntaxlens.jobs.ablate.result import finished_ablate
from syntaxlens.jobs.compare.api import compare_among, compare_judgements
from syntaxlens.jobs.compare.result import ChangedModel, Compared, JudgesCompared, PairScores
from syntaxlens.jobs.finetune.result import FINETUNE, finished_finetune
from syntaxlens.jobs.judge.result import Judged, finished_judge
from syntaxlens.jobs.scan.answer import answer_of
from syntaxlens.jobs.scan.findings import summarise
from syntaxlens.jobs.scan.held_out import HeldOut
from syntaxlens.jobs.scan.run import Run, open_run
from syntaxlens.jobs.study.readouts import gather_readouts
from syntaxlens.jobs.study.recipes import FitStep, RecipeScanStep
from syntaxlens.jobs.study.result import BestRead, Gathered, StepNames
from syntaxlens.jobs.study.steps import JudgeStep, ScanStep, Step, StoredAblationStep, SurprisalStep
from syntaxlens.scoring.curves import Estimate


def gather(title: str, steps: Sequence[Step], out: Path) -> Gathered:
    """It reads the steps' folders, and runs no model."""
    finetunings, ablations, judgements, word_tables = {}, {}, {}, {}
    judged: dict[str, list[Step]] = {}
    scans: dict[str, list[Step]] = {}
    with_recipes: dict[str, list[RecipeScanStep]] = {}
    for step in (step for step in steps if not isinstance(step, FitStep)):
        if isinstance(step, RecipeScanStep):
            with_recipes.setdefault(step.scan, []).append(step)
        elif isinstance(step, ScanStep):
            scans.setdefault(step.scan, []).append(step)
        elif step.job == FINETUNE:
            finetunings[step.names] = finished_finetune(out / step.name)
        elif isinstance(step, JudgeStep):
            judgements[step.names] = finished_judge(out / step.name)
            judged.setdefault(step.names.data, []).append(step)
        elif isinstance(step, SurprisalStep):
            word_tables[step.names] = f"{step.name}/{step.table}"
        elif isinstance(step, StoredAblationStep):
            ablations[step.names] = step.stored.finished(out / step.name)
        else:
            ablations[step.names] = finished_ablate(out / step.name)
    # A control's warnings are those of its scan, but for the one that it is a control.
    told = {own.names: own.warnings(out) for own in steps if not own.subject.random_weights}
    comparisons, reads, seeds, readouts, doubted = {}, {}, {}, {}, set[str]()
    for scan, members in (scans | with_recipes).items():
        runs = {step.names: open_run(out / step.name) for step in members}
        told |= {at: run.caveats for at, run in runs.items() if at in told}
        doubted |= {run.plan.signature for run in runs.values() if run.doubts}
        if scan in with_recipes:
            readouts[scan] = gather_readouts(with_recipes[scan], runs)
            continue
        comparisons[scan] = _comparisons(runs)
        reads[scan] = [_best_read(at.name, run) for at, run in runs.items() if not at.task]
        seeds[scan] = _each_seed(runs, comparisons[scan])
    return Gathered(
        title=title,
        finetunings=finetunings,
        comparisons=comparisons,
        ablations=ablations,
        judgements=judgements,
        grammar={name: list(_grammar(own, judgements)) for name, own in judged.items()},
        word_tables=word_tables,
        readouts=readouts,
        reads=reads,
        seeds=seeds,
        grammar_seeds=dict(_each_judged_seed(judgements)),
        warnings=told,
        doubted=frozenset(doubted),
    )


def _families(runs: Mapping[StepNames, Run]) -> list[list[StepNames]]:
    """Each base model's run, and then those of the models that were fine-tuned from it."""
    return [list(family) for _, family in groupby(runs, lambda at: at.model)]


def _comparisons(runs: Mapping[StepNames, Run]) -> dict[str, Compared]:
    found = {}
    for family in _families(runs):
        own, names = [runs[at] for at in family], [at.shared_name for at in family]
        found[family[0].step] = compare_among(own, names, list(runs.values()))
    return found


def _each_seed(
    runs: Mapping[StepNames, Run], over_seeds: Mapping[str, Compared]
) -> dict[StepNames, ChangedModel]:
    found: dict[StepNames, ChangedModel] = {}
    for family in _families(runs):
        base, *tuned = family
        compared = over_seeds[base.step]
        if len(compared.runs) < len(tuned):
            own, names = [runs[at] for at in family], [at.name for at in family]
            # Its warnings were given when the seeds were compared together.
            with warnings.catch_warnings(action="ignore", category=SyntaxlensWarning):
                compared = compare_among(own, names, list(runs.values()))
        found |= zip(tuned, compared.runs, strict=True)
    return found


def _best_read(model: str, run: Run) -> BestRead:
    summary, plan = summarise(run), run.plan
    answer = answer_of(summary)

    def read(metric: str, best: int, test: HeldOut) -> BestRead:
        is_tested = test.outcome != "too few sentences"
        return BestRead(
            model=model,
            kind=plan.kind,
            metric=metric,
            place=plan.places[best].title.lower(),
            chooses=len(plan.places) > 1,
            score=test.score.value,
            baseline=test.baseline,
            lead=Estimate(test.difference.value, test.difference if is_tested else None),
            signature=plan.signature,
            verdicts=" ".join([answer.finding, *answer.details, answer.basis]),
        )

    if causal := summary.causal:  # the test that is fair to a model that sees only backwards
        return read("uuas", int(causal.contest.heads.values.argmax()), causal.test)
    first, *plain = (read(summary.metric, own.best, own.test) for own in summary.variants.values())
    return replace(first, without_bias=next(iter(plain), None))


def _grammar(steps: Sequence[Step], found: Mapping[StepNames, Judged]) -> Iterator[JudgesCompared]:
    """The base models against the first, and each one's fine-tuned models against it."""
    bases = [step for step in steps if not step.subject.task]
    families = (list(own) for _, own in groupby(steps, lambda step: step.subject.base))
    for group in (bases, *families):
        if len(group) > 1:
            names = [step.subject.shared_label for step in group]
            judged = [found[step.names] for step in group]
            yield compare_judgements(judged, names, fine_tuned=group is not bases)


def _each_judged_seed(found: Mapping[StepNames, Judged]) -> Iterator[tuple[StepNames, PairScores]]:
    bases = {(at.model, at.data): own for at, own in found.items() if not at.task}
    for at in (at for at in found if at.task):
        both = [bases[at.model, at.data], found[at]]
        yield at, compare_judgements(both, [at.model, at.name], fine_tuned=True).runs[0].overall
