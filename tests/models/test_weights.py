import json
import shutil
import socket
import threading
from contextlib import suppress
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import huggingface_hub.hf_api
import numpy as np
import pytest
import torch
from families import letter_tokenizer, random_network
from mock_hub import NAME, MockHub
from safetensors.torch import load_file
from transformers import modeling_utils

import syntaxlens as sl
from syntaxlens.models.classifier import new_classifier
from syntaxlens.models.loading import checksums_of, revision_of
from syntaxlens.models.tokenizer import load_tokenizer


def save(folder, form, network=None):
    (network or random_network("bert")).save_pretrained(folder)
    letter_tokenizer().save_pretrained(folder)
    if form == "safetensors":
        return folder
    weights = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    if form == "sharded":
        places = {key: f"pytorch_model-{at % 2}.bin" for at, key in enumerate(weights)}
        for file in set(places.values()):
            torch.save({key: weights[key] for key in weights if places[key] == file}, folder / file)
        index = {"metadata": {}, "weight_map": places}
        (folder / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    elif form != "none":
        zipped = form != "before torch 1.6"
        torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    return folder


def attention(model):
    return sl.attention(model, "a cat sat").weights


@pytest.fixture(scope="module")
def expected():
    return attention(sl.load_model(random_network("bert"), letter_tokenizer()))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """With an empty cache. It stands in for the conversion service too; no other host is open."""
    hub, look_up = MockHub(), socket.getaddrinfo

    def convert(*_, **__):
        """As the library's own: it posts the name, and gives the weights of a pull request."""
        with suppress(HTTPError):
            build_opener(ProxyHandler({})).open(f"{hub.url}/convert", NAME.encode())
        proposed = random_network("bert", initializer_range=0.1)
        folder = save(tmp_path / "pull request", "safetensors", proposed)
        return str(folder / "model.safetensors"), "refs/pr/1", False

    def only_the_mock(host, port, *more, **named):
        assert (host, port) == ("127.0.0.1", hub.server_port)
        return look_up(host, port, *more, **named)

    monkeypatch.setattr("socket.getaddrinfo", only_the_mock)
    monkeypatch.setattr(modeling_utils, "auto_conversion", convert)
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("huggingface_hub.utils._http.time", SimpleNamespace(sleep=lambda _: None))
    for name, value in {
        "ENDPOINT": hub.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", hub.url)
    monkeypatch.setattr("transformers.utils.hub._hf_api", None)
    huggingface_hub.close_session()
    yield hub
    wait_for_conversions()
    huggingface_hub.close_session()
    hub.shutdown()
    hub.server_close()


def wait_for_conversions():
    for thread in threading.enumerate():
        if "conversion" in thread.name:
            thread.join()


@pytest.mark.parametrize("form", ["safetensors", "bin", "sharded"])
def test_the_hubs_weights_are_those_of_the_commit_and_never_converted(
    hub, form, expected, tmp_path
):
    commit = hub.publish(save(tmp_path / "model", form))
    model = sl.load_model(NAME)
    np.testing.assert_allclose(attention(model), expected, atol=1e-6)
    assert model._source.identity().revision == commit[:12]
    wait_for_conversions()
    assert [line for line in hub.requests if line.startswith("POST") or "refs" in line] == []
    hub.requests.clear()
    new_classifier(NAME, ["no", "yes"], 0, "cpu")
    wait_for_conversions()
    assert hub.requests == []


def test_a_mirrors_plain_404_means_no_such_file(hub, expected, tmp_path):
    hub.publish(save(tmp_path / "model", "bin"))
    hub.mirror = True
    np.testing.assert_allclose(attention(NAME), expected, atol=1e-6)


def test_no_kernel_is_fetched(hub, expected, tmp_path):
    config = save(tmp_path / "model", "safetensors") / "config.json"
    named = {"attn_implementation": "kernels-community/attention"}
    config.write_text(json.dumps(json.loads(config.read_text()) | named))
    hub.publish(config.parent)
    model = sl.load_model(config.parent)
    np.testing.assert_allclose(attention(model), expected, atol=1e-6)
    assert hub.requests == [] and not getattr(model._source.model, "use_kernels", False)


def test_a_model_without_weights_is_not_converted_either(hub, cli, tmp_path):
    hub.publish(save(tmp_path / "model", "none"))
    assert "neither model.safetensors nor pytorch_model.bin" in cli("scan", NAME).error
    assert "POST /convert" not in hub.requests


@pytest.mark.parametrize(
    ("form", "file"),
    [
        ("safetensors", "model.safetensors"),
        ("sharded", "pytorch_model-1.bin"),
        ("bin", "tokenizer.json"),
        ("bin", "tokenizer_config.json"),
    ],
)
def test_a_failed_download_is_called_that_and_can_be_tried_again(
    hub, form, file, expected, cli, tmp_path
):
    hub.publish(save(tmp_path / "model", form))
    hub.broken = {file}
    assert f"the download of {file} failed" in cli("scan", NAME).error
    hub.broken = set()
    np.testing.assert_allclose(attention(NAME), expected, atol=1e-6)


@pytest.mark.parametrize("file", ["vocab.json", "merges.txt", "added_tokens.json"])
def test_a_tokenizer_is_never_made_of_some_of_its_files(hub, file, tmp_path):
    folder = save(tmp_path / "model", "safetensors")
    (folder / "tokenizer.json").unlink()
    pieces = ["<|endoftext|>", "Ġ", "a", "c", "s", "t", "at"]
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "GPT2Tokenizer"}')
    (folder / "vocab.json").write_text(json.dumps({p: at for at, p in enumerate(pieces)}))
    (folder / "merges.txt").write_text("#version: 0.2\na t\n")
    (folder / "added_tokens.json").write_text('{"cs": 7}')
    hub.publish(folder)
    hub.broken = {file}
    for _ in range(2):  # the second time, the other files are in the cache
        with pytest.raises(sl.SyntaxlensError, match=f"the download of {file} failed"):
            load_tokenizer(NAME)
    hub.broken = set()
    assert load_tokenizer(NAME).tokenize("catcs") == ["c", "at", "cs"]


def test_a_cached_model_keeps_its_commit_until_it_is_refreshed(hub, expected, tmp_path):
    first = hub.publish(save(tmp_path / "first", "bin"))
    assert revision_of(NAME) == first[:12]  # which fetches the configuration alone
    other = random_network("bert", initializer_range=0.2)
    second = hub.publish(save(tmp_path / "second", "bin", other))
    np.testing.assert_allclose(attention(NAME), expected, atol=1e-6)
    assert revision_of(NAME) == first[:12]
    huggingface_hub.hf_hub_download(NAME, "config.json")  # as the guide says
    assert revision_of(NAME) == second[:12]
    np.testing.assert_allclose(attention(NAME), attention(tmp_path / "second"), atol=1e-6)


@pytest.mark.parametrize("form", ["bin", "sharded", "before torch 1.6"])
def test_a_folder_of_pickled_weights_is_known_by_them(form, tmp_path):
    folder = save(tmp_path / "model", form)
    before = revision_of(str(folder)), checksums_of(str(folder))
    assert before[0] == revision_of(str(save(tmp_path / "safe", "safetensors")))
    file = sorted(folder.glob("*.bin"))[-1]
    assert file in sl.load_model(folder)._source.paths
    torch.save({key: value + 1 for key, value in torch.load(file).items()}, file)
    assert revision_of(str(folder)) != before[0]
    assert checksums_of(str(folder)) != before[1]


def test_a_pickle_beside_safetensors_does_not_count(tmp_path):
    folder = save(tmp_path, "safetensors")
    before = checksums_of(str(folder))
    (folder / "pytorch_model.bin").write_text("not read")
    assert checksums_of(str(folder)) == before


def test_code_in_a_pickle_is_not_run(cli, tmp_path):
    folder = save(tmp_path, "bin")

    class Copies:
        def __reduce__(self):
            return shutil.copy, (str(folder / "config.json"), str(folder / "ran"))

    torch.save({"weight": Copies()}, folder / "pytorch_model.bin")
    assert "hold code, which is never run" in cli("scan", folder).error
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("form", "file"),
    [
        ("bin", "pytorch_model.bin"),
        ("before torch 1.6", "pytorch_model.bin"),
        ("sharded", "pytorch_model.bin.index.json"),
        ("safetensors", "model.safetensors"),
    ],
)
def test_damaged_weights(form, file, cli, tmp_path):
    path = save(tmp_path, form) / file
    whole = path.read_bytes()
    for content in (whole[: len(whole) // 2], b"", b"version https://git-lfs"):
        path.write_bytes(content)
        assert cli("scan", tmp_path).error.endswith("save the model again")
