"""Where the parts of a tree go, in columns and levels, for any kind of drawing. No recursion."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeVar

from syntaxlens.errors import SyntaxlensError
from syntaxlens.trees import ROOT, ROOTING, Bracket, Sentence, degrees_of

UNLABELLED = "X"


@dataclass(frozen=True)
class Node:
    """A phrase over tokens `start:end`, `level` steps above them; a token itself has level 0.

    sure: a parser's confidence as it is shown, or empty.
    chosen: whether it has the label that the reader asked for.
    """

    start: int
    end: int
    label: str = ""
    level: int = 0
    children: tuple["Node", ...] = ()
    sure: str = ""
    chosen: bool = False


@dataclass(frozen=True)
class Arc:
    """An edge, at a level above every shorter edge that it covers or crosses."""

    governor: int
    dependent: int
    label: str
    level: int
    sure: str = ""
    chosen: bool = False

    @property
    def ends(self) -> tuple[int, int]:
        return min(self.governor, self.dependent), max(self.governor, self.dependent)


Item = TypeVar("Item", Node, Arc)


def with_chosen(items: Iterable[Item], label: str) -> list[Item]:
    """Mark those with this label. `VP` is also in `S+VP`, and `nmod` in `nmod:poss`."""
    return [replace(item, chosen=True) if _has_label(item, label) else item for item in items]


def _has_label(item: Node | Arc, label: str) -> bool:
    parts = item.label.split("+") if isinstance(item, Node) else item.label.split(":")[:1]
    return bool(label) and label in (item.label, *parts)


def percent(probability: float) -> str:
    return f"{100 * probability:.0f}"


def phrase_nodes(
    brackets: Iterable[Bracket], length: int, confidences: Sequence[float] = ()
) -> list[Node]:
    """The phrases, children before parents, so the root comes last.

    A unary chain is one node, `S+VP`, as sure as its least sure member. An unlabelled bracket round
    one token is no node.
    """
    brackets = list(brackets)
    least: dict[tuple[int, int], float] = {}
    for bracket, confidence in zip(brackets, confidences, strict=False):
        least[bracket[:2]] = min(confidence, least.get(bracket[:2], 1.0))
    unshown = ("",) if confidences else (UNLABELLED, "")  # to a parser, X is one of Penn's labels
    inner_first = sorted(brackets, key=lambda bracket: (bracket.end, -bracket.start))
    labels = {
        span: "+".join(bracket.label for bracket in chain if bracket.label not in unshown)
        for span, chain in groupby(inner_first, lambda bracket: bracket[:2])
    }
    labels.setdefault((0, length), "")
    nodes: list[Node] = []
    open_nodes: list[Node] = []
    for (start, end), label in labels.items():
        reached = open_nodes[-1].end if open_nodes else 0
        open_nodes += (Node(token, token + 1) for token in range(reached, end))
        children: list[Node] = []
        while open_nodes and open_nodes[-1].start >= start:
            children.append(open_nodes.pop())
        if len(children) == 1 and not label:
            open_nodes += children
        elif children:
            level = 1 + max(child.level for child in children)
            sure = percent(least[start, end]) if (start, end) in least else ""
            nodes.append(Node(start, end, label, level, tuple(reversed(children)), sure))
            open_nodes.append(nodes[-1])
    return nodes


def stacked_arcs(edges: Iterable[tuple[int, int, str]], length: int) -> list[Arc]:
    """Levels for (governor, dependent, relation) edges, shortest first. They need not be a tree."""
    heights = [0] * length  # of the gap after each token
    arcs = []
    for governor, dependent, label in sorted(edges, key=lambda edge: abs(edge[0] - edge[1])):
        left, right = sorted((governor, dependent))
        level = 1 + max(heights[left:right], default=0)
        heights[left:right] = [level] * (right - left)
        arcs.append(Arc(governor, dependent, label, level))
    return arcs


def token_nodes(sentence: Sentence) -> list[Node]:
    """The phrases over all tokens, with a parser's confidences."""
    confidences = sentence.confidence.labelled if sentence.confidence else ()
    return phrase_nodes(sentence.brackets or (), len(sentence.tokens), confidences)


def token_arcs(sentence: Sentence) -> list[Arc]:
    """The edges between all tokens, with a parser's confidences."""
    arcs = stacked_arcs(_token_edges(sentence), len(sentence.tokens))
    return [replace(arc, sure=edge_percent(sentence, arc.dependent)) for arc in arcs]


def word_nodes(sentence: Sentence) -> list[Node]:
    """The phrases over the words alone, with a parser's confidences."""
    confidences = sentence.confidence.labelled if sentence.confidence else ()
    rated = zip(sentence.brackets or (), confidences, strict=False)
    kept = [sure for (start, end, _), sure in rated if any(sentence.is_word[start:end])]
    return phrase_nodes(sentence.word_brackets(), len(sentence.words), kept)


def word_arcs(sentence: Sentence) -> list[Arc]:
    """The edges between the words alone, with a parser's confidences."""
    tokens = [token for token, is_word in enumerate(sentence.is_word) if is_word]
    arcs = stacked_arcs(sentence.word_edges(), len(tokens))
    return [replace(arc, sure=edge_percent(sentence, tokens[arc.dependent])) for arc in arcs]


def edge_percent(sentence: Sentence, dependent: int) -> str:
    return percent(sentence.confidence.labelled[dependent]) if sentence.confidence else ""


def drawn_tags(sentence: Sentence) -> tuple[str, ...]:
    """A parser's; those of a treebank would pass for predictions."""
    return sentence.tags if sentence.labelled else ()


def _token_edges(sentence: Sentence) -> list[tuple[int, int, str]]:
    """(governor, dependent, relation) over all tokens; a parser's placeholder is no relation."""
    relations = sentence.relations or [""] * len(sentence.tokens)
    labels = ["" if relation in ("_", UNLABELLED) else relation for relation in relations]
    edges = enumerate(sentence.governors or ())
    return [(governor, token, labels[token]) for token, governor in edges if governor != ROOT]


def hubs(arcs: Iterable[Arc], length: int) -> list[bool]:
    """The tokens with three edges or more: Mareček and Rosa's "phrase heads"."""
    degrees = degrees_of(arc.ends for arc in arcs)
    return [degrees[token] >= 3 for token in range(length)]


def drawn_notes(sentence: Sentence) -> list[str]:
    """The notes that hold for a picture, which gives an undirected tree no root."""
    return [note for note in sentence.notes if sentence.directed or note != ROOTING]


def confidence_keys(sentence: Sentence) -> list[str]:
    """What explains a picture's numbers, if it has any."""
    if sentence.confidence is None:
        return []
    return [f"numbers: the parser's confidence in %; mean {percent(sentence.confidence.mean)}"]


def require_tree(sentence: Sentence) -> None:
    if sentence.tokens and sentence.brackets is None and sentence.governors is None:
        raise SyntaxlensError(f"sentence {sentence.id} has no tree to draw; parse it first")


def roots_of(sentence: Sentence) -> list[int]:
    return [token for token, governor in enumerate(sentence.governors or ()) if governor == ROOT]
