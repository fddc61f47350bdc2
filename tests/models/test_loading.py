import shutil

import pytest
import torch
import transformers
from families import letter_tokenizer, random_network
from safetensors.torch import load_file, save_file

import syntaxlens as sl


@pytest.fixture
def folder(tmp_path):
    random_network("bert").save_pretrained(tmp_path / "model")
    letter_tokenizer().save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def revision(model):
    return sl.scan(model, limit=2).to_dict()["model"]["revision"]


def test_a_folder_is_known_by_its_weights_and_not_its_place(folder, tmp_path):
    moved = shutil.copytree(folder, tmp_path / "moved")
    assert revision(moved) == revision(folder)
    weights = load_file(folder / "model.safetensors")
    weights["encoder.layer.2.output.dense.bias"] += 1
    save_file(weights, moved / "model.safetensors")
    assert revision(moved) != revision(folder)


def test_a_checkpoint_in_bf16_with_a_task_head_is_read_in_fp32(folder):
    tuned = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    tuned.bfloat16().save_pretrained(folder)
    assert sl.load_model(folder)._source.model.dtype == torch.float32


def test_random_weights_are_seeded_and_in_the_signature(tiny, tiny_name):
    first, second = (sl.scan(sl.load_model(tiny_name, random_weights=True), limit=20) for _ in "12")
    assert first.results == second.results != sl.scan(tiny, limit=20).results
    assert "weights:random" in first.signature


def test_a_revision_can_be_named(tiny, tiny_name):
    assert revision(f"{tiny_name}@main") == revision(tiny)


def test_a_folder_without_its_tokenizer(folder, cli):
    for path in folder.glob("token*"):
        path.unlink()
    assert "no tokenizer files" in cli("scan", folder).error


def test_missing_weights_are_never_made_up(folder, cli):
    weights = load_file(folder / "model.safetensors")
    del weights["encoder.layer.1.attention.self.key.weight"]
    save_file(weights, folder / "model.safetensors")
    assert "lacks 1 of the model's weights" in cli("scan", folder).error


def test_a_models_own_code_is_not_run(folder, cli):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}'
    )
    assert "code of its own" in cli("scan", folder).error
    assert not (folder / "ran").exists()


def test_without_a_network_a_cached_model_loads_and_another_is_refused(
    tiny, tiny_name, cli, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert cli("scan", tiny_name, "--limit", 2, "--json").json["sentences"] == 2
    assert "not cached" in cli("scan", "nobody/no-such-model").error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["./no/such/folder"], "no such model folder"),
        (["~no-such-user/model"], "no such model folder"),
        (["."], "no config.json"),
        (["any", "--device", "abacus"], "cannot use the device"),
        (["any", "--device", "mps"], "use the CPU"),
        (["any", "--device", "mps:0"], "use the CPU"),
        (["any", "--precision", "fp4"], "unknown precision"),
    ],
)
def test_refusals(cli, arguments, message):
    assert message in cli("scan", *arguments).error


def test_mps_is_not_offered(cli):
    assert "cuda" in cli("scan", "--help").out
    assert "mps" not in cli("scan", "--help").out


def test_a_model_without_attention_over_text():
    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8
    )
    with pytest.raises(sl.SyntaxlensError, match="no self-attention over text"):
        sl.load_model(transformers.ViTModel(config), letter_tokenizer())


@pytest.mark.parametrize(("family", "positions"), [("bert", 40), ("roberta", 42)])
def test_the_longest_sentence_fits_and_one_more_piece_does_not(family, positions):
    model = sl.load_model(
        random_network(family, max_position_embeddings=positions), letter_tokenizer()
    )
    assert len(sl.attention(model, ["a"] * 38).pieces) == 40
    with pytest.raises(sl.SyntaxlensError, match="41 pieces and the model takes 40"):
        sl.attention(model, ["a"] * 39)
