"""Comparing judged models on the pairs that all of them scored."""

from collections import Counter
from collections.abc import Sequence
from statistics import stdev

import numpy as np

from syntaxlens.errors import SyntaxlensError, counted
from syntaxlens.jobs.compare.lineage import Version, one_lineage, step_in
from syntaxlens.jobs.compare.pairing import without_seed
from syntaxlens.jobs.compare.result import Change, JudgedModel, JudgesCompared, PairScores
from syntaxlens.jobs.judge.result import FEWEST_PAIRS, Judged, Scored, grouped
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.counts import FloatArray
from syntaxlens.scoring.pairs import Strata


def compare_judged(
    runs: Sequence[Judged],
    names: Sequence[str] | None,
    steps: Sequence[int] | None,
    fine_tuned: bool | None = None,
) -> JudgesCompared:
    """Runs that share a name are seeds of one model. The first run's is the base.

    fine_tuned: whether the others are the base after training, if somebody knows.
    """
    for what, given in (("names", names), ("steps", steps)):
        if given is not None and len(given) != len(runs):
            raise SyntaxlensError(
                f"there are {len(runs)} runs and {len(given)} {what}; give one each"
            )
    names = names or _default_names(runs)
    found: Sequence[int | None] = steps or [step_in(run.settings.model) for run in runs]
    pairs, margins = _paired(runs)
    seeds: dict[tuple[str, int | None], list[int]] = {}
    for index, key in enumerate(zip(names, found, strict=True)):
        seeds.setdefault(key, []).append(index)
    members = list(seeds.values())
    if len(members) == 1 and len(runs) > 1:
        raise SyntaxlensError("all runs have one name, so none is the base; give --names")
    base = margins[members[0]]

    def scores(own: FloatArray, chosen: Sequence[int], is_base: bool) -> PairScores:
        strata = Strata([pairs[at].paradigm for at in chosen])
        ours, theirs = own[:, chosen], base[:, chosen]
        accuracy, margin = 100 * strata.mean((ours > 0).mean(0)), strata.mean(ours.mean(0))
        if is_base or len(chosen) < 2:
            return PairScores(len(chosen), accuracy, margin, None, None)
        right = strata.accuracy_change((ours > 0).mean(0), (theirs > 0).mean(0))
        accuracies = [100 * strata.mean(seed > 0) for seed in ours]
        by_margin = strata.interval(ours.mean(0) - theirs.mean(0))
        accuracy_change = _change(right, accuracies, len(chosen))
        margin_change = _change(by_margin, list(map(strata.mean, ours)), len(chosen))
        return PairScores(len(chosen), accuracy, margin, accuracy_change, margin_change)

    versions = [Version(run.settings.model, run.settings.revision) for run in runs]
    models = []
    for (name, step), own in seeds.items():
        is_base, values = own is members[0], margins[own]
        paradigms, phenomena = (
            {key: scores(values, chosen, is_base) for key, chosen in grouped(pairs, by).items()}
            for by in ("paradigm", "phenomenon")
        )
        label = f"{name} at {step}" if sum(name == other for other, _ in seeds) > 1 else name
        signatures = [runs[at].results.signature for at in own]
        whole = scores(values, range(len(pairs)), is_base)
        after = fine_tuned
        if after is None:
            after = all(
                any(one_lineage(versions[first], versions[at]) for first in members[0])
                for at in own
            )
        models.append(JudgedModel(label, step, signatures, whole, paradigms, phenomena, after))
    caveats, in_doubt = _caveats(runs, len(pairs)), any(run.in_doubt for run in runs)
    return JudgesCompared(runs[0].results.data.name, caveats, models[0], models[1:], in_doubt)


def _change(change: Interval, seeds: Sequence[float], pairs: int) -> Change:
    spread = stdev(seeds) if len(seeds) > 1 else None
    return Change(**vars(change), spread=spread, tested=pairs >= FEWEST_PAIRS)


def _default_names(runs: Sequence[Judged]) -> list[str]:
    """The models' names, where those that differ in their seed alone are one."""
    titles = [run.title for run in runs]
    places = [run.folder.absolute().name if run.folder else run.title for run in runs]
    for names in (titles, places):
        if len(set(names)) == len(runs):
            seedless = list(map(without_seed, names))
            return seedless if len(set(seedless)) > 1 else names
    return [f"{title} ({number})" for number, title in enumerate(titles, 1)]


def _paired(runs: Sequence[Judged]) -> tuple[list[Scored], FloatArray]:
    """The pairs that all runs scored, and their margins [runs, pairs]."""
    tables = []
    for run in runs:
        seen: Counter[tuple[str, str, str]] = Counter()
        table = {}
        for pair in run.results.scored:
            seen[key := (pair.paradigm, pair.good, pair.bad)] += 1
            table[key, seen[key]] = pair
        tables.append(table)
    for run, table in zip(runs[1:], tables[1:], strict=True):
        skipped = (sum(own.results.data.skipped.values()) for own in (run, runs[0]))
        lacking = len(tables[0].keys() - table.keys()), len(table.keys() - tables[0].keys())
        if any(count > most for count, most in zip(lacking, skipped, strict=True)):
            ours, theirs = (f"{r.results.data.name} ({r.results.data})" for r in (run, runs[0]))
            problem = f"this run judged {ours}, and the base run other pairs: {theirs}"
            raise SyntaxlensError(f"{problem}; judge both on the same pairs", run.folder)
    shared = [key for key in tables[0] if all(key in table for table in tables)]
    if len(shared) < 2:
        raise SyntaxlensError("these runs share fewer than two pairs; judge them on more")
    margins = np.array([[table[key].margin for key in shared] for table in tables])
    return [tables[0][key] for key in shared], margins


def _caveats(runs: Sequence[Judged], shared: int) -> list[str]:
    found = [runs[0].results.data.caveat]
    for run in runs:
        found += [f"{run.title}: {text}" for text in run.caveats() if text != found[0]]
        if unpaired := len(run.results.scored) - shared:
            found.append(f"{run.title}: left out {counted(unpaired, 'pair')} that another lacks.")
    kinds = {run.settings.scoring.partition("|start:")[0] for run in runs}
    if len(kinds) > 1:
        found.append("The runs score sentences in different ways, so their margins are not alike.")
    return list(dict.fromkeys(filter(None, found)))
