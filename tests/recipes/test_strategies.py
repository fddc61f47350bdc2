import json
from dataclasses import replace

import numpy as np
import pytest
from planted import KINDS, PLANTED, main_score, planted

import syntaxlens as sl
from syntaxlens.methods.decoders.spans import largest_sum
from syntaxlens.methods.table import AS_SET
from syntaxlens.models.source import Framing
from syntaxlens.reading.engine import read
from syntaxlens.reading.model import source_of
from syntaxlens.recipes import feature_file, fitting
from syntaxlens.recipes.readout import recipe_readout
from syntaxlens.trees import Bracket, Sentence

# Two heads that are so noisy agree less than a real model's do.
pytestmark = pytest.mark.filterwarnings("ignore:this recipe's heads hardly agree")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("strategy", ["greedy", "probe", "label-free"])
def test_each_strategy_finds_planted_heads_and_carries_over(kind, strategy):
    recipe = sl.fit(*planted(kind, 0), strategy=strategy)
    heads = recipe.to_dict()["heads"]
    strongest = sorted(heads, key=lambda head: -np.abs(heads[head]).max())
    assert set(PLANTED) <= set(strongest[:2] if strategy == "probe" else heads)

    scan = sl.scan(*planted(kind, 1), recipe=recipe)
    chance = scan.baselines["random"][scan.to_dict()["metric"]]
    assert main_score(scan) > chance + 25
    assert scan.best["supervision"] == recipe.supervision
    assert ("uas" in scan.best) == (kind == "dependency" and strategy != "label-free")
    assert scan.best.get("uas", 100) > 90


@pytest.mark.filterwarnings("ignore:the recipe was fitted on")
def test_greedy_takes_the_best_head_of_a_scan_and_improves_on_it(tmp_path):
    data = planted("constituency", 0)
    best, recipe = sl.scan(*data, method="cohesion").best, sl.fit(*data, strategy="greedy")
    assert main_score(sl.scan(*data, recipe=recipe)) > best["sentence_f1"]

    head = f"{best['layer']}.{best['head']}"
    assert recipe.to_dict()["heads"][head][0] >= 1
    (tmp_path / "first.json").write_text(json.dumps(recipe.to_dict() | {"heads": {head: [1, 0]}}))
    assert main_score(sl.scan(*data, recipe=tmp_path / "first.json")) == best["sentence_f1"]


def test_the_saved_probe_is_calibrated_on_raw_features():
    """At a logistic regression's optimum, the probabilities add up to the number of gold spans."""
    matrices, treebank = planted("constituency", 0)
    recipe, totals = sl.fit(matrices, treebank), []

    def decode(chart, lengths):
        totals.append(chart.sum())
        return largest_sum(chart, lengths)

    source = source_of(matrices)
    readout = replace(recipe_readout(source, recipe, None, {}).reader, decoders={AS_SET: decode})
    read(source, source.encode(treebank.sentences, Framing()), [readout])
    gold = sum(len(item.brackets) for item in treebank.sentences)
    assert sum(totals) == pytest.approx(gold, rel=0.05)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("strategy", ["greedy", "probe", "label-free"])
def test_the_weights_do_not_depend_on_how_the_features_are_cut(kind, strategy, monkeypatch):
    data = planted(kind, 0)
    monkeypatch.setattr(fitting, "_LOT", 1000)
    whole = sl.fit(*data, strategy=strategy).to_dict()["heads"]
    monkeypatch.setattr(fitting, "_LOT", 7)
    monkeypatch.setattr(feature_file, "BLOCK", 150_000)
    cut = sl.fit(*data, strategy=strategy, batch_size=40).to_dict()["heads"]
    assert list(cut) == list(whole)
    first, second = (np.array(list(heads.values())) for heads in (whole, cut))
    assert np.linalg.norm(first - second) <= 0.01 * np.linalg.norm(first)


def test_a_sentence_too_long_for_the_model_is_left_out_aloud(tiny):
    treebank = sl.read_treebank()
    long = Sentence("long", ("cat",) * 600, (True,) * 600, brackets=(Bracket(0, 600),))
    short = Sentence("short", ("cat",), (True,), brackets=())
    treebank = replace(treebank, sentences=(long, short, *treebank.sentences[:12]))
    with pytest.warns(sl.SyntaxlensWarning, match="1 sentence.* left out; the first is long"):
        origin = sl.fit(tiny, treebank).to_dict()["fitted_on"]
    assert (origin["sentences"], origin["skipped"]) == (12, 2)
