"""Models in which only some layers attend: here layers 1 and 3 of five."""

import json

import numpy as np
import pytest
import torch
import transformers
from families import FAMILIES, letter_tokenizer

import syntaxlens as sl
from syntaxlens.models.classifier import batches_of, encode, logits_of, new_classifier
from syntaxlens.server.explorer import Explorer, State

HYBRIDS = {
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2 + ["conv"]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1},
    "recurrent_gemma": {"block_types": ["recurrent", "attention"], "lru_width": 32},
}


def hybrid(family="lfm2"):
    sizes = FAMILIES["llama"][0] | {"num_hidden_layers": 5, "vocab_size": 140}
    config = transformers.AutoConfig.for_model(family, **sizes, **HYBRIDS[family])
    torch.manual_seed(0)
    return transformers.AutoModel.from_config(config, attn_implementation="eager").eval()


@pytest.fixture(scope="module")
def model():
    return sl.load_model(hybrid(), letter_tokenizer())


@pytest.mark.parametrize("family", HYBRIDS)
def test_attention_stands_at_its_layers_number(family):
    network, tokenizer = hybrid(family), letter_tokenizer()
    found = sl.attention(sl.load_model(network, tokenizer), "a cat sat").weights
    with torch.no_grad():
        ids = tokenizer("a cat sat", return_tensors="pt").input_ids
        expected = torch.cat(network(ids, output_attentions=True).attentions)
    assert len(found) == 5 and not found[[0, 2, 4]].any()
    np.testing.assert_allclose(found[[1, 3]], expected, atol=1e-5)


@pytest.mark.parametrize("view", ["heads", "layers", "rollout"])
def test_results_and_choices_use_the_true_numbers(model, view):
    def scan(**options):
        return sl.scan(model, method="split", view=view, limit=3, **options).results

    every = scan()
    assert {result["layer"] for result in every} == {1, 3}
    assert scan(layers=3) == [result for result in every if result["layer"] == 3]
    with pytest.warns(sl.SyntaxlensWarning, match="no attention in layer 0, 2,"):
        assert scan(layers="0-2") == [result for result in every if result["layer"] == 1]
    for wrong in ({"layers": 2}, {"heads": "0.1,1.1"}):
        with pytest.raises(sl.SyntaxlensError, match="only in 1, 3"):
            scan(**wrong)


def test_the_last_layer_is_the_last_that_attends(model):
    saved = sl.attention(model, "a cat sat")
    assert saved.to_svg() == saved.to_svg(3) != saved.to_svg(1)
    assert "at layer 3" in sl.parse(saved).description
    explorer = Explorer([model])
    assert explorer.setup()["start"]["layer"] == "3"
    assert "up to layer 3" in explorer.panel(State(text="a cat sat", model=0, layer=3))


@pytest.mark.filterwarnings("ignore:.*(a star or a chain|hardly agree|hardly tells)")
def test_a_recipe_names_true_layers_and_one_of_the_first_release_still_works(model, tmp_path):
    text = [f"the {'very ' * (n % 3)}old cat number {n} sat on a mat" for n in range(10)]
    recipe = sl.fit(model, text="\n".join(text), tokenized=True, strategy="label-free")
    data = recipe.to_dict()
    assert {name[0] for name in data["heads"]} <= {"1", "3"}
    data["heads"]["3.0"] = next(iter(data["heads"].values()))
    (tmp_path / "new.json").write_text(json.dumps(data))
    data["heads"] = {f"{int(name[0]) // 2}{name[1:]}": own for name, own in data["heads"].items()}
    data["model"]["layers"] = 2
    (tmp_path / "old.json").write_text(json.dumps(data))
    old, new = (sl.parse(model, text[2], recipe=tmp_path / f"{n}.json") for n in ("old", "new"))
    assert old.to_brackets() == new.to_brackets()


def test_a_masked_head_is_that_of_the_true_layer(tmp_path):
    hybrid("jamba").save_pretrained(tmp_path)
    letter_tokenizer().save_pretrained(tmp_path)
    classifier = new_classifier(str(tmp_path), ["no", "yes"], 0, "cpu").prepare()
    batches = batches_of(classifier, encode(classifier, [("a cat sat",)], 32)[0])
    masked = np.zeros((5, 4), bool)
    masked[1, 2] = True
    whole, found = logits_of(classifier, batches), logits_of(classifier, batches, masked)
    zeroed = new_classifier(str(tmp_path), ["no", "yes"], 0, "cpu")
    zeroed.model.model.layers[1].self_attn.o_proj.weight.data[:, 16:24] = 0
    np.testing.assert_allclose(found, logits_of(zeroed.prepare(), batches), atol=1e-5)
    assert not np.allclose(found, whole, atol=1e-3)
    masked[2, 0] = True
    with pytest.raises(sl.SyntaxlensError, match="no attention in layer 2"):
        logits_of(classifier, batches, masked)
