"""Running an ablation in its folder, or without one."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.ablate.result import AnyAblation, Stored
from syntaxlens.store.folder import Chosen, Found, JobFolder, Record, open_folder
from syntaxlens.store.parts import resumed


@dataclass(frozen=True)
class Place:
    """inputs: the files and folders that are read. checksums: of the model.

    warnings: join the results' caveats, also where an earlier call has finished the work.
    """

    out: Path | None
    inputs: Sequence[str | os.PathLike[str]]
    checksums: Mapping[str, str]
    overwrite: bool
    warnings: Sequence[str]

    def run(
        self, stored: Stored, settings: Chosen, work: Callable[[JobFolder | None], Found]
    ) -> AnyAblation:
        if self.out is None:
            return self._warned(Record(settings, work(None)))
        with open_folder(self.out, stored.kind, self.inputs) as folder:
            wanted = Record[Chosen, Found | None](settings, None, self.checksums)
            stands = resumed(folder, wanted, stored.read, self.overwrite, work)
            record = self._warned(stands)
            if record != stands:
                folder.save(record)
            folder.write_report(report_of(record).files())
        return record

    def _warned(self, record: AnyAblation) -> AnyAblation:
        about = record.results.about.with_caveats(self.warnings)
        return replace(record, results=replace(record.results, about=about))
