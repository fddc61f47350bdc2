import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntaxlens.corpora.text.sentences import read_sentences, sentence_from_tokens
from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning


def split(*lines, tokenized=False):
    return " | ".join(" ".join(s.tokens) for s in read_sentences(lines, tokenized=tokenized))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It rained. We left! Why?", "It rained . | We left ! | Why ?"),
        (
            "I can't, and she won’t; they'd've gone.",
            "I ca n't , and she wo n’t ; they 'd 've gone .",
        ),
        ("Ann's dogs' toys cannot go.", "Ann 's dogs ' toys can not go ."),
        ("Dr. J. A. Smith met Mrs. Lee at 3:30 p.m. today.", None),
        ("Prices rose in the U.S. The rest fell.", "Prices rose in the U.S. | The rest fell ."),
        ("The U.S. Senate read Fig. 2 of Lee et al. again.", None),
        ("I said no. Nobody came.", "I said no . | Nobody came ."),
        ("It cost $1,200.50 (-3.5% or .5).", "It cost $ 1,200.50 ( -3.5 % or .5 ) ."),
        ("See https://a.org/x?y=1. Ask a.b@c.com!", "See https://a.org/x?y=1 . | Ask a.b@c.com !"),
        ('"Why?" she asked. "Go." He went.', '" Why ? " she asked . | " Go . " | He went .'),
        (
            "(It was late.) A well-known C++ user left.",
            "( It was late . ) | A well-known C++ user left .",
        ),
        ("Well... I know. :)", "Well ... I know . : )"),
        ("1. Open the AT&T app.", None),
        ("Er kam am 3. Oktober, z. B. früh.", "Er kam am 3. Oktober , z. B. früh ."),
        ("Он ушёл. Она осталась.", "Он ушёл . | Она осталась ."),
        ("मैं जा रहा हूँ। वह आया।", "मैं जा रहा हूँ । | वह आया ।"),
        ("هل أنت هنا؟ نعم.", "هل أنت هنا ؟ | نعم ."),
        ("나는 간다. 너도 와.", "나는 간다 . | 너도 와 ."),
        (
            "It fell.[4] It rose.[5][6] Now?[a]",
            "It fell . [ 4 ] | It rose . [ 5 ] [ 6 ] | Now ? [ a ]",
        ),
        ('It "fell." [1, 2] So it is.', 'It " fell . " [ 1 , 2 ] | So it is .'),
        ("It fell.[citation needed] So?", "It fell . [ citation needed ] | So ?"),
        ("It fell.[4], [5] It rose.[6]So?", "It fell . [ 4 ] , [ 5 ] | It rose . [ 6 ] | So ?"),
        ("See Suppl. Fig. B now.", None),
        ("It fell. Cf. Smith on this.", "It fell . | Cf. Smith on this ."),
        ("It fell. [2] says so.", "It fell . | [ 2 ] says so ."),
        ("So say Lee et al.[3] We do not.", "So say Lee et al. [ 3 ] | We do not ."),
        ("It fell.1 It rose (a bit).2,3 So?", "It fell . 1 | It rose ( a bit ) . 2,3 | So ?"),
        ("It fell in 1932.² It rose.† So?", "It fell in 1932 . ² | It rose . † | So ?"),
        ("We use Python 3.11 And Fig.2 Left and v.2 Beta and file.1 here.", None),
        ("See Fig. [2] and Eq. (3) and so on.", "See Fig. [ 2 ] and Eq. ( 3 ) and so on ."),
        ("See Fig. S1 and Sec. IV and Ref. 4 and Tab. 2 now.", None),
        ("He said no. (3 did not.)", "He said no . | ( 3 did not . )"),
        ("I love 東京.", None),
        ("We flew to 東京 with 👩‍👩‍👧 today.", None),
    ],
)
def test_raw_text(text, expected):
    assert split(text) == (expected or text.removesuffix(".") + " .")


@pytest.mark.parametrize("tokenized", [False, True])
@pytest.mark.parametrize("quotes", [("``", "''"), ('"', '"')])
def test_penn_tokenised_text_gives_the_clean_text_s_tokens(tokenized, quotes):
    penn = r"{} I do n't know -LRB- it 's 1\/2 -RRB- . {}".format(*quotes)
    assert split(penn, tokenized=tokenized) == split("\"I don't know (it's 1/2).\"")


def test_a_tokenised_line_is_one_sentence_as_it_stands():
    (sentence,) = read_sentences(["Go. 我 \u200b\t25\xa0000 , Now"], tokenized=True)
    assert sentence.tokens == ("Go.", "我", "\u200b", "25\xa0000", ",", "Now")
    assert sentence.is_word == (True, True, True, True, False, True)


@pytest.mark.parametrize("tokenized", [False, True])
def test_lines_stay_in_step_and_none_is_read_ahead(tokenized):
    lines = iter(["no full stop", "", " ", "Hi", "unread"])
    sentences = read_sentences(lines, tokenized=tokenized)
    first = [next(sentences) for _ in range(4)]
    assert [(s.id, len(s.tokens)) for s in first] == [("1", 3), ("2", 0), ("3", 0), ("4", 1)]
    assert list(lines) == ["unread"]


def test_hard_wrapped_text_gets_a_warning():
    with pytest.warns(SyntaxlensWarning, match="line 2: .*join wrapped lines"):
        split("It was a bright morning in early spring when the first of the", "ships came in.")


def test_no_break_spaces_part_words_as_other_spaces_do():
    assert split("a\xa0b\xa0.", tokenized=True) == split("a\xa0b.") == "a b ."


def test_colour_codes_get_a_warning():
    with pytest.warns(SyntaxlensWarning, match="line 1: .*colour codes"):
        split("\x1b[32mThe\x1b[0m cat sat.")


def test_tagged_text_gets_a_warning():
    with pytest.warns(SyntaxlensWarning, match="line 2: .*carry tags"):
        split("Use TCP/IP and/or I/O here", "The/DT cat/NN sat/VBD ./.", tokenized=True)


@pytest.mark.parametrize(
    "text",
    [
        "A long English sentence comes first. 我爱你。",
        "我喜欢这本书。",
        "私はBERTが好きです。",
        "ฉันชอบหนังสือเล่มนี้",
    ],
)
def test_scripts_without_spaces_need_tokenising(text):
    with pytest.raises(SyntaxlensError, match=r"in\.txt, line 2: .*--tokenized"):
        list(read_sentences(["Fine.", text], tokenized=False, file="in.txt"))


@pytest.mark.parametrize("tokens", [["a", ""], ["a", 3]])
def test_a_token_must_be_text(tokens):
    with pytest.raises(SyntaxlensError, match="empty or no string"):
        sentence_from_tokens(tokens, "1")


@given(st.lists(st.sampled_from([*"aZ1 .,!?'\"()-@#/\u0301\u200d😀", "Dr", "n't", "www.", "The"])))
def test_splitting_loses_no_character(parts):
    text = "".join(parts).replace("''", "")
    expected = "".join(split(text, tokenized=True).split())
    assert "".join(split(text).replace("|", "").split()) == expected
