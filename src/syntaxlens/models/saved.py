"""Matrices from an earlier pass or another toolkit, standing in for a model."""

import hashlib
import json
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.network import MAX_PIECES
from syntaxlens.models.source import CONTEXT, Framing, Group, Listener, Pieces
from syntaxlens.trees import Identity, Sentence


@dataclass(frozen=True)
class SavedMatrices:
    """weights: [layers, heads, pieces, pieces]. owners: each piece's token, or CONTEXT."""

    weights: NDArray[np.float32] = field(repr=False)
    sentence: Sentence
    pieces: tuple[str, ...]
    owners: tuple[int, ...]
    view: str

    def __post_init__(self) -> None:
        shape, size = self.weights.shape, len(self.owners)
        if len(shape) != 4 or shape[2:] != (size, size) or len(self.pieces) != size or 0 in shape:
            raise SyntaxlensError(
                f"the weights have the shape {shape} for {len(self.pieces)} pieces and {size} "
                "owners; give [layers, heads, pieces, pieces] and one owner a piece"
            )
        if not all(CONTEXT <= owner < len(self.sentence.tokens) for owner in self.owners):
            raise SyntaxlensError("an owner names no token; count from 0, with -1 for context")
        if not (self.weights.min() >= 0 and self.weights.sum(-1).max() <= 1.02):
            raise SyntaxlensError(
                "these weights are no attention: row i must be what piece i pays, never negative "
                "and summing to at most 1; are they transposed, or from before the softmax?"
            )


def _key(tokens: Sequence[str]) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", token) for token in tokens)


class Saved:
    """A `Source` that finds a sentence's matrices by its tokens, or by its words alone."""

    device = torch.device("cpu")
    limit = MAX_PIECES

    def __init__(self, items: Sequence[SavedMatrices], name: str = "matrices") -> None:
        if len({(item.view, *item.weights.shape[:2]) for item in items}) != 1:
            raise SyntaxlensError("give one or more matrices, all of one view and one model", name)
        self.items, self.name, self.view = items, name, items[0].view
        self.layers, self.heads = items[0].weights.shape[:2]
        self.sentences = [replace(item.sentence, id=str(n)) for n, item in enumerate(items, 1)]
        self._own = {id(sentence): index for index, sentence in enumerate(self.sentences)}
        self._places: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, item in enumerate(items):
            self._places[_key(item.sentence.tokens)].append(index)

    @property
    def saw_punctuation(self) -> bool:
        return any(
            not item.sentence.is_word[owner]
            for item in self.items
            for owner in item.owners
            if owner != CONTEXT
        )

    def identity(self) -> Identity:
        digest = hashlib.sha256()
        for item in self.items:
            digest.update(json.dumps([item.sentence.tokens, item.owners]).encode())
            digest.update(item.weights.tobytes())
        return Identity(self.name, digest.hexdigest()[:12], self.layers, self.heads)

    def encode(self, sentences: Sequence[Sentence], framing: Framing) -> list[Pieces]:
        return [self._find(sentence, framing) for sentence in sentences]

    def _find(self, sentence: Sentence, framing: Framing) -> Pieces:
        tokens = list(range(len(sentence.tokens)))
        own = self._own.get(id(sentence))
        places = self._places.get(_key(sentence.tokens)) if own is None else [own]
        if places is None:
            tokens, places = Framing().nodes(sentence), self._places.get(_key(sentence.words))
        where = sentence.file or self.name, sentence.line or None
        start = " ".join(sentence.tokens[:8])
        if places is None:
            raise SyntaxlensError(f"no matrices for {start!r}; save them with these tokens", *where)
        place, first = places[0], self.items[places[0]].weights
        for other in (self.items[index].weights for index in places[1:]):
            if other.shape != first.shape or not np.allclose(other, first, atol=1e-3):
                raise SyntaxlensError(f"{start!r} has several different matrices; keep one", *where)
        owners = [
            owner if owner == CONTEXT else tokens[owner] for owner in self.items[place].owners
        ]
        nodes = framing.nodes(sentence)
        if missing := set(nodes) - set(owners):
            token = sentence.tokens[min(missing)]
            raise SyntaxlensError(f"the matrices have no piece for {token!r}; add one", *where)
        if framing.punctuation == "drop" and set(owners) - {CONTEXT, *nodes}:
            raise SyntaxlensError(
                "these matrices saw punctuation; use --punctuation context", *where
            )
        # In place of the pieces' ids stands the matrices' index.
        return Pieces(sentence, [place] * len(owners), owners, nodes)

    def run(self, batch: Sequence[Group], depth: int, listener: Listener) -> None:
        for index, group in enumerate(batch):
            for layer in range(depth):
                weights = np.stack([self.items[item.ids[0]].weights[layer] for item in group])
                listener(layer, index, torch.from_numpy(weights))
