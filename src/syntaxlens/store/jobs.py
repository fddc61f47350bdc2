"""A long job's folder: one JSON record of its settings, which gains the results at the end."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syntaxlens.errors import SyntaxlensError
from syntaxlens.store.files import LOCK, locked, read_versioned, write_versioned

VERSION = 1
OUTPUTS = ("report.html", "tables", "figures")


@dataclass(frozen=True)
class Job:
    """`results` is what an earlier run of the same job left, or empty."""

    path: Path
    settings: Mapping[str, Any]
    results: Mapping[str, Any]

    def record(self, results: Mapping[str, Any]) -> None:
        data = {"settings": self.settings, "results": results}
        write_versioned(self.path, self.path.stem, VERSION, data)


def read_job(folder: Path, kind: str) -> Job | None:
    path = folder / f"{kind}.json"
    if not path.is_file():
        return None
    document = read_versioned(path, kind, VERSION)
    if not all(isinstance(document.get(key), dict) for key in ("settings", "results")):
        raise SyntaxlensError("this record is damaged; make it again with --overwrite", path)
    return Job(path, document["settings"], document["results"])


@contextmanager
def open_job(
    folder: Path, kind: str, settings: Mapping[str, Any], overwrite: bool, made: Sequence[str]
) -> Iterator[Job]:
    """Start the job in `folder` or go on with it. Another job's results are never mixed in.

    made: patterns of what the job writes, which is all that `overwrite` removes.
    """
    settings = json.loads(json.dumps(settings))
    path = folder / f"{kind}.json"
    with locked(folder):
        if not path.exists() and any(entry.name != LOCK for entry in folder.iterdir()):
            raise SyntaxlensError(
                f"this folder holds files that {kind} did not write; choose another --out", folder
            )
        earlier = None if overwrite else read_job(folder, kind)
        if earlier is None:
            remove(folder, made)
            earlier = Job(path, settings, {})
            earlier.record({})
        for key, value in settings.items():
            # A model is known by its revision, under whichever path or alias it is named.
            renamed = key == "model" and earlier.settings.get("revision") == settings["revision"]
            if earlier.settings.get(key) != value and not renamed:
                raise SyntaxlensError(
                    f"this folder was made with {key} {earlier.settings.get(key)}, not {value}; "
                    "choose another --out, or add --overwrite",
                    folder,
                )
        yield earlier


def remove(folder: Path, patterns: Sequence[str]) -> None:
    for pattern in patterns:
        for entry in list(folder.glob(pattern)):
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
