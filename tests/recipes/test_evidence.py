"""Cohesion and every feature of the probes, against their definitions written as plain loops."""

import math
from itertools import combinations

import numpy as np
import pytest
import torch

from syntaxlens.methods.cohesion import cohesion_scores, end_to_end
from syntaxlens.methods.matrices import Layout, Matrices
from syntaxlens.models.source import Pieces
from syntaxlens.recipes.evidence import Candidates, Evidence, Surroundings
from syntaxlens.recipes.features import PROBES

CPU = torch.device("cpu")
# Two sentences of ten pieces, with special tokens, words of several pieces and punctuation.
OWNERS = [[-1, 0, 0, 1, 2, 3, 4, 5, 6, -1], [-1, 0, 1, 1, 1, 2, 3, 3, 4, -1]]
NODES = [[0, 2, 3, 5, 6], [1, 2, 3]]
PIECES = np.random.default_rng(0).dirichlet(np.ones(10), (2, 2, 10)).astype(np.float32)
HEADS = Matrices(torch.from_numpy(PIECES), Layout.of(OWNERS, NODES, CPU))


def surroundings(owners, nodes):
    group = [Pieces(None, [], *sentence) for sentence in zip(owners, nodes, strict=True)]
    return Surroundings.of(group, CPU)


def paid(sentence, head, payer, receiver):
    """Between tokens; -1 is the special token before them, and one past the last that after."""
    owners = np.array([*OWNERS[sentence][:-1], max(OWNERS[sentence]) + 1])
    return PIECES[sentence, head][owners == payer][:, owners == receiver].sum(1).mean()


def cohesion(sentence, head, first, last):
    words = NODES[sentence]

    def own_share(span):
        def received(word, payers):
            return sum(paid(sentence, head, payer, word) for payer in payers)

        return np.mean([received(word, span) / received(word, words) for word in span])

    width = last - first + 1
    shares = [own_share(words[at : at + width]) for at in range(len(words) - width + 1)]
    return shares[first] - np.mean(shares)


def of_word(name, sentence, head, word):
    words, end = NODES[sentence], max(OWNERS[sentence]) + 1
    direction, whom = name.split()
    others = {
        "itself": [word],
        "previous": [word - 1],
        "next": [word + 1],
        "special": [-1, end],
        "earlier": [other for other in words if other < word],
        "later": [other for other in words if other > word],
        "others": [other for other in words if other != word],
    }[whom]
    links = [(word, other) if direction == "to" else (other, word) for other in others]
    return math.sqrt(sum(paid(sentence, head, *link) for link in links))


def of_pair(name, sentence, head, first, last):
    if name == "cohesion":
        return cohesion(sentence, head, first, last)
    ends = {"left": NODES[sentence][first], "right": NODES[sentence][last]}
    places = {
        f"{end}{mark}": token + step
        for end, token in ends.items()
        for mark, step in (("-1", -1), ("", 0), ("+1", 1))
    }
    payer, _, receiver = name.partition(" to ")
    if receiver in places:
        return math.sqrt(paid(sentence, head, places[payer], places[receiver]))
    end, rest = name.split(" ", 1)
    return of_word(rest, sentence, head, ends[end])


def between_ends(sentence, head, first, last):
    words = NODES[sentence]
    values = [
        (math.sqrt(paid(sentence, head, a, b)) + math.sqrt(paid(sentence, head, b, a))) / 2
        for a, b in zip(words, words[last - first :], strict=False)
    ]
    return values[first] - np.mean(values)


@pytest.mark.parametrize(
    ("scores", "definition"), [(cohesion_scores, cohesion), (end_to_end, between_ends)]
)
def test_span_scores_follow_their_definition_and_are_zero_elsewhere(scores, definition):
    expected = np.zeros((2, 2, 5, 5))
    for sentence, head in np.ndindex(2, 2):
        for span in combinations(range(len(NODES[sentence])), 2):
            expected[sentence, head, *span] = definition(sentence, head, *span)
    np.testing.assert_allclose(scores(HEADS), expected, atol=1e-5)


@pytest.mark.parametrize("kind", PROBES)
def test_each_weight_applies_to_the_feature_that_names_it(kind):
    probe, around = PROBES[kind], surroundings(OWNERS, NODES)
    evidence = around.of_heads(HEADS, probe)
    cells = list(zip(*(axis.tolist() for axis in around.candidates.cells(probe)), strict=True))
    assert len(set(cells)) == (5 * 5 + 3 * 3 if probe.rooted else 10 + 3)
    for row, feature in enumerate(probe.features.of_heads):
        weights = torch.zeros(len(probe.features.of_heads), 2)
        weights[row, 1] = 1
        outcome, name = feature.split(": ")
        expected = []
        for sentence, i, j in cells:
            own = "root" if i == j else "left governs" if j < i else "right governs"
            if outcome not in ("span", own):
                expected.append(0)
            elif outcome == "root":
                expected.append(of_word(name, sentence, 1, NODES[sentence][i]))
            else:
                expected.append(of_pair(name, sentence, 1, min(i, j), max(i, j)))
        found = evidence.scores(weights, around.candidates, probe)
        np.testing.assert_allclose(found, expected, atol=1e-5, err_msg=feature)


def sentence_features(owners, first, last):
    probe, around = PROBES["constituency"], surroundings(owners, NODES[:1])
    row = list(combinations(range(5), 2)).index((first, last))
    values = around.of_sentence().pairs[row, :, 0].tolist()
    names = [name.removeprefix("span: ") for name in probe.features.of_sentence]
    return {name: round(value, 2) for name, value in zip(names, values, strict=True) if value}


def test_the_features_of_the_sentence():
    """The first sentence is `w , w w , w w`."""
    assert sentence_features(OWNERS[:1], 1, 2) == {
        "bias": 1, "distance 1": 1, "share of sentence": 0.4,
        "punctuation before": 1, "punctuation after": 1, "set off": 1,
    }  # fmt: skip
    assert sentence_features(OWNERS[:1], 2, 4) == {
        "bias": 1, "ends sentence": 1, "distance 2": 1, "log distance": 0.69,
        "share of sentence": 0.6,
        "punctuation within": 1, "odd punctuation within": 1, "open before": 1,
    }  # fmt: skip


def test_punctuation_that_the_model_did_not_see_is_no_feature():
    unseen = [[-1, *NODES[0], -1]]
    assert set(sentence_features(unseen, 1, 2)) == {"bias", "distance 1", "share of sentence"}


def test_a_words_governors_share_its_probability():
    probe, candidates = PROBES["dependency"], surroundings(OWNERS, NODES).candidates
    scores = 100 * torch.randn(34, generator=torch.Generator().manual_seed(0))
    chart = torch.full((2, 5, 5), -torch.inf)
    chart[candidates.cells(probe)] = scores
    expected = chart.log_softmax(-1)[candidates.cells(probe)]
    torch.testing.assert_close(candidates.log_probabilities(scores, probe), expected)


def test_a_probes_gradient_is_the_same_every_time():
    # Many pairs of few words, so that threads would add to the same word at once.
    random, probe, words, pairs = torch.Generator().manual_seed(0), PROBES["dependency"], 20, 50_000
    left, right = torch.randint(words, (2, pairs), generator=random)
    candidates = Candidates(torch.zeros(words, dtype=torch.int64), torch.arange(words), left, right)
    evidence = Evidence(*(torch.rand(rows, 1, 1, generator=random) for rows in (pairs, words)))
    weights = torch.rand(3 * len(probe.outcomes) + 1, 1, generator=random, requires_grad=True)
    shares = torch.rand(2 * pairs + words, generator=random)

    def gradient():
        scores = evidence.scores(weights, candidates, probe)
        loss = candidates.log_probabilities(scores, probe) @ shares
        return tuple(torch.autograd.grad(loss, weights)[0].flatten().tolist())

    assert len({gradient() for _ in range(20)}) == 1
