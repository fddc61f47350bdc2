import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from families import letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.models.network import Network
from syntaxlens.trees import Treebank

STORED = Path(__file__).parents[1] / "fixtures/layers-v3"

pytestmark = pytest.mark.filterwarnings("ignore::syntaxlens.errors.SyntaxlensWarning")


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    monkeypatch.setattr("syntaxlens.recipes.parser.training.MOST_EPOCHS", 1)
    monkeypatch.setattr("syntaxlens.recipes.strategies.structural.FEWEST_STEPS", 1)
    monkeypatch.setattr("syntaxlens.recipes.strategies.probe.ITERATIONS", 5)
    monkeypatch.setattr("syntaxlens.recipes.strategies.greedy.MOST_STEPS", 2)


@pytest.fixture(scope="module")
def model():
    """Of three layers."""
    return sl.load_model(random_network("bert"), letter_tokenizer())


@pytest.fixture
def trees(conllu_file):
    return Treebank("trees", "dependency", sl.read_treebank(conllu_file).sentences * 5)


@pytest.fixture
def passes(monkeypatch):
    """For each sentence that the model is given, how deep it is asked to go."""
    depths, run = [], Network.run

    def noting(self, batch, hooks):
        ids = [item.sentence.id for group in batch for item in group]
        depths.extend(hooks.depth for name in ids if name != "fixed")
        run(self, batch, hooks)

    monkeypatch.setattr(Network, "run", noting)
    return depths


@pytest.mark.parametrize(
    ("strategy", "signal", "layers"),
    [
        ("probe", None, [0, 1, 2]),
        ("greedy", "attention", [0, 1, 2]),
        ("structural", "hidden", [0, 1, 2, 3]),
        ("parser", "attention", [0, 1, 2]),
        ("parser", "hidden", [0, 1, 2, 3]),
        pytest.param("parser", None, [0, 1, 2], marks=pytest.mark.slow),
    ],
)
def test_each_layer_is_that_layer_alone_from_one_pass(
    model, trees, passes, tmp_path, strategy, signal, layers
):
    sl.fit(model, trees, strategy=strategy, signal=signal, each_layer=True).save(tmp_path / "each")
    assert passes == [len(layers)] * 10
    passes.clear()
    alone = sl.fit(model, trees, strategy=strategy, signal=signal, layers=1)
    assert passes == [2] * 10

    each = sl.load_recipe(tmp_path / "each")
    assert each._data.layers[1] == alone._data
    curve = sl.scan(model, trees, recipe=each).results
    assert [result["layer"] for result in curve] == layers
    assert curve[1]["uuas"] == sl.scan(model, trees, recipe=alone).results[0]["uuas"]
    text = "She saw the dog in the park."
    parsed = sl.parse(model, text, recipe=each, layer=1)
    assert parsed.to_conllu() == sl.parse(model, text, recipe=alone).to_conllu()


@pytest.mark.parametrize("strategy", ["probe", "greedy", "label-free"])
def test_other_layers_attention_has_no_say(model, strategy):
    treebank = sl.read_treebank()
    treebank = Treebank("some", treebank.kind, treebank.sentences[:10])
    matrices = [sl.attention(model, item) for item in treebank.sentences]
    cut = [sl.Attention._of(replace(own._saved, weights=own.weights[1:])) for own in matrices]
    chosen = sl.fit(matrices, treebank, strategy=strategy, layers="1-2").to_dict()
    whole = sl.fit(cut, treebank, strategy=strategy).to_dict()
    moved = {f"{int(head[0]) + 1}{head[1:]}": own for head, own in whole["heads"].items()}
    assert chosen["heads"] == moved
    assert chosen["chosen_layers"] == [1, 2]


def test_a_parser_reads_the_states_of_all_chosen_layers(model, trees):
    network = sl.fit(model, trees, strategy="parser", layers=[0, 2]).to_dict()["network"]
    assert network["attention_layers"] == network["hidden_layers"] == [0, 2]


def test_room_is_needed_for_all_layers_at_once(model, trees, monkeypatch):
    one_layer = 4 * 32 * sum(len(item.words) for item in trees.sentences if item.scorable)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * one_layer))
    sl.fit(model, trees, strategy="structural", layers="0,1", each_layer=True)
    with pytest.raises(sl.SyntaxlensError, match="--limit 5 or less"):
        sl.fit(model, trees, strategy="structural", each_layer=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": "3"}, "no attention in layer 3: this model has layers 0 to 2"),
        ({"layers": "x"}, "'x' names no layer"),
        ({"strategy": "structural", "layers": 4}, "no hidden state 4: this model gives 0 to 3"),
        ({"strategy": "structural", "signal": "attention"}, "has no --signal attention"),
        ({"signal": "hidden"}, "probe has no --signal hidden"),
        ({"strategy": "label-free", "each_layer": True}, "label-free has no --each-layer"),
        ({"each_layer": "false"}, "give True or False"),
        ({"strategy": "parser", "each_layer": True, "from_recipe": "x"}, "--from or --each-layer"),
    ],
)
def test_what_cannot_apply_is_refused(model, trees, options, message):
    with pytest.raises(sl.SyntaxlensError, match=message):
        sl.fit(model, trees, **options)


def test_the_structural_probe_needs_dependency_trees(cli, tiny_name, tmp_path):
    outcome = cli("fit", tiny_name, "--strategy", "structural", "--out", tmp_path / "probe.json")
    assert "learns distances in dependency trees" in outcome.error


def test_a_probe_refuses_another_model_of_its_shape(model, trees):
    recipe = sl.fit(model, trees, strategy="structural", each_layer=True)
    other = sl.load_model(random_network("gpt2"), letter_tokenizer())
    with pytest.raises(sl.SyntaxlensError, match="is another model; fit a probe for it"):
        sl.scan(other, trees, recipe=recipe)


def test_from_the_command_line(cli, tiny_name, tmp_path):
    out = tmp_path / "each.json"
    fitted = cli("fit", tiny_name, "--limit", 10, "--layers", 1, "--each-layer", "--out", out)
    assert "from attention of layer 1" in fitted.out
    use = tiny_name, "--recipe", out
    assert [own["layer"] for own in cli("scan", *use, "--json").json["results"]] == [1]
    assert "has no layer 0; choose among 1" in cli("scan", *use, "--layers", 0).error


def test_a_structural_probe_chooses_its_layer_and_then_learns_from_all_trees(model, trees):
    chosen = sl.fit(model, trees, strategy="structural")._data
    scores = chosen.held_out_uuas
    assert list(scores) == ["0", "1", "2", "3"]
    assert scores[str(chosen.layer)] == max(scores.values())
    alone = sl.fit(model, trees, strategy="structural", layers=chosen.layer)._data
    assert replace(chosen, held_out_uuas={}) == alone


def test_each_layers_parser_is_cross_validated(cli, tiny_name, tmp_path):
    options = "--strategy", "parser", "--signal", "hidden", "--layers", "0,2", "--each-layer"
    out = tmp_path / "each.json"
    printed = cli("fit", tiny_name, *options, "--folds", 2, "--limit", 10, "--out", out).out
    rows = [line.split()[:2] for line in printed.splitlines()]
    for layer, own in json.loads(out.read_text())["layers"].items():
        assert [layer, f"{own['cross_validation']['scores']['labelled_f1']:.2f}"] in rows


@pytest.mark.parametrize("name", ["structural", "each-structural", "each-greedy"])
def test_stored_recipes_open_whole_and_give_their_recorded_trees(tiny, name):
    recipe = sl.load_recipe(STORED / f"{name}.json")
    assert recipe.to_dict() == json.loads((STORED / f"{name}.json").read_text())
    for then in json.loads((STORED / "trees.json").read_text())[name]:
        (now,) = sl.parse(tiny, then["text"], recipe=recipe, layer=then["layer"])._sentences
        assert list(now.governors) == then["governors"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda layers: {}, "it has no layer"),
        (lambda layers: {"one": layers["1"]}, "damaged: Expected `str` matching"),
        (lambda layers: {"0": layers["1"]}, "layer 0 reads another layer"),
        (lambda layers: {"0": layers["1"] | {"layer": 0}}, "do not match this recipe"),
        (lambda layers: {"2": layers["1"] | {"layer": 2}}, "do not match this recipe"),
    ],
)
def test_layers_cannot_be_mixed_up(tmp_path, change, message):
    document = json.loads((STORED / "each-structural.json").read_text())
    (tmp_path / "r.json").write_text(json.dumps(document | {"layers": change(document["layers"])}))
    shutil.copy(STORED / "each-structural.safetensors", tmp_path / "r.safetensors")
    with pytest.raises(sl.SyntaxlensError, match=message):
        sl.load_recipe(tmp_path / "r.json")
