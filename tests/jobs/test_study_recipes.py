import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from released import JOBS, assert_same
from task_data import random_model, toy_folder

import syntaxlens as sl
from syntaxlens.jobs.study.file import find_study, read_study
from syntaxlens.jobs.study.readouts import difference
from syntaxlens.jobs.study.recipes import layers_at
from syntaxlens.reading import cluster
from syntaxlens.scoring.counts import Ratio

pytestmark = pytest.mark.filterwarnings("ignore:the tokenizer does not know")

STORED = Path(__file__).parents[1] / "fixtures/study-recipes-v1"
WORDS = ("cats", "dogs", "sleep", "run", "the", "a", "old", "small", "here", "today")

STUDY = """version = 1
models = ["base"]
[recipes.layers]
treebank = "train.conllu"
depths = [0.1, 0.3, 0.5, 0.7, 0.9]
each_layer = true
control = true
[recipes.whole]
strategy = "greedy"
treebank = "train.conllu"
[scans.test]
treebank = "test.conllu"
recipe = ["layers", "whole"]
"""
PLACE = "models/base/recipes"
STEPS = ["layers/fit", "whole/fit", "layers/scans/test", "whole/scans/test"]
STEPS += ["layers/controls/test/fit", "layers/controls/test/scan"]


def write_trees(path, count, seed):
    """Each word hangs from some earlier one. Gives the chain's UUAS."""
    chance, lines, neighbours = np.random.default_rng(seed), [], []
    for _ in range(count):
        for at, word in enumerate(chance.choice(WORDS, 6)):
            governor, relation = (chance.integers(at) + 1, "obj") if at else (0, "root")
            lines.append(f"{at + 1}\t{word}\t_\tNOUN\t_\t_\t{governor}\t{relation}\t_\t_")
            neighbours += [governor == at] if at else []
        lines.append("")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return 100 * np.mean(neighbours)


def written(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("[!.]*") if path.is_file()}


def states(found):
    return [step["state"] for step in found["steps"]]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    random_model(folder / "base")
    write_trees(folder / "train.conllu", 12, seed=0)
    write_trees(folder / "test.conllu", 25, seed=1)
    (folder / "study.toml").write_text(STUDY)
    return folder


@pytest.fixture
def file(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "copy"))
    return Path("study.toml")


@pytest.fixture(autouse=True)
def few_pictures(monkeypatch):
    """Each scan's own report is tested with the scan, and so are the formats of a figure."""
    monkeypatch.setattr("syntaxlens.jobs.study.work.add_report", lambda _: None)
    monkeypatch.setattr("syntaxlens.draw.page.Picture.files.__defaults__", (("svg",),))


def test_the_table_has_what_fit_and_scan_give_by_hand(cli, file):
    outcome = cli("study", file, "--out", "out", "--all")
    found = json.loads(Path("out/summary.json").read_text())["readouts"]["test"]
    by_layer, whole = found["rows"]

    recipe = sl.fit("base", "train.conllu", each_layer=True)
    curve = sl.scan("base", "test.conllu", recipe=recipe).to_dict()["curves"]["uuas"]
    assert [point["layer"] for point in by_layer["layers"]] == [0, 1, 2]
    assert (by_layer["layers"], by_layer["best_layer"]) == (curve["layers"], curve["best"])
    assert by_layer["score"] == curve["held_out"]

    untrained = sl.load_model("base", random_weights=True)
    control = sl.fit(untrained, "train.conllu", layers=[curve["best"]])
    expected = sl.scan(untrained, "test.conllu", recipe=control).best["uuas"]
    assert by_layer["untrained"]["value"] == expected
    kept = sl.load_recipe(f"out/{PLACE}/layers/controls/test/fit/recipe.json").to_dict()
    assert kept["model"]["random_weights"] and list(kept["layers"]) == [str(curve["best"])]

    greedy = sl.fit("base", "train.conllu", strategy="greedy")
    assert whole["score"]["value"] == sl.scan("base", "test.conllu", recipe=greedy).best["uuas"]
    assert (whole["layers"], whole["best_layer"], whole["untrained"]) == ([], None, None)
    score = by_layer["score"]["value"]
    assert by_layer["gain"]["value"] == pytest.approx(score - expected, abs=2e-3)
    against = whole["score"]["value"] - score
    assert whole["against_first"]["value"] == pytest.approx(against, abs=2e-3)
    chain = write_trees(Path("again.conllu"), 25, seed=1)
    assert (found["baseline"]["name"], found["baseline"]["value"]) == ("chain", round(chain, 3))

    cell = "{value:.1f} [{low:.1f}, {high:.1f}]".format(**by_layer["score"])
    page, latex = Path("out/report.html"), Path("out/tables/test-recipes.tex")
    for text in (outcome.out, page.read_text(), latex.read_text()):
        assert cell in text.replace("{[}", "[").replace("{]}", "]")
        assert "chain of neighbours" in text
        assert "probe on attention, fitted on 12 sentences of train.conllu" in text
    first, _, last = csv.DictReader(Path("out/tables/test-recipes.csv").read_text().splitlines())
    assert float(first["gain_low"]) == pytest.approx(by_layer["gain"]["low"], abs=6e-4)
    assert float(last["uuas"]) == round(chain, 4)
    for folder in ("out/tables", "out/figures"):
        assert {path.stem for path in Path(folder).iterdir()} - {"answers"} == {"test-recipes"}

    (trees,) = json.loads(Path("out/summary.json").read_text())["answers"]
    verdict = sl.scan("base", "test.conllu", recipe=recipe).to_dict()["verdict"]["difference"]
    first, untrained, _ = trees["rows"]
    ours = {"value": first["difference"], "low": first["low"], "high": first["high"]}
    assert ours == pytest.approx(verdict, abs=1e-3)
    assert untrained["control"] == pytest.approx(expected, abs=1e-3)
    assert f"the recipe layers is best at layer {curve['best']}" in trees["text"]


def test_a_killed_study_goes_on_and_a_changed_recipe_takes_its_scans_along(cli, file):
    def kill(label, _done, _total):
        if label.startswith("models/base/untrained"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sl.study(file, out="out", progress=kill)
    before = written(Path("out", PLACE, "layers/fit")) | written(Path("out", PLACE, "whole"))
    found = cli("study", file, "--out", "out", "--json").json
    assert [step["name"] for step in found["steps"]] == [f"{PLACE}/{name}" for name in STEPS]
    assert states(found) == ["done"] * 4 + ["to do"] * 2
    assert before.items() <= written(Path("out")).items()

    def now():
        return states(cli("study", file, "--out", "out", "--dry-run", "--json").json)

    file.write_text(STUDY.replace("0.1, 0.3, ", ""))
    assert now() == ["changed: depths", "done"] * 2 + ["changed: depths"] * 2
    file.write_text(STUDY)
    shutil.copy(f"out/{PLACE}/whole/fit/recipe.json", f"out/{PLACE}/layers/fit/recipe.json")
    assert "layers/fit, changed: its files" in cli("study", file, "--out", "out").error
    again = cli("study", file, "--out", "out", "--overwrite", "--json").json
    changes = ["its files", None, "its recipe", None, "its scan", "its recipe"]
    assert states(again) == [f"changed: {what}" if what else "done" for what in changes]
    assert again["readouts"] == found["readouts"]

    write_trees(Path("train.conllu"), 12, seed=2)
    assert set(now()) == {"changed: training trees"}


def test_a_ready_recipe_is_scanned_and_watched(cli, file):
    sl.fit("base", "train.conllu", strategy="greedy").save("my probe.json")
    scan = '[scans.test]\ntreebank = "test.conllu"\nlimit = 15\nrecipe = "my probe.json"'
    file.write_text(STUDY.partition("[recipes")[0] + scan)
    (row,) = cli("study", file, "--out", "out", "--json").json["readouts"]["test"]["rows"]
    alone = sl.scan("base", "test.conllu", recipe="my probe.json", limit=15).best["uuas"]
    assert (row["recipe"], row["score"]) == (
        "my-probe",
        {"value": alone, "low": None, "high": None},
    )

    twin = random_model(Path("twin"), initializer_range=0.3)
    outcome = cli("study", file, "--model", "base", "--model", twin, "--out", "out")
    assert "twin is read with the recipe my-probe, which was fitted on other" in outcome.out
    assert "base is read with" not in outcome.out

    sl.fit("base", "train.conllu").save("my probe.json")
    assert "changed: recipe" in cli("study", file, "--out", "out").error
    other = random_model(Path("other"), num_hidden_layers=2)
    assert "has another shape" in cli("study", file, "--model", other, "--dry-run").error


def test_the_shipped_study_takes_other_models_and_pairs_their_sentences(cli, file, monkeypatch):
    monkeypatch.setattr("syntaxlens.recipes.parser.training.MOST_EPOCHS", 1)
    write_trees(Path("data/ud/UD_English-EWT/en_ewt-ud-dev.conllu"), 12, seed=0)
    write_trees(test := Path("data/ud/UD_English-PUD/en_pud-ud-test.conllu"), 5, seed=1)
    rows = (f"{at + 1}\tcats\t_\tNOUN\t_\t_\t{at}\tobj\t_\t_\n" for at in range(20))
    test.write_text(test.read_text() + "".join(rows) + "\n")
    random_model(Path("one"), num_hidden_layers=1)
    random_model(Path("short"), num_hidden_layers=2, max_position_embeddings=16)
    random_model(Path("data/one"))  # not the one that is meant
    models = "--model", "one", "--model", "short"
    with pytest.warns(match="more than the model's 16 pieces"):
        sl.study("syntax-by-depth", data="data", models=models[1::2], out="out")
    again = cli("study", "syntax-by-depth", "--data", "data", *models, "--out", "out", "--json")
    assert set(states(again.json)) == {"done"}
    found = again.json["readouts"]["test"]
    assert found["sentences"] == 5 and "1 sentence(s) are too long" in found["caveats"][-1]
    rows = [(row["model"], row["recipe"], len(row["layers"])) for row in found["rows"]]
    signals = ("attention", "hidden")
    assert rows == [(m, signal, n) for m, n in (("one", 1), ("short", 2)) for signal in signals]
    for row in found["rows"]:
        trained, control = row["signatures"]
        assert "weights:trained" in trained and "weights:random" in control
        assert f"signal:{row['recipe']}" in trained and f"signal:{row['recipe']}" in control


def test_the_shipped_studys_recipes_differ_in_their_signal_alone():
    attention, hidden = read_study(find_study("syntax-by-depth")).recipes.values()
    assert vars(hidden) == vars(attention) | {"options": attention.options | {"signal": "hidden"}}
    assert hidden.options["limit"] == 500


def test_depths_become_layers():
    depths = (0.1, 0.3, 0.5, 0.7, 0.9)
    assert layers_at(depths, range(12)) == [1, 3, 6, 8, 10]
    assert [len(layers_at(depths, range(n))) for n in range(1, 9)] == [1, 2, 3, 4, 5, 5, 5, 5]
    assert layers_at((1, 0), (2, 5, 8)) == [2, 8]  # as in a hybrid model


def test_the_best_of_equal_layers_gains_nothing_by_its_choice():
    """Five layers and a control that are all right half of the time."""
    chance, wholes, gains, lucky = np.random.default_rng(0), np.full(10, 20.0), [], []
    for _ in range(60):
        layers, control = (Ratio(chance.binomial(20, 0.5, (10, n)) * 1.0, wholes) for n in (5, 1))
        gains.append(difference(layers, control).value)
        lucky.append(layers.values.max() - control.values[0])
    assert abs(np.mean(gains)) < 1.5 < 3 < np.mean(lucky)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"whole"]', '"hole"]', "line 13: the study has no recipe 'hole'; it has layers, whole"),
        (', "whole"]', "]", "line 8: no scan uses this recipe"),
        ('"whole"]', '"whole", "old/whole.json"]', "two recipes are called whole"),
        ('"whole"]', '"whole", "gone.json"]', "in [scans.test]: found no gone.json"),
        ('"whole"]', '"whole"]\nmethod = "arcs"', "line 14: a scan with a recipe has no method"),
        ('"whole"]', '"whole"]\nlimit = 0', "limit is 0"),
        ('"whole"]', '"whole"]\n[pairs.own]\ncurves = true', "cannot rank heads"),
        ("0.9]", "9]", "line 5: depths must be numbers from 0"),
        ("control = true", 'layers = "1"', "depths and layers both"),
        ("depths = [0.1, 0.3, 0.5, 0.7, 0.9]", 'layers = "2-3"', "has the layers 0 to 2"),
        ('["base"]', '["base"]\nseeds = [0, 1]', "line 3: seeds are for fine-tuning"),
        ("control = true", 'signal = "hidden"', "in [recipes.layers]: the strategy probe"),
        ("control = true", "limit = 5", "too few to fit"),
        ('"greedy"', '"gready"', "in [recipes.whole]: unknown strategy"),
        ('"greedy"\ntreebank = "train.conllu"', '"greedy"', "no trees to fit on"),
        ('treebank = "test.conllu"', "", "builds dependency trees"),
    ],
)
def test_faults_are_found_before_any_step(cli, file, old, new, message):
    file.write_text(STUDY.replace(old, new))
    assert message in cli("study", file, "--out", "out").error
    assert not Path("out").exists()


def test_a_dry_run_needs_no_trees(cli, file):
    outcome = cli("study", "syntax-by-depth", "--model", "base", "--dry-run", "--json")
    assert "found no ud/UD_English-PUD" in outcome.err
    kinds = [step["kind"] for step in outcome.json["steps"]]
    assert kinds == ["fit", "fit", "scan", "scan"] * 2


def test_a_stored_study_with_recipes_is_kept_whole(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    shutil.copytree(JOBS / "base", "base")
    found = cli("study", "study.toml", "--out", "study", "--json").json
    assert states(found) == ["done"] * 4
    printed = json.loads(Path("printed.json").read_text())
    assert_same(found["readouts"], printed, but=["signatures"])  # these hold the folder


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*no better than the majority baseline")
def test_tuned_models_get_recipes_of_their_own_also_on_ray(file):
    pytest.importorskip("ray")
    toy_folder(Path("toy"))
    file.write_text(f'{STUDY}[scans.heads]\nlimit = 10\n[tasks.toy]\ndata = "toy"\nepochs = 1\n')
    local = sl.study(file, out="local", device="cpu").to_dict()["readouts"]["test"]["rows"]
    assert [row["model"] for row in local] == ["base"] * 2 + ["base/toy-seed0"] * 2
    tuned = sl.load_recipe("local/models/base/toy-seed0/recipes/whole/fit/recipe.json")
    assert tuned.to_dict()["model"]["name"].endswith("toy-seed0/model")
    with cluster.connected("local"):
        shared = sl.study(file, out="ray", ray="local", device="cpu").to_dict()
    assert_same(shared["readouts"]["test"]["rows"], local, but=["signatures"])
