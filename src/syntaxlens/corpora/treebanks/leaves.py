"""Leaves that are not written `(TAG word)`: with spaces, with notes, or in a bracket of their own.

Each would otherwise pass for a phrase of several words.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from syntaxlens.corpora.tokens import as_atom
from syntaxlens.corpora.treebanks.brackets import Leaf, RawTree, WrittenTree
from syntaxlens.corpora.treebanks.conventions import TreebankPart
from syntaxlens.corpora.treebanks.doubts import Doubt, markup_option
from syntaxlens.corpora.treebanks.labels import category_of, names_a_phrase
from syntaxlens.corpora.treebanks.tags import WORD_TAGS
from syntaxlens.trees import recounted

_MARKUP_TAGS = {"CODE", "SU", "ID", "CODING", "METADATA", "-DFL-", "COMMENT", "LEMMA", "lemma"}
# `(NN (cat))`, in atoms that are joined by spaces.
_OWN_BRACKET = re.compile(r"\( ([^ ()a-z][^ ]*) \( ([^()]+) \) \)")
_INNERMOST = re.compile(r"\( [^()]+ \)")
_MORPHEMES = re.compile(r"\S+/[A-Z]+(?: ?\+ ?\S+/[A-Z]+)+")
# Fewer leaves than this prove no habit.
_MANY = 10


class _Bare(NamedTuple):
    """An innermost phrase that opens with words without a tag. notes: the leaves after them."""

    phrase: int
    label: str
    words: list[str]
    notes: list[Leaf]


def has_bracketed_words(raw_trees: Sequence[RawTree]) -> bool:
    """Whether the words are written `(NN (cat))`, which is otherwise a bracket without a word."""
    text = " ".join(" ".join(raw.atoms) for raw in raw_trees[:200])
    words = [word for tag, word in _OWN_BRACKET.findall(text) if tag != "I"]
    single = sum(" " not in word and not word.isupper() for word in words)
    return 2 * single > len(words) >= max(2, 0.8 * len(_INNERMOST.findall(text)))


def with_words_unbracketed(raw: RawTree) -> RawTree:
    text = _OWN_BRACKET.sub(lambda leaf: f"( {leaf[1]} {as_atom(leaf[2])} )", " ".join(raw.atoms))
    return raw._replace(atoms=text.split(" "))


def categorised_leaves(tree: WrittenTree, markup_tags: Collection[str]) -> list[Leaf]:
    """The leaves with their tags cut. All below a markup node take that node's tag."""
    leaves = [Leaf(category_of(tag), text) for tag, text in tree.leaves]
    covered = 0
    for start, end, label in tree.phrases:
        if start >= covered and (category := category_of(label)) in markup_tags:
            leaves[start:end] = [Leaf(category, text) for _, text in leaves[start:end]]
            covered = end
    return leaves


def _bare_phrases(tree: WrittenTree, markup_tags: Collection[str]) -> Iterator[_Bare]:
    if all(leaf.tag for leaf in tree.leaves):
        return
    leaves = categorised_leaves(tree, markup_tags)
    for index, (start, end, label) in enumerate(tree.phrases):
        following = tree.phrases[index + 1 : index + 2]
        inner = [category_of(phrase.label) for phrase in following if phrase.start < end]
        if not label or any(category not in markup_tags for category in inner):
            continue
        words = [text for tag, text in leaves[start:end] if not tag]
        notes = leaves[start + len(words) : end]
        if words and all(note.tag for note in notes):
            yield _Bare(index, category_of(label), words, notes)


def _count_bare_words(trees: Sequence[WrittenTree], markup_tags: Collection[str]) -> int:
    untagged = (tree for tree in trees if not all(leaf.tag for leaf in tree.leaves))
    return sum(not leaf.tag for tree in untagged for leaf in categorised_leaves(tree, markup_tags))


def guess_markup_tags(trees: Sequence[WrittenTree]) -> set[str]:
    phrases = {category_of(label) for tree in trees for _, _, label in tree.phrases}
    tags = Counter(category_of(tag) for tree in trees for tag, _ in tree.leaves)
    # As a phrase's label, SU is a subject.
    markup = (tags.keys() | (phrases - {"SU"})) & _MARKUP_TAGS
    if "META" in phrases and any(map(_has_header, trees)):
        markup.add("META")
    # Notes such as the base form in `(NN cats (base cat))` follow most words, and nothing else.
    bare = [phrase for tree in trees for phrase in _bare_phrases(tree, markup)]
    noted = [phrase for phrase in bare if phrase.notes and _may_be_a_tag(phrase.label)]
    words = sum(len(phrase.words) for phrase in noted)
    if len(noted) > 1 and words >= 0.8 * _count_bare_words(trees, markup):
        notes = Counter(note.tag for phrase in noted for note in phrase.notes)
        only_there = {tag for tag, count in notes.items() if count == tags[tag]}
        markup |= {tag for tag in only_there - WORD_TAGS - phrases if len(tag) > 2}
    return markup


def _has_header(tree: WrittenTree) -> bool:
    """In Penn's trees META is a phrase of the sentence; as a header it holds the sentence's id."""
    metas = (tree.leaves[start:end] for start, end, label in tree.phrases if label == "META")
    return any(category_of(leaf.tag) == "ID" for leaves in metas for leaf in leaves)


def _may_be_a_tag(label: str) -> bool:
    return label in WORD_TAGS or label == "Np" or not names_a_phrase(label)


def settle_spaces(
    trees: Sequence[WrittenTree], markup_tags: Collection[str], part: TreebankPart
) -> bool:
    """Whether `(NN coffee mug)` is one word. In trees without tags, `(NP the mug)` is two."""
    bare = [(tree, phrase) for tree in trees for phrase in _bare_phrases(tree, markup_tags)]
    several = [(tree, phrase) for tree, phrase in bare if len(phrase.words) > 1]
    if not several:
        return part.switch("spaces", False)
    tags = {category_of(leaf.tag) for tree in trees for leaf in tree.leaves}
    phrases = Counter(category_of(label) for tree in trees for _, _, label in tree.phrases)
    phrases -= Counter(phrase.label for _, phrase in bare)
    surely = maybe = 0
    for _, (_, label, words, notes) in several:
        morphemes = _MORPHEMES.fullmatch(" ".join(words)[:200].rstrip("+ ")) or words[1] == "+"
        if morphemes and "/" in words[0]:
            surely += 1
        elif label not in phrases and _may_be_a_tag(label):
            known = label in WORD_TAGS or label in tags or label in ("N", "V", "Np") or notes
            surely, maybe = surely + bool(known), maybe + (not known)
    # Where a word stands beside a bracket, the trees have no tags.
    closed = sum(len(phrase.words) for _, phrase in bare) == _count_bare_words(trees, markup_tags)
    alike = closed and surely + maybe == len(several)
    spaces = part.switch("spaces", alike and surely >= maybe)
    if alike and not spaces and len(several) >= _MANY and "spaces" not in part.overrides:
        tree, (_, label, words, _) = several[0]
        example = f"({label} {' '.join(words)})"[:60]
        problem = f"{len(several):,} leaves hold several tokens, as {example!r} does"
        advice = "if each is one word, pass --convention spaces=yes, and if not, spaces=no"
        part.doubts.append(Doubt(problem, advice, part.file, tree.line))
    return spaces


def doubt_fields(
    trees: Sequence[WrittenTree], markup_tags: Collection[str], part: TreebankPart
) -> None:
    """Warn where every word is a record with the same fields: `(NN (FORM cats) (GLOSS cat))`."""
    leaves = (leaf for tree in trees for leaf in categorised_leaves(tree, markup_tags))
    tags = Counter(tag for tag, text in leaves if tag not in markup_tags and text[0].isalpha())
    most = max(tags.values(), default=0)
    fields = [tag for tag, count in tags.items() if count >= 0.95 * most]
    # Sentences from one template have each of their tags once, too.
    if len(fields) < 2 or most < max(4, 2 * len(trees)) or not WORD_TAGS.isdisjoint(fields):
        return
    if "" not in fields and sum(tags[tag] for tag in fields) >= 0.9 * tags.total():
        first, *notes = fields
        problem = f"every leaf {first[:30]!r} has a leaf {notes[0][:30]!r} beside it"
        advice = f"if that is a note, pass {markup_option(markup_tags, notes)}"
        part.doubts.append(Doubt(problem, advice, part.file, trees[0].line))


def with_whole_leaves(tree: WrittenTree, markup_tags: Collection[str], spaces: bool) -> WrittenTree:
    """Make a leaf of each phrase that is only a word with notes, or with `spaces` several words."""
    leaves, kept, gone = list(tree.leaves), [True] * len(tree.leaves), set()
    for index, _, words, notes in _bare_phrases(tree, markup_tags):
        if (spaces or len(words) == 1) and all(note.tag in markup_tags for note in notes):
            start, _, label = tree.phrases[index]
            leaves[start] = Leaf(label, " ".join(words))
            kept[start + 1 : start + len(words)] = [False] * (len(words) - 1)
            gone.add(index)
    if not gone:
        return tree
    phrases = recounted((item for at, item in enumerate(tree.phrases) if at not in gone), kept)
    whole = [leaf for leaf, keep in zip(leaves, kept, strict=True) if keep]
    return tree._replace(leaves=whole, phrases=phrases)
