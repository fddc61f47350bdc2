from dataclasses import replace

import conllu
import pytest
from nltk import Tree

from syntaxlens.corpora.text.sentences import sentence_from_tokens
from syntaxlens.corpora.treebanks.writing import to_brackets, to_conllu
from syntaxlens.trees import Bracket, Sentence

AWKWARD = ("(", "_", "#", "25 000", ":-)", "\\", "*", "0", "-LRB-", "''", "a\xa0b")


def sentence_of(*tokens, **tree):
    return Sentence("s1", tokens, (True,) * len(tokens), **tree)


def test_brackets():
    brackets = (Bracket(0, 3), Bracket(1, 3))
    assert to_brackets(sentence_of("a", "b", "c", brackets=brackets)) == "(X (X a) (X (X b) (X c)))"
    assert to_brackets(sentence_of("a", "b")) == "(X (X a) (X b))"
    assert to_brackets(sentence_of("word", brackets=())) == "(X (X word))"
    assert to_brackets(sentence_of()) == ""


def test_awkward_words_in_brackets_are_read_back(read):
    line = to_brackets(sentence_of(*AWKWARD))
    leaves = Tree.fromstring(line).leaves()
    assert len(leaves) == len(AWKWARD)
    assert leaves[:6] == ["-LRB-", "_", "#", "25-SP-000", ":--RRB-", "\\"]
    assert read(line).sentences[0].tokens == AWKWARD


def test_awkward_words_in_conllu_are_read_back(read):
    text = to_conllu(sentence_of(*AWKWARD, governors=tuple(range(-1, len(AWKWARD) - 1))))
    (peer,) = conllu.parse(text)
    assert [(token["form"], token["head"]) for token in peer] == [
        (form, head) for head, form in enumerate(AWKWARD)
    ]
    assert read(text).sentences[0].tokens == AWKWARD


def test_conllu_says_what_its_heads_are(read):
    sentence = replace(
        sentence_from_tokens(["a", "b", "."], "s1"),
        governors=(1, 0, 0),
        directed=False,
        notes=("too long;\nflat",),
    )
    text = to_conllu(sentence)
    assert text.splitlines()[2:] == [
        "# directed = no",
        "# tree = no",
        "# note = too long; flat",
        "1\ta\t_\t_\t_\t_\t2\tdep\t_\t_",
        "2\tb\t_\t_\t_\t_\t1\tdep\t_\t_",
        "3\t.\t_\tPUNCT\t_\t_\t1\tpunct\t_\t_",
    ]
    (back,) = read(text).sentences
    assert (back.governors, back.directed, back.notes) == ((1, 0, 0), False, ("too long; flat",))


@pytest.mark.parametrize("token", ["a\tb", "a\nb", "a  b"])
def test_no_token_can_break_a_conllu_line(token):
    (peer,) = conllu.parse(to_conllu(sentence_of(token, governors=(-1,))))
    assert [word["form"] for word in peer] == ["a b"]
