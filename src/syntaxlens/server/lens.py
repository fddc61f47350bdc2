"""One sentence read in many ways from one pass of the model, as the explorer needs it."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.parse.work import Parser
from syntaxlens.methods.matrices import Layout, Matrices, View
from syntaxlens.models.saved import Saved, SavedMatrices
from syntaxlens.models.source import Framing, warn_of_unknown_words
from syntaxlens.reading.capture import capture
from syntaxlens.reading.method_readout import Choice
from syntaxlens.reading.model import Model
from syntaxlens.reading.settings import Settings
from syntaxlens.trees import Sentence

# Some 500 sentences of 25 pieces for BERT-base, or one of 512.
_KEPT_BYTES = 200_000_000


@dataclass(frozen=True)
class Matrix:
    """tokens: for each row its token's index, or -1 for context."""

    weights: NDArray[Any]
    labels: tuple[str, ...]
    tokens: tuple[int, ...]


class Lens:
    """A model that remembers its latest sentences' attention. For one thread at a time."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._kept: OrderedDict[Hashable, SavedMatrices] = OrderedDict()

    def tree(self, sentence: Sentence, parser: Parser) -> Sentence:
        """The tree that `parse` gives, and its warnings."""
        if not sentence.words:
            raise SyntaxlensError("this text has no words; type a sentence")
        readout = parser.readouts[0]
        saved = self._attention(sentence, readout.settings.framing)
        readout.warn_of_overlap([sentence])
        if not (readout.labelled or readout.states):  # states are not kept
            self._warn_of_the_model(sentence, readout.settings)
            parser = replace(parser, source=Saved([saved]))
        (tree,) = parser.parse([sentence])
        return tree

    def matrix(self, sentence: Sentence, framing: Framing, shown: Settings, pieces: bool) -> Matrix:
        """shown: picks the matrix. pieces: whether it is between pieces or between words."""
        saved = self._attention(sentence, framing)
        choice = Choice.of(Saved([saved]), shown.view, shown.heads, shown.layers)
        nodes = tuple(framing.nodes(sentence))
        matrices = _chosen_matrix(saved, choice, nodes, shown.pooling)
        if pieces:
            return Matrix(matrices.pieces[0, 0].numpy(), saved.pieces, saved.owners)
        words = tuple(sentence.tokens[at] for at in nodes)
        return Matrix(matrices.words[0, 0].numpy(), words, nodes)

    def _warn_of_the_model(self, sentence: Sentence, settings: Settings) -> None:
        """What `parse` would say of the model, and cannot tell from kept matrices."""
        source = self.model._source
        (encoded,) = source.encode([sentence], settings.framing)
        warn_of_unknown_words(encoded.unknown, len(sentence.words))
        if source.causal and settings.view == "rollout":
            problem = "this model is causal, so its rollout says little of syntax"
            warn(f"{problem}; choose a single head or a recipe")
        if source.causal and settings.method == "argmax":
            end = "dependent" if settings.options.get("reverse") else "governor"
            warn(f"the model is causal, so argmax misses every {end} on a word's right")

    def _attention(self, sentence: Sentence, framing: Framing) -> SavedMatrices:
        sentence = replace(sentence, file="", line=0)
        key = sentence, sentence.space_after, framing
        if key not in self._kept:
            (found,) = capture(self.model._source, [sentence], framing, "heads")
            room = _KEPT_BYTES - found.weights.nbytes
            while self._kept and sum(item.weights.nbytes for item in self._kept.values()) > room:
                self._kept.popitem(last=False)
            self._kept[key] = found
        self._kept.move_to_end(key)
        return self._kept[key]


def _chosen_matrix(
    saved: SavedMatrices, choice: Choice, nodes: tuple[int, ...], pooling: str
) -> Matrices:
    layout = Layout.of([saved.owners], [nodes], torch.device("cpu"))
    layers = (Matrices(torch.from_numpy(heads)[None], layout, pooling) for heads in saved.weights)
    view = View(choice.view)
    return next(filter(None, (choice.step(view, *layer) for layer in enumerate(layers))))
