"""The record of a fine-tuning, an ablation, a comparison or a study: settings, then results."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from syntaxlens.store.files import plain, typed
from syntaxlens.store.folder import JobKind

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
