"""One sentence read in many ways from one pass of the model, as the explorer needs it."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, get_args

import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.parse.work import Methods, Parser
from syntaxlens.methods.matrices import Layout, Matrices, View
from syntaxlens.models.saved import Saved, SavedMatrices
from syntaxlens.models.source import Framing
from syntaxlens.reading.capture import capture
from syntaxlens.reading.method_readout import Choice
from syntaxlens.reading.model import Model
from syntaxlens.reading.settings import Options, Settings
from syntaxlens.recipes.recipe import Recipe
from syntaxlens.recipes.shipped import shipped_recipe
from syntaxlens.trees import Kind, Sentence

# Some 500 sentences of 25 pieces for BERT-base, or one of 512.
_KEPT_BYTES = 200_000_000


@dataclass(frozen=True)
class Panel:
    """A sentence's tree, with the settings that made it, and a matrix to show beside it.

    tokens: for each of the matrix's rows its token's index, or -1 for context.
    """

    tree: Sentence
    settings: Settings
    matrix: NDArray[Any]
    labels: tuple[str, ...]
    tokens: tuple[int, ...]


class Lens:
    """A model that remembers its latest sentences' attention. For one thread at a time."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._kept: OrderedDict[Hashable, SavedMatrices] = OrderedDict()

    def shipped_recipes(self) -> list[Recipe]:
        found = (shipped_recipe(self.model._source, kind) for kind in get_args(Kind))
        return [Recipe(recipe) for recipe in found if recipe]

    def look(
        self,
        sentence: Sentence,
        pieces: bool,
        method: Methods,
        recipe: Recipe | None,
        options: Options,
        layer: int | None = None,
    ) -> Panel:
        """options: those of `parse`; beside a recipe, they choose only the matrix to show.

        pieces: whether the matrix is between pieces or between words.
        layer: which read-out to take, of a recipe that has one for each layer.
        """
        if not sentence.words:
            raise SyntaxlensError("this text has no words; type a sentence")
        parser = Parser.of(self.model, method, options=options)
        shown = parser.readouts[0].settings
        if recipe is not None:
            language = shown.source_language
            parser = Parser.of(self.model, recipe=recipe, layer=layer, source_language=language)
        settings = parser.readouts[0].settings
        framing = settings.framing
        saved = self._attention(replace(sentence, file="", line=0), framing)
        source = Saved([saved])
        if not (parser.readouts[0].labelled or parser.readouts[0].states):  # states are not kept
            parser = replace(parser, source=source)
        (tree,) = parser.parse([sentence])

        choice = Choice.of(source, shown.view, shown.heads, shown.layers)
        nodes = tuple(framing.nodes(sentence))
        matrices = _chosen_matrix(saved, choice, nodes, settings.pooling)
        if pieces:
            return Panel(tree, settings, matrices.pieces[0, 0].numpy(), saved.pieces, saved.owners)
        words = tuple(sentence.tokens[at] for at in nodes)
        return Panel(tree, settings, matrices.words[0, 0].numpy(), words, nodes)

    def _attention(self, sentence: Sentence, framing: Framing) -> SavedMatrices:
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
