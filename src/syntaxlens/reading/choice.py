"""Which of a model's matrices some settings pick."""

from collections.abc import Sequence
from dataclasses import dataclass

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.views import View
from syntaxlens.models.source import Source
from syntaxlens.trees import Head, Place


@dataclass(frozen=True)
class Choice:
    """The matrices of a view that some settings pick.

    counted: for each layer up to the last needed, the heads that count in it.
    places: the matrices that are read.
    """

    view: str
    counted: tuple[tuple[int, ...], ...]
    places: tuple[Place, ...]

    @classmethod
    def of(
        cls, source: Source, view: str, heads: Sequence[Head], layers: Sequence[int]
    ) -> "Choice":
        for place in (*(Place(*head) for head in heads), *map(Place, layers)):
            layer, head = place.cell
            if layer >= source.layers or head >= source.heads:
                raise SyntaxlensError(
                    f"there is no {place.title.lower()}: this model has "
                    f"layers 0 to {source.layers - 1} and heads 0 to {source.heads - 1}"
                )
        if source.view not in ("heads", view) or (source.view != "heads" and heads):
            raise SyntaxlensError(
                f"these matrices hold the {source.view} view alone; use --view {source.view} "
                "without --heads"
            )
        counted = [
            tuple(h for h in range(source.heads) if not heads or Head(layer, h) in heads)
            for layer in range(source.layers)
        ]
        read = [
            layer
            for layer in layers or range(source.layers)
            if counted[layer] or (view == "rollout" and any(counted[:layer]))
        ]
        reached = range(max(read, default=-1) + 1) if view == "rollout" else read
        if stray := [head for head in heads if head.layer not in reached]:
            raise SyntaxlensError(f"head {stray[0]} is not in the chosen layers; leave one out")
        each_head = [Place(layer, head) for layer in read for head in counted[layer]]
        places = each_head if view == "heads" else map(Place, read)
        # A saved rollout is read as it is: the mean of one matrix is that matrix.
        applied = view if source.view == "heads" else "layers"
        return cls(applied, tuple(counted[: read[-1] + 1]), tuple(places))

    def step(self, view: View, layer: int, heads: Matrices) -> Matrices | None:
        """The chosen matrices of this layer, if it has any."""
        wanted = any(place.layer == layer for place in self.places)
        if not wanted and self.view != "rollout":
            return None
        matrices = view.step(heads, self.counted[layer])
        return matrices if wanted else None
