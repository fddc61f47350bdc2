import numpy as np
import pytest
from task_data import random_model, toy_folder, toy_rows, write_rows

import syntaxlens as sl


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return random_model(tmp_path_factory.mktemp("base"), initializer_range=0.05)


def test_a_real_model_learns_a_table_and_can_be_scanned(cli, tiny_name, tmp_path):
    out = tmp_path / "tuned"
    command = ["finetune", tiny_name, "custom", "--data", toy_folder(tmp_path / "data")]
    command += ["--out", out, "--batch-size", 8, "--learning-rate", 1e-3, "--max-length", 11]
    first = cli(*command, "--json")
    assert first.json["metrics"] == {"accuracy": 100, "f1": 100}
    assert first.json["baseline"]["accuracy"] == 50
    cut = sum(len(row["text"].split()) + 2 > 11 for row in toy_rows(96))
    assert first.json["truncated"]["train"] == cut > 0
    assert f"{cut} of 96 training examples were cut to 11 pieces" in first.err
    assert "max_length in a study's file" in first.err  # `study` warns too, and has no such flag
    assert cli("scan", out, "--limit", 3, "--json").json["sentences"] == 3

    written = (out / "model.safetensors").stat().st_mtime_ns
    assert "majority baseline" in cli(*command).out
    assert "made with seed 0, not 1" in cli(*command, "--seed", 1).error
    assert (out / "model.safetensors").stat().st_mtime_ns == written
    assert cli(*command, "--epochs", 0.1, "--overwrite", "--json").json["steps"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sst2"], "there is no task 'sst2'"),
        (["mnli"], "cannot tell which columns"),
        (["custom", "--label", "stars"], "no column 'stars'"),
        (["custom", "--epochs", 0], "epochs is 0.0"),
        (["custom", "--max-length", 999], "at most 512 pieces"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cli, base, tmp_path, arguments, message):
    data = toy_folder(tmp_path / "data")
    assert (
        message in cli("finetune", base, *arguments, "--data", data, "--out", tmp_path / "o").error
    )
    assert not (tmp_path / "o").exists()


def test_a_limit_on_a_sorted_file_is_refused(cli, base, tmp_path):
    data = toy_folder(tmp_path / "data")
    write_rows(data / "train.tsv", sorted(toy_rows(40), key=lambda row: row["label"]))
    outcome = cli("finetune", base, "custom", "--data", data, "--limit", 9, "--out", tmp_path / "o")
    assert "all have one label; shuffle the file" in outcome.error


def test_other_files_are_never_overwritten(cli, base, tmp_path):
    data = toy_folder(tmp_path / "data")
    command = ["finetune", base, "custom", "--data", data, "--overwrite", "--out"]
    assert "files that finetune did not write" in cli(*command, tmp_path).error
    assert "overwrite the model itself" in cli(*command, base).error


@pytest.mark.filterwarnings("ignore:.*majority baseline")
def test_a_job_opens_the_record_of_whatever_it_was_given(base, tmp_path):
    given = {"data": toy_folder(tmp_path / "data"), "out": tmp_path / "out", "epochs": 1}
    given |= {"snapshots": True, "limit": np.int64(40), "learning_rate": np.float64(1e-3)}
    first = sl.finetune(base, "custom", **given).to_dict()
    assert sl.finetune(base, "custom", **given).to_dict() == first
    assert len(first["snapshots"]) == 1


def test_the_output_says_what_was_read(cli, base, tmp_path):
    train, dev = toy_rows(9), toy_rows(1) + toy_rows(5, seed=1)
    train[0]["label"] = dev[1]["label"] = "#N/A"
    dev[0] = train[1]
    for name, rows in (("train", train), ("dev", dev)):
        write_rows(tmp_path / f"data/{name}.tsv", [{"id": 7, **row} for row in rows])
    task, out = ["custom", "--data", tmp_path / "data"], tmp_path / "out"
    command = ["finetune", base, *task, "--epochs", 1, "--out", out]
    assert "train.tsv, line 2: this row has no label" in cli(*command).error
    assert cli(*command, "--skip-bad", "--json").json["data"] == {
        "text": ["text"],
        "label": "label",
        "unused": ["id"],
        "classes": [{"name": "neg", "train": 4, "dev": 3}, {"name": "pos", "train": 4, "dev": 2}],
        "skipped": 2,
        "repeated": 1,
    }
    tuned = cli(*command, "--skip-bad")
    assert "1 of 5 dev examples are also in the training data" in tuned.err
    assert "neg (4 + 3), pos (4 + 2). F1 is that of pos." in tuned.out
    assert "Warning: Passed over 2 faulty rows." in tuned.out
    masked = cli("ablate", out, *task, "--skip-bad", "--out", tmp_path / "masked")
    for text in (masked.out, (tmp_path / "masked/report.html").read_text()):
        assert "Text: text. Label: label. Not used: id." in text
        assert "neg (3), pos (2)" in text and "Passed over 1 faulty row." in text


@pytest.mark.filterwarnings("ignore:.*majority baseline")
def test_f1_is_of_a_datasets_second_class_unless_a_folder_has_its_own_order(base, tmp_path):
    datasets = pytest.importorskip("datasets")
    names = datasets.ClassLabel(names=["pos", "neg"])
    features = datasets.Features({"text": datasets.Value("string"), "label": names})
    rows = {"train": toy_rows(8), "dev": toy_rows(5, seed=1)}  # three of dev's are pos
    typed = {part: datasets.Dataset.from_list(rows[part], features) for part in rows}

    def tune(data, **options):
        return sl.finetune(base, "custom", data=data, out=tmp_path / "a", epochs=1, **options)

    def mask(data, **options):
        return sl.ablate(base, "custom", data=data, out=tmp_path / "b", **options)

    for job in (tune, mask):
        stored = job(rows).to_dict()
        assert stored["baseline"]["f1"] == 75
        assert job(typed).to_dict() == stored
        anew = job(typed, overwrite=True).to_dict()
        assert [one["name"] for one in anew["data"]["classes"]] == ["pos", "neg"]
        assert anew["baseline"]["f1"] == 0
