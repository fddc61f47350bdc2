"""Files that are whole or absent, and typed values to and from versioned JSON."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from syntaxlens.errors import SyntaxlensError, first_line

Shape = TypeVar("Shape")

LOCK = ".lock"
# The advice for a file of a later release, which is not damaged.
UPGRADE = "upgrade syntaxlens"


def write_atomic(path: Path, content: bytes | str) -> None:
    """After a kill or a full disk, `path` holds the old content or all of the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        advice = "mend that and run the same command again"
        raise SyntaxlensError(f"cannot write: {error.strerror}; {advice}", path) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def remove_leftovers(folder: Path) -> None:
    """What `write_atomic` left where it was killed."""
    for path in folder.glob(".*.partial"):
        if Path(path.stem).suffix[1:].isdecimal():
            path.unlink()


def refuse_own_input(out: Path, inputs: Iterable[str | os.PathLike[str]]) -> None:
    for given in inputs:
        with suppress(OSError, ValueError):  # one of the two is not there
            if out.samefile(Path(given).expanduser()):
                raise SyntaxlensError("this is one of the job's inputs; choose another --out", out)


def plain(value: object) -> Any:
    """A typed value as the dicts and lists that JSON holds."""
    builtins = msgspec.to_builtins(value, enc_hook=lambda number: number.item())  # NumPy's
    return json.loads(json.dumps(builtins))


def typed(data: object, shape: type[Shape]) -> Shape:
    """The reverse of `plain`, which checks every field."""
    try:
        return msgspec.convert(data, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SyntaxlensError(first_line(error).replace("`$.", "`")) from error


def versioned(kind: str, version: int, data: Mapping[str, object]) -> str:
    document = {"format": f"syntaxlens-{kind}", "version": version, **data}
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read a JSON file of this kind, written by this version of its format or an earlier one."""
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise SyntaxlensError(f"cannot read this {kind}: {error.strerror}", path) from error
    except (ValueError, RecursionError) as error:
        problem = f"this {kind} is damaged: it is not JSON; restore it or make it again"
        raise SyntaxlensError(problem, path, getattr(error, "lineno", None)) from error
    if not isinstance(document, dict) or document.get("format") != f"syntaxlens-{kind}":
        raise SyntaxlensError(f"this is no syntaxlens {kind}; check the path", path)
    found = document.get("version")
    if type(found) is not int or found < 1:
        raise SyntaxlensError(f"this {kind} is damaged: it has no version; make it again", path)
    if found > version:
        problem = f"this {kind} has format version {found}, newer than {version}"
        raise SyntaxlensError(f"{problem}; {UPGRADE}", path)
    return document


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and be its only writer. The lock ends with the process, however it ends."""
    import filelock  # slow to import, and `inspect` comes through this module

    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / LOCK).acquire(timeout=0)
    except filelock.Timeout:
        problem = "another process is writing to this folder"
        raise SyntaxlensError(f"{problem}; wait for it or choose another --out", folder) from None
    except OSError as error:
        problem = f"cannot use this as a folder: {error.strerror}"
        raise SyntaxlensError(f"{problem}; choose another --out", folder) from error
    with lock:
        yield
