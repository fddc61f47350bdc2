"""The safety net. Each case spoils sound trees; following the advice must give them back."""

import re
import shlex
import warnings

import pytest

import syntaxlens as sl
from syntaxlens import SyntaxlensError, SyntaxlensWarning

SOUND = [
    f"(S (NP (DT {article}) (NN {noun})) (VP (VBD {verb}) (NP (DT a) (JJ red) (NN {thing})))"
    " (, ,) (. .))"
    for article, noun in (("The", "cat"), ("That", "girl"), ("One", "crow"))
    for verb, thing in (("saw", "ball"), ("hid", "key"), ("found", "coin"), ("lost", "shoe"))
]
LEAF = re.compile(r"\((\S+) ([^\s()]+)\)")


def with_leaves(template, trees=SOUND):
    def spoil(tree):
        places = iter(range(100))
        return LEAF.sub(
            lambda leaf: template.format(
                tag=leaf[1], word=leaf[2], lemma=leaf[2].lower(), at=next(places)
            ),
            tree,
        )

    return "\n".join(map(spoil, trees))


def with_marks(comma, stop):
    return "\n".join(SOUND).replace("(, ,)", comma).replace("(. .)", stop)


def wrapped(template):
    return "\n".join(template.format(tree=tree, at=at) for at, tree in enumerate(SOUND))


def complaint(read, text):
    """The error's message, or the warning's."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", SyntaxlensWarning)
        with pytest.raises((SyntaxlensError, SyntaxlensWarning)) as caught:
            read(text)
    return str(caught.value)


def phrases(treebank):
    return [
        (item.words, [bracket for bracket in item.word_brackets() if bracket[1] - bracket[0] > 1])
        for item in treebank.sentences
    ]


@pytest.mark.parametrize(
    ("text", "example"),
    [
        (with_leaves("({tag} {word}={lemma})"), "The=the"),
        (with_leaves("({tag} {word}={lemma})", SOUND[:1]), "The=the"),
        (with_leaves("({tag} {word}/{tag})"), "The/DT"),
        (with_leaves("({tag} {tag}/{word})"), "DT/The"),
        (with_leaves("({tag} {word}_{tag})"), "The_DT"),
        (with_leaves("({tag} {word}|{lemma}|{tag})"), "The|the|DT"),
        (with_leaves("({tag} {word}{{{lemma}}})"), "The{the}"),
        (with_leaves("({tag} {{form={word}}}{{lemma={lemma}}})"), "{form=The}"),
        (with_leaves("({tag} {at}={word})"), "0=The"),
        (with_leaves("({tag} {word}_{at})"), "The_0"),
        (with_leaves("({tag} {word} {lemma})"), "The the"),
        (with_leaves("({tag} (FORM {word}) (GLOSS {lemma}))"), "GLOSS"),
        (with_marks("(yyCM yyCM)", "(yyDOT yyDOT)"), "yyDOT"),
        (with_marks("(comma comma)", "(period period)"), "period"),
        (with_marks("(COMMA COMMA)", "(. .)"), "COMMA"),
        (with_marks("(, ,)", "(Z end)"), "end"),
        ("\n".join(SOUND).replace("(. .)", "(PT -PERIOD-)", 6), "-PERIOD-"),
        (with_marks("(, ,)", "(. .) (EOS </s>)"), "</s>"),
        (wrapped("( (INFO (URL http://example.org/{at})) {tree} (ID a{at}))"), "http://example"),
        (wrapped("( {tree} (TRANS some other words))"), "TRANS"),
    ],
    ids=lambda value: value[:20],
)
def test_the_advice_restores_the_trees(read, text, example):
    message = complaint(read, text)
    assert "trees.txt, line 1: " in message
    assert example in message
    option = re.search(r"--convention ('[^']+'|[^\s;]+)", message)[1]
    name, _, value = shlex.split(option)[0].partition("=")
    restored = read(text, conventions={name: value})
    assert restored.caveat == ""
    assert phrases(restored) == phrases(read("\n".join(SOUND[: len(restored)])))


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        (with_leaves("({tag} {word}{at})"), "end in their position"),
        (with_leaves("({tag} {tag})"), "only their tags"),
        (with_leaves("({word} {tag})"), "only their tags"),
        (with_leaves("({tag} {at})"), "only numbers"),
        (with_marks("(POS &apos;s)", "(. .)"), "XML's escapes, such as '&apos;s'"),
        (re.sub(r"\([NV]P |(?<=\))\)(?=\)* )", "", "\n".join(SOUND)), "score near zero"),
    ],
    ids=lambda value: value[:20],
)
def test_signs_that_no_option_mends(read, text, sign):
    assert sign in complaint(read, text)


@pytest.mark.parametrize(
    ("heads", "sign"), [("0000", "every HEAD is 0"), ("0123", "every HEAD is the token before")]
)
def test_sentences_that_are_not_parsed(read, heads, sign):
    def sentences(heads):
        return "\n".join(
            f"{at}\t{word}\t_\tNOUN\t_\t_\t{head}\t_\t_\t_" + ("\n" if at == 4 else "")
            for name in "abcdefghijkl"
            for at, word, head in zip((1, 2, 3, 4), ("we", "saw", name, "go"), heads, strict=True)
        )

    assert f"in 12 sentences {sign}" in complaint(read, sentences(heads))
    assert read(sentences("2042")).caveat == ""


def test_the_pattern_reads_forms_and_morphemes(read):
    rows = "1\tcats/NNS\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\t1/2/CD\t_\tNUM\t_\t_\t0\troot\t_\t_"
    assert read(rows, conventions={"word": "(.+)/"}).sentences[0].words == ("cats", "1/2")
    tree = "(S (NP_SBJ 개/NNG + 가/JKS) (VP (AP 잘/MAG) (VP 먹/VV + 는다/EF)))"
    assert read(tree, conventions={"word": "(.+)/"}).sentences[0].words == ("개가", "잘", "먹는다")
    with pytest.raises(SyntaxlensError, match="no regular expression"):
        read(tree, conventions={"word": "(.+"})


def test_one_odd_file_among_sound_ones_is_named(tmp_path):
    (tmp_path / "a.mrg").write_text("\n".join(SOUND * 5))
    (tmp_path / "b.mrg").write_text(with_leaves("({tag} {word}={lemma})", SOUND[:5]))
    with pytest.raises(SyntaxlensError, match=r"b\.mrg, line 1: .*'The=the'"):
        sl.read_treebank(tmp_path)


@pytest.mark.parametrize(
    "template",
    [
        "(S (NP (N học_sinh) (A mới{at})) (VP (V đọc) (N sách_vở)) (. .))",
        "(S (NP (N 猫{at}) (P が)) (VP (NP (N 魚) (P を)) (V 食べ)) (AUX た))",
        "(S (NP (Det the) (N cat{at})) (VP (V saw) (NP (Det a) (N dog))))",
        "(S (NP (DT the) (NN cat{at})) (VP (VBD had) (NP (DT a) (NN period))))",
    ],
)
def test_ordinary_words_raise_no_doubt(read, template):
    assert read("\n".join(template.format(at=letter) for letter in "abcdefghijkl")).caveat == ""


@pytest.fixture
def odd(tmp_path):
    path = tmp_path / "odd.mrg"
    path.write_text(with_leaves("({tag} {word}=<b>)"))
    return path


def test_inspect_score_and_fit_stop_or_carry_the_warning(cli, odd, tiny_name, tmp_path):
    fit = ("fit", tiny_name, odd, "--out", tmp_path / "recipe.json")
    for command in (("inspect", odd), ("score", odd, odd), fit):
        assert "--convention odd_words=warn" in cli(*command).error
        outcome = cli(*command, "--convention", "odd_words=warn")
        assert "'The=<b>'" in outcome.err
        assert re.search("may be misread: .*'The=<b>'.*--convention 'word=", outcome.out)


def test_a_run_keeps_the_warning_and_an_older_one_gets_it(tiny, odd, tmp_path):
    with pytest.warns(SyntaxlensWarning):
        treebank = sl.read_treebank(odd, conventions={"odd_words": "warn"})
    unwarned = sl.Treebank("older", treebank.kind, treebank.sentences)
    for given in (treebank, unwarned):
        scan = sl.scan(tiny, given, layers=[0])
        with pytest.warns(SyntaxlensWarning, match="may be misread: .*'The=<b>'"):
            reopened = sl.load_run(scan._run.folder)
        assert "'The=<b>'" in reopened.to_dict()["treebank"]["caveat"]
    page = reopened._repr_html_()
    assert "may be misread" in page
    assert "The=<b>" not in page
