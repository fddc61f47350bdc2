"""Matrices from an earlier pass or another toolkit, standing in for a model."""

import hashlib
import json
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from syntaxlens.corpora.text.sentences import sentence_from_tokens
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.models.source import CONTEXT, Framing, Group, Hooks, Pieces, Source
from syntaxlens.trees import VIEWS, Identity, Sentence


@dataclass(frozen=True)
class SavedMatrices:
    """weights: [layers, heads, pieces, pieces], all zero for a layer without attention.

    owners: each piece's token, or CONTEXT.
    """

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

    @classmethod
    def of(
        cls,
        weights: ArrayLike,
        tokens: Sequence[str],
        pieces: Sequence[str] | None = None,
        owners: Sequence[int] | None = None,
        is_word: Sequence[bool] | None = None,
        view: str = "heads",
    ) -> "SavedMatrices":
        """From what a user or a file gives; the arguments are those of `Attention`."""
        check_choice("view", view, VIEWS)
        try:
            array = np.asarray(weights, np.float32)
            owned = tuple(map(int, range(len(tokens)) if owners is None else owners))
            sentence = sentence_from_tokens(tokens, "1")
            if is_word is not None:
                flags = tuple(bool(flag) for _, flag in zip(tokens, is_word, strict=True))
                sentence = replace(sentence, is_word=flags)
            if pieces is None:
                pieces = [tokens[owner] if 0 <= owner < len(tokens) else "…" for owner in owned]
        except (TypeError, ValueError) as error:
            problem = "give numbers as weights and owners, strings as tokens, and one flag a token"
            raise SyntaxlensError(problem) from error
        return cls(array, sentence, tuple(map(str, pieces)), owned, view)


def _key(tokens: Sequence[str]) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", token) for token in tokens)


class Saved(Source):
    """A `Source` that finds a sentence's matrices by its tokens, or by its words alone."""

    device = torch.device("cpu")
    runs_text = False

    def __init__(self, items: Sequence[SavedMatrices], name: str = "matrices") -> None:
        if len({(item.view, *item.weights.shape[:2]) for item in items}) != 1:
            raise SyntaxlensError("give one or more matrices, all of one view and one model", name)
        self._items, self.name, self.view = items, name, items[0].view
        self.layers, self.heads = items[0].weights.shape[:2]
        every = tuple(range(self.layers))
        attending = (at for at in every if any(item.weights[at].any() for item in items))
        self.attention_layers = tuple(attending) or every
        self.causal = not any(np.triu(item.weights, 1).any() for item in items)
        self._sentences = [replace(item.sentence, id=str(n)) for n, item in enumerate(items, 1)]
        self._own = {id(sentence): index for index, sentence in enumerate(self._sentences)}
        self._places: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, item in enumerate(items):
            self._places[_key(item.sentence.tokens)].append(index)

    def own_sentences(self) -> Sequence[Sentence]:
        return self._sentences

    def framing(self, wanted: Framing, asked: Collection[str]) -> Framing:
        """Matrices do not tell what their model saw, so the signature must not claim to."""
        if wanted.prefix or {"special_tokens", "source_language", "spacing"} & set(asked):
            raise SyntaxlensError("what matrices saw cannot be changed; leave out those options")
        return Framing(wanted.punctuation if "punctuation" in asked else "as-saved", None)

    def check_recipe(self, fitted_to: Identity, punctuation: str) -> None:
        marks_seen = [
            token in item.owners
            for item in self._items
            for token, is_word in enumerate(item.sentence.is_word)
            if not is_word
        ]
        if punctuation == "context" and marks_seen and not any(marks_seen):
            problem = "the recipe was fitted with punctuation, which these matrices did not see"
            raise SyntaxlensError(f"{problem}; save them with --punctuation context")

    def identity(self) -> Identity:
        digest = hashlib.sha256()
        for item in self._items:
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
        where = sentence.file or self.name, sentence.line
        start = " ".join(sentence.tokens[:8])
        if places is None:
            raise SyntaxlensError(f"no matrices for {start!r}; save them with these tokens", *where)
        place, first = places[0], self._items[places[0]].weights
        for other in (self._items[index].weights for index in places[1:]):
            if other.shape != first.shape or not np.allclose(other, first, atol=1e-3):
                raise SyntaxlensError(f"{start!r} has several different matrices; keep one", *where)
        if sentence.escaped and sentence.escaped != self._items[place].sentence.escaped:
            problem = "matrices do not tell whether their model saw Penn's escapes"
            raise SyntaxlensError(f"{problem}; leave out --convention escapes=keep", self.name)
        saved_owners = self._items[place].owners
        owners = [owner if owner == CONTEXT else tokens[owner] for owner in saved_owners]
        nodes = framing.nodes(sentence)
        if missing := set(nodes) - set(owners):
            token = sentence.tokens[min(missing)]
            raise SyntaxlensError(f"the matrices have no piece for {token!r}; add one", *where)
        if framing.punctuation == "drop" and set(owners) - {CONTEXT, *nodes}:
            advice = "use --punctuation context"
            raise SyntaxlensError(f"these matrices saw punctuation; {advice}", *where)
        # In place of the pieces' ids stands the matrices' index.
        return Pieces(sentence, [place] * len(owners), owners, nodes)

    def run(self, batch: Sequence[Group], hooks: Hooks) -> None:
        assert hooks.edits.masked is None
        for index, group in enumerate(batch):
            for layer in (at for at in self.attention_layers if at < hooks.depth):
                weights = np.stack([self._items[item.ids[0]].weights[layer] for item in group])
                hooks.attention(layer, index, torch.from_numpy(weights))
