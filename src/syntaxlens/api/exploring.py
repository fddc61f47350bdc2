"""One sentence read in many ways from one pass of the model, as the explorer needs it."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import Any

import torch
from numpy.typing import NDArray

from syntaxlens.api.attention import attention_of_all
from syntaxlens.api.model import Model
from syntaxlens.api.parse import Parser
from syntaxlens.errors import SyntaxlensError
from syntaxlens.experiments.parse import parse_sentences
from syntaxlens.experiments.readout import Choice, framing_of
from syntaxlens.methods.matrices import Layout, Matrices
from syntaxlens.methods.views import View
from syntaxlens.models.saved import Saved, SavedMatrices
from syntaxlens.models.source import Framing
from syntaxlens.runs.settings import Settings
from syntaxlens.trees import Head, Sentence

# Some 500 sentences of 25 pieces for BERT-base, or one of 512.
_KEPT_BYTES = 200_000_000


@dataclass(frozen=True)
class Sight:
    """A sentence's tree, and the mean of the matrices that it was read from.

    tokens: for each of the matrix's rows its token's index, or -1 for context.
    """

    tree: Sentence
    heads: tuple[Head, ...]
    matrix: NDArray[Any]
    labels: tuple[str, ...]
    tokens: tuple[int, ...]
    settings: Settings


class Lens:
    """A model that remembers its latest sentences' attention. For one thread at a time."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._kept: OrderedDict[tuple[Sentence, Framing], SavedMatrices] = OrderedDict()

    def look(self, sentence: Sentence, *, pieces: bool, **options: Any) -> Sight:
        """options: those of `parse`. pieces: whether the matrix is between pieces or words."""
        if not sentence.words:
            raise SyntaxlensError("this text has no words; type a sentence")
        readouts = Parser.of(self.model, **options).readouts
        settings = readouts[0].settings
        framing = framing_of(settings)
        saved = self._attention(replace(sentence, file="", line=0), framing)
        source = Saved([saved])
        (tree,) = parse_sentences(source, [sentence], readouts)

        choice = Choice.of(source, settings.view, settings.heads, settings.layers)
        nodes = tuple(framing.nodes(sentence))
        mean = _mean_matrix(saved, choice, nodes, settings.pooling)
        if pieces:
            shown = mean.pieces[0, 0].numpy(), saved.pieces, saved.owners
        else:
            shown = mean.words[0, 0].numpy(), tuple(sentence.tokens[at] for at in nodes), nodes
        return Sight(tree, choice.matrices, *shown, settings)

    def _attention(self, sentence: Sentence, framing: Framing) -> SavedMatrices:
        key = sentence, framing
        if key not in self._kept:
            (found,) = attention_of_all(self.model, [sentence], "heads", None, framing)
            room = _KEPT_BYTES - found.weights.nbytes
            while self._kept and sum(item.weights.nbytes for item in self._kept.values()) > room:
                self._kept.popitem(last=False)
            self._kept[key] = found._saved
        self._kept.move_to_end(key)
        return self._kept[key]


def _mean_matrix(
    saved: SavedMatrices, choice: Choice, nodes: tuple[int, ...], pooling: str
) -> Matrices:
    layout = Layout.of([saved.owners], [nodes], torch.device("cpu"))
    view = View(choice.view)
    steps = (
        choice.step(view, layer, Matrices(torch.from_numpy(saved.weights[layer])[None], layout))
        for layer in range(len(choice.counted))
    )
    chosen = torch.cat([step.pieces for step in steps if step is not None], dim=1)
    return Matrices(chosen.mean(1, keepdim=True), layout, pooling)
