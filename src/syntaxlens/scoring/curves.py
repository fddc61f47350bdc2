"""A metric layer by layer, with intervals, and the cross-validated score of the best layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.choice import FEWEST_SENTENCES, FOLDS, Margin, intervals
from syntaxlens.scoring.counts import Ratio
from syntaxlens.scoring.estimates import interval_of
from syntaxlens.scoring.rounding import for_json


@dataclass(frozen=True)
class Estimate:
    """interval: None if the sentences are too few for one."""

    value: float
    interval: Interval | None

    @property
    def ends(self) -> tuple[float, float] | tuple[None, None]:
        return (self.interval.low, self.interval.high) if self.interval else (None, None)

    def to_dict(self) -> dict[str, float | None]:
        low, high = self.ends
        return dict(for_json({"value": self.value, "low": low, "high": high}))


@dataclass(frozen=True)
class Curve:
    """points: by layer. best: the layer that is highest on all the sentences.

    held_out: each fold scored by the layer that is best on the others.
    """

    points: Mapping[int, Estimate]
    best: int
    held_out: Estimate

    @classmethod
    def of(cls, layers: Mapping[int, Ratio]) -> "Curve":
        """layers: each one's metric, as a single system. Their wholes may differ."""
        points = {
            layer: Estimate(float(ratio.values[0]), interval_of(ratio))
            for layer, ratio in layers.items()
        }
        best = max(layers, key=lambda layer: layers[layer].values[0])
        return cls(points, best, _held_out(list(layers.values())))

    def to_dict(self) -> dict[str, object]:
        layers = [{"layer": layer, **point.to_dict()} for layer, point in self.points.items()]
        return {"layers": layers, "best": self.best, "held_out": self.held_out.to_dict()}


def _held_out(layers: Sequence[Ratio]) -> Estimate:
    """As `Margin.held_out`, but a sentence takes its whole from the chosen layer too."""
    folds = np.arange(len(layers[0].wholes)) % FOLDS
    parts, wholes = np.zeros((len(folds), 1)), np.zeros(len(folds))
    for inside in (folds == fold for fold in range(FOLDS)):
        elsewhere = [layer.on(~inside).values[0] for layer in layers]
        chosen = layers[int(np.argmax(elsewhere))]
        parts[inside], wholes[inside] = chosen.parts[inside], chosen.wholes[inside]
    scored = Ratio(parts, wholes)
    value = float(scored.values[0])
    if len(folds) < FEWEST_SENTENCES:
        return Estimate(value, None)
    margin = replace(Margin.held_out(Ratio.beside(layers)), reported=scored)
    (interval,) = intervals([margin], [1])
    return Estimate(value, interval.within(0, 100))
