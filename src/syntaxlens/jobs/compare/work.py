"""How other runs differ from a base run: by column, by layer and by head (Luo 2021, 4.2)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.compare import result
from syntaxlens.jobs.compare.pairing import check_comparable, pair_sentences, step_of
from syntaxlens.jobs.compare.result import Change, Compared, ModelScores
from syntaxlens.jobs.scan.run import Run
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.scoring.bootstrap import Interval, paired_intervals
from syntaxlens.scoring.choice import Margin, intervals, testable
from syntaxlens.scoring.counts import Counts, FloatArray, Ratio

MOST_LABELS = 6  # as in the paper's table


@dataclass(frozen=True)
class _Paired:
    """A run on the sentences that every run scored."""

    run: Run
    counts: Counts
    sentences: list[int]

    def ratio(self, metric: str | None = None) -> Ratio:
        return self.counts.ratio(metric).on(self.sentences)

    @property
    def layers(self) -> list[int]:
        return sorted({head.layer for head in self.run.plan.places if head.layer is not None})

    @property
    def depths(self) -> FloatArray:
        """0 for the model's first layer, 1 for its last."""
        return np.linspace(0, 1, self.run.plan.model.layers)[self.layers]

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
) -> Compared:
    """The first run is the base. Later runs that share a name are seeds of one model.

    beside: runs that will be shown in the same table, and so must share its sentences too.
    """
    for option, given in (("names", names), ("steps", steps)):
        if given is not None and len(given) != len(runs):
            raise SyntaxlensError(f"there are {len(runs)} runs; give as many --{option}")
    for run in runs[1:]:
        check_comparable(runs[0], run)
    shared = zip(runs, pair_sentences([*runs, *beside]), strict=False)
    base, *others = paired = [_Paired(run, run.counts(variant), at) for run, at in shared]
    groups: dict[str, list[_Paired]] = {}
    for name, other in zip(names[1:], others, strict=True):
        groups.setdefault(name, []).append(other)
    found = [step_of(run) for run in runs] if steps is None else list(steps)
    columns, plan = _columns(base), runs[0].plan
    unpaired, changed = _unpaired(paired, names), []
    for name, seeds in groups.items():
        own = _describe(name, seeds, columns, found[names.index(name, 1)])
        changed.append(result.ChangedModel(**vars(own), change=_changes(seeds, base, columns)))
    own = _describe(names[0], [base], columns, found[0])
    about = plan.treebank, plan.settings, variant, columns[0], len(base.sentences)
    return Compared(*about, unpaired, _baselines(base, columns), own, changed)


def _baselines(base: _Paired, columns: Sequence[str]) -> dict[str, dict[str, float]]:
    scores = {key: base.run.baselines.ratio(key).on(base.sentences).values for key in columns}
    names = enumerate(base.run.plan.baselines)
    return {name: {key: _rounded(scores[key][at]) for key in columns} for at, name in names}


def _columns(base: _Paired) -> list[str]:
    main, *rest = base.counts.metrics
    labels = [name for name in rest if name.startswith(("label_recall.", "relation_recall."))]
    return [main, *[name for name in labels if base.ratio(name).wholes.any()][:MOST_LABELS]]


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
    name: str, seeds: Sequence[_Paired], columns: Sequence[str], step: int | None
) -> ModelScores:
    """A model's own scores: the best head of each column, each layer's mean, each head."""
    first, plans = seeds[0], [seed.run.plan for seed in seeds]
    places = plans[0].places
    if any(plan.places != places for plan in plans):
        raise SyntaxlensError(f"the runs named {name} differ in shape; give them other --names")
    best = {}
    for column in columns:
        scores = np.array([seed.ratio(column).values for seed in seeds])
        where = tuple(str(places[at]) for at in scores.argmax(axis=1))
        best[column] = result.Best(*_over_seeds(scores.max(axis=1)), where)
    layers = []
    if first.layers:
        scores = np.array([seed.by_layer(first.depths).values for seed in seeds])
        for layer, depth, values in zip(first.layers, first.depths, scores.T, strict=True):
            layers.append(result.LayerMean(*_over_seeds(values), layer, _rounded(depth)))
    scores = np.array([seed.ratio().values for seed in seeds])
    by_place = zip(places, scores.T, strict=True) if plans[0].unit == "head" else ()
    heads = [result.HeadScore(*_over_seeds(values), *place.cell) for place, values in by_place]
    models, signatures = [plan.model for plan in plans], [plan.signature for plan in plans]
    return ModelScores(name, models, signatures, best, layers, heads, step)


def _changes(seeds: Sequence[_Paired], base: _Paired, columns: Sequence[str]) -> result.Changes:
    layers, halves, heads = [], {}, []
    if base.layers:
        after, before = [seed.by_layer(base.depths) for seed in seeds], base.by_layer(base.depths)
        for layer, change in zip(base.layers, _change(after, before), strict=True):
            layers.append(result.LayerChange(**vars(change), layer=layer))
        for half, chosen in (("lower", base.depths <= 0.5), ("upper", base.depths > 0.5)):
            if chosen.any():
                mean = (chosen / chosen.sum())[:, None]
                halves[half] = _change([_mix(each, mean) for each in after], _mix(before, mean))[0]
    places = base.run.plan.places
    if places == seeds[0].run.plan.places and base.run.plan.unit == "head":
        by_head = _change([seed.ratio() for seed in seeds], base.ratio())
        for place, change in zip(places, by_head, strict=True):
            heads.append(result.HeadChange(**vars(change), **vars(place)))
    return result.Changes(_best_changes(seeds, base, columns), layers, halves, heads)


def _best_changes(
    seeds: Sequence[_Paired], base: _Paired, columns: Sequence[str]
) -> dict[str, Change]:
    """The first column is tested alone, and the labels' columns together."""
    same_heads = base.run.plan.places == seeds[0].run.plan.places
    margins, spreads = [], []
    for column in columns:
        after = [seed.ratio(column) for seed in seeds]
        margins.append(Margin.change(after, base.ratio(column), same_heads))
        spreads.append(_over_seeds(np.array([ratio.values.max() for ratio in after]))[1])
    labels = len(columns) - 1
    found = [each.within(-100, 100) for each in intervals(margins, [1] + [labels] * labels)]
    changes = {}
    for column, margin, interval, spread in zip(columns, margins, found, spreads, strict=True):
        if not testable(margin.reported):
            interval = _with_zero(interval)
        changes[column] = Change(**vars(interval.rounded()), spread=spread)
    return changes


def _with_zero(interval: Interval) -> Interval:
    """For too few sentences, which can show no change: three that agree give no width at all."""
    return Interval(interval.value, min(interval.low, 0), max(interval.high, 0))


def _change(after: Sequence[Ratio], before: Ratio) -> list[Change]:
    """One for each system. after: one ratio for each seed."""
    mean = Ratio(np.mean([ratio.parts for ratio in after], axis=0), before.wholes)
    values = np.array([ratio.values for ratio in after])
    spreads = [_over_seeds(scores)[1] for scores in values.T]
    found = zip(paired_intervals(mean, before), spreads, strict=True)
    return [Change(**vars(interval.rounded()), spread=spread) for interval, spread in found]


def _mix(ratio: Ratio, weights: FloatArray) -> Ratio:
    """New systems as weighted sums of the old. weights: [old, new]."""
    return Ratio(ratio.parts @ weights, ratio.wholes)


def _over_seeds(values: FloatArray) -> tuple[float, float | None]:
    """The mean and the spread."""
    spread = _rounded(values.std(ddof=1)) if len(values) > 1 else None
    return _rounded(values.mean()), spread


def _rounded(value: float) -> float:
    return round(float(value), 3)
