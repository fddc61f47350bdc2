import json
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from brute_force import binary_trees
from planted import KINDS, PLANTED, main_score, planted, random_tree

import syntaxlens as sl
from syntaxlens.methods.decoders.eisner import projective_tree
from syntaxlens.methods.decoders.spans import largest_sum
from syntaxlens.recipes.strategies import self_trained
from syntaxlens.recipes.strategies.label_free import forward_selection
from syntaxlens.recipes.unsupervised.agreement import shared_edges, shared_spans
from syntaxlens.recipes.unsupervised.student import binary_span_probabilities
from syntaxlens.trees import ROOT, Bracket, Sentence, Treebank

STORED = Path(__file__).parents[1] / "fixtures/unsupervised"
STRATEGIES = {"label-free": {}, "self-trained": {"signal": "attention"}}

doubts = pytest.mark.filterwarnings("ignore:.*(hardly agree|hardly tells|few to train|or a chain)")


def beyond_chance(has, places):
    """has: a set of (start, length) for each tree. places: every start, by length."""
    products = np.zeros((len(has), len(has)))
    for length, starts in places.items():
        marks = np.array([[(start, length) in own for start in starts] for own in has], float)
        marks -= marks.mean(1, keepdims=True)
        products += marks @ marks.T
    return products


@pytest.mark.parametrize("words", [2, 3, 4, 9])
def test_shared_spans_and_edges_are_the_products_of_centred_vectors(words):
    scores = np.random.default_rng(words).random((1, 5, words, words), np.float32)
    trees = largest_sum(scores, np.array([words]))[0]
    has = [{(start, end - start) for start, end in own.tolist()} for own in trees]
    inner = {width: range(1, words - width) for width in range(2, words - 1)}
    assert shared_spans(trees) == pytest.approx(beyond_chance(has, inner))

    trees = projective_tree(scores, np.array([words]))[0]
    has = [{(min(a, b), abs(a - b)) for a, b in own.tolist()} for own in trees]
    short = {length: range(words - length) for length in range(1, min(4, words))}
    assert shared_edges(trees) == pytest.approx(beyond_chance(has, short))


@pytest.mark.parametrize("scale", [1, 100])
def test_a_spans_probability_is_its_share_of_all_binary_trees(scale):
    scores = scale * np.random.default_rng(0).normal(size=(6, 6)).astype(np.float32)
    cells = ([(start, end - 1) for start, end in tree] for tree in binary_trees(0, 6))
    trees = [tuple(np.transpose(own)) for own in cells]
    totals = np.array([scores[tree].sum(dtype=float) for tree in trees])
    expected = np.zeros((6, 6))
    for tree, weight in zip(trees, np.exp(totals - totals.max()), strict=True):
        expected[tree] += weight
    assert np.triu(binary_span_probabilities(scores), 1) == pytest.approx(
        expected / expected[0, 5], abs=1e-5
    )


def test_forward_selection_adds_the_feature_that_lowers_the_error_most():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(40, 6)) @ rng.normal(size=(6, 6))
    features = np.column_stack([features, np.zeros(40)])
    target, chosen = rng.normal(size=40), []

    def error(columns):
        weights = np.linalg.lstsq(features[:, columns], target)[0]
        return np.square(features[:, columns] @ weights - target).sum()

    for _ in range(3):
        chosen.append(min(range(7), key=lambda column: error([*chosen, column])))
    weights = forward_selection(features.T @ features, features.T @ target, 3)
    assert set(np.flatnonzero(weights)) == set(chosen)
    assert np.square(features @ weights - target).sum() == pytest.approx(error(chosen))
    assert np.count_nonzero(forward_selection(features.T @ features, features.T @ target, 9)) == 6


@cache
def fitted(kind, strategy):
    return sl.fit(*planted(kind, 0), strategy=strategy, **STRATEGIES[strategy])


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    monkeypatch.setattr(self_trained, "ROUNDS", 2)
    monkeypatch.setattr(self_trained, "MOST_EPOCHS_IN_A_ROUND", 3)


@doubts
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_replacing_the_gold_trees_changes_no_recipe(kind, strategy):
    matrices, treebank = planted(kind, 0)
    others = []
    for item in treebank.sentences:
        n = len(item.tokens)
        brackets = tuple(Bracket(start, n, "VP") for start in range(n - 1))
        chain = (ROOT, *range(n - 1))
        others.append(replace(item, brackets=brackets, governors=chain, tags=("NN",) * n))
    replaced = replace(treebank, sentences=tuple(others))
    assert replaced.digest != treebank.digest
    recipe = sl.fit(matrices, replaced, strategy=strategy, **STRATEGIES[strategy])
    assert recipe.to_dict() == fitted(kind, strategy).to_dict()  # a network's checksum too


@doubts
@pytest.mark.parametrize("kind", KINDS)
def test_plain_text_gives_the_heads_that_its_treebank_gives(kind):
    matrices, treebank = planted(kind, 0)
    text, dependencies = [item.tokens for item in treebank.sentences], kind == "dependency"
    recipe = sl.fit(matrices, text=text, strategy="label-free", dependencies=dependencies)
    assert recipe.to_dict()["heads"] == fitted(kind, "label-free").to_dict()["heads"]


@doubts
@pytest.mark.parametrize("kind", KINDS)
def test_a_student_learns_from_the_planted_heads_and_carries_over(kind, tmp_path):
    fitted(kind, "self-trained").save(tmp_path / "own.json")
    recipe = sl.load_recipe(tmp_path / "own.json")
    assert set(PLANTED) <= set(recipe.to_dict()["taught_by"])
    scan = sl.scan(*planted(kind, 1), recipe=recipe)
    assert main_score(scan) > scan.baselines["random"][scan.to_dict()["metric"]] + 25
    assert scan.best["supervision"] == "none"
    assert not {"labelled_f1", "las"} & set(scan.best)


def attention(tokens, logits):
    """logits: [heads, words, words], of one layer."""
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return sl.Attention((weights / weights.sum(-1, keepdims=True))[None], tokens)


def by_position(rng, heads, words):
    """Heads that all look at the words just before, each with a little noise of its own."""
    offsets = np.arange(words) - np.arange(words)[:, None]
    return np.where(offsets < 0, offsets, -9.0) + rng.normal(0, 0.05, (heads, words, words))


def within_phrases(rng, heads, item, side):
    """Heads that look within their phrases. side: -1 for those that look back, 1 for ahead."""
    words = len(item.tokens)
    signal = np.zeros((words, words))
    for start, end, _ in item.brackets:
        signal[start:end, start:end] += 1 / (end - start)
    lean = side * np.sign(np.arange(words) - np.arange(words)[:, None])
    return np.log(signal) + 0.3 * lean + rng.normal(0, 0.1, (heads, words, words))


def made_up(heads_of, opens="", closes=""):
    """Matrices and their treebank. opens, closes: a word for every sentence's start, or end."""
    rng, sentences = np.random.default_rng(0), []
    for item in (random_tree(rng, number) for number in range(60)):
        first, *inner, last = item.tokens
        sentences.append(replace(item, tokens=(opens or first, *inner, closes or last)))
    matrices = [attention(item.tokens, heads_of(rng, item)) for item in sentences]
    return matrices, Treebank("made up", "constituency", tuple(sentences))


def chosen_for_cohesion(data):
    recipe = sl.fit(*data, strategy="label-free").to_dict()
    column = recipe["features"].index("sharp cohesion")
    return {head for head, weights in recipe["heads"].items() if weights[column]}


def test_a_majority_of_heads_that_show_only_position_does_not_win():
    def heads_of(rng, item):
        knowing = within_phrases(rng, 2, item, -1)
        return np.concatenate([knowing, by_position(rng, 10, len(item.tokens))])

    assert chosen_for_cohesion(made_up(heads_of)) == {"0.0", "0.1"}


def test_between_equal_sides_the_texts_word_order_decides_or_fit_warns():
    def heads_of(rng, item):
        return np.concatenate([within_phrases(rng, 2, item, side) for side in (-1, 1)])

    assert chosen_for_cohesion(made_up(heads_of, opens="the")) == {"0.0", "0.1"}
    assert chosen_for_cohesion(made_up(heads_of, closes="desu")) == {"0.2", "0.3"}
    with pytest.warns(sl.SyntaxlensWarning, match="branch to the left or to the right"):
        chosen_for_cohesion(made_up(heads_of))


@doubts
def test_heads_that_show_only_position_are_doubted_when_fitted_and_when_used(tmp_path):
    data = made_up(lambda rng, item: by_position(rng, 6, len(item.tokens)))
    with pytest.warns(sl.SyntaxlensWarning, match="hardly agree beyond position"):
        sl.fit(*data, strategy="label-free").save(tmp_path / "own.json")
    with pytest.warns(sl.SyntaxlensWarning, match="hardly agree beyond position"):
        sl.parse(data[0][0], recipe=tmp_path / "own.json")


@doubts
def test_heads_that_agree_only_on_which_words_draw_attention_are_doubted():
    """As an untrained model's do, where a word draws more the more pieces it has."""

    def to_long_words(rng, item):
        words = len(item.tokens)
        return rng.normal(0, 1, words) + rng.normal(0, 0.05, (4, words, words))

    with pytest.warns(sl.SyntaxlensWarning, match="hardly agree beyond position"):
        sl.fit(*made_up(to_long_words), strategy="label-free", dependencies=True)


@doubts
def test_heads_that_agree_on_where_a_chain_breaks_are_doubted_in_a_scans_result():
    """As BERT's heads that attend to the next word do."""

    def to_next(rng, item):
        words = len(item.tokens)
        return np.eye(words, k=1) * rng.choice([2, 9, 9], words) + rng.normal(
            0, 0.1, (4, words, words)
        )

    data = made_up(to_next)
    with pytest.warns(sl.SyntaxlensWarning, match="was fitted on"):
        scan = sl.scan(*data, recipe=sl.fit(*data, strategy="label-free"))
    assert "hardly agree beyond position" in json.dumps(scan.to_dict())


@doubts
def test_chance_agreement_in_a_short_text_is_doubted():
    rng, text = np.random.default_rng(0), [(f"w{at}", *"abcd") for at in range(12)]
    matrices = [attention(tokens, rng.normal(size=(100, 5, 5))) for tokens in text]
    with pytest.warns(sl.SyntaxlensWarning, match="hardly agree beyond position"):
        sl.fit(matrices, text=text, strategy="label-free")


def test_heads_that_agree_on_a_star_are_doubted_too():
    def to_first(rng, item):
        logits = rng.normal(0, 0.05, (2, len(item.tokens), len(item.tokens)))
        logits[..., 0] += 9
        return logits

    with pytest.warns(sl.SyntaxlensWarning) as caught:
        sl.fit(*made_up(to_first), strategy="label-free", dependencies=True)
    assert any("a star or a chain" in str(item.message) for item in caught)


@doubts
def test_heads_that_never_look_ahead_give_dependencies_too():
    """As in a causal model: a governor looks back at its earlier dependents."""
    rng = np.random.default_rng(0)
    matrices, sentences = [], []
    for number in range(40):
        words = int(rng.integers(6, 12))
        ends = sorted({*rng.integers(1, words, 3).tolist(), words - 1})
        governors = [next((end for end in ends if end > at), ROOT) for at in range(words)]
        logits = rng.normal(0, 0.3, (3, words, words)) + 4 * np.eye(words)
        logits[:2, governors[:-1], range(words - 1)] += 4
        tokens = tuple(f"w{number}x{at}" for at in range(words))
        sentences.append(Sentence(str(number), tokens, (True,) * words, governors=tuple(governors)))
        matrices.append(attention(tokens, np.where(np.tri(words), logits, -np.inf)))
    data = matrices, Treebank("causal", "dependency", tuple(sentences))
    with pytest.warns(sl.SyntaxlensWarning, match="was fitted on"):
        scan = sl.scan(*data, recipe=sl.fit(*data, strategy="label-free"))
    assert scan.best["uuas"] > 80


@doubts
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_first_release_is_told_to_upgrade_for_what_it_cannot_read(strategy):
    versions = [fitted(kind, strategy).to_dict()["version"] for kind in KINDS]
    assert versions == ([2, 1] if strategy == "label-free" else [2, 2])


@pytest.fixture
def plain(tmp_path):
    nouns = ("cat", "dog", "old man", "bird", "child", "horse")
    lines = (f"The {one} saw, I think, a {other}." for one, other in combinations(nouns, 2))
    (tmp_path / "plain.txt").write_text("\n".join(lines))
    return tmp_path / "plain.txt"


@pytest.mark.parametrize(
    ("flags", "kind", "signal"),
    [
        (["--punctuation", "drop"], "constituency", "hidden"),
        (["--dependencies", "--signal", "both", "--layers", "1"], "dependency", "both"),
    ],
)
def test_self_trained_from_plain_text_to_parse(cli, tiny_name, plain, flags, kind, signal):
    out = plain.with_name("own.json")
    done = cli("fit", tiny_name, plain, "--strategy", "self-trained", "--out", out, *flags)
    assert "few to train a network on" in " ".join(done.err.split())
    recipe = json.loads(out.read_text())
    assert (recipe["kind"], recipe["supervision"]) == (kind, "none")
    assert recipe["punctuation"] == ("drop" if "drop" in flags else "context")
    assert bool(recipe["network"]["attention_layers"]) == (signal == "both")
    if "--layers" in flags:
        assert recipe["network"]["hidden_layers"] == recipe["network"]["attention_layers"] == [1]
        assert {head[0] for head in recipe["taught_by"]} == {"1"}

    parse = "parse", tiny_name, "--recipe", out, "--text", "Yes. A dog, I think, saw the cat."
    assert cli(*parse).out.count("think") >= 1
    assert "label" in cli(*parse, "--labels").error
    parser = "fit", tiny_name, "--strategy", "parser", "--out", plain.with_name("parser.json")
    if kind == "constituency":
        assert "no parser to start from" in cli(*parser, "--from", out).error
    other = "context" if recipe["punctuation"] == "drop" else "drop"
    out.write_text(json.dumps(recipe | {"punctuation": other}))
    assert "do not match" in cli(*parse).error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--each-layer"], "has no --each-layer"),
        (["--folds", "5"], "has no --folds"),
        (["--layers", "2"], "no attention in layer 2"),
    ],
)
def test_what_cannot_apply_to_self_trained_is_refused(cli, tiny_name, plain, flags, message):
    arguments = "fit", tiny_name, plain, "--out", plain.with_name("own.json"), *flags
    assert message in cli(*arguments, "--strategy", "self-trained").error


@doubts
@pytest.mark.parametrize("name", ["released-spans", "released-edges", "sharp", "student"])
def test_stored_recipes_open_whole_and_give_the_trees_that_they_gave(tiny, name):
    stored = json.loads((STORED / "trees.json").read_text())
    recipe = sl.load_recipe(STORED / f"{name}.json")
    assert recipe.to_dict() == json.loads((STORED / f"{name}.json").read_text())
    trees = sl.parse(tiny, stored["text"], recipe=recipe)
    if recipe.kind == "constituency":
        assert trees.to_brackets() == stored[name]
    else:
        rows = [line.split("\t") for line in trees.to_conllu().splitlines() if "\t" in line]
        assert " ".join(row[6] for row in rows) == stored[name]
