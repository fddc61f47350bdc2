"""From bracketed trees to sentences, by a file's habits: which leaves are tokens, how spelled.

Each rule looks at what the file holds, never at its name.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile

from syntaxlens.corpora.limits import check_tokens
from syntaxlens.corpora.tokens import unescape
from syntaxlens.corpora.treebanks.brackets import Leaf, RawTree, WrittenTree, build_tree
from syntaxlens.corpora.treebanks.conventions import TreebankPart
from syntaxlens.corpora.treebanks.doubts import Doubt
from syntaxlens.corpora.treebanks.labels import (
    category_of,
    guess_wrappers,
    has_labels,
    names_a_phrase,
    phrase_category,
    without_wrapper,
)
from syntaxlens.corpora.treebanks.leaves import (
    categorised_leaves,
    doubt_fields,
    guess_markup_tags,
    has_bracketed_words,
    settle_spaces,
    with_whole_leaves,
    with_words_unbracketed,
)
from syntaxlens.corpora.treebanks.marks import word_of
from syntaxlens.corpora.treebanks.tags import (
    NUMERAL_TAG,
    PENN_PUNCTUATION,
    PENN_WORD_TAGS,
    counts_as_word,
    guess_punctuation_tags,
    tags_are_informative,
)
from syntaxlens.errors import Made, SyntaxlensError, or_fault
from syntaxlens.trees import Bracket, Sentence, recounted

# Among words without tags, `(NP it)` is still read as a word with its tag.
ONE_WORD_LABELS = "labels of one-word phrases"

_EMPTY_TAG = "-NONE-"
_PENN_TAGS = PENN_WORD_TAGS | PENN_PUNCTUATION

_TRACE = re.compile(r"(?!\*[LR]RB\*)(?:\*[^*\s]+\*|\*|0)(?:[-=]\d+)*")
_INDEXED_TRACE = re.compile(r"\*(?:[A-Z]+\*)?-\d+")
# NEGRA writes a trace as `(*T1* -)`.
_TRACE_TAG = re.compile(r"\*T\d*\*|NONE|EMPTY|TRACE|-(?i:none|empty|null)-")
_POSITION = re.compile(r"([0-9]{1,4})(?:[=:_/|].+)?|.+[-=:_/|#]([0-9]{1,4})")
# Editors set the punctuation that they add in angle brackets.
_ADDED_MARK = re.compile(r"<([.,;:!?/\"'()])>")
_SPLIT_MARKS = "$@"
# Kana in full-width brackets tell how to read the characters before them.
_READING = re.compile(r"(?<=[\u3005-\u3007\u3400-\u9fff\uf900-\ufaff])（[\u3041-\u30ff]+）")


@dataclass(frozen=True)
class Dialect:
    tags: bool
    bare_words: bool
    markup_tags: frozenset[str]
    bare_traces: bool
    lemmas: bool
    split_marks: bool
    readings: bool
    punctuation_tags: frozenset[str]
    wrappers: frozenset[str]


def guess_dialect(
    trees: Sequence[WrittenTree], markup_tags: frozenset[str], part: TreebankPart
) -> Dialect:
    """Settle each convention in turn: the later guesses stand on the earlier ones."""
    phrase_categories = {category_of(label) for tree in trees for _, _, label in tree.phrases}
    leaf_categories = {category_of(tag) for tree in trees for tag, _ in tree.leaves}
    no_tokens = markup_tags | {_EMPTY_TAG}
    every = (categorised_leaves(tree, markup_tags) for tree in trees)
    sentences = [[leaf for leaf in own if leaf.tag not in no_tokens] for own in every]
    leaves = Counter(chain.from_iterable(sentences))

    untagged = sum(count for (tag, _), count in leaves.items() if not tag)
    mostly_tagged = 5 * untagged <= leaves.total()
    tags = part.switch("tags", mostly_tagged and tags_are_informative(leaves))
    if tags and untagged:
        pairs = zip(trees, sentences, strict=True)
        line = next(tree.line for tree, kept in pairs if any(not leaf.tag for leaf in kept))
        word = next(text for tag, text in leaves if not tag)
        problem = f"{untagged} words have no tag, {word[:40]!r} among them, and each is one token"
        advice = "if a leaf may hold spaces, pass --convention spaces=yes"
        part.doubts.append(Doubt(problem, advice, part.file, line))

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
    tagged = Counter(Leaf(tag, _unmarked(tag, forms[text])) for tag, text in spoken.elements())
    punctuation = guess_punctuation_tags(tagged)
    punctuation |= leaf_categories & PENN_PUNCTUATION
    split_marks = part.switch("split_marks", tags and marked)
    readings = part.switch("readings", tags and any(map(_READING.search, forms.values())))
    punctuation_tags = part.tag_list("punctuation_tags", punctuation if tags else ())
    wrappers = guess_wrappers(trees)
    bare_words = not (tags or mostly_tagged)
    habits = bare_traces, lemmas, split_marks, readings
    return Dialect(tags, bare_words, markup_tags, *habits, punctuation_tags, wrappers)


def _unmarked(tag: str, token: str) -> str:
    added = _ADDED_MARK.fullmatch(token)
    return added[1] if added and tag not in ("", "X", *_PENN_TAGS) else token


def _is_split_word(first: str, second: str) -> bool:
    marked = second[0] in _SPLIT_MARKS and first[-1] == second[0]
    return marked and first[-2:-1].isalpha() and second[1:2].isalpha()


def _is_surely_trace(tag: str, text: str, phrase_categories: set[str]) -> bool:
    """A lone `*` or `0` may be text, unless it stands where only a phrase can."""
    if tag in _PENN_TAGS or not _TRACE.fullmatch(text):
        return False
    if text.startswith("*") and len(text) > 1:
        return True
    return tag in phrase_categories | {"C", "NP", "WNP"} and not NUMERAL_TAG.search(tag)


def is_empty(tag: str, text: str, dialect: Dialect) -> bool:
    if dialect.lemmas and text.startswith("*"):
        text = _without_lemma(text)
    if tag == _EMPTY_TAG or _TRACE_TAG.fullmatch(tag):
        return True
    if not dialect.bare_traces or not _TRACE.fullmatch(text):
        return False
    if text.startswith("0"):
        return not NUMERAL_TAG.search(tag)
    return tag not in dialect.punctuation_tags and tag != "SYM"


def _without_lemma(text: str) -> str:
    """The word of `word-lemma`. Where both hold hyphens, they mostly hold equally many."""
    hyphens = [index for index, character in enumerate(text[1:-1], 1) if character == "-"]
    word = text[: hyphens[len(hyphens) // 2]] if hyphens else text
    return word.replace("<dash/>", "-")


def token_of(tag: str, text: str, dialect: Dialect, dropped: Counter[str]) -> str:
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
    return _unmarked(tag, token)


def read_constituency(raw_trees: Iterable[RawTree | SyntaxlensError], part: TreebankPart) -> None:
    """Guess the dialect of one file's trees, and add their sentences to `part`."""
    found = list(raw_trees)
    part.conventions["format"] = "brackets"
    if part.overrides.get("labels") != "no" and has_bracketed_words(_sound(found)):
        found = list(or_fault(with_words_unbracketed, found))
    labelled = part.switch("labels", has_labels(_sound(found)))
    trees = list(or_fault(lambda raw: build_tree(raw, labelled), found))
    markup = part.tag_list("markup_tags", guess_markup_tags(_sound(trees)))
    trees = list(or_fault(lambda tree: _checked(tree, markup, part.file), trees))
    spaces, pattern = settle_spaces(_sound(trees), markup, part), part.word_pattern()
    trees = list(or_fault(lambda tree: with_whole_leaves(tree, markup, spaces), trees))
    trees = list(or_fault(lambda tree: _with_words(tree, markup, pattern), trees))
    doubt_fields(_sound(trees), markup, part)
    dialect = guess_dialect(_sound(trees), markup, part)
    part.entries += or_fault(lambda tree: _sentence(tree, dialect, part), trees)


def _sound(entries: Iterable[Made | SyntaxlensError]) -> list[Made]:
    return [entry for entry in entries if not isinstance(entry, SyntaxlensError)]


def _checked(tree: WrittenTree, markup_tags: frozenset[str], file: str) -> WrittenTree:
    """Refuse an empty bracket outside markup, and leaves that are numbered out of their order."""
    markup = [phrase for phrase in tree.phrases if category_of(phrase.label) in markup_tags]
    for start, end, label in tree.phrases:
        if start == end and not any(_may_hold(node, start, label) for node in markup):
            problem = f"the bracket ({label[:30]}) in the tree that starts here holds no word"
            advice = "mend it (a word that is a bracket is written -LRB- or -RRB-)"
            raise SyntaxlensError(f"{problem}; {advice}", file, tree.line)
    numbered = list(takewhile(bool, (_POSITION.fullmatch(text) for _, text in tree.leaves)))
    places = [int(match[1] or match[2]) for match in numbered if match]
    if len(places) == len(tree.leaves) > 2 and places != sorted(places):
        first = min(places)
        if first < 2 and sorted(places) == list(range(first, first + len(places))):
            leaf = next(tree.leaves[at].text for at, to in enumerate(places) if to != first + at)
            problem = f"this tree is discontinuous: its leaf {leaf[:30]!r} is out of its place"
            advice = "convert the trees to continuous ones"
            raise SyntaxlensError(f"{problem}; {advice}", file, tree.line)
    return tree


def _may_hold(markup: Bracket, place: int, label: str) -> bool:
    """Whether an empty bracket is this markup node or a field of it, and not a lost word."""
    if markup.start < place < markup.end or (markup.start, markup.label) == (place, label):
        return True
    return place in markup[:2] and markup.label == "META" and category_of(label) not in _PENN_TAGS


def _with_words(tree: WrittenTree, markup_tags: frozenset[str], pattern: str) -> WrittenTree:
    if not pattern:
        return tree
    leaves = [
        leaf
        if category_of(leaf.tag) in markup_tags
        else Leaf(leaf.tag, word_of(leaf.text, pattern))
        for leaf in tree.leaves
    ]
    return tree._replace(leaves=leaves)


def _sentence(tree: WrittenTree, dialect: Dialect, part: TreebankPart) -> Sentence:
    own_id = tree.id
    kept, tokens, tags, texts = [], [], [], []
    for tag, text in categorised_leaves(tree, dialect.markup_tags):
        kept.append(False)
        if tag in dialect.markup_tags:
            part.dropped[f"{tag} nodes"] += 1
            own_id = text if tag == "ID" else own_id
        elif is_empty(tag, text, dialect):
            part.dropped["empty elements"] += 1
        elif (token := token_of(tag, text, dialect, part.dropped)).isspace() and dialect.tags:
            part.dropped["white space tokens"] += 1
        else:
            kept[-1] = True
            tokens.append(token)
            tags.append(tag)
            texts.append(text)
            if dialect.bare_words and tag not in ("X", "NT") and names_a_phrase(tag):
                part.dropped[ONE_WORD_LABELS] += 1
    leaves, marks = zip(tags, tokens, strict=True), dialect.punctuation_tags
    is_word = tuple(counts_as_word(tag, token, dialect.tags, marks) for tag, token in leaves)
    check_tokens(tokens, part.file, tree.line)
    phrases = recounted(tree.phrases, kept)
    brackets = [Bracket(start, end, phrase_category(label)) for start, end, label in phrases]
    known = tuple(tags) if dialect.tags else ()
    inner = without_wrapper(brackets, is_word, dialect.wrappers)
    escaped = part.escaped(tokens, texts)
    return Sentence(
        own_id,
        tuple(tokens),
        is_word,
        known,
        inner,
        file=part.file,
        line=tree.line,
        escaped=escaped,
    )
