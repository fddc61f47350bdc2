"""The list of sentences and the panel give the score of the tree that is drawn."""

import re
from dataclasses import replace

import pytest

import syntaxlens as sl
from syntaxlens.server.explorer import Explorer
from syntaxlens.server.state import SAVED, Listing, State

pytestmark = pytest.mark.filterwarnings("ignore::syntaxlens.SyntaxlensWarning")

AS_SCANNED = {"run": 0, "model": 0, "method": "distance", "view": "heads", "layer": 1, "head": 0}


def listed(html):
    return dict(re.findall(r'value="(\d+)"[^>]*><b>(.*?)</b>', html))


def titled(html):
    return dict(re.findall(r"(\w[\w ]+): (\d+)", re.search(r"against gold \((.*?)\)", html)[1]))


def f1_of_the_picture(html):
    """From its lines and its note: a right span is drawn in both trees."""
    right, wrong, missed = (html.count(f'<g class="{m}"') for m in ("right", "wrong", "missed"))
    missed += html.count("one more missed span")
    return f"{100 * right / (right + wrong + missed):.0f}"


@pytest.mark.parametrize(
    ("change", "is_the_runs"),
    [
        ({}, True),
        ({"method": SAVED}, True),
        ({"method": "closure"}, False),
        ({"method": "split + coattention", "view": "rollout"}, False),
        ({"view": "layers"}, False),
        ({"model": 1}, False),
        ({"recipe": "greedy"}, False),
        ({"run": 1}, False),
        ({"run": 1, "recipe": "greedy"}, True),
        ({"run": 1, "recipe": "greedy", "model": 1}, False),
    ],
    ids=str,
)
def test_each_listed_score_is_that_of_the_picture(client, change, is_the_runs):
    state = AS_SCANNED | change
    html = client.get("api/sentences", params=state | {"order": "worst"}).text
    assert ("The run holds other trees" not in html) == is_the_runs
    for sentence, score in list(listed(html).items())[:5]:
        panel = client.get("api/panel", params=state | {"sentence": sentence}).text
        assert score == titled(panel)["sentence F1"] == f1_of_the_picture(panel)


@pytest.mark.parametrize("change", [{"method": "arcs"}, {"layer": 7}, {"method": SAVED, "head": 5}])
def test_without_a_tree_of_golds_kind_there_are_no_scores(client, change):
    html = client.get("api/sentences", params=AS_SCANNED | change).text
    assert set(listed(html).values()) == {"–"}


def test_a_head_that_the_run_left_out_does_not_get_the_best_heads_scores(tiny):
    explorer = Explorer([tiny], {"run": sl.scan(tiny, heads="0.0", limit=4)})
    scores = listed(explorer.sentences(Listing(**AS_SCANNED)))
    assert len(scores) == 4
    for sentence, score in scores.items():
        assert score == f1_of_the_picture(explorer.panel(State(sentence=sentence, **AS_SCANNED)))


@pytest.mark.parametrize("method", ["arcs", "projective"])
def test_edges_get_the_scores_of_the_score_command(tiny, conllu_file, method):
    gold = sl.read_treebank(conllu_file)
    explorer = Explorer([tiny], {"run": sl.scan(tiny, gold, method="argmax")})
    state = AS_SCANNED | {"method": method}
    for at, sentence in enumerate(item for item in gold.sentences if item.scorable):
        one = replace(gold, sentences=(sentence,))
        expected = sl.score(one, sl.parse(tiny, one, method=method, heads="1.0"))
        scores = {key.upper(): f"{expected[key]:.0f}" for key in ("uuas", "uas") if key in expected}
        assert titled(explorer.panel(State(sentence=at, **state))) == scores
        assert listed(explorer.sentences(Listing(**state)))[str(at)] == scores["UUAS"]


def test_a_parsers_tree_has_its_labelled_score_too(tiny, scan, parser):
    one = replace(sl.read_treebank(), sentences=scan._run.sentences[20:21])
    expected = sl.score(one, sl.parse(tiny, one, recipe=parser))
    explorer = Explorer([tiny], {"run": scan}, {"mine": parser})
    assert titled(explorer.panel(State(sentence=20, recipe="mine", **AS_SCANNED))) == {
        "sentence F1": f"{expected['sentence_f1']:.0f}",
        "labelled F1": f"{expected['labelled_f1']:.0f}",
    }


def test_a_causal_run_opens_on_the_head_and_the_score_of_its_verdict(causal, conllu_file):
    scan = sl.scan(causal[0], conllu_file, method="argmax")
    (run,) = Explorer([causal[0]], {"run": scan}).setup()["runs"]
    start = run["start"]
    assert run["scores"][int(start["score"])] == "UUAS from the later word"
    assert f"{start['layer']}.{start['head']} (layer" in scan.to_dict()["causal"]["verdict"]["text"]
