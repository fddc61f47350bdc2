"""Made-up attention in which two heads know the trees, and the others are noise."""

import numpy as np

import syntaxlens as sl
from syntaxlens.trees import ROOT, Bracket, Sentence, Treebank

PLANTED = ("0.1", "1.2")
KINDS = ("constituency", "dependency")


def random_tree(rng, number):
    """A binary tree with a head word for each phrase, so with brackets and governors."""
    n = int(rng.integers(6, 12))
    brackets, governors = [], [ROOT] * n

    def grow(start, end):
        if end - start == 1:
            return start
        brackets.append(Bracket(start, end))
        at = int(rng.integers(start + 1, end))
        head, dependent = rng.permutation([grow(start, at), grow(at, end)]).tolist()
        governors[dependent] = head
        return head

    grow(0, n)
    tokens = tuple(f"w{number}x{at}" for at in range(n))
    return Sentence(str(number), tokens, (True,) * n, (), tuple(brackets), tuple(governors))


def planted(kind, seed):
    """Matrices of 3 layers × 3 heads, all noise but two that know the trees, and the treebank."""
    rng = np.random.default_rng(seed)
    sentences = tuple(random_tree(rng, 100 * seed + number) for number in range(80))
    matrices = []
    for item in sentences:
        n = len(item.tokens)
        signal = np.zeros((n, n))
        if kind == "constituency":
            for start, end, _ in item.brackets:
                signal[start:end, start:end] += 1 / (end - start)
            signal = np.log(signal)
        else:
            signal[range(n), [w if g == ROOT else g for w, g in enumerate(item.governors)]] = 1.6
        logits = rng.normal(0, 0.7, (3, 3, n, n))
        logits[[0, 1], [1, 2]] += signal
        weights = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
        matrices.append(sl.Attention(weights, item.tokens))
    return matrices, Treebank("planted", kind, sentences)


def main_score(scan):
    return scan.best[scan.to_dict()["metric"]]
