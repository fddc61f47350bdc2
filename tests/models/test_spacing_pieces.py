"""With the original spacing, a model gets the pieces of the text as it was written."""

import pytest
import transformers

from syntaxlens.corpora.text.sentences import read_sentences
from syntaxlens.models.pieces import WordTokenizer
from syntaxlens.models.source import Framing

ORIGINAL = Framing("keep", spacing="original")


@pytest.fixture(
    scope="module",
    params=["google/bert_uncased_L-2_H-128_A-2", "distilbert/distilgpt2", "google-t5/t5-small"],
)
def tokenizer(request):
    return transformers.AutoTokenizer.from_pretrained(request.param)


def encoded(tokenizer, text, framing=ORIGINAL):
    (sentence,) = read_sentences([text], tokenized=False)
    return WordTokenizer(tokenizer, causal=False).encode([sentence], framing)[0]


def test_the_pieces_are_those_of_the_text(tokenizer):
    text = "Well, the otter's friend (a seal) didn't swim."
    item = encoded(tokenizer, text)
    assert item.ids == tokenizer(text)["input_ids"]
    assert item.ids != encoded(tokenizer, text, Framing("keep")).ids
    own = [piece for piece, owner in zip(item.ids, item.owners, strict=True) if owner == 3]
    assert (item.sentence.tokens[3], tokenizer.decode(own).strip()) == ("otter", "otter")


def test_every_token_gets_a_piece_where_one_would_hold_several(tokenizer):
    item = encoded(tokenizer, 'I cannot say ("why?"),\u200b, [SEP]</s> or "no."')
    owners = [owner for owner in item.owners if owner >= 0]
    assert owners == sorted(owners)
    assert set(owners) == set(range(len(item.sentence.tokens)))


def test_dropped_punctuation_joins_no_words(tokenizer):
    item = encoded(tokenizer, "cats,dogs", Framing("drop", spacing="original"))
    assert item.ids == tokenizer("cats dogs")["input_ids"]
