import re

import pytest

from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning

HISTORICAL = """
( (IP-MAT (CODE {COM:note}) (NP-SBJ *con*) (" "-")
    (VBDI sá-sjá) (NP-OB1 (N-A hús$-hús) (D-A $ið-hinn) (CP-REL (WNP-1 0) (C 0) (IP-SUB (VB *-vera)
    (NP *T*-1-2)))) (NUM 0-0) (NPR Suður-Ameríku-suður-ameríka) (ADJ all<dash/>góð-allgóður)
    (, -) (. .-.)) (ID SAGA,.1))
"""
JAPANESE = """
( (IP-MAT (PP (NP;*SBJ* (N 猫（ねこ）)) (P が)) (NP-SBJ *が*) (NUM 0) (VB 走る) (SCON *) (PU 。))
  (ID 1_story;JP))
"""


def test_lemmas_split_marks_codes_and_bare_traces(read):
    treebank = read(HISTORICAL)
    (sentence,) = treebank.sentences
    assert sentence.id == "SAGA,.1"
    assert sentence.words == ("sá", "hús", "ið", "0", "Suður-Ameríku", "all-góð")
    assert sentence.brackets == ((0, 9, "IP"), (2, 4, "NP"))
    assert treebank.dropped == {"CODE nodes": 1, "ID nodes": 1, "empty elements": 5, "lemmas": 8}
    assert treebank.conventions["punctuation_tags"] == '" , .'


def test_readings_and_starred_particles(read):
    (sentence,) = read(JAPANESE).sentences
    assert sentence.tokens == ("猫", "が", "0", "走る", "。")
    assert sentence.is_word == (True, True, True, True, False)


@pytest.mark.parametrize(
    ("text", "name", "value", "word"),
    [
        (HISTORICAL, "lemmas", "no", "sá-sjá"),
        (HISTORICAL, "split-marks", False, "$ið"),
        (HISTORICAL, "markup_tags", ["ID"], "{COM:note}"),
        (JAPANESE, "bare_traces", "No", "*が*"),
        (JAPANESE, "readings", "no", "猫（ねこ）"),
        (JAPANESE, "punctuation_tags", "", "。"),
        ("(S (NN a) (HYPH to))", "tags", "no", "to"),
        ("(A (B c))", "labels", "no", "B"),
        ("(S (N a-b) (V c))", "lemmas", True, "a"),
    ],
)
def test_each_guess_can_be_overridden(read, text, name, value, word):
    assert word not in read(text).sentences[0].words
    assert word in read(text, conventions={name: value}).sentences[0].words


@pytest.mark.parametrize("conventions", [{"lemma": "no"}, {"lemmas": "maybe"}, {"format": "xml"}])
def test_an_unknown_override_is_refused(read, conventions):
    with pytest.raises(SyntaxlensError, match="convention"):
        read(JAPANESE, conventions=conventions)


def test_penn_words_that_look_like_traces_or_lemmas_stay(read):
    tree = "(ROOT (S (SYM *) (CD 0) (RB *very*) (JJ well-known) (NN e-mail) (NN %) (POS ') ($ $)))"
    assert read(tree).sentences[0].words == ("*", "0", "*very*", "well-known", "e-mail", "%", "'")


def test_escapes_are_undone(read):
    tree = r"(S (`` ``) (CD 1\/2) (SYM \*\*) (LS a-RRB-) (-LRB- -LCB-) ('' '') (CD 25" + "\xa0000))"
    assert read(tree).sentences[0].tokens == ('"', "1/2", "**", "a)", "{", '"', "25\xa0000")


def test_an_unknown_tag_set_shows_its_punctuation_tags(read):
    treebank = read(
        '(VROOT (S (NE Müller) (KON &) (NE Sohn) ($, ,) ($*LRB* ") (VVFIN geht)) ($. .))'
    )
    assert treebank.sentences[0].words == ("Müller", "&", "Sohn", "geht")


def test_speech_markup_is_dropped_but_a_subject_called_su_is_not(read):
    assert read("(S (UH so) (-DFL- E_S) (SU /) (CODE (X a) (X b)))").sentences[0].tokens == ("so",)
    assert read("(SMAIN (SU (LID de) (N kat)) (WW zit))").sentences[0].tokens == (
        "de",
        "kat",
        "zit",
    )


@pytest.mark.parametrize(
    "tree",
    [
        "(X (X (X the) (X cat)) (X (X sat) (X 0) (X *T*-1)) (X .))",
        "(NT (NT (T the) (T cat)) (NT (T sat) (T 0) (T *T*-1)) (T .))",
        "(S (NP (NN the) (NN cat)) (VP (NN sat) (NN 0) (NN a)) (NN .))",
        "(S (NP the cat) (VP sat 0 a) .)",
        "((the cat) (sat 0 a) .)",
        "( ( the cat ) ( sat 0 a ) . )",
    ],
)
def test_predicted_trees_without_tags(read, tree):
    (sentence,) = read(tree).sentences
    assert sentence.is_word == (True, True, True, True, True, False)
    assert [bracket[:2] for bracket in sentence.brackets] == [(0, 6), (0, 2), (2, 5)]
    assert sentence.tags == ()


def test_a_first_word_is_not_taken_for_a_label_nor_a_small_label_for_a_word(read):
    assert read("(The (cat (sat down)))").sentences[0].words == ("The", "cat", "sat", "down")
    assert read("(sentence (sn (da el) (nc gato)) (vm come))").sentences[0].words == (
        "el",
        "gato",
        "come",
    )


def test_traces_go_from_penn_files_without_tags(read):
    tree = "( (S (NP-SBJ-1 The cat) (VP was (VP seen (NP *-1))) .))"
    assert read(tree).sentences[0].words == ("The", "cat", "was", "seen")


def test_a_stray_untagged_word_is_reported(read):
    tagged = "(S (NP (DT The) (NN cat)) (VP (VBD sat)))\n"
    with pytest.warns(SyntaxlensWarning, match="line 5: 2 words have no tag"):
        read(tagged * 4 + "(S (NP New York) (VBZ sleeps))")


PLAIN = "(S (NP (DT The) (NN cat)) (VP (VBD saw) (NP (DT a) (NN dog))) (. .))"


@pytest.mark.parametrize(
    "text",
    [
        *(PLAIN.replace("NP", label) for label in ("NP*SUB", "NP_SBJ", "NP^S", "NP[+wh]", "NP_1")),
        PLAIN.replace("NP", "NP[cat/NN]"),
        *(f"({wrapper} {PLAIN})" for wrapper in ("S1", "START", "Sentence")),
        *(f"{before}{PLAIN}" for before in ("7\t", "s7 ", "news/a\t")),
        *(PLAIN.replace("(VP", f"(VP {trace}") for trace in ("(*T1*-OA -)", "(NP (NONE *))")),
        f"( (META (ID-CORPUS a.1) (URL https://example.org) (COMMENT )) (S0 {PLAIN}))",
        re.sub(r"(\w+)\)", r"\1 (lemma \1))", PLAIN),
        re.sub(r"(\w+)\)", r"\1 (stem \1))", PLAIN),
        re.sub(r"([\w.]+)\)", r"(\1))", PLAIN),
    ],
)
def test_other_notations_give_the_same_tree(read, text):
    (sentence,) = read(text).sentences
    assert sentence.tokens == ("The", "cat", "saw", "a", "dog", ".")
    assert sentence.brackets == ((0, 6, "S"), (0, 2, "NP"), (2, 5, "VP"), (3, 5, "NP"))


@pytest.mark.parametrize(("left", "right"), [("*LRB*", "*RRB*"), (r"\(", r"\)")])
def test_other_escapes_for_brackets(read, left, right):
    (sentence,) = read(f"(S (NN Tax) (-LRB- {left}) (NN VAT) (-RRB- {right}) (VBD rose))").sentences
    assert (sentence.tokens[1::2], sentence.words) == (("(", ")"), ("Tax", "VAT", "rose"))


def test_a_leaf_may_hold_spaces(read):
    (sentence,) = read(PLAIN.replace("dog", "hot dog")).sentences
    assert sentence.words == ("The", "cat", "saw", "a", "hot dog")
    assert sentence.brackets == read(PLAIN).sentences[0].brackets


def test_labels_are_known_above_tags_in_lower_case(read):
    tree = "(S (NP (nc coffee mug) (d that)) (VP (v broke) (adv right away)))"
    words = read(tree, conventions={"spaces": "yes"}).sentences[0].words
    assert words == ("coffee mug", "that", "broke", "right away")


def test_discontinuous_trees_are_refused(read):
    with pytest.raises(SyntaxlensError, match=r"line 1: .*discontinuous.*'2=up'"):
        read("(S (VP (VB 0=Pick) (RP 2=up)) (PRP 1=it))", conventions={"word": "=(.+)"})
