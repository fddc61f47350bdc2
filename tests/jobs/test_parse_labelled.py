"""What `parse` does with a parser's trees. The parser here is a stand-in with known answers."""

import csv
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import conllu
import nltk
import numpy as np
import openpyxl
import pandas as pd
import pytest
from fake_parser import fake_parser
from udtools.validator import Validator

import syntaxlens as sl
from syntaxlens.jobs.parse import work
from syntaxlens.trees import ROOT, Bracket, Confidence

EDGES = "--labels", "--dependencies"
TOO_LONG = "word " * 600

GIVEN = """\
# newdoc id = d1
# sent_id = a-1
# text = Geh zum Tor!
# note = checked by Ana
1	Geh	gehen	VERB	V	_	_	_	_	G=go
2-3	zum	_	_	_	_	_	_	_	_
2	zu	zu	_	APPR	_	_	_	_	_
3	dem	der	DET	_	Case=Dat	_	_	_	_
4	Tor	Tor	_	_	_	_	_	_	SpaceAfter=No
5	!	!	PUNCT	_	_	_	_	_	_

"""
DRAFT = """\
# newdoc id = d1
# sent_id = a-1
# text = Geh zum Tor!
# note = checked by Ana
# parse_confidence = 0.420
1	Geh	gehen	VERB	V	_	0	root	_	G=go|EdgeConfidence=0.500|HeadConfidence=1.000
2-3	zum	_	_	_	_	_	_	_	_
2	zu	zu	NOUN	APPR	_	1	obj	_	EdgeConfidence=0.400|HeadConfidence=0.800
3	dem	der	DET	_	Case=Dat	2	obj	_	EdgeConfidence=0.400|HeadConfidence=0.800
4	Tor	Tor	NOUN	_	_	3	obj	_	SpaceAfter=No|EdgeConfidence=0.400|HeadConfidence=0.800
5	!	!	PUNCT	_	_	4	obj	_	EdgeConfidence=0.400|HeadConfidence=0.800

"""


def chain_of(sentence):
    """Each token hangs on the one before, at 80%, or else on the root."""
    size = len(sentence.tokens)
    chart = np.diag([1.0] + [0.2] * (size - 1)) + np.diag([0.8] * (size - 1), -1)
    sure = Confidence((1.0,) + (0.8,) * (size - 1), (0.5,) + (0.4,) * (size - 1), chart)
    tree = {"governors": (ROOT, *range(size - 1)), "relations": ("root",) + ("obj",) * (size - 1)}
    return replace(sentence, tags=("NOUN",) * size, confidence=sure, **tree)


def phrases_of(sentence):
    """A unary chain over all, and a phrase of the first word. The chart tells its own cell."""
    size = len(sentence.tokens)
    brackets = Bracket(0, size, "S"), Bracket(0, size, "VP"), Bracket(0, 1, "NP")
    chart = np.add.outer(np.arange(size) / 10, np.arange(size) / 100)
    sure = Confidence((1.0, 1.0, 0.75), (0.9, 0.7, 0.5), chart)
    return replace(sentence, tags=("NN",) * size, brackets=brackets, confidence=sure)


@pytest.fixture(autouse=True)
def stand_in(monkeypatch, tiny):
    real = work.recipe_readout

    def readout(source, recipe, kind, options):
        if recipe != work.SHIPPED_PARSER:
            return real(source, recipe, kind, options)
        return fake_parser(chain_of if kind else phrases_of, kind or "constituency")

    monkeypatch.setattr(work, "recipe_readout", readout)
    monkeypatch.setattr(sl, "load_model", lambda *_, **__: tiny)


@pytest.fixture
def file(tmp_path):
    def write(text, name="input"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def faults_in(path):
    """What the official validator says at level 2."""
    said = io.StringIO()
    state = Validator(lang="ud", level=2, output=said).validate_files([str(path)])
    return "" if state.passed() else said.getvalue()


def pipe(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def test_only_what_is_predicted_changes(cli, tiny, file, monkeypatch):
    assert faults_in(file(GIVEN))
    assert cli("parse", "model", file(GIVEN), *EDGES).out == DRAFT
    assert sl.parse(tiny, file(GIVEN), labels=True, dependencies=True).to_conllu() == DRAFT
    pipe(monkeypatch, GIVEN)
    assert cli("parse", "model", "-", *EDGES).out == DRAFT
    assert not faults_in(file(DRAFT))


def test_a_draft_parsed_again_keeps_no_stale_remark(cli, file):
    assert cli("parse", "model", file(DRAFT), *EDGES).out == DRAFT
    plain = cli("parse", "model", file(DRAFT), "--method", "arcs").out
    assert "onfidence" not in plain
    assert "# directed = no" in plain
    assert cli("parse", "model", file(plain), "--method", "arcs").out == plain
    assert cli("parse", "model", file(plain), *EDGES).out == DRAFT


def test_heads_that_are_annotated_already_are_not_replaced_in_silence(cli, file):
    for text, warned in ((GIVEN, False), (DRAFT, False), (DRAFT + GIVEN, True)):
        assert ("all are predicted anew" in cli("parse", "model", file(text), *EDGES).err) == warned


def test_gold_still_needs_its_heads(cli, file):
    assert re.search("line 5: HEAD .* no tree; annotate it", cli("inspect", file(GIVEN)).error)


def test_an_enhanced_graph_stays_with_one_warning(cli, file):
    rows = ["1 Ann _ PROPN _ _ 0 root 1.1:nsubj _", "1.1 ran run VERB _ _ _ _ 0:root _"]
    block = "\n".join(row.replace(" ", "\t") for row in rows) + "\n\n"
    outcome = cli("parse", "model", file(block * 2, "my drafts"), *EDGES)
    assert outcome.err.count("DEPS and empty nodes are the input's") == 1
    assert outcome.out.count("\t1.1:nsubj\t") == outcome.out.count(block.splitlines()[1]) == 2
    assert not faults_in(file(outcome.out))


def test_further_columns_loose_comments_and_white_space_are_kept(cli, file):
    text = "# global.columns = ID FORM UPOS MWE\n# newdoc\n\n"
    text += "1\tGive\t_\t1:VPC\n2\t\xa0\tSPACE\t_\n3\tup\t_\t1\n"
    (sentence,) = conllu.parse(cli("parse", "model", file(text), *EDGES).out)
    assert "newdoc" in sentence.metadata
    assert [(token["form"], token["head"]) for token in sentence][::2] == [("Give", 0), ("up", 1)]
    assert [(token["misc"] or {}).get("MWE") for token in sentence] == ["1:VPC", None, "1"]


def test_conll_x_becomes_valid_conll_u(cli, file):
    rows = ["1 -LRB- _ -LRB- -LRB- _ 2 P 2 P", "2 Cats cat NNS NNS _ 0 ROOT 0 ROOT"]
    outcome = cli("parse", "model", file("\n".join(rows).replace(" ", "\t")), *EDGES)
    assert "# text = ( Cats\n" in outcome.out
    assert "\tCats\tcat\tNOUN\tNNS\t" in outcome.out
    assert "DEPS" not in outcome.err
    assert not faults_in(file(outcome.out))


def test_raw_text_is_written_as_it_came(cli, file):
    sentences = ["I can't pay 5% (yet).", "He said  ``no''.", "Hi", TOO_LONG + "end."]
    text = f"{sentences[0]} {sentences[1]}\n\n" + "\n".join(sentences[2:])
    written = cli("parse", "model", "--text", text, *EDGES).out
    assert re.findall("# text = (.*)", written) == sentences
    assert not faults_in(file(written))
    first, _, one, flat = conllu.parse(written)
    assert {token["upos"] for token in first + one} == {"NOUN"}  # `%` and `(` too
    assert {(token["upos"], token["deprel"]) for token in flat[1:]} == {
        ("X", "dep"),
        ("PUNCT", "punct"),
    }


def test_german_pud_passes_the_validator(tiny, shared, file):
    gold = (shared / "data/ud/UD_German-PUD/de_pud-ud-test.conllu").read_text(encoding="utf-8")
    gold = "\n\n".join(gold.split("\n\n")[:250]) + "\n\n"
    texts = re.findall("# text = (.*)", gold)
    for given in (file(gold), texts):
        written = sl.parse(tiny, given, labels=True, dependencies=True).to_conllu()
        assert " ".join(re.findall("# text = (.*)", written)) == " ".join(texts)
        assert not faults_in(file(written, "output"))


def test_labelled_phrases_in_every_format(cli, tiny, file):
    gold = file("(FRAG (NNS Cats) (VBP nap))")
    (tree,) = sl.parse(tiny, gold, labels=True)
    assert tree.to_brackets() == "(S (VP (NP (NN Cats)) (NN nap)))"
    assert tree.to_nltk() == nltk.Tree.fromstring(tree.to_brackets())
    assert str(tree).splitlines() == [
        "──S+VP:70┬─NP:50── Cats  NN",
        "         ╰──────── nap   NN",
        "(numbers: the parser's confidence in %; mean 70)",
    ]
    drawn = set(ElementTree.fromstring(tree.to_svg()).itertext())
    assert {"S+VP", "70", "NP", "50", "NN"} <= drawn
    assert r"[{NP\,\textcolor{gray}{\scriptsize 50}} [{NN}, tier=tag [{Cats}]]]" in tree.to_latex()
    (data,) = cli("parse", "model", gold, "--labels", "--json").json["trees"]
    assert (data["spans"], data["labels"]) == ([[0, 2], [0, 2], [0, 1]], ["S", "VP", "NP"])
    assert (data["tags"], data["confidence"]) == (["NN", "NN"], 0.7)
    assert (data["confidences"], data["unlabelled_confidences"]) == ([0.9, 0.7, 0.5], [1, 1, 0.75])


def test_labelled_edges_in_every_picture(tiny):
    (tree,) = sl.parse(tiny, "Cats nap", labels=True, dependencies=True)
    assert (tree.relations, tree.labels, tree.confidences) == (("root", "obj"), None, (0.5, 0.4))
    assert str(tree).splitlines()[:2] == ["╭── Cats  NOUN  root   50", "╰─> nap   NOUN  obj    40"]
    assert {"root", "50", "obj", "40"} <= set(ElementTree.fromstring(tree.to_svg()).itertext())
    assert r"{1}{2}{obj\,\textcolor{gray}{\scriptsize 40}}" in tree.to_latex()


def test_a_treebanks_tags_never_pass_for_predictions(tiny, file):
    gold = file(f"(S (NNS Cats) (VBP nap))\n(S {'(NN word)' * 600})")
    with pytest.warns(sl.SyntaxlensWarning, match="its tree is flat"):
        plain, labelled = sl.parse(tiny, gold)[0], sl.parse(tiny, gold, labels=True)[1]
    for tree in (plain, labelled):
        assert (tree.tags, tree.confidence) == (None, None)
        assert "NN" not in tree.to_brackets() + str(tree) + tree.to_svg() + tree.to_latex()
    with pytest.raises(sl.SyntaxlensError, match="too long for the model"):
        labelled.span_confidence(0, 2)
    with pytest.raises(sl.SyntaxlensError, match="labels=True"):
        plain.span_confidence(0, 2)


def test_any_span_or_edge_has_a_confidence(tiny):
    (phrases,) = sl.iter_parse(tiny, "a b c d", labels=True)
    (edges,) = sl.iter_parse(tiny, "a b c d", labels=True, dependencies=True)
    assert phrases.span_confidence(1, np.int64(4)) == pytest.approx(0.13)
    assert [edges.edge_confidence(governor, 2) for governor in (-1, 0, 1, 3)] == [0.2, 0, 0.8, 0]
    for start, end in ((-1, 2), (2, 2), (0, 5), (0.0, 2), ("a", "b")):
        with pytest.raises(sl.SyntaxlensError, match="give a whole number"):
            phrases.span_confidence(start, end)
    for governor, dependent in ((-2, 0), (4, 0), (0, -1), (1, 1)):
        with pytest.raises(sl.SyntaxlensError, match="give"):
            edges.edge_confidence(governor, dependent)
    with pytest.raises(sl.SyntaxlensError, match="ask for edge_confidence"):
        edges.span_confidence(0, 1)


def test_drafts_least_sure_first(cli, tiny):
    text = f"a\n\na b c\n{TOO_LONG}\na b"
    trees = cli("parse", "model", "--text", text, *EDGES, "--least-sure-first", "--json").json
    assert [tree["id"] for tree in trees["trees"]] == ["4", "3", "5", "1", "2"]
    ordered = sl.parse(tiny, "a\na b", labels=True, dependencies=True).least_sure_first()
    assert [tree.confidence for tree in ordered] == [0.45, 0.5]
    with pytest.raises(sl.SyntaxlensError, match="labels=True"):
        sl.parse(tiny, "a b").least_sure_first()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--labels", "--method", "closure"], "a method gives no labels"),
        (["--least-sure-first"], "add --labels"),
        ([*EDGES, "--rows", "phrases"], "has no phrases"),
        (["--rows", "phrases", "--json"], "use --format csv"),
        (["--column", "sentence"], "give the table's file"),
    ],
)
def test_refusals(cli, arguments, message):
    assert message in cli("parse", "model", "--text", "Cats sleep.", *arguments).error


def test_labels_need_a_recipe_that_is_a_parser(tiny):
    recipe = sl.fit(tiny, sl.read_treebank(), strategy="greedy", limit=10)
    with pytest.raises(sl.SyntaxlensError, match="this recipe is no parser"):
        sl.parse(tiny, "Cats sleep.", recipe=recipe, labels=True)


STIMULI = 'item,word,sentence,z\n007,+wh,"Hi, Al. Go",-1.50\n008,NA,,\n'


def test_a_table_keeps_its_columns_and_every_row(cli, file):
    assert cli(
        "parse", "model", file(STIMULI), "--column", "Sentence", *EDGES
    ).out.splitlines() == [
        "item,word,sentence,z,row,sentence_id,word_id,parse_word,is_word,space_after,tag,head,"
        "head_word,relation,confidence,head_confidence,sentence_confidence,note",
        '007,+wh,"Hi, Al. Go",-1.50,1,row1-1,1,Hi,TRUE,FALSE,NOUN,0,,root,0.5,1.0,0.425,',
        '007,+wh,"Hi, Al. Go",-1.50,1,row1-1,2,",",FALSE,TRUE,NOUN,1,Hi,obj,0.4,0.8,0.425,',
        '007,+wh,"Hi, Al. Go",-1.50,1,row1-1,3,Al,TRUE,FALSE,NOUN,2,",",obj,0.4,0.8,0.425,',
        '007,+wh,"Hi, Al. Go",-1.50,1,row1-1,4,.,FALSE,TRUE,NOUN,3,Al,obj,0.4,0.8,0.425,',
        '007,+wh,"Hi, Al. Go",-1.50,1,row1-2,1,Go,TRUE,TRUE,NOUN,0,,root,0.5,1.0,0.5,',
        "008,NA,,,2,row2-1,,,,,,,,,,,,",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "next,sentence\n the ,Go \n,\n\nfaulty\n,Now\n",
        '{"next": " the ", "sentence": "Go "}\n[]\n\nfaulty\n{"sentence": "Now"}\n',
    ],
)
def test_cells_keep_their_spaces_and_rows_their_numbers(cli, file, text):
    outcome = cli("parse", "model", file(text), "--column", "sentence", "--skip-bad")
    rows = [row[:4] for row in csv.reader(io.StringIO(outcome.out))]
    assert rows[1:] == [[" the ", "Go ", "1", "row1-1"], ["", "Now", "4", "row4-1"]]
    assert re.search("faulty rows? passed over", outcome.err)


def test_one_column_in_a_file_or_a_workbook(tiny, file, tmp_path):
    book = openpyxl.Workbook()
    for text in ("sentence", "Go ", None, "Now"):
        book.active.append([text])
    book.save(tmp_path / "book.xlsx")
    for path in (tmp_path / "book.xlsx", file('sentence\nGo \n""\n\nNow\n')):
        words = sl.parse(tiny, path, column="sentence").to_dataframe()
        assert words[["sentence", "row"]].to_numpy().tolist() == [["Go ", 1], ["Now", 3]]


def test_records_keep_their_types(tiny):
    records = ({"n": n, "s": text} for n, text in enumerate(["Go", pd.NaT]))
    words = sl.parse(tiny, records, column="s").to_dataframe()
    assert (words["n"].tolist(), words["word"].isna().tolist()) == ([0, 1], [False, True])


def test_a_frame_keeps_its_types_and_index(tiny):
    frame = pd.DataFrame(
        {"rt": [1.5, 2.0, 3.0], "s": ["Cats nap.", None, "Go\n\nnow"]}, list("xyz")
    )
    trees = sl.parse(tiny, frame, column="s", labels=True)
    words, phrases = trees.to_dataframe(), trees[:1].to_dataframe(rows="phrases")
    pd.testing.assert_frame_equal(words[["rt", "s"]], frame.loc[list("xxxyzz")])
    assert words["word_id"].tolist() == [1, 2, 3, pd.NA, 1, 1]
    assert words[["depth", "opens", "closes", "label"]][:3].to_numpy().tolist() == [
        [3, 3, 1, "NP"],
        [2, 0, 0, "VP"],
        [2, 0, 2, "VP"],
    ]
    assert phrases[["first", "last", "phrase", "depth", "confidence"]].to_numpy().tolist() == [
        [1, 3, "Cats nap.", 1, 0.9],
        [1, 3, "Cats nap.", 2, 0.7],
        [1, 1, "Cats", 3, 0.5],
    ]
    assert trees[3].to_dataframe()[["rt", "word"]].to_numpy().tolist() == [[3.0, "now"]]


@pytest.mark.parametrize(
    "text",
    [
        'sentence\nYes, go\n"Say ""no"""\n',
        'Study\nn;sentence\n1;Yes, go\n2;"Say ""no"""\n',
        '{"sentence": "Yes, go"}\n{"sentence": "Say \\"no\\""}\n',
    ],
)
def test_other_tables_from_a_pipe(cli, monkeypatch, text):
    pipe(monkeypatch, text)
    written = cli("parse", "model", "-", "--column", "sentence").out
    rows = [(row["row"], row["word"]) for row in csv.DictReader(io.StringIO(written))]
    assert rows == list(zip("1112222", ["Yes", ",", "go", "Say", '"', "no", '"'], strict=True))


def test_a_formula_is_not_run(cli, tiny, file):
    path = file("a,sentence\n=cmd(1),Go -\n")
    outcome = cli("parse", "model", path, "--column", "sentence")
    assert [row[0] for row in csv.reader(io.StringIO(outcome.out))][1:] == ["'=cmd(1)"] * 2
    assert "apostrophe was put before 2 cells" in outcome.err
    assert sl.parse(tiny, str(path), column="sentence").to_dataframe()["a"][0] == "=cmd(1)"


def test_a_table_needs_one_of_its_columns_named(cli, tiny, file):
    error = cli("parse", "model", file(STIMULI), "--column", "text").error
    assert error.endswith("no column 'text'; name one of its columns: item, word, sentence, z")
    assert "--column" in cli("parse", "model", file(STIMULI, "stimuli.csv")).error
    with pytest.raises(sl.SyntaxlensError, match="column="):
        sl.parse(tiny, pd.DataFrame({"sentence": ["Go."]}))
    for text in (pd.Series(["Go."]), {"sentence": ["Go."]}, "Go.\nNow."):
        with pytest.raises(sl.SyntaxlensError, match="is no table"):
            sl.parse(tiny, text, column="sentence")
