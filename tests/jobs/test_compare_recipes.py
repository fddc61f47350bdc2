"""Comparing runs of other recipes and of unrelated models, and what counts as before and after."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fake_parser import fake_parser, spoiled
from released import JOBS
from scipy import stats
from task_data import random_model

import syntaxlens as sl
from syntaxlens.jobs.compare.lineage import Version, one_lineage
from syntaxlens.jobs.scan import api

pytestmark = pytest.mark.filterwarnings("ignore::syntaxlens.SyntaxlensWarning")

BUILT_IN = sl.read_treebank()
TRAIN, TEST = (replace(BUILT_IN, sentences=BUILT_IN.sentences[at]) for at in np.s_[:10, 10:50])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    one, two = random_model(folder / "one"), random_model(folder / "two", initializer_range=0.4)
    untrained = sl.load_model(one, random_weights=True)
    return {"one": sl.load_model(one), "two": sl.load_model(two), "untrained": untrained}


@pytest.fixture(scope="module")
def recipes(models):
    return {name: sl.fit(model, TRAIN, strategy="greedy") for name, model in models.items()}


@pytest.fixture(scope="module")
def scans(models, recipes):
    found = {name: sl.scan(models[name], TEST, recipe=recipes[name]) for name in models}
    return found | {f"{name} heads": sl.scan(models[name], TEST) for name in ("one", "two")}


def assert_like_scipys(change, figure, *samples):
    """Ours is a little wider, to make up for the few sentences."""
    options = {"paired": True, "method": "percentile", "vectorized": True, "n_resamples": 4000}
    low, high = stats.bootstrap(samples, figure, rng=1, **options).confidence_interval
    assert change["value"] == pytest.approx(figure(*samples, axis=0), abs=0.001)
    assert (change["low"], change["high"]) == pytest.approx((low, high), abs=0.1 * (high - low))
    assert low < high


@pytest.mark.parametrize("other", ["two", "untrained"])
def test_two_recipes_differ_by_their_scores_with_a_paired_interval(scans, other):
    found = sl.compare(scans["one"], scans[other]).to_dict()
    (run,) = found["runs"]
    assert run["best"]["sentence_f1"]["value"] == scans[other].best["sentence_f1"]
    f1s = (100 * scans[name]._run.counts().ratio().parts[:, 0] for name in (other, "one"))
    change = run["change"]["best"]["sentence_f1"]
    assert_like_scipys(change, lambda ours, theirs, axis: (ours - theirs).mean(axis), *f1s)
    assert (run["before_and_after"], run["differs_in"]) == (False, [])
    assert run["control"] == (other == "untrained")
    only = "weights (random against trained)" if run["control"] else "model"
    assert f"differs from one only in its {only};" in " ".join(found["caveats"])


@pytest.mark.parametrize(("fitted", "scanned"), [("one", "untrained"), ("untrained", "one")])
def test_a_recipe_moved_between_trained_and_random_weights_is_no_control(
    cli, models, recipes, scans, fitted, scanned
):
    moved = sl.scan(models[scanned], TEST, recipe=recipes[fitted])
    command = ["compare", scans["one"]._run.folder, moved._run.folder]
    outcome = cli(*command, "--json")
    (run,) = outcome.json["runs"]
    assert run["name"].endswith("no control)")
    assert not run["control"]
    assert "is no control" in outcome.err
    assert "mine is no control" in cli(*command, "--names", "a,mine", "--format", "latex").out
    footer = sl.compare(scans["one"], moved).plot().texts[-1]
    assert "is no control" in " ".join(footer.get_text().split())


def test_a_recipe_of_other_random_weights_is_no_control(models, recipes, scans):
    other = sl.load_model(models["two"].name, random_weights=True)
    moved = sl.scan(other, TEST, recipe=recipes["untrained"])
    found = sl.compare(scans["two"], moved).to_dict()
    assert not found["runs"][0]["control"]
    assert "is no control: its recipe was fitted on other random weights" in found["doubts"][0]


def test_an_older_run_is_not_taken_for_a_control(models, recipes, scans):
    def older(scan):
        return sl.Scan(replace(scan._run, plan=replace(scan._run.plan, recipe_info=None)))

    moved = sl.scan(models["untrained"], TEST, recipe=recipes["one"])
    for run, words in ((moved, "is no control"), (scans["untrained"], "does not record")):
        found = sl.compare(older(scans["one"]), older(run)).to_dict()
        assert not found["runs"][0]["control"]
        assert words in " ".join(found["caveats"])


def test_a_recipe_beside_a_method_says_what_differs(scans):
    compared = sl.compare(scans["one heads"], scans["one"], without_bias=True)
    found = compared.to_dict()
    (run,) = found["runs"]
    assert (found["base"]["name"], run["name"]) == ("one (distance)", "one (greedy)")
    best_head = scans["one heads"].to_dict()["best_without_bias"]["sentence_f1"]
    expected = scans["one"].best["sentence_f1"] - best_head
    assert run["change"]["best"]["sentence_f1"]["value"] == pytest.approx(expected, abs=0.002)
    differing = ["method", "options", "training_set", "punctuation", "special_tokens"]
    assert run["differs_in"] == differing
    assert "punctuation (context against drop)" in compared._repr_html_()
    assert run["change"]["layers"] == run["change"]["heads"] == []


def test_two_methods_are_compared_layer_by_layer(models, scans):
    base, other = scans["one heads"], sl.scan(models["one"], TEST, method="cohesion", layers="1-2")
    compared = sl.compare(base, other, without_bias=True)
    (run,) = compared.to_dict()["runs"]
    assert (run["name"], run["before_and_after"]) == ("one (cohesion)", False)
    unbiased = base.to_dict()["best_without_bias"]["sentence_f1"]
    difference = run["change"]["best"]["sentence_f1"]["value"]
    assert difference == pytest.approx(other.best["sentence_f1"] - unbiased, abs=0.002)
    assert "options (none against bias 1.5, measure jsd)" in " ".join(compared.to_dict()["caveats"])

    def mean(scan, layer):
        return np.mean([own["sentence_f1"] for own in scan.results if own["layer"] == layer])

    layers = sl.compare(base, other).to_dict()["runs"][0]["change"]["layers"]
    expected = {layer: mean(other, layer) - mean(base, layer) for layer in (1, 2)}
    assert {own["layer"]: own["value"] for own in layers} == pytest.approx(expected, abs=0.002)


def test_hidden_states_meet_attention_at_their_own_layers(models, scans):
    hidden = sl.scan(models["one"], TEST, signal="hidden")
    (run,) = sl.compare(scans["one heads"], hidden).to_dict()["runs"]
    assert run["name"] == "one (hidden)"
    assert run["differs_in"] == ["signal", "view", "options"]
    assert run["change"]["layers"] == []
    layers = sl.scan(models["one"], TEST, view="layers")
    (run,) = sl.compare(layers, hidden).to_dict()["runs"]
    pairs = zip(hidden.results[:-1], layers.results, strict=True)
    expected = [ours["sentence_f1"] - theirs["sentence_f1"] for ours, theirs in pairs]
    assert [own["value"] for own in run["change"]["layers"]] == pytest.approx(expected, abs=0.002)


def test_other_read_outs_are_no_course_of_training(scans):
    def curve(*names):
        found = sl.compare(*(scans[name] for name in names), steps=[0, 10])
        return "over the course of training" in found._repr_html_()

    assert curve("one", "two")
    assert not curve("one heads", "two")


def test_a_name_does_not_relate_models_of_other_shapes(scans):
    def related(**changes):
        run = scans["one"]._run
        plan = replace(run.plan, model=replace(run.plan.model, revision="later", **changes))
        found = sl.compare(scans["one"], sl.Scan(replace(run, plan=plan)))
        return found.to_dict()["runs"][0]["before_and_after"]

    assert related()
    assert not related(layers=9)


def test_recipes_of_one_model_are_never_averaged_as_seeds(models, scans):
    leaky = sl.fit(models["one"], TEST, strategy="greedy", limit=12)
    runs = scans["two"], scans["one"], sl.scan(models["one"], TEST, recipe=leaky)
    found = sl.compare(*runs).to_dict()
    names = [run["name"] for run in found["runs"]]
    assert names == [f"one ({size} of {BUILT_IN.name})" for size in (10, 12)]
    doubt, of_all = found["doubts"]
    assert of_all.startswith("The tokenizer does not know")
    assert doubt.startswith(f"{names[1]}: The greedy recipe was fitted on 12 of these 40")
    with pytest.raises(sl.SyntaxlensError, match="more than a seed"):
        sl.compare(*runs, names=["a", "b", "b"])


def test_runs_that_are_scored_otherwise_are_refused(models, recipes, scans, conllu_file):
    one = models["one"]
    for gold, options, message in [
        (TRAIN, {}, "treebank"),
        (TEST, {"limit": 5}, "limit 5 against None"),
        (TEST, {"protocol": "strict"}, "protocol 'strict'"),
    ]:
        with pytest.raises(sl.SyntaxlensError, match=message):
            sl.compare(scans["two"], sl.scan(one, gold, recipe=recipes["one"], **options))
    tree = sl.scan(one, conllu_file, method="arcs")
    with pytest.raises(sl.SyntaxlensError, match="argmax builds no trees"):
        sl.compare(tree, sl.scan(one, conllu_file, method="argmax"))
    with pytest.raises(sl.SyntaxlensError, match="leave out --fine-tuned"):
        sl.compare(scans["one"], scans["untrained"], fine_tuned=True)
    with pytest.raises(sl.SyntaxlensError, match="has no bias"):
        sl.compare(scans["one"], scans["two"], without_bias=True)


def test_parsers_are_compared_by_their_labels_too(models, scans, monkeypatch):
    def flatter(gold):
        kept = tuple(item for item in gold.brackets if item.label != "NP")
        return spoiled(replace(gold, brackets=kept))

    def scan(model, tree_of):
        monkeypatch.setattr(api, "recipe_readout", lambda *_: fake_parser(tree_of, "constituency"))
        return sl.scan(models[model], TEST, recipe="fake")

    def counts(tree_of):
        trees = [(own.word_brackets(), tree_of(own).word_brackets()) for own in TEST.sentences]
        right = [sum(item in gold for item in given) for gold, given in trees]
        return np.array(right), np.array([len(gold) + len(given) for gold, given in trees])

    def difference(right, both, base_right, base_both, axis):
        return 200 * (right.sum(axis) / both.sum(axis) - base_right.sum(axis) / base_both.sum(axis))

    base = scan("one", spoiled)
    found = sl.compare(base, scan("two", flatter)).to_dict()
    assert found["base"]["best"]["labelled_f1"]["value"] == base.best["labelled_f1"]
    change = found["runs"][0]["change"]["best"]["labelled_f1"]
    assert_like_scipys(change, difference, *counts(flatter), *counts(spoiled))
    assert f"labelled F1: lower ({change['value']:.2f}" in found["finding"]
    mixed = sl.compare(base, scans["one"]).to_dict()
    assert "labelled_f1" not in mixed["base"]["best"]
    assert "labelled F1 is left out" in " ".join(mixed["caveats"])


def test_a_recipe_for_each_layer_is_compared_at_shared_layers_alone(models):
    def scan(name, layers):
        recipe = sl.fit(models[name], TRAIN, strategy="greedy", layers=layers, each_layer=True)
        return sl.scan(models[name], TEST, recipe=recipe)

    curve, control = scan("one", [0, 1, 2]), scan("untrained", [1])
    scores, floor = [own["sentence_f1"] for own in curve.results], control.best["sentence_f1"]
    compared = sl.compare(curve, control)
    change = compared.to_dict()["runs"][0]["change"]
    assert [layer["layer"] for layer in change["layers"]] == [1]
    assert change["layers"][0]["value"] == pytest.approx(floor - scores[1], abs=0.002)
    assert change["best"]["sentence_f1"]["value"] == pytest.approx(floor - max(scores), abs=0.002)
    assert change["halves"] == {}
    assert sl.compare(control, curve).to_dict()["runs"][0]["change"]["halves"] == {}
    assert "upper" in sl.compare(curve, curve).to_dict()["runs"][0]["change"]["halves"]
    assert f"scores {floor:.2f} sentence F1 at layer 1:" in str(compared)
    assert list(compared.plot().axes[0].lines[0].get_ydata()) == pytest.approx(scores, abs=1e-3)


@pytest.mark.usefixtures("blank_figure_files")
def test_unrelated_models_stand_side_by_side(cli, scans, tmp_path):
    runs = [scans[f"{name} heads"] for name in ("one", "two")]
    command = ["compare", *(run._run.folder for run in runs), "--out", tmp_path, "--json"]
    apart = cli(*command).json
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"layer-means", "differences"}
    assert f"two scores {runs[1].best['sentence_f1']:.2f} sentence F1" in apart["finding"]
    page = (tmp_path / "report.html").read_text()
    assert not any(word in page for word in ("↑ and ↓", "scores changed", "no clear change"))
    stars = [line for line in sl.compare(*runs).plot().axes[0].lines if line.get_marker() == "*"]
    drawn = [point for line in stars for point in line.get_xydata().tolist()]
    best = [[run.best["layer"], run.best["sentence_f1"]] for run in runs]
    np.testing.assert_allclose(drawn, best, atol=1e-3)

    tuned = cli(*command, "--fine-tuned").json
    figures = {path.stem for path in tmp_path.glob("figures/*")}
    assert figures == {"layer-means", "layer-changes", "head-changes-1"}
    assert " in two (" in tuned["finding"]
    assert tuned["runs"][0]["change"] == apart["runs"][0]["change"]


@pytest.mark.parametrize(
    ("one", "other", "related"),
    [
        ("base", "tuned", True),
        ("base", "again", True),
        ("base", "tuned/snapshots/step-24", True),
        ("tuned/snapshots/step-24", "tuned", True),
        ("alias", "tuned", True),
        ("tuned", "sibling", False),
        ("tuned", "tuned", False),
        ("gpt2", "tuned", False),
        ("gpt2", "gpt2", True),
        ("org/pythia-70m@step1000", "org/pythia-70m", True),
        ("org/pythia-70m@step1000", "org/pythia-160m@step2000", False),
        ("out/checkpoint-5", "out/checkpoint-10", True),
        ("out/checkpoint-5", "other/checkpoint-10", False),
        ("bert-seed_0-step_20k", "bert-seed_1-step_40k", False),
    ],
)
def test_what_counts_as_before_and_after(one, other, related, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = json.loads((JOBS / "finetune/finetune.json").read_text())
    for name, parent in (("tuned", "base"), ("sibling", "base"), ("again", "tuned")):
        record["settings"] |= {"model": parent, "revision": f"of {parent}"}
        Path(name).mkdir()
        Path(name, "finetune.json").write_text(json.dumps(record))
    versions = Version(one, "of base" if one == "alias" else "1"), Version(other, "2")
    assert one_lineage(*versions) == one_lineage(*reversed(versions)) == related


def test_a_finetuned_folder_is_known_unless_the_user_denies_it(cli, tmp_path, monkeypatch):
    for name in ("scan-base", "scan-tuned", "finetune"):
        shutil.copytree(JOBS / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    command = ["compare", "scan-base", "scan-tuned"]
    assert cli(*command, "--json").json["runs"][0]["before_and_after"]
    assert "add --fine-tuned" in cli(*command, "--not-fine-tuned").out


def test_unrelated_judged_models_neither_gain_nor_lose(tmp_path):
    record = json.loads((JOBS.parents[1] / "judging-v1/judge.json").read_text())
    for name in ("one", "two"):
        record["settings"] |= {"model": name, "revision": name}
        (tmp_path / name).mkdir()
        (tmp_path / name / "judge.json").write_text(json.dumps(record))
    runs = tmp_path / "one", tmp_path / "two"
    assert "no clear difference" in str(sl.compare(*runs))
    assert "no clear change" in str(sl.compare(*runs, fine_tuned=True))
