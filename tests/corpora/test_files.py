import gzip
import io
import os
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syntaxlens.corpora.files import read_lines, read_text
from syntaxlens.corpora.limits import MAX_LINE_LENGTH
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


class Trickle(io.BytesIO):
    """A pipe whose writer sends a byte-order mark and then a few bytes at a time."""

    size = 1

    def readinto1(self, buffer):
        return super().readinto1(memoryview(buffer)[: self.size if self.tell() else 3])


@given(st.text("aé😀\r\n\u2028\x0c"), st.sampled_from(["utf-8-sig", "utf-16"]), st.integers(1, 5))
def test_lines_do_not_depend_on_where_chunks_end(tmp_path_factory, text, encoding, size):
    path = tmp_path_factory.getbasetemp() / "chunks.txt"
    path.write_bytes(text.encode(encoding))
    pipe = Trickle(path.read_bytes())
    pipe.size = size
    with pytest.MonkeyPatch.context() as patch, path.open(encoding=encoding) as stream:
        patch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
        expected = [line.removesuffix("\n") for line in stream]
        assert list(read_lines("-")) == list(read_lines(path)) == expected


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
        for sent, expected in [(b"\n", ""), (b"one\r\n", "one"), (b"two\n", "two")]:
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
    ids=["gzip cut short", "zip"],
)
def test_unreadable_content_is_named(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(SyntaxlensError, match=cause):
        read_text(path)


@pytest.mark.parametrize("order", ["le", "be"])
def test_utf16_without_a_mark_that_opens_outside_latin_1_is_read_when_named(path, order):
    path.write_bytes("Žena spí\n".encode(f"utf-16-{order}"))
    assert read_text(path, "utf-16") == "Žena spí\n"
    with pytest.raises(SyntaxlensError, match="line 1"):
        read_text(path)


@pytest.mark.parametrize(
    ("content", "encoding", "line"),
    [
        (b"fine\n" * 50_000 + b"caf\xe9\n", None, 50_001),
        ("one\ntwo".encode("utf-16")[:-1], None, 2),
        (b"no mark\n", "utf-32", 1),
    ],
    ids=["far down", "cut short", "no mark"],
)
def test_undecodable_bytes_are_refused_with_their_line(path, content, encoding, line):
    path.write_bytes(content)
    with pytest.raises(SyntaxlensError, match=f"line {line}: this is not UTF"):
        read_text(path, encoding)


def test_a_line_may_be_as_long_as_the_limit(path):
    path.write_bytes(b"a" * MAX_LINE_LENGTH + b"\r\n" + b"b" * (MAX_LINE_LENGTH + 1))
    with pytest.raises(SyntaxlensError, match="line 2: a line has more than"):
        read_text(path)


def test_standard_input_stays_open_when_reading_stops_early(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"one\ntwo\n")))
    assert next(read_lines("-")) == "one"
    assert not sys.stdin.closed


def test_a_closed_standard_input_is_named(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(SyntaxlensError, match="standard input: it is closed"):
        read_text("-")
