"""Tokens to word pieces, knowing which token owns each piece."""

from collections.abc import Sequence
from typing import Any

from syntaxlens.models.languages import language_pieces
from syntaxlens.models.source import CONTEXT, Framing, Pieces
from syntaxlens.trees import Sentence

# Tokenizers disagree on a leading space at the start of a text, but not after a word.
_ANCHOR = "a"


class WordTokenizer:
    """Gives the pieces of the tokens joined by single spaces, one token at a time.

    Tokenizers' own word ids and `is_split_into_words` are wrong or missing for some families.
    """

    def __init__(self, tokenizer: Any, causal: bool) -> None:
        self._tokenizer = tokenizer
        self._anchor = self._split([_ANCHOR])[0]
        self.languages = language_pieces(tokenizer)
        self._before, self._after = self._special_tokens()
        # Without a start token, a causal model's first word soaks up the attention.
        starts = [*self._before, tokenizer.bos_token_id, tokenizer.eos_token_id]
        self._start = [piece for piece in starts if piece is not None][:1] if causal else []
        self._unknown = tokenizer.unk_token_id
        if self._unknown is None:
            self._unknown = self._split(["?"])[0][-1]
        self._special = set(tokenizer.all_special_ids) - {self._unknown}

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        """Those that the tokenizer now puts before a text, and after it."""
        framed = self._tokenizer(_ANCHOR, return_attention_mask=False)["input_ids"]
        width = len(self._anchor)
        at = next(i for i in range(len(framed)) if framed[i : i + width] == self._anchor)
        return framed[:at], framed[at + width :]

    def _around(self, framing: Framing) -> tuple[list[int], list[int]]:
        """The special tokens that the model sees before a sentence, and after it."""
        if framing.source_language is None:
            return (self._before, self._after) if framing.special_tokens else ([], [])
        own = self._tokenizer.src_lang
        try:
            self._tokenizer.src_lang = framing.source_language
            before, after = self._special_tokens()
        finally:
            self._tokenizer.src_lang = own
        if framing.special_tokens:
            return before, after
        code = self.languages[framing.source_language]
        return ([code], []) if code in before else ([], [code])

    def _split(self, texts: list[str]) -> list[list[int]]:
        if not texts:
            return []
        how = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        ids_only = {"return_attention_mask": False, "return_token_type_ids": False}
        ids: list[list[int]] = self._tokenizer(texts, **how, **ids_only)["input_ids"]
        return ids

    def _spell(self, tokens: set[str], spaced: bool) -> dict[str, list[int]]:
        lead, skip = (f"{_ANCHOR} ", len(self._anchor)) if spaced else ("", 0)
        spelled = {}
        for token, ids in zip(tokens, self._split([lead + token for token in tokens]), strict=True):
            # T5's and XLM-R's vocabularies turn the text `</s>` into the special token regardless.
            plain = [self._unknown if piece in self._special else piece for piece in ids[skip:]]
            spelled[token] = plain or [self._unknown]
        return spelled

    def encode(self, sentences: Sequence[Sentence], framing: Framing) -> list[Pieces]:
        prefix = framing.prefix.strip()
        before, after = self._around(framing)
        before = (before or self._start) + (self._split([prefix])[0] if prefix else [])
        drop = framing.punctuation == "drop"
        seen = [
            [(at, token) for at, token in enumerate(item.tokens) if item.is_word[at] or not drop]
            for item in sentences
        ]
        first = self._spell({tokens[0][1] for tokens in seen if tokens}, spaced=bool(prefix))
        later = self._spell({token for tokens in seen for _, token in tokens[1:]}, spaced=True)

        encoded = []
        for sentence, tokens in zip(sentences, seen, strict=True):
            ids, owners, unknown = list(before), [CONTEXT] * len(before), 0
            for position, (index, token) in enumerate(tokens):
                pieces = (later if position else first)[token]
                ids += pieces
                owners += [index] * len(pieces)
                unknown += sentence.is_word[index] and self._unknown in pieces
            owners += [CONTEXT] * len(after)
            encoded.append(Pieces(sentence, ids + after, owners, framing.nodes(sentence), unknown))
        return encoded

    def names(self, ids: Sequence[int]) -> list[str]:
        """The pieces as people read them: byte-level ones decoded, word starts unmarked."""
        pieces: list[str] = self._tokenizer.convert_ids_to_tokens(list(ids))
        texts = [self._tokenizer.convert_tokens_to_string([piece]).strip() for piece in pieces]
        return [text or piece for text, piece in zip(texts, pieces, strict=True)]
