import csv
import subprocess
import sys

import numpy as np
import pytest
from task_data import random_model

import syntaxlens as sl
from syntaxlens.jobs.compare.result import Change

pytestmark = pytest.mark.filterwarnings("ignore:the tokenizer does not know")


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    configs = {
        "base": {},
        "qqp-seed1": {"initializer_range": 0.3},
        "qqp-seed2": {"initializer_range": 0.4},
        "step-10": {"initializer_range": 0.3},
        "step-2k": {"initializer_range": 0.4},
        "deep": {"num_hidden_layers": 5},
    }
    found = {
        name: sl.scan(random_model(folder / name, **config), limit=30)
        for name, config in configs.items()
    }
    with pytest.warns(sl.SyntaxlensWarning, match="were skipped"):
        short = random_model(folder / "short", max_position_embeddings=14)
        found["short"] = sl.scan(short, limit=30)
    return found


def folders(scans, *names):
    return [scans[name]._run.folder for name in names]


def grid(scan):
    return np.array([result["sentence_f1"] for result in scan.results]).reshape(-1, 4)


def values(entries, key="value"):
    return np.array([entry[key] for entry in entries])


def test_a_run_against_itself_is_zero(cli, scans):
    change = cli("compare", *folders(scans, "base", "base"), "--json").json["runs"][0]["change"]
    entries = [*change["best"].values(), *change["halves"].values()]
    entries += change["layers"] + change["heads"]
    assert len(entries) > 3 + 12
    assert {entry[key] for entry in entries for key in ("value", "low", "high")} == {0}


def test_seeds_are_merged_into_mean_and_spread(scans):
    names = "base", "qqp-seed1", "qqp-seed2"
    (run,) = sl.compare(*(scans[name] for name in names)).to_dict()["runs"]
    base, *seeds = (grid(scans[name]) for name in names)
    change = np.array(seeds) - base
    assert run["name"] == "qqp"
    close = {"atol": 0.005}
    np.testing.assert_allclose(values(run["change"]["heads"]), change.mean(0).ravel(), **close)
    layers = run["change"]["layers"]
    np.testing.assert_allclose(values(layers), change.mean((0, 2)), **close)
    np.testing.assert_allclose(values(layers, "spread"), change.mean(2).std(0, ddof=1), **close)
    assert all(layer["low"] < layer["value"] < layer["high"] for layer in layers)
    np.testing.assert_allclose(
        run["change"]["halves"]["upper"]["value"], change[:, 2].mean(), **close
    )
    best = [max(r["label_recall"]["NP"] for r in scans[name].results) for name in names]
    found = run["change"]["best"]["label_recall.NP"]["value"]
    np.testing.assert_allclose(found, np.mean(best[1:]) - best[0], **close)


@pytest.mark.parametrize(
    ("high", "spread", "way"), [(-1, None, -1), (-1, 2.0, -1), (-1, 7.0, 0), (1, None, 0)]
)
def test_a_change_is_clear_only_beyond_its_interval_and_the_seeds(high, spread, way):
    assert Change(-3, -5, high, spread).direction == way


def test_other_shapes_are_compared_by_relative_depth(scans):
    change = sl.compare(scans["deep"], scans["base"]).to_dict()["runs"][0]["change"]
    first, middle, last = grid(scans["base"]).mean(1)
    stretched = np.array([first, (first + middle) / 2, middle, (middle + last) / 2, last])
    expected = stretched - grid(scans["deep"]).mean(1)
    np.testing.assert_allclose(values(change["layers"]), expected, atol=0.005)
    assert change["heads"] == []


def test_sentences_that_one_model_skipped_are_reported_and_left_out(cli, scans):
    outcome = cli("compare", *folders(scans, "base", "short"), "--json")
    skipped = [s.id for s in scans["base"]._run.sentences if s not in scans["short"]._run.sentences]
    assert outcome.json["unpaired"] == {"short": skipped}
    assert outcome.json["sentences"] == 30 - len(skipped) < 30
    assert "short skipped" in outcome.err
    right = scans["short"].baselines["right"]["sentence_f1"]
    assert outcome.json["baselines"]["right"]["sentence_f1"] == right


def test_other_settings_and_treebanks_are_refused_by_name(cli, scans, tiny, tmp_path):
    (tmp_path / "one.mrg").write_text("(S (NP (DT The) (NN cat)) (VP (VBD sat)))")
    for options, message in [
        ({"bias": 1}, "bias 1.0 against 1.5"),
        ({"treebank": tmp_path / "one.mrg"}, "treebank one.mrg"),
    ]:
        other = sl.scan(tiny, limit=30, **options)
        assert message in cli("compare", *folders(scans, "base"), other._run.folder).error
    assert "one run" in cli("compare", *folders(scans, "base")).error
    assert (
        "as many --names" in cli("compare", *folders(scans, "base", "deep"), "--names", "a").error
    )


def test_checkpoints_give_a_curve_and_every_file(cli, scans, tmp_path):
    runs = folders(scans, "base", "step-2k", "step-10")
    found = cli("compare", *runs, "--fine-tuned", "--out", tmp_path, "--json").json
    assert [run["step"] for run in (found["base"], *found["runs"])] == [None, 2000, 10]
    figures = {path.stem for path in (tmp_path / "figures").iterdir()}
    assert figures == {"steps", "layer-means", "layer-changes", "head-changes-1", "head-changes-2"}
    assert ">1k</text>" in (tmp_path / "figures/steps.svg").read_text()
    assert "step-2k" in (tmp_path / "report.html").read_text()


def test_formats_mark_changes_and_keep_names_as_text(cli, scans):
    command = ["compare", *folders(scans, "base", "qqp-seed1"), "--names", "base,=a_b"]
    command.append("--fine-tuned")
    change = grid(scans["qqp-seed1"]).max() - grid(scans["base"]).max()
    assert f"{'↑' if change > 0 else '↓'}{abs(change):.2f}" in cli(*command, "--all").out
    assert r"=a\_b" in cli(*command, "--format", "latex").out
    assert "| base |" in cli(*command, "--format", "markdown").out
    row = next(csv.DictReader(cli(*command, "--format", "csv").out.splitlines()))
    assert (row["model"], float(row["change"])) == ("'=a_b", pytest.approx(change, abs=0.005))


def test_it_needs_no_torch(scans):
    arguments = ["compare", *map(str, folders(scans, "base", "deep"))]
    code = f"from syntaxlens.cli.app import run; assert run({arguments}) == 0"
    code += "; import sys; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
