import numpy as np
import pytest
import safetensors.numpy
import torch
from families import letter_tokenizer, random_network
from scipy.sparse.csgraph import minimum_spanning_tree

import syntaxlens as sl
from syntaxlens.models.source import Pieces, Source
from syntaxlens.recipes.strategies.structural import tree_distances
from syntaxlens.trees import ROOT, Identity, Sentence, Treebank

LONGEST, WIDTH = 10, 48


def random_trees(seed, count):
    """Any word may hang from any other, so position says nothing."""
    random, sentences = np.random.default_rng(seed), []
    for number in range(count):
        order = random.permutation(random.integers(5, LONGEST + 1)).tolist()
        governors = [ROOT] * len(order)
        for placed, word in enumerate(order[1:], 1):
            governors[word] = order[random.integers(placed)]
        tokens = tuple(f"w{seed}x{number}y{at}" for at in range(len(order)))
        words = (True,) * len(order)
        sentences.append(Sentence(f"{seed}{number:03}", tokens, words, governors=tuple(governors)))
    return Treebank("made up", "dependency", tuple(sentences))


class MadeUp(Source):
    """Three layers, of which the middle one encodes the tree, among louder noise.

    Each edge is a step along an axis of its own, so squared distance is distance in the tree.
    wild: like a causal model, it has some huge dimensions, and rare words of a huge size.
    """

    name, layers, heads, width, device = "made up", 3, 1, WIDTH, torch.device("cpu")
    attention_layers = state_layers = (0, 1, 2)

    def __init__(self, wild):
        self.wild = wild
        self.rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH)))[0]

    def identity(self):
        return Identity(self.name, "1", self.layers, self.heads)

    def check_recipe(self, fitted_to, punctuation):
        raise AssertionError("it is the recipe's own model")

    def encode(self, sentences, framing):
        return [Pieces(item, *[range(len(item.tokens))] * 3) for item in sentences]

    def states(self, sentence, layer):
        random, words = np.random.default_rng([layer, *sentence.id.encode()]), len(sentence.tokens)
        vectors = random.normal(size=(words, WIDTH))
        if layer == 1 and sentence.governors:
            vectors[:, :-8], axes = 0, random.permutation(WIDTH - 8)
            for word in range(words):
                above = word
                while above != ROOT:
                    vectors[word, axes[above]], above = 1, sentence.governors[above]
        vectors = vectors @ self.rotation
        if self.wild:
            vectors = vectors * np.where(np.arange(WIDTH) < 3, 500, 1) + 2000
            vectors[0, :2] += 1e6 * sentence.id.endswith("07")
        return vectors

    def run(self, batch, hooks):
        for layer in range(hooks.depth):
            for index, group in enumerate(batch):
                states = torch.tensor(np.array([self.states(own.sentence, layer) for own in group]))
                hooks.states(layer, index, states.float())
                hooks.attention(layer, index, torch.ones(len(group), 1, *[states.shape[1]] * 2))


def test_each_layer_recovers_the_trees_where_the_vectors_encode_them():
    model = sl.Model(MadeUp(wild=False))
    recipe = sl.fit(
        model, random_trees(1, 200), strategy="structural", layers="1-2", each_layer=True
    )
    encoded, noise = sl.scan(model, random_trees(2, 40), recipe=recipe).results
    assert encoded["uuas"] > 99
    assert noise["uuas"] < 35


@pytest.mark.slow
def test_it_finds_that_layer_by_itself_in_spite_of_huge_values(tmp_path):
    model = sl.Model(MadeUp(wild=True))
    sl.fit(model, random_trees(1, 200), strategy="structural", layers="0-1").save(tmp_path / "r")
    recipe = sl.load_recipe(tmp_path / "r")
    assert recipe.to_dict()["layer"] == 1
    assert recipe.to_dict()["held_out_uuas"]["0"] < 35  # it would know the trees it had seen
    assert sl.scan(model, random_trees(2, 40), recipe=recipe).best["uuas"] > 97


def test_gold_distances_lead_through_punctuation_and_between_roots():
    tokens, governors = ("a", "-", "b", "c", "d"), (ROOT, 0, 1, ROOT, 0)
    sentence = Sentence("1", tokens, (True, False, True, True, True), governors=governors)
    assert tree_distances(sentence).tolist() == [
        [0, 2, 2, 1],
        [2, 0, 4, 3],
        [2, 4, 0, 3],
        [1, 3, 3, 0],
    ]


@pytest.mark.parametrize("layer", [0, 3])
def test_the_tree_spans_the_librarys_own_hidden_states(layer, tmp_path, monkeypatch):
    monkeypatch.setattr("syntaxlens.recipes.strategies.structural.FEWEST_STEPS", 1)
    network, tokenizer = random_network("gpt2"), letter_tokenizer()
    model, words = sl.load_model(network, tokenizer), ["a", "big", "dog", "ran", "to", "us"]
    recipe = sl.fit(model, random_trees(1, 10), strategy="structural", layers=layer)
    recipe.save(tmp_path / "probe.json")
    weights = safetensors.numpy.load_file(tmp_path / "probe.safetensors")

    pieces = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    states = network(pieces.input_ids, output_hidden_states=True).hidden_states[layer][0].detach()
    owners = np.array(pieces.word_ids())
    vectors = np.array([states[owners == at].mean(0).numpy() for at in range(len(words))])
    points = ((vectors - weights["centre"]) / weights["spread"]).clip(-8, 8) @ weights["matrix"]
    spanning = minimum_spanning_tree(np.square(points[:, None] - points).sum(2))

    (tree,) = sl.parse(model, " ".join(words), recipe=recipe)._sentences
    found = {frozenset(edge[:2]) for edge in tree.word_edges()}
    assert found == set(map(frozenset, np.transpose(spanning.nonzero()).tolist()))
