import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntaxlens.draw.attention import attention_svg
from syntaxlens.draw.tables import Provenance, Table
from syntaxlens.draw.trees.latex import tree_latex
from syntaxlens.draw.trees.svg import tree_svg, trees_svg
from syntaxlens.draw.trees.text import tree_text
from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.decoders.attach import ROOTING
from syntaxlens.trees import ROOT, Bracket, Confidence, Sentence

AWKWARD = r"</svg><script> a&b $x$ [ ] % _ # { \ ~ ^ , = -- é `` *"


def sentence(text, spans=None, **tree):
    tokens = tuple(text.split())
    brackets = None if spans is None else tuple(Bracket(*span) for span in spans)
    is_word = tuple(token not in (",", ".") for token in tokens)
    return Sentence("1", tokens, is_word, brackets=brackets, **tree)


def right_branching(text):
    length = len(text.split())
    spans = [(start, length) for start in range(length)]
    return sentence(text, spans, governors=(ROOT, *range(length - 1)))


def marked(svg, mark):
    groups = ElementTree.fromstring(svg).findall(f".//{{*}}g[@class='{mark}']")
    return sorted(group.get("data-tokens") for group in groups)


def words_of(svg):
    """Each word with its x, in the sentence's order."""
    words = ElementTree.fromstring(svg).find(".//{*}g[@class='words']")
    return [(word.text, float(word.get("x"))) for word in words]


def test_a_constituency_tree_in_the_terminal():
    tree = sentence("the cat sat .", [(0, 4, "S"), (0, 2, "NP"), (2, 3, "VP")])
    assert tree_text(tree).splitlines() == [
        "──S┬─NP┬─ the",
        "   │   ╰─ cat",
        "   ├─VP── sat",
        "   ╰───── .",
    ]


def test_relations_line_up_after_wide_letters():
    tree = sentence("図書館 で 読む", governors=(2, 0, ROOT), relations=("obl", "case", "root"))
    assert tree_text(tree).splitlines() == [
        "╭─┬─> 図書館  obl",
        "│ ╰─> で      case",
        "╰──── 読む",
    ]


def test_spans_are_marked_over_words_whatever_the_punctuation():
    gold = sentence("well , the cat sat .", [(0, 6, "S"), (2, 4, "NP"), (2, 6, "S"), (4, 5, "VP")])
    predicted = sentence("well the cat sat", [(0, 4), (1, 4), (2, 4)])
    svg = tree_svg(predicted, gold)
    assert marked(svg, "right") == ["1-3", "1-3"]  # once in each tree
    assert marked(svg, "wrong") == ["2-3"]
    assert marked(svg, "missed") == ["1-2"]
    assert marked(svg, "unscored") == ["0-3", "0-3", "3-3"]


def test_direction_counts_only_for_a_directed_tree():
    gold = sentence("the cat sat", governors=(1, 2, ROOT), relations=("det", "nsubj", "root"))
    cycle = sentence("the cat sat", governors=(1, 0, 1))
    assert marked(tree_svg(cycle, gold), "wrong") == ["0 1", "1 2"]
    assert marked(tree_svg(cycle, gold), "missed") == ["2 1"]
    undirected = sentence("the cat sat", governors=(ROOT, 0, 1), directed=False)
    assert len(marked(tree_svg(undirected, gold), "right")) == 4


def test_trees_over_other_words_are_not_compared():
    with pytest.raises(SyntaxlensError, match="same words"):
        tree_svg(right_branching("a b c"), right_branching("a b"))


def test_both_trees_together_mark_the_nodes_of_high_degree():
    tree = sentence("a b c d", [(0, 4), (0, 2)], governors=(1, ROOT, 1, 1), directed=False)
    svg = tree_svg(tree)
    assert marked(svg, "plain") == ["0-1", "0-3", "1 0", "1 2", "1 3"]
    assert [hub.text for hub in ElementTree.fromstring(svg).findall(".//*[@class='hub']")] == ["b"]
    assert r"a \& \textbf{b} \& c" in tree_latex(tree)


def test_hebrew_starts_at_the_right_and_wide_letters_get_room():
    places = [x for _, x in words_of(tree_svg(right_branching("הילד הלך הביתה 2020")))]
    assert places == sorted(places, reverse=True)
    (_, first), (_, second) = words_of(tree_svg(right_branching("国立国会図書館 国立国会図書館")))
    assert second - first > 7 * 14  # seven letters, each as wide as the font is high


def test_a_very_deep_tree_needs_no_recursion():
    tree = right_branching("w " * 1500)
    assert len(marked(tree_svg(tree, tree), "right")) == 2 * 1498
    assert tree_latex(tree).count("[{w}]") == 1500
    assert len(tree_text(replace(right_branching("w " * 500), governors=None)).splitlines()) == 500


@given(st.lists(st.text(st.characters(), min_size=1, max_size=6), min_size=1, max_size=5))
def test_any_text_gives_well_formed_pictures_without_control_codes(tokens):
    tree = replace(right_branching("w " * len(tokens)), tokens=tuple(tokens), notes=(tokens[0],))
    assert len(words_of(tree_svg(tree))) == len(tokens)
    ElementTree.fromstring(attention_svg(np.eye(len(tokens)), tokens))
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", tree_text(tree) + tree_latex(tree))


def test_sentences_stack_in_one_picture_with_their_markup_as_text():
    trees = [right_branching(AWKWARD), sentence("", []), right_branching("one")]
    rows = ElementTree.fromstring(trees_svg(trees)).findall(".//{*}g[@class='words']")
    assert [[word.text for word in row] for row in rows] == [AWKWARD.split(), [], ["one"]]


def test_a_picture_without_a_root_has_no_note_on_one():
    tree = sentence("a b c", governors=(1, ROOT, 1), directed=False, notes=(ROOTING, "other"))
    for picture in (tree_svg(tree), tree_svg(tree, tree), tree_latex(tree)):
        assert ROOTING not in picture
        assert "other" in picture


def test_latex_compiles_with_the_packages_that_it_names_and_tables_fit(tmp_path):
    packages = ["forest.sty", "tikz-dependency.sty", "booktabs.sty"]
    if not shutil.which("pdflatex") or subprocess.run(["kpsewhich", *packages]).returncode:
        pytest.skip("no pdflatex with forest, tikz-dependency and booktabs")
    tree = replace(right_branching(AWKWARD), relations=tuple(AWKWARD.split()))
    source = Provenance(AWKWARD, [AWKWARD], ["a\n\\undefined"])
    table = Table(AWKWARD, ["λ"], [[word] for word in AWKWARD.split()], source=source)
    wide = Table("Wide", ["sentence F1"] * 12, [["  change", *["*↑0.25 ±0.10"] * 11]])
    trees = tree_latex(tree) + tree_latex(right_branching("„moci“"))
    for body in (trees, table.to_latex() + wide.to_latex()):
        preamble = "".join(dict.fromkeys(re.findall(r"(?m)^% (\\usepackage.*)", body)))
        (tmp_path / "paper.tex").write_text(
            rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}",
            encoding="utf-8",
        )
        command = ["pdflatex", "-halt-on-error", "-draftmode", "paper.tex"]
        run = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True)
        assert run.returncode == 0, run.stdout[-1000:]
        assert body is trees or b"Overfull" not in run.stdout


def test_a_row_of_the_heat_map_is_the_attention_that_a_word_pays():
    svg = ElementTree.fromstring(attention_svg([[0, 1], [0.25, 0]], ["a", "b"]))
    shades = svg.find(".//{*}g[@class='cells']/{*}g")
    drawn = {path.get("d"): float(path.get("stroke-opacity")) for path in shades}
    assert drawn == {"M1 0.5h1": 1.0, "M0 1.5h1": 0.5}  # "M x y": the square root of the weight


@pytest.mark.parametrize("matrix", [np.ones((2, 3)), np.ones((3, 3)), np.full((2, 2), np.nan)])
def test_a_matrix_that_does_not_fit_its_labels_is_refused(matrix):
    with pytest.raises(SyntaxlensError, match="square matrix"):
        attention_svg(matrix, ["a", "b"])


def captions(svg):
    """Each shaded label, with its confidence and the opacity of its patch."""
    shaded = r'fill-opacity="([\d.]+)"/><text[^>]*"end">(\S+?)</text><text[^>]*>(\d+)<'
    return {label: (int(sure), float(patch)) for patch, label, sure in re.findall(shaded, svg)}


def test_a_parsers_labels_are_shaded_by_their_own_confidence_also_against_gold():
    spans = [(0, 5, "S"), (0, 1, "PRN"), (1, 3, "NP"), (3, 4, "VP")]
    gold = sentence(", the cat sat .", spans)
    sure = (0.896, 0.1, 0.75, 0.3)
    parsed = replace(gold, confidence=Confidence(sure, sure), labelled=True)
    expected = {"S": (90, 0.1), "NP": (75, 0.28), "VP": (30, 0.65)}
    assert captions(tree_svg(parsed, gold)) == expected
    assert captions(tree_svg(parsed)) == expected | {"PRN": (10, 0.65)}
    assert "under 50" in tree_svg(parsed, gold)
    assert "under 50" not in tree_svg(gold)

    relations = ("punct", "det", "nsubj", "root")
    gold = sentence(", the cat sat", governors=(3, 2, 3, ROOT), relations=relations)
    parsed = replace(gold, confidence=Confidence(sure, sure), labelled=True)
    assert captions(tree_svg(parsed, gold)) == {"det": (10, 0.65), "nsubj": (75, 0.28)}


def test_the_chosen_label_stands_out_in_chains_and_with_subtypes():
    def stressed(tree, gold, chosen):
        lines = r'class="halo"[^>]*><path[^>]*></g><g class="\w+" data-tokens="([^"]+)"'
        return re.findall(lines, tree_svg(tree, gold, chosen))

    gold = sentence("we try to win", [(0, 4, "S"), (1, 4, "VP"), (2, 4, "S"), (2, 4, "VP")])
    assert stressed(right_branching("we try to win"), gold, "VP") == ["1-3", "2-3"]
    assert "has no PP" in tree_svg(gold, gold, "PP")
    edges = sentence("my cat sat", governors=(1, 2, ROOT), relations=("nmod:poss", "nsubj", "root"))
    assert stressed(edges, None, "nmod") == stressed(edges, None, "nmod:poss") == ["1 0"]
    assert stressed(edges, None, "poss") == []
