import json
import shutil
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
import transformers
from families import letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.recipes.parser.calibration import Temperatures
from syntaxlens.recipes.weights_file import weights_path

STORED = Path(__file__).parents[1] / "fixtures/v2/parser-recipe"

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


def changed(treebank, change, step=1):
    own = list(treebank.sentences)
    own[::step] = [replace(item, **change(item)) for item in own[::step]]
    return replace(treebank, sentences=tuple(own))


@pytest.fixture(scope="module", autouse=True)
def few_epochs():
    """Trees of two shapes are soon learnt."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("syntaxlens.recipes.parser.training.MOST_EPOCHS", 25)
        yield


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    return conllu(tmp_path_factory.mktemp("trees") / "trees.conllu", NOUNS[:8])


@pytest.fixture(scope="module")
def parser(tiny, trees):
    return sl.fit(tiny, trees, strategy="parser")


@pytest.fixture
def hasty(monkeypatch):
    """For tests in which it does not matter what a parser has learnt."""
    monkeypatch.setattr("syntaxlens.recipes.parser.training.MOST_EPOCHS", 1)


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


def test_fitting_repeats_and_leaves_the_callers_torch_alone(tiny, trees, hasty):
    first, before = sl.fit(tiny, trees, strategy="parser"), torch.get_rng_state()
    torch.set_default_dtype(torch.bfloat16)
    try:
        with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
            again = sl.fit(tiny, trees, strategy="parser")
        assert torch.get_default_dtype() == torch.bfloat16
    finally:
        torch.set_default_dtype(torch.float32)
    assert again.to_dict() == first.to_dict()
    assert torch.equal(torch.get_rng_state(), before)


def test_a_stored_parser_opens_whole_and_gives_its_recorded_trees(tiny):
    recipe = sl.load_recipe(STORED / "parser.json")
    assert recipe.to_dict() == json.loads((STORED / "parser.json").read_text())
    recorded = json.loads((STORED / "trees.json").read_text())
    parsed = sl.parse(tiny, "\n".join(recorded), recipe=recipe)
    for tree, then in zip(parsed, recorded.values(), strict=True):
        (now,) = tree._sentences
        for name in ("governors", "relations", "tags"):
            assert list(getattr(now, name)) == then[name]
        assert now.confidence.labelled == pytest.approx(then["confidence"], abs=2e-3)


def test_folds_say_what_flatters_them(tiny, trees, hasty):
    gold = changed(sl.read_treebank(trees), lambda s: {"relations": ("_", *s.relations[1:])}, 4)
    twice = replace(gold, sentences=gold.sentences[:5] * 2)
    with pytest.warns(sl.SyntaxlensWarning) as warned:
        sl.fit(tiny, twice, strategy="parser", folds=np.int64(2))
    blank, repeats = (str(warning.message) for warning in warned)
    assert "4 of these trees have an edge without a relation" in blank
    assert "5 of these 10 sentences repeat" in repeats


def test_one_relation_no_tags_and_a_fold_for_each_tree(tiny, trees, hasty):
    gold = changed(
        sl.read_treebank(trees), lambda s: {"relations": ("arc",) * len(s.tokens), "tags": ()}
    )
    recipe = sl.fit(tiny, gold, strategy="parser", limit=10, folds=10)
    scores = recipe.to_dict()["cross_validation"]["scores"]
    assert scores["conll18.las"] == scores["conll18.uas"] and "tagging_accuracy" not in scores
    (word,) = sl.parse(tiny, "Hello", recipe=recipe)[0]._sentences
    assert (word.governors, word.relations, word.tags) == ((-1,), ("arc",), ())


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


def test_confidence_is_not_set_on_trees_that_the_start_knows(tiny, hasty, monkeypatch):
    gold, tried = sl.read_treebank(), []

    def noting(_network, lessons, unseen):
        tried.append({lessons.sentences[at].fingerprint for at in unseen})
        return Temperatures(1.0 + len(tried), 2.0)

    def heat(recipe):
        return safetensors.numpy.load(recipe._data.weights)["temperatures"].tolist()

    monkeypatch.setattr("syntaxlens.recipes.strategies.parser.temperatures", noting)
    monkeypatch.setattr("syntaxlens.recipes.strategies.parser._FEWEST_NEW", 2)
    fit = partial(sl.fit, tiny, gold, strategy="parser")
    first = fit(limit=10)
    assert heat(fit(limit=10, from_recipe=first)) == heat(first)
    assert heat(fit(limit=20, from_recipe=first)) != heat(first)
    assert tried[1].isdisjoint(first.to_dict()["fitted_on"]["fingerprints"])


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
    no_relations = changed(edges, lambda item: {"relations": item.plain_relations()})
    no_labels = changed(
        phrases, lambda s: {"brackets": [b._replace(label="X") for b in s.brackets]}
    )
    forests = changed(edges, lambda item: {"governors": (-1, *item.governors[1:])})
    spaced = changed(phrases, lambda s: {"brackets": [s.brackets[0]._replace(label="N P")]}, 9)
    probe = sl.fit(tiny, edges, strategy="probe")
    for treebank, options, message in [
        (no_relations, {}, "no relations to learn"),
        (no_labels, {}, "no labels on their phrases"),
        (changed(edges, lambda _: {"relations": ()}, 9), {}, "has no relations; complete"),
        (changed(phrases, lambda _: {"brackets": ()}, 9), {}, "has no phrase; complete"),
        (spaced, {}, "'N P' of tree .* holds a space"),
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
    saved.write_text(recipe.replace('"dependency"', '"constituency"'))
    assert "do not match this recipe" in refusal()
    saved.write_text(recipe)
    weights_path(saved).write_bytes(weights[:-1])
    assert "do not match this recipe" in refusal()
    weights_path(saved).unlink()
    assert "cannot read this recipe's weights, parser.safetensors" in refusal()


def test_a_models_weights_are_never_replaced(cli, tiny_name, parser, tmp_path):
    theirs, out = tmp_path / "model.safetensors", tmp_path / "model.json"
    shutil.copy(transformers.utils.cached_file(tiny_name, "model.safetensors"), theirs)
    before = theirs.read_bytes()
    fitted = cli("fit", tiny_name, "--strategy", "parser", "--out", out, "--overwrite")
    assert "holds something else" in fitted.error
    with pytest.raises(sl.SyntaxlensError, match="holds something else"):
        parser.save(out)
    assert theirs.read_bytes() == before and not out.exists()


def test_another_parsers_weights_are_never_replaced(cli, tiny_name, trees, saved, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    fit = "fit", tiny_name, trees, "--strategy", "parser", "--overwrite"
    assert "belongs to parser.json" in cli(*fit, "--out", tmp_path / "parser").error
    for out in (saved, weights_path(saved)):
        assert "one of the job's inputs" in cli(*fit, "--from", saved, "--out", out).error
    (tmp_path / "folder").mkdir()
    with pytest.raises(sl.SyntaxlensError, match="cannot write over a folder"):
        sl.load_recipe(saved).save(tmp_path / "folder")
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before
    sl.load_recipe(saved).save(saved)
    with pytest.raises(sl.SyntaxlensError, match="belongs to parser;"):
        sl.load_recipe(saved.rename(tmp_path / "parser")).save(saved)


def test_a_recipe_that_names_another_shape_is_refused(saved):
    network = random_network("bert", num_hidden_layers=2, hidden_size=128)
    saved.write_text(saved.read_text().replace('"heads": 2', '"heads": 4', 1))
    with pytest.raises(sl.SyntaxlensError, match="is another model"):
        sl.parse(sl.load_model(network, letter_tokenizer()), "Cats sleep.", recipe=saved)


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
