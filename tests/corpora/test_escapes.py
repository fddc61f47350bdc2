"""The convention `escapes=keep`: the model sees Penn's escapes, and nothing else changes."""

from dataclasses import replace

import pytest
from transformers import AutoTokenizer

import syntaxlens as sl
from syntaxlens.corpora.tokens import with_escapes
from syntaxlens.corpora.treebanks.writing import to_brackets

KEEP = {"escapes": "keep"}
TREE = (
    r"(S (`` ``) (NP (NNS Cats)) ('' '') (PRN (-LRB- -LRB-) (NP (CD 1\/2) (NN a-RRB-)) "
    r"(-RRB- -RRB-)) (VP (VBP sleep)) (. .))"
)
WRITTEN = ("``", "Cats", "''", "-LRB-", r"1\/2", "a-RRB-", "-RRB-", "sleep", ".")


@pytest.fixture
def gold(tmp_path):
    (tmp_path / "gold.mrg").write_text(TREE)
    return tmp_path / "gold.mrg"


def test_only_what_the_model_sees_changes(gold):
    plain, kept = sl.read_treebank(gold), sl.read_treebank(gold, conventions=KEEP)
    (sentence,) = kept.sentences
    assert sentence.model_tokens == WRITTEN
    assert replace(sentence, escaped=()) == plain.sentences[0]
    assert kept.digest != plain.digest and kept.name == "gold.mrg with escapes"
    assert to_brackets(sentence) == TREE
    assert sl.read_treebank(gold, conventions={"escapes": "undo"}) == plain


def test_without_tags_an_escape_is_still_punctuation(tmp_path):
    (tmp_path / "bare.mrg").write_text("(S (NP the cat) (PRN -LRB- Tom -RRB-) (VP sat down))")
    (sentence,) = sl.read_treebank(tmp_path / "bare.mrg", conventions=KEEP).sentences
    assert sentence.model_tokens[2] == "-LRB-"
    assert sentence.words == ("the", "cat", "Tom", "sat", "down")


def test_conll_x_keeps_them_too(tmp_path):
    rows = [("-LRB-", "-LRB-", 3), ("Cats", "NNS", 3), ("sleep", "VBP", 0), ("-RRB-", "-RRB-", 3)]
    lines = (f"{n}\t{w}\t_\t{t}\t{t}\t_\t{h}\tdep\t_\t_\n" for n, (w, t, h) in enumerate(rows, 1))
    (tmp_path / "gold.conll").write_text("".join(lines))
    (sentence,) = sl.read_treebank(tmp_path / "gold.conll", conventions=KEEP).sentences
    assert sentence.model_tokens == ("-LRB-", "Cats", "sleep", "-RRB-")
    assert sentence.words == ("Cats", "sleep")


@pytest.mark.parametrize(
    ("token", "leaf", "written"),
    [("1 1/2", r"1-SP-1\/2", r"1 1\/2"), ("a/b", r"a\/b-lemma", r"a\/b"), ('"', '"', '"')],
)
def test_our_own_escapes_and_lemmas_are_not_shown(token, leaf, written):
    assert with_escapes(token, leaf) == written


def test_the_model_gets_the_pieces_of_the_written_text(gold, tiny, tiny_name):
    (sentence,) = sl.read_treebank(gold, conventions=KEEP).sentences
    wanted = AutoTokenizer.from_pretrained(tiny_name).tokenize(" ".join(WRITTEN))
    assert list(sl.attention(tiny, sentence).pieces[1:-1]) == wanted


def test_a_scan_of_matrices_does_not_claim_escapes_that_they_never_saw(gold, tiny):
    plain, kept = sl.read_treebank(gold), sl.read_treebank(gold, conventions=KEEP)
    with pytest.raises(sl.SyntaxlensError, match="leave out --convention escapes=keep"):
        sl.scan([sl.attention(tiny, plain.sentences[0])], kept)
    assert kept.digest in sl.scan([sl.attention(tiny, kept.sentences[0])], kept).signature


@pytest.mark.usefixtures("no_report")
def test_a_stored_run_keeps_them(gold, tiny, tmp_path):
    kept = sl.read_treebank(gold, conventions=KEEP)
    scan = sl.scan(tiny, kept, out=tmp_path / "run")
    assert f"|treebank:{kept.digest}|" in scan.signature
    assert sl.load_run(tmp_path / "run")._run.sentences[0].model_tokens == WRITTEN


def test_parsed_trees_are_written_with_them_and_match_gold(gold, tiny_name, cli, tmp_path):
    keep = "--convention", "escapes=keep"
    assert tuple(cli("inspect", gold, *keep, "--json").json["examples"][0]["tokens"]) == WRITTEN
    trees = cli("parse", tiny_name, gold, *keep, "--method", "split", "--format", "brackets").out
    assert tuple(part.rstrip(")") for part in trees.split() if part != "(X") == WRITTEN
    (tmp_path / "parsed.mrg").write_text(trees)
    scores = [cli("score", gold, tmp_path / "parsed.mrg", *own, "--json") for own in (keep, ())]
    assert scores[0].json["sentence_f1"] == scores[1].json["sentence_f1"]


@pytest.mark.parametrize("name", ["masc/test", "craft/test", "brackets/icepahc", "brackets/gum"])
def test_real_gold_trees_stay_as_they_are(shared, name):
    plain = sl.read_treebank(shared / "data" / name)
    kept = sl.read_treebank(shared / "data" / name, conventions=KEEP)
    assert tuple(replace(item, escaped=()) for item in kept.sentences) == plain.sentences
