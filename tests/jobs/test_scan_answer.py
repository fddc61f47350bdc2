"""What a scan says first: its answer, its warnings, and how much of a screen they take."""

import re
import runpy
import shutil
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from browsing import watched_page
from families import letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.cli import terminal
from syntaxlens.cli.commands.scan import terminal_items
from syntaxlens.jobs.scan.answer import answer_of, answer_of_several
from syntaxlens.jobs.scan.report.overview import best_table, side_by_side
from syntaxlens.jobs.scan.run import runs_in
from syntaxlens.trees import ROOT, Sentence

ROOT_FOLDER = Path(__file__).parents[2]
FIXTURES = ROOT_FOLDER / "tests/fixtures"

pytestmark = pytest.mark.filterwarnings("ignore::syntaxlens.SyntaxlensWarning")


def lines_at_100_columns(text):
    return sum(len(textwrap.wrap(line, 100)) or 1 for line in text.splitlines())


def printed(capsys, *scans):
    capsys.readouterr()
    terminal.answer(None, terminal_items([scan._summary for scan in scans], False), False)
    return capsys.readouterr().out


def planted(*right_in, sentences=40):
    """A head for each set of sentences. It finds their 3 edges, and elsewhere none."""
    words = [tuple(f"{letter}{at}" for letter in "abcd") for at in range(sentences)]
    edges = {"governors": (2, 3, 3, ROOT), "relations": ("dep",) * 4}
    gold = [Sentence(str(at), own, (True,) * 4, **edges) for at, own in enumerate(words)]
    right, wrong = np.eye(4)[[2, 3, 3, 0]], np.eye(4)[[3, 0, 0, 0]]
    matrices = [
        sl.Attention([[right if at in chosen else wrong for chosen in right_in]], own)
        for at, own in enumerate(words)
    ]
    return sl.scan(matrices, sl.Treebank("toy", "dependency", tuple(gold)), method="argmax")


def test_the_best_head_and_the_cross_validated_score_are_told_apart():
    # Head 1 is right in 16 sentences, 8 of them in the first fold. Head 0 is right in 12, none in
    # that fold, and so is chosen for it. Head 1 scores the other folds, and is right in 8 there.
    others = [at for at in range(40) if at % 5]
    scan = planted(others[8:20], [*range(0, 40, 5), *others[:8]])
    assert scan.verdict.startswith(
        "Head 0.1 (layer 0, head 1) is best: its UAS on 40 sentences is 40.00, the highest of 2 "
        "heads. Choosing the head by 5-fold cross-validation gives 20.00, which "
    )
    rows = best_table(scan._summary).text_rows()
    assert [row[:2] for row in rows[:2]] == [
        ["head 0.1", "40.00"],
        ["  best head, cross-validated", "20.00"],
    ]
    assert scan.to_dict()["verdict"]["text"] == scan.verdict


def test_ties_and_too_few_sentences():
    assert "(layer 0, head 1) ties for best with 1 other head:" in (
        planted([], range(40), range(40)).verdict
    )
    few = planted([], range(6), sentences=6).verdict
    assert few.startswith("Head 0.1 (layer 0, head 1) seems best: its UAS on 6 sentences is 100.00")
    assert "too few to test" in few
    assert "Only 6 sentences" in few
    assert "cross-validation" not in few


def test_a_map_frames_every_head_that_ties_for_best():
    figure = planted([], range(40), range(40)).plot_heads()
    assert "best: 2 heads tie" in [text.get_text() for text in figure.legends[0].texts]
    assert [frame.get_center()[0] for frame in figure.axes[0].patches] == [1, 2]


def test_side_by_side_calls_only_a_choice_cross_validated():
    single, chosen = planted(range(20))._summary, planted([], range(20))._summary
    assert "cross-validated" not in side_by_side([single, single]).note
    assert "cross-validated" in side_by_side([single, chosen]).note
    assert "interval" not in side_by_side([planted([], [0], sentences=6)._summary] * 2).note


def test_several_scans_are_ranked_within_their_metric():
    low, high = planted([], range(20)), planted(range(40), [])
    undirected = sl.load_run(FIXTURES / "v1/dependency-run")
    summaries = [scan._summary for scan in (low, high, undirected)]
    answer = answer_of_several(summaries, ["low", "high", "other"])
    assert answer.finding.startswith(
        "Head 0.0 (layer 0, head 0) is best for high, which has the highest UAS of 2 scans."
    )
    assert "the only scan that is scored by UUAS" in answer.details[0]
    assert re.fullmatch(r"Only 2 sentences .* \(For other\.\)", answer.caveats[0])


@pytest.fixture(scope="module")
def kinds(tiny):
    """A scan of each kind."""
    gold, random = sl.read_treebank(), np.random.default_rng(0)
    gold = replace(gold, sentences=gold.sentences[:25])
    chains = tuple(
        replace(
            item,
            brackets=None,
            governors=(ROOT, *(int(random.integers(at)) for at in range(1, len(item.tokens)))),
            relations=tuple(random.choice(["det", "obj"], len(item.tokens)).tolist()),
        )
        for item in gold.sentences
    )
    edges = replace(gold, kind="dependency", sentences=chains)
    deep = [
        sl.Attention(random.dirichlet(np.ones(n), (30, 2, n)), item.tokens)
        for item in gold.sentences
        for n in [len(item.tokens)]
    ]
    causal = sl.load_model(random_network("gpt2"), letter_tokenizer())
    stored = {"parser": "v2/parser-run", "parsers": "v3-runs/parsers", "hidden": "v3-runs/hidden"}
    stored["dependency parser"] = "v2/dependency-parser-run"
    return {
        "distance": sl.scan(tiny, gold),
        "one head": sl.scan(tiny, gold, method="closure", heads="1.0"),
        "30 layers": sl.scan(deep, gold, view="layers"),
        "arcs": sl.scan(tiny, edges),
        "causal": sl.scan(causal, edges, method="argmax"),
        **{name: sl.load_run(FIXTURES / folder) for name, folder in stored.items()},
    }


def test_every_kind_opens_with_its_answer_and_fits_on_a_screen(kinds, capsys):
    for name, scan in kinds.items():
        text, answer = printed(capsys, scan), answer_of(scan._summary)
        assert text.startswith(answer.finding), name
        assert scan.signature in text
        assert lines_at_100_columns(text) <= 33, text  # two more say where the rest is
        table = " ".join(cell for row in best_table(scan._summary).text_rows() for cell in row)
        said = " ".join([answer.finding, *answer.details])
        assert set(re.findall(r"\b\d+\.\d\d\b", said)) <= set(re.findall(r"[\d.]+", table)), name


def test_each_kind_names_what_the_json_has_as_best(kinds):
    def finding(name):
        return answer_of(kinds[name]._summary).finding

    assert finding("one head").startswith("Head 1.0 (layer 1, head 0) scores ")
    assert finding("30 layers").startswith(f"Layer {kinds['30 layers'].best['layer']} is best")
    layer = kinds["parsers"].to_dict()["curves"]["labelled_f1"]["best"]
    assert finding("parsers").startswith(f"The parser of layer {layer} seems best")
    best = max(kinds["causal"].to_dict()["causal"]["results"], key=lambda own: own["uuas"])
    assert finding("causal").startswith(f"Head {best['layer']}.{best['head']} ")
    best = kinds["distance"].to_dict()["best_without_bias"]
    assert f"Without the bias, head {best['layer']}.{best['head']} " in kinds["distance"].verdict


def test_a_causal_scans_offsets_and_pictures_say_what_they_are():
    """Five of the six edges go one word back, as the chain's do, and the other goes two."""
    governors = {"governors": (ROOT, 0, 1, 2), "relations": ("dep",) * 4}
    chain = Sentence("1", tuple("abcd"), (True,) * 4, **governors)
    far = replace(chain, id="2", governors=(ROOT, 0, 1, 1))
    attention = [sl.Attention([[np.eye(4)[[0, 0, 1, 2]], np.eye(4)[[0] * 4]]], chain.tokens)]
    scan = sl.scan(attention, sl.Treebank("toy", "dependency", (chain, far)), method="argmax")
    table = best_table(scan._summary)
    scores = {row[0]: row[1] for row in table.text_rows()}
    assert (scores["chain of neighbours"], scores["best other offset"]) == ("83.33", "16.67")
    assert table.note.startswith("Next best by UUAS: ")
    for plot in (scan.plot_heads, scan.plot_layers):
        footers = {name: " ".join(plot(name).footer.get_text().split()) for name in ("uas", "uuas")}
        assert "misses every governor" in footers["uas"]
        assert "misses" not in footers["uuas"]


def test_many_scans_fit_on_a_screen_and_all_prints_the_rest(cli, tiny_name):
    views = ["--view", "heads", "--view", "layers", "--view", "rollout"]
    methods = ["--method", "distance", "--method", "closure", "--method", "split"]
    text = cli("scan", tiny_name, "--limit", 20, *views, *methods).out
    assert "The highest 8 of 9 scans" in text
    assert lines_at_100_columns(text) <= 35, text
    short, full = (cli("scan", tiny_name, "--limit", 20, *more).out for more in ([], ["--all"]))
    assert lines_at_100_columns(short) <= 35, short
    assert short.splitlines()[0] == full.splitlines()[0]
    for title in ("scores and recall", "Top heads", "Layer means", "Held-out recall", "Brackets"):
        assert (title in short, title in full) == (False, True)


def test_a_terminal_gets_lines_that_break_between_words(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    terminal.answer(None, ["It is worse than right-branching.", f"Signature: {'x' * 30}"], False)
    lines = ["It is worse than", "right-branching.", f"Signature: {'x' * 30}"]
    assert capsys.readouterr().out.splitlines() == lines


def test_unknown_words_temper_the_verdict_on_a_phones_first_screen(
    tiny, blank_figures, tmp_path, browser
):
    gold = sl.read_treebank()
    foreign = tuple(
        replace(item, tokens=("ᚠᚢ",) * len(item.tokens)) for item in gold.sentences[:30]
    )
    sl.scan(tiny, replace(gold, sentences=foreign), bias=-99, out=tmp_path)
    scan, words = sl.load_run(tmp_path), sum(sum(item.is_word) for item in foreign)
    warning = f"The tokenizer does not know {words} of the {words} words"
    assert scan.to_dict()["verdict"]["outcome"] == "loses"
    assert "which seems worse than the best baseline" in scan.verdict
    assert "bias towards left-branching" in scan.verdict
    for text in (scan.verdict, scan.to_dict()["warnings"][0], repr(scan)):
        assert warning in text
    assert warning in (tmp_path / "tables/scores.md").read_text()
    with watched_page(browser, (tmp_path / "report.html").as_uri()) as page:
        page.set_viewport_size({"width": 390, "height": 800})
        for text in ("puts this result in doubt", warning, "model-labelled:", "30 sentences and"):
            box = page.locator("header p", has_text=text).first.bounding_box()
            assert box["y"] + box["height"] <= 800, text
            assert box["x"] + box["width"] <= 390, text


def test_a_recipes_warnings_stay_with_its_run(tiny, tiny_name, no_report, tmp_path):
    gold = sl.read_treebank()
    gold = replace(gold, sentences=gold.sentences[:20], caveat="")
    recipe = sl.fit(tiny, gold, strategy="greedy")
    sl.scan_many(tiny, gold, [{"method": "closure"}, {"recipe": recipe}], out=tmp_path)
    plain, fitted = (sl.load_run(folder)._run for folder in runs_in(tmp_path))
    assert plain.caveats == ()
    assert "fitted on 20 of these 20 sentences" in fitted.doubts[0]

    tuned = replace(fitted.plan, model=replace(fitted.plan.model, revision="other"))
    assert f"fitted on {tiny_name}@" in replace(fitted, plan=tuned).doubts[1]
    untrained = sl.load_model(tiny_name, random_weights=True)
    false_control = " ".join(sl.scan(untrained, gold, recipe=recipe)._run.caveats)
    assert ("no control" in false_control, "is a control" in false_control) == (True, False)
    control = sl.scan(untrained, gold, method="closure")
    assert control.verdict.startswith("With random weights, head ")
    assert control._run.doubts == ()


def test_sentences_that_were_left_out_are_a_doubt_if_they_are_many(kinds):
    run = kinds["distance"]._run
    few, many = (replace(run, too_long=("id",) * count) for count in (1, 3))
    assert (few.doubts, "1 too long" in few.caveats[-1]) == ((), True)
    assert "3 too long" in many.doubts[0]


def test_a_folder_of_runs_names_them(cli, tmp_path):
    for name in ("b", "deep/a"):
        shutil.copytree(FIXTURES / "v1/run", tmp_path / name)
    (tmp_path / "other").mkdir()
    inside = [tmp_path / "b", tmp_path / "deep/a"]
    assert (runs_in(tmp_path), runs_in(inside[0])) == (inside, inside[:1])
    assert runs_in(tmp_path / "other") == runs_in(tmp_path / "gone") == []
    named = f"holds 2 runs; name one: {inside[0]}, {inside[1]}"
    assert cli("compare", inside[0], tmp_path).error.endswith(named)
    assert cli("ablate", "any", "pairs", "--ranking", tmp_path).error.endswith(named)
    study = FIXTURES / "study-recipes-v1/study"
    assert len(runs_in(study)) == len(list(study.rglob("run.json")))


def test_the_demo_tells_its_story_twice(tiny_name, no_report, blank_figures, tmp_path, capsys):
    demo = runpy.run_path(str(ROOT_FOLDER / "scripts/demo.py"))["demo"]
    recipes = FIXTURES / "v1/recipe.json", FIXTURES / "v2/parser-recipe/parser.json"
    told = []
    for _ in range(2):
        demo(tiny_name, tmp_path, *recipes)
        told.append(capsys.readouterr().out)
    assert told[0] == told[1]
    assert " ".join(told[0].split()).count("model-labelled") == 1
    assert re.findall(r"^(\d)\. ", told[0], re.MULTILINE) == list("1234")
    as_in_make = told[0].replace(str(tmp_path), "out/demo").replace(tiny_name, "bert-base-uncased")
    assert lines_at_100_columns(as_in_make) <= 40, as_in_make
    assert told[0].endswith(f"syntaxlens explore {tiny_name} {tmp_path}\n")
    closure = sl.load_run(tmp_path / "closure-heads")
    assert closure.verdict in " ".join(told[0].split())
    assert (len(runs_in(tmp_path)), (tmp_path / "masking/report.html").exists()) == (3, True)
