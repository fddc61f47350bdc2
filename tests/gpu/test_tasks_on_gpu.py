"""Fine-tuning and masking on a GPU, against the processor's results."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from task_data import random_model, toy_rows
from watching import slow_steps

import syntaxlens as sl
from syntaxlens.models.classifier import batches_of, encode, logits_of, trained_classifier

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

DATA = {"train": toy_rows(128), "dev": toy_rows(40, seed=1)}


def test_training_is_mixed_precision_on_the_gpu_and_goes_on_after_a_kill(tmp_path, monkeypatch):
    base = random_model(tmp_path / "base", initializer_range=0.05)
    options = {"data": DATA, "out": tmp_path / "out", "batch_size": 8, "learning_rate": 3e-3}
    seen, kill = set(), slow_steps(monkeypatch, killed_at=20)

    def watch(module, _inputs, output):
        if isinstance(module, torch.nn.Linear) and module.training:
            seen.add((output.device.type, output.element_size()))

    with torch.nn.modules.module.register_module_forward_hook(watch):
        with pytest.raises(KeyboardInterrupt):
            sl.finetune(base, "custom", progress=kill, **options)
        steps = []
        tuned = sl.finetune(base, "custom", progress=lambda *at: steps.append(at[1]), **options)
    assert seen == {("cuda", 2)}
    assert steps == list(range(20, 49))
    assert tuned.metrics["accuracy"] >= 95
    saved = load_file(tuned.path / "model.safetensors").values()
    assert {weights.dtype for weights in saved} == {torch.float32}
    for device in ("cuda", "cpu"):
        assert sl.ablate(tuned, "custom", data=DATA, device=device).metrics == tuned.metrics


@pytest.mark.filterwarnings("ignore:.*no better than the majority baseline")
def test_the_processor_can_be_asked_for_beside_a_gpu(tmp_path):
    base = random_model(tmp_path / "base")
    for number, device in enumerate(("cpu", "cuda", "cpu")):
        out = tmp_path / str(number)
        tuned = sl.finetune(base, "custom", data=DATA, out=out, epochs=1, device=device)
        assert tuned.to_dict()["device"] == device


@pytest.mark.parametrize("family", ["bert", "mpnet"])
def test_masking_on_the_gpu_equals_the_processors(tmp_path, family):
    model = random_model(tmp_path, family)
    masked = np.random.default_rng(0).random((3, 4)) < 0.5
    logits = {}
    for device in ("cpu", "cuda"):
        classifier = trained_classifier(model, device)
        encoded, _ = encode(classifier, [(row["text"],) for row in DATA["dev"]], 128)
        batches = batches_of(classifier, encoded)
        assert batches[0].inputs["input_ids"].device.type == device
        logits[device] = logits_of(classifier, batches, masked)
    np.testing.assert_allclose(logits["cuda"], logits["cpu"], atol=1e-4)
    assert np.abs(logits_of(classifier, batches) - logits["cuda"]).max() > 1e-2
