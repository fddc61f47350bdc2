"""The fast kernels against the library's plain pass, also on processors that would not use them."""

import numpy as np
import pytest
import torch
from families import FAMILIES, letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.models import kernels

TEXT = "The old cat sat on it."

pytestmark = pytest.mark.skipif(not kernels.processor_has("avx2"), reason="oneDNN needs x86")


@pytest.fixture(autouse=True)
def as_with_avx512(monkeypatch):
    monkeypatch.setattr(kernels, "processor_has", lambda *_: True)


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


def test_packing_does_not_change_the_revision(tmp_path, monkeypatch):
    folder = saved(random_network("bert"), tmp_path)
    packed = sl.scan(folder, limit=2).signature
    monkeypatch.setattr(kernels, "processor_has", lambda *_: False)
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
        return self.intermediate_act_fn(states @ self.dense.weight.T + self.dense.bias)

    monkeypatch.setattr(type(network.encoder.layer[0].intermediate), "forward", by_its_weights)
    assert_as_the_library(sl.load_model(saved(network, tmp_path), device="cpu"), network)
