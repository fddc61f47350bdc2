"""The attention that we read against the library's own, one sentence at a time."""

import json

import numpy as np
import pytest
import sentencepiece
import torch
import transformers
from families import FAMILIES, letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.corpora.text.sentences import sentence_from_tokens
from syntaxlens.models.source import Framing
from syntaxlens.reading.capture import capture


def assert_same_attention(source, library, sentences):
    found = capture(source, sentences, Framing(), "heads")
    for ours, item in zip(found, source.encode(sentences, Framing()), strict=True):
        with torch.no_grad():
            output = library(input_ids=torch.tensor([item.ids]), output_attentions=True)
        np.testing.assert_allclose(ours.weights, torch.cat(output.attentions), atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family(family):
    network = random_network(family)
    source = sl.load_model(network, letter_tokenizer())._source
    assert (source.route, source.layers, source.heads) == (FAMILIES[family][1], 3, 4)
    library = network.encoder if network.config.is_encoder_decoder else network
    # Together these make a row of more pieces than most of the models have positions.
    assert_same_attention(source, library, sl.read_treebank().sentences[:25])


@pytest.mark.parametrize("name", ["google-t5/t5-small", "distilbert/distilgpt2"])
def test_real_checkpoints(name):
    library = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
    source = sl.load_model(name, device="cpu")._source
    sentences = sl.read_treebank().sentences[:6]
    assert_same_attention(source, getattr(library, "encoder", library), sentences)


@pytest.mark.parametrize(
    ("name", "causal"),
    [
        ("google/bert_uncased_L-2_H-128_A-2", False),
        ("FacebookAI/roberta-base", False),
        ("google-t5/t5-small", False),
        ("distilbert/distilgpt2", True),
        ("sentence-transformers/all-MiniLM-L6-v2", False),
    ],
)
def test_pieces_are_those_of_the_joined_text_and_no_word_loses_its_place(name, causal):
    from syntaxlens.models.pieces import WordTokenizer

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    speller = WordTokenizer(tokenizer, causal)
    plain = sentence_from_tokens(["Otters", "ca", "n't", "(", "frolic", "naïvely", "."] * 30, "1")
    (encoded,) = speller.encode([plain], Framing(prefix="say: "))
    start = [tokenizer.bos_token_id] if causal else []
    assert encoded.ids == start + tokenizer("say: " + " ".join(plain.tokens))["input_ids"]
    assert encoded.owners[0] == encoded.owners[1] == -1

    odd = ["\u200b", "[SEP]", "a", "</s>", "\u00ad", "<|endoftext|>", "\u0301", "end"]
    (encoded,) = speller.encode([sentence_from_tokens(odd, "2")], Framing("keep"))
    owned = [(o, piece) for o, piece in zip(encoded.owners, encoded.ids, strict=True) if o >= 0]
    assert sorted({owner for owner, _ in owned}) == list(range(len(odd)))
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    assert not special & {piece for _, piece in owned}


def test_nothing_is_computed_for_padding_or_past_the_last_attention():
    network, rows = random_network("bert"), {}
    for name, part in network.named_modules():
        if isinstance(part, torch.nn.Linear):
            part.register_forward_hook(
                lambda _, x, __, name=name: rows.setdefault(name, []).append(x[0][..., 0].numel())
            )
    model, treebank = sl.load_model(network, letter_tokenizer()), sl.read_treebank()
    rows.clear()  # loading runs the model too
    sl.scan(model, treebank, layers="0-1")
    letters = sum(len(word) for sentence in treebank.sentences for word in sentence.words)
    assert {sum(counts) for counts in rows.values()} == {letters}
    late = {name.rpartition(".")[2] for name in rows if "layer.0" not in name}
    assert (late, len(rows)) == ({"query", "key", "value"}, 9)


def test_a_model_object_is_left_as_it_was():
    network = random_network("bert").train()
    first, second = (sl.scan(sl.load_model(network, letter_tokenizer()), limit=9) for _ in "12")
    assert first.results == second.results  # so dropout was off
    assert network.training
    assert network.config._attn_implementation == "eager"
    half = random_network("bert").bfloat16()
    sl.load_model(half, letter_tokenizer())
    assert half.dtype == torch.bfloat16


@pytest.mark.filterwarnings("ignore:.*no bf16 instructions")
@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_lower_precision_is_close_and_independent_of_the_batch(precision, tiny, tiny_name):
    if precision == "int8" and not torch.cpu.get_capabilities().get("avx2"):
        pytest.skip("int8 needs AVX2")
    model = sl.load_model(tiny_name, device="cpu", precision=precision)
    sentences = sl.read_treebank().sentences[:20]
    exact, lower = (capture(m._source, sentences, Framing(), "heads") for m in (tiny, model))
    error = max(abs(a.weights - b.weights).max() for a, b in zip(exact, lower, strict=True))
    assert 1e-4 < error < 0.15
    (alone,) = capture(model._source, sentences[:1], Framing(), "heads")
    assert abs(alone.weights - lower[0].weights).mean() < 1e-5
    assert f"precision:{precision}" in sl.scan(model, limit=2).signature


@pytest.mark.filterwarnings("ignore:.*no bf16 instructions")
@pytest.mark.parametrize("family", FAMILIES)
def test_bf16_on_every_family(family):
    network = random_network(family)
    exact, lower = (
        sl.attention(
            sl.load_model(network, letter_tokenizer(), precision=precision), "a cat"
        ).weights
        for precision in ("fp32", "bf16")
    )
    assert 0 < abs(exact - lower).mean() < 0.02


@pytest.mark.filterwarnings("ignore:.*sacremoses")
def test_marian_with_its_tokenizer_written_in_python(tmp_path):
    sentences = sl.read_treebank().sentences
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(" ".join(item.tokens) for item in sentences),
        model_prefix=tmp_path / "pieces",
        vocab_size=139,
        minloglevel=2,
    )
    names = [line.split("\t")[0] for line in (tmp_path / "pieces.vocab").read_text().splitlines()]
    vocabulary = {name: index for index, name in enumerate([*names, "<pad>"])}
    (tmp_path / "vocab.json").write_text(json.dumps(vocabulary))
    files = (str(tmp_path / name) for name in ("pieces.model", "pieces.model", "vocab.json"))
    tokenizer = transformers.MarianTokenizer(*files)
    tokenizer.save_pretrained(tmp_path / "model")
    random_network("marian").save_pretrained(tmp_path / "model")

    (encoded,) = sl.load_model(tmp_path / "model")._source.encode(sentences[:1], Framing())
    assert encoded.ids == tokenizer(" ".join(sentences[0].tokens))["input_ids"]
    assert len(sl.scan(tmp_path / "model", limit=5).results) == 12
