import re

from syntaxlens.draw import style
from syntaxlens.draw.page import Page, Picture, Section, asset
from syntaxlens.draw.tables import Table

MARKUP = '"><script>alert(1)</script>'


def test_users_text_is_text_in_every_part_of_a_page():
    picture = Picture(MARKUP, style.head_map([[1.0]], MARKUP), MARKUP)
    items = [MARKUP, Table(MARKUP, [MARKUP], [[MARKUP]], MARKUP), picture]
    page = Page(MARKUP, MARKUP, [Section(MARKUP, items)], [MARKUP], {MARKUP: MARKUP})
    html = page.to_html()
    assert "<script" not in html
    assert html.count("&lt;script&gt;alert(1)") == 16
    assert not re.search(r'(src|href)="(?!data:)', html)


def test_a_fragment_cannot_disturb_its_notebook():
    fragment = Page("t", "f", [Section("s", ["p"])], scripts=["page.css"]).to_fragment()
    assert "<script" not in fragment
    assert " id=" not in fragment
    rules = re.sub(r"/\*.*?\*/|@media[^{]*\{", "", asset("page.css"))
    selectors = re.findall(r"([^{}]+)\{", rules)
    assert selectors
    assert all(selector.strip().startswith(".syntaxlens") for selector in selectors)
