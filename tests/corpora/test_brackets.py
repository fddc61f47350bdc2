"""Where trees lie in a file, what their brackets are, and how faults are found."""

import pytest

from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning

TREE = "(S (NP (DT The) (NN cat)) (VP (VBD sat) (ADVP (RB down))) (. .))"
BRACKETS = ((0, 5, "S"), (0, 2, "NP"), (2, 4, "VP"), (3, 4, "ADVP"))
LAYOUTS = {
    "one a line": f"{TREE}\n",
    "wrapped": f"( {TREE} )\n",
    "top": f"(TOP {TREE})\n",
    "two wrappers": f"( (ROOT {TREE}))\n",
    "indented": "(ROOT\n  " + TREE.replace(" (", "\n    (") + ")\n\n",
    "indented without a wrapper": TREE.replace(" (", "\n\t(") + "\n",
    "unindented": TREE.replace(" (", "\n(") + "\n",
    "unindented and wrapped": "(\n" + TREE.replace(" (", "\n(") + "\n)\n",
    "every atom on its own line": TREE.replace("(", "( ").replace(")", " )").replace(" ", "\n")
    + "\n",
    "all on one line": f"{TREE} ",
    "no spaces": TREE.replace(" (", "("),
    "set in from the margin": f"    {TREE}\n",
    "joined files": f"\ufeff{TREE}\n",
    "penn header": f"*x*x*x*\n*x*  Copyright (C) 1995 :-)  *x*\n\n( {TREE})\n",
    "sgml": f"<DOC>\n<HEADLINE>(news) 1 (one</HEADLINE>\n<S ID=1>\n( {TREE} )\n</S>\n</DOC>\n",
    "sgml on the tree's line": f"<S ID=1>( {TREE} )</S>\n",
    "comments": f"# text = a) b\n;; (S (NN no))\n/~*\n(1) The cat\n*~/\n{TREE}\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_does_not_matter(read, layout):
    found = [(s.tokens, s.brackets) for s in read(LAYOUTS[layout] * 3).sentences]
    assert found == [(("The", "cat", "sat", "down", "."), BRACKETS)] * 3


def test_prose_is_a_header_above_the_trees_and_suspect_between_them(read):
    assert read(f"My corpus (2020)\n{TREE}").dropped == {"header, comment and SGML lines": 1}
    with pytest.warns(SyntaxlensWarning, match="text between trees: 1"):
        assert len(read(f"{TREE}\nThe cat sat down.\n{TREE}")) == 2


def test_unary_chains_stay_and_labels_are_cut(read):
    (sentence,) = read(
        "( (S-TPC-1-2 (VP=3 (VB Go) (NP;*OB* (NN home)) (NP (-NONE- *)))))"
    ).sentences
    assert sentence.brackets == ((0, 2, "S"), (0, 2, "VP"), (1, 2, "NP"))
    assert all(type(place) is int for bracket in sentence.brackets for place in bracket[:2])


def test_a_wrapper_stays_only_if_nothing_else_holds_the_words(read):
    held, loose = read(
        "( (`` ``) (S (NN a) (NN b)) (. .))\n(ROOT (NP (NN a) (NN b)) (VP (VB c)))"
    ).sentences
    assert held.brackets == ((0, 4, "S"),)
    assert loose.brackets == ((0, 3, "ROOT"), (0, 2, "NP"), (2, 3, "VP"))


def test_trees_of_no_word_or_one_are_kept(read):
    sentences = read(f"( (CODE <TURN>))\n(())\n(ROOT (UH Hi))\n{TREE}").sentences
    assert [len(sentence.words) for sentence in sentences] == [0, 0, 1, 4]


@pytest.mark.parametrize(
    "layout", ["one a line", "wrapped", "indented", "indented without a wrapper"]
)
@pytest.mark.parametrize(
    ("old", "new"),
    [("cat)", "cat))"), ("cat)", "cat"), ("(NN", "NN"), ("(NN cat)", "(NN)"), ("(. .)", "(. .))")],
)
def test_a_faulty_tree_is_named_and_costs_no_other(read, layout, old, new):
    good = LAYOUTS[layout]
    text = good + good.replace(old, new) + good * 2
    with pytest.raises(SyntaxlensError, match="--skip-bad") as caught:
        read(text)
    assert good.count("\n") < caught.value.line <= 2 * good.count("\n")
    with pytest.warns(SyntaxlensWarning, match="1 faulty tree"):
        treebank = read(text, skip_bad=True)
    assert [s.id for s in treebank.sentences] == ["trees.txt:1", "trees.txt:3", "trees.txt:4"]
    assert [s.brackets for s in treebank.sentences] == [BRACKETS] * 3
    assert len(treebank.unreadable) == 1


@pytest.mark.parametrize(
    "layout", ["one a line", "wrapped", "indented", "indented without a wrapper"]
)
def test_two_faults_that_cancel_do_not_fuse_the_trees_between_them(read, layout):
    good = LAYOUTS[layout]
    text = good + good.replace("cat)", "cat") + good + good.replace("cat)", "cat))")
    with pytest.warns(SyntaxlensWarning, match="2 faulty trees"):
        assert [s.brackets for s in read(text, skip_bad=True).sentences] == [BRACKETS] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(S (NN a) (-LRB- () (NN b) (-RRB- )))", "written -LRB-"),
        (f"{TREE}\nS {TREE}", "line 2: 'S' stands outside"),
        (f"{TREE}\n/* never closed\n{TREE}", r"line 2: this comment lacks its \*/"),
        (f"{TREE}\n{TREE[:30]}", "line 2: .* lacks 2 closing brackets"),
    ],
)
def test_faults_are_explained(read, text, cause):
    with pytest.raises(SyntaxlensError, match=cause):
        read(text)
