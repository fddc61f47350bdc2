"""Scans on a GPU against the processor's. They need no download."""

import numpy as np
import pytest
import torch
from families import FAMILIES, letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.methods.table import METHODS
from syntaxlens.trees import VIEWS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def on_both(family="bert", **changes):
    network = random_network(family, **changes)
    return [sl.load_model(network, letter_tokenizer(), device=name) for name in ("cuda", "cpu")]


def scores(scan):
    return [result[scan.to_dict()["metric"]] for result in scan.results]


@pytest.mark.parametrize("family", FAMILIES)
def test_attention(family):
    gpu, cpu = (sl.attention(model, "The old cat sat on it.").weights for model in on_both(family))
    np.testing.assert_allclose(gpu, cpu, atol=1e-4)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("method", METHODS)
def test_scan(method, view, conllu_file):
    gold = conllu_file if METHODS[method].kind == "dependency" else None
    gpu, cpu = (sl.scan(m, gold, method=method, view=view, batch_size=700) for m in on_both())
    assert scores(gpu) == pytest.approx(scores(cpu), abs=0.3)


@pytest.mark.filterwarnings("ignore:.*(hardly agree|hardly tells|few to train)")
@pytest.mark.parametrize("strategy", ["greedy", "probe", "label-free", "self-trained"])
def test_a_recipe_fitted_on_the_gpu_builds_the_same_trees_on_both(strategy):
    gpu, cpu = on_both()
    recipe = sl.fit(gpu, sl.read_treebank(), strategy=strategy)
    text = "The keys to the cabinet are here. We think that it will rain, but they do not."
    assert len({sl.parse(model, text, recipe=recipe).to_brackets() for model in (gpu, cpu)}) == 1


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5", "mpnet"])
@pytest.mark.parametrize("kind", ["constituency", "dependency"])
def test_a_parser_fitted_on_the_gpu_is_as_sure_on_both(family, kind, conllu_file, monkeypatch):
    monkeypatch.setattr("syntaxlens.recipes.parser.training.MOST_EPOCHS", 3)
    gpu, cpu = on_both(family)
    conllu_file.write_text(conllu_file.read_text() * 6)
    gold = conllu_file if kind == "dependency" else None
    first = sl.fit(gpu, gold, strategy="parser", limit=12)
    recipe = sl.fit(gpu, gold, strategy="parser", limit=12, from_recipe=first)
    text = "The keys to the cabinet are here.\nWe think that it will rain, but they do not.\nYes"
    for both in zip(*(sl.parse(model, text, recipe=recipe) for model in (gpu, cpu)), strict=True):
        charts = (tree._sentences[0].confidence.chart for tree in both)
        np.testing.assert_allclose(*charts, atol=0.01)  # cuDNN may round to TF32


def test_bf16_is_close():
    model = sl.load_model(
        random_network("bert"), letter_tokenizer(), device="cuda", precision="bf16"
    )
    exact, lower = (sl.attention(m, "The old cat sat.").weights for m in (on_both()[0], model))
    assert 0 < abs(exact - lower).mean() < 0.01


def test_a_gpu_that_runs_out_of_memory_goes_on_with_smaller_batches():
    gpu, _ = on_both(intermediate_size=32768, initializer_range=0.05)
    expected = scores(sl.scan(gpu))
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats()["num_ooms"]
    room = torch.cuda.memory_reserved() + 300 * 2**20
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        assert scores(sl.scan(gpu)) == pytest.approx(expected, abs=0.3)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures


@pytest.mark.filterwarnings("ignore:.*no bf16 instructions")
@pytest.mark.parametrize("gpus", [1, 2])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.02)])
def test_a_folder_loads_straight_onto_the_gpus(gpus, precision, tolerance, tmp_path, monkeypatch):
    if torch.cuda.device_count() < gpus:
        pytest.skip("one GPU only")
    random_network("llama").bfloat16().save_pretrained(tmp_path)
    letter_tokenizer().save_pretrained(tmp_path)
    monkeypatch.setattr("syntaxlens.models.weights._needs_several", lambda *_: gpus > 1)
    gpu, cpu = sl.load_model(tmp_path, precision=precision), sl.load_model(tmp_path, device="cpu")
    assert len({weights.device for weights in gpu._source.model.parameters()}) >= gpus
    found, exact = (sl.attention(model, "The old cat sat.").weights for model in (gpu, cpu))
    assert abs(found - exact).mean() < tolerance
