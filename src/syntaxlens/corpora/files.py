"""Reading a file's text, however it was saved."""

import codecs
import gzip
import io
import json
import os
import re
import sys
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from syntaxlens.corpora.catalogue import advice_for_missing
from syntaxlens.corpora.limits import MAX_COMBINING_MARKS, MAX_LINE_LENGTH
from syntaxlens.errors import SyntaxlensError, first_line, warn

FilePath = str | os.PathLike[str]

STDIN = "-"

_BUFFER_SIZE = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
_END_OF_FILE = "\x1a"  # MS-DOS ended a file with Ctrl-Z
# Stands for bytes that the encoding does not have, so that the error can name their line.
_UNDECODABLE = "\udcff"
codecs.register_error("syntaxlens", lambda error: (_UNDECODABLE, error.end))

_NAME_IT = "name its encoding, as in --encoding cp1252 (or latin-1, gbk, ...), or save it as UTF-8"
_MARK = r"[^\w\s\x00-\x7f]"
_TOO_MANY_MARKS = re.compile(rf"(?<!{_MARK}){_MARK}{{{MAX_COMBINING_MARKS + 1}}}")


class _StandardInput(io.RawIOBase):
    """Gives the bytes that are ready. Closing it leaves the real standard input open."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if sys.stdin is None:
            raise SyntaxlensError("it is closed; name a file", display_name(STDIN))
        return sys.stdin.buffer.readinto1(buffer)  # type: ignore[union-attr, no-any-return]


def display_name(path: FilePath) -> str:
    """What messages call this file."""
    return "standard input" if os.fspath(path) == STDIN else os.fspath(path)


def read_text(path: FilePath, encoding: str | None = None) -> str:
    """The whole file as `read_lines` gives it, each line ended by a line feed."""
    return "".join(f"{line}\n" for line in read_lines(path, encoding))


def read_lines(
    path: FilePath,
    encoding: str | None = None,
    longest_json: int = MAX_LINE_LENGTH,
    on_doubt: Callable[[str], None] | None = None,
) -> Iterator[str]:
    """Lines in NFC and without their line break, each as soon as it is complete.

    A byte-order mark outranks `encoding`, and gzip is known by its content.
    longest_json: the limit for a line that opens as JSON does, which may hold a whole table.
    on_doubt: is told, in place of a warning, why `encoding` seems wrong.
    """
    name = display_name(path)
    on_doubt = on_doubt or (lambda problem: warn(f"{name} {problem}"))
    try:
        raw: Any = _StandardInput() if os.fspath(path) == STDIN else io.FileIO(path)
        with io.BufferedReader(raw, _BUFFER_SIZE) as stream:
            if stream.peek().startswith(_GZIP_MAGIC):
                stream = io.BufferedReader(gzip.GzipFile(fileobj=stream), _BUFFER_SIZE)
            encoding = _encoding(stream.peek(), encoding, on_doubt)
            yield from _decode(stream, encoding, name, longest_json)
    except FileNotFoundError as error:
        raise SyntaxlensError(f"no such file; {advice_for_missing(name)}", name) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        problem = f"this gzip file is damaged ({first_line(error)}); fetch it again"
        raise SyntaxlensError(problem, name) from error
    except OSError as error:
        raise SyntaxlensError(f"cannot read: {error.strerror or error}", name) from error


def normalize(text: str, file: str = "", line: int = 0) -> str:
    """Compose accents (NFC), as the text that models learn from has them."""
    if text.isascii():
        return text
    if re.search("[\ud800-\udfff]", text):
        problem = "the text is not valid Unicode; give UTF-8"
    elif not unicodedata.is_normalized("NFC", text) and _TOO_MANY_MARKS.search(text):
        limit = MAX_COMBINING_MARKS
        problem = f"more than {limit} combining marks in a row, the limit; remove them"
    else:
        return unicodedata.normalize("NFC", text)
    raise SyntaxlensError(problem, file, line)


def _decode(
    stream: io.BufferedReader, encoding: str, name: str, longest_json: int
) -> Iterator[str]:
    for number, line in enumerate(_lines(stream, encoding, longest_json), start=1):
        if line == _END_OF_FILE:
            return
        line = line.removesuffix(_END_OF_FILE).removesuffix("\n")
        if len(line) > MAX_LINE_LENGTH and len(line) > (limit := _limit(line, longest_json)):
            problem = f"a line has more than {limit:,} characters, the limit; break it up"
        elif "\0" in line:
            problem = "this is binary data, not text; unpack the file or save it as plain text"
        elif _UNDECODABLE in line:
            problem = f"this is not {encoding.upper().removesuffix('-SIG')} text; {_NAME_IT}"
        else:
            yield normalize(line, name, number)
            continue
        raise SyntaxlensError(problem, name, number)


def _encoding(start: bytes, asked: str | None, on_doubt: Callable[[str], None]) -> str:
    """The encoding of a file that starts so."""
    detected = json.detect_encoding(start)
    if asked is None:
        return detected
    try:
        b"ab\n\0".decode(asked, "syntaxlens")
    except (LookupError, ValueError):
        problem = f"{asked!r} is no text encoding; try --encoding cp1252, latin-1, gbk or shift_jis"
        raise SyntaxlensError(problem) from None
    if detected in ("utf-8-sig", "utf-16", "utf-32"):  # the forms with a byte-order mark
        return detected
    if codecs.lookup(asked).name == "utf-16":  # the zero bytes of ASCII characters tell the order
        return "utf-16-be" if start[0::2].count(0) > start[1::2].count(0) else "utf-16-le"
    as_utf8 = codecs.getincrementaldecoder("utf-8")("syntaxlens").decode(start)
    looks_like_utf8 = not start.isascii() and _UNDECODABLE not in as_utf8
    if looks_like_utf8 and not codecs.lookup(asked).name.startswith("utf"):
        on_doubt(f"looks like UTF-8, but is read as {asked} because --encoding says so")
    return asked


def _limit(line: str, longest_json: int) -> int:
    return longest_json if re.match(r"\s*[\[{]", line) else MAX_LINE_LENGTH


def _lines(stream: io.BufferedReader, encoding: str, longest_json: int) -> Iterator[str]:
    """Decoded lines. One that outgrows the limit comes unfinished, for the caller to refuse."""
    try:
        with io.TextIOWrapper(stream, encoding, "syntaxlens") as text:
            while line := text.readline(MAX_LINE_LENGTH + 2):
                if not line.endswith("\n") and len(line) > MAX_LINE_LENGTH:
                    line += text.readline(_limit(line, longest_json) + 2 - len(line))
                yield line
    except UnicodeError:  # some codecs raise without asking the error handler
        yield _UNDECODABLE
