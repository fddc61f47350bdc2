"""Keeping a corpus out of sight until it is whole, since a part of it would give other figures."""

import os
from contextlib import suppress
from pathlib import Path

import pooch

from syntaxlens.corpora.catalogue import OpenCorpus, RemoteFile
from syntaxlens.errors import SyntaxlensError
from syntaxlens.store.files import remove_leftovers, write_atomic


def is_there(item: RemoteFile, path: Path) -> bool:
    """Whether the right file is at this path. Any other file there stops the job."""
    found = next(place for place in (path, *path.parents) if os.path.lexists(place))
    if found != path and found.is_dir():
        return False
    if found == path and path.is_file() and pooch.file_hash(str(path)) == item.sha256:
        return True
    wanted = "the file that would be downloaded" if found == path else "a folder"
    problem = f"this is not {wanted}, and it is left as it is"
    raise SyntaxlensError(f"{problem}; move it away, or choose another --out", found)


class Staging:
    """A hidden folder, laid out as the corpus is. The readers of corpora pass over such folders."""

    def __init__(self, corpus: OpenCorpus, out: Path) -> None:
        self.corpus, self._folder = corpus, out / corpus.folder
        self._hidden = self._folder.with_name(f".{corpus.name}-download")
        # A folder that is there may be a link to another disk, and no rename crosses disks.
        if self._folder.is_dir() and not self._hidden.is_dir():
            self._hidden = self._folder / self._hidden.name

    def holds(self, item: RemoteFile) -> bool:
        return is_there(item, self._hidden / self._part(item))

    def add(self, item: RemoteFile, content: bytes) -> None:
        path = self._hidden / self._part(item)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            problem = f"cannot make a folder here: {error.strerror}"
            raise SyntaxlensError(
                f"{problem}; choose another --out", self._hidden.parent
            ) from error
        remove_leftovers(path.parent)
        write_atomic(path, content)

    def put_in_place(self) -> None:
        """A new folder appears whole, by one rename. Files that join others go all or none."""
        moved: list[Path] = []
        try:
            for part in self._lacking():
                (self._hidden / part).rename(self._folder / part)
                moved.append(part)
        except BaseException:  # Ctrl-C too
            for part in moved:
                (self._folder / part).rename(self._hidden / part)
            raise
        self._clear()

    def _part(self, item: RemoteFile) -> Path:
        return Path(item.file).relative_to(self.corpus.folder)

    def _lacking(self) -> list[Path]:
        """For each file that the corpus lacks, the outermost part of its path that is not there."""
        found = set()
        for item in self.corpus.files:
            part = self._part(item)
            if not is_there(item, self._folder / part):  # it may have come during the transfer
                steps = (*reversed(part.parents), part)
                found.add(next(step for step in steps if not (self._folder / step).is_dir()))
        return sorted(found)

    def _clear(self) -> None:
        """Remove our spare copies of files that came some other way, and then empty folders."""
        for item in self.corpus.files:
            part = self._part(item)
            with suppress(OSError, SyntaxlensError):
                if self.holds(item):
                    (self._hidden / part).unlink()
                for folder in part.parents:
                    with suppress(FileNotFoundError):
                        (self._hidden / folder).rmdir()
