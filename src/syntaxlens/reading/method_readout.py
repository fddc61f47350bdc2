"""A method as a readout: the charts of each matrix that the settings pick."""

from dataclasses import asdict, dataclass, replace

import torch

from syntaxlens.methods.custom import Function, custom_method, custom_name
from syntaxlens.methods.matrices import Matrices
from syntaxlens.methods.method import Method
from syntaxlens.methods.table import AS_SET, METHODS, Entry
from syntaxlens.methods.views import View
from syntaxlens.models.source import Group, Source
from syntaxlens.reading.choice import Choice
from syntaxlens.reading.readout import ChartScorer, Readout
from syntaxlens.reading.settings import Options, checked, make_settings
from syntaxlens.trees import Kind, Place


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


def method_readout(
    source: Source,
    kind: Kind,
    method: str | Function | None,
    options: Options,
    added_up: bool = False,
) -> Readout:
    """added_up: build one tree from the sum of all charts, and not one from each."""
    given = {"view": source.view, **checked(options)}
    if callable(method):
        settings = make_settings(kind, custom_name(method, kind), given, Entry(kind, ""))
        variants = {AS_SET: custom_method(method, kind)}
    else:
        settings = make_settings(kind, method, given)
        variants = METHODS[settings.method].build(settings.options)
    settings = replace(settings, **asdict(source.framing(settings.framing, given)))
    choice = Choice.of(source, settings.view, settings.heads, settings.layers)

    def scorer(group: Group, device: torch.device) -> ChartScorer:
        return _MethodScorer(variants[AS_SET], choice, settings.pooling, View(choice.view))

    heads = f" of {','.join(map(str, settings.heads))}" if settings.heads else ""
    layer = f" at layer {settings.layers[0]}" if settings.layers else ""
    return Readout(
        settings,
        variants[AS_SET].form,
        (Place(),) if added_up else choice.places,
        len(choice.counted),
        scorer,
        {variant: built.decode for variant, built in variants.items()},
        f"{settings.method} on the view {settings.view}{heads}{layer}",
    )
