"""Each method and view against its definition and the enumeration of all trees."""

import numpy as np
import pytest
from brute_force import binary_trees, spanning_trees, top_down, word_matrix
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

import syntaxlens as sl
from syntaxlens.methods.decoders.spans import largest_sum, split_at_largest, split_by_product
from syntaxlens.methods.table import METHODS, method_options

pytestmark = pytest.mark.filterwarnings("ignore:.*star or a chain")


@st.composite
def cases(draw, context=True):
    """Attention [2 layers, 2 heads] over up to 6 words of 1 or 2 pieces, with context around."""
    sizes = draw(st.lists(st.integers(1, 2), min_size=2, max_size=6))
    owners = [word for word, size in enumerate(sizes) for _ in range(size)]
    owners = [-1, *owners, -1] if context else owners
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    weights = random.dirichlet(np.full(len(owners), 0.5), (2, 2, len(owners)))
    return sl.Attention(weights, [f"w{word}" for word in range(len(sizes))], owners=owners)


def parts(attention):
    return attention.weights[1, 0].astype(float), attention.owners, len(attention.tokens)


def spans(attention, method, heads="1.0", **options):
    return set(sl.parse(attention, method=method, heads=heads, **options)[0].spans)


def edges(attention, method, heads="1.0", **options):
    governors = sl.parse(attention, method=method, heads=heads, **options)[0].governors
    return {tuple(sorted(edge)) for edge in enumerate(governors) if -1 not in edge}


def heaviest(n, weights):
    return max(spanning_trees(n), key=lambda tree: sum(weights[edge] for edge in tree))


@given(cases(context=False), st.sampled_from([1.5, 0, -1.5]))
def test_distance(attention, bias):
    words = word_matrix(*parts(attention))
    distances = jensenshannon(words[:-1], words[1:], axis=1)
    slope = np.linspace(1, 0, len(distances))
    distances += abs(bias) * distances.mean() * (slope if bias > 0 else slope[::-1])
    expected = top_down(len(words), lambda _, at, __: distances[at - 1])
    assert spans(attention, "distance", bias=bias) == expected


@given(cases())
def test_hellinger_distance_with_averaged_columns(attention):
    roots = np.sqrt(word_matrix(*parts(attention), columns=np.mean))
    expected = top_down(len(roots), lambda _, at, __: np.linalg.norm(roots[at] - roots[at - 1]))
    assert spans(attention, "distance", bias=0, measure="hellinger", pooling="mean") == expected


@given(cases())
def test_split(attention):
    pieces, owners, n = parts(attention)

    def score(start, end):
        inside = [at for at, owner in enumerate(owners) if start <= owner < end]
        return pieces[np.ix_(inside, inside)].sum() / len(inside)

    assert spans(attention, "split") == top_down(n, lambda a, at, b: score(a, at) * score(at, b))


@given(cases())
def test_closure_of_two_heads_adds_their_scores(attention):
    _, owners, n = parts(attention)
    scores = np.zeros((n + 1, n + 1))
    for pieces in (attention.weights[0, 1], attention.weights[1, 0]):
        words = word_matrix(pieces.astype(float), owners, n)
        for width in range(2, n + 1):
            starts = np.arange(n - width + 1)
            inside = [slice(start, start + width) for start in starts]
            own = np.array([words[s, s].sum() / (words[:, s].sum() + 0.001) for s in inside])
            scores[starts, starts + width] += (own - own.mean()) / (own.std() + 0.01)
    best = max(sum(scores[span] for span in tree) for tree in binary_trees(0, n))
    found = spans(attention, "closure", heads="0.1,1.0")
    assert found in binary_trees(0, n)
    assert sum(scores[span] for span in found) == pytest.approx(best, abs=1e-4)


@given(cases())
def test_arcs_and_argmax(attention):
    words = word_matrix(*parts(attention))
    assert edges(attention, "arcs") == heaviest(len(words), words + words.T)
    np.fill_diagonal(words, -1)
    pointed = sl.parse(attention, method="argmax", heads="1.0")[0].governors
    assert list(pointed) == words.argmax(1).tolist()


@given(cases(), st.sampled_from(["layers", "rollout", "rollout of 0.1"]))
def test_coattention_on_each_view(attention, view):
    _, owners, n = parts(attention)
    weights, identity = attention.weights.astype(float), np.eye(len(owners))
    first, second = ((layer.mean(0) + identity) / 2 for layer in weights)
    matrix = {
        "layers": weights[1].mean(0),
        "rollout": second @ first,
        "rollout of 0.1": (weights[0, 1] + identity) / 2,
    }[view]
    columns = (matrix @ (np.array(owners)[:, None] == np.arange(n)))[np.array(owners) >= 0]
    name, _, heads = view.partition(" of ")
    found = edges(attention, "coattention", view=name, heads=heads or None)
    assert found == heaviest(n, columns.T @ columns)


@pytest.mark.parametrize(
    ("decode", "scores"),
    [
        (split_at_largest, np.ones((1, 1, 3))),
        (split_by_product, np.ones((1, 1, 4, 4), np.float32)),
        (largest_sum, np.ones((1, 1, 4, 4), np.float32)),
    ],
)
def test_ties_go_to_the_leftmost_split(decode, scores):
    assert decode(scores, np.array([4]))[0, 0].tolist() == [[0, 4], [1, 4], [2, 4], [0, 0]]


def test_methods_that_share_a_flag_share_its_option():
    """A flag has one type, default and help, whichever method it goes to."""
    for entry in METHODS.values():
        assert all(option == method_options()[option.name] for option in entry.options)
