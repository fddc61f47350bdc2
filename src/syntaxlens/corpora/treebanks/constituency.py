"""From bracketed trees to sentences, by a file's habits: which leaves are tokens, how spelled.

Each rule looks at what the file holds, never at its name.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, pairwise

from syntaxlens.corpora.limits import check_tokens
from syntaxlens.corpora.tokens import unescape
from syntaxlens.corpora.treebanks import conventions
from syntaxlens.corpora.treebanks.brackets import WRAPPERS, Leaf, RawTree, WrittenTree, build_tree
from syntaxlens.corpora.treebanks.conventions import TreebankPart, counts_as_word
from syntaxlens.errors import SyntaxlensError, or_fault, warn
from syntaxlens.trees import Bracket, Sentence, recounted

_EMPTY_TAG = "-NONE-"
_MARKUP_TAGS = {"CODE", "SU", "ID", "CODING", "METADATA", "-DFL-"}
_PENN_TAGS = conventions.PENN_WORD_TAGS | conventions.PENN_PUNCTUATION

_CATEGORY = re.compile(r"-[A-Z]+-|.[^-=;|#]*")
_TRACE = re.compile(r"(?:\*[^*\s]+\*|\*|0)(?:[-=]\d+)*")
_INDEXED_TRACE = re.compile(r"\*(?:[A-Z]+\*)?-\d+")
_NUMERAL_TAG = re.compile(r"CD|NUM|CARD", re.IGNORECASE)
_SPLIT_MARKS = "$@"
# Kana in full-width brackets tell how to read the characters before them.
_READING = re.compile(r"(?<=[\u3005-\u3007\u3400-\u9fff\uf900-\ufaff])（[\u3041-\u30ff]+）")


@dataclass(frozen=True)
class Dialect:
    tags: bool
    markup_tags: frozenset[str]
    bare_traces: bool
    lemmas: bool
    split_marks: bool
    readings: bool
    punctuation_tags: frozenset[str]


@lru_cache(maxsize=4096)
def category_of(label: str) -> str:
    """A label without function tags and indices: NP-SBJ-1, NP=2 and NP;*SBJ* are all NP."""
    match = _CATEGORY.match(label)
    return match[0] if match else ""


def has_labels(raw_trees: Iterable[RawTree]) -> bool:
    """False for trees like `((the cat) (sat down))`, whose first words only pass for labels."""
    trees = []
    for raw in islice(raw_trees, 200):
        with suppress(SyntaxlensError):
            trees.append(build_tree(raw, labelled=True, file=""))
    labels = [phrase.label for tree in trees for phrase in tree.phrases]
    labels += [leaf.tag for tree in trees for leaf in tree.leaves]
    capitals = [label.isupper() and label != "I" for label in labels if label[:1].isalpha()]
    if 2 * sum(capitals) >= len(capitals):
        return True
    regular = [_is_fully_labelled(tree) for tree in trees if len(tree.leaves) > 1]
    return 2 * sum(regular) > len(regular)


def _is_fully_labelled(tree: WrittenTree) -> bool:
    named = all(leaf.tag for leaf in tree.leaves) and all(part.label for part in tree.phrases[1:])
    return named and any(label and end - start > 1 for start, end, label in tree.phrases)


def guess_dialect(trees: Sequence[WrittenTree], part: TreebankPart) -> Dialect:
    """Settle each convention in turn: the later guesses stand on the earlier ones."""
    phrase_categories = {category_of(label) for tree in trees for _, _, label in tree.phrases}
    leaf_categories = {category_of(tag) for tree in trees for tag, _ in tree.leaves}
    # As a phrase's label, SU is a subject.
    markup = (leaf_categories | (phrase_categories - {"SU"})) & _MARKUP_TAGS
    markup_tags = part.tag_list("markup_tags", markup)
    no_tokens = markup_tags | {_EMPTY_TAG}
    every = (categorised_leaves(tree, markup_tags) for tree in trees)
    sentences = [[leaf for leaf in own if leaf.tag not in no_tokens] for own in every]
    leaves = Counter(chain.from_iterable(sentences))

    untagged = sum(count for (tag, _), count in leaves.items() if not tag)
    mostly_tagged = 5 * untagged <= leaves.total()
    tags = part.switch("tags", mostly_tagged and conventions.tags_are_informative(leaves))
    if tags and untagged:
        pairs = zip(trees, sentences, strict=True)
        line = next(tree.line for tree, kept in pairs if any(not leaf.tag for leaf in kept))
        warn(f"{part.file}, line {line}: {untagged} words have no tag; each is read as one token")

    if tags:
        traces = any(_is_surely_trace(tag, text, phrase_categories) for tag, text in leaves)
    else:
        traces = untagged > 0 and any(_INDEXED_TRACE.fullmatch(text) for _, text in leaves)
    bare_traces = part.switch("bare_traces", traces and _EMPTY_TAG not in leaf_categories)
    spoken = Counter({leaf: n for leaf, n in leaves.items() if not _TRACE.fullmatch(leaf.text)})
    joined = sum(count for (_, text), count in spoken.items() if "-" in unescape(text)[1:-1])
    lemmas = part.switch("lemmas", tags and joined >= max(3, 0.7 * spoken.total()))

    plain = {text: unescape(text) for _, text in leaves}
    forms = {text: _without_lemma(form) for text, form in plain.items()} if lemmas else plain
    neighbours = chain.from_iterable(map(pairwise, sentences))
    marked = any(_is_split_word(forms[one.text], forms[other.text]) for one, other in neighbours)
    tagged = Counter(Leaf(tag, forms[text]) for tag, text in spoken.elements())
    punctuation = conventions.guess_punctuation_tags(tagged)
    punctuation |= leaf_categories & conventions.PENN_PUNCTUATION
    split_marks = part.switch("split_marks", tags and marked)
    readings = part.switch("readings", tags and any(map(_READING.search, forms.values())))
    punctuation_tags = part.tag_list("punctuation_tags", punctuation if tags else ())
    return Dialect(tags, markup_tags, bare_traces, lemmas, split_marks, readings, punctuation_tags)


def categorised_leaves(tree: WrittenTree, markup_tags: frozenset[str]) -> list[Leaf]:
    """The leaves with their tags cut. All below a markup node take that node's tag."""
    leaves = [Leaf(category_of(tag), text) for tag, text in tree.leaves]
    covered = 0
    for start, end, label in tree.phrases:
        if start >= covered and (category := category_of(label)) in markup_tags:
            leaves[start:end] = [Leaf(category, text) for _, text in leaves[start:end]]
            covered = end
    return leaves


def _is_split_word(first: str, second: str) -> bool:
    marked = second[0] in _SPLIT_MARKS and first[-1] == second[0]
    return marked and first[-2:-1].isalpha() and second[1:2].isalpha()


def _is_surely_trace(tag: str, text: str, phrase_categories: set[str]) -> bool:
    """A lone `*` or `0` may be text, unless it stands where only a phrase can."""
    if tag in _PENN_TAGS or not _TRACE.fullmatch(text):
        return False
    if text.startswith("*") and len(text) > 1:
        return True
    return tag in phrase_categories | {"C", "NP", "WNP"} and not _NUMERAL_TAG.search(tag)


def is_empty(tag: str, text: str, dialect: Dialect) -> bool:
    if dialect.lemmas and text.startswith("*"):
        text = _without_lemma(text)
    if tag == _EMPTY_TAG:
        return True
    if not dialect.bare_traces or not _TRACE.fullmatch(text):
        return False
    if text.startswith("0"):
        return not _NUMERAL_TAG.search(tag)
    return tag not in dialect.punctuation_tags and tag != "SYM"


def _without_lemma(text: str) -> str:
    """The word of `word-lemma`. Where both hold hyphens, they mostly hold equally many."""
    hyphens = [index for index, character in enumerate(text[1:-1], 1) if character == "-"]
    word = text[: hyphens[len(hyphens) // 2]] if hyphens else text
    return word.replace("<dash/>", "-")


def token_of(text: str, dialect: Dialect, dropped: Counter[str]) -> str:
    token = unescape(text)
    if dialect.lemmas:
        if "-" in token[1:-1]:
            dropped["lemmas"] += 1
        token = _without_lemma(token)
    if dialect.split_marks:
        token = token.strip(_SPLIT_MARKS) or token
    if dialect.readings:
        token, count = _READING.subn("", token)
        dropped["readings"] += count
    return token


def read_constituency(raw_trees: Iterable[RawTree | SyntaxlensError], part: TreebankPart) -> None:
    """Guess the dialect of one file's trees, and add their sentences to `part`."""
    found = list(raw_trees)
    part.conventions["format"] = "brackets"
    labelled = part.switch("labels", has_labels(t for t in found if isinstance(t, RawTree)))
    trees = list(or_fault(lambda raw: build_tree(raw, labelled, part.file), found))
    dialect = guess_dialect([tree for tree in trees if isinstance(tree, WrittenTree)], part)
    part.entries += or_fault(lambda tree: _sentence(tree, dialect, part), trees)


def _sentence(tree: WrittenTree, dialect: Dialect, part: TreebankPart) -> Sentence:
    own_id = ""
    kept, tokens, tags = [], [], []
    for tag, text in categorised_leaves(tree, dialect.markup_tags):
        kept.append(False)
        if tag in dialect.markup_tags:
            part.dropped[f"{tag} nodes"] += 1
            own_id = text if tag == "ID" else own_id
        elif is_empty(tag, text, dialect):
            part.dropped["empty elements"] += 1
        else:
            kept[-1] = True
            tokens.append(token_of(text, dialect, part.dropped))
            tags.append(tag)
    leaves, marks = zip(tags, tokens, strict=True), dialect.punctuation_tags
    is_word = tuple(counts_as_word(tag, token, dialect.tags, marks) for tag, token in leaves)
    check_tokens(tokens, part.file, tree.line)
    phrases = recounted(tree.phrases, kept)
    brackets = [Bracket(start, end, category_of(label)) for start, end, label in phrases]
    known, inner = tuple(tags) if dialect.tags else (), _without_wrapper(brackets, is_word)
    return Sentence(own_id, tuple(tokens), is_word, known, inner, file=part.file, line=tree.line)


def _without_wrapper(brackets: list[Bracket], is_word: Sequence[bool]) -> tuple[Bracket, ...]:
    """Remove ROOT, TOP or a label-less bracket, unless nothing else holds the words together.

    Punctuation that hangs from the wrapper moves into the phrase below it.
    """
    words = [index for index, word in enumerate(is_word) if word] or [0, len(is_word) - 1]
    first, last = words[0], words[-1]
    spanning = [at for at, (start, end, _) in enumerate(brackets) if start <= first <= last < end]
    if spanning and brackets[0].label in WRAPPERS:
        top = next((index for index in spanning if brackets[index].label not in WRAPPERS), 0)
        removed = {index for index in spanning if index <= top or not top}
        rest = [bracket for index, bracket in enumerate(brackets) if index not in removed]
        brackets = [Bracket(0, len(is_word), brackets[top].label), *rest]
    return tuple(bracket if bracket.label else bracket._replace(label="X") for bracket in brackets)
