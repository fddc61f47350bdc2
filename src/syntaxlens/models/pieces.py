"""Tokens to word pieces, knowing which token owns each piece."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.languages import language_pieces
from syntaxlens.models.source import CONTEXT, Framing, Pieces
from syntaxlens.trees import Sentence

# Tokenizers disagree on a leading space at the start of a text, but not after a word.
_ANCHOR = "a"


class _Run(NamedTuple):
    """Tokens with no space between them, and whether one stands before them."""

    tokens: tuple[str, ...]
    spaced: bool


def _runs(sentence: Sentence, seen: Sequence[int], framing: Framing) -> list[_Run]:
    """seen: the indices of the tokens that the model is shown."""
    spaces = sentence.space_after if framing.spacing == "original" else ()
    groups: list[list[str]] = []
    for before, at in zip([None, *seen], seen, strict=False):
        if spaces and before == at - 1 and not spaces[at - 1]:
            groups[-1].append(sentence.model_tokens[at])
        else:
            groups.append([sentence.model_tokens[at]])
    prefixed = bool(framing.prefix.strip())
    return [_Run(tuple(group), place > 0 or prefixed) for place, group in enumerate(groups)]


class WordTokenizer:
    """Gives the pieces of a sentence's text, one run of tokens between spaces at a time.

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

    def _spell(self, runs: Collection[_Run]) -> dict[_Run, list[list[int]]]:
        """The pieces of each token of each run."""
        texts = [(f"{_ANCHOR} " if run.spaced else "") + "".join(run.tokens) for run in runs]
        spelled = {}
        for run, ids in zip(runs, self._split(texts), strict=True):
            # T5's and XLM-R's vocabularies turn the text `</s>` into the special token regardless.
            plain = [self._unknown if piece in self._special else piece for piece in ids]
            own = plain[len(self._anchor) :] if run.spaced else plain
            alone = len(run.tokens) == 1
            spelled[run] = [own or [self._unknown]] if alone else self._share_out(run, own)
        return spelled

    def _share_out(self, run: _Run, ids: Sequence[int]) -> list[list[int]]:
        """A piece goes to the token in which it begins: of `didn` `'t`, one each to `did` `n't`.

        Where that leaves a token without a piece, the run is cut before it.
        """
        lead = f"{_ANCHOR} " if run.spaced else ""
        how = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        found = self._tokenizer(lead + "".join(run.tokens), **how, return_offsets_mapping=True)
        ends = list(accumulate(map(len, run.tokens[:-1]), initial=len(lead)))[1:]
        offsets = found["offset_mapping"][len(found["input_ids"]) - len(ids) :]
        shares: list[list[int]] = [[] for _ in run.tokens]
        for piece, (start, _) in zip(ids, offsets, strict=True):
            shares[bisect_right(ends, start)].append(piece)
        if all(shares):
            return shares
        bare = [at or 1 for at, share in enumerate(shares) if not share]
        cut = bare[len(bare) // 2]
        first, rest = _Run(run.tokens[:cut], run.spaced), _Run(run.tokens[cut:], False)
        halves = self._spell({first, rest})
        return halves[first] + halves[rest]

    def encode(self, sentences: Sequence[Sentence], framing: Framing) -> list[Pieces]:
        if framing.spacing == "original" and not self._tokenizer.is_fast:
            problem = "this model's tokenizer cannot tell where in a text its pieces lie"
            raise SyntaxlensError(f"{problem}; use --spacing spaced")
        prefix = framing.prefix.strip()
        before, after = self._around(framing)
        before = (before or self._start) + (self._split([prefix])[0] if prefix else [])
        drop = framing.punctuation == "drop"
        seen = [
            [at for at, is_word in enumerate(item.is_word) if is_word or not drop]
            for item in sentences
        ]
        runs = [_runs(*each, framing) for each in zip(sentences, seen, strict=True)]
        spelled = self._spell({run for own in runs for run in own})

        encoded = []
        for sentence, tokens, own in zip(sentences, seen, runs, strict=True):
            ids, owners, unknown = list(before), [CONTEXT] * len(before), 0
            by_token = (pieces for run in own for pieces in spelled[run])
            for index, pieces in zip(tokens, by_token, strict=True):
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
