"""What attention is read from: a model, or matrices that were saved earlier."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.models.languages import check_code
from syntaxlens.trees import Identity, Sentence

if TYPE_CHECKING:
    import numpy as np
    import torch
    from numpy.typing import NDArray

CONTEXT = -1

# Memory grows with the square of a sentence's pieces, and no real sentence has more.
MAX_PIECES = 1024


@dataclass(frozen=True)
class Framing:
    """What the model sees beside the words, and whether punctuation is part of the tree.

    special_tokens: None where nobody knows, as for saved matrices.
    source_language: its code is shown to the model, even without the other special tokens.
    spacing: `spaced` for a space between all tokens, or `original` for the text's own where known.
    """

    punctuation: str = "context"
    special_tokens: bool | None = True
    prefix: str = ""
    source_language: str | None = None
    spacing: str = "spaced"

    def nodes(self, sentence: Sentence) -> list[int]:
        """The indices of the tokens that the tree is built over."""
        keep = self.punctuation == "keep"
        return [index for index, is_word in enumerate(sentence.is_word) if is_word or keep]


@dataclass(frozen=True)
class Pieces:
    """A sentence as the model sees it.

    ids: the pieces.
    owners: for each piece its token's index, or CONTEXT for a special token or the prefix.
    nodes: the indices of the tokens that the tree is built over.
    unknown: how many of the words hold the unknown piece.
    """

    sentence: Sentence
    ids: Sequence[int]
    owners: Sequence[int]
    nodes: Sequence[int]
    unknown: int = 0


# Sentences of like length. A source gets them with equally many pieces, the longest group first.
Group = Sequence[Pieces]

# Called with the layer, the group's index, and its attention [sentences, heads, pieces, pieces].
Listener = Callable[[int, int, "torch.Tensor"], None]


@dataclass(frozen=True)
class Edits:
    """What a pass changes in the model.

    masked: [layers, heads], True for a head to switch off.
    means: [layers that attend, heads, size], what a masked head gives in place of zero.
    cut_layers: those in which a language model's sentences lose the attention along their `cuts`.
    """

    masked: "NDArray[np.bool_] | None" = None
    means: "NDArray[np.float32] | None" = None
    cut_layers: Collection[int] = ()


@dataclass(frozen=True)
class Hooks:
    """What a pass through the first `depth` layers reads, and what it changes.

    states: called just before `attention`, with the hidden states that the layer takes in,
        [sentences, pieces, width]. If `depth` goes past the last layer, the model's output follows
        as one more layer, whose attention has no heads.
    """

    depth: int
    attention: Listener
    edits: Edits = field(default_factory=Edits)
    states: Listener | None = None


@dataclass(frozen=True)
class Origin:
    """How another process loads the same model: its hub commit or folder, and on which device."""

    location: str
    device: str | None


class Source(ABC):
    """All that a scan or a parse needs of a model.

    attention_layers: the numbers of those `layers` that attend, which in a hybrid model not all do.
    limit: the most pieces that a sentence may have.
    width: the size of a hidden state, or 0 if they cannot be read.
    state_layers: the numbers of the hidden states that can be read: the input of each layer that
        attends, and under the number `layers` the model's output.
    causal: whether no piece attends to a later one.
    view: `heads`, unless saved matrices are already another view.
    hub_name: the name that it was loaded by, if these are the hub's own trained weights.
    paths: the folder and the files that it was read from, which no job may take as its --out.
    languages: the codes of the source languages that it can be told.
    runs_text: whether it takes any sentence, which saved matrices do not.
    keeps_spacing: whether it can be shown a text's own spaces.
    parallel: whether it can run several batches at once, in threads.
    """

    name: str
    layers: int
    attention_layers: tuple[int, ...]
    heads: int
    device: "torch.device"
    limit: int = MAX_PIECES
    width: int = 0
    state_layers: tuple[int, ...] = ()
    causal: bool = False
    view: str = "heads"
    hub_name: str | None = None
    origin: Origin | None = None
    paths: tuple[Path, ...] = ()
    languages: Collection[str] = ()
    runs_text: bool = True
    keeps_spacing: bool = False
    parallel: bool = True

    @abstractmethod
    def identity(self) -> Identity: ...

    @abstractmethod
    def encode(self, sentences: Sequence[Sentence], framing: Framing) -> list[Pieces]: ...

    @abstractmethod
    def run(self, batch: Sequence[Group], hooks: Hooks) -> None:
        """Pass each attention layer's number and attention to the hooks, as it is made."""

    @abstractmethod
    def check_recipe(self, fitted_to: Identity, punctuation: str) -> None:
        """Warn or refuse, if a recipe of the right shape still may not suit."""

    def framing(self, wanted: Framing, asked: Collection[str]) -> Framing:
        """What the model will see. asked: those of the fields that the user set."""
        return wanted

    def check_attends(self, layers: Collection[int]) -> None:
        """Refuse these layers if none has attention, and warn if some have none."""
        without = ", ".join(str(layer) for layer in layers if layer not in self.attention_layers)
        numbers = ", ".join(map(str, self.attention_layers))
        problem = f"this model has no attention in layer {without}, only in {numbers}"
        if without and set(layers).isdisjoint(self.attention_layers):
            raise SyntaxlensError(f"{problem}; choose among those")
        if without:
            warn(f"{problem}; the others are left out")

    def check_states(self, layers: Collection[int] = ()) -> None:
        """Refuse a source without hidden states, and any of these layers that it has none for."""
        if not self.state_layers:
            problem = f"{self.name} gives attention but no hidden states"
            raise SyntaxlensError(f"{problem}; read its attention, or give another model")
        for layer in (layer for layer in layers if layer not in self.state_layers):
            has = ", ".join(map(str, self.state_layers))
            if self.state_layers == tuple(range(len(self.state_layers))):
                has = f"0 to {self.state_layers[-1]}"
            raise SyntaxlensError(f"there is no hidden state {layer}: this model gives {has}")

    def check_language(self, framing: Framing) -> None:
        """Refuse a source language that it does not know, and warn if it misses one."""
        if framing.source_language is not None:
            check_code(framing.source_language, self.languages, self.name)

    def piece_namer(self) -> Callable[[Sequence[int]], list[str]]:
        """A function that spells out pieces, which only a model has."""
        raise SyntaxlensError("these are matrices already; give a model", self.name)

    def own_sentences(self) -> Sequence[Sentence]:
        """What to parse when no text is given."""
        raise SyntaxlensError("no text to parse; give some")

    def fits(self, item: Pieces) -> bool:
        return len(item.ids) <= self.limit

    def fitting(
        self, sentences: Sequence[Sentence], framing: Framing
    ) -> tuple[list[Pieces], list[str]]:
        """The sentences that the model can read, and the ids of those that are too long."""
        encoded = self.encode(sentences, framing)
        too_long = [item.sentence.id for item in encoded if not self.fits(item)]
        return list(filter(self.fits, encoded)), too_long


def doubt_of_unknown_words(unknown: int, words: int) -> str:
    """What to say if they are many."""
    if unknown <= words / 10:
        return ""
    advice = "is this a model of their language?"
    return f"the tokenizer does not know {unknown} of the {words} words; {advice}"


def warn_of_unknown_words(unknown: int, words: int) -> None:
    if doubt := doubt_of_unknown_words(unknown, words):
        warn(doubt)
