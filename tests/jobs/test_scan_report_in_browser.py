"""A scan's report as a reader meets it, on a dark phone. The attention is made up."""

import re
from contextlib import contextmanager
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import watched_page
from playwright.sync_api import expect

import syntaxlens as sl
from syntaxlens.draw.page import Answer, Page, Section
from syntaxlens.draw.tables import Table

WIDTH, HEIGHT = 390, 800
SCANNED = {"0.0", "0.2", "1.1", "3.3"}  # the last two share no row or column with another


@contextmanager
def on_phone(browser, path):
    with watched_page(browser, path.as_uri()) as page:
        page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
        page.emulate_media(color_scheme="dark")
        expect(page.locator("[aria-busy=true]")).to_have_count(0, timeout=60_000)
        yield page


def noise(treebank, layers, heads):
    random = np.random.default_rng(0)
    return [
        sl.Attention(random.dirichlet(np.ones(n), (layers, heads, n)), item.tokens)
        for item in treebank.sentences
        for n in [len(item.tokens)]
    ]


@pytest.fixture(scope="module")
def treebank():
    builtin = sl.read_treebank()
    return replace(builtin, sentences=builtin.sentences[:25])


@pytest.fixture(scope="module")
def scan(treebank):
    return sl.scan(noise(treebank, 4, 4), treebank, heads=",".join(sorted(SCANNED)))


@pytest.fixture(scope="module")
def report(browser, scan, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    scan.save_report(path)
    with on_phone(browser, path) as page:
        yield page


def name_of(result):
    return f"{result['layer']}.{result['head']}"


def saved(page, control):
    """A download's name, its SVG, and all the text in that."""
    expect(control).to_be_visible()
    with page.expect_download() as download:
        control.click()
    source = download.value.path().read_text(encoding="utf-8")
    texts = ElementTree.fromstring(source).findall(".//{*}text")
    return download.value.suggested_filename, source, " ".join(text.text or "" for text in texts)


def test_the_first_screen_has_the_finding_its_warning_and_its_terms(report, treebank):
    report.evaluate("scrollTo(0, 0)")
    expect(report.locator(".finding + .caveat")).to_have_text(treebank.caveat)
    explained = report.locator("header dt").all_inner_texts()
    assert {"head", "sentence F1", "baseline", "bias", "95% interval"} <= set(explained)
    assert "UUAS" not in explained
    header = report.locator("header").bounding_box()
    assert header["y"] + header["height"] <= HEIGHT
    assert report.evaluate("document.documentElement.scrollWidth") <= WIDTH


@pytest.mark.parametrize(
    ("control", "ending"),
    [
        ("figure .button", r"Sentence-F1_layers"),
        (".map .button", r"NP-recall_map"),
        (".tree .button", r"head-1\.1_sentence-.+_tree_NP-recall"),
    ],
)
def test_a_download_is_white_and_has_its_caveat_and_a_telling_name(
    browser, report, treebank, tmp_path, control, ending
):
    report.select_option("select", "NP recall")
    report.click(".head-map [value='1.1']")
    name, source, text = saved(report, report.locator(control).first)
    assert re.fullmatch(rf".+_built-in_distance_{ending}\.svg", name)
    assert treebank.caveat in text

    (tmp_path / "saved.svg").write_text(source, encoding="utf-8")
    with on_phone(browser, tmp_path / "saved.svg") as alone:
        paper = "getComputedStyle(document.elementFromPoint(1, 1)).fill"
        assert alone.evaluate(paper) == "rgb(255, 255, 255)"


def test_the_saved_map_has_the_chosen_labels_scores(report, scan):
    report.select_option("select", "VP recall")
    _, source, _ = saved(report, report.locator(".map .button"))
    cells = ElementTree.fromstring(source).findall(".//{*}text[@data-name]")
    recalls = {name_of(result): result["label_recall"]["VP"] for result in scan.results}
    assert {cell.get("data-name"): float(cell.text) for cell in cells} == pytest.approx(
        recalls, abs=0.051
    )


def highlighted(drawing):
    """The marks of the lines with a halo, and the count that the title gives."""
    marks = drawing.locator(".halo + g").evaluate_all("(all) => all.map((g) => g.classList[0])")
    count = re.search(r"(\d+) of (\d+)$", drawing.locator("h3").inner_text())
    return marks, tuple(map(int, count.groups())) if count else (0, 0)


def test_the_chosen_label_carries_into_the_panel_and_the_trees(report, scan, treebank):
    report.select_option("select", "NP recall")
    best = max(scan.results, key=lambda result: result["label_recall"]["NP"])
    expect(report.locator(".head-map .best")).to_have_attribute("value", name_of(best))
    report.click(".head-map .best")
    expect(report.locator(".figures [aria-current] td").first).to_have_text("NP recall")
    title, score = report.inner_text(".chosen-score").split(": ")
    assert title == "NP recall"
    assert float(score) == pytest.approx(best["label_recall"]["NP"], abs=0.051)

    drawings = report.locator(".examples .drawing").all()
    assert len(drawings) == 5
    for drawing in drawings:
        heading = drawing.locator("h3").inner_text()
        (gold,) = (item for item in treebank.sentences if f"sentence {item.id}:" in heading)
        phrases = [b for b in gold.word_brackets() if b.label == "NP" and b.end - b.start > 1]
        marks, (found, wanted) = highlighted(drawing)
        assert wanted == len(phrases)
        assert sorted(marks) == ["missed"] * (wanted - found) + ["right"] * 2 * found

    report.select_option("select", "Sentence F1")
    expect(report.locator(".examples .halo")).to_have_count(0)


def test_a_score_without_the_bias_is_not_passed_off_as_the_trees(report, scan):
    report.select_option("select", "Sentence F1 without the bias")
    best = scan.to_dict()["best_without_bias"]
    report.click(f".head-map [value='{name_of(best)}']")
    score = float(report.inner_text(".chosen-score").split(": ")[1])
    assert score == pytest.approx(best["sentence_f1"], abs=0.051)
    expect(report.locator(".remark")).to_contain_text("are with the bias")


def test_the_lowest_is_best_where_lower_is_better(report, scan):
    report.select_option("select", "Crossing brackets (lower is better)")
    lowest = min(scan.results, key=lambda result: result["crossing"])
    expect(report.locator(".head-map .best")).to_have_attribute("value", name_of(lowest))
    expect(report.locator(".chosen-score")).to_contain_text("lower is better")
    legend = [text.get_text() for text in scan.plot_heads("crossing").legends[0].texts]
    assert f"best: {name_of(lowest)}" in legend


def test_the_keyboard_reaches_every_scanned_head_and_shows_where_it_is(report):
    report.click(".head-map [value='3.3']")
    report.focus(".map .button")
    reached = set()
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowLeft"):
        report.keyboard.press(key)
        focused = report.locator(".head-map :focus-visible")
        expect(focused).to_have_css("outline-style", "solid")
        reached.add(name := focused.get_attribute("value"))
        expect(report.locator(".figures h3").first).to_have_text(f"Head {name}")
    assert reached == SCANNED


def test_a_relation_is_highlighted_and_its_recall_is_rounded_once(browser, tmp_path):
    """The head finds the subject in 24 of 57 sentences, which is 42.105...%."""
    rows = ("1\t{}\t_\tX\t_\t_\t3\tnsubj", "2\tnever\t_\tX\t_\t_\t3\tadvmod")
    rows += ("3\tbark\t_\tX\t_\t_\t0\troot",)
    tree = "".join(f"{row}\t_\t_\n" for row in rows) + "\n"
    subjects = ["Dogs"] * 24 + ["Cats"] * 33
    (tmp_path / "gold.conllu").write_text("".join(map(tree.format, subjects)))
    matrices = [
        sl.Attention([[np.eye(3)[[governor, 2, 1]]]], [subject, "never", "bark"])
        for subject, governor in (("Dogs", 2), ("Cats", 1))
    ]
    scan = sl.scan(matrices, tmp_path / "gold.conllu", method="argmax")
    assert scan.best["relation_recall"]["nsubj"] == 42.105
    scan.save_report(tmp_path / "report.html")
    with on_phone(browser, tmp_path / "report.html") as page:
        cells = page.locator("td").all_inner_texts()
        assert "42.11" in cells
        assert "42.10" not in cells
        page.select_option("select", "nsubj recall")
        assert highlighted(page.locator(".examples .drawing").first) == (["right"] * 2, (1, 1))


def test_a_miss_that_no_line_shows_is_explained_and_names_stay_text(browser, tmp_path):
    """The tree has every span of gold, whose S over VP counts as a further one."""
    label, words = "<i>&$&/..", ["Feed", "<b>", "dogs"]
    gold = tmp_path / "<b>gold $&.mrg"
    gold.write_text(f"(S (VP (VB Feed) ({label} (JJ <b>) (NNS dogs))))\n")
    attention = [sl.Attention([[np.eye(3)[[0, 2, 2]]]], words)]
    sl.scan(attention, gold, protocol="strict").save_report(tmp_path / "strict.html")
    sl.scan(attention, gold).save_report(tmp_path / "report.html")
    with on_phone(browser, tmp_path / "strict.html") as page:
        expect(page.locator(".tree h3")).to_contain_text("F1 100.0")
        expect(page.locator(".tree .caption")).to_have_count(0)
    with on_phone(browser, tmp_path / "report.html") as page:
        page.select_option("select", f"{label} recall")
        expect(page.locator(".tree h3")).to_contain_text(f"66.7; {label} recall (highlighted): 1")
        expect(page.locator(".tree .caption")).to_contain_text("one more missed span")
        expect(page.locator("b, i")).to_have_count(0)
        name, _, text = saved(page, page.locator(".tree .button"))
    assert re.fullmatch(r"\w[\w.-]+_b-gold[\w.-]+_tree_i-[\w.-]*recall\.svg", name)
    for said in ("one more missed span", f"{label} recall", "<b>"):
        assert said in text


def test_a_causal_models_map_opens_on_the_head_that_the_finding_names(browser, tmp_path):
    """The heads are level by UAS. Read from the later word, head 1 finds both edges."""
    governors = {"Old": 2, "dogs": 3, "bark": 0}
    rows = [
        f"{number}\t{word}\t_\tX\t_\t_\t{governors[word]}\tdep\t_\t_\n"
        for number, word in enumerate(governors, 1)
    ]
    (tmp_path / "gold.conllu").write_text("".join(rows))
    matrices = [sl.Attention([[np.eye(3)[[0, 0, 0]], np.eye(3)[[0, 0, 1]]]], list(governors))]
    sl.scan(matrices, tmp_path / "gold.conllu", method="argmax").save_report(tmp_path / "r.html")
    with on_phone(browser, tmp_path / "r.html") as page:
        expect(page.locator(".finding")).to_contain_text("0.1")
        expect(page.locator(".best[aria-pressed=true]")).to_have_attribute("value", "0.1")
        expect(page.locator(".chosen-score")).to_have_text("UUAS from the later word: 100.0")
        assert "misses every" not in saved(page, page.locator(".map .button"))[2]
        page.select_option("select", "UAS")
        for button in (".map .button", ".tree .button", "figure .button"):
            assert "The model is causal" in saved(page, page.locator(button).first)[2]


def test_a_long_page_links_its_evidence_and_keeps_first_columns_in_view(browser, tmp_path):
    wide = Table("Wide", ["Name", *"abcdefghijkl"], [["a long name " * 9, *[1234.5] * 12]])
    sections = [Section(f"Part {number}", ["Text. " * 300]) for number in range(4)]
    sections.append(Section("Tables", [wide]))
    answers = [Answer("Is it wide?", "Yes.", "Tables")]
    (tmp_path / "page.html").write_text(Page("t", "f", sections, answers=answers).to_html())
    with on_phone(browser, tmp_path / "page.html") as page:
        page.click("nav >> text=Part 2")
        expect(page.locator(":target h2")).to_have_text("Part 2")
        page.click(".answer a")
        expect(page.locator(":target table")).to_be_in_viewport()

        page.keyboard.press("Tab")
        expect(page.locator(".table .scroll")).to_have_css("outline-style", "solid")
        page.locator(".table .scroll").evaluate("(table) => table.scrollLeft = 10000")
        first, last = (page.locator("td").nth(at).bounding_box() for at in (0, -1))
        assert 0 <= first["x"] < first["x"] + first["width"] <= last["x"] < WIDTH
