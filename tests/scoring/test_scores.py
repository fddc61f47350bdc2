import numpy as np
import pytest
from brute_force import binary_trees, spanning_trees
from scipy import stats

import syntaxlens as sl
from syntaxlens.scoring.bootstrap import paired_intervals
from syntaxlens.scoring.corpus import count_all, make_scorer
from syntaxlens.scoring.counts import Ratio
from syntaxlens.scoring.dependency import best_offsets
from syntaxlens.trees import Sentence

GOLD = """( (S (NP-SBJ (DT the) (JJ old) (NN cat)) (VP (VBD sat) (PP (IN on) (NP (PRP it)))) (. .)))
( (S (NP-SBJ (-NONE- *)) (VP (VB go) (NP (DT that) (NN way))) (. !)))
( (INTJ (UH oh) (. !)))
( (S (NP (PRP we)) (VP (VBD left))))
"""
PREDICTED = """(X (X (X the) (X old)) (X (X (X cat) (X sat)) (X (X on) (X it))))
(X (X go) (X (X that) (X way)))
(X (X we) (X left))
"""
DEPENDENCIES = Sentence(
    "1",
    ("the", "cat", ",", "sat", "down"),
    (True, True, False, True, True),
    governors=(1, 3, 3, -1, 3),
    relations=("det", "nsubj:pass", "punct", "root", "advmod"),
)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "gold.mrg").write_text(GOLD)
    (tmp_path / "predicted.txt").write_text(PREDICTED)
    return tmp_path / "gold.mrg", tmp_path / "predicted.txt"


def count_trees(scorer, sentences, trees, over_tokens=False):
    return count_all(scorer, sentences, [trees], over_tokens, baselines=False)[0]


def count_baselines(scorer, sentences):
    return count_all(scorer, sentences, [])[0]


def test_a_worked_example(files, cli):
    # 1 of 4 spans against 3; 1 of 1 against 2, as S over VP leaves the sentence; both empty.
    score = cli("score", *files, "--json").json
    assert (score["sentences"], score["words"], score["skipped"]) == (3, 11, 1)
    assert score["sentence_f1"] == pytest.approx(100 * (2 / 7 + 2 / 3 + 1) / 3, abs=1e-3)
    assert (score["corpus_f1"], score["precision"], score["recall"]) == (40, 40, 40)
    assert score["crossing"] == 40  # "cat sat" and "cat sat on it"
    assert score["label_recall"] == {"NP": 50, "VP": 50, "PP": 100, "S": 100}
    assert score["support"]["label_recall"] == {"NP": 2, "VP": 2, "PP": 1, "S": 3}
    strict = cli("score", *files, "--protocol", "strict", "--json").json
    assert strict["sentence_f1"] == pytest.approx(100 * (2 / 7 + 1 + 1) / 3, abs=1e-3)


def test_predictions_may_have_punctuation_and_the_short_sentences(files):
    gold, predicted = files
    expected = sl.score(gold, predicted)["sentence_f1"]
    first, second, third = PREDICTED.splitlines()
    predicted.write_text(f"(X {first} (X .))\n{second}\n(X (X oh) (X !))\n{third}\n")
    assert sl.score(gold, predicted)["sentence_f1"] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PREDICTED.replace("way", "road"), "line 2: the words of sentence 2"),
        (PREDICTED.replace("(X that) ", ""), "gold has 'that' where this has 'way'"),
        (PREDICTED.splitlines()[0], "use --limit 1"),
        (PREDICTED + "(X (X a) (X b))", "line 4: 1 more tree"),
        ("1\ta\t_\tX\t_\t_\t0\troot\t_\t_\n", "two of one kind"),
    ],
)
def test_other_sentences_are_refused(files, cli, text, message):
    files[1].write_text(text)
    assert message in cli("score", *files).error


def test_span_baselines_against_all_trees(files):
    sentence = sl.read_treebank(files[0]).sentences[0]
    scorer, trees = make_scorer([sentence], "spans"), binary_trees(0, 6)
    hits = count_trees(scorer, [sentence], [np.array([sorted(tree) for tree in trees])]).hits[0]
    chances = np.array([np.prod([1 / (b - a - 1) for a, b in tree]) for tree in trees])
    found = dict(
        zip(scorer.baseline_names, count_baselines(scorer, [sentence]).hits[0], strict=True)
    )
    assert found["random"] == pytest.approx(chances @ hits, abs=1e-5)
    assert found["oracle"].tolist() == hits[hits[:, 0].argmax()].tolist()
    balanced = frozenset({(0, 6), (0, 3), (1, 3), (3, 6), (4, 6)})
    assert found["balanced"].tolist() == hits[trees.index(balanced)].tolist()
    gold = [(0, 3), (3, 6), (4, 6)]
    assert hits[:, 1].tolist() == [
        sum(any(a < c < b < d or c < a < d < b for c, d in gold) for a, b in tree) for tree in trees
    ]


def test_edges_with_and_without_direction():
    edges = np.array([[(-1, 0), (0, 1), (4, 2), (3, 4), (0, 3)]])  # over tokens; one is right

    def score(form):
        scorer = make_scorer([DEPENDENCIES], form)
        return count_trees(scorer, [DEPENDENCIES], [edges], over_tokens=True).scores()[0].to_dict()

    assert score("undirected")["relation_recall"] == {"det": 100, "nsubj": 0, "advmod": 100}
    assert score("pointers")["relation_recall"] == {"det": 0, "nsubj": 0, "advmod": 100}
    assert (score("directed")["uuas"], score("directed")["uas"]) == (66.667, 33.333)
    offsets = best_offsets([DEPENDENCIES], subtypes=True, directed=True)
    assert {name: best.offset for name, best in offsets.items()} == {
        "det": 1,
        "nsubj:pass": 1,
        "advmod": -1,
    }


def test_the_random_dependency_baseline_is_the_mean_of_all_trees():
    scorer = make_scorer([DEPENDENCIES], "undirected")
    trees = np.array([sorted(tree) for tree in spanning_trees(4)])
    mean = count_trees(scorer, [DEPENDENCIES], [trees]).hits[0].mean(0)
    assert count_baselines(scorer, [DEPENDENCIES]).hits[0, 1] == pytest.approx(mean)


def test_the_bootstrap_agrees_with_scipy():
    before = np.random.default_rng(1).random(300)
    after = before + np.random.default_rng(2).normal(0.02, 0.1, 300)
    (found,) = paired_intervals(*(Ratio(side[:, None], np.ones(300)) for side in (after, before)))
    expected = stats.bootstrap([100 * (after - before)], np.mean, method="percentile", rng=0)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.12)
