import base64
import gzip
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import downloaded, watched_page
from playwright.sync_api import expect

import syntaxlens as sl
from syntaxlens.jobs.scan.report.tables import scan_tables

MARKUP = "</script><img/src=x>"


def packed(path):
    """What the live map's script unpacks."""
    (data,) = re.findall(r'data-packed="(.*?)"', path.read_text(encoding="utf-8"))
    return json.loads(gzip.decompress(base64.b64decode(data)))


def count(drawing, mark):
    return drawing.count(f'<g class="{mark}"')


@pytest.fixture(scope="module")
def treebank():
    """The built-in one, with markup for its name, its NP label and each first token."""
    builtin = sl.read_treebank()
    sentences = tuple(
        replace(
            item,
            tokens=(MARKUP, *item.tokens[1:]),
            brackets=tuple(
                b._replace(label=MARKUP) if b.label == "NP" else b for b in item.brackets
            ),
        )
        for item in builtin.sentences[:30]
    )
    return replace(builtin, name=MARKUP, sentences=sentences)


@pytest.fixture(scope="module")
def folder(tiny, treebank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    sl.scan(tiny, treebank, protocol="strict", out=folder)
    return folder


@pytest.fixture(scope="module")
def dependencies():
    """Seeded random trees over the built-in sentences' words."""
    builtin, random = sl.read_treebank(), np.random.default_rng(0)
    sentences = tuple(
        replace(
            item,
            brackets=None,
            governors=(-1, *(int(random.integers(at)) for at in range(1, len(item.tokens)))),
            relations=tuple(random.choice(["det", "obj"], len(item.tokens)).tolist()),
        )
        for item in builtin.sentences[:20]
    )
    return replace(builtin, kind="dependency", sentences=sentences)


def test_click_through_a_report_opened_from_disk(folder, browser):
    scan = sl.load_run(folder)
    with watched_page(browser, (folder / "report.html").as_uri()) as page:
        expect(page.locator(".live")).to_have_attribute("aria-busy", "false", timeout=60_000)
        assert scan.verdict.startswith(page.inner_text(".finding"))
        best = f"{scan.best['layer']}.{scan.best['head']}"
        expect(page.locator("[aria-pressed=true]")).to_have_attribute("value", best)

        page.locator(".live select").select_option(f"{MARKUP} recall")
        cells = [
            page.inner_text(f".head-map [value='{r['layer']}.{r['head']}']") for r in scan.results
        ]
        recalls = [result["label_recall"][MARKUP] for result in scan.results]
        assert list(map(float, cells)) == pytest.approx(recalls, abs=0.051)

        page.click(".head-map [value='1.1']")
        page.keyboard.press("ArrowDown")
        expect(page.locator(".figures h3")).to_have_text(
            ["Head 0.1", "Sentence F1 by sentence length"]
        )
        expect(page.locator(".examples h3").first).to_contain_text("Head 0.1")
        svg = ElementTree.fromstring(downloaded(page, page.locator(".tree [data-download]").first))
        assert MARKUP in [text.text for text in svg.findall(".//{*}text")]
        assert "Layer</text>" in downloaded(page, page.locator("figure a").first)

        assert page.locator("script").count() == 1
        assert page.locator("img").count() == page.locator("figure").count() == 3
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_report_of_many_heads_shows_all_and_says_whose_trees_it_lacks(tmp_path, browser):
    treebank, random = sl.read_treebank(), np.random.default_rng(0)
    treebank = replace(treebank, sentences=treebank.sentences[:3])
    matrices = [
        sl.Attention(random.dirichlet(np.ones(n), (7, 64, n)), item.tokens)
        for item in treebank.sentences
        for n in [len(item.tokens)]
    ]
    scan, path = sl.scan(matrices, treebank, method="closure"), tmp_path / "report.html"
    scan.save_report(path)
    drawn = [bool(drawing) for drawing in packed(path)["examples"][0]]
    scores = np.array([result["sentence_f1"] for result in scan.results])
    assert all(np.array(drawn)[scores > np.sort(scores)[-100]])
    assert drawn[np.argmax([result["label_recall"]["NP"] for result in scan.results])]
    lacking = scan.results[drawn.index(False)]
    with watched_page(browser, path.as_uri()) as page:
        expect(page.locator(".live")).to_have_attribute("aria-busy", "false", timeout=60_000)
        assert f"the trees of {sum(drawn)} of the 448 heads" in page.inner_text("body")
        expect(page.locator(".undrawn")).to_be_hidden()
        page.set_viewport_size({"width": 390, "height": 700})
        last = page.locator(".head-map [value='0.63']").bounding_box()
        assert last["x"] + last["width"] <= 390

        page.click(f".head-map [value='{lacking['layer']}.{lacking['head']}']")
        expect(page.locator(".undrawn")).to_be_visible()
        shown = page.locator(".figures td").nth(1).inner_text()
        assert float(shown) == pytest.approx(lacking["sentence_f1"], abs=0.051)


def test_the_report_shows_the_controls(folder, treebank):
    html = (folder / "report.html").read_text(encoding="utf-8")
    for text in ("left-branching", "right-branching", "balanced trees", "random trees"):
        assert f">{text}</td>" in html
    for text in ("Without the bias", "to choose the best", treebank.caveat, treebank.digest):
        assert text in html


def test_each_label_has_its_figure_inside_the_folder(folder):
    names = {path.name for path in (folder / "figures").iterdir()}
    for name in ("layers", "heads", "heads-without-bias"):
        assert {f"{name}.png", f"{name}.svg", f"{name}.pdf"} <= names
    assert {"heads-VP.png", "heads-VP.svg", "heads-__script__img_src_x_.svg"} <= names


def test_the_marks_in_each_example_add_up_to_its_f1(folder):
    drawings = [
        item for sentence in packed(folder / "report.html")["examples"] for item in sentence
    ]
    assert len(drawings) == 5 * 4
    for drawing in drawings:
        right, wrong, missed = (count(drawing, mark) for mark in ("right", "wrong", "missed"))
        shown = float(re.search(r"Sentence F1 ([\d.]+)", drawing)[1])
        assert shown == pytest.approx(100 * right / (right + wrong + missed), abs=0.051)


@pytest.mark.parametrize("options", [{"method": "argmax"}, {"view": "rollout"}])
def test_the_marks_in_each_example_add_up_to_its_attachment(tiny, dependencies, tmp_path, options):
    sl.scan(tiny, dependencies, **options).save_report(tmp_path / "report.html")
    drawings = [item for each in packed(tmp_path / "report.html")["examples"] for item in each]
    assert len(drawings) >= 5 * 2
    for drawing in drawings:
        found = count(drawing, "right") / 2  # a right edge is marked in both trees
        shown = float(re.search(r"U?UAS ([\d.]+)", drawing)[1])
        assert shown == pytest.approx(100 * found / (found + count(drawing, "missed")), abs=0.051)


def test_relations_are_tested_on_held_out_folds_and_counted_as_edges(tiny, dependencies):
    scan = sl.scan(tiny, dependencies, method="argmax")
    table = scan_tables(scan._summary)["held-out"]
    assert "each relation's" in table.title
    assert {row[0] for row in table.rows} == {"det", "obj"}
    assert "gold edges" in " ".join(scan.plot_heads("det").axes[0].get_title("left").split())


def test_a_report_without_examples_holds_no_sentence(folder, treebank, tmp_path):
    scan, path = sl.load_run(folder), tmp_path / "report.html"
    words = {word for item in treebank.sentences for word in item.words[1:] if len(word) > 5}

    def quoted(report):
        text = report.read_text(encoding="utf-8") + json.dumps(packed(report))
        return {word for word in words if f">{word}<" in text or f" {word} " in text}

    scan.save_report(path, examples=False)
    assert len(quoted(folder / "report.html") - quoted(path)) > 5
    assert "<svg" not in json.dumps(packed(path))
    assert "cabinet" in words - quoted(path)


def test_the_layer_curve_has_the_scans_own_figures(folder):
    scan = sl.load_run(folder)
    lines = {line.get_label(): line.get_ydata() for line in scan.plot_layers("VP").axes[0].lines}
    recalls = np.reshape([result["label_recall"]["VP"] for result in scan.results], (2, 2))
    assert lines["mean of heads"] == pytest.approx(recalls.mean(1), abs=0.001)
    assert lines["best head"] == pytest.approx(recalls.max(1), abs=0.001)
    right = scan.baselines["right"]["label_recall"]["VP"]
    assert lines["right-branching"][0] == pytest.approx(right, abs=0.001)


def test_a_head_that_was_not_scanned_stays_empty(tiny):
    scan = sl.scan(tiny, method="closure", heads="1.0", limit=5)
    (text,) = scan.plot_heads().axes[0].texts
    assert text.get_position() == (0, 1)
    assert float(text.get_text()) == pytest.approx(scan.best["sentence_f1"], abs=0.051)
    with pytest.raises(sl.SyntaxlensError, match="unknown metric"):
        scan.plot_heads("np")
    with pytest.raises(sl.SyntaxlensError, match="no bias"):
        scan.plot_heads(without_bias=True)
    with pytest.raises(sl.SyntaxlensError, match="plot_layers"):
        sl.scan(tiny, view="layers", limit=5).plot_heads()


@pytest.mark.filterwarnings("ignore:the recipe was fitted on")
def test_a_recipes_report_has_trees_but_no_map(tiny, tmp_path):
    sl.scan(tiny, recipe=sl.fit(tiny, strategy="greedy", limit=20), limit=3, out=tmp_path)
    content = packed(tmp_path / "report.html")
    assert (content["maps"], len(content["examples"])) == ([], 3)
    assert "were chosen with gold trees" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "figures" / "recipe.pdf").exists()
