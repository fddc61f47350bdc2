"""The labels of bracketed trees: whether there are any, what they stand for, which only wrap."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import islice

from syntaxlens.corpora.treebanks.brackets import WRAPPERS, RawTree, WrittenTree, build_tree
from syntaxlens.trees import Bracket

_CATEGORY = re.compile(r"-[A-Z]+-|.[^-=;|#]*")
# In a tag these marks are part of the name, as in `V_NN`.
_BEFORE_FUNCTION = re.compile(r"[A-Z]+(?=[*_^:~@][\w<]|[./][a-z]|[\[{<][^/\\]*$|\[[^\]]*\]$)")
_CLAUSE = re.compile(r"S|SINV|SQ|SBARQ|S\d|IP|CP")
_PHRASE = re.compile(
    r"\w+P|S|SS|SINV|SQ|SBARQ?|X|NT|N[MX]L?|FRAG|PRN|.+'|SU?BJ(ECT)?|OBJ(ECT)?|PRED(ICATE)?",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def category_of(label: str) -> str:
    """A label without function tags and indices: NP-SBJ-1, NP=2 and NP;*SBJ* are all NP."""
    match = _CATEGORY.match(label)
    return match[0] if match else ""


@lru_cache(maxsize=4096)
def phrase_category(label: str) -> str:
    """As `category_of`, and NP*SUB, NP_SBJ, NP^S and NP[+wh] are NP too."""
    match = _BEFORE_FUNCTION.match(label)
    return match[0] if match else category_of(label)


def names_a_phrase(label: str) -> bool:
    """Whether this is the kind of label that grammars give to phrases, such as NP or S."""
    return _PHRASE.fullmatch(phrase_category(label)) is not None


def names_a_clause(label: str) -> bool:
    return _CLAUSE.fullmatch(phrase_category(label)) is not None


def has_labels(raw_trees: Iterable[RawTree]) -> bool:
    """False for trees like `((the cat) (sat down))`, whose first words only pass for labels."""
    built = (build_tree(raw, labelled=True) for raw in islice(raw_trees, 200))
    trees = [tree for tree in built if all(end > start for start, end, _ in tree.phrases)]
    labels = [phrase.label for tree in trees for phrase in tree.phrases]
    labels += [leaf.tag for tree in trees for leaf in tree.leaves]
    capitals = [label.isupper() and label != "I" for label in labels if label[:1].isalpha()]
    # The tags may be in lower case.
    phrases = sum(label.isupper() and names_a_phrase(label) for label in labels)
    if 2 * sum(capitals) >= len(capitals) or phrases >= max(2, len(labels) / 4):
        return True
    regular = [_is_fully_labelled(tree) for tree in trees if len(tree.leaves) > 1]
    return 2 * sum(regular) > len(regular)


def _is_fully_labelled(tree: WrittenTree) -> bool:
    named = all(leaf.tag for leaf in tree.leaves) and all(part.label for part in tree.phrases[1:])
    return named and any(label and end - start > 1 for start, end, label in tree.phrases)


def guess_wrappers(trees: Iterable[WrittenTree]) -> frozenset[str]:
    """The usual wrappers, and a label that tops every tree only to hold one other phrase."""
    forest = [tree.phrases for tree in trees if tree.phrases]
    tops = {phrase_category(phrases[0].label) for phrases in forest} - set(WRAPPERS)
    if len(tops) != 1 or names_a_phrase(*tops):
        return frozenset(WRAPPERS)
    clauses = 0
    for top, *below in forest:
        if not below or below[0][:2] != top[:2]:
            return frozenset(WRAPPERS)
        clauses += names_a_clause(below[0].label)
    elsewhere = {phrase_category(phrase.label) for phrases in forest for phrase in phrases[1:]}
    return frozenset(WRAPPERS).union(tops - elsewhere if 2 * clauses > len(forest) else ())


def without_wrapper(
    brackets: list[Bracket], is_word: Sequence[bool], wrappers: Collection[str]
) -> tuple[Bracket, ...]:
    """Remove ROOT, TOP or a label-less bracket, unless nothing else holds the words together.

    Punctuation that hangs from the wrapper moves into the phrase below it.
    """
    words = [index for index, word in enumerate(is_word) if word] or [0, len(is_word) - 1]
    first, last = words[0], words[-1]
    spanning = [at for at, (start, end, _) in enumerate(brackets) if start <= first <= last < end]
    if spanning and brackets[0].label in wrappers:
        top = next((index for index in spanning if brackets[index].label not in wrappers), 0)
        removed = {index for index in spanning if index <= top or not top}
        rest = [bracket for index, bracket in enumerate(brackets) if index not in removed]
        brackets = [Bracket(0, len(is_word), brackets[top].label), *rest]
    return tuple(bracket if bracket.label else bracket._replace(label="X") for bracket in brackets)
