import gzip
import io
import os
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntaxlens.corpora import files
from syntaxlens.corpora.files import find_files, read_lines, read_text
from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning

TEXT = "Le café est fermé\n\nnaïve\tÅ\n"
SAVED = {
    "plain": TEXT.encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no final newline": TEXT.rstrip().encode(),
    "ctrl-z": TEXT.encode() + b"\x1a",
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be with bom": f"\ufeff{TEXT}".encode("utf-16-be"),
    "utf-16-le without bom": TEXT.encode("utf-16-le"),
    "utf-16-be without bom": TEXT.encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "decomposed": unicodedata.normalize("NFD", TEXT).encode(),
    "gzip": gzip.compress(TEXT.encode("utf-16")),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.txt"


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_text(path, monkeypatch, form):
    path.write_bytes(SAVED[form])
    assert read_text(path) == TEXT
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED[form])))
    assert read_text("-") == TEXT
    assert not sys.stdin.closed


@given(st.text("aé😀\r\n\u2028\x0c"), st.sampled_from(["utf-8-sig", "utf-16"]), st.integers(1, 5))
def test_lines_do_not_depend_on_where_chunks_end(tmp_path_factory, text, encoding, size):
    path = tmp_path_factory.getbasetemp() / "chunks.txt"
    path.write_bytes(text.encode(encoding))
    with pytest.MonkeyPatch.context() as patch, path.open(encoding=encoding) as stream:
        patch.setattr(files, "_CHUNK_SIZE", size)
        assert list(read_lines(path)) == [line.removesuffix("\n") for line in stream]


def test_a_pipe_gives_each_line_before_the_next_is_written(monkeypatch):
    reading, writing = os.pipe()
    # The producer closes first, which frees a reader that waits for more.
    with (
        os.fdopen(reading) as stdin,
        ThreadPoolExecutor(1) as reader,
        os.fdopen(writing, "wb", buffering=0) as producer,
    ):
        monkeypatch.setattr(sys, "stdin", stdin)
        lines = read_lines("-")
        for sent, expected in [(b"\n", ""), (b"one\r", "one"), (b"\ntwo\n", "two")]:
            producer.write(sent)
            assert reader.submit(next, lines).result(timeout=30) == expected
        lines.close()


def test_a_legacy_encoding_is_refused_with_its_line_and_read_when_named(path):
    path.write_bytes("one\ntwo\ncafé\n".encode("cp1252"))
    with pytest.raises(SyntaxlensError, match=r"file\.txt, line 3: .*--encoding"):
        read_text(path)
    assert read_text(path, "cp1252") == "one\ntwo\ncafé\n"


def test_a_byte_order_mark_outranks_the_named_encoding(path):
    path.write_bytes(SAVED["utf-16"])
    assert read_text(path, "latin-1") == TEXT


def test_utf8_read_as_a_legacy_encoding_is_not_garbled_in_silence(path):
    path.write_bytes(SAVED["plain"])
    with pytest.warns(SyntaxlensWarning, match="looks like UTF-8"):
        read_text(path, "latin-1")


@pytest.mark.parametrize("encoding", ["klingon", "hex", "rot13", "idna", "", "a\0"])
def test_what_is_no_text_encoding_is_refused(path, encoding):
    path.write_text("a")
    with pytest.raises(SyntaxlensError, match="is no text encoding"):
        read_text(path, encoding)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(SAVED["gzip"][:-9], "gzip file is damaged"), (b"PK\x03\x04\x14\0\0\0\xff", "binary")],
)
def test_unreadable_content_is_named(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(SyntaxlensError, match=cause):
        read_text(path)


@pytest.fixture
def folder(tmp_path):
    names = "b.mrg a/z.MRG license_deal.mrg README.md LICENSE-CC-BY-4.0 .DS_Store b.mrg~ .git/x"
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_a_folder_gives_its_files_sorted_without_documentation_or_hidden_ones(folder):
    (folder / "a" / "loop").symlink_to(folder)
    found = find_files([folder])
    assert found.files == tuple(folder / name for name in ("a/z.MRG", "b.mrg", "license_deal.mrg"))
    assert len(found.passed_over) == 5


def test_a_pattern_gives_the_same_files_whether_we_expand_it_or_the_shell(folder):
    expected = find_files([folder]).files
    assert find_files([folder / "*"]).files == expected
    assert find_files(sorted(folder.glob("[!.]*"))).files == expected
    assert find_files([folder / "**" / "*.MRG"]).files == expected[:1]


def test_a_file_named_twice_is_read_once(folder):
    with pytest.warns(SyntaxlensWarning, match="more than once"):
        assert len(find_files([folder / "b.mrg", folder / "a" / ".." / "b.mrg"]).files) == 1


@pytest.mark.parametrize("name", ["absent.mrg", "*.absent", "x" * 5000, "b.mrg/below"])
def test_a_missing_path_is_named(folder, name):
    with pytest.raises(SyntaxlensError, match="no such file"):
        find_files([folder / name])
