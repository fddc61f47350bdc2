"""Keeping a view's matrices whole, for those who want to see or save them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.matrices import Layout, Matrices, View
from syntaxlens.models.autocast import without_autocast
from syntaxlens.models.saved import SavedMatrices
from syntaxlens.models.source import Framing, Group, Source
from syntaxlens.reading.engine import Host, read
from syntaxlens.reading.method_readout import Choice
from syntaxlens.trees import Head, Sentence

# Takes the number of the next layer, and its heads for some sentences.
Keep = Callable[[int, Matrices], None]


class _Keeping:
    def __init__(self, keep: Keep, sentences: int) -> None:
        self.feed, self.sentences = keep, sentences

    def finish(self) -> list[None]:
        return [None] * self.sentences


@dataclass(frozen=True)
class Keeper:
    """A reader for those who keep what they need themselves, so that nothing is held twice."""

    depth: int
    keep_for: Callable[[Group], Keep]
    parallel: bool = True
    states: bool = False

    def start(self, group: Group, host: Host) -> _Keeping:
        return _Keeping(self.keep_for(group), len(group))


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
    names_of = source.piece_namer()
    source.check_language(framing)
    encoded = source.encode(sentences, framing)
    for item in encoded:
        where = item.sentence.file, item.sentence.line
        if not source.fits(item):
            problem = f"the sentence has {len(item.ids)} pieces and the model takes {source.limit}"
            raise SyntaxlensError(f"{problem}; shorten it", *where)
        if all(owner < 0 for owner in item.owners):
            raise SyntaxlensError("the sentence has no words; give some", *where)
    choice = Choice.of(source, view, heads, ())
    kept: dict[int, dict[int, NDArray[np.float32]]] = {id(item): {} for item in encoded}

    def keep_for(group: Group) -> Keep:
        viewed = View(choice.view)

        def keep(layer: int, heads: Matrices) -> None:
            matrices = viewed.step(heads, choice.counted[layer]).pieces.cpu().numpy()
            for item, own in zip(group, matrices, strict=True):
                kept[id(item)][layer] = own[..., : len(item.ids), : len(item.ids)]

        return keep

    read(source, encoded, [Keeper(len(choice.counted), keep_for)])
    saved = []
    for item in encoded:
        found = kept.pop(id(item))
        nothing = np.zeros_like(found[source.attention_layers[0]])
        weights = np.stack([found.get(layer, nothing) for layer in range(source.layers)])
        pieces = tuple(names_of(item.ids))
        saved.append(SavedMatrices(weights, item.sentence, pieces, tuple(item.owners), view))
    return saved


@without_autocast()
def pooled(saved: SavedMatrices, tokens: Sequence[int]) -> NDArray[Any]:
    """[layers, heads, tokens, tokens]: columns summed and rows averaged, the rest left out."""
    layout = Layout.of([saved.owners], [tokens], torch.device("cpu"))
    words = Matrices(torch.tensor(saved.weights).flatten(0, 1)[None], layout).words
    return words.view(*saved.weights.shape[:2], len(tokens), -1).numpy()
