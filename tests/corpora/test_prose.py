"""`parse` takes no table and no tree for prose, and prose for nothing else."""

import csv
import io
import sys
from pathlib import Path

import pytest

from syntaxlens import SyntaxlensError, SyntaxlensWarning
from syntaxlens.corpora.text.inputs import sentences_of

TEXTS = ["The film was good.", "Well, it dragged on.", 'He said "no" and left.', "Nobody came"]
TREE = "(S (NP (DT The) (NN cat)) (VP (VBD sat)))"


def table(rows, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(rows)
    return stream.getvalue()


@pytest.fixture(params=["file", "pipe"])
def parse(request, tmp_path, monkeypatch):
    def tokens_of(text, **conventions):
        path = tmp_path / "input.txt"
        path.write_bytes(text.encode())
        if request.param == "pipe":
            path = Path("-")
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return [item.tokens for item in sentences_of(path, False, conventions=conventions)]

    return tokens_of


@pytest.mark.parametrize("delimiter", ",\t;|")
@pytest.mark.parametrize(
    "rows",
    [
        [["text", "label"], [TEXTS[0], 1]],
        [["Satz", "Klasse"], *([text, "gut"] for text in TEXTS)],
        list(enumerate(TEXTS)),
        [["id", "body"], *([at, f"{text}\nMore.\n\nAnd more."] for at, text in enumerate(TEXTS))],
    ],
)
def test_a_table_is_refused(parse, rows, delimiter):
    with pytest.raises(SyntaxlensError, match=r"line 1: this is a table.*format=text"):
        parse(table(rows, delimiter))


@pytest.mark.parametrize(
    "text",
    [
        table([["sentence"], *([text] for text in TEXTS)]),
        table([text] for text in TEXTS),
        '{"text": "The cat sat."}',
        f"first {TREE}",
        f'7,"{TREE}"',
        f"#1:1.[39] {TREE}",
        "[S [NP the cat] [VP sat]]",
        "Tree('S', [Tree('NP', ['I']), Tree('VP', ['ran'])])",
    ],
)
def test_other_structure_is_refused_unless_called_text(parse, text):
    with pytest.raises(SyntaxlensError, match="not prose"):
        parse(text)
    assert len(parse(text, format="text")) >= len(text.splitlines())


@pytest.mark.parametrize("before", ["", "1\t", "wsj_0001.1 ", "news/a\t", "-12.5\t"])
def test_trees_give_their_tokens_whatever_their_ids(parse, before):
    assert parse(f"{before}{TREE}\n" * 2) == [("The", "cat", "sat")] * 2


@pytest.mark.parametrize(
    "lines",
    [
        TEXTS,
        ["Yes, it is.", "No, it is not.", "Well, maybe."],
        ["It cost 1,200 euros.", "We sold 3,400 of them.", "All 5,000 came."],
        ["Thanks and regards,", "Ann Lee, Editor"],
        ["„Ano,“ říká.", "„Ne,“ říká.", "„Snad,“ říká."],
        ["(See above (and below).)", f"The tree {TREE} is small."],
    ],
)
def test_prose_is_read(parse, lines):
    assert len(parse("\n".join(lines))) == len(lines)


def test_the_name_tells_of_a_table_with_one_row(tmp_path):
    (tmp_path / "one.csv").write_text(table([[TEXTS[0], 1]]))
    with pytest.raises(SyntaxlensError, match="this is a table"):
        sentences_of(tmp_path / "one.csv", False)


@pytest.mark.parametrize("text", [table(enumerate(TEXTS)), TREE])
def test_a_list_of_lines_is_parsed_with_a_warning(text):
    with pytest.warns(SyntaxlensWarning, match="line 1: .*parsed as prose"):
        assert list(sentences_of(text.splitlines(), False))
