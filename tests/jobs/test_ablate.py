import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from scipy.stats import spearmanr
from task_data import random_model, toy_rows, write_rows

import syntaxlens as sl
from syntaxlens.jobs.ablate.report import report_of

NLI = ["contradiction", "neutral", "entailment"]
ROWS = [{"sentence1": row["text"], "sentence2": row["text"][5:]} for row in toy_rows(40)]


def outputs(folder, masked=()):
    """By plain transformers, with heads removed from the weights themselves."""
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    for layer, head in masked:
        projection = network.bert.encoder.layer[layer].attention.output.dense
        projection.weight.data[:, 8 * head : 8 * head + 8] = 0
    inputs = tokenizer([tuple(row.values()) for row in ROWS], padding=True, return_tensors="pt")
    with torch.no_grad():
        return network(**inputs).logits.numpy()


@pytest.fixture(scope="module")
def rater(tmp_path_factory):
    """A model of one output, scores for it to give, and a scan of it."""
    folder = tmp_path_factory.mktemp("rater")
    model = random_model(folder / "model", labels=["score"])
    gold = outputs(model)[:, 0].argsort().argsort() / 8
    rows = [row | {"score": score} for row, score in zip(ROWS, gold, strict=True)]
    with pytest.warns(sl.SyntaxlensWarning, match="does not know"):
        scan = sl.scan(model, limit=20)
    return model, write_rows(folder / "dev.tsv", rows), gold, scan


@pytest.mark.parametrize("without_bias", [False, True])
def test_each_point_is_the_model_without_those_heads(rater, without_bias):
    model, data, gold, scan = rater
    found = sl.ablate(model, "stsb", data=data, ranking=scan, random=0, without_bias=without_bias)
    assert found.metrics["spearman"] == pytest.approx(100)
    points = found.to_dict()["points"]
    assert [point["k"] for point in points] == [1, 2, 3]
    results = scan.to_dict()["results" + "_without_bias" * without_bias]
    ranked = sorted(results, key=lambda result: (result["layer"], -result["sentence_f1"]))
    heads = np.array([(result["layer"], result["head"]) for result in ranked]).reshape(3, 4, 2)
    for k, point in enumerate(points, 1):
        for side, masked in (("top", heads[:, :k]), ("bottom", heads[:, -k:])):
            expected = spearmanr(outputs(model, masked.reshape(-1, 2))[:, 0], gold)[0]
            assert point[side]["spearman"] == pytest.approx(100 * expected, abs=0.1)


@pytest.mark.filterwarnings("ignore::syntaxlens.SyntaxlensWarning")
@pytest.mark.parametrize("each_head", [False, True])
@pytest.mark.parametrize(("long", "told"), [(1, "1 example"), (2, "2 examples")])
def test_cut_examples_are_counted(rater, each_head, long, told):
    texts = ["a b c d e f g h i"] * long + ["a"] * 8
    rows = [{"sentence1": text, "sentence2": "b", "score": at / 2} for at, text in enumerate(texts)]
    found = sl.ablate(rater[0], "stsb", data={"dev": rows}, max_length=8, each_head=each_head)
    assert f"{told} had to be cut to 8 pieces." in report_of(found._record).caveats()


def test_named_heads_and_their_random_controls(cli, rater):
    model, data, gold, _ = rater
    named = cli("ablate", model, "stsb", "--data", data, "--heads", "0.1,2.0,2.3", "--json").json

    def score(masked):
        return 100 * spearmanr(outputs(model, masked)[:, 0], gold)[0]

    assert named["named"]["metrics"]["spearman"] == pytest.approx(
        score([(0, 1), (2, 0), (2, 3)]), abs=0.1
    )
    alike = np.array(
        [score([(0, a), (2, b), (2, c)]) for a in range(4) for b, c in combinations(range(4), 2)]
    )
    draws = [draw["spearman"] for draw in named["named"]["random"]]
    assert len(draws) == 5 and len(set(draws)) > 2
    assert all(abs(alike - draw).min() < 0.01 for draw in draws)


def test_it_makes_one_pass_a_masking_and_goes_on_after_a_kill(rater, tmp_path):
    model, data, _, scan = rater
    options = {"data": data, "ranking": scan, "random": 2, "k": [1, 3]}
    rows = []

    def count(module, _inputs, output):
        if isinstance(module, transformers.BertForSequenceClassification):
            rows.append(len(output.logits))

    with torch.nn.modules.module.register_module_forward_hook(count):
        whole = sl.ablate(model, "stsb", **options)
    assert sum(rows) == len(ROWS) * (1 + 2 * 4)

    def kill(_label, done, _total):
        if done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sl.ablate(model, "stsb", out=tmp_path, progress=kill, **options)
    rows.clear()
    with torch.nn.modules.module.register_module_forward_hook(count):
        resumed = sl.ablate(model, "stsb", out=tmp_path, **options)
    assert sum(rows) == len(ROWS) * 4
    assert json.dumps(resumed.to_dict()) == json.dumps(whole.to_dict())
    assert "Random maskings give" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figures/ablation.pdf").exists()


def test_labels_are_mapped_by_name_or_asked_for(cli, tmp_path):
    named = random_model(tmp_path / "named", labels=[name.upper() for name in NLI])
    silent = random_model(tmp_path / "silent", labels=[f"LABEL_{index}" for index in range(3)])
    answers = [NLI[index] for index in outputs(named).argmax(axis=1)]
    answers[:3] = NLI
    right = 100 * np.mean(np.array(NLI)[outputs(named).argmax(axis=1)] == answers)
    rows = [row | {"label": answer} for row, answer in zip(ROWS, answers, strict=True)]
    task = ["mnli", "--data", write_rows(tmp_path / "dev.tsv", rows), "--json"]
    assert cli("ablate", named, *task).json["metrics"]["accuracy"] == pytest.approx(right)
    assert "say nothing" in cli("ablate", silent, *task).error
    mapped = cli("ablate", silent, *task, "--labels", ",".join(NLI))
    assert mapped.json["metrics"]["accuracy"] == pytest.approx(right)
    assert "are not the classes" in cli("ablate", silent, *task, "--labels", "a,b,c").error


def test_bad_input_is_refused(cli, rater, tiny, tiny_name, tmp_path):
    model, data, _, scan = rater
    task = ["stsb", "--data", data]
    other, layers = sl.scan(tiny, limit=3), sl.scan(tiny, limit=3, view="layers")
    blank = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_name, num_labels=1)
    blank.save_pretrained(tmp_path / "blank")
    transformers.AutoTokenizer.from_pretrained(tiny_name).save_pretrained(tmp_path / "blank")
    for arguments, message in [
        ([model, "--ranking", other._run.folder], "3 layers of 4 heads, but the ranking"),
        ([model, "--ranking", layers._run.folder], "does not score every head"),
        ([model, "--ranking", scan._run.folder, "--k", "4"], "from 1 to 3"),
        ([model, "--k", "1"], "needs --ranking"),
        ([model, "--k", "1-3"], "whole numbers"),
        ([model, "--heads", "3.0"], "no head 3.0"),
        ([tiny_name], "never trained"),
        ([tmp_path / "blank"], "never trained"),
        ([random_model(Path(tmp_path, "two"))], "asks for a number, and the model has 2 outputs"),
    ]:
        assert message in cli("ablate", arguments[0], *task, *arguments[1:]).error
