import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from watching import passes

import syntaxlens as sl
from syntaxlens.draw.attention import attention_svg
from syntaxlens.server import serving
from syntaxlens.server.chosen import Chosen
from syntaxlens.server.explorer import Explorer
from syntaxlens.server.guard import LONGEST_QUERY
from syntaxlens.server.state import SAVED

TEXT = "Otters frolic, and old dogs sleep."
HEAD = {"model": 0, "method": "closure", "view": "heads", "layer": 1, "head": 0}


def panel(client, **state):
    return client.get("api/panel", params=HEAD | state)


def pictures(response):
    assert response.status_code == 200, response.text
    return re.findall(r"<svg.*?</svg>", response.text)


@pytest.mark.filterwarnings("ignore:.*a star or a chain")
def test_twenty_requests_at_once_each_get_their_own_answer(client, tiny):
    words = ["old", "dogs", "often", "sleep", "near", "fires"]
    asked = [(f"{' '.join(words[: 2 + n % 5])} {n} times", n // 2 % 2, n % 2) for n in range(20)]
    with ThreadPoolExecutor(20) as threads:
        answers = list(
            threads.map(lambda a: panel(client, text=a[0], layer=a[1], head=a[2]), asked)
        )
    for (text, layer, head), answer in zip(asked, answers, strict=True):
        tree, matrix = pictures(answer)
        (expected,) = sl.parse(tiny, text, method="closure", heads=[(layer, head)])
        spans = re.findall(r'<g class="plain" data-tokens="(\d+)-(\d+)"', tree)
        assert {(int(first), int(last) + 1) for first, last in spans} == set(expected.spans)
        assert matrix == sl.attention(tiny, text).to_words().to_svg(layer, head)


@pytest.mark.parametrize("view", ["heads", "layers", "rollout"])
def test_the_matrix_is_the_views(client, tiny, view):
    attention = sl.attention(tiny, TEXT)
    first, second = attention.weights.mean(1)
    same = np.eye(len(first))
    expected = {
        "heads": attention.weights[1, 0],
        "layers": second,
        "rollout": (second + same) @ (first + same) / 4,
    }[view]
    _, matrix = pictures(panel(client, text=TEXT, view=view, unit="pieces"))
    assert matrix == attention_svg(expected, attention.pieces, tokens=attention.owners)


def test_the_model_runs_once_for_a_sentence(client):
    states = {}, {"head": 1}, {"method": "arcs"}, {"view": "rollout"}, {"recipe": "greedy"}
    with passes() as sizes:
        for state in states:
            assert len(pictures(panel(client, text="Nobody typed this before.", **state))) == 2
    assert len(sizes) == 1


def test_a_runs_sentences_get_the_trees_that_the_scan_scored(client, monkeypatch):
    """Also when they are built anew, which shows that the run's settings are taken over."""
    monkeypatch.setattr(Chosen, "place_in", lambda *_: None)
    first, fitted = (run["start"] for run in client.get("api/setup").json()["runs"])
    assert (first["method"], fitted["recipe"]) == ("distance", "greedy")
    for start in first, fitted:
        for sentence in range(5):
            state = {name: value for name, value in start.items() if value} | {"sentence": sentence}
            live, _ = pictures(panel(client, **state))
            state.pop("recipe", None)
            assert pictures(panel(client, **state | {"method": SAVED})) == [live]


def test_sentences_come_best_or_worst_first_and_average_to_the_heads_score(client, scan):
    def scores(order):
        state = {"run": 0, "layer": 1, "head": 0, "order": order}
        pages = (client.get("api/sentences", params=state | {"page": page}) for page in range(3))
        return [int(score) for page in pages for score in re.findall(r"<b>(\d+)</b>", page.text)]

    best = scores("best")
    assert len(best) == 25
    assert best == sorted(best, reverse=True) == scores("worst")[::-1]
    assert np.mean(best) == pytest.approx(scan.results[2]["sentence_f1"], abs=0.5)


def test_a_run_alone_loads_no_model_and_shows_its_saved_trees(serve, scan):
    with serve(Explorer([], {"run": scan})) as client:
        setup = client.get("api/setup").json()
        assert (setup["models"], setup["methods"]) == ([], [SAVED])
        assert len(pictures(panel(client, method=SAVED, run=0, sentence=24))) == 1
        assert "no such model" in panel(client, text=TEXT).text


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"text": "word " * 600}, "602 pieces and the model takes 512"),
        ({"text": ""}, "no words"),
        ({"text": "?!"}, "no words"),
        ({"text": "我们今天下午一起去图书馆看书然后回家吃饭。"}, "Split at spaces only"),
        ({"layer": 2}, "layers 0 to 1"),
        ({"layer": -1}, "bad value for layer"),
        ({"method": "best"}, "Unknown method"),
        ({"view": "side"}, "Unknown view"),
        ({"model": 2}, "no such model"),
        ({"model": "gpt2"}, "bad value for model"),
        ({"recipe": "recipe.json"}, "Unknown recipe"),
        ({"run": 2}, "no such run"),
        ({"run": 0, "sentence": 25}, "no such sentence"),
    ],
)
def test_bad_input_gets_a_message_and_the_app_goes_on(client, state, message):
    answer = panel(client, **{"text": TEXT} | state)
    assert (answer.status_code, answer.headers["content-type"][:10]) == (400, "text/plain")
    assert message in answer.text
    assert len(pictures(panel(client, text="One"))) == 2


def test_a_second_sentence_is_not_dropped_in_silence(client):
    assert "Only the first of these 2" in panel(client, text="Cats sleep. Dogs bark.").text


@pytest.mark.parametrize(
    ("state", "warning"),
    [
        ({"text": "ᚠᚢ ᚦᚨ ᚱᚲ sleep"}, "does not know 3 of the 4 words; is this a model"),
        ({"text": "The/DT cat/NN sat/VBD down/RP"}, "These words seem to carry tags"),
        ({"text": "(S (NP (DT The) (NN cat)) (VP (VBD sat)))"}, "but it is parsed as prose."),
        ({"model": 1, "view": "rollout"}, "is causal, so its rollout says little of syntax"),
        ({"model": 1, "method": "argmax"}, "argmax misses every governor on a word"),
        (
            {"view": "rollout", "method": "projective"},
            "This projective tree is a star or a chain",
        ),
    ],
)
def test_the_warnings_of_parse_are_shown_without_flags(unlike, state, warning):
    answer = panel(unlike, **{"text": "a b c d e f g h"} | state).text
    caveats = " ".join(re.findall('<p class="caveat">(.*?)</p>', answer))
    assert warning in caveats
    assert "--" not in caveats


def test_a_recipes_and_a_runs_warnings_are_shown_without_flags(client):
    fitted = panel(client, run=1, sentence=0, recipe="greedy", model=1).text
    assert "fitted on this sentence, which can flatter its score" in fitted
    assert "this is no control; a control needs a recipe that was fitted on random" in fitted
    assert "--" not in "".join(re.findall('<p class="caveat">(.*?)</p>', fitted))
    assert '<p class="caveat">Only 5 sentences were scored' in client.get("api/map?run=1").text
    assert "model-labelled" in client.get("api/map.svg?run=1").text


def test_a_parser_is_lent_to_a_copy_of_its_model_and_not_to_a_control(
    tiny, tiny_name, parser, monkeypatch
):
    def shipped(source, kind, is_parser):
        is_known = (source, kind, is_parser) == (tiny._source, "constituency", True)
        return parser._data if is_known else None

    monkeypatch.setattr("syntaxlens.server.offers.shipped_recipe", shipped)
    others = [sl.load_model(tiny_name, random_weights=random) for random in (False, True)]
    models = Explorer([tiny, *others]).setup()["models"]
    name = "shipped parser, constituency"
    assert [model["start"]["recipe"] for model in models] == [name, name, ""]


def test_a_recipe_that_suits_no_model_is_not_left_out_in_silence(causal, recipe):
    with pytest.warns(sl.SyntaxlensWarning, match="greedy is left out, as this recipe is for"):
        assert Explorer([causal[0]], recipes={"greedy": recipe}).setup()["recipes"] == {}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_are_refused(client, headers, status):
    assert client.get("api/setup", headers=headers).status_code == status
    for route in "api/pair", "api/pair/heads":  # without sentences, a 400 has passed the guard
        assert client.get(route, headers=headers).status_code == max(status, 400)


def test_large_requests_are_refused(client):
    assert client.post("api/panel", content=b"x").status_code == 413
    assert panel(client, text="x" * LONGEST_QUERY).status_code == 414
    assert client.get("api/pair", params={"good": "x" * LONGEST_QUERY}).status_code == 414


def test_a_busy_port_gives_way_to_a_free_one():
    with serving.listen("127.0.0.1", 0) as first:
        port = first.getsockname()[1]
        with pytest.warns(sl.SyntaxlensWarning, match=f"port {port} is busy"):
            second = serving.listen("127.0.0.1", port)
        with second:
            assert second.getsockname()[1] != port


@pytest.mark.usefixtures("no_report")
def test_the_command_serves_on_loopback_what_it_names(cli, explore, tiny, tmp_path):
    sl.scan(tiny, limit=3, out=tmp_path / "mine")
    setups = []

    def visit(address):
        setups.append(httpx.get(f"{address}api/setup", trust_env=False).json())

    outcome = explore(tiny.name, tmp_path / "mine", visit=visit)
    assert (outcome.status, outcome.out[:36]) == (0, "The explorer is at http://127.0.0.1:")
    assert [item["name"] for item in setups[0]["models"] + setups[0]["runs"]] == [tiny.name, "mine"]
    assert "missing" in cli("explore", tiny.name, tmp_path / "missing").error

    for name in "a/trees", "b/trees", "broken":
        shutil.copytree(tmp_path / "mine", tmp_path / "all" / name)
    (tmp_path / "all/broken/run.json").write_text("{")
    outcome = explore(tmp_path / "all", visit=visit)
    assert [run["name"] for run in setups[1]["runs"]] == ["a/trees", "b/trees"]
    assert setups[1]["models"] == []
    assert re.search("a run is left out: .*broken.*damaged", outcome.err)
    assert "damaged" in cli("explore", tmp_path / "all/broken").error
