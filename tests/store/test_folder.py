"""Every job replaces only its own files, and none mixes in another model's results."""

import json
import shutil
from pathlib import Path

import pytest
from released import COMMANDS, JOBS

pytestmark = pytest.mark.usefixtures("blank_figures")

SCAN = ["scan", "base", "gold.mrg", "--limit", 30]
EVERY = {"scan-base": SCAN} | {name: COMMANDS[name] for name in COMMANDS if name != "ablate-heads"}
STUDY = [*COMMANDS["study"], "--out", "study"]
TRAINED = "study/models/base/toy-seed0"
NOTES = ["tokenizer_notes.md", "vocab.notes", "figures/mine.svg", "tables/mine.csv"]
NOTES += ["shards/mine.txt", "snapshots/mine.txt", "checkpoints/checkpoint-9/mine.txt"]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(JOBS, tmp_path / "jobs"))


def add_notes(*folders):
    paths = [Path(folder, name) for folder in folders for name in NOTES]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    return paths


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def states(outcome):
    return [step["state"] for step in outcome.json["steps"]]


def test_a_setting_that_is_left_out_is_named_in_words(cli):
    error = cli(*SCAN[:3], "--out", "scan-base").error
    assert "made with limit 30, not without it; choose another --out, or add --overwrite" in error


@pytest.mark.parametrize("name", EVERY)
def test_a_users_files_outlive_every_run(cli, name):
    notes = add_notes(name)
    command = [*EVERY[name], "--out", name]
    # The first release's folder, and then one that has a list of its files.
    for flags in (["--overwrite"], [] if name in ("compare", "ablate") else ["--overwrite"]):
        assert cli(*command, *flags).status == 0
        assert [path.read_text() for path in notes] == ["mine"] * len(notes)


def test_a_figure_that_a_job_no_longer_draws_goes(cli):
    assert cli(*COMMANDS["ablate-heads"], "--out", "ablate", "--overwrite").status == 0
    assert not Path("ablate/figures").exists()


def test_a_users_file_with_a_name_that_the_job_now_wants_is_refused(cli):
    assert cli(*COMMANDS["ablate-heads"], "--out", "new").status == 0
    Path("new/figures").mkdir()
    Path("new/figures/ablation.svg").write_text("mine")
    assert "did not write" in cli(*COMMANDS["ablate"], "--out", "new", "--overwrite").error
    assert Path("new/figures/ablation.svg").read_text() == "mine"


@pytest.mark.parametrize("name", EVERY)
def test_a_folder_that_was_never_the_jobs_stays_as_it_is(cli, name):
    add_notes("mine")
    for record in ("run", "finetune", "compare", "ablate", "study"):
        Path("mine", f"{record}.json").write_text('{"mine": true}')
    before = contents("mine")
    assert "did not write" in cli(*EVERY[name], "--out", "mine", "--overwrite").error
    assert contents("mine") == before


@pytest.mark.parametrize(
    ("command", "out"),
    [
        (SCAN, "base"),
        (SCAN, "gold.mrg"),
        (COMMANDS["finetune"], "toy"),
        (COMMANDS["compare"], "scan-tuned"),
        (COMMANDS["ablate"], "finetune"),
        (COMMANDS["ablate"], "scan-base"),
        (COMMANDS["ablate"], "toy"),
        (COMMANDS["study"], "study.toml"),
        (["fit", "base", "gold.mrg"], "gold.mrg"),
        (["fit", "base", "gold.mrg"], "base/config.json"),
        (["attention", "base", "text.svg"], "text.svg"),
    ],
)
def test_a_jobs_own_input_is_no_out(cli, command, out):
    Path("text.svg").write_text("Cats sleep.")
    before = contents()
    assert "one of the job's inputs" in cli(*command, "--out", out, "--overwrite").error
    assert contents() == before


def test_a_model_folder_has_one_revision(cli):
    for folder, command in (("base", COMMANDS["finetune"]), ("finetune", COMMANDS["ablate"])):
        scanned = cli("scan", folder, "gold.mrg", "--limit", 2, "--json").json["model"]["revision"]
        assert cli(*command, "--out", command[0], "--json").json["revision"] == scanned


@pytest.mark.parametrize(
    ("file", "fact"), [("model.safetensors", "weights"), ("tokenizer.json", "tokenizer")]
)
def test_an_ablation_does_not_go_on_with_another_model(cli, file, fact):
    command = [*COMMANDS["ablate-heads"], "--out", "new"]
    assert cli(*command).status == 0
    content = bytearray(Path("finetune", file).read_bytes())
    if fact == "weights":
        content[-3] ^= 1
    else:
        content = content.replace(b'"good"', b'"fine"').replace(b'"g"', b'"G"')
    Path("finetune", file).write_bytes(content)
    assert f"made with {fact}" in cli(*command).error


@pytest.mark.parametrize("released", [True, False])
def test_a_study_does_not_keep_the_results_of_a_model_that_was_trained_again(cli, released):
    if not released:
        shutil.rmtree("study")
        assert cli(*STUDY).status == 0
    notes = add_notes(f"{TRAINED}/model", f"{TRAINED}/scans/trees", f"{TRAINED}/ablation")
    again = [*COMMANDS["finetune"], "--seed", 5, "--out", f"{TRAINED}/model", "--overwrite"]
    assert cli(*again).status == 0
    assert "3 step(s) here cannot be kept" in cli(*STUDY).error
    found = cli(*STUDY, "--overwrite", "--json").json
    now = cli("scan", f"{TRAINED}/model", "gold.mrg", "--limit", 30, "--json").json
    (run,) = found["comparisons"]["trees"][0]["runs"]
    assert run["models"][0]["revision"] == now["model"]["revision"]
    assert [head["value"] for head in run["heads"]] == [r["sentence_f1"] for r in now["results"]]
    (tuning,), (ablation,) = found["finetunings"], found["ablations"]
    assert (tuning["seed"], tuning["metrics"]) == (0, ablation["metrics"])
    assert all(path.exists() for path in notes)
    assert set(states(cli(*STUDY, "--json"))) == {"done"}


@pytest.mark.parametrize(
    "file",
    [
        "study/study.json",
        "study/models/base/scans/trees/run.json",
        f"{TRAINED}/model/finetune.json",
        f"{TRAINED}/model/model.safetensors",
        f"{TRAINED}/scans/trees/shards/00000.npz",
        f"{TRAINED}/ablation/ablate.json",
    ],
)
def test_overwrite_mends_a_damaged_study(cli, file):
    weights = Path(TRAINED, "model/model.safetensors")
    trained = weights.stat().st_mtime_ns
    Path(file).write_bytes(Path(file).read_bytes()[:100])
    assert "--overwrite" in cli(*STUDY).error
    assert cli(*STUDY, "--overwrite", "--dry-run").status == 0
    found = cli(*STUDY, "--overwrite", "--json").json
    then = json.loads(Path("printed/study.json").read_text())
    assert found["ablations"][0]["points"] == then["ablations"][0]["points"]
    assert (weights.stat().st_mtime_ns == trained) == ("/model/" not in file)


def test_a_users_figure_in_a_released_study_is_not_taken_for_the_studys(cli):
    mine = Path("study/figures/paper-heads.pdf")
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    assert cli(*STUDY, "--overwrite").status == 0
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "table"), [("ablate", "ablation.tex"), ("compare", "changes.csv")]
)
def test_a_table_copied_into_a_paper_does_not_make_that_a_job_folder(cli, name, table):
    assert cli(*COMMANDS[name], "--out", "first").status == 0
    Path("paper/tables").mkdir(parents=True)
    shutil.copy(f"first/tables/{table}", "paper/tables")
    Path("paper/report.html").write_text("mine")
    assert "did not write" in cli(*COMMANDS[name], "--out", "paper", "--overwrite").error
    assert Path("paper/report.html").read_text() == "mine"


def test_the_list_of_an_emptied_folder_claims_nothing(cli):
    assert cli(*COMMANDS["compare"], "--out", "new").status == 0
    for path in Path("new").glob("[!.]*"):  # as `rm -r new/*` does
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    Path("new/report.html").write_text("mine")
    assert "did not write" in cli(*COMMANDS["compare"], "--out", "new", "--overwrite").error
    Path("new/report.html").unlink()
    assert cli(*COMMANDS["ablate-heads"], "--out", "new").status == 0


def test_a_released_folder_has_a_list_once_its_report_is_written_anew(cli):
    assert cli(*COMMANDS["ablate-heads"], "--out", "ablate", "--overwrite").status == 0
    Path("ablate/figures").mkdir()
    Path("ablate/figures/ablation.svg").write_text("mine")
    assert "did not write" in cli(*COMMANDS["ablate"], "--out", "ablate", "--overwrite").error


def test_a_released_runs_figures_of_labels_go_with_it(cli):
    assert cli(*SCAN, "--out", "run").status == 0
    Path("run/.run-files.json").unlink()  # the first release kept no list
    stale, mine = Path("run/figures/heads-NP.svg"), Path("run/figures/heads-mine.svg")
    mine.write_text("mine")
    assert stale.exists()
    assert cli(*SCAN, "--view", "layers", "--out", "run", "--overwrite").status == 0
    assert not stale.exists() and mine.exists()


def test_several_scans_do_not_go_into_their_model(cli):
    both = [*SCAN, "--method", "closure", "--method", "split"]
    assert "one of the job's inputs" in cli(*both, "--out", "base").error


@pytest.mark.parametrize("record", ["scans/trees/run", "model/finetune", "ablation/ablate"])
@pytest.mark.parametrize("emptied", [True, False])
def test_overwrite_mends_a_step_whose_record_is_lost(cli, record, emptied):
    path = Path(TRAINED, f"{record}.json")
    path.write_bytes(b"") if emptied else path.unlink()
    assert cli(*STUDY, "--overwrite").status == 0
    assert set(states(cli(*STUDY, "--json"))) == {"done"}


@pytest.mark.parametrize(
    ("command", "step"),
    [
        (["scan", f"{TRAINED}/model", "gold.mrg", "--method", "closure"], "scans/trees"),
        (["ablate", f"{TRAINED}/model", "custom", "--data", "toy", "--heads", "0.1"], "ablation"),
    ],
)
def test_a_study_does_not_take_another_jobs_results_for_its_own(cli, command, step):
    assert cli(*STUDY).status == 0
    assert cli(*command, "--out", f"{TRAINED}/{step}", "--overwrite").status == 0
    assert "cannot be kept" in cli(*STUDY).error
