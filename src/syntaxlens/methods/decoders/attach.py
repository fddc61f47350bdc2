"""From a decoder's pairs over some of a sentence's tokens to a tree over all of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from syntaxlens.trees import (
    POINTERS,
    ROOT,
    ROOTING,
    TOO_LONG,
    Bracket,
    Form,
    Pairs,
    Sentence,
    degrees_of,
)

FLAT = "FLAT"

# Shorter sentences have so few trees that a chain or a star says nothing.
TELLING_LENGTH = 7


def bare(sentence: Sentence) -> Sentence:
    """The sentence without the tree that it came with."""
    treeless = replace(sentence, brackets=None, governors=None, relations=(), directed=True)
    return replace(treeless, notes=(), confidence=None, labelled=False)


def attach(sentence: Sentence, nodes: Sequence[int], pairs: Pairs, form: Form) -> Sentence:
    """nodes: the tokens that `pairs` [nodes, 2] count. Every other token becomes a leaf too.

    Among brackets it joins the smallest phrase that holds the nodes on both its sides, or else the
    whole sentence. Among edges it depends on the node before it; at either end of the sentence,
    on the root.
    """
    size = len(sentence.tokens)
    if form == "spans":
        inner = [Bracket(nodes[start], nodes[end - 1] + 1) for start, end in pairs[1:-1].tolist()]
        return replace(bare(sentence), brackets=(Bracket(0, size), *inner))

    edges = [(nodes[a], nodes[b]) for a, b in pairs.tolist() if a != ROOT]
    # Reversed pointers can give a word several governors, of which a column holds only one.
    found = _rooted(edges) if form == "undirected" else {b: a for a, b in reversed(edges)}
    governors = {node: found.get(node, ROOT) for node in nodes}
    root = next((node for node in nodes if governors[node] == ROOT), None)
    before = nodes[0]
    for token in range(size):
        if token in governors:
            before = token
        else:
            governors[token] = before if root is None or nodes[0] < token < nodes[-1] else root
    notes = {"undirected": (ROOTING,), "pointers": (POINTERS,)}
    tree = replace(bare(sentence), governors=tuple(governors[token] for token in range(size)))
    return replace(tree, directed=form != "undirected", notes=notes.get(form, ()))


def _rooted(edges: Sequence[tuple[int, int]]) -> dict[int, int]:
    neighbours = defaultdict(list)
    for one, other in edges:
        neighbours[one].append(other)
        neighbours[other].append(one)
    root = min(neighbours, key=lambda node: (-len(neighbours[node]), node))
    governors, reached = {root: ROOT}, [root]
    for node in reached:
        new = [other for other in neighbours[node] if other not in governors]
        governors |= dict.fromkeys(new, node)
        reached += new
    return governors


def flat(sentence: Sentence, form: Form, too_long: bool = False) -> Sentence:
    """All tokens under one bracket, or under the first word."""
    size, notes = len(sentence.tokens), (TOO_LONG,) if too_long else ()
    if form == "spans":
        whole = Bracket(0, size, FLAT if too_long else "X")
        return replace(bare(sentence), brackets=(whole,) if size else (), notes=notes)
    root = sentence.is_word.index(True) if any(sentence.is_word) else 0
    governors = tuple(ROOT if token == root else root for token in range(size))
    return replace(bare(sentence), governors=governors, directed=form != "undirected", notes=notes)


def flat_labelled(sentence: Sentence, form: Form, too_long: bool = False) -> Sentence:
    """In place of a parser's tree. It has no tags and no confidence, as none were predicted."""
    tree = replace(flat(sentence, form, too_long), tags=(), labelled=True)
    if tree.governors is None:
        return tree
    return replace(tree, relations=tree.plain_relations())


def was_too_long(tree: Sentence) -> bool:
    """Brackets have no place for a note, so there the label says it."""
    return TOO_LONG in tree.notes or [item.label for item in tree.brackets or ()] == [FLAT]


def is_degenerate(pairs: Pairs, form: Form) -> bool:
    """Whether the tree [nodes, 2] is a chain or a star, or branches to one side throughout."""
    size = len(pairs)
    if form == "spans":
        return bool((pairs[:-1, 0] == 0).all() or (pairs[:-1, 1] == size).all())
    edges = [edge for edge in pairs.tolist() if ROOT not in edge]
    return max(degrees_of(edges).values()) >= size - 1 or all(abs(a - b) == 1 for a, b in edges)
