"""Any input gives sentences or our error, and writing then reading gives the same tree."""

import unicodedata
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk import Tree

from syntaxlens import SyntaxlensError, read_treebank
from syntaxlens.corpora.text.sentences import read_sentences
from syntaxlens.corpora.tokens import escape, is_punctuation, unescape
from syntaxlens.corpora.treebanks.writing import to_brackets, to_conllu
from syntaxlens.trees import Bracket, Sentence

pytestmark = pytest.mark.filterwarnings("ignore::syntaxlens.errors.SyntaxlensWarning")

FRAGMENTS = [
    *"() \n\t\\/*#_-0`'é",
    *["(S ", "(NP-1 ", "(NN a)", "(ID x)", "(CODE ", "(-NONE- *)", "(N a-b)", "(. .)", "*T*-1"],
    *["-LRB-", "-SP-", "-U+0041-", "LRB", "<S>", "/*", "1\ta\t_\tX\t_\t_\t0\tr\t_\t_\n", "2\tb\t"],
]
fragments = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=30).map("".join)
tokens = (fragments | st.text(st.characters(codec="utf-8"), min_size=1, max_size=5)).map(
    lambda text: unicodedata.normalize("NFC", text)
)


@pytest.fixture(scope="module")
def read_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("properties") / "input"

    def from_bytes(content):
        path.write_bytes(content)
        return read_treebank(path, skip_bad=True, conventions={"odd_words": "warn"}).sentences

    return from_bytes


def untagged(words, **tree):
    return Sentence("input:1", tuple(words), tuple(not is_punctuation(w) for w in words), **tree)


@st.composite
def bracketed_sentences(draw):
    words = draw(st.lists(tokens, min_size=1, max_size=8))
    brackets, pending = [], [(0, len(words))]
    while pending:
        start, end = pending.pop()
        brackets.append(Bracket(start, end))
        if end - start > 1:
            middle = draw(st.integers(start + 1, end - 1))
            pending += [span for span in ((middle, end), (start, middle)) if draw(st.booleans())]
    return untagged(words, brackets=tuple(brackets))


@settings(max_examples=300)
@given(st.binary() | fragments.map(str.encode) | fragments.map(lambda text: f"(S {text})".encode()))
def test_any_file_gives_sentences_or_our_error(read_bytes, content):
    with suppress(SyntaxlensError):
        for sentence in read_bytes(content):
            assert all(sentence.tokens)
            assert all(0 <= a < b <= len(sentence.tokens) for a, b, _ in sentence.brackets or ())


@given(st.lists(st.text() | fragments), st.booleans())
def test_any_text_gives_a_sentence_a_line_or_more_or_our_error(lines, tokenized):
    with suppress(SyntaxlensError):
        found = {sentence.line for sentence in read_sentences(lines, tokenized=tokenized)}
        assert found == set(range(1, len(lines) + 1))


@settings(max_examples=300)
@given(tokens)
def test_escapes_come_undone(token):
    assert unescape(escape(token)) == token


@given(bracketed_sentences())
def test_brackets_are_read_back(read_bytes, sentence):
    line = to_brackets(sentence)
    assert read_bytes(line.encode()) == (sentence,)
    assert tuple(map(unescape, Tree.fromstring(line).leaves())) == sentence.tokens


@given(
    st.lists(tokens.filter(str.isprintable).filter(lambda t: " " not in t), min_size=1, max_size=6),
    st.data(),
)
def test_any_governors_are_read_back(read_bytes, words, data):
    governors = tuple(data.draw(st.integers(-1, len(words) - 1)) for _ in words)
    sentence = untagged(words, governors=governors, directed=data.draw(st.booleans()))
    (back,) = read_bytes(to_conllu(sentence).encode())
    assert replace(back, tags=(), relations=()) == sentence
