"""The pages and pictures of the manual that repeat something else still agree with it."""

import re
import runpy
from pathlib import Path

import pytest
from PIL import Image

import syntaxlens as sl
from syntaxlens.draw.terms import TERMS

ROOT = Path(__file__).parents[1]


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def api_page():
    return runpy.run_path(str(ROOT / "scripts/api_page.py"))


@pytest.fixture(scope="module")
def figures():
    return runpy.run_path(str(ROOT / "scripts/results_figures.py"))


def test_the_api_page_is_up_to_date(api_page):
    assert read("api.md") == api_page["page"](), "remake it: python scripts/api_page.py"


def test_the_api_page_has_each_public_name_once():
    names = re.findall(r"^### (?:class )?(\w+)$", read("api.md"), re.MULTILINE)
    assert sorted(names) == sorted(sl.__all__), "mend SECTIONS in scripts/api_page.py"


def test_a_docstring_becomes_prose_lists_and_examples(api_page):
    docstring = """Count
    words.

    text: a sentence,
        or two.
    good, bad: columns.
    The others are as in `scan`.

    >>> count("a b")
    2
    """
    expected = [
        "Count words.",
        "- `text`: a sentence, or two.\n- `good`, `bad`: columns.",
        "The others are as in `scan`.",
        '```pycon\n>>> count("a b")\n2\n```',
    ]
    assert list(api_page["blocks"](docstring)) == expected


def test_the_glossary_opens_each_term_with_the_reports_definition():
    entries = re.findall(r"^### (.*)\n\n((?:.+\n)+)", read("glossary.md"), re.MULTILINE)
    texts = {name: " ".join(text.split()) for name, text in entries}
    opening = {term.name: texts.get(term.name, "")[: len(term.definition)] for term in TERMS}
    assert opening == {term.name: term.definition for term in TERMS}


def test_the_pictures_of_the_results_are_of_todays_tables(figures):
    expected = figures["fingerprint"](figures["read_tables"](read("results.md")))
    for name in figures["PICTURES"]:
        with Image.open(ROOT / "docs/images" / name) as picture:
            assert picture.info["Source"] == expected, "redraw: python scripts/results_figures.py"


def test_the_headline_picture_sets_each_score_beside_its_own_control(figures):
    tables = figures["read_tables"](read("results.md"))
    for axes, name in zip(
        figures["readouts"](tables).axes, ("phrases", "dependencies"), strict=True
    ):
        trained, untrained = axes.containers
        probe = tables[f"recipes-{name}"]["`probe`"]
        assert probe["BERT"].startswith(f"{trained[-1].get_width()} ±")
        assert probe["BERT, untrained"].startswith(f"{untrained[-1].get_width()} ±")
