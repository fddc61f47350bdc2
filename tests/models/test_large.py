"""What lets a large model load: weights that stay in 16 bits, and several devices."""

import accelerate
import numpy as np
import pytest
import torch
import transformers
from families import FAMILIES, letter_tokenizer, random_network
from safetensors.torch import load_file, save_file

import syntaxlens as sl
from syntaxlens.models import loading, weights
from syntaxlens.models.kernels import processor_has
from syntaxlens.models.loading import load_network, revision_of
from syntaxlens.models.network import Network
from syntaxlens.reading.model import Model

TEXT = "The old cat sat on it."

pytestmark = pytest.mark.filterwarnings("ignore:.*no bf16 instructions")


def saved(network, folder):
    network.save_pretrained(folder)
    letter_tokenizer().save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("family", "dtype", "precision"),
    [
        *((family, torch.bfloat16, "bf16") for family in FAMILIES),
        ("llama", torch.float16, "bf16"),
        ("t5", torch.float16, "bf16"),
        ("llama", torch.bfloat16, "int8"),
    ],
)
def test_16_bits_give_what_the_same_weights_give_in_32(family, dtype, precision, tmp_path):
    if precision == "int8" and not processor_has("avx2"):
        pytest.skip("int8 needs AVX2")
    network = random_network(family, vocab_size=10_000).to(dtype)
    folders = saved(network, tmp_path / "half"), saved(network.float(), tmp_path / "full")
    half, full = (sl.load_model(name, device="cpu", precision=precision) for name in folders)
    assert half._source.route == full._source.route == FAMILIES[family][1]
    assert half._source.identity().revision == revision_of(folders[1])
    np.testing.assert_array_equal(*(sl.attention(model, TEXT).weights for model in (half, full)))


@pytest.mark.parametrize("precision", ["bf16", "int8"])
@pytest.mark.parametrize(
    ("family", "like"), [("m2m_100", "bart"), ("xglm", "bert"), ("gemma3_text", "gemma2")]
)
def test_scales_and_sinusoids_are_not_rounded(family, like, precision, tmp_path, monkeypatch):
    if precision == "int8" and not processor_has("avx2"):
        pytest.skip("int8 needs AVX2")
    monkeypatch.setitem(FAMILIES, family, FAMILIES[like])
    network = random_network(family, vocab_size=10_000, scale_embedding=True).bfloat16()
    folders = saved(network, tmp_path / "half"), saved(network.float(), tmp_path / "full")
    half, full = (sl.load_model(name, device="cpu", precision=precision) for name in folders)
    assert half._source.model.embed_tokens.weight.dtype == torch.bfloat16
    np.testing.assert_array_equal(*(sl.attention(model, TEXT).weights for model in (half, full)))


@pytest.mark.skipif(not processor_has("avx2"), reason="int8 needs AVX2")
def test_a_layer_that_int8_leaves_out_is_in_fp32(tmp_path, monkeypatch):
    def by_its_weights(self, states):
        return states @ self.up_proj.weight.T @ self.down_proj.weight.T

    network = random_network("llama").bfloat16()
    monkeypatch.setattr(type(network.layers[0].mlp), "forward", by_its_weights)
    model = sl.load_model(saved(network, tmp_path), precision="int8")
    assert np.isfinite(sl.attention(model, TEXT).weights).all()


@pytest.mark.parametrize("file", ["model.safetensors", "pytorch_model.bin"])
def test_a_checkpoint_in_16_bits_is_never_held_in_32(file, tmp_path):
    folder = saved(random_network("llama", vocab_size=10_000).bfloat16(), tmp_path)
    tensors = {key: item.clone() for key, item in load_file(tmp_path / "model.safetensors").items()}
    tensors["layers.0.self_attn.rotary_emb.inv_freq"] = torch.ones(4)
    (tmp_path / "model.safetensors").unlink()
    (torch.save if file.endswith(".bin") else save_file)(tensors, tmp_path / file)
    loaded = load_network(folder, device="cpu", precision="bf16")
    matrices = [weights for weights in loaded.model.parameters() if weights.ndim == 2]
    assert {weights.dtype for weights in matrices} == {torch.bfloat16}


def test_a_checkpoint_of_mixed_types_is_not_rounded(tmp_path):
    network = random_network("llama").bfloat16()
    torch.nn.init.normal_(network.layers[0].input_layernorm.float().weight, mean=1)
    torch.nn.init.normal_(network.layers[0].self_attn.q_proj.float().weight)
    folder = saved(network, tmp_path)
    loaded = load_network(folder, device="cpu", precision="bf16").prepare()
    assert loaded.identity().revision == revision_of(folder)


def test_a_model_with_the_hooks_that_move_data_between_devices():
    network = random_network("llama")
    expected = sl.attention(sl.load_model(network, letter_tokenizer()), TEXT).weights
    places = dict.fromkeys(dict(network.named_children()), "cpu")
    spread = Network(
        accelerate.dispatch_model(network, places, force_hooks=True), letter_tokenizer(), ""
    )
    spread.parallel = False
    np.testing.assert_allclose(
        sl.attention(Model(spread.prepare()), TEXT).weights, expected, atol=1e-4
    )
    assert spread.route == "packed"


@pytest.mark.parametrize(
    ("device", "gpus", "free", "place"),
    [
        ("cuda", 2, 1e9, "cuda"),
        ("cuda", 2, 1e4, "auto"),
        ("cuda:1", 2, 1e4, "cuda:1"),
        ("cuda", 1, 1e4, "cuda"),
    ],
)
def test_several_gpus_are_asked_for_only_if_needed(
    device, gpus, free, place, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, free))
    folder = saved(random_network("llama"), tmp_path)
    asked = weights.read_weights(folder, lambda _, **how: how, torch.device(device))
    assert str(asked["device_map"]) == place
    assert asked["weights_only"] is True


@pytest.mark.parametrize(
    ("dtype", "half", "advice"),
    [
        (torch.bfloat16, False, "--precision bf16 or --device cpu"),
        (torch.bfloat16, True, "--device cpu"),
        (torch.float32, False, "--device cpu"),
    ],
)
def test_a_model_that_would_spill_off_the_gpus_is_refused(dtype, half, advice, tmp_path):
    def spilling(folder, **_):
        model = transformers.AutoModel.from_pretrained(folder)
        model.hf_device_map = {"embed_tokens": 0, "layers": "cpu"}
        return model

    folder = saved(random_network("llama").to(dtype), tmp_path)
    with pytest.raises(sl.SyntaxlensError, match=f"does not fit on cuda; use {advice}"):
        weights.read_weights(folder, spilling, torch.device("cuda"), half)


@pytest.mark.parametrize(("family", "task_head"), [("bart", None), ("bert", "classifier")])
def test_a_decoder_and_a_new_head_are_made_on_the_cpu(family, task_head, tmp_path, monkeypatch):
    def read_on_cpu(name, load, device, **options):
        assert device.type == "cpu"
        return weights.read_weights(name, load, device, **options)

    monkeypatch.setattr(loading, "device_for", lambda *_: torch.device("meta"))  # for a GPU
    monkeypatch.setattr(loading, "read_weights", read_on_cpu)
    model = load_network(saved(random_network(family), tmp_path), task_head=task_head).model
    assert all(weights.is_meta for weights in model.parameters())


@pytest.mark.parametrize("random_weights", [False, True])
def test_the_device_that_is_asked_for_beats_torchs_default(random_weights, tmp_path):
    folder = saved(random_network("llama"), tmp_path)
    with torch.device("meta"):
        model = load_network(folder, device="cpu", random_weights=random_weights).model
    assert {tensor.device.type for tensor in (*model.parameters(), *model.buffers())} == {"cpu"}
