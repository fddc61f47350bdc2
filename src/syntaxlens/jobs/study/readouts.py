"""What a scan's recipes read from each model, beside their controls, on the same sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from syntaxlens.jobs.scan.run import Run, pair_sentences
from syntaxlens.jobs.study.recipes import RecipeScanStep
from syntaxlens.jobs.study.result import Readouts, ReadoutScores, StepNames
from syntaxlens.scoring.choice import Margin, best_of, held_out_best, intervals, testable
from syntaxlens.scoring.counts import Ratio
from syntaxlens.scoring.curves import Curve, Estimate
from syntaxlens.scoring.estimates import interval_of


def gather_readouts(steps: Sequence[RecipeScanStep], opened: Mapping[StepNames, Run]) -> Readouts:
    """steps: all of one scan, those of the untrained models among them."""
    runs = {step.name: opened[step.names] for step in steps}
    paired = dict(zip(runs, pair_sentences(list(runs.values())), strict=True))
    first = runs[steps[0].name]
    metric = first.counts().metrics[0]
    ratios = {name: run.counts().on(paired[name]).ratio(metric) for name, run in runs.items()}
    controls = {
        step.needs["recipe"].needs["scan"].name: step.name
        for step in steps
        if step.subject.random_weights
    }
    trained = [step for step in steps if not step.subject.random_weights]
    shared = paired[steps[0].name]
    names = [name for name in first.plan.baselines if name != "oracle"]
    every = first.baselines.on(shared).ratio(metric)
    baselines = Ratio(every.parts[:, list(map(first.plan.baselines.index, names))], every.wholes)
    bases = {(s.subject.base, s.recipe): ratios[s.name] for s in trained if not s.subject.task}
    rows = []
    for step in trained:
        run, control = runs[step.name], controls.get(step.name)
        rival = next(other for other in trained if other.subject == step.subject)
        ratio, untrained = ratios[step.name], ratios[control] if control else None
        layers = [place.layer for place in run.plan.places if place.layer is not None]
        by_layer = {layer: ratio.of(at) for at, layer in enumerate(layers)}
        curve = Curve.of(by_layer) if layers else None
        before = bases[step.subject.base, step.recipe]
        assert run.plan.recipe_info is not None
        rows.append(
            ReadoutScores(
                model=step.subject.label,
                recipe=step.recipe,
                step=step.name,
                fitted=run.plan.recipe_info,
                layers=curve.points if curve else {},
                best=run.plan.places[run.best].layer,
                score=curve.held_out if curve else _score(ratio),
                untrained=_score(untrained) if untrained else None,
                gain=difference(ratio, untrained) if untrained else None,
                against_first=None if rival is step else difference(ratio, ratios[rival.name]),
                signatures=[runs[name].plan.signature for name in (step.name, control) if name],
                names=step.names,
                lead=_tested(Margin.held_out(ratio, baselines)),
                change=difference(ratio, before) if step.subject.task else None,
            )
        )
    best, baseline = names[int(baselines.values.argmax())], _score(best_of(baselines))
    caveats = _caveats(runs, len(shared))
    for row in rows:
        if row.fitted.model.revision != runs[row.step].plan.model.revision:
            problem = f"{row.model} is read with the recipe {row.recipe}, which was fitted on"
            caveats.append(f"{problem} other weights: those of {row.fitted.model.title}.")
    return Readouts(first.plan.treebank, len(shared), metric, best, baseline, rows, caveats)


def _score(system: Ratio) -> Estimate:
    return Estimate(float(system.values[0]), interval_of(system))


def difference(ours: Ratio, theirs: Ratio) -> Estimate:
    """Between two cross-validated best layers. Its interval allows for both choices."""
    gain = Ratio(held_out_best(ours).parts - held_out_best(theirs).parts, ours.wholes)
    return _tested(replace(Margin.held_out(ours, theirs), reported=gain))


def _tested(margin: Margin) -> Estimate:
    interval = intervals([margin], [1])[0].within(-100, 100)
    return Estimate(interval.value, interval if testable(margin.reported) else None)


def _caveats(runs: Mapping[str, Run], shared: int) -> list[str]:
    found = [run.plan.treebank.caveat for run in runs.values()]
    if lost := max(len(run.sentences) + len(run.too_long) for run in runs.values()) - shared:
        found.append(f"{lost} sentence(s) are too long for a model, and are left out for all.")
    return list(filter(None, dict.fromkeys(found)))
