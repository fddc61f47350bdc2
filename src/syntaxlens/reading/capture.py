"""Keeping a view's matrices whole, for those who want to see or save them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.matrices import Layout, Matrices
from syntaxlens.methods.views import View
from syntaxlens.models.saved import SavedMatrices
from syntaxlens.models.source import Framing, Group, Source
from syntaxlens.reading.engine import Host, read
from syntaxlens.reading.readout import Choice
from syntaxlens.trees import Head, Sentence


@dataclass
class _Keeper:
    """A reader, and with a view of its own one group's reading."""

    choice: Choice
    view: View = field(init=False)
    layers: list[torch.Tensor] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.view = View(self.choice.view)

    @property
    def depth(self) -> int:
        return len(self.choice.counted)

    def start(self, group: Group, host: Host) -> "_Keeper":
        return _Keeper(self.choice)

    def feed(self, layer: int, heads: Matrices) -> None:
        self.layers.append(self.view.step(heads, self.choice.counted[layer]).pieces.cpu())

    def finish(self) -> list[NDArray[Any]]:
        return list(torch.stack(self.layers, dim=1).numpy())


def capture(
    source: Source,
    sentences: Sequence[Sentence],
    framing: Framing,
    view: str,
    heads: Sequence[Head] = (),
) -> list[SavedMatrices]:
    """Every layer of the view for each sentence. heads: those that count in a rollout."""
    if heads and view != "rollout":
        raise SyntaxlensError("here heads only restrict the rollout; use the view rollout")
    source.piece_names([])  # refuses saved matrices
    encoded = source.encode(sentences, framing)
    for item in encoded:
        where = item.sentence.file or None, item.sentence.line or None
        if not source.fits(item):
            raise SyntaxlensError(
                f"the sentence has {len(item.ids)} pieces and the model takes {source.limit}; "
                "shorten it",
                *where,
            )
        if all(owner < 0 for owner in item.owners):
            raise SyntaxlensError("the sentence has no words; give some", *where)
    (found,) = read(source, encoded, [_Keeper(Choice.of(source, view, heads, ()))])
    saved = []
    for item, weights in zip(encoded, found, strict=True):
        pieces = tuple(source.piece_names(item.ids))
        own = weights[..., : len(pieces), : len(pieces)].copy()
        saved.append(SavedMatrices(own, item.sentence, pieces, tuple(item.owners), view))
    return saved


def pooled(saved: SavedMatrices, tokens: Sequence[int]) -> NDArray[Any]:
    """[layers, heads, tokens, tokens]: columns summed and rows averaged, the rest left out."""
    layout = Layout.of([saved.owners], [tokens], torch.device("cpu"))
    words = Matrices(torch.tensor(saved.weights).flatten(0, 1)[None], layout).words
    return words.view(*saved.weights.shape[:2], len(tokens), -1).numpy()
