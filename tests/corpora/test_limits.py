import gzip
import tracemalloc

import pytest

from syntaxlens import SyntaxlensError, read_treebank
from syntaxlens.corpora.limits import MAX_LINE_LENGTH, MAX_SENTENCE_TOKENS, MAX_TOKEN_LENGTH
from syntaxlens.corpora.text.sentences import read_sentences
from syntaxlens.corpora.treebanks.writing import to_brackets

TOO_MANY = MAX_SENTENCE_TOKENS + 1
PAST_A_LIMIT = {
    "depth": ("(X " * 100_000 + "a" + ")" * 100_000, "nested more than"),
    "depth, a bracket a line": ("(X\n" * 100_000 + "a" + "\n)" * 100_000, "nested more than"),
    "depth, never closed": ("(" * 100_000, "nested more than"),
    "tokens": ("(S" + " (NN a)" * TOO_MANY + ")", "tokens, the limit"),
    "brackets": ("(S" + " (NP (NP (NN a)))" * 100_000 + ")", "tokens, the limit"),
    "token": (f"(S (NN a) (NN {'a' * (MAX_TOKEN_LENGTH + 1)}))", "characters, the limit"),
    "marks": ("(S (NN a" + "\u0301\u0323" * 100_000 + "))", "combining marks"),
    "rows": (
        "".join(f"{n + 1}\ta\t_\tX\t_\t_\t{n}\tdep\t_\t_\n" for n in range(TOO_MANY)),
        "tokens, the limit",
    ),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_treebank_past_a_limit_is_refused(read, name):
    text, cause = PAST_A_LIMIT[name]
    with pytest.raises(SyntaxlensError, match=cause):
        read(text)


def test_the_deepest_tree_over_the_longest_sentence_is_read_and_written(read):
    inner = MAX_SENTENCE_TOKENS - 1
    text = "(X (X a) " * inner + "(X a)" + ")" * inner
    assert to_brackets(read(text).sentences[0]) == text


def test_an_endless_line_is_refused_without_being_held(tmp_path):
    path = tmp_path / "endless.gz"
    path.write_bytes(gzip.compress(b"(NN a) " * 150_000) * 100)
    tracemalloc.start()
    try:
        with pytest.raises(SyntaxlensError, match="line 1: a line has more than"):
            read_treebank(path)
        assert tracemalloc.get_traced_memory()[1] < 4 * MAX_LINE_LENGTH
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("tokenized", [False, True])
@pytest.mark.parametrize("line", ["a " * TOO_MANY, "a" * (MAX_TOKEN_LENGTH + 1)], ids=len)
def test_text_past_a_limit_is_refused(line, tokenized):
    with pytest.raises(SyntaxlensError, match=r"line 2: .*the limit"):
        list(read_sentences(["Fine.", line], tokenized=tokenized, file="in.txt"))
