import pytest

from syntaxlens import read_treebank
from syntaxlens.corpora.spacing import joined
from syntaxlens.corpora.text.inputs import sentences_of


def texts(sentences):
    return [joined(item.tokens, item.space_after) for item in sentences]


def conllu(tmp_path, *rows, text=""):
    lines = [f"# text = {text}"] if text else []
    for row in rows:
        number, form, *misc = row.split()
        head = "_" if "-" in number else str(int(number) - 1)
        lines.append("\t".join([number, form, "_", "_", "_", "_", head, "_", "_", *(misc or "_")]))
    (tmp_path / "a.conllu").write_text("\n".join(lines) + "\n")
    return read_treebank(tmp_path / "a.conllu").sentences


def test_raw_text_keeps_its_spacing():
    written = ['"I didn\'t (really) go," Dr. Li said.[2]', "We cannot  pay $3.50!"]
    assert texts(sentences_of(" ".join(written), False)) == [" ".join(w.split()) for w in written]


@pytest.mark.parametrize("text", ["a b .", [["a", "b", "."]]])
def test_tokens_have_no_spacing(text):
    assert [item.space_after for item in sentences_of(text, True)] == [()]


def test_words_of_a_range_touch_only_if_they_spell_it(tmp_path):
    rows = ["1-2 zum", "1 zu", "2 dem", "3-4 didn't SpaceAfter=No", "3 did", "4 n't", "5 ."]
    assert texts(conllu(tmp_path, *rows)) == ["zu dem didn't."]


def test_spacing_needs_a_sign_in_the_file(tmp_path):
    rows = ["1-2 didn't", "1 did", "2 n't", "3 go", "4 ."]
    assert conllu(tmp_path, *rows)[0].space_after == ()
    assert conllu(tmp_path, *rows, text="didn't go .")[0].space_after == ()
    assert conllu(tmp_path, *rows, text="Another text.")[0].space_after == ()
    assert texts(conllu(tmp_path, *rows, text="didn't go.")) == ["didn't go."]
