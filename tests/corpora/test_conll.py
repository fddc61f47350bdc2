import pytest

from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning

GOOD = """\
# sent_id = first
# a comment that is no pair
1-2|Don't|_|_|_|_|_|_|_|_
1|Do|do|AUX|VB|_|3|aux|_|_
2|n't|not|PART|RB|_|3|advmod|_|_
3|pay|pay|VERB|VB|_|0|root|_|_
3.1|pay|pay|VERB|VB|_|_|_|3:conj|_
4|#|#|SYM|#|_|5|nmod:poss|_|_
5|25 000|25 000|NUM|CD|_|3|obj|_|_
6|!|!|PUNCT|.|_|3|punct|_|_

""".replace("|", "\t")


@pytest.mark.parametrize(
    "text",
    [GOOD, GOOD.rstrip(), f"\n\n{GOOD}\n \n", GOOD.replace("\t", " \t").replace("\n", "\t\n")],
)
def test_conllu(read, text):
    treebank = read(text)
    (sentence,) = treebank.sentences
    assert (treebank.kind, sentence.id) == ("dependency", "first")
    assert sentence.words == ("Do", "n't", "pay", "#", "25 000")
    assert sentence.tags == ("AUX", "PART", "VERB", "SYM", "NUM", "PUNCT")
    assert sentence.governors == (2, 2, -1, 4, 2, 2)
    assert sentence.relations[3] == "nmod:poss"
    assert treebank.dropped == {"empty nodes": 1, "multiword ranges": 1}


@pytest.mark.parametrize(("separator", "end"), [("\t", " _ _\n"), ("\t", "\n"), (" ", " _ _\n")])
def test_conllx_has_its_own_tags_and_penn_escapes(read, separator, end):
    rows = ["1 -LRB- _ -LRB- -LRB- _ 2 P", r"2 1\/2 _ CD CD _ 0 ROOT", "3 % _ NN NN _ 2 NMOD"]
    treebank = read("".join(row + end for row in rows).replace(" ", separator))
    assert treebank.conventions["format"] == "conllx"
    assert treebank.sentences[0].tokens == ("(", "1/2", "%")
    assert treebank.sentences[0].is_word == (False, True, True)


def test_without_tags_punctuation_is_known_by_its_characters(read):
    text = "1\tHi\t_\t_\t_\t_\t0\t_\t_\t_\n2\t!\t_\t_\t_\t_\t1\t_\t_\t_\n"
    assert read(text).sentences[0].is_word == (True, False)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("0\troot", "5\troot", 6, r"cycle \(through ID 3, 5\)"),
        ("3\taux", "1\taux", 4, "cycle"),
        ("3\tobj", "7\tobj", 9, "HEAD is 7, but the sentence has 6 tokens"),
        ("3\tobj", "-1\tobj", 9, "not a token's number"),
        ("3\tobj", "_\tobj", 9, "has no tree"),
        ("\tNUM", "", 9, "9 columns"),
        ("5\t25", "9\t25", 9, "where 5 is due"),
        ("6\t!", "1\t!", 10, "empty line between sentences"),
        ("6\t!", "6\t", 10, "FORM"),
    ],
)
def test_a_fault_is_named_with_its_line_and_can_be_skipped(read, old, new, line, cause):
    text = GOOD.replace(old, new) + GOOD
    with pytest.raises(SyntaxlensError, match=f"line {line}: .*{cause}"):
        read(text)
    with pytest.warns(SyntaxlensWarning, match="1 faulty tree"):
        assert len(read(text, skip_bad=True)) == 1


def test_a_corpus_shipped_without_its_text_is_reported(read):
    text = "".join(f"{n}\t_\t_\tNOUN\t_\t_\t{n - 1}\tdep\t_\t_\n" for n in (1, 2, 3))
    with pytest.warns(SyntaxlensWarning, match="every word is '_'"):
        read(text)


def rows(*tokens):
    lines = (
        f"{at}\t{form}\t_\t{tag}\t_\t_\t{head}\tdep\t_\t_"
        for at, (form, tag, head) in enumerate(tokens, 1)
    )
    return "\n".join(lines)


@pytest.mark.parametrize(("form", "tag"), [(" ", "X"), ("\xa0", "X"), ("\\n", "SPACE")])
def test_white_space_is_no_token_and_hands_on_its_dependents(read, form, tag):
    treebank = read(rows(("Old", "ADJ", 2), (form, tag, 3), ("cats", "NOUN", 0)))
    (sentence,) = treebank.sentences
    assert (sentence.tokens, sentence.governors) == (("Old", "cats"), (1, -1))
    assert treebank.dropped == {"white space tokens": 1}


def test_penn_escapes_under_universal_tags(read):
    text = rows(("-LRB-", "PUNCT", 3), ("1\\/2", "NUM", 3), ("cup", "NOUN", 0), ("''", "PUNCT", 3))
    assert read(text).sentences[0].tokens == ("(", "1/2", "cup", '"')


def test_declared_columns_are_obeyed(read):
    text = "# global.columns = ID HEAD FORM UPOS\n1\t2\tWe\tPRON\n2\t0\tran\tVERB\n3\t2\t.\tPUNCT"
    (sentence,) = read(text).sentences
    assert (sentence.words, sentence.governors) == (("We", "ran"), (1, -1, 1))
    with pytest.raises(SyntaxlensError, match=r"line 1: global\.columns names no HEAD"):
        read("# global.columns = ID FORM\n1\tWe")
