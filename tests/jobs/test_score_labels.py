"""`score` on labelled trees, against the official UD script and a scorer after EVALB."""

import io
import re
from itertools import accumulate
from random import Random

import pytest
from nltk import Tree
from udtools import udeval

import syntaxlens as sl
from syntaxlens.corpora.treebanks.reader import BUILT_IN


@pytest.fixture
def files(tmp_path):
    def write(gold, predicted):
        (tmp_path / "gold").write_text(gold, encoding="utf-8")
        (tmp_path / "predicted").write_text(predicted, encoding="utf-8")
        return tmp_path / "gold", tmp_path / "predicted"

    return write


def official(gold, predicted):
    loaded = (udeval.load_conllu(io.StringIO(text), "", {}) for text in (gold, predicted))
    scores = udeval.evaluate(*loaded)
    return {name.lower(): 100 * scores[name].f1 for name in ("UAS", "LAS", "Words")}


def assert_official(found, gold, predicted):
    expected = official(gold, predicted)
    assert found.get("token_f1", 100) == pytest.approx(expected.pop("words"), abs=1e-3)
    assert found["conll18"] == pytest.approx(expected, abs=1e-3)


def conllu(*sentences):
    """A word is form/governor/relation, and a multiword token is ids/form."""
    lines = []
    for sentence in sentences:
        number = 0
        for form, *rest in (token.split("/") for token in sentence.split()):
            if len(rest) == 1:
                lines.append("\t".join([form, *rest, *"________"]))
            else:
                number += 1
                tag = "PUNCT" if rest[1] == "punct" else "NOUN"
                lines.append("\t".join([str(number), form, "_", tag, "_", "_", *rest, "_", "_"]))
        lines.append("")
    return "\n".join(lines) + "\n"


def random_conllu(text, random):
    """The text in random sentences, tokens and multiword tokens, with similar trees."""
    sentences = []
    while text:
        parts, words = [], 0
        for _ in range(random.randint(1, 8)):
            size = random.choice([1, 1, 1, 2, 3])
            token, text = text[:size], text[size:]
            forms = [token] if token else []
            if token and random.random() < 0.25:
                forms = random.choices(["a", "b", "A", "ab"], k=random.randint(2, 3))
                parts.append(f"{words + 1}-{words + len(forms)}/{token}")
            for form in forms:
                governor = words if random.random() < 0.8 else min(words, 1)
                parts.append(f"{form}/{governor}/{random.choice(['obj', 'obl', 'obl:tmod'])}")
                words += 1
        sentences.append(" ".join(parts))
    return conllu(*sentences)


@pytest.mark.filterwarnings("ignore::syntaxlens.errors.SyntaxlensWarning")
@pytest.mark.parametrize("seed", range(3))
def test_conll18_is_the_official_score_however_the_text_is_cut(files, seed):
    random = Random(seed)
    text = "".join(random.choices("ab", k=1500))
    gold, predicted = random_conllu(text, random), random_conllu(text, random)
    paths = files(gold, predicted)
    found = sl.score(sl.read_treebank(paths[0], conventions={"odd_words": "warn"}), paths[1])
    assert found["skipped"] > 0
    assert 0 < found["conll18"]["las"] < found["conll18"]["uas"] < found["token_f1"] < 100
    assert_official(found, gold, predicted)


def test_conll18_is_the_official_score_on_german_from_raw_text(files, shared, tiny):
    blocks = (shared / "data/ud/UD_German-PUD/de_pud-ud-test.conllu").read_text().split("\n\n")
    gold = "\n\n".join(blocks[:80]) + "\n\n"
    text = " ".join(re.findall(r"^# text = (.*)", gold, re.MULTILINE))
    parsed = sl.parse(tiny, text, method="arcs", heads="0.0").to_conllu()
    predicted = parsed.replace("# directed = no\n", "").replace("\tdep\t", "\tdet\t")
    found = sl.score(*files(gold, predicted))
    assert found["token_f1"] < 100
    assert found["conll18"]["las"] > 0
    assert_official(found, gold, predicted)


GOLD = (
    "Sie/2/nsubj ging/0/root 3-4/zum zu/5/case dem/5/det Haus/2/obl:arg ./2/punct",
    "Ja/0/root !/1/punct",
    "Es/2/nsubj regnet/0/root",
)
OWN_TOKENS = (
    "Sie/2/obj ging/0/root zu/5/case dem/5/det Haus/2/obl ./5/punct",
    "Ja/2/dep !/0/root",
    GOLD[2],
)
RAW = (
    "Sie/2/nsubj ging/0/root zum/4/case Haus/2/obl:arg ./2/punct Ja/2/discourse !/6/punct",
    GOLD[2],
)


def test_gold_tokens_need_no_multiword_lines(files):
    paths = files(conllu(*GOLD), conllu(*OWN_TOKENS))
    found = sl.score(*paths)
    assert (found["uas"], found["las"], found["conll18"]) == (100, 80, {"uas": 70, "las": 60})
    assert "token_f1" not in found
    assert sl.score(*paths, subtypes=True)["las"] == 60
    assert sl.score(*paths, limit=1)["conll18"] == {"uas": 83.333, "las": 66.667}


def test_edges_over_other_tokens_in_a_worked_example(files, cli):
    paths = files(conllu(*GOLD), conllu(*RAW))
    found = sl.score(*paths)
    assert (found["uas"], found["las"], found["relation_recall"]["case"]) == (60, 60, 0)
    assert_official(found, conllu(*GOLD), conllu(*RAW))
    # Up to the first full stop: 4 right, of gold's 6 tokens and of 5 predicted ones.
    assert sl.score(*paths, limit=1)["conll18"]["las"] == 72.727
    assert "not gold's (token F1 84.21)" in cli("score", *paths).out


def test_conll18_is_not_given_without_every_token(files):
    found = sl.score(*files(conllu(*GOLD), conllu(OWN_TOKENS[0], OWN_TOKENS[2])))
    assert (found["las"], "conll18" in found) == (80, False)
    assert "CoNLL 2018 are not given" in found["notes"][0]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (["Es/2/nsubj schneit/0/root"], "line 9: the text differs at gold's gold:3: gold has 're"),
        ([], "the text ends at gold's gold:3"),
        ([GOLD[2], GOLD[2]], "line 12: the text differs"),
    ],
)
def test_another_text_is_refused(files, cli, last, message):
    assert message in cli("score", *files(conllu(*GOLD), conllu(RAW[0], *last))).error


@pytest.mark.parametrize("limit", [None, 2])
def test_trees_in_another_order_score_as_in_golds(files, limit):
    """The first and the last sentence have the same words, so only their ids tell them apart."""

    def with_ids(*sentences):
        return [f"# sent_id = s{at}\n{conllu(own)}" for at, own in enumerate(sentences)]

    turned, spoilt = "Es/0/root regnet/1/obj", GOLD[0].replace("5/det", "2/det")
    gold = "".join(with_ids(GOLD[2], GOLD[0], GOLD[1], turned))
    trees = with_ids(GOLD[2], spoilt, GOLD[1], turned)
    in_order = sl.score(*files(gold, "".join(trees)), limit=limit)
    with pytest.warns(sl.SyntaxlensWarning, match="another order than gold"):
        found = sl.score(*files(gold, "".join(trees[at] for at in (3, 2, 1, 0))), limit=limit)
    assert found | {"signature": ""} == in_order | {"signature": ""}
    if limit is None:
        assert_official(found, gold, "".join(trees))


def test_another_order_hides_no_missing_or_extra_tree(files, cli):
    gold = conllu(*GOLD)
    assert "gold's" in cli("score", *files(gold, conllu(GOLD[2], GOLD[1]))).error
    assert cli("score", *files(gold, conllu(GOLD[2], *GOLD))).error


def test_brackets_in_another_order_are_paired_by_their_words(files):
    gold = [f"(S (NP (DT The) (NN {noun})) (VP (VBD slept)) (. .))" for noun in ("cat", "dog")]
    trees = [tree.replace(" (. .)", "") for tree in reversed(gold)]
    with pytest.warns(sl.SyntaxlensWarning, match="another order than gold"):
        assert sl.score(*files("\n".join(gold), "\n".join(trees)))["labelled_f1"] == 100


def test_trees_without_labels_get_no_labelled_score(files, tiny):
    plain = re.sub(r"/(?!root|punct)[a-z:]+( |$)", r"/dep\1", OWN_TOKENS[0])
    for gold, predicted in [(GOLD[0], plain), (plain, GOLD[0])]:
        assert not {"las", "conll18"} & set(sl.score(*files(conllu(gold), conllu(predicted))))
    treebank = sl.read_treebank()
    assert "labelled_f1" not in sl.score(treebank, sl.parse(tiny, treebank, heads="0.0"))


def evalb_brackets(tree):
    """Its rules: no traces, no punctuation, no empty bracket, no function tag, and no wrapper."""
    deleted = {"-NONE-", ",", ":", ".", "``", "''", "-LRB-", "-RRB-", "HYPH"}
    before = list(accumulate((tag not in deleted for _, tag in tree.pos()), initial=0))
    leaves = tree.treepositions("leaves")
    brackets = []
    for place in tree.treepositions():
        node = tree[place]
        if isinstance(node, Tree) and node.height() > 2 and node.label():
            inside = [at for at, leaf in enumerate(leaves) if leaf[: len(place)] == place]
            start, end = before[inside[0]], before[inside[-1] + 1]
            brackets += [(re.split("[-=]", node.label())[0], start, end)] if start < end else []
    return brackets


def spoil(node, random):
    """Drop, double and rename some of the phrases below this one."""
    children = []
    for child in node:
        chance = random.random()
        if child.height() == 2:
            children.append(Tree("NP", [child]) if chance < 0.1 else child)
        elif chance < 0.15:
            children.extend(spoil(child, random))
        elif chance < 0.3:
            children.append(Tree(child.label(), [spoil(child, random)]))
        else:
            children.append(
                Tree("SBAR" if chance < 0.4 else child.label(), spoil(child, random)[:])
            )
    return Tree(node.label(), children)


def test_labelled_f1_is_evalbs(files):
    lines = BUILT_IN.read_text(encoding="utf-8").splitlines()
    gold, random = [Tree.fromstring(line) for line in lines if line.startswith("(")], Random(0)
    predicted = [Tree("", [spoil(tree[0], random)]) for tree in gold]
    right = wanted = given = 0
    for ours, theirs in zip(map(evalb_brackets, gold), map(evalb_brackets, predicted), strict=True):
        wanted, given = wanted + len(ours), given + len(theirs)
        for bracket in ours:
            if bracket in theirs:
                theirs.remove(bracket)
                right += 1
    paths = files(*("\n".join(map(str, trees)) for trees in (gold, predicted)))
    found = sl.score(*paths)
    expected = 200 * right / (wanted + given), 100 * right / given, 100 * right / wanted
    names = "labelled_f1", "labelled_precision", "labelled_recall"
    assert [found[name] for name in names] == pytest.approx(expected, abs=1e-3)
    interval = found["intervals"]["labelled_f1"]
    assert 60 < interval["low"] < found["labelled_f1"] < interval["high"] < 90

    # With one word in two pieces, every bracket is matched by its characters, to the same effect.
    paths[1].write_text(paths[1].read_text().replace("(DT the)", "(DT th) (DT e)", 1))
    recut = sl.score(*paths)
    assert recut["token_f1"] < 100
    assert [recut[name] for name in (*names, "intervals")] == [
        found[name] for name in (*names, "intervals")
    ]


def test_brackets_over_other_sentences_in_a_worked_example(files, cli):
    gold = """(S (NP (PRP We)) (VP (VBD did) (RB n't) (VP (VB go))) (. .)) (INTJ (UH Oh) (. !))
    (S (NP (NNS Cats)) (VP (VBP sleep)) (. .))"""
    predicted = """(S (NP (PRP We)) (VP (VBD didn't) (VP (VB go) (. .))))
    (S (INTJ (UH Oh) (. !)) (NP (NNS Cats)) (VP (VBP sleep)) (. .))"""
    paths = files(gold, predicted)
    found = sl.score(*paths)
    # Only the second S is wrong, and INTJ lies in a sentence that is skipped.
    assert (found["labelled_precision"], found["labelled_recall"]) == (85.714, 85.714)
    assert "sentence_f1" not in found
    assert sl.score(*paths, limit=1)["labelled_f1"] == 100
    assert "only labelled scores are given" in cli("score", *paths).out
    unlabelled = re.sub(r"\([^ ]+", "(X", predicted)
    assert "only if both sides have labels" in cli("score", *files(gold, unlabelled)).error


def test_a_wrapper_of_several_phrases_does_not_count(files):
    gold = "(ROOT (NP (DT The) (NN cat)) (VP (VBD sat)))"
    found = sl.score(*files(gold, gold.replace("VP", "ADJP")))
    assert (found["labelled_precision"], found["labelled_recall"]) == (50, 50)


def test_foreign_labels_are_pointed_out(files):
    gold = "(S (NP (DT The) (NN cat)) (VP (VBD sat)))"
    found = sl.score(*files(gold, "(IP (DP (DT The) (NN cat)) (VBD sat))"))
    assert found["labelled_f1"] == 0
    assert "Gold has none of these trees' labels" in found["notes"][0]


def test_phrases_that_are_taken_for_tags_are_pointed_out(files):
    gold = "(S (NP (DT the) (NN cat)) (VP (VBD saw) (NP (PRP it))))"
    found = sl.score(*files(gold, "(S (NP the cat) (VP saw (NP it)))"))
    assert found["labelled_recall"] == 75
    assert "misses 1 phrase of one word" in found["notes"][0]
    found = sl.score(*files(gold, "(S (NP the cat) (VP saw (NP (X it))))"))
    assert (found["labelled_recall"], found.get("notes")) == (100, None)


def test_an_interval_at_zero_has_no_sign(files, cli):
    gold, wrong = (conllu(*[f"a/2/{name} b/0/root"] * 20) for name in ("nsubj", "obj"))
    assert " 0.00 to 0.00" in cli("score", *files(gold, wrong)).out
