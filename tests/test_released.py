"""Folders that the first release wrote open whole, and its interrupted jobs go on."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from released import COMMANDS, JOBS, assert_same
from safetensors.torch import load_file

import syntaxlens as sl


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(JOBS, tmp_path / "jobs"))


def printed(name):
    return json.loads((JOBS / "printed" / f"{name}.json").read_text())


def assert_same_figures(now, then):
    """A finding's words are free, but it keeps each score, which that release gave to a tenth."""
    scores = [f"{float(score):.1f}" for score in re.findall(r"\d+\.\d\d", now)]
    given = re.findall(r"\d+\.\d", then)
    assert len(given) >= 5 and set(given) <= set(scores)
    assert re.search(r"on \d+ dev examples", then)[0] in now


def written(folder, pattern):
    found = {path: path.stat().st_mtime_ns for path in Path(folder).rglob(pattern)}
    assert found
    return found


@pytest.mark.parametrize("name", ["scan-base", "scan-tuned"])
def test_a_run_of_a_model_folder_opens_whole(name):
    assert_same(sl.load_run(name).to_dict(), printed(name))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_finished_job_gives_its_results_and_keeps_its_files(name, cli):
    work = written(".", "*.safetensors") | written(".", "*.npz")
    files = set(Path(name).rglob("*"))
    found = cli(*COMMANDS[name], "--out", name, "--json").json
    # That release's `ablate` gave a model folder another revision than its `scan` did.
    reworded = ["finding"] if name.startswith("ablate") else []
    assert_same(found, printed(name), but=["state", "revision", *reworded])
    for key in reworded:
        assert_same_figures(found[key], printed(name)[key])
    if name == "study":
        assert {step["state"] for step in found["steps"]} == {"done"}
    assert written(".", "*.safetensors") | written(".", "*.npz") == work
    assert files <= set(Path(name).rglob("*"))


def test_a_probe_recipe_opens_whole_and_gives_the_same_trees(cli):
    assert sl.load_recipe("probe.json").to_dict() == printed("fit")
    outcome = cli("scan", "base", "gold.mrg", "--recipe", "probe.json", "--json")
    assert_same(outcome.json, printed("scan-probe"))
    assert "other weights" not in outcome.err


@pytest.mark.usefixtures("blank_figures")
def test_an_interrupted_scan_goes_on(cli):
    first = written("scan-interrupted", "*.npz")
    found = cli("scan", "base", "gold.mrg", "--out", "scan-interrupted", "--json").json
    assert_same(found, printed("scan-whole"))
    assert first.items() < written("scan-interrupted", "*.npz").items()
    assert sl.load_run("scan-interrupted").to_dict() == found


def test_an_interrupted_finetuning_goes_on():
    steps = []
    choices = {"epochs": 4, "batch_size": 8, "learning_rate": 2e-2, "max_length": 16}
    tuned = sl.finetune(
        "base",
        "custom",
        data="toy",
        out="finetune-interrupted",
        snapshots=1,
        device="cpu",
        progress=lambda _label, step, _steps: steps.append(step),
        **choices,
    )
    assert steps == list(range(15, 25))
    assert_same(tuned.to_dict(), printed("finetune"), but=["out", "seconds", "revision"])
    ours, theirs = (
        load_file(Path(folder, "model.safetensors"))["classifier.weight"]
        for folder in (tuned, "finetune")
    )
    assert torch.allclose(ours, theirs, atol=1e-3)
    assert not (tuned.path / "checkpoints").exists()


@pytest.mark.usefixtures("blank_figures")
def test_an_interrupted_ablation_goes_on():
    passes = []
    found = sl.ablate(
        "finetune",
        "custom",
        data="toy",
        ranking="scan-base",
        random=2,
        out="ablate-interrupted",
        progress=lambda _label, done, _total: passes.append(done),
    )
    assert len(passes) == 2 * 4  # two of the three values of k were left
    assert_same(
        json.loads(json.dumps(found.to_dict())), printed("ablate"), but=["revision", "finding"]
    )
    assert_same_figures(found.to_dict()["finding"], printed("ablate")["finding"])


@pytest.mark.usefixtures("blank_figures")
def test_an_interrupted_study_goes_on(cli):
    shutil.rmtree("study")
    Path("study-interrupted").rename("study")
    work = written("study", "*.safetensors") | written("study", "*.npz")
    found = cli(*COMMANDS["study"], "--out", "study", "--json").json
    assert [step["state"] for step in found["steps"]] == ["done"] * 3 + ["to do"]
    moved = ["name", "model", "signatures"]  # these hold the folder's first name
    assert_same(found, printed("study"), but=["state", "seconds", "revision", *moved])
    assert written("study", "*.safetensors") | written("study", "*.npz") == work
