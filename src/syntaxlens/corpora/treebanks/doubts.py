"""Signs that a treebank's words are no words, whatever its dialect.

They need only the sentences, so they also tell of a run that an earlier release stored.
"""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from syntaxlens.corpora.treebanks.brackets import WRAPPERS
from syntaxlens.corpora.treebanks.labels import names_a_clause, names_a_phrase
from syntaxlens.corpora.treebanks.marks import shared_mark, word_of
from syntaxlens.corpora.treebanks.tags import NUMERAL_TAG, WORD_TAGS
from syntaxlens.errors import SyntaxlensError, counted
from syntaxlens.trees import ROOT, Bracket, Sentence

CAVEAT = "The treebank may be misread: "

_FIRST, _LAST = 0, -1
_NEARLY_ALL = 0.75
# Fewer different sentences than this may be alike by chance, or by a template.
_MANY = 10
_MARKER = re.compile(r"</?\w+/?>|\[[A-Z]+\]|([-_*])\1?[A-Za-z]+\1\1?|&#?\w+;")
_MARK_NAME = re.compile(
    r"comma|period|dot|(full_?)?stop|(semi_?)?colon|q(uestion)?_?mark|punct?|eos", re.IGNORECASE
)
_CODE = re.compile(r"[a-z]{1,2}[A-Z]{2,}")
_ENTITY = re.compile(r"&(quot|apos|#\d+|#x[\da-fA-F]+);")
_ID = re.compile(r"\d|://")


@dataclass(frozen=True)
class Doubt:
    """sure: whether the sign leaves so little room for chance that the job should stop.

    of_heads: whether it is only about HEAD, and so of no concern in text to parse.
    """

    problem: str
    advice: str
    file: str = ""
    line: int = 0
    sure: bool = False
    of_heads: bool = False

    @property
    def warning(self) -> str:
        return str(SyntaxlensError(f"{self.problem}; {self.advice}", self.file, self.line))


def caveat_of(doubts: Sequence[Doubt]) -> str:
    """What to say beside every figure. Like a sentence's id, it names no folder."""
    return f"{CAVEAT}{doubts[0].problem}; {doubts[0].advice}." if doubts else ""


def find_doubt(sentences: Iterable[Sentence], markup_tags: Collection[str] = ()) -> Doubt | None:
    """The first sign that these sentences show. The later signs often follow from the earlier.

    markup_tags: those in force, which advice to set that convention has to keep.
    """
    firsts: dict[tuple[str, ...], Sentence] = {}
    for item in sentences:
        if item.scorable:
            firsts.setdefault(item.tokens, item)
    distinct = list(firsts.values())
    annotation = partial(_annotation, markup_tags)
    of_words = (_no_text, _mark, _index, _marker, annotation, _last_word, _entities)
    for sign in (*of_words, _branching, _no_heads):
        if distinct and (doubt := sign(distinct)):
            return doubt
    return None


def _doubt(example: Sentence, problem: str, advice: str, sure: bool = False) -> Doubt:
    return Doubt(problem, advice, example.file, example.line, sure)


def _shown(token: str) -> str:
    return repr(token[:40])


def _option(name: str, value: str) -> str:
    return f"--convention {shlex.quote(f'{name}={value}')}"


def _no_text(sentences: Sequence[Sentence]) -> Doubt | None:
    """Some corpora ship without their licensed text: with positions or tags in its place."""
    tokens = [token for item in sentences for token in item.tokens]
    tagged = (zip(item.tokens, item.tags, strict=False) for item in sentences)
    as_tags = sum(token == tag for pairs in tagged for token, tag in pairs if token.isalpha())
    as_tags = max(as_tags, sum(token in WORD_TAGS for token in tokens))  # as in `(cat NN)`
    advice = "restore the text as the corpus's README says"
    for kind, count in (("numbers", sum(map(str.isdecimal, tokens))), ("their tags", as_tags)):
        if count >= max(6, _NEARLY_ALL * len(tokens)):
            example = _shown(" ".join(sentences[0].tokens))
            return _doubt(sentences[0], f"most words are only {kind}, as in {example}", advice)
    return None


def _mark(sentences: Sequence[Sentence]) -> Doubt | None:
    found = shared_mark(Counter(word for item in sentences for word in item.words))
    if found is None:
        return None
    example = next(item for item in sentences if found.example in item.words)
    problem = f"{100 * found.count // found.total}% of the words hold the mark {found.mark!r}"
    problem += f", as {_shown(found.example)} does"
    word = _shown(word_of(found.example, found.pattern))
    advice = f"if the word there is {word}, pass {_option('word', found.pattern)}"
    most = found.count > max(2, found.total / 2)
    return _doubt(example, problem, advice, sure=most and not found.is_spelling)


def _index(sentences: Sequence[Sentence]) -> Doubt | None:
    """Words that end in their position, with no mark before it: `The1 cat2 sat3`."""

    def is_numbered(item: Sentence, first: int) -> bool:
        places = enumerate(item.tokens, first)
        return all(token.endswith(str(place)) and token != str(place) for place, token in places)

    numbered = [item for item in sentences if is_numbered(item, 0) or is_numbered(item, 1)]
    if len(numbered) < _NEARLY_ALL * len(sentences):
        return None
    problem = f"the words end in their position, as in {_shown(' '.join(numbered[0].tokens))}"
    # No pattern tells a numeral from the position after it.
    return _doubt(numbered[0], problem, "remove the positions from the file")


def _tag_at(sentence: Sentence, index: int) -> str:
    return sentence.tags[index] if sentence.tags else ""


def _is_marker(sentence: Sentence, index: int) -> bool:
    """Whether the token is a name, such as `</s>` or `yyDOT` under the tag yyDOT."""
    token, tag = sentence.tokens[index], _tag_at(sentence, index)
    if not sentence.is_word[index]:
        return False
    if _MARK_NAME.fullmatch(token):
        stands_out = token.isupper() and not " ".join(sentence.tokens).isupper()
        return stands_out or bool(tag and tag not in WORD_TAGS)
    named = token == tag and token not in WORD_TAGS and len(token) > 2 and not token.islower()
    return named or _MARKER.fullmatch(token) is not None


def _marker(sentences: Sequence[Sentence]) -> Doubt | None:
    """Punctuation, or the edge of a sentence, that is written as a name."""
    for edge, verb in ((_LAST, "ends"), (_FIRST, "opens")):
        marked = [item for item in sentences if _is_marker(item, edge)]
        sure = len(marked) >= max(2, _NEARLY_ALL * len(sentences))
        # In real text, many sentences end in a quote or another mark.
        if sure or len(marked) >= max(3, len(sentences) / 3):
            share = "nearly every sentence" if sure else counted(len(marked), "sentence")
            problem = f"a word like {_shown(marked[0].tokens[edge])} {verb} {share}"
            return _doubt(marked[0], problem, _as_punctuation(sentences, marked, edge), sure)
    for item in sentences:
        for index, (token, tag) in enumerate(zip(item.tokens, item.tags, strict=False)):
            coded = token == tag and (_CODE.fullmatch(token) or _MARK_NAME.fullmatch(token))
            if coded and item.is_word[index]:
                problem = f"the word {_shown(token)} is only the name of its tag"
                return _doubt(item, problem, _as_punctuation(sentences, [item], index))
    return None


def _as_punctuation(sentences: Sequence[Sentence], marked: Sequence[Sentence], index: int) -> str:
    """Advice that makes punctuation of the token at this index of the marked sentences."""
    tags = {_tag_at(item, index) for item in marked}
    if "" in tags or tags & WORD_TAGS:
        return "if it is no word, remove it or write it as punctuation"
    tagged = [(item, at, tag) for item in sentences for at, tag in enumerate(item.tags)]
    of_words = {tag for item, at, tag in tagged if item.is_word[at] and not _is_marker(item, at)}
    tags |= {tag for item, at, tag in tagged if not item.is_word[at]}
    tags |= {tag for _, _, tag in tagged} - of_words - WORD_TAGS
    return f"if it is punctuation, pass {_option('punctuation_tags', ' '.join(sorted(tags)))}"


def _edge_node(sentence: Sentence, edge: int) -> tuple[str, bool]:
    """The label of the top's first or last child, and whether a clause holds all that is left."""
    size = len(sentence.tokens)
    top, *below = sentence.brackets or [Bracket(0, size, "")]
    at = edge % size
    start, end, label = next(
        (item for item in below if item.start <= at < item.end),
        (at, at + 1, _tag_at(sentence, edge)),
    )
    rest = (end, size) if edge == _FIRST else (0, start)
    clause = any(item[:2] == rest and names_a_clause(item.label) for item in below)
    return label, clause and top.label in (*WRAPPERS, "X")


def markup_option(markup_tags: Collection[str], more: Iterable[str]) -> str:
    return _option("markup_tags", " ".join(sorted({*markup_tags, *more})))


def _annotation(markup_tags: Collection[str], sentences: Sequence[Sentence]) -> Doubt | None:
    """A node of one unknown label that stands beside every tree, or that holds an id."""
    if sentences[0].brackets is None:
        return None
    for edge, verb in ((_FIRST, "opens"), (_LAST, "ends")):
        nodes = [(item, *_edge_node(item, edge)) for item in sentences if item.is_word[edge]]
        for label, _ in Counter(label for _, label, _ in nodes).most_common(1):
            if not label or label in WORD_TAGS or names_a_phrase(label) or NUMERAL_TAG.match(label):
                continue
            own = [(item, beside) for item, name, beside in nodes if name == label]
            apart = sum(beside for _, beside in own)
            ids = sum(_has_id(item, edge) for item, _ in own)
            if apart >= _NEARLY_ALL * len(sentences) or ids >= max(2, _NEARLY_ALL * len(sentences)):
                example = own[0][0]
                problem = f"a node {_shown(label)} {verb} nearly every tree, and"
                problem += f" {_shown(example.tokens[edge])} in it is read as a word"
                advice = f"if it is a note, pass {markup_option(markup_tags, [label])}"
                return _doubt(example, problem, advice, sure=min(apart, ids) > 0)
    return None


def _has_id(sentence: Sentence, edge: int) -> bool:
    coded = [bool(_ID.search(word)) for word in sentence.words]
    return coded[edge] and not all(coded)


def _stands_apart(sentence: Sentence) -> bool:
    """Whether the last token governs nothing, or lies in no phrase below the top."""
    size = len(sentence.tokens)
    if sentence.governors:
        return size - 1 not in sentence.governors and sentence.governors[_LAST] != ROOT
    return not any(
        0 < start < size - 1 and end == size for start, end, _ in sentence.brackets or ()
    )


def _last_word(sentences: Sequence[Sentence]) -> Doubt | None:
    """One word that ends nearly every sentence, as a full stop does.

    So does a verb's ending in Japanese or Korean, whose scripts have no letter case.
    """
    ((word, _),) = Counter(item.tokens[_LAST] for item in sentences).most_common(1)
    ending = [item for item in sentences if item.tokens[_LAST] == word and item.is_word[_LAST]]
    ending = list(filter(_stands_apart, ending))
    if len(ending) < max(3, _NEARLY_ALL * len(sentences)):
        return None
    if word.isalpha() and (not word.isupper() or " ".join(ending[0].tokens).isupper()):
        ordinary = word.upper() == word.lower() or _tag_at(ending[0], _LAST) in WORD_TAGS
        hits = _hits(sentences, without_last=True)
        if ordinary or len(ending) < _MANY or hits.left > hits.right:
            return None
    problem = f"the word {_shown(word)} ends {len(ending):,} of {len(sentences):,} sentences"
    return _doubt(ending[0], problem, _as_punctuation(sentences, ending, _LAST))


def _entities(sentences: Sequence[Sentence]) -> Doubt | None:
    """Marks that were escaped for XML, as Moses does. Text from the web has a few of its own."""
    escaped = [item for item in sentences if any(map(_ENTITY.search, item.tokens))]
    if len(escaped) < max(3, len(sentences) / 10):
        return None
    example = _shown(next(filter(_ENTITY.search, escaped[0].tokens)))
    problem = f"{counted(len(escaped), 'sentence')} hold XML's escapes, such as {example}"
    return _doubt(escaped[0], problem, "write the characters themselves")


def _no_heads(sentences: Sequence[Sentence]) -> Doubt | None:
    """What tokenizers write for a sentence that is not parsed: HEAD is 0, or the ID less 1."""
    long = [item for item in sentences if item.governors and len(item.words) > 3]
    roots = [item for item in long if set(item.governors or ()) == {ROOT}]
    chains = [item for item in long if item.governors == (ROOT, *range(len(item.tokens) - 1))]
    for found, fewest, head in ((roots, 1, "0"), (chains, _MANY, "the token before")):
        if len(found) >= max(fewest, _NEARLY_ALL * len(long)):
            problem = f"in {counted(len(found), 'sentence')} every HEAD is {head}"
            advice = "if the file is not parsed, give one with gold trees"
            return Doubt(problem, advice, found[0].file, found[0].line, of_heads=True)
    return None


@dataclass(frozen=True)
class _Hits:
    """The shares of the left-branching and the right-branching trees' spans that are gold."""

    left: float
    right: float


def _hits(sentences: Sequence[Sentence], without_last: bool = False) -> _Hits:
    left = right = spans = 0
    for item in sentences:
        size = len(item.words) - without_last
        gold = {(start, end) for start, end, _ in item.word_brackets() if 1 < end - start < size}
        left += sum(start == 0 for start, _ in gold)
        right += sum(end == size for _, end in gold)
        spans += max(size - 2, 0)
    return _Hits(left / max(spans, 1), right / max(spans, 1))


def _branching(sentences: Sequence[Sentence]) -> Doubt | None:
    """Right-branching trees find nothing, and not because the language branches to the left."""
    long = [item for item in sentences if item.brackets and len(item.words) > 3]
    if len(long) < _MANY or (hits := _hits(long)).right > 0.03:
        return None
    problem = f"right-branching trees score near zero on {counted(len(long), 'sentence')}"
    shorter = _hits(long, without_last=True)
    # A verb that ends a flat clause leaves neither one phrase before it nor a few last words.
    last = Counter(item.words[_LAST] for item in long)
    few = sum(count for _, count in last.most_common(3)) >= _NEARLY_ALL * len(long)
    rests = (item.word_brackets() for item in long)
    clauses = sum(any(_is_rest(*phrase, rest[0].end) for phrase in rest) for rest in rests)
    if shorter.right > max(shorter.left, 0.15) and (few or clauses >= _NEARLY_ALL * len(long)):
        example = long[0]
        at = max(index for index, is_word in enumerate(example.is_word) if is_word)
        problem += f", but not without their last word, such as {_shown(example.tokens[at])}"
        return _doubt(example, problem, _as_punctuation(sentences, [example], at))
    if max(hits.left, shorter.right) <= 0.03:
        example_text = _shown(" ".join(long[0].tokens))
        problem += f", and so do left-branching ones, as in {example_text}"
        return _doubt(long[0], problem, "check with inspect that the trees have phrases")
    return None


def _is_rest(start: int, end: int, label: str, words: int) -> bool:
    return (start, end) == (0, words - 1) and names_a_clause(label)
