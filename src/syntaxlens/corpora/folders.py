"""Finding the files that paths, folders and shell patterns name."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from syntaxlens.corpora.catalogue import advice_for_missing
from syntaxlens.corpora.files import STDIN, FilePath
from syntaxlens.errors import SyntaxlensError, warn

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
            raise SyntaxlensError(f"no such file or folder; {advice_for_missing(source)}", source)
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
