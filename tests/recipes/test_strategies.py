import json
from dataclasses import replace

import numpy as np
import pytest

import syntaxlens as sl
from syntaxlens.methods.decoders.spans import largest_sum
from syntaxlens.methods.table import AS_SET
from syntaxlens.models.source import Framing
from syntaxlens.reading.engine import read
from syntaxlens.reading.model import source_of
from syntaxlens.recipes import feature_file, fitting
from syntaxlens.recipes.readout import recipe_readout
from syntaxlens.trees import ROOT, Bracket, Sentence, Treebank

PLANTED = ("0.1", "1.2")
KINDS = ("constituency", "dependency")


def random_tree(rng, number):
    """A binary tree with a head word for each phrase, so with brackets and governors."""
    n = int(rng.integers(6, 12))
    brackets, governors = [], [ROOT] * n

    def grow(start, end):
        if end - start == 1:
            return start
        brackets.append(Bracket(start, end))
        at = int(rng.integers(start + 1, end))
        head, dependent = rng.permutation([grow(start, at), grow(at, end)]).tolist()
        governors[dependent] = head
        return head

    grow(0, n)
    tokens = tuple(f"w{number}x{at}" for at in range(n))
    return Sentence(str(number), tokens, (True,) * n, (), tuple(brackets), tuple(governors))


def planted(kind, seed):
    """Matrices of 3 layers × 3 heads, all noise but two that know the trees, and the treebank."""
    rng = np.random.default_rng(seed)
    sentences = tuple(random_tree(rng, 100 * seed + number) for number in range(80))
    matrices = []
    for item in sentences:
        n = len(item.tokens)
        signal = np.zeros((n, n))
        if kind == "constituency":
            for start, end, _ in item.brackets:
                signal[start:end, start:end] += 1 / (end - start)
            signal = np.log(signal)
        else:
            signal[range(n), [w if g == ROOT else g for w, g in enumerate(item.governors)]] = 1.6
        logits = rng.normal(0, 0.7, (3, 3, n, n))
        logits[[0, 1], [1, 2]] += signal
        weights = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
        matrices.append(sl.Attention(weights, item.tokens))
    return matrices, Treebank("planted", kind, sentences)


def main_score(scan):
    return scan.best[scan.to_dict()["metric"]]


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


@pytest.mark.parametrize("kind", KINDS)
def test_label_free_never_looks_at_the_trees(kind):
    matrices, treebank = planted(kind, 0)
    text = [item.tokens for item in treebank.sentences]
    options = {"strategy": "label-free", "dependencies": kind == "dependency"}
    from_text = sl.fit(matrices, text=text, **options).to_dict()
    assert from_text["heads"] == sl.fit(matrices, treebank, **options).to_dict()["heads"]


def test_label_free_says_when_its_heads_show_only_position():
    _, treebank = planted("dependency", 0)
    to_first = [
        sl.Attention(np.eye(len(item.tokens))[[0] * len(item.tokens)][None, None], item.tokens)
        for item in treebank.sentences
    ]
    with pytest.warns(sl.SyntaxlensWarning, match="a star or a chain"):
        sl.fit(to_first, treebank, strategy="label-free")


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
