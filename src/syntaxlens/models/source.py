"""What attention is read from: a model, or matrices that were saved earlier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from syntaxlens.trees import Identity, Sentence

CONTEXT = -1


@dataclass(frozen=True)
class Framing:
    """What the model sees beside the words, and whether punctuation is part of the tree."""

    punctuation: str = "context"
    special_tokens: bool = True
    prefix: str = ""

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
Listener = Callable[[int, int, torch.Tensor], None]


class Source(Protocol):
    """All that a scan or a parse needs of a model."""

    @property
    def name(self) -> str: ...

    @property
    def layers(self) -> int: ...

    @property
    def heads(self) -> int: ...

    @property
    def device(self) -> torch.device: ...

    @property
    def limit(self) -> int:
        """The most pieces that a sentence may have."""

    @property
    def view(self) -> str:
        """`heads`, unless saved matrices are already another view."""

    def identity(self) -> Identity: ...

    def encode(self, sentences: Sequence[Sentence], framing: Framing) -> list[Pieces]: ...

    def run(self, batch: Sequence[Group], depth: int, listener: Listener) -> None:
        """Pass the attention of the first `depth` layers to the listener, layer by layer."""
