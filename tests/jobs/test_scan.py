import csv
import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from families import letter_tokenizer, random_network
from watching import passes

import syntaxlens as sl
from syntaxlens.methods.table import METHODS
from syntaxlens.trees import VIEWS, Bracket, Sentence


def f1(scan):
    return [result["sentence_f1"] for result in scan.results]


def test_batch_size_and_order_change_nothing(tiny, shared):
    treebank = sl.read_treebank(shared / "data/masc/test")
    shuffled = random.Random(0).sample(treebank.sentences, len(treebank))
    expected = pytest.approx(f1(sl.scan(tiny, treebank)), abs=0.05)
    assert f1(sl.scan(tiny, treebank, batch_size=1)) == expected
    assert f1(sl.scan(tiny, replace(treebank, sentences=shuffled), batch_size=9000)) == expected


@pytest.mark.filterwarnings("ignore:.*star or a chain")
@pytest.mark.parametrize("punctuation", ["drop", "context", "keep"])
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("method", METHODS)
def test_parse_then_score_gives_the_scans_figure(tiny, conllu_file, method, view, punctuation):
    if METHODS[method].kind == "dependency":
        gold = sl.read_treebank(conllu_file)
    else:
        gold = sl.read_treebank()
        gold = replace(gold, sentences=gold.sentences[::9])
    options = {"method": method, "view": view, "punctuation": punctuation}
    scan = sl.scan(tiny, gold, **options)
    place = {"heads": "1.1"} if view == "heads" else {"layer": 1}
    score = sl.score(gold, sl.parse(tiny, gold, **options, **place))
    metric = scan.to_dict()["metric"]
    assert score[metric] == scan.results[-1][metric]


def test_scans_with_the_same_input_share_one_pass(tiny):
    settings = [{"method": "closure"}, {"method": "split", "view": "rollout"}, {"bias": 1}]
    settings = [{**options, "limit": 12} for options in settings]
    alone = [sl.scan(tiny, **options).to_dict() for options in settings]
    with passes() as sizes:
        assert [scan.to_dict() for scan in sl.scan_many(tiny, None, settings)] == alone
    assert len(sizes) == 2


def test_repeated_methods_on_the_command_line(tiny_name, cli):
    arguments = "--method", "distance", "--method", "closure", "--bias", 1, "--limit", 9
    found = cli("scan", tiny_name, *arguments, "--json").json
    assert [result["method"] for result in found["results"]] == ["distance"] * 4 + ["closure"] * 4
    assert [scan["settings"]["bias"] for scan in found["scans"]] == [1, None]
    assert "Side by side" in cli("scan", tiny_name, *arguments).out


def test_the_scan_without_the_bias_is_the_scan_with_bias_zero(tiny):
    assert sl.scan(tiny).to_dict()["results_without_bias"] == sl.scan(tiny, bias=0).results


def test_a_huge_bias_builds_the_baselines_and_the_verdict_says_so(tiny):
    right, left = sl.scan(tiny, bias=1e6), sl.scan(tiny, bias=-1e6)
    assert set(f1(right)) == {right.baselines["right"]["sentence_f1"]}
    assert set(f1(left)) == {left.baselines["left"]["sentence_f1"]}
    assert "cannot be told from the best baseline (right-branching" in right.verdict
    assert left.to_dict()["verdict"]["outcome"] == "loses"


def test_attention_that_follows_gold_beats_the_baselines():
    treebank, matrices = sl.read_treebank(), []
    for sentence in treebank.sentences:
        weights = np.eye(len(sentence.words))
        for start, end, _ in sentence.word_brackets():
            weights[start, end - 1] = 1
        weights /= weights.sum(1, keepdims=True)
        matrices.append(
            sl.Attention(weights[None, None], sentence.words, is_word=[1] * len(weights))
        )
    scan = sl.scan(matrices, treebank, method=lambda matrix: matrix > 0)
    assert scan.best["sentence_f1"] == scan.baselines["oracle"]["sentence_f1"]
    verdict = scan.to_dict()["verdict"]
    assert (verdict["outcome"], verdict["labels"]["NP"]["outcome"]) == ("beats", "beats")
    assert verdict["labels"]["NP"]["score"] == {"value": 100, "low": 100, "high": 100}
    assert verdict["labels"]["ADVP"]["outcome"] == "too few sentences"


def test_a_long_sentence_is_skipped_counted_and_left_out_of_the_baselines(tiny):
    short = sl.read_treebank()
    brackets = (Bracket(0, 600, "S"), Bracket(0, 9, "NP"))
    long = Sentence("long", ("word",) * 600, (True,) * 600, brackets=brackets)
    with pytest.warns(sl.SyntaxlensWarning, match="1 sentence.*512 pieces.*first is long"):
        found = sl.scan(tiny, replace(short, sentences=(long, *short.sentences))).to_dict()
    assert (found["sentences"], found["skipped"]) == (len(short), 1)
    assert found["baselines"] == sl.inspect(short)["baselines"]
    with pytest.raises(sl.SyntaxlensError, match="nothing to score"):
        sl.scan(tiny, replace(short, sentences=(long,)))


@pytest.mark.filterwarnings("ignore:.*star or a chain")
@pytest.mark.parametrize("method", METHODS)
def test_a_sentence_of_500_pieces(tiny, method):
    words = [word for item in sl.read_treebank().sentences for word in item.words if word.isalpha()]
    pieces = sl.attention(tiny, words[:400]).pieces
    tokens = words[:400] + ["and"] * (500 - len(pieces))
    (tree,) = sl.parse(tiny, [tokens], method=method, heads="1.0")
    assert len(tree.governors or [None, *tree.spans]) == len(tokens)


def test_running_out_of_memory_shrinks_the_batch(tiny):
    expected, room, late = f1(sl.scan(tiny)), 150, []

    def run_out_late(module, inputs, _output):
        """After the first layer has been read."""
        if type(module).__name__ == "BertLayer" and inputs[0][..., 0].numel() > room:
            late.append(module)
            raise torch.OutOfMemoryError

    with torch.nn.modules.module.register_module_forward_hook(run_out_late):
        assert f1(sl.scan(tiny)) == pytest.approx(expected, abs=0.05)
        assert late
        room = 3
        with pytest.raises(sl.SyntaxlensError, match="even for one sentence"):
            sl.scan(tiny)


def test_a_function_as_the_method(tiny, conllu_file):
    def symmetric(matrix):
        return matrix

    own, arcs = (sl.scan(tiny, conllu_file, method=method) for method in (symmetric, "arcs"))
    assert [item["uuas"] for item in own.results] == [item["uuas"] for item in arcs.results]
    assert own.signature != sl.scan(tiny, conllu_file, method=lambda m: m**2).signature
    with pytest.raises(sl.SyntaxlensError, match="shape"):
        sl.scan(tiny, method=lambda matrix: matrix[0])


def test_degrees_by_part_of_speech(conllu_file):
    treebank, stars = sl.read_treebank(conllu_file), []
    for sentence in treebank.sentences:
        weights = np.zeros((1, 1, len(sentence.tokens), len(sentence.tokens)))
        weights[..., 0] = 1
        stars.append(sl.Attention(weights, sentence.tokens))
    degrees = sl.scan(stars, treebank, punctuation="keep").to_dict()["degrees"]
    # "The" is the centre of its star of 7; the three verbs have 3 edges each in gold.
    assert (degrees["DET"]["mean_degree"], degrees["DET"]["leaves"]) == (3.5, 50)
    assert (degrees["VERB"]["gold_mean_degree"], degrees["DET"]["gold_leaves"]) == (3, 100)


def test_another_languages_words_give_a_warning():
    sentence = Sentence("1", ("кошка", "спит"), (True, True), brackets=(Bracket(0, 2, "S"),))
    model = sl.load_model(random_network("bert"), letter_tokenizer())
    with pytest.warns(sl.SyntaxlensWarning, match="does not know 2 of the 2 words"):
        sl.scan(model, sl.Treebank("ru", "constituency", (sentence,)))


def test_the_run_folder(tiny_name, cli, tmp_path):
    out = tmp_path / "run"
    printed = cli("scan", tiny_name, "--limit", 25, "--out", out).out
    assert all(text in printed for text in ("model-labelled", "right-branching", "95% interval"))
    summary = json.loads((out / "summary.json").read_text())
    assert summary == sl.load_run(out).to_dict()
    rows = list(csv.DictReader((out / "results.csv").read_text().splitlines()))
    expected = summary["results"] + summary["results_without_bias"]
    assert [float(row["sentence_f1"]) for row in rows] == [r["sentence_f1"] for r in expected]
    assert {path.suffix for path in (out / "figures").iterdir()} == {".png", ".svg", ".pdf"}
    assert "finished run" in cli("scan", tiny_name, "--limit", 25, "--out", out).error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "arcs"], "arcs builds dependency trees"),
        (["--method", "closur"], "did you mean closure"),
        (["--view", "all"], "unknown view"),
        (["--heads", "2.0"], "no head 2.0: this model has layers 0 to 1"),
        (["--heads", "1"], "names no head"),
        (["--layers", "0-2"], "no layer 2"),
        (["--layers", "3-1"], "names no layer"),
        (["--method", "closure", "--bias", "1"], "no option --bias"),
        (["--bias", "nan"], "finite"),
        (["--protocol", "evalb"], "unknown protocol"),
        (["--limit", "0"], "--limit"),
        (["--methd", "closure"], "--method"),
    ],
)
def test_refusals(tiny_name, cli, arguments, message):
    assert message in cli("scan", tiny_name, *arguments).error


@pytest.mark.parametrize(
    "options", [{"special_tokens": "false"}, {"limit": 2.5}, {"bias": "x"}, {"heads": 1.0}]
)
def test_a_value_of_the_wrong_type_is_refused(tiny, options):
    with pytest.raises(sl.SyntaxlensError):
        sl.scan(tiny, **options)


def test_numpy_numbers_are_numbers(tiny):
    ours = sl.scan(tiny, layers=np.int64(1), limit=np.int64(5), bias=np.float32(1))
    assert ours.to_dict() == sl.scan(tiny, layers=1, limit=5, bias=1).to_dict()


def test_a_relation_is_tested_against_its_best_offset(tiny, conllu_file):
    found = sl.scan(tiny, conllu_file, method="argmax").to_dict()
    assert found["offsets"]["obj"] == {"offset": -3, "recall": 100}
    test = found["verdict"]["labels"]["obj"]
    assert test["baseline"] == "offset"
    assert test["difference"]["value"] == test["score"]["value"] - 100
