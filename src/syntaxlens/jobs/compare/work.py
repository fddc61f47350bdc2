"""How other runs differ from a base run: by column, by layer and by head (Luo 2021, 4.2)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.compare.pairing import check_comparable, counts_of, pair_sentences, step_of
from syntaxlens.jobs.scan.run import Run
from syntaxlens.scoring.bootstrap import paired_intervals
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
    without_bias: bool = False,
    beside: Sequence[Run] = (),
) -> dict[str, Any]:
    """The first run is the base. Later runs that share a name are seeds of one model.

    beside: runs that will be shown in the same table, and so must share its sentences too.
    """
    for option, given in (("names", names), ("steps", steps)):
        if given is not None and len(given) != len(runs):
            raise SyntaxlensError(f"there are {len(runs)} runs; give as many --{option}")
    for run in runs[1:]:
        check_comparable(runs[0], run)
    base, *others = paired = [
        _Paired(run, counts_of(run, without_bias), sentences)
        for run, sentences in zip(runs, pair_sentences([*runs, *beside]), strict=False)
    ]
    groups: dict[str, list[_Paired]] = {}
    for name, other in zip(names[1:], others, strict=True):
        groups.setdefault(name, []).append(other)
    found = [step_of(run) for run in runs] if steps is None else list(steps)
    columns, plan = _columns(base), runs[0].plan
    baselines = {name: runs[0].baselines.ratio(name).on(base.sentences).values for name in columns}
    return {
        "treebank": asdict(plan.treebank),
        "settings": plan.settings.to_dict(),
        "without_bias": without_bias,
        "metric": columns[0],
        "sentences": len(base.sentences),
        "unpaired": _unpaired(paired, names),
        "baselines": {
            name: {column: _rounded(baselines[column][index]) for column in columns}
            for index, name in enumerate(plan.baselines)
        },
        "base": _describe(names[0], [base], columns) | {"step": found[0]},
        "runs": [
            _describe(name, seeds, columns)
            | {"step": found[names.index(name, 1)], "change": _changes(seeds, base, columns)}
            for name, seeds in groups.items()
        ],
    }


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


def _describe(name: str, seeds: Sequence[_Paired], columns: Sequence[str]) -> dict[str, Any]:
    """A model's own scores: the best head of each column, each layer's mean, each head."""
    first = seeds[0]
    if any(seed.run.plan.places != first.run.plan.places for seed in seeds):
        raise SyntaxlensError(f"the runs named {name} differ in shape; give them other --names")
    best = {}
    for column in columns:
        scores = np.array([seed.ratio(column).values for seed in seeds])
        places = zip(seeds, scores.argmax(axis=1), strict=True)
        heads = [str(seed.run.plan.places[at]) for seed, at in places]
        best[column] = {**_over_seeds(scores.max(axis=1)), "heads": heads}
    main = np.array([seed.ratio().values for seed in seeds])
    layers = []
    if first.layers:
        scores = np.array([seed.by_layer(first.depths).values for seed in seeds])
        layers = [
            {"layer": layer, "depth": _rounded(depth), **_over_seeds(values)}
            for layer, depth, values in zip(first.layers, first.depths, scores.T, strict=True)
        ]
    return {
        "name": name,
        "models": [asdict(seed.run.plan.model) for seed in seeds],
        "signatures": [seed.run.plan.signature for seed in seeds],
        "best": best,
        "layers": layers,
        "heads": [
            {**asdict(head), **_over_seeds(values)}
            for head, values in zip(first.run.plan.places, main.T, strict=True)
            if head and head.head is not None
        ],
    }


def _changes(seeds: Sequence[_Paired], base: _Paired, columns: Sequence[str]) -> dict[str, Any]:
    def best(item: _Paired, column: str) -> Ratio:
        ratio = item.ratio(column)
        return ratio.of(int(ratio.values.argmax()))

    changes: dict[str, Any] = {"best": {}, "layers": [], "halves": {}, "heads": []}
    for column in columns:
        after = [best(seed, column) for seed in seeds]
        changes["best"][column] = _change(after, best(base, column))[0]
    if base.layers:
        after, before = [seed.by_layer(base.depths) for seed in seeds], base.by_layer(base.depths)
        by_layer = zip(base.layers, _change(after, before), strict=True)
        changes["layers"] = [{"layer": layer, **change} for layer, change in by_layer]
        for half, chosen in (("lower", base.depths <= 0.5), ("upper", base.depths > 0.5)):
            if chosen.any():
                mean = (chosen / chosen.sum())[:, None]
                halves = [_mix(ratio, mean) for ratio in after]
                changes["halves"][half] = _change(halves, _mix(before, mean))[0]
    heads = base.run.plan.places
    if heads == seeds[0].run.plan.places and heads[0] and heads[0].head is not None:
        by_head = zip(heads, _change([seed.ratio() for seed in seeds], base.ratio()), strict=True)
        changes["heads"] = [{**asdict(head), **change} for head, change in by_head if head]
    return changes


def _change(after: Sequence[Ratio], before: Ratio) -> list[dict[str, Any]]:
    """For each system, the seeds' mean change with its interval over sentences, and spread."""
    mean = Ratio(np.mean([ratio.parts for ratio in after], axis=0), before.wholes)
    values = np.array([ratio.values for ratio in after])
    return [
        _over_seeds(scores) | asdict(interval.rounded())
        for interval, scores in zip(paired_intervals(mean, before), values.T, strict=True)
    ]


def _mix(ratio: Ratio, weights: FloatArray) -> Ratio:
    """New systems as weighted sums of the old. weights: [old, new]."""
    return Ratio(ratio.parts @ weights, ratio.wholes)


def _over_seeds(values: FloatArray) -> dict[str, float | None]:
    spread = _rounded(values.std(ddof=1)) if len(values) > 1 else None
    return {"value": _rounded(values.mean()), "spread": spread}


def _rounded(value: float) -> float:
    return round(float(value), 3)
