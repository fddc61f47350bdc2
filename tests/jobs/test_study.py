import pytest
from task_data import random_model, toy_folder

import syntaxlens as sl
from syntaxlens.reading import cluster

pytestmark = pytest.mark.filterwarnings(
    "ignore:the tokenizer does not know", "ignore:.*no better than the majority baseline"
)

STUDY = """version = 1
models = ["{model}"]
seeds = [0, 1]
[scans.trees]
limit = 10
[tasks.toy]
data = "toy"
epochs = 1
learning_rate = 3e-3
[ablate]
k = [2]
random = 1
"""
STEPS = ["models/base/scans/trees"] + [
    f"models/base/toy-seed{seed}/{step}"
    for seed in (0, 1)
    for step in ("model", "scans/trees", "ablation")
]


@pytest.fixture
def file(tmp_path):
    toy_folder(tmp_path / "toy")
    (tmp_path / "study.toml").write_text(STUDY.format(model=random_model(tmp_path / "base")))
    return tmp_path / "study.toml"


def written(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_killed_study_goes_on_without_redoing_finished_steps(cli, file, tmp_path):
    out = tmp_path / "out"

    def kill(label, _done, _total):
        if label == "models/base/toy-seed1: training":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sl.study(file, out=out, progress=kill)
    before = written(out / "models/base/scans") | written(out / "models/base/toy-seed0")
    planned = cli("study", file, "--out", out, "--dry-run", "--json").json["steps"]
    assert [step["name"] for step in planned] == STEPS
    assert [step["seconds"] > 0 for step in planned] == [False] * 4 + [True] * 3

    found = cli("study", file, "--out", out, "--json").json
    assert [step["state"] for step in found["steps"]] == ["done"] * 4 + ["to do"] * 3
    assert before.items() <= written(out).items()

    compared = cli("compare", *(out / name for name in STEPS if "scans" in name), "--json").json
    assert found["comparisons"]["trees"][0]["runs"][0]["change"] == compared["runs"][0]["change"]
    assert {path.stem for path in (out / "figures").iterdir()} == {
        *("trees-layer-means", "trees-base-heads"),
        *("trees-base-layer-changes", "trees-base-head-changes-1"),
        *("base-toy-seed0-ablation", "base-toy-seed1-ablation", "base-masking"),
    }
    assert "base/toy (2 seeds)" in (out / "report.html").read_text()
    assert (out / STEPS[0] / "report.html").exists()


@pytest.mark.usefixtures("blank_figures")
def test_changed_data_is_never_mixed_in_and_only_its_steps_are_redone(cli, file):
    out = file.parent / "out"
    file.write_text(file.read_text().replace("[0, 1]", "[0]"))
    sl.study(file, out=out)
    with (file.parent / "toy/train.tsv").open("a") as table:
        table.write("good old dogs\tpos\n")
    before = written(out)
    assert "toy-seed0/model, changed: data" in cli("study", file, "--out", out).error
    assert written(out) == before
    found = cli("study", file, "--out", out, "--overwrite", "--json").json
    assert [step["state"] for step in found["steps"]] == ["done"] + ["changed: data"] * 3
    assert found["finetunings"][0]["examples"]["train"] == 97


@pytest.mark.usefixtures("blank_figures")
def test_ray_gives_the_local_results(file):
    pytest.importorskip("ray")
    file.write_text(file.read_text().replace("[0, 1]", "[0]"))
    local = sl.study(file, out=file.parent / "local", device="cpu").to_dict()
    with cluster.connected("local"):
        shared = sl.study(file, out=file.parent / "ray", ray="local", device="cpu").to_dict()
    assert shared["ablations"][0]["points"] == local["ablations"][0]["points"]
    ours, theirs = (found["comparisons"]["trees"][0]["runs"][0] for found in (shared, local))
    assert ours["change"] == theirs["change"]


@pytest.mark.usefixtures("blank_figures")
def test_a_checkpoint_stands_in_for_training(file):
    tuned = random_model(file.parent / "public", initializer_range=0.3)
    line = f'tuned = {{"{file.parent / "base"}" = "{tuned}"}}'
    file.write_text(file.read_text().replace("epochs = 1", line))
    found = sl.study(file, out=file.parent / "out")
    assert [step["kind"] for step in found.steps] == ["scan", "scan", "ablate"]
    alone = sl.ablate(tuned, "custom", data=file.parent / "toy")
    assert found.to_dict()["ablations"][0]["metrics"] == alone.metrics


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"toy"', '"gone"', "in [tasks.toy]: found no gone"),
        ("epochs = 1", 'label = "stars"', "no column 'stars'"),
        ("limit = 10", 'method = "distanse"', "in [scans.trees]: unknown method"),
        ("limit = 10", 'view = "layers"', "must score every head"),
        ("k = [2]", "k = [4]", "from 1 to 3"),
    ],
)
def test_faults_are_found_before_any_step(cli, file, old, new, message):
    file.write_text(file.read_text().replace(old, new))
    assert message in cli("study", file, "--out", file.parent / "out").error
    assert not (file.parent / "out").exists()


def test_missing_glue_files_are_told_of_the_hub(cli, file):
    text = file.read_text().replace("[tasks.toy]", "[tasks.qqp]").replace('"toy"', '"glue"')
    file.write_text(text)
    error = cli("study", file, "--data", file.parent, "--out", file.parent / "out").error
    assert f"found no glue; put it in {file.parent}, or give another --data." in error
    assert "the task qqp comes from the Hugging Face hub" in error


def test_a_dry_run_needs_no_data(cli, file):
    file.write_text(file.read_text().replace("limit = 10", 'treebank = "wsj/23"'))
    outcome = cli("study", file, "--dry-run")
    assert "found no wsj/23" in outcome.err
    assert all(name in outcome.out for name in STEPS)


@pytest.mark.usefixtures("blank_figures")
def test_a_task_may_pass_over_faulty_rows(cli, file):
    with (file.parent / "toy/dev.tsv").open("a") as table:
        table.write("good old dogs\t#N/A\n")
    assert "line 42: this row has no label" in cli("study", file, "--dry-run").error
    text = file.read_text().replace("epochs = 1", "epochs = 0.1\nskip_bad = true")
    file.write_text(text.replace("[0, 1]", "[0]").partition("[ablate]")[0])
    found = cli("study", file, "--out", file.parent / "out", "--json").json
    assert found["finetunings"][0]["data"]["skipped"] == 1
    report = (file.parent / "out/report.html").read_text()
    assert "neg (48 + 20), pos (48 + 20)" in report and "Passed over 1 faulty row." in report
