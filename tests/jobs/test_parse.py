import io
import json
import os
import subprocess
import sys
import threading
from xml.etree import ElementTree

import conllu
import nltk
import numpy as np
import pytest

import syntaxlens as sl
from syntaxlens.corpora.treebanks.reader import BUILT_IN

pytestmark = pytest.mark.filterwarnings("ignore:.*star or a chain")

LINES = ["The old cat , I think , sat down .", "", "Hello", "...", "a ( _ # [SEP] \u200b b"]


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "lines.txt").write_text("\n".join(LINES) + "\n")
    return tmp_path / "lines.txt"


def test_brackets_stay_in_step_and_nltk_reads_them(tiny_name, cli, lines):
    printed = cli("parse", tiny_name, lines, "--tokenized").out.splitlines()
    leaves = [" ".join(nltk.Tree.fromstring(line).leaves()) if line else "" for line in printed]
    assert leaves == [line.replace("(", "-LRB-") for line in LINES]


def test_conllu_reads_our_trees_back(tiny):
    tokens = ["(", "25 000", "_", "#", "cats", "sleep", "."]
    text = sl.parse(tiny, [tokens], dependencies=True).to_conllu()
    (sentence,) = conllu.parse(text)
    assert [token["form"] for token in sentence] == tokens
    assert [token["head"] for token in sentence].count(0) == 1
    assert "undirected" in text


@pytest.mark.parametrize(("method", "form"), [("closure", "brackets"), ("arcs", "conllu")])
def test_parse_of_a_treebank_then_score(tiny_name, cli, conllu_file, tmp_path, method, form):
    gold = conllu_file if form == "conllu" else BUILT_IN
    options = "--method", method, "--heads", "1.0"
    (tmp_path / "ours").write_text(cli("parse", tiny_name, gold, *options, "--format", form).out)
    score = cli("score", gold, tmp_path / "ours", "--json").json
    (result,) = cli("scan", tiny_name, gold, *options, "--json").json["results"]
    shared = score.keys() & result.keys()
    assert len(shared) >= 3
    assert {key: score[key] for key in shared} == {key: result[key] for key in shared}


def test_punctuation_is_attached_by_the_stated_rule():
    blocks = np.kron(np.eye(2), np.full((2, 2), 0.5)) * 0.9
    blocks[1, 2] = 0.1
    tokens = ['"', "old", "-", "dogs", ",", "sleep", "well", "."]
    attention = sl.Attention(blocks[None, None], tokens, owners=[1, 3, 5, 6])
    (tree,) = sl.parse(attention, method=["split", "arcs"], heads="0.0")
    assert tree.spans == ((0, 8), (1, 4), (5, 7))
    assert tree.governors == (3, 3, 1, -1, 3, 3, 5, 3)
    assert tree.to_nltk().leaves() == tokens


def test_a_sentence_too_long_gets_a_marked_flat_tree(tiny_name, cli):
    text = "Cats sleep well\n" + "word " * 600 + "\nDogs bark"
    outcome = cli("parse", tiny_name, "--text", text, "--tokenized", "--json")
    first, long, last = outcome.json["trees"]
    assert (long["spans"], len(first["spans"]), last["tokens"]) == ([[0, 600]], 2, ["Dogs", "bark"])
    assert "too long" in long["notes"][0]
    assert "warning: sentence 2" in outcome.err


def test_stars_give_a_warning(cli):
    text = "The keys to the old cabinet are on the table."
    assert (
        "star or a chain"
        in cli("parse", "distilbert/distilgpt2", "--text", text, "--dependencies").err
    )


def test_both_trees_in_each_format(tiny_name, cli):
    both = (
        "parse",
        tiny_name,
        "--text",
        "A <b> & 5% cat sat.",
        "--method",
        "split",
        "--method",
        "arcs",
    )
    assert "<" in ElementTree.fromstring(cli(*both, "--format", "svg").out).itertext()
    latex = cli(*both, "--format", "latex").out
    assert all(part in latex for part in (r"\begin{forest}", r"\begin{dependency}", r"\&"))
    assert {"spans", "governors"} <= set(json.loads(cli(*both, "--format", "json").out)["trees"][0])
    assert "─" in cli(*both).out


def test_a_pipe_is_answered_line_by_line(tiny_name):
    command = [sys.executable, "-m", "syntaxlens", "parse", tiny_name, "-", "--tokenized"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as tool:
        deadline = threading.Timer(120, tool.kill)  # a failure would otherwise wait for ever
        deadline.daemon = True
        deadline.start()
        for words in ("cats sleep", "dogs bark"):
            print(words, file=tool.stdin, flush=True)
            assert nltk.Tree.fromstring(tool.stdout.readline()).leaves() == words.split()
        tool.stdin.close()
        assert tool.wait() == 0


def test_the_trees_before_a_bad_line_are_not_lost(tiny_name, cli, tmp_path):
    (tmp_path / "text").write_text("Cats sleep.\n\n我们今天下午去图书馆看书然后回家吃饭。\n")
    outcome = cli("parse", tiny_name, tmp_path / "text", "--view", "rollout")
    assert "line 3" in outcome.error
    assert "--tokenized" in outcome.error
    assert "(X Cats)" in outcome.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--layer", "2"], "no layer 2"),
        (["--layer", "-1"], "names no layer"),
        (["--heads", "0.2"], "no head 0.2"),
        (["--method", "arcs", "--format", "brackets"], "use --format conllu"),
        (["--method", "split", "--dependencies"], "split builds constituency trees"),
        (["--method", "split", "--method", "closure"], "one tree of each kind"),
        (["some.txt"], "give one"),
    ],
)
def test_refusals(tiny_name, cli, arguments, message):
    assert message in cli("parse", tiny_name, "--text", "Cats sleep.", *arguments).error


@pytest.mark.filterwarnings("ignore::syntaxlens.errors.SyntaxlensWarning")
def test_score_skips_the_flat_trees_that_scan_skips(tiny_name, cli, tmp_path):
    gold, ours = tmp_path / "gold.mrg", tmp_path / "ours"
    gold.write_text(f"(S (NP (DT a) (NN b)) (VB c))\n(S (NP (DT a) (NN b)) {'(NN word)' * 600})\n")
    options = "--method", "closure", "--heads", "1.0"
    ours.write_text(cli("parse", tiny_name, gold, *options).out)
    score = cli("score", gold, ours, "--json").json
    scan = cli("scan", tiny_name, gold, *options, "--json").json
    assert (score["sentences"], score["skipped"]) == (scan["sentences"], scan["skipped"]) == (1, 1)
    assert score["sentence_f1"] == scan["best"]["sentence_f1"]


def test_repeated_heads_all_count(tiny_name, cli):
    command = "parse", tiny_name, BUILT_IN, "--method", "closure", "--heads"
    assert cli(*command, "1.0", "--heads", "0.1").out == cli(*command, "0.1,1.0").out
    assert "head 0.1 is not in the chosen layers" in cli(*command, "0.1,1.0", "--layer", 1).error


def test_a_piped_treebank_is_read_as_one(tiny_name, cli, monkeypatch):
    trees = b"\n( (S (NP (DT The) (NN cat))\n     (VP (VBD sat)) (. .)))\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(trees))))
    printed = cli("parse", tiny_name, "-").out
    assert nltk.Tree.fromstring(printed).leaves() == ["The", "cat", "sat", "."]


def test_unknown_words_give_a_warning(tiny_name, cli):
    assert "does not know 3 of the 3 words" in cli("parse", tiny_name, "--text", "ሰላም ልጁ ወደ").err


def test_redirected_output_is_utf8_whatever_the_locale(tmp_path):
    (tmp_path / "a.mrg").write_text("(S (NN skříně) (VB leží))", encoding="utf-8")
    command = [sys.executable, "-m", "syntaxlens", "inspect", tmp_path / "a.mrg"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert "skříně leží" in done.stdout.decode()


@pytest.mark.parametrize(
    "text",
    [
        [["a", "b"], "The cat"],
        [b"The cat"],
        [["a", None]],
        [[("The", "DT"), ("cat", "NN")]],
        ["Cats sleep.", float("nan")],
        {"text": "Cats sleep."},
        "caf\udce9 au lait",
    ],
)
def test_what_is_no_text_is_refused(tiny, text):
    with pytest.raises(sl.SyntaxlensError):
        sl.parse(tiny, text)


@pytest.mark.parametrize(
    "job", [sl.scan, lambda model, **named: sl.parse(model, "A cat.", **named)]
)
@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"bias": 0, "options": {"bias": 1}}, "bias is given both by name and in options"),
        ({"options": ["bias"]}, "give a dict"),
        ({"options": {"method": "split"}}, "unknown option 'method'"),
    ],
)
def test_options_do_not_stand_in_for_arguments(tiny, job, named, message):
    with pytest.raises(sl.SyntaxlensError, match=message):
        job(tiny, **named)


def test_an_error_without_a_line_says_so(tiny):
    with pytest.raises(sl.SyntaxlensError, match="combining marks") as caught:
        sl.parse(tiny, "A cat.", prefix="a" + "\u0301" * 600)
    assert caught.value.line is None
