import re
from dataclasses import replace

import pytest

from syntaxlens.draw import style
from syntaxlens.draw.downloads import file_stem
from syntaxlens.draw.page import Answer, Page, Picture, Section, asset
from syntaxlens.draw.tables import Table
from syntaxlens.draw.terms import TERMS, terms_in

MARKUP = '"><script>alert(1)</script>'


def test_users_text_is_text_in_every_part_of_a_page():
    picture = Picture(MARKUP, style.head_map([[1.0]], MARKUP), MARKUP)
    items = [MARKUP, Table(MARKUP, [MARKUP], [[MARKUP]], MARKUP), picture]
    page = Page(MARKUP, MARKUP, [Section(MARKUP, items)], [MARKUP], {MARKUP: MARKUP})
    page = replace(page, sections=[*page.sections] * 5, answers=[Answer(MARKUP, MARKUP, MARKUP)])
    html = page.to_html()
    assert "<script" not in html
    assert html.count("&lt;script&gt;alert(1)") == 5 * 10 + 9
    assert not re.search(r'(src|href)="(?!data:|#section-\d")', html)


def test_a_fragment_cannot_disturb_its_notebook():
    sections, answers = [Section("s", ["p"])] * 5, [Answer("Why?", "So.", "s")]
    fragment = Page("t", "f", sections, scripts=["page.css"], answers=answers).to_fragment()
    assert "Evidence: s" in fragment
    assert "href=" not in fragment
    assert "<script" not in fragment
    assert " id=" not in fragment
    rules = re.sub(r"/\*.*?\*/|@media[^{]*\{", "", asset("page.css"))
    selectors = re.findall(r"([^{}]+)\{", rules)
    assert selectors
    assert all(selector.strip().startswith(".syntaxlens") for selector in selectors)


@pytest.mark.parametrize(
    ("text", "names", "explained"),
    [
        ("Its UUAS beats the chain of neighbours.", [], ["UUAS", "chain"]),
        ("Masking heads, over 3 seeds.", [], ["head", "seed", "masking"]),
        ("A held-out sentence F1.", [], ["sentence F1", "cross-validation"]),
        ("runs/probe, my-baseline, seed_1, recipe.json and Atlas", [], []),
        ("bert on gum: distance", [], ["distance"]),
        ("At the same distance, in a split of 48 pairs.", [], ["minimal pair"]),
        ("A masked language model, and a unary chain.", [], []),
        ("probe scores more than margin call.", ["probe", "margin call"], []),
    ],
)
def test_only_our_own_terms_are_explained(text, names, explained):
    assert [term.name for term in terms_in([text], names)] == explained


def test_each_term_is_explained_once_and_before_the_answers_if_the_finding_has_it():
    answers = [Answer("Which head?", "That with the highest UUAS.")]
    html = Page(
        "probe on gum", "Head 1.1 is best.", [], answers=answers, names=["probe"]
    ).to_fragment()
    opening, later = html.split('class="answer"')
    assert re.findall("<dt>(.*?)</dt> ", opening) == ["head"]
    assert re.findall("<dt>(.*?)</dt> ", later) == ["UUAS"]
    assert len({term.name for term in TERMS}) == len(TERMS)


def test_a_figure_is_drawn_once_for_its_page_and_file_and_has_one_footer(monkeypatch):
    drawn = []

    def counting(figure, suffix):
        drawn.append(suffix)
        return b"<svg></svg>"

    monkeypatch.setattr("syntaxlens.draw.page.figure_bytes", counting)
    picture = Picture("map", style.head_map([[1.0]], "F1"), caveat="Mind this.")
    Page("t", "f", [Section("s", [picture])]).files()
    assert sorted(drawn) == ["pdf", "png", "svg"]
    height = picture.figure.get_figheight()
    figure = replace(picture, caveat="Mind that.").with_footer()
    assert [text.get_text() for text in figure.texts] == ["Mind that."]
    assert figure.get_figheight() == pytest.approx(height)


def test_a_download_has_a_name_that_any_disk_takes():
    assert file_stem("../a/b", "", 'nmod:poss "x"', "head 9.3") == "a-b_nmod-poss-x_head-9.3"
    long = file_stem("模型" * 100, "NP recall")
    assert len(long.encode()) < 200
    assert long.startswith("模型")
    assert long.endswith("_NP-recall")
