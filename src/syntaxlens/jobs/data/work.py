"""Fetching the files of open corpora, each by its pinned commit and hash."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import pooch

from syntaxlens.corpora.catalogue import CORPORA, OpenCorpus, RemoteFile
from syntaxlens.corpora.folders import find_files
from syntaxlens.errors import SyntaxlensError, check_choice, counted, warn
from syntaxlens.jobs.data.result import Download
from syntaxlens.jobs.data.staging import Staging, is_there
from syntaxlens.trees import Progress, counter

GITHUB = "https://raw.githubusercontent.com"
# The environment variable that names a mirror, which serves OWNER/REPOSITORY/COMMIT/PATH.
MIRROR = "SYNTAXLENS_DATA_URL"


def corpora_named(names: Sequence[str]) -> list[OpenCorpus]:
    known = {corpus.name: corpus for corpus in CORPORA}
    wanted = dict.fromkeys(name.lower() for name in names)
    for name in wanted:
        check_choice("corpus", name, known)
    return [known[name] for name in wanted]


def address_of(item: RemoteFile) -> str:
    host = (os.environ.get(MIRROR) or GITHUB).rstrip("/")
    return f"{host}/{item.repository}/{item.commit}/{quote(item.path)}"


def download(
    corpora: Sequence[OpenCorpus], out: Path, progress: Progress | None = None
) -> list[Download]:
    """Fetch the files that `out` lacks. Those that it has are all checked before the first."""
    missing = {
        corpus: [item for item in corpus.files if not is_there(item, out / item.file)]
        for corpus in corpora
    }
    for corpus, items in missing.items():
        staging = Staging(corpus, out)
        _fetch([item for item in items if not staging.holds(item)], staging, progress)
        staging.put_in_place()
        _warn_of_other_files(corpus, out)
    return [Download(corpus, out / corpus.folder, len(items)) for corpus, items in missing.items()]


def _fetch(items: Sequence[RemoteFile], staging: Staging, progress: Progress | None) -> None:
    name = staging.corpus.name
    advance = counter(progress, f"Downloading {name}", len(items))
    for done, item in enumerate(items):
        try:
            content = _content_of(item)
        except SyntaxlensError as error:
            state = f"{name} still lacks {counted(len(items) - done, 'file')}"
            advice = "it is not put in place; run the same command again to go on from here"
            raise SyntaxlensError(f"{error}; {state}, so {advice}", item.file) from error
        staging.add(item, content)
        advance(1)


def _warn_of_other_files(corpus: OpenCorpus, out: Path) -> None:
    """They would count as part of the corpus, and change its figures."""
    folder, own = out / corpus.folder, {out / item.file for item in corpus.files}
    if others := [path for path in find_files([folder]).files if path not in own]:
        held = f"{folder} holds {counted(len(others), 'file')} beside those of {corpus.name}"
        warn(f"{held} (first: {others[0]}); a command that is given the folder may read all")


def _content_of(item: RemoteFile) -> bytes:
    """pooch gets a folder of its own, because it replaces any file whose hash differs."""
    address, log = address_of(item), pooch.get_logger()
    source = f"the mirror in {MIRROR}" if os.environ.get(MIRROR) else "GitHub"
    was_disabled, log.disabled = log.disabled, True  # it would print a line for every file
    try:
        with tempfile.TemporaryDirectory(prefix="syntaxlens-") as folder:
            transfer = pooch.HTTPDownloader(chunk_size=1 << 16)
            path = pooch.retrieve(address, item.sha256, "file", folder, downloader=transfer)
            return Path(path).read_bytes()
    except OSError as error:  # as all the errors of a transfer are
        raise SyntaxlensError(f"the download from {source} failed ({_cause(error)})") from error
    except ValueError as error:
        problem = "the download has the wrong hash, so it was damaged or the source has changed"
        raise SyntaxlensError(problem) from error
    finally:
        log.disabled = was_disabled


def _cause(error: OSError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if isinstance(error, ValueError):
        return "that is no web address, such as https://example.org"
    return error.strerror or f"no connection, or it broke off: {type(error).__name__}"
