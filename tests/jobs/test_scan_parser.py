"""Scans of a parser, whose trees have labels and probabilities."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from fake_parser import fake_readout, spoiled
from released import assert_same

import syntaxlens as sl
from syntaxlens.jobs.scan import api, work
from syntaxlens.server.explorer import SAVED, Explorer, State


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setattr(api, "recipe_readout", fake_readout)


def assert_scores_agree(result, gold):
    predicted = replace(gold, sentences=tuple(map(spoiled, gold.sentences)))
    scored = sl.score(gold, predicted)
    shared = result.keys() & scored.keys() - {"intervals"}
    assert {key: result[key] for key in shared} == {key: scored[key] for key in shared}
    assert scored["intervals"].items() <= result["intervals"].items()
    return shared


def test_phrases_are_scored_stored_and_shown(fake, tiny, tmp_path):
    gold = sl.read_treebank()
    scan = sl.scan(tiny, gold, recipe="spaced", out=tmp_path)
    (result,) = scan.results
    assert {"labelled_f1", "sentence_f1", "crossing"} <= assert_scores_agree(result, gold)
    assert (result["precision"], result["label_recall"]["PP"]) == (100, 0)
    labels = [item.label for tree in gold.sentences for item in spoiled(tree).brackets]
    error = 1 - sum("ZP" in label for label in labels) / len(labels) - 0.5
    assert result["calibration_error"] == {"unlabelled": 0.1, "labelled": round(error, 4)}

    assert json.loads((tmp_path / "run.json").read_text())["version"] == 2
    opened = sl.load_run(tmp_path)
    assert opened.to_dict() == scan.to_dict()
    assert opened._run.parses[0].trees == list(map(spoiled, gold.sentences))
    (said,) = re.findall(r"scores (\S+) labelled F1", (tmp_path / "report.html").read_text())
    assert float(said) == pytest.approx(result["labelled_f1"], abs=0.0051)
    assert (tmp_path / "figures/calibration.svg").exists()
    assert opened.to_dataframe()["labelled_f1"][0] == result["labelled_f1"]
    panel = Explorer([], {"run": opened}).panel(State(run=0, sentence=0, method=SAVED))
    assert ">ZP" in panel


def test_conll18_counts_the_sentences_that_are_skipped(fake, tiny, conllu_file, monkeypatch):
    monkeypatch.setattr(work, "SHARD_SIZE", 1)
    text = conllu_file.read_text().replace("barked", "yodelled")
    conllu_file.write_text(text + "1\tNo\t_\tINTJ\t_\t_\t0\troot\t_\t_\n")
    gold = sl.read_treebank(conllu_file)
    (result,) = sl.scan(tiny, gold, recipe="spaced").results
    # Of 17 tokens, one comma is misplaced and two more have the wrong relation.
    assert (result["las"], result["conll18"]) == (77.778, {"uas": 94.118, "las": 82.353})
    assert {"las", "conll18", "uas"} <= assert_scores_agree(result, gold)

    monkeypatch.setattr(tiny._source, "limit", 9)
    with pytest.warns(sl.SyntaxlensWarning, match="1 sentence"):
        (result,) = sl.scan(tiny, gold, recipe="spaced").results
    # The first sentence's flat tree has no governor right.
    assert (result["las"], result["conll18"]["uas"]) == (80, 58.824)


def test_a_parser_beside_a_method_changes_nothing_of_it(fake, no_report, tiny, tmp_path):
    method = {"method": "closure", "punctuation": "keep", "limit": 20}
    sl.scan(tiny, out=tmp_path / "alone", **method)
    both = sl.scan_many(tiny, None, [method, {"recipe": "spaced", "limit": 20}], out=tmp_path)
    assert "labelled_f1" in both[1].best
    for name in ("run.json", "shards/00000.npz"):
        beside, alone = (tmp_path / folder / name for folder in ("closure-heads", "alone"))
        assert beside.read_bytes() == alone.read_bytes()
    assert json.loads((tmp_path / "alone/run.json").read_text())["version"] == 1


def test_a_run_goes_on_only_with_the_same_spacing(fake, no_report, tiny, conllu_file, tmp_path):
    def scan(spaced, **options):
        gold = sl.read_treebank(conllu_file)
        own = (replace(item, space_after=(spaced,) * len(item.tokens)) for item in gold.sentences)
        gold = replace(gold, sentences=tuple(own))
        return sl.scan(tiny, gold, recipe="original", **options)

    def stop(label, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scan(False, out=tmp_path / "run", progress=stop)
    with pytest.raises(sl.SyntaxlensError, match="made with the treebank's spacing"):
        scan(True, out=tmp_path / "run")
    resumed = scan(False, out=tmp_path / "run")
    assert resumed.signature != scan(True).signature
    assert not any(sl.load_run(tmp_path / "run")._run.sentences[0].space_after)
    assert resumed._run.sentences[0].space_after


def test_original_spacing_says_where_it_is_unknown(no_report, cli, tiny, tiny_name):
    with pytest.warns(sl.SyntaxlensWarning, match="spacing is unknown in 3 of 3 sentences"):
        scan = sl.scan(tiny, spacing="original", limit=3)
    assert "spacing is unknown" in scan.to_dict()["treebank"]["caveat"]
    parse = "parse", tiny_name, "--text", "Go, now\nGo, now", "--spacing", "original"
    assert "spacing is unknown" not in cli(*parse).err
    assert cli(*parse, "--tokenized").err.count("spacing is unknown") == 1


def test_gold_without_labels_gives_no_labelled_score(fake, tiny, tmp_path):
    (tmp_path / "gold").write_text("(X (X (X the) (X cat)) (X sat))")
    scan = sl.scan(tiny, tmp_path / "gold", recipe="spaced")
    assert "labelled_f1" not in scan.best
    assert list(scan.best["calibration_error"]) == ["unlabelled"]
    assert "no labels" in scan.verdict


def test_gold_without_tags_says_what_labelled_f1_misses(fake, no_report, tiny, tmp_path):
    (tmp_path / "gold").write_text("(S (NP the cat) (VP saw (NP it)))")
    scan = sl.scan(tiny, tmp_path / "gold", recipe="spaced")
    assert "misses 1 phrase of one word" in scan.to_dict()["treebank"]["caveat"]


@pytest.mark.parametrize("name", ["parser-run", "dependency-parser-run"])
def test_a_run_of_format_version_2_opens_whole(name):
    folder = Path(__file__).parents[1] / "fixtures/v2" / name
    scan = sl.load_run(folder)
    assert_same(scan.to_dict(), json.loads((folder / "summary.json").read_text()))
    for tree in scan._run.parses[0].trees:
        assert len(tree.confidence.labelled) == len(tree.brackets or tree.governors)


def test_the_explorer_gives_a_parser_hidden_states(tiny):
    gold = sl.read_treebank()
    parser = sl.fit(tiny, gold, strategy="parser", signal="hidden", limit=10)
    text = "The keys are on the table."
    state = State(model=0, recipe="parser", text=text, view="layers")
    panel = Explorer([tiny], recipes={"parser": parser}).panel(state)
    assert ">NP" in panel
