"""Scans that give a curve: of hidden states, and of recipes with a read-out for each layer."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fake_parser import spoiled
from families import letter_tokenizer, random_network
from released import assert_same
from scipy.spatial import distance

import syntaxlens as sl
from syntaxlens.jobs.scan import api, work
from syntaxlens.jobs.scan.report.tables import scan_tables
from syntaxlens.reading.readout import Readout
from syntaxlens.reading.settings import Settings
from syntaxlens.scoring.bootstrap import resample
from syntaxlens.scoring.counts import Ratio
from syntaxlens.scoring.curves import Curve
from syntaxlens.server.explorer import SAVED, Explorer, State
from syntaxlens.trees import Confidence, Place

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*star or a chain"),
    pytest.mark.usefixtures("no_report"),
]

STORED = Path(__file__).parents[1] / "fixtures/v3-runs"


def split_at_gaps(gaps, start, end):
    if end - start < 2:
        return set()
    at = start + 1 + gaps[start : end - 1].argmax()
    return {(start, end)} | split_at_gaps(gaps, start, at) | split_at_gaps(gaps, at, end)


@pytest.mark.parametrize(
    ("measure", "between", "bias"),
    [
        ("l2", distance.euclidean, 0),
        ("l1", distance.cityblock, 1.5),
        ("cosine", distance.cosine, 0),
    ],
)
def test_distance_on_hidden_states_is_that_of_the_librarys(measure, between, bias):
    network, tokenizer = random_network("bert"), letter_tokenizer()
    model, options = sl.load_model(network, tokenizer), {"measure": measure, "bias": bias}
    scan = sl.scan(model, signal="hidden", limit=6, **options)
    assert [result["layer"] for result in scan.results] == [0, 1, 2, 3]
    for sentence, trees in scan._run.trees():
        words = list(sentence.words)
        encoded = tokenizer(words, is_split_into_words=True, add_special_tokens=False)
        with torch.no_grad():
            output = network(torch.tensor([encoded["input_ids"]]), output_hidden_states=True)
        owners = np.array(encoded.word_ids())
        for states, tree in zip(output.hidden_states, trees, strict=True):
            means = [states[0].double().numpy()[owners == at].mean(0) for at in range(len(words))]
            gaps = np.array(list(map(between, means, means[1:])))
            gaps += bias * gaps.mean() * np.linspace(1, 0, len(gaps))
            expected = split_at_gaps(gaps, 0, len(words))
            assert set(map(tuple, tree.tolist())) - {(0, 0)} == expected
    (last,) = sl.parse(model, [words], signal="hidden", **options)
    assert set(last.spans) == expected


def test_only_hidden_states_enter_the_signature_and_the_results(tiny):
    plain = sl.scan(tiny, limit=2)
    assert sl.scan(tiny, limit=2, signal="attention").signature == plain.signature
    assert "signal" not in plain.signature
    hidden = sl.scan(tiny, limit=2, signal="hidden")
    assert "measure:l2" in hidden.signature
    assert "signal:hidden" in hidden.signature
    # Their method and view are those of the layers' mean attention.
    assert {*hidden.to_dataframe()["signal"], hidden.best["signal"]} == {"hidden"}
    assert "signal" not in {*plain.to_dataframe(), *plain.best}


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"method": "closure"}, "closure reads attention alone"),
        ({"heads": "0.1"}, "leave out --heads"),
        ({"view": "rollout"}, "leave out --view"),
        ({"pooling": "mean"}, "leave out --pooling"),
        ({"measure": "jsd"}, "l2"),
        ({"layers": 3}, "no hidden state 3: this model gives 0 to 2"),
        ({"signal": "both"}, "one signal"),
        ({"signal": None, "measure": "l1"}, "add --signal hidden"),
    ],
)
def test_what_cannot_apply_to_hidden_states_is_refused(tiny, options, problem):
    with pytest.raises(sl.SyntaxlensError, match=problem):
        sl.scan(tiny, **{"signal": "hidden"} | options)


def test_matrices_and_dependencies_are_refused(tiny, conllu_file):
    with pytest.raises(sl.SyntaxlensError, match="no hidden states"):
        sl.parse(sl.Attention(np.full((1, 1, 2, 2), 0.5), ["a", "b"]), signal="hidden")
    with pytest.raises(sl.SyntaxlensError, match="structural"):
        sl.scan(tiny, conllu_file, signal="hidden")


def sure(gold):
    items = len(gold.brackets or gold.governors)
    return replace(gold, confidence=Confidence((1.0,) * items, (1.0,) * items))


def flattened(gold):
    """Its first two phrases alone; or every relation `obj`."""
    if gold.brackets is None:
        return sure(replace(gold, relations=("obj",) * len(gold.tokens)))
    return sure(replace(gold, brackets=gold.brackets[:2]))


TREES = {0: flattened, 1: sure, 2: spoiled}


@dataclass(frozen=True)
class FakeParsers(Readout):
    def start(self, group, host):
        trees = [[TREES[place.layer](item.sentence) for place in self.places] for item in group]
        return SimpleNamespace(feed=lambda layer, heads: None, finish=lambda: trees)


@pytest.fixture
def fake(monkeypatch):
    """The recipe is then the layers to read."""

    def readout(source, layers, kind, options):
        fixed = {"punctuation": "keep", "supervision": "trained parser", "signal": "hidden"}
        settings = Settings("recipe", recipe="fake", **fixed)
        form = "spans" if kind == "constituency" else "directed"
        return FakeParsers(settings, form, tuple(map(Place, layers)), 1, labelled=True)

    monkeypatch.setattr(api, "recipe_readout", readout)


@pytest.mark.parametrize("metric", ["labelled_f1", "las"])
def test_each_layers_parser_scores_as_its_trees_do(
    metric, fake, tiny, conllu_file, tmp_path, monkeypatch
):
    conllu_file.write_text(conllu_file.read_text() * 12)
    gold = sl.read_treebank(conllu_file) if metric == "las" else sl.read_treebank()
    gold = replace(gold, sentences=gold.sentences[:36])
    monkeypatch.setattr(work, "SHARD_SIZE", 16)

    def stop(label, done, total):
        if done > 16:
            raise KeyboardInterrupt

    run = tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        sl.scan(tiny, gold, recipe=TREES, out=run, progress=stop)
    first = (run / "shards/00000.npz").stat().st_mtime_ns
    sl.scan(tiny, gold, recipe=TREES, out=run)
    assert (run / "shards/00000.npz").stat().st_mtime_ns == first

    scan = sl.load_run(run)
    curve = scan.to_dict()["curves"][metric]
    for tree_of, result, point in zip(TREES.values(), scan.results, curve["layers"], strict=True):
        scored = sl.score(gold, replace(gold, sentences=tuple(map(tree_of, gold.sentences))))
        shared = result.keys() & scored.keys() - {"intervals"}
        assert {key: result[key] for key in shared} == {key: scored[key] for key in shared}
        assert shared >= ({"conll18", "uas"} if metric == "las" else {"precision", "corpus_f1"})
        ends = scored["intervals"][metric]
        assert point == {"layer": result["layer"], "value": scored[metric], **ends}
    assert (curve["best"], curve["held_out"]["value"]) == (1, 100)
    assert scan.best["supervision"] == "trained parser"
    assert scan.to_flat_dict()[f"syntax/layer_2/{metric}"] == scan.results[2][metric]
    assert "flatters" in scan_tables(scan._summary)["labelled"].note
    row = scan_tables(scan._summary)["layers"].rows[2]
    point = [curve["layers"][2][key] for key in ("value", "low", "high")]
    assert (row[0], row[1:4]) == ("2", pytest.approx(point, abs=5e-4))
    saved = Explorer([], {"run": scan}).panel(State(run=0, sentence=0, method=SAVED, layer=2))
    assert (">amod" if metric == "las" else ">ZP") in saved


def test_the_baselines_beside_a_labelled_curve_are_marked_as_unlabelled():
    (axes,) = sl.load_run(STORED / "parsers").plot_layers().axes
    labelled, unlabelled, *baselines = axes.get_legend_handles_labels()[1]
    assert (labelled, unlabelled) == ("labelled F1", "sentence F1")
    assert {name.rpartition(", ")[2] for name in baselines} == {"unlabelled"}


def f1_of_two_parsers():
    random = np.random.default_rng(0)
    gold = random.integers(3, 20, 200)
    ratios = []
    for extra in (1, 8):
        right = random.binomial(gold, 0.6 + extra / 50)
        ratios.append(Ratio(2.0 * right[:, None], 1.0 * gold + right + random.poisson(extra, 200)))
    return ratios


def test_parsers_side_by_side_keep_their_values_and_their_spread():
    ratios = f1_of_two_parsers()
    beside = Ratio.beside(ratios)
    assert beside.values == pytest.approx([ratio.values[0] for ratio in ratios])
    together, *alone = resample([beside, *ratios])
    assert np.abs(together - np.hstack(alone)).max() < 0.1 * together.std(0).min()


def test_the_best_layer_is_chosen_without_the_fold_that_scores_it():
    # Layer 4 wins only by the first fold, which layer 7 therefore scores, with its own wholes.
    first_fold = np.arange(20) % 5 == 0
    lucky = Ratio(np.where(first_fold, 10.0, 4.0)[:, None], np.full(20, 10.0))
    steady = Ratio(np.full((20, 1), 10.0), np.full(20, 20.0))
    curve = Curve.of({4: lucky, 7: steady})
    assert (curve.best, curve.points[4].value, curve.points[7].value) == (4, 52, 50)
    assert curve.held_out.value == pytest.approx(100 * (4 * 10 + 16 * 4) / (4 * 20 + 16 * 10))
    assert curve.held_out.interval.high >= 52


@pytest.mark.filterwarnings("ignore:the recipe was fitted on")
def test_parse_and_the_explorer_pick_one_layer_of_a_recipe(tiny, conllu_file):
    conllu_file.write_text(conllu_file.read_text() * 5)
    gold = sl.read_treebank(conllu_file)
    recipe = sl.fit(tiny, gold, strategy="structural", each_layer=True)
    scan = sl.scan(tiny, gold, recipe=recipe)
    for layer, result in enumerate(scan.results):
        trees = sl.parse(tiny, gold, recipe=recipe, layer=layer)
        assert sl.score(gold, trees)["uuas"] == result["uuas"]
    with pytest.raises(sl.SyntaxlensError, match="layers 0, 1, 2; choose one with --layer"):
        sl.parse(tiny, "Cats sleep.", recipe=recipe)

    alone = sl.fit(tiny, gold, strategy="structural", layers=2)
    explorer = Explorer([tiny], {"run": scan}, {"each": recipe, "alone": alone})
    setup = explorer.setup()
    assert (setup["start"]["recipe"], setup["start"]["layer"]) == ("each", str(scan.best["layer"]))
    shown = {"model": 0, "run": 0, "sentence": 0}
    assert "at layer 2" in explorer.panel(State(recipe="each", view="layers", layer=2, **shown))
    assert "against gold" in explorer.panel(State(**setup["recipes"]["alone"], **shown))


@pytest.mark.parametrize("name", ["hidden", "parsers"])
def test_a_run_of_format_version_3_opens_whole(name):
    summary = json.loads((STORED / name / "summary.json").read_text())
    assert len(next(iter(summary["curves"].values()))["layers"]) == 3
    assert_same(sl.load_run(STORED / name).to_dict(), summary)
