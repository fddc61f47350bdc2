"""The fast kernels against the library's plain pass, also on processors that would not use them."""

import numpy as np
import pytest
import torch
from families import FAMILIES, letter_tokenizer, random_network
from torch.nn.utils import parametrizations, prune

import syntaxlens as sl
from syntaxlens.models import kernels

TEXT = "The old cat sat on it."

pytestmark = pytest.mark.skipif(not kernels.processor_has("avx2"), reason="oneDNN needs x86")


@pytest.fixture(autouse=True)
def as_with_avx512(monkeypatch):
    pretend(monkeypatch, cpu_name="AMD EPYC", avx512_f=True)


def pretend(monkeypatch, **processor):
    capabilities = dict(torch.cpu.get_capabilities()) | processor
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)


def saved(network, folder):
    network.save_pretrained(folder)
    letter_tokenizer().save_pretrained(folder)
    return folder


def assert_as_the_library(model, network):
    found = sl.attention(model, TEXT)
    ids = torch.tensor([letter_tokenizer()(TEXT)["input_ids"]])
    library = network.encoder if network.config.is_encoder_decoder else network
    with torch.no_grad():
        expected = torch.cat(library(input_ids=ids, output_attentions=True).attentions)
    np.testing.assert_allclose(found.weights, expected, atol=1e-4)


def fast_layers(model):
    modules = model._source.model.modules()
    return [layer for layer in modules if isinstance(layer.forward, kernels.OneDnn)]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_that_we_load_holds_its_weights_once_and_packed(family, tmp_path):
    network = random_network(family)
    model = sl.load_model(saved(network, tmp_path), device="cpu")
    assert_as_the_library(model, network)
    assert len(fast_layers(model)) >= 6
    for layer in fast_layers(model):
        assert layer.forward.weight.is_mkldnn
        assert layer.weight.numel() == 0


@pytest.mark.parametrize(
    ("name", "avx512", "kernel"),
    [
        ("AMD EPYC 9R45", True, kernels.OneDnn),
        ("AMD EPYC 7B13", False, kernels.Plain),
        ("Intel Xeon", True, kernels.Plain),
    ],
)
def test_the_processor_decides_the_kernel(monkeypatch, name, avx512, kernel):
    pretend(monkeypatch, cpu_name=name, avx512_f=avx512)
    assert type(kernels.fastest(torch.eye(32), None, pack=True)) is kernel


def test_packing_does_not_change_the_revision(tmp_path, monkeypatch):
    folder = saved(random_network("bert"), tmp_path)
    packed = sl.scan(folder, limit=2).signature
    pretend(monkeypatch, avx512_f=False)
    assert sl.scan(folder, limit=2).signature == packed


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_a_model_object_gets_the_kernel_and_keeps_its_weights(family):
    network = random_network(family)
    model = sl.load_model(network, letter_tokenizer())
    assert_as_the_library(model, network)
    assert fast_layers(model)
    assert not any("forward" in vars(module) for module in network.modules())
    own = {weights.data_ptr() for weights in network.parameters()}
    assert {layer.forward.weight.data_ptr() for layer in fast_layers(model)} <= own


def gone(*_):
    raise AttributeError("no such operator")


def without_bias(self, inputs):
    return torch.nn.functional.linear(inputs, self.weight.to_dense())


@pytest.mark.parametrize("changed", [gone, without_bias])
def test_a_kernel_that_is_gone_or_wrong_is_not_used(changed, tmp_path, monkeypatch):
    network = random_network("bert")
    for name, weights in network.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weights, std=0.3)
    monkeypatch.setattr(kernels.OneDnn, "__call__", changed)
    model = sl.load_model(saved(network, tmp_path), device="cpu")
    assert not fast_layers(model)
    assert_as_the_library(model, network)


def test_weights_stay_where_a_module_uses_them_without_calling_their_layer(tmp_path, monkeypatch):
    network = random_network("bert")

    def by_its_weights(self, states):
        return self.intermediate_act_fn(states @ self.dense.weight.t() + self.dense.bias)

    monkeypatch.setattr(type(network.encoder.layer[0].intermediate), "forward", by_its_weights)
    assert_as_the_library(sl.load_model(saved(network, tmp_path), device="cpu"), network)


@pytest.mark.parametrize("writes", [False, True])
def test_packing_that_silently_changes_the_attention_is_undone(writes, tmp_path, monkeypatch):
    def by_its_weights(self, states):
        if writes:
            self.dense.weight.data = torch.eye(48, 32)
        return self.dense(states) + self.dense.weight.sum()

    network = random_network("bert")
    monkeypatch.setattr(type(network.encoder.layer[0].intermediate), "forward", by_its_weights)
    model = sl.load_model(saved(network, tmp_path), device="cpu")
    assert_as_the_library(model, network)
    assert bool(fast_layers(model)) is not writes


@pytest.mark.filterwarnings("ignore:.*no bf16 instructions")
@pytest.mark.parametrize(
    ("precision", "hooked"), [("fp32", ""), ("fp32", "value"), ("bf16", "value"), ("int8", "value")]
)
def test_a_hook_that_writes_weights_counts_in_a_copied_object(precision, hooked):
    network, weight = random_network("bert").bfloat16(), torch.eye(32)

    def write(module, _inputs):
        getattr(module, "value", module).weight.data = weight.clone()

    network.encoder.layer[0].attention.self.get_submodule(hooked).register_forward_pre_hook(write)
    model = sl.load_model(network, letter_tokenizer(), precision=precision)
    before = sl.attention(model, TEXT).weights
    weight.zero_()
    assert abs(sl.attention(model, TEXT).weights - before).max() > 0.05


def pruned(layer):
    prune.l1_unstructured(layer, "weight", 0.5)


@pytest.mark.filterwarnings("ignore:.*no bf16 instructions")
@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
@pytest.mark.parametrize("change", [pruned, parametrizations.weight_norm])
def test_pruned_and_parametrized_layers_are_read_as_they_compute(change, precision):
    network = random_network("bert").bfloat16()
    change(network.encoder.layer[0].intermediate.dense)
    found = sl.attention(sl.load_model(network, letter_tokenizer(), precision=precision), TEXT)
    exact = sl.attention(sl.load_model(network.float(), letter_tokenizer()), TEXT)
    assert abs(found.weights - exact.weights).mean() < (1e-6 if precision == "fp32" else 0.01)


def test_a_changed_pruning_mask_is_seen():
    network = random_network("bert").bfloat16()
    pruned(query := network.encoder.layer[0].attention.self.query)
    model = sl.load_model(network, letter_tokenizer())
    query.weight_mask.zero_()
    first = sl.attention(model, TEXT).weights[0]
    np.testing.assert_allclose(first, 1 / first.shape[-1], atol=1e-6)
