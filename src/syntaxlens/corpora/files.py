"""Finding files and reading their text, however it was saved."""

import codecs
import glob
import gzip
import io
import os
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from syntaxlens.corpora.limits import MAX_COMBINING_MARKS, MAX_LINE_LENGTH
from syntaxlens.errors import SyntaxlensError, first_line, warn

FilePath = str | os.PathLike[str]

STDIN = "-"

_CHUNK_SIZE = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# Stands for bytes that the encoding does not have, so that the error can name their line.
_UNDECODABLE = "\udcff"
codecs.register_error("syntaxlens", lambda error: (_UNDECODABLE, error.end))

_LINE_BREAK = re.compile(r"\r\n?|\n")
_MARK = r"[^\w\s\x00-\x7f]"
_TOO_MANY_MARKS = re.compile(rf"(?<!{_MARK}){_MARK}{{{MAX_COMBINING_MARKS + 1}}}")
_DOCUMENTATION = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|citation|contributing|authors|[al]?gpl)"
    r"([-_ .][-\w .]*?(?<=\d)|[-_ ][-\w ]*)?(\.(txt|md|rst|html|pdf|cff))?"
    r"|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FoundFiles:
    """files: each once, in the order of the sources; a folder's or a pattern's are sorted.
    named: those of `files` that were asked for by their own name.
    passed_over: documentation, hidden files and editors' backups.
    """

    files: tuple[Path, ...]
    named: frozenset[Path]
    passed_over: tuple[Path, ...]


def find_files(sources: Iterable[FilePath]) -> FoundFiles:
    """Expand folders and shell patterns. `-` is standard input."""
    paths = [os.fspath(source) for source in sources]
    files: dict[str, Path] = {}
    named: set[Path] = set()
    passed_over: list[Path] = []
    for source in paths:
        if not source or "\0" in source:
            raise SyntaxlensError(f"{source!r} is no path; name a file or a folder")
        path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on ~nobody)
        if source == STDIN or (os.path.exists(path) and not path.is_dir()):  # noqa: PTH110
            # The shell has expanded `folder/*` before we see it.
            wanted = [] if len(paths) > 1 and _is_incidental(path) else [path]
            others = [] if wanted else [path]
            named.update(wanted)
        else:
            wanted, others = _expand(path)
        passed_over += others
        for file in wanted:
            identity = os.path.realpath(file)
            if identity in files:
                warn(f"{file} is named more than once; it is read once")
            files.setdefault(identity, file)
    return FoundFiles(tuple(files.values()), frozenset(named), tuple(passed_over))


def _expand(source: Path) -> tuple[list[Path], list[Path]]:
    """The files of a folder or a pattern: those to read, and those to pass over."""
    is_folder = os.path.isdir(source)  # noqa: PTH112 (Path's raises on a name that is too long)
    matches = source.iterdir() if is_folder else map(Path, glob.glob(str(source), recursive=True))  # noqa: PTH207
    wanted: dict[Path, None] = {}
    others = []
    visited = {os.path.realpath(source)}
    try:
        pending = sorted(matches, reverse=True)
        if not pending and not is_folder:
            raise SyntaxlensError("no such file or folder; check the path", source)
        while pending:
            path = pending.pop()
            if _is_incidental(path):
                others.append(path)
            elif not path.is_dir():
                wanted[path] = None
            elif os.path.realpath(path) not in visited:  # a link may lead back up
                visited.add(os.path.realpath(path))
                pending += sorted(path.iterdir(), reverse=True)
    except OSError as error:
        raise SyntaxlensError(f"cannot list: {error.strerror}", error.filename) from error
    if not wanted:
        raise SyntaxlensError("there is no file to read here; check the path", source)
    return list(wanted), others


def _is_incidental(path: Path) -> bool:
    name = path.name
    hidden = name.startswith((".", "~$", "__MACOSX")) or name.endswith(("~", ".bak"))
    return hidden or _DOCUMENTATION.fullmatch(name) is not None


def display_name(path: FilePath) -> str:
    """What messages call this file."""
    return "standard input" if os.fspath(path) == STDIN else os.fspath(path)


def read_text(path: FilePath, encoding: str | None = None) -> str:
    """The whole file as `read_lines` gives it, each line ended by a line feed."""
    return "".join(f"{line}\n" for line in read_lines(path, encoding))


def read_lines(path: FilePath, encoding: str | None = None) -> Iterator[str]:
    """Lines in NFC and without their line break, each as soon as it is complete.

    A byte-order mark outranks `encoding`, and gzip is known by its content.
    """
    name = display_name(path)
    chunks = _read_chunks(path)
    start = b""
    for chunk in chunks:
        start += chunk
        if not any(mark.startswith(start) for mark in _BYTE_ORDER_MARKS):
            break
    encoding, start = _choose_encoding(start, encoding, name)
    for number, line in enumerate(_split_lines(chain([start], chunks), encoding), start=1):
        if len(line) > MAX_LINE_LENGTH:
            problem = f"a line has more than {MAX_LINE_LENGTH:,} characters, the limit; break it up"
        elif "\0" in line:
            problem = "this is binary data, not text; unpack the file or save it as plain text"
        elif _UNDECODABLE in line:
            problem = (
                f"this is not {encoding.upper()} text; name its encoding, as in --encoding cp1252 "
                "(or latin-1, gbk, shift_jis), or save it as UTF-8"
            )
        else:
            yield normalize(line, name, number)
            continue
        raise SyntaxlensError(problem, name, number)


def normalize(text: str, file: str = "", line: int = 0) -> str:
    """Compose accents (NFC), as the text that models learn from has them."""
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise SyntaxlensError(
            "the text is not valid Unicode; give UTF-8", file or None, line or None
        )
    if text.isascii() or unicodedata.is_normalized("NFC", text):
        return text
    if _TOO_MANY_MARKS.search(text):
        raise SyntaxlensError(
            f"more than {MAX_COMBINING_MARKS} combining marks in a row, the limit; remove them",
            file or None,
            line or None,
        )
    return unicodedata.normalize("NFC", text)


def _read_chunks(path: FilePath) -> Iterator[bytes]:
    """Whatever bytes are ready, unpacked; a pipe is never waited on for more."""
    name = display_name(path)
    try:
        with ExitStack() as stack:
            if os.fspath(path) != STDIN:
                source = stack.enter_context(Path(path).open("rb"))
            elif sys.stdin is None:
                raise SyntaxlensError("it is closed; name a file", name)
            elif isinstance(sys.stdin.buffer, io.BufferedReader):
                # A second buffer around this one would wait until it is full.
                source = sys.stdin.buffer
            else:
                source = io.BufferedReader(sys.stdin.buffer)  # type: ignore[arg-type]
                stack.callback(source.detach)
            packed = source.peek(2).startswith(_GZIP_MAGIC)
            stream = stack.enter_context(gzip.open(source)) if packed else source
            while chunk := stream.read1(_CHUNK_SIZE):
                yield chunk
    except FileNotFoundError as error:
        raise SyntaxlensError("no such file; check the path", name) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SyntaxlensError(
            f"this gzip file is damaged ({first_line(error)}); fetch it again", name
        ) from error
    except OSError as error:
        raise SyntaxlensError(f"cannot read: {error.strerror or error}", name) from error


def _choose_encoding(start: bytes, asked: str | None, name: str) -> tuple[str, bytes]:
    """The encoding of a file that starts so, and its start without a byte-order mark."""
    if asked is not None:
        try:
            b"ab\n\0".decode(asked, "syntaxlens")
        except (LookupError, ValueError):
            raise SyntaxlensError(
                f"{asked!r} is no text encoding; try --encoding cp1252, latin-1, gbk or shift_jis"
            ) from None
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding, start[len(mark) :]
    if asked is None or codecs.lookup(asked).name == "utf-16":
        # In UTF-16 each ASCII character has a zero byte, always on the same side.
        even, odd = start[0::2].count(0), start[1::2].count(0)
        if max(even, odd) > max(len(start) // 8, 10 * min(even, odd)) or asked:
            return "utf-16-be" if even > odd else "utf-16-le", start
        return "utf-8", start
    if not codecs.lookup(asked).name.startswith("utf") and not start.isascii():
        as_utf8 = codecs.getincrementaldecoder("utf-8")("syntaxlens").decode(start)
        if _UNDECODABLE not in as_utf8:
            warn(f"{name} looks like UTF-8, but is read as {asked} because --encoding says so")
    return asked, start


def _split_lines(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Decoded lines. One that outgrows the limit comes unfinished, for the caller to refuse."""
    decoder = codecs.getincrementaldecoder(encoding)("syntaxlens")
    unfinished = ""
    after_return = False
    try:
        for chunk in chunks:
            if not (text := decoder.decode(chunk)):
                continue
            lines = _LINE_BREAK.split(text.removeprefix("\n") if after_return else text)
            after_return = text.endswith("\r")
            lines[0] = unfinished + lines[0]
            unfinished = lines.pop()
            yield from lines
            if len(unfinished) > MAX_LINE_LENGTH:
                break
        unfinished += decoder.decode(b"", final=True)
    except UnicodeError:  # some codecs raise without asking the error handler
        unfinished += _UNDECODABLE
    # MS-DOS ended a file with Ctrl-Z.
    if unfinished := unfinished.removesuffix("\x1a"):
        yield unfinished
