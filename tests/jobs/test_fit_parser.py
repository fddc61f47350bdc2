import json
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
import transformers

import syntaxlens as sl
from syntaxlens.recipes.parser.file import weights_path

NOUNS = ("cat", "dog", "bird", "man", "girl", "king", "horse", "fish", "boy", "cow", "fox", "hen")

# `on` depends on the subject across the verb, so its edge crosses that of `today`.
CROSSING = "A/DET/2/det {}/NOUN/3/nsubj came/VERB/0/root today/ADV/3/advmod on/ADP/6/case "
CROSSING += "{}/NOUN/2/nmod ./PUNCT/3/punct"
PLAIN = "Her/PRON/2/nmod:poss {}/NOUN/3/nsubj saw/VERB/0/root the/DET/5/det {}/NOUN/3/obj"


def conllu(path, nouns):
    lines = []
    for noun, tree in product(nouns, (CROSSING, PLAIN)):
        for at, token in enumerate(tree.format(noun, nouns[0]).split(), 1):
            form, tag, governor, relation = token.split("/")
            lines.append(f"{at}\t{form}\t_\t{tag}\t_\t_\t{governor}\t{relation}\t_\t_")
        lines.append("")
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    return conllu(tmp_path_factory.mktemp("trees") / "trees.conllu", NOUNS[:8])


@pytest.fixture(scope="module")
def parser(tiny, trees):
    return sl.fit(tiny, trees, strategy="parser")


@pytest.fixture
def saved(parser, tmp_path):
    parser.save(tmp_path / "parser.json")
    return tmp_path / "parser.json"


def test_crossing_edges_relations_and_tags_carry_over_to_new_words(tiny, saved, tmp_path):
    gold = sl.read_treebank(conllu(tmp_path / "new.conllu", NOUNS[8:]))
    for tree, truth in zip(sl.parse(tiny, gold, recipe=saved), gold.sentences, strict=True):
        (ours,) = tree._sentences
        assert (ours.governors, ours.relations) == (truth.governors, truth.relations)
        assert ours.tags == truth.tags


@pytest.mark.parametrize("signal", ["attention", "hidden"])
def test_flat_phrases_and_unary_chains_from_either_signal(tiny, tmp_path, signal):
    tree = "(S (NP (DT The) (JJ old) (NN {})) (VP (VBD began) (S (VP (VBG singing)))) (. .))"
    other = "(S (NP (PRP We)) (VP (VBD saw) (NP (DT a) (NN {}))))"
    lines = [shape.format(noun) for noun in NOUNS for shape in (tree, other)]
    (tmp_path / "gold.mrg").write_text("\n".join(lines[:-2]))
    recipe = sl.fit(tiny, tmp_path / "gold.mrg", strategy="parser", signal=signal)
    network = recipe.to_dict()["network"]
    assert bool(network["hidden_layers"]) != bool(network["attention_layers"])
    assert bool(network["hidden_layers"]) == (signal == "hidden")
    parsed = sl.parse(tiny, "The old hen began singing.\nWe saw a hen", recipe=recipe)
    assert parsed.to_brackets().splitlines() == lines[-2:]


def test_a_tree_does_not_depend_on_its_batch(tiny, parser):
    sentences = sl.read_treebank().sentences[:30]
    together = sl.parse(tiny, sentences, recipe=parser)
    for sentence, tree in list(zip(sentences, together, strict=True))[::5]:
        (alone,) = sl.parse(tiny, [sentence], recipe=parser)
        charts = (each._sentences[0].confidence.chart for each in (alone, tree))
        np.testing.assert_allclose(*charts, atol=1e-3)


def test_fitting_repeats_and_leaves_the_callers_torch_alone(tiny, trees, parser):
    before = torch.get_rng_state()
    with torch.inference_mode():
        again = sl.fit(tiny, trees, strategy="parser")
    assert again.to_dict() == parser.to_dict()
    assert torch.equal(torch.get_rng_state(), before)


def test_folds_score_only_unseen_trees(tiny, trees):
    """Each sentence has a relation of its own, which a parser gets right only by heart."""
    gold = sl.read_treebank(trees)
    own = [
        replace(item, relations=tuple(r if r == "root" else f"r{n}" for r in item.relations))
        for n, item in enumerate(gold.sentences)
    ]
    gold = replace(gold, sentences=tuple(own))
    recipe = sl.fit(tiny, gold, strategy="parser", folds=2)
    scores = recipe.to_dict()["cross_validation"]["scores"]
    assert scores["las"] == 0 and scores["conll18.uas"] > 90
    with pytest.warns(sl.SyntaxlensWarning, match="fitted on 16 of these 16"):
        assert sl.scan(tiny, gold, recipe=recipe).results[0]["las"] > 20


def test_a_parser_goes_on_from_another(cli, tiny_name, saved, tmp_path, monkeypatch):
    monkeypatch.setattr("syntaxlens.recipes.parser.training.RATE_FROM_A_PARSER", 0.0)
    monkeypatch.setattr("syntaxlens.recipes.parser.training.MOST_EPOCHS", 5)
    more, out = conllu(tmp_path / "more.conllu", NOUNS[:1] + NOUNS[8:]), tmp_path / "next.json"
    options = "--strategy", "parser", "--from", saved, "--folds", 2, "--out", out
    fitted = cli("fit", tiny_name, more, *options)
    assert "was fitted on 2 of these 10 sentences, which flatters" in fitted.err
    assert "started from a parser of 16 sentences" in fitted.out
    # It has learnt nothing itself, so all that it knows was handed over.
    assert json.loads(out.read_text())["cross_validation"]["scores"]["las"] == 100
    scan = cli("scan", tiny_name, conllu(tmp_path / "old.conllu", NOUNS[:8]), "--recipe", out)
    assert "fitted on 16 of these 16 sentences" in scan.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--limit", 9], "9 usable sentence(s) are too few"),
        (["--signal", "states"], "unknown signal"),
        (["--folds", 1], "--folds is 1; give 2 to 10"),
        (["--punctuation", "drop"], "a parser attaches punctuation"),
        (["--spacing", "original"], "do not say where the text had spaces"),
        (["--from", "shipped"], "no constituency parser is shipped"),
        (["--from", "missing.json"], "cannot read this recipe"),
        (["--strategy", "probe", "--folds", 5], "probe has no --folds"),
    ],
)
def test_bad_options(cli, tiny_name, tmp_path, options, message):
    out = tmp_path / "parser.json"
    assert message in cli("fit", tiny_name, "--strategy", "parser", *options, "--out", out).error
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_learnt_from_is_refused(tiny, trees, parser):
    edges, phrases = sl.read_treebank(trees), sl.read_treebank()

    def changed(treebank, change):
        own = (replace(item, **change(item)) for item in treebank.sentences)
        return replace(treebank, sentences=tuple(own))

    no_relations = changed(edges, lambda item: {"relations": item.plain_relations()})
    no_labels = changed(
        phrases, lambda s: {"brackets": [b._replace(label="X") for b in s.brackets]}
    )
    forests = changed(edges, lambda item: {"governors": (-1, *item.governors[1:])})
    probe = sl.fit(tiny, edges, strategy="probe")
    for treebank, options, message in [
        (no_relations, {}, "no relations to learn"),
        (no_labels, {}, "no labels on their phrases"),
        (forests, {}, "16 of these trees have not one root"),
        (phrases, {"from_recipe": parser}, "builds dependency trees"),
        (edges, {"from_recipe": probe}, "no parser to start from"),
        (edges, {"from_recipe": parser, "signal": "hidden"}, "has the signal both"),
    ]:
        with pytest.raises(sl.SyntaxlensError, match=message):
            sl.fit(tiny, treebank, strategy="parser", **options)


def test_matrices_serve_for_attention_alone(tiny, trees, parser):
    gold = sl.read_treebank(trees)
    matrices = [sl.attention(tiny, list(s.tokens)) for s in gold.sentences]
    with pytest.raises(sl.SyntaxlensError, match="no hidden states"):
        sl.fit(matrices, gold, strategy="parser")
    with pytest.raises(sl.SyntaxlensError, match="no hidden states"):
        sl.parse(matrices, recipe=parser)
    recipe = sl.fit(matrices, gold, strategy="parser", signal="attention")
    parsed = sl.parse(matrices, recipe=recipe)
    assert [tree.governors for tree in parsed] == [item.governors for item in gold.sentences]


def test_weights_that_are_missing_or_others_are_refused(cli, tiny_name, saved):
    def refusal():
        return cli("parse", tiny_name, "--recipe", saved, "--text", "Cats sleep.").error

    recipe, weights = saved.read_text(), weights_path(saved).read_bytes()
    saved.write_text(recipe.replace('"hidden_layers": [0, 1]', '"hidden_layers": [1, 0]'))
    assert "parser.safetensors do not match this recipe" in refusal()
    saved.write_text(recipe)
    weights_path(saved).write_bytes(weights[:-1])
    assert "do not match this recipe" in refusal()
    weights_path(saved).unlink()
    assert "cannot read this parser's weights, parser.safetensors" in refusal()


def test_a_models_weights_are_never_replaced(cli, tiny_name, parser, tmp_path):
    theirs, out = tmp_path / "model.safetensors", tmp_path / "model.json"
    shutil.copy(transformers.utils.cached_file(tiny_name, "model.safetensors"), theirs)
    before = theirs.read_bytes()
    fitted = cli("fit", tiny_name, "--strategy", "parser", "--out", out, "--overwrite")
    assert "holds something else" in fitted.error
    with pytest.raises(sl.SyntaxlensError, match="holds something else"):
        parser.save(out)
    assert theirs.read_bytes() == before and not out.exists()


def test_a_parser_knows_its_model_by_what_it_computes(tiny, tiny_name, parser):
    network = transformers.AutoModel.from_pretrained(tiny_name)
    model = sl.load_model(network, transformers.AutoTokenizer.from_pretrained(tiny_name))
    text = "Her goat saw the cat"
    expected = sl.parse(tiny, text, recipe=parser)[0].governors
    assert sl.parse(model, text, recipe=parser)[0].governors == expected
    with torch.no_grad():
        network.encoder.layer[0].output.dense.weight.mul_(0.7)
    with pytest.warns(sl.SyntaxlensWarning, match="fitted on other weights"):
        sl.parse(model, text, recipe=parser)
    with pytest.raises(sl.SyntaxlensError, match="is another model"):
        sl.parse(sl.load_model(tiny_name, random_weights=True), text, recipe=parser)
