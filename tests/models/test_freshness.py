"""No figure is stale or has the wrong revision, and a user's model object is left alone."""

import copy
import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers
from families import letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.models.classifier import trained_classifier

pytestmark = pytest.mark.filterwarnings("ignore:.*no bf16 instructions")


def scanned(model):
    found = sl.scan(model, method="closure", limit=20).to_dict()
    return found["model"]["revision"], found["results"]


def train(network):
    optimiser = torch.optim.AdamW(network.parameters(), lr=0.1, fused=True)
    network(torch.arange(4, 20)[None]).last_hidden_state[..., 0].sum().backward()
    optimiser.step()


def swap_columns(network):
    weights = network.encoder.layer[0].attention.self.query.weight
    weights.data.copy_(weights.data.flip(1))


def replace_a_module(network):
    network.encoder.layer[0].attention.self.key = torch.nn.Linear(32, 32, dtype=network.dtype)


def test_writing_over_a_loaded_models_file_does_not_change_the_model(tmp_path):
    for name, spread in (("model", 0.3), ("other", 0.6)):
        random_network("bert", initializer_range=spread).save_pretrained(tmp_path / name)
    letter_tokenizer().save_pretrained(tmp_path / "model")
    used, unused = (sl.load_model(tmp_path / "model", device="cpu") for _ in "12")
    before = scanned(used)
    shutil.copyfile(tmp_path / "other/model.safetensors", tmp_path / "model/model.safetensors")
    assert scanned(used) == scanned(unused) == before
    revision, results = scanned(tmp_path / "model")
    assert revision != before[0] and results != before[1]


@pytest.mark.parametrize("change", [train, swap_columns, replace_a_module])
@pytest.mark.parametrize(
    ("precision", "dtype"),
    [("fp32", torch.float32), ("bf16", torch.float32), ("fp32", torch.bfloat16)],
)
def test_a_model_object_is_read_as_it_is_now(precision, dtype, change):
    network = random_network("bert").to(dtype)
    model = sl.load_model(network, letter_tokenizer(), precision=precision)
    before = scanned(model)
    change(network)
    fresh = sl.load_model(network, letter_tokenizer(), precision=precision)
    assert (sl.attention(model, "a cat").weights == sl.attention(fresh, "a cat").weights).all()
    revision, results = scanned(model)
    assert (revision, results) == scanned(fresh)
    assert revision != before[0] and results != before[1]


def state_of(network):
    """Every module's attributes, with the number of entries in its tables of hooks."""
    return [
        {
            key: len(value) if isinstance(value, dict) else id(value)
            for key, value in vars(part).items()
        }
        for part in network.modules()
    ]


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5", "mpnet"])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_model_object_and_its_tokenizer_are_left_alone(family, precision):
    network, tokenizer = random_network(family).train(), letter_tokenizer()
    tokenizer.backend_tokenizer.enable_truncation(5)
    before = state_of(network), copy.deepcopy(vars(network.config))
    scanned(sl.load_model(network, tokenizer, precision=precision))
    assert (state_of(network), vars(network.config)) == before
    assert tokenizer.backend_tokenizer.truncation["max_length"] == 5
    torch.save(network, io.BytesIO())


def test_two_wrappers_of_one_object_in_two_threads():
    network, tokenizer = random_network("bert"), letter_tokenizer()
    network.set_attn_implementation("sdpa")
    expected = scanned(sl.load_model(network, tokenizer))
    with ThreadPoolExecutor(2) as threads:
        jobs = [
            threads.submit(lambda: scanned(sl.load_model(network, tokenizer))) for _ in range(8)
        ]
        while not all(job.done() for job in jobs):  # and its owner goes on using it
            network(torch.arange(4, 20)[None])
    assert [job.result() for job in jobs] == [expected] * 8
    assert network.config._attn_implementation == "sdpa"


def weights_of(model):
    return sl.attention(model, "a cat sat").weights


def test_the_owners_hooks_see_the_modules_that_they_know():
    network, seen = random_network("bert"), []
    names = {module: name for name, module in network.named_modules()}
    query = network.encoder.layer[0].attention.self.query
    model = sl.load_model(network, letter_tokenizer())
    plain = weights_of(model)

    def silence(module, _inputs, output):
        seen.append(names[module])
        return output * 0

    hook, before = query.register_forward_hook(silence), state_of(network)
    hooked = weights_of(model)[0]
    assert hooked == pytest.approx(1 / hooked.shape[-1])
    assert set(seen) == {names[query]} and state_of(network) == before
    hook.remove()
    assert (weights_of(model) == plain).all()


def test_a_hook_that_is_added_later_counts_in_any_precision():
    network = random_network("bert")
    model = sl.load_model(network, letter_tokenizer(), precision="bf16")
    network.embeddings.register_forward_hook(lambda _module, _inputs, output: output * 0)
    first = weights_of(model)[0]
    assert first == pytest.approx(1 / first.shape[-1], abs=1e-3)


def test_a_replaced_forward_is_read_or_refused():
    network = random_network("bert")
    plain = weights_of(sl.load_model(network, letter_tokenizer()))
    layer = network.encoder.layer[0]
    inner = layer.forward
    layer.forward = lambda *arguments, **named: inner(*arguments, **named)
    assert weights_of(sl.load_model(network, letter_tokenizer())) == pytest.approx(plain, abs=1e-5)
    with pytest.raises(sl.SyntaxlensError, match="forward was replaced"):
        sl.load_model(network, letter_tokenizer(), precision="bf16")


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_what_the_owner_hangs_on_a_model_need_not_be_copyable(precision, tmp_path):
    network = random_network("bert")
    expected = scanned(sl.load_model(network, letter_tokenizer(), precision=precision))
    network.activations = [network(torch.arange(4, 20)[None]).last_hidden_state]
    with (tmp_path / "log").open("w") as network.log:
        assert scanned(sl.load_model(network, letter_tokenizer(), precision=precision)) == expected


def test_a_model_of_mixed_types_is_read_in_float32():
    network = random_network("bert")
    network.encoder.layer[1].bfloat16()
    found = scanned(sl.load_model(network, letter_tokenizer()))
    assert found == scanned(sl.load_model(network.float(), letter_tokenizer()))


def test_a_layer_that_was_dropped_is_not_read():
    network = random_network("bert")
    model = sl.load_model(network, letter_tokenizer())
    del network.encoder.layer[-1]
    assert len(weights_of(model)) == model.layers - 1


def test_a_tokenizer_that_is_given_with_a_name_is_left_alone(tiny_name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_name)
    tokenizer.backend_tokenizer.enable_truncation(5)
    scanned(sl.load_model(tiny_name, tokenizer))
    assert tokenizer.backend_tokenizer.truncation["max_length"] == 5


def test_a_classifier_without_a_padding_token_has_the_revision_of_its_scan(tmp_path):
    config = random_network("gpt2").config
    config.pad_token_id = None
    network = transformers.AutoModelForSequenceClassification.from_config(config)
    network.save_pretrained(tmp_path)
    letter_tokenizer().save_pretrained(tmp_path)
    assert trained_classifier(str(tmp_path), "cpu").identity().revision == scanned(tmp_path)[0]
