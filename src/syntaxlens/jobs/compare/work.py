"""How other runs differ from a base run: by column, by layer and by head (Luo 2021, 4.2)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.compare import readouts, result
from syntaxlens.jobs.compare.lineage import Version, one_lineage, step_in
from syntaxlens.jobs.compare.pairing import check_comparable
from syntaxlens.jobs.compare.result import Change, Compared, ModelScores
from syntaxlens.jobs.scan.run import Plan, Run, pair_sentences
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.scoring.bootstrap import Interval, paired_intervals
from syntaxlens.scoring.choice import Margin, intervals, testable
from syntaxlens.scoring.counts import Counts, FloatArray, Ratio

MOST_LABELS = 6  # as in the paper's table

_LABELLED = {"constituency": "labelled_f1", "dependency": "las"}


@dataclass(frozen=True)
class _Paired:
    """A run on the sentences that every run scored. counts: of those alone."""

    run: Run
    counts: Counts
    sentences: list[int]

    @cached_property
    def labelled(self) -> Ratio | None:
        return self.run.labelled_ratio(self.sentences)

    def ratio(self, metric: str | None = None) -> Ratio:
        if metric in _LABELLED.values() and self.labelled:
            return self.labelled
        return self.counts.ratio(metric)

    @property
    def layers(self) -> list[int]:
        return sorted({head.layer for head in self.run.plan.places if head.layer is not None})

    @property
    def depths(self) -> FloatArray:
        """0 for the model's first layer, 1 for its last; the hidden states end one later."""
        plan = self.run.plan
        return np.linspace(0, 1, plan.model.layers + (plan.signal == "hidden"))[self.layers]

    def by_layer(self, depths: FloatArray) -> Ratio:
        """The mean over each layer's heads, interpolated at these relative depths."""
        owners = np.array([head.layer for head in self.run.plan.places])
        means = owners[:, None] == np.array(self.layers)
        blend = np.array([np.interp(depths, self.depths, row) for row in np.eye(len(self.layers))])
        return _mix(self.ratio(), (means / means.sum(axis=0)) @ blend)


def compare_runs(
    runs: Sequence[Run],
    names: Sequence[str],
    steps: Sequence[int] | None = None,
    variant: Variant = AS_SET,
    beside: Sequence[Run] = (),
    fine_tuned: bool | None = None,
) -> Compared:
    """The first run is the base. Later runs that share a name are seeds of one model.

    beside: runs that will be shown in the same table, and so must share its sentences too.
    fine_tuned: whether the others are the base after training, if somebody knows.
    """
    for option, given in (("names", names), ("steps", steps)):
        if given is not None and len(given) != len(runs):
            raise SyntaxlensError(f"there are {len(runs)} runs; give as many --{option}")
    check_comparable(runs)
    shared = zip(runs, _counts(runs, variant), pair_sentences([*runs, *beside]), strict=False)
    base, *others = paired = [_Paired(run, counts.on(at), at) for run, counts, at in shared]
    groups: dict[str, list[_Paired]] = {}
    for name, other in zip(names[1:], others, strict=True):
        groups.setdefault(name, []).append(other)
    plans = [run.plan for run in runs]
    found = [step_in(plan.model.name) for plan in plans] if steps is None else list(steps)
    columns, unpaired, changed = _columns(paired), _unpaired(paired, names), []
    for name, seeds in groups.items():
        own = _describe(name, seeds, columns, found[names.index(name, 1)], plans)
        after = all(_before_and_after(plans[0], seed.run.plan, fine_tuned) for seed in seeds)
        differs_in = readouts.differing(plans[0], seeds[0].run.plan)
        change = _changes(seeds, base, columns)
        changed.append(
            result.ChangedModel(
                **vars(own), change=change, before_and_after=after, differs_in=differs_in
            )
        )
    caveat, caveats = _treebank_caveats(plans, names)
    of_scans = _scan_caveats(runs, names)
    false_control = any(readouts.is_false_control(plan, plans) for plan in plans)
    return Compared(
        treebank=replace(plans[0].treebank, caveat=caveat),
        settings=plans[0].settings,
        variant=variant,
        metric=columns[0],
        sentences=len(base.sentences),
        unpaired=unpaired,
        baselines=_baselines(base, columns),
        base=_describe(names[0], [base], columns, found[0], plans),
        runs=changed,
        doubts=list(dict.fromkeys([*_doubts(paired, names), *caveats, *of_scans])),
        in_doubt=false_control or any(run.doubts for run in runs),
    )


def _counts(runs: Sequence[Run], variant: Variant) -> list[Counts]:
    """Beside a method without its bias, a run that has none stands as it is."""
    if not any(variant in run.variants for run in runs):
        return [run.counts(variant) for run in runs]  # which refuses
    return [run.counts(variant if variant in run.variants else AS_SET) for run in runs]


def _before_and_after(base: Plan, other: Plan, fine_tuned: bool | None) -> bool:
    """Only then can a difference be put down to training, and head 7.10 be the same head."""
    models = base.model, other.model
    if readouts.differing(base, other) or base.model.random_weights != other.model.random_weights:
        return False
    if base.model.revision == other.model.revision and base.settings != other.settings:
        return False
    if fine_tuned is not None:
        return fine_tuned
    if len({(model.layers, model.heads) for model in models}) > 1:
        return False
    return one_lineage(*(Version(model.name, model.revision) for model in models))


def _treebank_caveats(plans: Sequence[Plan], names: Sequence[str]) -> tuple[str, list[str]]:
    """What all runs say of the treebank, and the rest, such as that a recipe has seen it."""
    said = [re.split(r"(?<=\.) (?=\S)", plan.treebank.caveat) for plan in plans]
    by_all = [part for part in said[0] if all(part in own for own in said)]
    rest = [" ".join(part for part in own if part not in by_all) for own in said]
    return " ".join(by_all), [
        f"{name}: {own}" for name, own in zip(names, rest, strict=True) if own
    ]


def _scan_caveats(runs: Sequence[Run], names: Sequence[str]) -> list[str]:
    """The scans' warnings, under their names unless all give the same one."""
    given: dict[str, list[str]] = {}
    for name, run in zip(names, runs, strict=True):
        for text in run.caveats:
            # With all runs at hand, `readouts` knows more of a recipe's weights than its scan.
            of_recipe = run.plan.settings.recipe and re.search("recipe|control", text)
            if text not in run.plan.treebank.caveat and not of_recipe:
                given.setdefault(text, []).append(name)
    return [
        text if len(whose) == len(runs) else f"{', '.join(dict.fromkeys(whose))}: {text}"
        for text, whose in given.items()
    ]


def _doubts(paired: Sequence[_Paired], names: Sequence[str]) -> list[str]:
    plans, found = [item.run.plan for item in paired], []
    for name, plan in zip(names, plans, strict=True):
        found.append(readouts.recipe_doubt(name, plan, plans))
        if readouts.is_false_control(plan, plans):
            warn(found[-1])
        if plan.blind_spot:
            other = "without" if plan.settings.options["reverse"] else "with"
            advice = f"For those edges, scan {other} --reverse, or with --method arcs."
            found.append(f"{name}: {plan.blind_spot}. {advice}")
    if len({plan.labelled for plan in plans}) > 1:
        found.append("Not every run is of a parser, so LAS or labelled F1 is left out.")
        if plans[0].kind == "constituency":
            found.append("Only a parser can leave a phrase flat, and so beat every binary tree.")
    return list(filter(None, found))


def _baselines(base: _Paired, columns: Sequence[str]) -> dict[str, dict[str, float]]:
    """They have no labels, and so no score in a parser's own column."""
    counts = base.run.baselines
    known = [key for key in columns if key in counts.metrics]
    scores = {key: counts.ratio(key).on(base.sentences).values for key in known}
    names = enumerate(base.run.plan.baselines)
    return {name: {key: float(scores[key][at]) for key in known} for at, name in names}


def _columns(paired: Sequence[_Paired]) -> list[str]:
    """The main score, any other of whole trees that all runs have, and the labels' recalls."""
    base = paired[0]
    main, *rest = base.counts.metrics
    overall = [main]
    if all("uas" in item.counts.metrics[1:] for item in paired):
        overall.append("uas")
    if all(item.labelled for item in paired):
        overall.append(_LABELLED[base.run.plan.kind])
    labels = [name for name in rest if name.startswith(("label_recall.", "relation_recall."))]
    return [*overall, *[name for name in labels if base.ratio(name).wholes.any()][:MOST_LABELS]]


def _unpaired(paired: Sequence[_Paired], names: Sequence[str]) -> dict[str, list[str]]:
    """For each name, the sentences that it skipped and another run scored."""
    by_all = set.intersection(*(set(item.run.too_long) for item in paired))
    skipped: dict[str, dict[str, None]] = {}
    for name, item in zip(names, paired, strict=True):
        for sentence in item.run.too_long:
            if sentence not in by_all:
                skipped.setdefault(name, {})[sentence] = None
    for name, ids in skipped.items():
        warn(
            f"{name} skipped {len(ids)} sentence(s) that another model scored, first "
            f"{next(iter(ids))}; they are left out for all"
        )
    return {name: list(ids) for name, ids in skipped.items()}


def _describe(
    name: str,
    seeds: Sequence[_Paired],
    columns: Sequence[str],
    step: int | None,
    beside: Sequence[Plan],
) -> ModelScores:
    """A model's own scores: the best head of each column, each layer's mean, each head."""
    first, plans = seeds[0], [seed.run.plan for seed in seeds]
    places = plans[0].places
    if any(plan.places != places for plan in plans):
        raise SyntaxlensError(f"the runs named {name} differ in shape; give them other --names")
    kinds = {(plan.model.random_weights, readouts.is_control(plan, beside)) for plan in plans}
    if len(kinds) > 1 or any(readouts.differing(plans[0], plan) for plan in plans):
        problem = f"the runs named {name} differ in more than a seed, and would be averaged"
        raise SyntaxlensError(f"{problem}; give them other --names")
    best = {}
    for column in columns:
        scores = np.array([seed.ratio(column).values for seed in seeds])
        where = tuple(str(places[at]) for at in scores.argmax(axis=1))
        best[column] = result.Best(*_over_seeds(scores.max(axis=1)), where)
    layers = []
    if first.layers:
        scores = np.array([seed.by_layer(first.depths).values for seed in seeds])
        for layer, depth, values in zip(first.layers, first.depths, scores.T, strict=True):
            layers.append(result.LayerMean(*_over_seeds(values), layer, float(depth)))
    scores = np.array([seed.ratio().values for seed in seeds])
    by_place = zip(places, scores.T, strict=True) if plans[0].unit == "head" else ()
    heads = [result.HeadScore(*_over_seeds(values), *place.cell) for place, values in by_place]
    models, signatures = [plan.model for plan in plans], [plan.signature for plan in plans]
    read = plans[0].unit, readouts.facts_of(plans[0]), readouts.is_control(plans[0], beside)
    return ModelScores(name, models, signatures, best, layers, heads, step, *read)


def _one_method(base: _Paired, other: _Paired) -> bool:
    settings = base.run.plan.settings
    return settings == other.run.plan.settings and not settings.recipe


def _by_layer(base: _Paired, other: _Paired) -> tuple[list[int], Ratio, Ratio] | None:
    """Those of the base's layers that can be set against the other run's, and both runs' scores.

    One method's curves are interpolated. Other read-outs meet only at the layers that both read.
    """
    ours, theirs = base.run.plan, other.run.plan
    if _one_method(base, other):
        return base.layers, base.by_layer(base.depths), other.by_layer(base.depths)
    layers = [layer for layer in base.layers if layer in other.layers]
    if not layers or ours.model.layers != theirs.model.layers:
        return None
    if ours.unit != theirs.unit or ours.settings.heads != theirs.settings.heads:
        return None  # a mean over heads is like neither a layer's score nor a mean over others
    before, after = (
        _mix(own.by_layer(own.depths), np.equal.outer(own.layers, layers)) for own in (base, other)
    )
    return layers, before, after


def _layer_changes(
    seeds: Sequence[_Paired], base: _Paired
) -> tuple[list[result.LayerChange], dict[str, Change]]:
    """By layer, and by half for one method's curves, or for curves over the same layers."""
    found = [own for seed in seeds if (own := _by_layer(base, seed))]
    if len(found) < len(seeds):
        return [], {}
    (numbers, before, _), after = found[0], [ratio for _, _, ratio in found]
    by_layer = zip(numbers, _change(after, before), strict=True)
    layers = [result.LayerChange(**vars(change), layer=layer) for layer, change in by_layer]
    if not (_one_method(base, seeds[0]) or (base.layers == seeds[0].layers and len(numbers) > 1)):
        return layers, {}
    halves = {}
    for half, chosen in (("lower", base.depths <= 0.5), ("upper", base.depths > 0.5)):
        if chosen.any():
            mean = (chosen / chosen.sum())[:, None]
            halves[half] = _change([_mix(each, mean) for each in after], _mix(before, mean))[0]
    return layers, halves


def _changes(seeds: Sequence[_Paired], base: _Paired, columns: Sequence[str]) -> result.Changes:
    (layers, halves), heads = _layer_changes(seeds, base), []
    places = base.run.plan.places
    if places == seeds[0].run.plan.places and base.run.plan.unit == "head":
        by_head = _change([seed.ratio() for seed in seeds], base.ratio())
        for place, change in zip(places, by_head, strict=True):
            heads.append(result.HeadChange(**vars(change), **vars(place)))
    return result.Changes(_best_changes(seeds, base, columns), layers, halves, heads)


def _best_changes(
    seeds: Sequence[_Paired], base: _Paired, columns: Sequence[str]
) -> dict[str, Change]:
    """A score of whole trees is tested alone, and the labels' columns together."""
    same_heads = base.run.plan.places == seeds[0].run.plan.places
    margins, spreads = [], []
    for column in columns:
        after = [seed.ratio(column) for seed in seeds]
        margins.append(Margin.change(after, base.ratio(column), same_heads))
        spreads.append(_over_seeds(np.array([ratio.values.max() for ratio in after]))[1])
    labels = [column for column in columns if "." in column]
    tests = [len(labels) if column in labels else 1 for column in columns]
    found = [each.within(-100, 100) for each in intervals(margins, tests)]
    changes = {}
    for column, margin, interval, spread in zip(columns, margins, found, spreads, strict=True):
        if not (tested := testable(margin.reported)):
            interval = _with_zero(interval)
        changes[column] = Change(**vars(interval), spread=spread, tested=tested)
    return changes


def _with_zero(interval: Interval) -> Interval:
    """For too few sentences, which can show no change: three that agree give no width at all."""
    return Interval(interval.value, min(interval.low, 0), max(interval.high, 0))


def _change(after: Sequence[Ratio], before: Ratio) -> list[Change]:
    """One for each system. after: one ratio for each seed."""
    mean = Ratio(np.mean([ratio.parts for ratio in after], axis=0), before.wholes)
    values = np.array([ratio.values for ratio in after])
    spreads = [_over_seeds(scores)[1] for scores in values.T]
    found, tested = zip(paired_intervals(mean, before), spreads, strict=True), testable(before)
    return [Change(**vars(interval), spread=spread, tested=tested) for interval, spread in found]


def _mix(ratio: Ratio, weights: FloatArray) -> Ratio:
    """New systems as weighted sums of the old. weights: [old, new]."""
    return Ratio(ratio.parts @ weights, ratio.wholes)


def _over_seeds(values: FloatArray) -> tuple[float, float | None]:
    """The mean and the spread."""
    spread = float(values.std(ddof=1)) if len(values) > 1 else None
    return float(values.mean()), spread
