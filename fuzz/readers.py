"""Fuzz the readers of treebanks, text, task tables and matrices.

Any bytes must give a result or a SyntaxlensError, and a tree that was read must come back the
same after it is written. Run, outside CI:

    pip install atheris
    mkdir -p /tmp/inputs && python fuzz/readers.py /tmp/inputs fuzz/seeds -max_total_time=120
"""

import sys
import tempfile
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["syntaxlens"]):
    from syntaxlens.corpora.files import read_lines
    from syntaxlens.corpora.tasks.data import read_dev
    from syntaxlens.corpora.tasks.task import named_task
    from syntaxlens.corpora.text.sentences import read_sentences
    from syntaxlens.corpora.treebanks.reader import read_treebank
    from syntaxlens.corpora.treebanks.writing import to_brackets, to_conllu
    from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning
    from syntaxlens.store.matrices import read_matrices
    from syntaxlens.trees import Bracket, Sentence

ANY_WORDS = {"odd_words": "warn"}


def check_round_trip(sentence: Sentence, path: Path) -> None:
    if sentence.brackets is None:
        path.write_text(to_conllu(replace(sentence, tags=())), encoding="utf-8")
        (back,) = read_treebank(path, conventions=ANY_WORDS).sentences
        assert back.governors == sentence.governors
        return
    # As `parse` writes a tree: without labels or tags, and with a bracket around it all.
    spans = [(0, len(sentence.tokens)), *(bracket[:2] for bracket in sentence.brackets)]
    brackets = tuple(Bracket(*span) for span in spans)
    path.write_text(to_brackets(replace(sentence, tags=(), brackets=brackets)), encoding="utf-8")
    (back,) = read_treebank(path, conventions=ANY_WORDS).sentences
    assert (back.tokens, back.brackets) == (sentence.tokens, brackets)


def check(content: bytes, path: Path) -> None:
    path.write_bytes(content)
    with suppress(SyntaxlensError):
        read_matrices(path)
    with suppress(SyntaxlensError):
        _, examples = read_dev(named_task("custom"), {"dev": path}, skip_bad=True)
        assert examples.texts and all(any(texts) for texts in examples.texts)
    for tokenized in (False, True):
        with suppress(SyntaxlensError):
            assert all(all(s.tokens) for s in read_sentences(read_lines(path), tokenized=tokenized))
    try:
        sentences = read_treebank(path, skip_bad=True, conventions=ANY_WORDS).sentences
    except SyntaxlensError:
        return
    assert len({sentence.id for sentence in sentences}) == len(sentences)
    for sentence in sentences[:3]:
        if sentence.tokens:
            check_round_trip(sentence, path)


if __name__ == "__main__":
    warnings.simplefilter("ignore", SyntaxlensWarning)
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda content: check(content, Path(folder, "input")))
        atheris.Fuzz()
