"""Fetching the files of open corpora, each by its pinned commit and hash."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import pooch

from syntaxlens.corpora.catalogue import CORPORA, OpenCorpus, RemoteFile
from syntaxlens.errors import SyntaxlensError, check_choice, counted
from syntaxlens.jobs.data.result import Download
from syntaxlens.store.files import write_atomic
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
        corpus: [item for item in corpus.files if not _is_there(item, out / item.file)]
        for corpus in corpora
    }
    for corpus, items in missing.items():
        advance = counter(progress, f"Downloading {corpus.name}", len(items))
        for done, item in enumerate(items):
            target = out / item.file
            try:
                content = _content_of(item)
            except SyntaxlensError as error:
                state = f"{corpus.name} still lacks {counted(len(items) - done, 'file')}"
                advice = "run the same command again before you use it"
                raise SyntaxlensError(f"{error}; {state}, so {advice}", target) from error
            if not _is_there(item, target):  # it may have come during the transfer
                _make_folder(target.parent)
                write_atomic(target, content)
            advance(1)
    return [Download(corpus, out / corpus.folder, len(items)) for corpus, items in missing.items()]


def _is_there(item: RemoteFile, target: Path) -> bool:
    """Whether the right file is in its place. Any other file there stops the job."""
    if not os.path.lexists(target):
        return False
    if target.is_file() and pooch.file_hash(str(target)) == item.sha256:
        return True
    problem = "this is not the file that would be downloaded, and it is left as it is"
    raise SyntaxlensError(f"{problem}; move it away, or choose another --out", target)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        problem = f"cannot use this as a folder: {error.strerror}"
        raise SyntaxlensError(f"{problem}; choose another --out", folder) from error


def _content_of(item: RemoteFile) -> bytes:
    """pooch gets a folder of its own, because it replaces any file whose hash differs."""
    address, log = address_of(item), pooch.get_logger()
    was_disabled, log.disabled = log.disabled, True  # it would print a line for every file
    try:
        with tempfile.TemporaryDirectory(prefix="syntaxlens-") as folder:
            transfer = pooch.HTTPDownloader(chunk_size=1 << 16)
            path = pooch.retrieve(address, item.sha256, "file", folder, downloader=transfer)
            return Path(path).read_bytes()
    except OSError as error:  # as all the errors of a transfer are
        raise SyntaxlensError(f"the download failed ({_cause(error)})") from error
    except ValueError as error:
        problem = "the download has the wrong hash, so it was damaged or the source has changed"
        raise SyntaxlensError(problem) from error
    finally:
        log.disabled = was_disabled


def _cause(error: OSError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    return error.strerror or f"no connection, or it broke off: {type(error).__name__}"
