"""From bracketed trees to sentences: which leaves are tokens, and how they are spelled.

Each dialect rule looks at what a file holds, never at its name.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

from syntaxlens.corpora.brackets import WRAPPERS, Leaf, RawTree, Tree, build_tree
from syntaxlens.corpora.conventions import (
    PENN_PUNCTUATION,
    PENN_WORD_TAGS,
    Reading,
    guess_punctuation_tags,
    tags_are_informative,
)
from syntaxlens.corpora.limits import check_tokens
from syntaxlens.corpora.tokens import is_punctuation, unescape
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.trees import Bracket, Sentence

_EMPTY_TAG = "-NONE-"
_MARKUP_TAGS = {"CODE", "SU", "ID", "CODING", "METADATA", "-DFL-"}
_PENN_TAGS = PENN_WORD_TAGS | PENN_PUNCTUATION

_CATEGORY = re.compile(r"-[A-Z]+-|.[^-=;|]*")
_TRACE = re.compile(r"(?:\*[^*\s]+\*|\*|0)(?:[-=]\d+)*")
_NUMERAL_TAG = re.compile(r"CD|NUM|CARD", re.IGNORECASE)
_SPLIT_MARKS = "$@"
# Kana in full-width brackets tell how to read the characters before them.
_READING = re.compile(r"(?<=[\u3005-\u3007\u3400-\u9fff\uf900-\ufaff])（[\u3041-\u30ff]+）")


@dataclass(frozen=True)
class _Dialect:
    tags: bool
    markup_tags: frozenset[str]
    bare_traces: bool
    lemmas: bool
    split_marks: bool
    readings: bool
    punctuation_tags: frozenset[str]


def read_constituency(raw_trees: Iterable[RawTree | SyntaxlensError], reading: Reading) -> None:
    """Guess the dialect of one file's trees, and add their sentences to `reading`."""
    found = list(raw_trees)
    labelled = reading.switch("labels", _has_labels([t for t in found if isinstance(t, RawTree)]))
    trees: list[Tree | SyntaxlensError] = []
    for raw in found:
        try:
            trees.append(
                build_tree(raw, labelled, reading.file) if isinstance(raw, RawTree) else raw
            )
        except SyntaxlensError as fault:
            trees.append(fault)
    dialect = _guess_dialect([tree for tree in trees if isinstance(tree, Tree)], reading)
    for tree in trees:
        try:
            reading.entries.append(
                _sentence(tree, dialect, reading) if isinstance(tree, Tree) else tree
            )
        except SyntaxlensError as fault:
            reading.entries.append(fault)


@lru_cache(maxsize=4096)
def _category(label: str) -> str:
    """A label without function tags and indices: NP-SBJ-1, NP=2 and NP;*SBJ* are all NP."""
    match = _CATEGORY.match(label)
    return match[0] if match else ""


def _has_labels(trees: Sequence[RawTree]) -> bool:
    """False for trees like `((the cat) (sat down))`, where the first word is no label."""
    openers = capitals = branching = inner_unlabelled = 0
    for tree in trees[:200]:
        children: list[int] = []
        for before, atom in pairwise(("", *tree.atoms)):
            if atom == ")":
                branching += children.pop() > 2
                continue
            if children:
                children[-1] += 1
            if atom == "(":
                inner_unlabelled += before == "(" and len(children) > 1
                children.append(0)
            elif before == "(":
                openers += 1
                capitals += atom.isupper()
    # Read with labels, a binary tree that has none would never branch.
    return 2 * capitals >= openers or (branching > 0 and 20 * inner_unlabelled <= openers)


def _guess_dialect(trees: Sequence[Tree], reading: Reading) -> _Dialect:
    leaves = Counter(leaf for tree in trees for leaf in tree.leaves)
    categories = {_category(label) for tree in trees for _, _, label in tree.phrases}
    leaf_categories = {_category(leaf.tag) for leaf in leaves}
    markup = (leaf_categories | categories - {"SU"}) & _MARKUP_TAGS
    markup_tags = reading.tag_list("markup_tags", markup)
    leaves = Counter(
        {
            leaf: count
            for leaf, count in leaves.items()
            if _category(leaf.tag) not in markup_tags and _category(leaf.tag) != _EMPTY_TAG
        }
    )

    bare = sum(count for leaf, count in leaves.items() if not leaf.tag)
    informative = tags_are_informative({leaf.tag for leaf in leaves}) or not leaves
    tags = reading.switch("tags", informative and 5 * bare <= leaves.total())
    if tags and bare and not markup_tags & categories:
        line = next(tree.line for tree in trees if any(not leaf.tag for leaf in tree.leaves))
        warn(f"{reading.file}, line {line}: {bare} words have no tag; each is read as one token")

    traces = _EMPTY_TAG not in leaf_categories and any(
        _is_surely_trace(leaf, categories) for leaf in leaves
    )
    bare_traces = reading.switch("bare_traces", tags and traces)
    spoken = Counter({leaf: n for leaf, n in leaves.items() if not _TRACE.fullmatch(leaf.text)})
    joined = sum(count for leaf, count in spoken.items() if "-" in unescape(leaf.text)[1:-1])
    lemmas = reading.switch("lemmas", tags and joined >= max(3, 0.7 * spoken.total()))

    forms = {leaf: _without_lemma(leaf.text) if lemmas else leaf.text for leaf in leaves}
    split_marks = tags and any(
        len(first) > 1 < len(second) and first[-1] == second[0] and second[0] in _SPLIT_MARKS
        for tree in trees
        for first, second in pairwise(forms.get(leaf, "") for leaf in tree.leaves)
    )
    readings = tags and any(map(_READING.search, forms.values()))
    tagged: Counter[tuple[str, str]] = Counter()
    for leaf, count in spoken.items():
        tagged[_category(leaf.tag), unescape(forms[leaf])] += count
    punctuation = guess_punctuation_tags(tagged) | leaf_categories & PENN_PUNCTUATION
    return _Dialect(
        tags=tags,
        markup_tags=markup_tags,
        bare_traces=bare_traces,
        lemmas=lemmas,
        split_marks=reading.switch("split_marks", split_marks),
        readings=reading.switch("readings", readings),
        punctuation_tags=reading.tag_list("punctuation_tags", punctuation if tags else ()),
    )


def _is_surely_trace(leaf: Leaf, phrase_categories: set[str]) -> bool:
    """A lone `*` or `0` may be text, unless it stands where only a phrase can."""
    if leaf.tag in _PENN_TAGS or not _TRACE.fullmatch(leaf.text):
        return False
    if leaf.text.startswith("*") and len(leaf.text) > 1:
        return True
    category = _category(leaf.tag)
    return category in phrase_categories | {"C", "NP", "WNP"} and not _NUMERAL_TAG.search(category)


def _is_empty(leaf: Leaf, dialect: _Dialect) -> bool:
    category = _category(leaf.tag)
    if category == _EMPTY_TAG:
        return True
    if not dialect.bare_traces or not _TRACE.fullmatch(leaf.text):
        return False
    if leaf.text.startswith("0"):
        return not _NUMERAL_TAG.search(category)
    return category not in dialect.punctuation_tags and category != "SYM"


def _without_lemma(text: str) -> str:
    """The word of `word-lemma`. Where both hold hyphens, they mostly hold equally many."""
    hyphens = [index for index, character in enumerate(text[1:-1], 1) if character == "-"]
    word = text[: hyphens[len(hyphens) // 2]] if hyphens else text
    return word.replace("<dash/>", "-")


def _token(text: str, dialect: _Dialect, dropped: Counter[str]) -> str:
    token = unescape(text)
    if dialect.lemmas:
        dropped["lemmas"] += "-" in token[1:-1]
        token = _without_lemma(token)
    if dialect.split_marks:
        token = token.strip(_SPLIT_MARKS) or token
    if dialect.readings:
        token, count = _READING.subn("", token)
        dropped["readings"] += count
    return token


def _sentence(tree: Tree, dialect: _Dialect, reading: Reading) -> Sentence:
    categories = [_category(leaf.tag) for leaf in tree.leaves]
    for start, end, label in tree.phrases:
        if (category := _category(label)) in dialect.markup_tags:
            categories[start:end] = [category] * (end - start)
    own_id = ""
    kept, tokens, tags, is_word = [], [], [], []
    for leaf, category in zip(tree.leaves, categories, strict=True):
        kept.append(False)
        if category in dialect.markup_tags:
            reading.dropped[f"{category} nodes"] += 1
            own_id = leaf.text if leaf.tag == "ID" else own_id
        elif _is_empty(leaf, dialect):
            reading.dropped["empty elements"] += 1
        else:
            kept[-1] = True
            tokens.append(_token(leaf.text, dialect, reading.dropped))
            tags.append(category)
            by_tag = dialect.tags and category
            is_word.append(
                category not in dialect.punctuation_tags
                if by_tag
                else not is_punctuation(tokens[-1])
            )
    check_tokens(tokens, reading.file, tree.line)
    before = list(accumulate(kept, initial=0))
    brackets = [
        Bracket(before[start], before[end], _category(label))
        for start, end, label in tree.phrases
        if before[end] > before[start]
    ]
    return Sentence(
        id=own_id,
        tokens=tuple(tokens),
        is_word=tuple(is_word),
        tags=tuple(tags) if dialect.tags else (),
        brackets=_without_wrapper(brackets, is_word),
        file=reading.file,
        line=tree.line,
    )


def _without_wrapper(brackets: list[Bracket], is_word: Sequence[bool]) -> tuple[Bracket, ...]:
    """Remove ROOT, TOP or a label-less bracket, unless nothing else holds the words together.

    Punctuation that hangs from the wrapper moves into the phrase below it.
    """
    words = [index for index, word in enumerate(is_word) if word] or [0, len(is_word) - 1]
    spanning = [
        index
        for index, (start, end, _) in enumerate(brackets)
        if start <= words[0] <= words[-1] < end
    ]
    if spanning and brackets[0].label in WRAPPERS:
        top = next((index for index in spanning if brackets[index].label not in WRAPPERS), 0)
        removed = {index for index in spanning if index <= top or not top}
        rest = [bracket for index, bracket in enumerate(brackets) if index not in removed]
        brackets = [Bracket(0, len(is_word), brackets[top].label), *rest]
    return tuple(bracket if bracket.label else bracket._replace(label="X") for bracket in brackets)
