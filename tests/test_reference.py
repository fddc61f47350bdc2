"""`scan --json` against the figures of a separate implementation."""

import json

import pytest

# The other BERT-base scans of all of masc/test take too long for every run: add --slow.
SLOW = pytest.mark.slow
CASES = [
    ("distance.bert-tiny.masc-test", 0.1),
    ("closure.bert-tiny.masc-test", 0.2),
    ("distance.bert-base.masc-small", 0.3),
    ("distance.roberta-base.masc-small", 0.3),
    ("split.t5-small.masc-test", 0.2),
    ("coattention.t5-small.en-pud", 0.2),
    ("argmax.bert-base.en-pud", 0.2),
    pytest.param("arcs.bert-base.en-pud", 0.2, marks=SLOW),
    pytest.param("distance.bert-base.masc-test", 0.1, marks=SLOW),
    pytest.param("closure.bert-base.masc-test", 0.2, marks=SLOW),
]


@pytest.mark.parametrize(("name", "tolerance"), CASES)
def test_scan(name, tolerance, shared, cli, monkeypatch):
    expected = json.loads((shared / "reference" / f"{name}.json").read_text())
    monkeypatch.chdir(shared)
    found = cli("scan", *expected["arguments"], "--json").json

    assert (found["sentences"], found["words"]) == (expected["sentences"], expected["words"])
    for baseline, score in expected["baselines"].items():
        for key, value in score.items():
            ours = found["baselines"][baseline][key]
            if isinstance(value, dict):
                ours = {label: ours[label] for label in value}
            assert ours == pytest.approx(value, abs=0.01)
    for variant in {"results", "results_without_bias"} & set(expected):
        for ours, theirs in zip(found[variant], expected[variant], strict=True):
            plain = {key: value for key, value in theirs.items() if not isinstance(value, dict)}
            assert {key: ours[key] for key in plain} == pytest.approx(plain, abs=tolerance)
            for key in theirs.keys() - plain.keys():
                for label, recall in theirs[key].items():
                    one_item = 100 / found["support"][key][label]
                    assert ours[key][label] == pytest.approx(recall, abs=tolerance + one_item)
