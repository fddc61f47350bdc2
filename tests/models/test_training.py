import resource
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from task_data import random_model, toy_rows
from watching import slow_steps

import syntaxlens as sl
from syntaxlens.models import training

pytestmark = pytest.mark.filterwarnings("ignore:.*no better than the majority baseline")

DATA = {"train": toy_rows(64), "dev": toy_rows(20, seed=1)}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return random_model(tmp_path_factory.mktemp("base"), initializer_range=0.05)


def tune(base, out, **options):
    choices = {"data": DATA, "epochs": 2, "batch_size": 8, "learning_rate": 3e-3, "device": "cpu"}
    return sl.finetune(base, "custom", out=out, **choices | options)


def test_each_epoch_has_every_example_once_and_little_padding():
    lengths = np.random.default_rng(0).integers(10, 100, size=2000)
    batches = training.schedule(lengths.tolist(), 16, 2.4, seed=0)
    assert len(batches) == 300
    for epoch in (batches[:125], batches[125:250]):
        assert sorted(index for batch in epoch for index in batch) == list(range(2000))
    assert batches[:125] != batches[125:250]
    padded = sum(lengths[batch].max() * len(batch) for batch in batches[:125])
    assert padded < 1.04 * lengths.sum()


def test_a_killed_run_goes_on_to_the_same_weights(base, tmp_path, monkeypatch):
    tune(base, tmp_path / "whole")
    kill = slow_steps(monkeypatch, killed_at=12)  # in the second epoch
    with pytest.raises(KeyboardInterrupt):
        tune(base, tmp_path / "killed", progress=kill)
    cut_short = tmp_path / "killed/.finetune-scratch/checkpoints/checkpoint-12"
    cut_short.mkdir(parents=True)
    (cut_short / "trainer_state.json").write_text('{"global_step": 12}')

    steps, loads, load = [], [], torch.load
    monkeypatch.setattr(torch, "load", lambda *a, **k: loads.append(k) or load(*a, **k))
    tune(base, tmp_path / "killed", progress=lambda _label, step, _steps: steps.append(step))
    assert steps == [12, 13, 14, 15, 16]
    assert loads and all(options["weights_only"] for options in loads)

    whole, resumed = (load_file(tmp_path / n / "model.safetensors") for n in ("whole", "killed"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    left = {path.suffix for path in (tmp_path / "killed").rglob("[!.]*")}
    assert left == {".json", ".safetensors"}


def test_the_seed_changes_the_weights(base, tmp_path):
    weights = [
        load_file(
            tune(base, tmp_path / str(seed), seed=seed, epochs=0.5).path / "model.safetensors"
        )
        for seed in (0, np.int64(1))
    ]
    assert not torch.equal(weights[0]["classifier.weight"], weights[1]["classifier.weight"])


@pytest.mark.filterwarnings("ignore:.*also in the training data")
def test_plain_transformers_predicts_numbers_in_the_labels_own_unit(base, tmp_path):
    import transformers

    prices = {"pos": 9000.5, "neg": 7000.5}
    rows = [row | {"label": prices[row["label"]]} for row in toy_rows(64)]
    tuned = tune(base, tmp_path, data={"train": rows, "dev": rows}, epochs=8, snapshots=2)
    assert tuned.metrics["pearson"] > 95
    for folder in (tmp_path, tmp_path / "snapshots/step-64"):
        network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        inputs = tokenizer(["good cats run here", "bad cats run here"], return_tensors="pt")
        assert network(**inputs).logits[:, 0].tolist() == pytest.approx([9000, 7000], abs=300)


@pytest.fixture(scope="module")
def killed(base, tmp_path_factory):
    """The folder of a run of 16 steps, with a checkpoint of step 13."""
    out = tmp_path_factory.mktemp("killed")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        tune(base, out, progress=slow_steps(patch, killed_at=14))
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@contextmanager
def no_file_over(size):
    """Writing past it fails as on a full disk, also in the libraries' compiled code."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.parametrize(("room", "checkpoints"), [(0.5, False), (0.5, True), (1.2, True)])
def test_a_full_disk_costs_no_checkpoint(base, killed, tmp_path, monkeypatch, room, checkpoints):
    """room: in models. With 1.2 the weights fit, and the optimiser's state does not."""
    out = shutil.copytree(killed, tmp_path / "out")
    before, size = contents(out), next(out.rglob("model.safetensors")).stat().st_size
    progress = slow_steps(monkeypatch, killed_at=None) if checkpoints else None
    refusal = pytest.raises(sl.SyntaxlensError, match=r"out: cannot save .*disk is full")
    with refusal, no_file_over(int(room * size)):
        tune(base, out, progress=progress)
    assert contents(out) == before


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("model.safetensors", lambda whole: whole[:-100]),
        ("model.safetensors", lambda whole: whole[:-1000] + bytes(1000)),
        ("optimizer.pt", lambda whole: whole[:50_000] + b"damage" + whole[50_006:]),
        ("rng_state.pth", lambda whole: b""),
        ("trainer_state.json", lambda whole: whole[:20]),
        ("trainer_state.json", lambda whole: b"[]"),
    ],
)
def test_a_damaged_checkpoint_is_refused_and_kept(base, killed, tmp_path, name, damage):
    out = shutil.copytree(killed, tmp_path / "out")
    path = out / "checkpoints/checkpoint-13" / name
    path.write_bytes(damage(path.read_bytes()))
    before = contents(out)
    with pytest.raises(sl.SyntaxlensError, match=r"checkpoint.*restore it, or add --overwrite"):
        tune(base, out)
    assert contents(out) == before


def test_a_checkpoint_that_lacks_a_file_is_not_resumed(base, killed, tmp_path):
    out = shutil.copytree(killed, tmp_path / "out")
    (out / "checkpoints/checkpoint-13/optimizer.pt").unlink()
    steps = []
    with pytest.warns(sl.SyntaxlensWarning, match="checkpoint-13 lacks files"):
        tune(base, out, progress=lambda _label, step, _steps: steps.append(step))
    assert len(steps) == 16


def test_a_damaged_model_is_no_success(base, tmp_path):
    options = {"epochs": 0.25, "snapshots": 1}
    tune(base, tmp_path, **options)
    for name, damage in [
        ("tokenizer.json", lambda whole: b""),
        ("snapshots/step-2/model.safetensors", lambda whole: whole[:-1]),
        ("model.safetensors", lambda whole: whole[:-1000] + bytes(1000)),
        ("model.safetensors", lambda whole: whole[:1000]),
    ]:
        whole = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(damage(whole))
        with pytest.raises(sl.SyntaxlensError, match=r"damaged.*add --overwrite"):
            tune(base, tmp_path, **options)
        (tmp_path / name).write_bytes(whole)
    (tmp_path / name).write_bytes(b"")
    tune(base, tmp_path, overwrite=True, **options)
    assert (tmp_path / name).read_bytes() == whole
