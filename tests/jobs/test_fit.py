import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import syntaxlens as sl
from syntaxlens.recipes.features import PROBES
from syntaxlens.recipes.readout import recipe_readout
from syntaxlens.recipes.recipe import read_recipe
from syntaxlens.recipes.shipped import SHIPPED_MODELS, SHIPPED_PARSERS, shipped_path

FIXTURE = Path(__file__).parents[1] / "fixtures/v1/recipe.json"
TEXT = "The keys to the cabinet, which is old, are here."
NOUNS = ("cat", "dog", "bird", "man", "girl", "king", "horse", "fish", "boy", "cow", "fox", "hen")


@pytest.fixture
def recipe_file(tiny, tmp_path):
    """The released recipe, said to be of whichever commit the hub serves today."""
    document = json.loads(FIXTURE.read_text())
    document["model"]["revision"] = tiny._source.identity().revision
    path = tmp_path / "recipe.json"
    path.write_text(json.dumps(document))
    return path


@pytest.fixture
def conllu(tmp_path):
    rows = [("The", "DET", 2), ("{0}", "NOUN", 3), ("saw", "VERB", 0), ("us", "PRON", 3)]
    tree = "".join(
        f"{at}\t{form}\t_\t{tag}\t_\t_\t{governor}\tdep\t_\t_\n"
        for at, (form, tag, governor) in enumerate([*rows, (".", "PUNCT", 3)], 1)
    )
    path = tmp_path / "trees.conllu"
    path.write_text("".join(tree.format(noun) + "\n" for noun in NOUNS))
    return path


def test_fit_then_scan_warns_of_the_overlap_and_signs_the_recipe(cli, tiny_name, tmp_path):
    out = tmp_path / "new" / "recipe.json"
    fitted = cli("fit", tiny_name, "--strategy", "greedy", "--limit", 20, "--out", out)
    assert "Gold data used: head choice" in fitted.out and "model-labelled" in fitted.out
    scan = cli("scan", tiny_name, "--recipe", out, "--limit", 30, "--json")
    assert "fitted on 20 of these 30 sentences" in scan.err
    assert "fitted on 20 of these 30 sentences" in scan.json["treebank"]["caveat"]
    (result,) = scan.json["results"]
    assert (result["layer"], result["head"], result["supervision"]) == (None, None, "head choice")
    assert f"recipe:{read_recipe(out).digest}" in scan.json["signature"]


def test_a_dependency_probe_writes_a_rooted_tree(cli, tiny_name, conllu, tmp_path):
    out = tmp_path / "recipe.json"
    assert cli("fit", tiny_name, conllu, "--out", out, "--json").json == json.loads(out.read_text())
    parsed = cli("parse", tiny_name, "--recipe", out, "--text", "The goat saw us.")
    rows = [line.split("\t") for line in parsed.out.splitlines() if "\t" in line]
    assert [row[6] for row in rows] == ["2", "3", "0", "3", "3"]


@pytest.mark.parametrize(
    ("flags", "kind"), [([], "constituency"), (["--dependencies"], "dependency")]
)
def test_label_free_takes_plain_text(cli, tiny_name, tmp_path, flags, kind):
    text = tmp_path / "plain.txt"
    text.write_text(" ".join(f"The {noun} sat on the mat." for noun in NOUNS))
    arguments = ("fit", tiny_name, text, "--out", tmp_path / "recipe.json", "--json")
    recipe = cli(*arguments, "--strategy", "label-free", *flags).json
    assert (recipe["kind"], recipe["supervision"]) == (kind, "none")
    assert (recipe["fitted_on"]["name"], recipe["fitted_on"]["sentences"]) == ("plain.txt", 12)
    assert "plain.txt" in cli(*arguments, "--strategy", "greedy").error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--limit", 9], "9 usable sentence(s) are too few"),
        (["--strategy", "gredy"], "did you mean greedy"),
        (["--dependencies"], "these are constituency trees"),
        (["--punctuation", "keep"], "context or drop"),
    ],
)
def test_bad_options_are_refused_before_the_model_is_loaded(cli, tmp_path, flags, message):
    assert message in cli("fit", "./no-model", "--out", tmp_path / "recipe.json", *flags).error
    assert not list(tmp_path.iterdir())


def test_only_a_recipe_is_replaced_unasked(cli, tiny_name, conllu, tmp_path):
    before = conllu.read_text()
    assert "no recipe" in cli("fit", tiny_name, "--out", conllu).error
    assert "one file" in cli("fit", tiny_name, conllu, "--out", tmp_path).error
    assert conllu.read_text() == before
    old = shutil.copy(FIXTURE, tmp_path)
    assert cli("fit", tiny_name, conllu, "--out", old).status == 0
    assert sl.load_recipe(old).kind == "dependency"


def test_a_recipe_refuses_what_contradicts_it(cli, tiny_name, conllu, tmp_path):
    scan, parse = ("scan", tiny_name, "--recipe"), ("parse", tiny_name, "--text", TEXT, "--recipe")
    assert "builds constituency trees" in cli(*scan, FIXTURE, conllu).error
    assert "builds constituency trees" in cli(*parse, FIXTURE, "--dependencies").error
    assert "leave out --punctuation" in cli(*scan, FIXTURE, "--punctuation", "drop").error
    assert "leave out --method" in cli(*parse, FIXTURE, "--method", "closure").error
    assert "choose no layer" in cli(*parse, FIXTURE, "--layer", 0).error
    assert "no recipe is shipped" in cli(*parse, "shipped").error
    other = shipped_path("bert-base-uncased", "constituency")
    assert "12 layers × 12 heads" in cli(*parse, other).error


def test_other_weights_of_the_same_shape_get_a_warning(tiny_name):
    untrained = sl.load_model(tiny_name, random_weights=True)
    with pytest.warns(sl.SyntaxlensWarning, match="fitted on trained weights"):
        sl.parse(untrained, TEXT, recipe=FIXTURE)


@pytest.mark.filterwarnings("ignore:.*a star or a chain")
def test_a_tree_depends_neither_on_its_batch_nor_on_saved_matrices(tiny, recipe_file):
    treebank = sl.read_treebank()
    sentences = treebank.sentences[:30]
    with pytest.warns(sl.SyntaxlensWarning, match="fitted on 30 of these 30"):
        together = sl.parse(tiny, replace(treebank, sentences=sentences), recipe=recipe_file)
    alone = [sl.parse(sl.attention(tiny, item), recipe=recipe_file)[0] for item in sentences]
    assert [tree.to_brackets() for tree in together] == [tree.to_brackets() for tree in alone]


def test_the_model_stops_at_the_last_layer_with_a_weight(tiny, recipe_file):
    document = json.loads(recipe_file.read_text())
    document |= {"strategy": "greedy", "supervision": "head choice", "sentence": {}}
    document |= {"features": ["cohesion"], "heads": {"0.0": [1], "0.1": [1], "1.0": [0]}}
    recipe_file.write_text(json.dumps(document))
    readout = recipe_readout(tiny._source, recipe_file, None, {})
    assert pickle.loads(pickle.dumps(readout)).depth == 1
    by_hand = sl.parse(tiny, TEXT, method="cohesion", heads="0.0,0.1")
    assert sl.parse(tiny, TEXT, recipe=recipe_file).to_brackets() == by_hand.to_brackets()


@pytest.mark.parametrize("kind", ["constituency", "dependency"])
@pytest.mark.parametrize("model", SHIPPED_MODELS)
def test_each_shipped_recipe_is_whole_and_credits_its_data(model, kind):
    recipe = read_recipe(shipped_path(model, kind))
    assert (recipe.model.name, recipe.kind, len(recipe.heads)) == (model, kind, 144)
    assert recipe.features == PROBES[kind].features.of_heads
    assert tuple(recipe.sentence) == PROBES[kind].features.of_sentence
    assert "CC BY" in recipe.fitted_on.name


def test_a_shipped_recipe_is_the_default_only_for_the_hubs_weights(
    cli, tiny_name, tmp_path, monkeypatch
):
    from transformers import AutoModel, AutoTokenizer

    assert "`fit`" in cli("parse", tiny_name, "--text", TEXT).err
    name = "bert-base-uncased"
    model = sl.load_model(name)
    default = sl.parse(model, TEXT)
    assert "probe recipe" in default.description and "trained probe" in default.description
    named = sl.parse(model, TEXT, recipe=shipped_path(name, "constituency"))
    assert default.to_brackets() == named.to_brackets()
    assert "recipe" not in sl.parse(model, TEXT, view="rollout").description

    module, tokenizer = (kind.from_pretrained(tiny_name) for kind in (AutoModel, AutoTokenizer))
    module.name_or_path = name
    others = [sl.load_model(module, tokenizer), sl.load_model(name, random_weights=True)]
    for part in (module, tokenizer):
        part.save_pretrained(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    for model in [*others, sl.load_model(name)]:
        with pytest.raises(sl.SyntaxlensError, match="no recipe is shipped"):
            sl.parse(model, TEXT, recipe="shipped")


def test_the_shipped_parsers_are_whole_and_small():
    for model, kinds in SHIPPED_PARSERS.items():
        for kind in kinds:
            recipe = read_recipe(shipped_path(model, kind, parser=True))
            assert (recipe.model.name, recipe.kind, recipe.strategy) == (model, kind, "parser")
    folder = shipped_path(model, kind, parser=True).parent
    assert sum(file.stat().st_size for file in folder.iterdir()) < 15_000_000


def test_labels_come_from_the_shipped_parser():
    model, text = sl.load_model("bert-base-uncased"), "The keys to the cabinet are here."
    assert sl.parse(model, text, labels=True).to_brackets() == (
        "(S (NP (NP (DT The) (NNS keys)) (PP (TO to) (NP (DT the) (NN cabinet)))) "
        "(VP (VBP are) (ADVP (RB here))) (. .))"
    )
    (tree,) = sl.parse(model, "Her dog chased the cat.", labels=True, dependencies=True)
    assert tree.relations == ("nmod:poss", "nsubj", "root", "det", "obj", "punct")
    assert sl.parse(model, text)[0].labels is None
