"""Strings as a language model reads them, and the sequences that score their pieces."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.source import CONTEXT, Pieces


@dataclass(frozen=True)
class Spelled:
    """A sentence's pieces. Equal ones have equal scores.

    words: for each piece its word as the tokenizer cuts words, or CONTEXT if it is not scored.
    cuts: pairs of those words that are not to attend to each other.
    """

    ids: tuple[int, ...]
    words: tuple[int, ...]
    cuts: tuple[tuple[int, int], ...] = ()

    @property
    def scored(self) -> list[int]:
        return [place for place, word in enumerate(self.words) if word != CONTEXT]

    def cut_pieces(self) -> tuple[tuple[int, int], ...]:
        """(query, key), in both directions."""
        if not self.cuts:
            return ()
        places: dict[int, list[int]] = {}
        for place, word in enumerate(self.words):
            places.setdefault(word, []).append(place)
        both = [*self.cuts, *((second, first) for first, second in self.cuts)]
        return tuple((q, k) for one, other in both for q in places[one] for k in places[other])


class Prompt(NamedTuple):
    """One sequence that the model reads.

    asked: (place, piece): the output at the place is to give that piece's probability.
    slot: where the first of those goes among all scores.
    group: prompts of different groups share nothing, so each group has a gradient of its own.
    """

    ids: tuple[int, ...]
    asked: Sequence[tuple[int, int]]
    cuts: tuple[tuple[int, int], ...]
    slot: int
    group: int


def causal_prompts(item: Spelled, slot: int, group: int) -> Iterator[Prompt]:
    """The last piece predicts nothing, so it is not read."""
    last = len(item.ids) - 1
    cuts = tuple((query, key) for query, key in item.cut_pieces() if key < query < last)
    asked = [(place - 1, item.ids[place]) for place in item.scored]
    yield Prompt(item.ids[:last], asked, cuts, slot, group)


def masked_prompts(
    item: Spelled, slot: int, group: int, mask: int, rest_of_word: bool
) -> Iterator[Prompt]:
    """A copy for each piece, which hides it and with `rest_of_word` its word's later pieces."""
    cuts = item.cut_pieces()
    for offset, place in enumerate(item.scored):
        end = place + 1
        while rest_of_word and end < len(item.ids) and item.words[end] == item.words[place]:
            end += 1
        ids = (*item.ids[:place], *[mask] * (end - place), *item.ids[end:])
        yield Prompt(ids, [(place, item.ids[place])], cuts, slot + offset, group)


class TextTokenizer:
    """Spells whole strings as they are written. A causal model gets a start token and no end."""

    def __init__(self, tokenizer: Any, causal: bool, name: str) -> None:
        self._tokenizer, self._causal, self._name = tokenizer, causal, name
        self._special = set(tokenizer.all_special_ids)
        self.unknown: int | None = tokenizer.unk_token_id
        framed = tokenizer("a", return_special_tokens_mask=True)
        ids, added = framed["input_ids"], framed["special_tokens_mask"]
        self._before = ids[: added.index(0)]
        self._after = [] if causal else ids[len(ids) - added[::-1].index(0) :]
        if causal and not self._before:
            starts = tokenizer.bos_token_id, tokenizer.eos_token_id
            self._before = [piece for piece in starts if piece is not None][:1]
            if not self._before:
                problem = "its tokenizer has no start token, so the first piece has no probability"
                raise SyntaxlensError(f"{problem}; save it with a bos_token", name)
        if not causal and tokenizer.mask_token_id is None:
            raise SyntaxlensError("its tokenizer has no mask token; save it with one", name)
        self.start = " ".join(tokenizer.convert_ids_to_tokens(self._before))

    def _encode(self, texts: Sequence[str], need_words: bool) -> Any:
        if need_words and not self._tokenizer.is_fast:
            problem = "its tokenizer does not tell which word a piece belongs to"
            raise SyntaxlensError(f"{problem}; use a model with a tokenizer.json", self._name)
        how = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return self._tokenizer(list(texts), return_attention_mask=False, **how)

    def _framed(self, ids: Sequence[int], words: Sequence[int]) -> Spelled:
        # XLM-R's vocabulary turns the text `<mask>` into the special token regardless.
        if self.unknown is not None:
            ids = [self.unknown if piece in self._special else piece for piece in ids]
        owners = (*[CONTEXT] * len(self._before), *words, *[CONTEXT] * len(self._after))
        return Spelled((*self._before, *ids, *self._after), owners)

    def spell(self, texts: Sequence[str]) -> list[Spelled]:
        found = self._encode(texts, need_words=not self._causal)
        return [
            self._framed(ids, [0] * len(ids) if self._causal else found.word_ids(index))
            for index, ids in enumerate(found["input_ids"])
        ]

    def lacks_a_word(self, item: Spelled) -> bool:
        return any(item.ids[place] == self.unknown for place in item.scored)

    def of_tokens(self, item: Pieces) -> Spelled:
        """A treebank's sentence, whose words are its tokens."""
        own = [place for place, owner in enumerate(item.owners) if owner != CONTEXT]
        return self._framed([item.ids[at] for at in own], [item.owners[at] for at in own])

    def owners(self, texts: Sequence[str]) -> list[list[int]]:
        """For each scored piece, its word's index in `text.split()`.

        A space belongs to the word after it.
        """
        found = []
        for text, encoding in zip(texts, self._encode(texts, True).encodings, strict=True):
            ends = [word.end() for word in re.finditer(r"\S+", text)]
            last = len(ends) - 1
            found.append([min(bisect_right(ends, start), last) for start, _ in encoding.offsets])
        return found
