import io
import json
import string

import numpy as np
import pytest
import sentencepiece
import torch
import transformers
from families import FAMILIES

import syntaxlens as sl
from syntaxlens.models.classifier import new_classifier
from syntaxlens.server.explorer import Explorer, State

LETTERS = ["<s>", "<pad>", "</s>", "<unk>", "▁", *string.printable[:94]]


def nllb(_folder):
    return transformers.NllbTokenizer(vocab={piece: at for at, piece in enumerate(LETTERS)})


def mbart(_folder, kind=transformers.MBartTokenizer):
    return kind(vocab=[(piece, -1.0) for piece in LETTERS])


def mbart50(folder):
    return mbart(folder, transformers.MBart50Tokenizer)


def m2m(folder):
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(string.ascii_lowercase)]),
        model_writer=trained,
        model_type="char",
        vocab_size=30,
        minloglevel=2,
    )
    (folder / "pieces.model").write_bytes(trained.getvalue())
    (folder / "vocab.json").write_text(json.dumps({p: at for at, p in enumerate(LETTERS)}))
    return transformers.M2M100Tokenizer(str(folder / "vocab.json"), str(folder / "pieces.model"))


def translator(family="m2m_100"):
    config = transformers.AutoConfig.for_model(family, **FAMILIES["bart"][0], vocab_size=400)
    torch.manual_seed(0)
    return transformers.AutoModel.from_config(config, attn_implementation="eager").eval()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nllb")
    translator().save_pretrained(folder)
    nllb(folder).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return sl.load_model(folder)


@pytest.mark.parametrize(
    ("make", "family", "english", "german"),
    [
        (nllb, "m2m_100", "eng_Latn", "deu_Latn"),
        (m2m, "m2m_100", "en", "de"),
        (mbart, "mbart", "en_XX", "de_DE"),
        (mbart50, "mbart", "en_XX", "de_DE"),
    ],
)
def test_the_model_is_told_the_language(make, family, english, german, tmp_path):
    network, tokenizer = translator(family), make(tmp_path)
    model = sl.load_model(network, tokenizer)
    told = sl.attention(model, "es regnet", source_language=german)
    with pytest.warns(sl.SyntaxlensWarning, match=f"told that the text is {english}"):
        untold = sl.attention(model, "es regnet")
    assert tokenizer.src_lang == english
    for found, language in ((untold, english), (told, german)):
        tokenizer.src_lang = language
        ids = tokenizer("es regnet", return_tensors="pt").input_ids
        with torch.no_grad():
            expected = torch.cat(network.encoder(ids, output_attentions=True).attentions)
        np.testing.assert_allclose(found.weights, expected, atol=1e-5)
    bare = sl.attention(model, "es regnet", source_language=german, special_tokens=False)
    assert bare.pieces == tuple(piece for piece in told.pieces if piece != "</s>")
    for wrong in ("german", "</s>", ""):
        with pytest.raises(sl.SyntaxlensError, match="has no source language"):
            sl.attention(model, "es regnet", source_language=wrong)


def test_a_run_records_the_language_only_if_it_is_set(folder, cli):
    command = ("scan", folder, "--limit", 3, "--json")
    told = cli(*command, "--source-language", "deu_Latn")
    assert "|source_language:deu_Latn|" in told.out and "--source-language" not in told.err
    untold = cli(*command)
    assert "source_language" not in untold.out and "--source-language" in untold.err
    assert "deu_Latn" in cli(*command, "--source-language", "de").error


def test_runs_with_and_without_a_language_are_never_mixed(model, tmp_path):
    with pytest.warns(sl.SyntaxlensWarning, match="not told"):
        untold = sl.scan(model, limit=3)
    told = sl.scan(model, limit=3, source_language="deu_Latn")
    for runs in ((told, untold), (untold, told)):
        with pytest.raises(sl.SyntaxlensError, match="source_language"):
            sl.compare(*runs)

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), pytest.warns(sl.SyntaxlensWarning):
        sl.scan(model, limit=3, out=tmp_path, progress=interrupt)
    with pytest.raises(sl.SyntaxlensError, match=r"no source_language, not with .* deu_Latn"):
        sl.scan(model, limit=3, out=tmp_path, source_language="deu_Latn")


def test_a_recipe_keeps_its_language_until_another_is_named(model, tmp_path):
    sl.fit(model, strategy="greedy", limit=10, source_language="deu_Latn").save(tmp_path / "r.json")

    (tmp_path / "gold.mrg").write_text("(S (NP (D a) (N cat)) (V sat))")
    for named, used in ((None, "deu_Latn"), ("ces_Latn", "ces_Latn")):
        options = {"recipe": tmp_path / "r.json", "source_language": named}
        assert f"language:{used}" in sl.scan(model, tmp_path / "gold.mrg", **options).signature


def test_the_explorer_tells_those_models_that_take_a_language(model, tiny):
    explorer = Explorer([model, tiny], source_language="deu_Latn")
    assert "deu_Latn" in explorer.panel(State(text="es regnet", model=0, unit="pieces"))
    assert "[CLS]" in explorer.panel(State(text="es regnet", model=1, unit="pieces"))


def test_a_classifier_says_which_language_it_is_told(tmp_path):
    translator("mbart").save_pretrained(tmp_path)
    tokenizer = mbart50(tmp_path)
    tokenizer.src_lang = "de_DE"
    tokenizer.save_pretrained(tmp_path)
    with pytest.warns(sl.SyntaxlensWarning, match="told that the text is de_DE"):
        new_classifier(str(tmp_path), ["no", "yes"], 0, "cpu")


def test_another_model_refuses_a_language(tiny):
    with pytest.raises(sl.SyntaxlensError, match="cannot be told a language"):
        sl.parse(tiny, "Es regnet.", source_language="de")


def test_a_study_notices_a_language_that_was_added(folder, cli, tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(f'version = 1\nmodels = ["{folder}"]\n[scans.trees]\nlimit = 2\n')

    def interrupt(_label, done, _total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), pytest.warns(sl.SyntaxlensWarning):
        sl.study(file, out=tmp_path / "out", progress=interrupt)
    file.write_text(file.read_text() + 'source_language = "deu_Latn"\n')
    assert "source_language" in cli("study", file, "--out", tmp_path / "out", "--dry-run").out
