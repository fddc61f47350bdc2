"""A method as a readout: which matrices the settings pick, and the charts of each."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import torch

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.custom import Function, custom_method, custom_name
from syntaxlens.methods.matrices import Matrices, View
from syntaxlens.methods.method import Method
from syntaxlens.methods.table import AS_SET, METHODS, Entry
from syntaxlens.models.source import Group, Source
from syntaxlens.reading.readout import ChartReadout, ChartScorer, Readout
from syntaxlens.reading.settings import Options, checked, make_settings
from syntaxlens.trees import Head, Kind, Place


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
                has = f"layers 0 to {source.layers - 1} and heads 0 to {source.heads - 1}"
                raise SyntaxlensError(f"there is no {place.title.lower()}: this model has {has}")
        if source.view not in ("heads", view) or (source.view != "heads" and heads):
            advice = f"use --view {source.view} without --heads"
            raise SyntaxlensError(f"these matrices hold the {source.view} view alone; {advice}")
        for layer, _ in heads:
            source.check_attends([layer])
        source.check_attends(layers)
        counted: list[tuple[int, ...]] = [()] * source.layers
        for at in source.attention_layers:
            counted[at] = tuple(h for h in range(source.heads) if not heads or Head(at, h) in heads)
        deepens = [view == "rollout" and any(counted[:layer]) for layer in range(source.layers)]
        asked = [at for at in source.attention_layers if not layers or at in layers]
        read = [at for at in asked if counted[at] or deepens[at]]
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


@dataclass
class _MethodScorer(ChartScorer):
    method: Method
    choice: Choice
    pooling: str
    view: View

    def charts(self, layer: int, heads: Matrices) -> torch.Tensor | None:
        matrices = self.choice.step(self.view, layer, heads)
        if matrices is None:
            return None
        if matrices.pooling != self.pooling:  # else other readers share its pooled words
            matrices = replace(matrices, pooling=self.pooling)
        return self.method.score(matrices)


@dataclass
class _StateScorer(ChartScorer):
    method: Method
    layers: Sequence[int]

    def charts(self, layer: int, heads: Matrices) -> torch.Tensor | None:
        return self.method.score(heads) if layer in self.layers else None


def method_readout(
    source: Source, kind: Kind, method: str | Function | None, options: Options, added: bool = False
) -> Readout:
    """added: build one tree from the sum of all charts, and not one from each."""
    given = checked(options)
    if given.get("signal", "attention") == "attention":
        given = {"view": source.view, **given}
    if callable(method):
        settings = make_settings(kind, custom_name(method, kind), given, Entry(kind, ""))
        variants = {AS_SET: custom_method(method, kind)}
    else:
        settings = make_settings(kind, method, given)
        variants = METHODS[settings.method].build(settings.options)
    settings = replace(settings, **asdict(source.framing(settings.framing, given)))
    source.check_language(settings.framing)
    form, decoders = variants[AS_SET].form, {key: built.decode for key, built in variants.items()}
    if settings.signal == "hidden":
        source.check_states(settings.layers)
        layers = settings.layers or source.state_layers
        of_states = _StateScorer(variants[AS_SET], layers)
        where = (Place(),) if added else tuple(map(Place, layers)), layers[-1] + 1
        return ChartReadout(settings, form, *where, lambda *_: of_states, decoders, states=True)
    choice = Choice.of(source, settings.view, settings.heads, settings.layers)

    def scorer(group: Group, device: torch.device) -> ChartScorer:
        return _MethodScorer(variants[AS_SET], choice, settings.pooling, View(choice.view))

    places = (Place(),) if added else choice.places
    parallel = not callable(method)  # a user's function may not be safe in threads
    depth = len(choice.counted)
    return ChartReadout(settings, form, places, depth, scorer, decoders, parallel=parallel)
