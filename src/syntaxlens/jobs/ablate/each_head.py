"""Every head's effect from the gradient, and exact masking of those that matter most.

One half of the data chooses the heads and the other measures them. On the half that chose it, a
head's effect would be too large by its luck.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.ablate import result
from syntaxlens.jobs.ablate.ranking import Mask, Ranking, Scores, random_like, ranks
from syntaxlens.jobs.ablate.result import EffectSettings, Measured
from syntaxlens.scoring.pairs import Strata
from syntaxlens.scoring.task_metrics import task_metrics
from syntaxlens.trees import Head

FEWEST = 8


@dataclass(frozen=True)
class Outcomes:
    """values: margins or losses. right: None for a task without classes. Both [masks, items]."""

    values: Scores
    right: NDArray[np.bool_] | None


@dataclass(frozen=True)
class Trial:
    """Pairs or a task's examples, with the model that scores them.

    quantity: `margin` or `loss`. paradigms: each item's. attends: for each layer, whether it does.
    gradient: takes each item's group. Gives the outcomes with nothing masked, and the estimated
        change of each group's sum, [groups, layers, heads].
    measure: takes masks, the first of them empty, and the indices of the items to score.
    """

    quantity: str
    paradigms: Sequence[str]
    attends: Sequence[bool]
    gradient: Callable[[list[int]], tuple[Outcomes, Scores]]
    measure: Callable[[Sequence[Mask], list[int]], Outcomes]


def head_effects(
    trial: Trial, ranking: Ranking | None, settings: EffectSettings, about: result.About
) -> result.EffectResults:
    strata = Strata(trial.paradigms)
    if len(strata.codes) < FEWEST:
        problem = f"--each-head needs at least {FEWEST} pairs or examples"
        raise SyntaxlensError(f"{problem}, and has {len(strata.codes)}; give more")
    held_out = strata.halves(settings.seed)
    groups = 2 * strata.codes + held_out
    unmasked, found = trial.gradient(groups.tolist())
    sums = np.zeros((len(strata.names), 2, *found.shape[1:]))
    sums.reshape(-1, *found.shape[1:])[: len(found)] = found
    sizes = np.bincount(groups, minlength=2 * len(strata.names)).reshape(-1, 2)
    by_paradigm = sums.sum(1) / strata.sizes[:, None, None]
    first, second = (_mean_effects(sums[:, half], sizes[:, half]) for half in (0, 1))
    effects, real = by_paradigm.mean(0), np.array(trial.attends)
    harm = result.harm_sign(trial.quantity)

    def summary(members: NDArray[np.bool_], effects: Scores) -> result.Estimated:
        own = Strata(np.asarray(trial.paradigms)[members].tolist())
        accuracy = None if unmasked.right is None else 100 * own.mean(unmasked.right[0, members])
        value = own.mean(unmasked.values[0, members])
        return result.Estimated(int(members.sum()), value, accuracy, effects.tolist())

    checks = None
    if settings.exact:
        used = ranks(np.where(real[:, None], harm * first, -np.inf), "model")
        checks = _checks(trial, np.flatnonzero(held_out).tolist(), used, first, ranking, settings)
    return result.EffectResults(
        about=about,
        quantity=trial.quantity,
        whole=summary(strata.codes >= 0, effects),
        paradigms={
            name: summary(strata.codes == at, by_paradigm[at])
            for at, name in enumerate(strata.names)
        },
        halves_correlation=_correlation(first[real], second[real]),
        scan_scores=ranking.scores.tolist() if ranking else None,
        rank_correlation=_correlation(ranking.scores, harm * effects) if ranking else None,
        checks=checks,
    )


def _mean_effects(sums: Scores, sizes: NDArray[np.intp]) -> Scores:
    """Over the paradigms that have pairs in this half."""
    return np.asarray((sums[sizes > 0] / sizes[sizes > 0, None, None]).mean(0))


def _correlation(one: Scores, other: Scores) -> float:
    return task_metrics(one.ravel(), other.ravel(), 0)["spearman"] / 100


def _checks(
    trial: Trial,
    held_out: list[int],
    used: NDArray[np.intp],
    estimates: Scores,
    ranking: Ranking | None,
    settings: EffectSettings,
) -> result.Checks:
    """used: each head's place by the estimates, which are those of the other half."""
    count = min(settings.exact, max(1, sum(trial.attends) * used.shape[1] // 2))
    places = [used, *([ranks(ranking.scores, "model")] if ranking else [])]
    sets = [order < count for order in places]
    singles = {_heads(order == at)[0]: order == at for order in places for at in range(count)}
    random = random_like(sets[-1], settings.random, settings.seed)
    masks = [np.zeros_like(sets[0]), *sets, *singles.values(), *random]
    found = trial.measure(masks, held_out)
    strata = Strata([trial.paradigms[at] for at in held_out])
    changes = found.values - found.values[0]

    def measured(index: int) -> Measured:
        right = found.right
        accuracy = None if right is None else strata.accuracy_change(right[index], right[0])
        estimate = float(estimates[masks[index]].sum())
        return Measured(_heads(masks[index]), estimate, strata.interval(changes[index]), accuracy)

    first_single, first_random, last_set = 1 + len(sets), len(masks) - len(random), len(sets)
    chance = changes[first_random:]
    return result.Checks(
        held_out=len(held_out),
        unmasked=strata.mean(found.values[0]),
        each=tuple(map(measured, range(first_single, first_random))),
        used=measured(1),
        syntactic=measured(2) if ranking else None,
        syntactic_minus_used=strata.interval(changes[2] - changes[1]) if ranking else None,
        random=tuple(map(strata.mean, chance)),
        minus_random=strata.interval(changes[last_set] - chance.mean(0)) if random else None,
    )


def _heads(masked: Mask) -> tuple[str, ...]:
    return tuple(str(Head(*place)) for place in np.argwhere(masked).tolist())
