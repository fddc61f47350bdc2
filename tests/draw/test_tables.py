import csv
import io
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from syntaxlens.draw.tables import Table, table_files

AWKWARD = ["<script>alert(1)</script>", "a|b", "*bold* _x_", "[link](x)", "`c` &amp; \\", "$x$ #1"]


def cells_of(markup):
    """The text of each cell, and the names of all tags, as a browser would read them."""
    cells, tags = [], set()

    class Reader(HTMLParser):
        def handle_starttag(self, tag, _attributes):
            tags.add(tag)

        def handle_data(self, data):
            if self.lasttag == "td" and data.strip():
                cells.append(data)

    Reader().feed(markup)
    return cells, tags


def test_figures_are_shown_as_people_read_them():
    rows = [["a", 39.466, 12345], ["b", None, float("nan")], ["c", -0.001, 0]]
    assert Table("t", "xyz", rows).text_rows() == [
        ["a", "39.47", "12,345"],
        ["b", "–", "–"],
        ["c", "0.00", "0"],
    ]
    assert Table("t", "xy", [[1.25, -2.0]], decimals=1).text_rows() == [["1.2", "-2.0"]]


def test_csv_disarms_formulas_and_leaves_negative_numbers():
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1"]
    table = Table("t", ["=name", "change"], [[text, -1.234567] for text in formulas])
    header, *rows = csv.reader(io.StringIO(table.to_csv()))
    assert header == ["'=name", "change"]
    assert rows == [[f"'{text}", "-1.2346"] for text in formulas]


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_markup_in_a_cell_is_read_back_as_text(form):
    table = Table("<i>", ["<u>"], [[text] for text in AWKWARD], note="<b>")
    markdown = MarkdownIt().enable("table")
    cells, tags = cells_of(
        table.to_html() if form == "html" else markdown.render(table.to_markdown())
    )
    assert cells == AWKWARD
    assert not tags & {"script", "i", "u", "b", "em", "a", "code"}


def test_latex_specials_are_escaped():
    latex = Table("50%", ["a_b", "F1"], [["[x] & \\input{y} $", 1.0]]).to_latex()
    assert r"a\_b & F1 \\" in latex
    assert r"{[}x{]} \& \textbackslash{}input\{y\} \$ & 1.00 \\" in latex
    assert r"\caption{50\%}" in latex


def test_a_ragged_table_is_refused():
    with pytest.raises(ValueError, match="2 cells"):
        Table("t", ["a", "b"], [[1]])


def test_a_table_is_saved_in_three_formats():
    saved = table_files({"scores": Table("t", ["a"], [["é"]])})
    assert sorted(saved) == ["tables/scores.csv", "tables/scores.md", "tables/scores.tex"]
    assert all("é" in text for text in saved.values())
