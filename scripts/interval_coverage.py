"""How often intervals hold the truth: python scripts/interval_coverage.py WHAT [TRIALS]

WHAT is `verdict`, `labels` or `compare` for simulated scores, or a run's folder. Then its sentences
are the population: samples are drawn from them, and the truth is the run's own figure.
docs/methods.md shows the output.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from syntaxlens.jobs.scan.run import open_run
from syntaxlens.scoring.bootstrap import resample
from syntaxlens.scoring.choice import Margin, intervals
from syntaxlens.scoring.counts import FloatArray, Ratio

SIZES = (20, 50, 100, 500)
LOT = 40  # trials that share their resamples
LABELS = 8
LEVEL = 0.6  # the true score of the best head and of the best baseline
random = np.random.default_rng(0)


def scores(sentences: int, *sides: FloatArray, most: int = 30) -> list[Ratio]:
    """Systems that find each gold item with a known chance, in sentences easy and hard."""
    items = random.integers(1, most + 1, (sentences, 1))
    ease = random.uniform(-0.1, 0.1, (sentences, 1))
    found = [random.binomial(items, chances + ease).astype(float) for chances in sides]
    return [Ratio(hits, items[:, 0].astype(float)) for hits in found]


def behind(count: int, *gaps: float) -> FloatArray:
    """One best system, and the others spread evenly between two gaps below it."""
    return LEVEL - np.append(0, np.linspace(gaps[0], gaps[-1], count - 1))


def verdict(heads: FloatArray, baselines: FloatArray, sentences: int) -> list[Margin]:
    return [Margin.held_out(*scores(sentences, heads, baselines))]


def labels(heads: FloatArray, sentences: int) -> list[Margin]:
    tables = (scores(sentences, heads, behind(4, 0.2), most=3) for _ in range(LABELS))
    return [Margin.held_out(*table) for table in tables]


def tuned(heads: FloatArray, seeds: int, sentences: int) -> list[Margin]:
    """Training leaves the true scores as they are, and redraws a head's result one time in 3."""
    base, *redrawn = scores(sentences, *[heads] * (seeds + 1))
    after = []
    for other in redrawn:
        changed = random.random(base.parts.shape) < 1 / 3
        after.append(Ratio(np.where(changed, other.parts, base.parts), base.wholes))
    return [Margin.change(after, base, same_heads=True)]


def sampled(heads: Ratio, baselines: Ratio, sentences: int) -> list[Margin]:
    chosen = random.integers(len(heads.wholes), size=sentences)
    return [Margin.held_out(heads.on(chosen), baselines.on(chosen))]


@dataclass(frozen=True)
class Case:
    """draw: from a number of sentences, the margins whose intervals must hold together."""

    name: str
    draw: Callable[[int], list[Margin]]
    truth: float = 0


def verdict_cases() -> Iterator[Case]:
    one_ahead = behind(4, 0.2)
    yield Case("1 head", partial(verdict, behind(1, 0), one_ahead))
    yield Case("1 head, 4 baselines tied", partial(verdict, behind(1, 0), behind(4, 0)))
    for count in (12, 144):
        for name, gaps in {"tied": [0], "spread": [0, 0.1], "one clearly best": [0.25]}.items():
            yield Case(f"{count} heads, {name}", partial(verdict, behind(count, *gaps), one_ahead))
    yield Case("144 heads, one 3 points ahead", partial(verdict, behind(144, 0.03), one_ahead))
    yield Case("144 heads and 4 baselines tied", partial(verdict, behind(144, 0), behind(4, 0)))


def label_cases() -> Iterator[Case]:
    yield Case(f"{LABELS} labels together, 1 head", partial(labels, behind(1, 0)))
    yield Case(f"{LABELS} labels together, 144 tied", partial(labels, behind(144, 0)))


def compare_cases() -> Iterator[Case]:
    yield Case("`compare`, 144 heads, tied", partial(tuned, behind(144, 0), 1))
    yield Case("`compare`, 3 seeds, spread", partial(tuned, behind(144, 0, 0.1), 3))
    yield Case("`compare`, 3 seeds, one clearly best", partial(tuned, behind(144, 0.25), 3))


SIMULATED = {"verdict": verdict_cases, "labels": label_cases, "compare": compare_cases}


def real(folder: str) -> Case:
    run = open_run(Path(folder))
    heads, baselines = run.counts().ratio(), run.baselines.ratio()
    rivals = [at for at, name in enumerate(run.plan.baselines) if name != "oracle"]
    baselines = Ratio(baselines.parts[:, rivals], baselines.wholes)
    truth = heads.values.max() - baselines.values.max()
    return Case(folder, partial(sampled, heads, baselines), truth)


def measure(case: Case, sentences: int, trials: int) -> str:
    """Coverage in percent; in brackets, the plain bootstrap's and the width relative to it."""
    ours, plain = [], []
    for _ in range(trials // LOT):
        tables = [case.draw(sentences) for _ in range(LOT)]
        margins, rows = [margin for table in tables for margin in table], len(tables[0])
        ours += [(each.low, each.high) for each in intervals(margins, [rows] * len(margins))]
        drawn = resample([margin.reported for margin in margins])
        plain += [np.percentile(values, (2.5, 97.5)) for values in drawn]

    def coverage(bounds: Sequence[Sequence[float]]) -> float:
        low, high = np.transpose(bounds)
        return 100 * ((low <= case.truth) & (case.truth <= high)).reshape(-1, rows).all(1).mean()

    width = np.diff(ours).mean() / np.diff(plain).mean()
    return f"{coverage(ours):.1f} ({coverage(plain):.0f}; {width:.2f})"


def main(what: str, trials: str = "2000") -> None:
    print(f"| Sentences | {' | '.join(map(str, SIZES))} |\n|---|{'--:|' * len(SIZES)}")
    for case in SIMULATED[what]() if what in SIMULATED else [real(what)]:
        cells = [measure(case, sentences, int(trials)) for sentences in SIZES]
        print(f"| {case.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
