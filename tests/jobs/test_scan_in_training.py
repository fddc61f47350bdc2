"""The guide's callback in a real `Trainer`, and scans that are saved afterwards."""

import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from families import letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.server.explorer import SAVED, Explorer, State

pytestmark = pytest.mark.usefixtures("blank_figures")

GUIDE = Path(__file__).parents[2] / "docs/guide/training.md"


def classifier():
    config = random_network("bert").config
    return transformers.BertForSequenceClassification(config)


def trainer_in(folder):
    rows = [{"input_ids": [2, 4 + n, 9, 3], "labels": n % 2} for n in range(8)]
    steps = {"max_steps": 4, "eval_strategy": "steps", "eval_steps": 2, "logging_steps": 2}
    quiet = {"save_strategy": "no", "report_to": [], "disable_tqdm": True, "use_cpu": True}
    learning = {"per_device_train_batch_size": 2, "learning_rate": 0.05}
    arguments = transformers.TrainingArguments(str(folder), **steps, **quiet, **learning)
    return transformers.Trainer(classifier(), arguments, train_dataset=rows, eval_dataset=rows)


def test_the_guides_callback_logs_and_leaves_the_training_as_it_was(cli, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    exec(next(block for block in blocks if "TrainerCallback" in block), defined := {})
    gold = sl.read_treebank()
    plain = trainer_in(tmp_path)
    plain.train()
    trainer = trainer_in(tmp_path)
    few = replace(gold, sentences=gold.sentences[:6])
    trainer.add_callback(callback := defined["LogSyntax"](trainer, letter_tokenizer(), few))
    trainer.train()

    for ours, theirs in zip(trainer.model.parameters(), plain.model.parameters(), strict=True):
        assert torch.equal(ours, theirs)
    history = trainer.state.log_history
    assert [row["step"] for row in history if "loss" in row] == [2, 4]
    early, late = (row for row in history if "syntax/sentence_f1" in row)
    assert (early["step"], late["step"], early.keys()) == (2, 4, late.keys())
    assert early["syntax/layer_2/sentence_f1"] != late["syntax/layer_2/sentence_f1"]
    assert late.items() >= sl.scan(callback.model, few).to_flat_dict().items()

    for step, scan in callback.scans.items():
        scan.save(tmp_path / f"step-{step}")
    opened = sl.load_run(tmp_path / "step-2")
    assert opened.to_dict() == callback.scans[2].to_dict()
    folders = tmp_path / "step-4", tmp_path / "step-2"
    as_given = sl.compare(*folders).to_dict()
    for run, step in zip([as_given["base"], *as_given["runs"]], (4, 2), strict=True):
        assert run["step"] is None
        assert run["name"].endswith(f"({callback.scans[step]._run.plan.model.revision[:7]})")
    assert "add --by-step" in cli("compare", *folders).out
    assert "--by-step" not in cli("compare", *folders, "--by-step").out
    assert "holds no step" in cli("compare", folders[0], tmp_path / "end", "--by-step").error
    assert "leave those out" in cli("compare", *folders, "--by-step", "--steps", "1,2").error
    with pytest.raises(sl.SyntaxlensError, match="needs folders"):
        sl.compare(opened, opened, by_step=True)
    compared = sl.compare(*folders, by_step=True, out=tmp_path / "curve")
    shown = [compared.to_dict()["base"], *compared.to_dict()["runs"]]
    assert [(run["name"], run["step"]) for run in shown] == [("step-2", 2), ("step-4", 4)]
    assert (tmp_path / "curve/figures/steps.svg").exists()
    assert "against gold" in Explorer([], {"a": opened}).panel(
        State(run=0, sentence=0, method=SAVED)
    )


def test_a_scan_leaves_the_mode_the_gradients_and_the_generators():
    network = classifier().train()
    network(torch.tensor([[2, 5, 3]]), labels=torch.tensor([1])).loss.backward()

    def state():
        gradients = [weights.grad.tolist() for weights in network.parameters()]
        drawn = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
        return [module.training for module in network.modules()], gradients, drawn

    before = state()
    model = sl.load_model(network, letter_tokenizer())
    first, second = (sl.scan(model, signal="hidden", limit=3).to_flat_dict() for _ in range(2))
    assert first == second  # so there was no dropout
    assert state() == before


def test_the_flat_figures_are_those_of_the_json(tiny):
    scan = sl.scan(tiny, limit=25)
    flat, found = scan.to_flat_dict(prefix=""), scan.to_dict()
    assert all(
        type(value) is float and re.fullmatch(r"[\w./-]+", key) for key, value in flat.items()
    )
    assert flat["sentence_f1"] == found["verdict"]["score"]["value"]
    assert flat["sentence_f1_without_bias"] == found["verdict_without_bias"]["score"]["value"]
    assert flat["sentence_f1_over_baseline"] == found["verdict"]["difference"]["value"]
    assert flat["label_recall.NP"] == found["verdict"]["labels"]["NP"]["score"]["value"]
    assert (flat["best_layer"], flat["best_head"]) == (scan.best["layer"], scan.best["head"])
    layer_mean = np.mean([result["sentence_f1"] for result in scan.results[2:]])
    assert flat["layer_1/sentence_f1"] == pytest.approx(layer_mean, abs=1e-3)
    assert flat["baseline/right"] == scan.baselines["right"]["sentence_f1"]


def test_saving_replaces_a_run_only_on_request_and_no_other_file(tiny, tmp_path):
    first, second = sl.scan(tiny, limit=2), sl.scan(tiny, limit=3)
    run = tmp_path / "run"
    first.save(run)
    (run / "notes.txt").write_text("mine")
    for scan in (first, second):
        with pytest.raises(sl.SyntaxlensError, match="pass overwrite=True"):
            scan.save(run)
    with pytest.raises(sl.SyntaxlensError, match="in this folder already"):
        sl.load_run(run).save(run, overwrite=True)
    second.save(run, overwrite=True)
    assert sl.load_run(run).results == second.results
    assert (run / "notes.txt").read_text() == "mine"

    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(sl.SyntaxlensError, match="did not write"):
        first.save(tmp_path, overwrite=True)
