"""A job's folder: it has one writer, knows which files the job wrote, and touches no other.

Each kind of job keeps a record there, such as `run.json`, with all that its results depend on.
The same job goes on from what it finds. Another is refused, or with --overwrite starts anew.
"""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from syntaxlens.errors import SyntaxlensError
from syntaxlens.store.files import (
    LOCK,
    UPGRADE,
    Shape,
    locked,
    plain,
    read_versioned,
    refuse_own_input,
    remove_leftovers,
    typed,
    versioned,
    write_atomic,
)
from syntaxlens.trees import Progress

VERSION = 1


class Unusable(SyntaxlensError):
    """A folder holds another job's results, or damaged ones; --overwrite would mend that."""


class Resumable(Protocol):
    def facts(self) -> Mapping[str, object]:
        """All that must be the same for a job to go on from another's work."""

    def to_dict(self) -> Mapping[str, object]: ...


AnyRecord = TypeVar("AnyRecord", bound=Resumable)


@dataclass(frozen=True)
class JobKind:
    """format: that of its record, which is named after it.

    released: matches the names that the first release wrote, as it kept no list of them.
    also_released: gives those of its names that depend on what the folder holds.
    witness: a file's pattern and bytes near its start that show such a folder if the record cannot.
    claims: patterns of what a folder must not hold before the job first takes it.
    """

    command: str
    format: str
    released: str
    also_released: Callable[[Path], Collection[str]] | None = None
    witness: tuple[str, bytes] | None = None
    claims: tuple[str, ...] = ("*",)

    @property
    def record(self) -> str:
        return f"{self.format}.json"

    def read(self, folder: Path, parse: Callable[[dict[str, Any]], Shape]) -> Shape:
        """The folder's record, made a typed value by `parse`."""
        path = folder / self.record
        try:
            return parse(read_versioned(path, self.format, VERSION))
        except SyntaxlensError as error:
            if error.message.endswith(UPGRADE):
                raise
            cause = error.message.split(";")[0].rpartition("damaged: ")[2]
            advice = f"restore the file, or run {self.command} again with --overwrite"
            raise Unusable(f"this {self.format} is damaged ({cause}); {advice}", path) from error


@dataclass
class _Written:
    """files: each is listed before it is written, so a kill leaves none unlisted.

    released: the first release made the folder, so until its report is written anew, a name that
        we write was ours before.
    """

    files: set[str]
    released: bool = False


class JobFolder:
    """Names are relative to `path`, with `/`."""

    def __init__(self, path: Path, kind: JobKind) -> None:
        self.path, self.kind = path, kind
        self.scratch = path / f".{kind.format}-scratch"
        self._list = path / f".{kind.format}-files.json"
        listed = self._read_list()
        was_cleared = listed is not None and not listed.files  # by the job, to start anew
        if was_cleared or self._holds_the_job():
            self._written = listed or self._take_over()
            return
        self._written = _Written(set())
        for pattern in (kind.record, *kind.claims):
            for found in path.glob(pattern):
                if not found.name.startswith("."):
                    raise self._refusal(found.name)

    def _holds_the_job(self) -> bool:
        """A damaged record counts beside the lock or the list that the job left."""
        path, kind = self.path, self.kind
        if (path / kind.record).exists() and ((path / LOCK).exists() or self._list.exists()):
            return True
        record = kind.record, f'"syntaxlens-{kind.format}"'.encode()
        return any(_shows(path, *sign) for sign in (record, kind.witness) if sign)

    def _read_list(self) -> _Written | None:
        with suppress(SyntaxlensError):
            written = typed(read_versioned(self._list, "files", VERSION), _Written)
            if not any(Path(name).anchor or ".." in Path(name).parts for name in written.files):
                return written
        return None

    def _take_over(self) -> _Written:
        kind = self.kind
        names = (path.relative_to(self.path).as_posix() for path in self.path.rglob("*"))
        ours = {kind.record, *filter(re.compile(kind.released).fullmatch, names)}
        ours.update(kind.also_released(self.path) if kind.also_released else ())
        return _Written(ours, released=True)

    def _refusal(self, name: str) -> SyntaxlensError:
        problem = f"this folder holds files that {self.kind.command} did not write, and would"
        problem += f" replace or mix with its own, such as {name}"
        return SyntaxlensError(f"{problem}; move them, or choose another --out", self.path)

    def files(self, *places: str) -> list[str]:
        """The job's files at or under these names, or all. A kill may have left some unwritten."""
        under = tuple(f"{place}/" for place in places) or ""
        return [name for name in sorted(self._written.files) if f"{name}/".startswith(under)]

    def begin(
        self, wanted: AnyRecord, read: Callable[[Path], AnyRecord], overwrite: bool
    ) -> AnyRecord:
        """Start the job, or give the record of the same job to go on from."""
        if overwrite or not any((self.path / name).exists() for name in self.files()):
            self.remove(self.files())
            self.save(wanted)
            return wanted
        earlier = read(self.path)
        then, now = earlier.facts(), wanted.facts()
        # A fact that an earlier release did not record cannot be checked.
        changes = [_change(k, then[k], now.get(k)) for k in then if then[k] != now.get(k)]
        if changes:
            problem = f"this folder was made with {' and '.join(changes[:3])}"
            raise Unusable(f"{problem}; choose another --out, or add --overwrite", self.path)
        return earlier

    def save(self, record: Resumable) -> None:
        self.write({self.kind.record: versioned(self.kind.format, VERSION, record.to_dict())})

    def write(self, files: Mapping[str, bytes | str]) -> None:
        self._claim(files)
        for name, content in files.items():
            write_atomic(self.path / name, content)

    def write_report(self, files: Mapping[str, bytes | str]) -> None:
        """The job's earlier tables and figures go, unless they are among these."""
        self.write(files)
        self._written.released = False
        self.remove(set(self.files("tables", "figures")) - set(files))

    def collect(self) -> None:
        """Move in all that a library has written to `scratch`."""
        found = [path for path in self.scratch.rglob("*") if path.is_file()]
        names = [path.relative_to(self.scratch).as_posix() for path in found]
        for path in found:  # what they replace may be removed next, so they must be on the disk
            with path.open("r+b") as stream:
                os.fsync(stream.fileno())
        self._claim(names)
        for name in names:
            (self.scratch / name).replace(self.path / name)

    def remove(self, names: Collection[str]) -> None:
        """Remove some of `files`, and the folders that this leaves empty."""
        # The record goes last, so that after a kill the folder is still known as the job's.
        for name in sorted(names, key=lambda name: name == self.kind.record):
            with suppress(FileNotFoundError, IsADirectoryError):
                (self.path / name).unlink()
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (self.path / parent).rmdir()
        self._list_files(self._written.files - set(names))

    def _claim(self, names: Collection[str]) -> None:
        for name in names:
            is_ours = name in self._written.files or self._written.released
            if not is_ours and os.path.lexists(self.path / name):
                raise self._refusal(name)
            if any((self.path / parent).is_file() for parent in Path(name).parents):
                raise self._refusal(Path(name).parts[0])
        if not self._written.files.issuperset(names):
            self._list_files(self._written.files | set(names))
        for name in names:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)

    def _list_files(self, files: set[str]) -> None:
        listed = {"released": self._written.released, "files": sorted(files)}
        write_atomic(self._list, versioned("files", VERSION, listed))
        self._written.files = files


def _shows(folder: Path, pattern: str, sign: bytes) -> bool:
    for path in folder.glob(pattern):
        with suppress(OSError), path.open("rb") as stream:
            return sign in stream.read(4096)
    return False


@contextmanager
def open_folder(
    path: Path, kind: JobKind, inputs: Collection[str | os.PathLike[str]] = ()
) -> Iterator[JobFolder]:
    """inputs: the files and folders that the job reads, none of which it may write to."""
    refuse_own_input(path, inputs)
    # Before the lock is made, so that a folder that is refused stays as it was.
    places = {place for name in JobFolder(path, kind).files() for place in _upwards(name)}
    inside = [given for given in inputs if Path(given).resolve().is_relative_to(path.resolve())]
    for place in places:
        refuse_own_input(path / place, inside)
    with locked(path):
        folder = JobFolder(path, kind)
        for place in {".", *places}:
            remove_leftovers(path / place)
        shutil.rmtree(folder.scratch, ignore_errors=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder.scratch, ignore_errors=True)


def _upwards(name: str) -> list[str]:
    """A file's name, and those of the folders that it lies in."""
    return [str(place) for place in (Path(name), *Path(name).parents[:-1])]


@dataclass(frozen=True)
class Running:
    """How a job that loads its own model runs, none of which changes a figure."""

    device: str | None
    overwrite: bool
    progress: Progress | None


Chosen = TypeVar("Chosen")
Found = TypeVar("Found")


@dataclass(frozen=True)
class Record(Generic[Chosen, Found]):
    """results: None while there are none. checksums: of the files of the model that was read."""

    settings: Chosen
    results: Found
    checksums: Mapping[str, str] = field(default_factory=dict)

    def facts(self) -> dict[str, object]:
        """A model is known by its files, under whichever path or alias it is named."""
        settings = plain(self.settings).items()
        return {**self.checksums, **{k: v for k, v in settings if k not in ("model", "revision")}}

    def to_dict(self) -> dict[str, object]:
        return {**plain(self), "results": plain(self.results) or {}}

    def flat(self) -> dict[str, object]:
        """As `--json` prints it."""
        return {**plain(self.settings), **plain(self.results)}


def read_record(
    kind: JobKind, shape: type[Record[Chosen, Found]], folder: Path
) -> Record[Chosen, Found]:
    def parse(document: dict[str, Any]) -> Record[Chosen, Found]:
        record = typed({**document, "results": document.get("results") or None}, shape)
        revision = document["settings"].get("revision")
        if revision and not record.checksums:  # the first release called this the revision
            return replace(record, checksums={"weights": revision})
        return record

    return kind.read(folder, parse)


def _change(fact: str, then: object, now: object) -> str:
    """To follow "made with". A setting that was left out is not called None."""
    if then is None:
        return f"no {fact}, not with {fact} {now}"
    return f"{fact} {then}, not {'without it' if now is None else now}"
