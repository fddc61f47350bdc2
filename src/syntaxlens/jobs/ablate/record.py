"""What an ablation masks, and its results as ablate.json holds them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError, check_range
from syntaxlens.jobs.compare.pairing import counts_of
from syntaxlens.jobs.scan.run import Run
from syntaxlens.trees import Head, Place


@dataclass(frozen=True)
class Masking:
    """The choices of an ablation.

    k: how many heads of each layer to mask; None is every number that leaves one.
    random: how many random rankings to try beside the real one.
    labels: the task's class for each of the model's outputs, where their names do not tell.
    """

    k: tuple[int, ...] | None = None
    heads: tuple[Head, ...] = ()
    random: int = 5
    seed: int = 0
    limit: int | None = None
    max_length: int | None = None
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_range("random", self.random, 0, 1000)
        check_range("seed", self.seed, 0)
        check_range("limit", self.limit, 2)
        check_range("max_length", self.max_length, 8)
        if self.heads and self.k:
            raise SyntaxlensError("--heads masks just the named heads; leave out --k")
        for k in self.k or ():
            check_range("k", k, 0)

    def check_k(self, heads: int) -> None:
        if max(self.k or (0,)) >= heads:
            raise SyntaxlensError(f"a layer has {heads} heads; keep k from 1 to {heads - 1}")


@dataclass(frozen=True)
class Ranking:
    """scores: [layers, heads], by the main metric of a scan. about: which scan that was."""

    scores: NDArray[np.float64]
    about: Mapping[str, Any]


@dataclass(frozen=True)
class Curves:
    """The main metric at each k. random: [rankings, k]."""

    k: list[int]
    top: NDArray[np.float64]
    bottom: NDArray[np.float64]
    random: NDArray[np.float64]


def ranking_of(run: Run, without_bias: bool = False) -> Ranking:
    plan, counts = run.plan, counts_of(run, without_bias)
    shape = plan.model.layers, plan.model.heads
    if plan.places != tuple(Place(*head) for head in np.ndindex(shape)):
        raise SyntaxlensError(
            "this run does not score every head; scan with --view heads and without --layers, "
            "--heads or --recipe",
            run.folder,
        )
    about = {"model": plan.model.name, "metric": counts.metrics[0], "without_bias": without_bias}
    about |= {"treebank": asdict(plan.treebank), "sentences": len(run.sentences)}
    return Ranking(counts.ratio().values.reshape(shape), about | {"signature": plan.signature})


def curves_of(results: Mapping[str, Any]) -> Curves:
    metric, points = results["metric"], results["points"]
    top, bottom = (np.array([p[side][metric] for p in points]) for side in ("top", "bottom"))
    random = np.array([[draw[metric] for draw in point["random"]] for point in points]).T
    return Curves([point["k"] for point in points], top, bottom, random)
