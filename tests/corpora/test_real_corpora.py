"""The readers on published corpora, against independent counts and peer libraries."""

import re

import conllu
import pytest
from nltk import Tree

from syntaxlens import SyntaxlensError, SyntaxlensWarning, read_treebank


def count_words(sentences):
    return sum(len(sentence.words) for sentence in sentences)


@pytest.mark.parametrize(
    ("path", "limit", "sentences", "words"),
    [
        ("masc/test", None, 538, 11733),
        ("masc/small", None, 57, 1303),
        ("ud/*English-PUD", 300, 300, 5403),
    ],
)
def test_counts_equal_the_reference(shared, path, limit, sentences, words):
    scorable = [s for s in read_treebank(shared / "data" / path).sentences if s.scorable][:limit]
    assert (len(scorable), count_words(scorable)) == (sentences, words)


@pytest.mark.parametrize(
    ("path", "trees", "words"),
    [("craft", 101, 2260), ("icepahc", 130, 1800), ("keyaki/*.psd", 152, 2390), ("gum", 35, 803)],
)
def test_dialects_give_only_words(shared, path, trees, words):
    sentences = read_treebank(shared / "data" / "brackets" / path).sentences
    assert len(sentences) == trees
    assert count_words(sentences) == pytest.approx(words, rel=0.02)
    markup = re.compile(r"^0$|[*{<（]\w|[a-z]\$|\$\w|^\*|VOGGUR|aozora|-[LR]RB-|^(\w+)-\1$")
    assert [token for s in sentences for token in s.tokens if markup.search(token)] == []


def test_cgel_is_refused(shared):
    with pytest.raises(SyntaxlensError, match=r"CGEL.*not Penn format"):
        read_treebank(shared / "data/brackets/cgel")


def test_one_bracket_too_many_costs_one_tree(shared):
    with pytest.raises(SyntaxlensError, match=r"ch5\.mrg, line 297"):
        read_treebank(shared / "data/faulty/ch5.mrg")
    with pytest.warns(SyntaxlensWarning, match="line 297"):
        assert len(read_treebank(shared / "data/faulty/ch5.mrg", skip_bad=True)) == 218


def test_brackets_agree_with_nltk(shared):
    path = shared / "data/masc/test/chapter-10.mrg"
    trees = Tree.fromstring(f"(FILE {path.read_text()})")
    for sentence, (tree,) in zip(read_treebank(path).sentences, trees, strict=True):
        phrases = [
            (re.split("[-=]", node.label())[0], [tag for _, tag in node.pos() if tag != "-NONE-"])
            for node in tree.subtrees(lambda node: node.height() > 2)
        ]
        ours = [(label, list(sentence.tags[start:end])) for start, end, label in sentence.brackets]
        assert ours == [phrase for phrase in phrases if phrase[1]]


def test_dependencies_agree_with_the_conllu_library(shared):
    path = shared / "data/ud/UD_Czech-PUD/cs_pud-ud-test.conllu"
    peers = conllu.parse(path.read_text(encoding="utf-8"))
    for sentence, peer in zip(read_treebank(path).sentences, peers, strict=True):
        ours = zip(
            sentence.tokens, sentence.tags, sentence.governors, sentence.relations, strict=True
        )
        words = [token for token in peer if isinstance(token["id"], int)]
        assert list(ours) == [(w["form"], w["upos"], w["head"] - 1, w["deprel"]) for w in words]
        assert sentence.id == peer.metadata["sent_id"]


@pytest.mark.parametrize(
    "path", ["masc/spoken", "craft/test", "ud/*Turkish-BOUN/*test*", "ud/*Chinese-GSD/*test*"]
)
def test_sound_corpora_raise_no_doubt(shared, path):
    assert read_treebank(shared / "data" / path).caveat == ""


@pytest.mark.parametrize(
    ("name", "conventions", "words"),
    [
        ("named-punctuation-a.mrg", {"punctuation_tags": "yyCM yyDOT"}, 9),
        ("annotation-in-leaf-a.psd", {"word": "(.+?)="}, 12),
        ("morphemes-in-leaf-a.txt", {"word": "(.+)/"}, 8),
        ("annotation-nodes-a.gld", {}, 4),
        ("empty-comment-node.gld", {}, 4),
        ("space-in-leaf-a.mrg", {}, 9),
        ("space-token-a.conllu", {}, 4),
        ("id-before-tree-a.mrg", {}, 8),
        ("word-in-own-bracket.bracket", {}, 8),
        ("escaped-paren-a.mrg", {}, 5),
    ],
)
def test_odd_dialects_give_their_words_or_name_the_option(shared, name, conventions, words):
    path = shared / "data/faulty/treebanks" / name
    assert count_words(read_treebank(path, conventions=conventions).sentences) == words
    for convention, value in conventions.items():
        with pytest.raises(SyntaxlensError, match=re.escape(f"{convention}={value}")):
            read_treebank(path)
