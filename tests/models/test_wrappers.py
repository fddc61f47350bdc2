"""Model objects as users have them: wrapped, offloaded, or inside `torch.autocast`."""

import copy

import accelerate
import numpy as np
import peft
import pytest
import torch
import transformers
from families import FAMILIES, letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.models.classifier import new_classifier

TEXT = "a cat sat"


def load(network, **options):
    return sl.load_model(network, letter_tokenizer(), **options)


def read(model):
    return sl.attention(model, TEXT).weights


def revision(model):
    return model._now().identity().revision


def librarys(network):
    ids = letter_tokenizer()(TEXT, return_tensors="pt").input_ids
    with torch.no_grad():
        return torch.cat(network(input_ids=ids, output_attentions=True).attentions)


def with_lora(**options):
    config = peft.LoraConfig(target_modules=["query", "value"], init_lora_weights=False, **options)
    return peft.get_peft_model(random_network("bert"), config).eval()


def never(*_):
    raise AssertionError("reading must not compile")


def compiled_inside(network):
    network.encoder = torch.compile(network.encoder, backend=never)
    return network


def compiled_forward(network):
    network.forward = torch.compile(network.forward, backend=never)
    return network


@pytest.mark.parametrize(
    "wrap",
    [
        torch.nn.DataParallel,
        lambda network: torch.compile(network, backend=never),
        lambda network: torch.nn.DataParallel(torch.compile(network, backend=never)),
        compiled_inside,
        compiled_forward,
    ],
)
def test_a_wrapper_changes_neither_attention_nor_revision(wrap):
    model = load(wrap(random_network("bert")))
    np.testing.assert_allclose(read(model), librarys(random_network("bert")), atol=1e-5)
    assert revision(model) == revision(load(random_network("bert")))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_an_adapter_counts_while_it_is_on_and_the_revision_tells(dtype):
    adapted = with_lora().to(dtype)
    model = load(torch.nn.DataParallel(adapted))
    on = read(model), revision(model)
    with adapted.disable_adapter():
        off = read(model), revision(model)
    np.testing.assert_allclose(on[0], librarys(adapted), atol=1e-4)
    np.testing.assert_allclose(off[0], librarys(random_network("bert")), atol=1e-4)
    assert not np.allclose(on[0], off[0], atol=1e-2)
    assert len({on[1], off[1], revision(load(with_lora(lora_alpha=64).to(dtype)))}) == 3


@pytest.mark.filterwarnings("ignore:this processor has no bf16")
def test_an_adapter_that_needs_the_full_weights_refuses_a_lower_precision():
    with pytest.raises(sl.SyntaxlensError, match=r"cannot run in bf16 .*; use fp32"):
        load(with_lora(use_dora=True), precision="bf16")


def test_a_folder_with_only_an_adapter_says_what_to_do(cli, tmp_path):
    peft.LoraConfig().save_pretrained(tmp_path)
    assert "load it with PEFT" in cli("scan", tmp_path).error


def test_an_adapter_that_adds_to_the_input_is_refused():
    config = peft.PromptTuningConfig(task_type="FEATURE_EXTRACTION", num_virtual_tokens=2)
    with pytest.raises(sl.SyntaxlensError, match="through the model's input"):
        load(peft.get_peft_model(random_network("bert"), config))


@pytest.mark.parametrize("family", ["bert", "mpnet"])
def test_a_callers_autocast_changes_no_figure(family):
    def figures():
        model = load(random_network(family))
        scan = sl.scan(model, method="closure", view="rollout", limit=5)
        words = sl.attention(model, TEXT, view="rollout").to_words().weights.tolist()
        recipe = sl.fit(model, limit=10).to_dict() if family == "bert" else None
        return model._source.route, scan.results, scan.signature, words, recipe

    with torch.autocast("cpu", torch.bfloat16):
        inside = figures()
        assert torch.is_autocast_enabled("cpu")
    assert inside == figures()


def test_offloaded_layers_are_refused_in_one_line(tmp_path):
    network = random_network("bert")
    places = {"embeddings": "cpu", "pooler": "cpu", "encoder": "disk"}
    partly = accelerate.dispatch_model(copy.deepcopy(network), places, offload_dir=tmp_path)
    for offloaded in (partly, accelerate.cpu_offload(network, "cpu")):
        with pytest.raises(sl.SyntaxlensError, match="weights are offloaded"):
            load(offloaded)


def test_an_object_on_mps_is_pointed_to_the_cpu(monkeypatch):
    monkeypatch.setattr(transformers.BertModel, "device", torch.device("mps:0"))
    with pytest.raises(sl.SyntaxlensError, match=r'lacks float64.*device="cpu"'):
        load(random_network("bert"))


def test_fsmt_whose_encoder_is_a_plain_module(tmp_path):
    sizes = {"src_vocab_size": 140, "tgt_vocab_size": 50, "max_position_embeddings": 64}
    config = transformers.FSMTConfig(langs=["en", "de"], **sizes, **FAMILIES["bart"][0])
    network = transformers.FSMTForConditionalGeneration(config).eval()
    network.save_pretrained(tmp_path)
    letter_tokenizer().save_pretrained(tmp_path)
    for model in (load(network), load(tmp_path)):
        np.testing.assert_allclose(read(model), librarys(network.model.encoder), atol=1e-5)
        assert len(sl.scan(model, limit=2).results) == 12
    with pytest.raises(sl.SyntaxlensError, match="no classifier for a model of the type fsmt"):
        new_classifier(str(tmp_path), ["no", "yes"], 0, "cpu")
