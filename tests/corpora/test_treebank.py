import gzip
import shutil

import pytest

from syntaxlens import SyntaxlensError, SyntaxlensWarning, read_treebank
from syntaxlens.corpora.treebanks.formats import looks_like_treebank

TREE = "( (S (NP (DT The) (NN cat)) (VP (VBD sat)) (. .)))\n"
ROW = "1\tHi\thi\tINTJ\tUH\t_\t0\troot\t_\t_\n"


@pytest.fixture
def corpus(tmp_path):
    folder = tmp_path / "corpus"
    for name in ("00/a.mrg", "01/a.mrg", "01/B.MRG"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(TREE)
    (folder / "01" / "c.gz").write_bytes(gzip.compress(TREE.encode()))
    (folder / "README").write_text(f"Trees look like this:\n{TREE}")
    return folder


def test_the_built_in_treebank_says_what_it_is():
    treebank = read_treebank()
    assert "model-labelled" in treebank.caveat
    assert len({sentence.words for sentence in treebank.sentences}) == 100
    assert all(5 <= len(sentence.words) <= 30 for sentence in treebank.sentences)


def test_ids_do_not_depend_on_where_the_folder_lies_or_how_it_is_named(corpus, monkeypatch):
    moved = shutil.copytree(corpus, corpus.parent / "elsewhere" / "copy")
    monkeypatch.chdir(corpus / "01")
    spellings = [corpus, moved, "..", "../*/*", sorted(moved.glob("0?/*")), ["../00", "."]]
    for spelling in spellings:
        ids = [sentence.id for sentence in read_treebank(spelling).sentences]
        assert ids == ["00/a.mrg:1", "B.MRG:1", "01/a.mrg:1", "c.gz:1"]


def test_the_corpus_own_ids_are_kept_unless_they_clash(read):
    text = "".join(f"# sent_id = {name}\n{ROW}\n" for name in ("a", "b", "a", "trees.txt:1"))
    ids = [sentence.id for sentence in read(text).sentences]
    assert ids == ["trees.txt:1", "b", "trees.txt:3", "trees.txt:4"]


def test_notes_in_a_folder_are_passed_over_and_counted(corpus):
    (corpus / "about.txt").write_text("title: Cats")
    (corpus / "paper.pdf").write_bytes(b"%PDF\n\xff\0")
    with pytest.warns(SyntaxlensWarning, match=r"about\.txt .*paper\.pdf"):
        treebank = read_treebank(corpus)
    assert (len(treebank), treebank.dropped) == (4, {"files that are no treebank": 3})


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", b"(S (NN caf\xe9) (NN x))"])
def test_a_damaged_file_in_a_folder_is_not_taken_for_notes(corpus, content):
    (corpus / "01" / "d.mrg").write_bytes(content)
    with pytest.raises(SyntaxlensError, match=r"d\.mrg"):
        read_treebank(corpus)


def test_each_file_has_its_own_dialect(corpus):
    (corpus / "old.psd").write_text("( (IP (PRO Ég-ég) (VB sá-sjá) (. .-.)) (ID x))")
    treebank = read_treebank(corpus)
    assert treebank.sentences[-1].words == ("Ég", "sá")
    assert treebank.conventions["lemmas"] == "no in 4, yes in 1 of the files"


def test_two_kinds_of_tree_are_not_mixed(corpus):
    (corpus / "d.conllu").write_text(ROW)
    with pytest.raises(SyntaxlensError, match="one kind at a time"):
        read_treebank(corpus)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("\nThe cat (a tabby) sat.", "line 2: this is no treebank"),
        ('{"tree": "(S (NP (DT a)))"}', "no treebank"),
        ("# sent_id = 1\n", "no treebank"),
        ("(a) The first point.\n(b) The second.", "stands outside"),
        ("(laughs)\n(applause)", "holds no word"),
        ('# text = Go\n(Clause\n  :Head (VP\n    :Head (V :t "go" :p "(")))', "not Penn format"),
    ],
)
@pytest.mark.parametrize("skip_bad", [False, True])
def test_what_is_no_treebank_is_refused(read, text, cause, skip_bad):
    with pytest.raises(SyntaxlensError, match=cause):
        read(text, skip_bad=skip_bad)


@pytest.mark.parametrize(
    "start",
    [TREE, ROW, "# sent_id = 1", "(ROOT", "( (CODE <TURN>))", "(X (X a) (X b))", "<S>\n" + TREE],
)
def test_a_treebank_is_known_by_its_start(start):
    assert looks_like_treebank(start.splitlines())


@pytest.mark.parametrize(
    "start",
    ["", "(AP) It rained.", "(See (1) below.)", "(I think so)", "# Title", "1\tA sentence."],
)
def test_text_is_not_taken_for_a_treebank(start):
    assert not looks_like_treebank([start])


def test_a_doubtful_encoding_stays_in_the_caveat(tmp_path):
    (tmp_path / "gold.mrg").write_text("(S (NN café) (VBD opened))", encoding="utf-8")
    with pytest.warns(SyntaxlensWarning, match="gold.mrg: the file looks like UTF-8") as caught:
        treebank = read_treebank(tmp_path / "gold.mrg", encoding="latin-1")
    assert len(caught) == 1
    assert "read as latin-1" in treebank.caveat and str(tmp_path) not in treebank.caveat
