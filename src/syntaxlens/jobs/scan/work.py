"""The scan: every chosen matrix's trees for a treebank, scored shard by shard."""

import math
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from syntaxlens.corpora.spacing import SEEN_SPACED, lacks_spacing
from syntaxlens.errors import warn
from syntaxlens.jobs.scan import caveats
from syntaxlens.jobs.scan.parses import as_pairs, count_each_place, parse_skipped, spacing_digest
from syntaxlens.jobs.scan.run import RUN, Manifest, Plan, Run, merge, read_manifest
from syntaxlens.models.source import Framing, Source, warn_of_unknown_words
from syntaxlens.reading.cluster import map_with_model
from syntaxlens.reading.engine import read
from syntaxlens.reading.readout import Readout, parsed_at_each_place
from syntaxlens.scoring.corpus import Scorer, Selection, count_all, make_scorer, select
from syntaxlens.scoring.labelled import lost_labels
from syntaxlens.store.folder import JobFolder, Unusable, open_folder
from syntaxlens.store.shard import Parses, Shard, pack, shard_name
from syntaxlens.trees import Pairs, Progress, Sentence, Treebank, TreebankInfo, counter

SHARD_SIZE = 256


@dataclass(frozen=True)
class ScanOptions:
    """How scans run, none of which changes a figure.

    reuse: take a finished run of the same plan as it is, in place of refusing the folder.
    present: gives a run's report and figures, by name; the run counts as finished only with them.
    """

    overwrite: bool
    progress: Progress | None
    batch_size: int | None = None
    ray: str | None = None
    reuse: bool = False
    present: Callable[[Run], Mapping[str, bytes | str]] | None = None


@dataclass(frozen=True)
class _Scan:
    """One readout's scan, begun in its folder.

    short: a shard's share of the sentences of under two words, which `conll18` counts.
    """

    readout: Readout
    scorer: Scorer
    manifest: Manifest
    folder: JobFolder
    short: Sequence[Sentence] = ()


# For each sentence [variants, places, nodes, 2], or a parser's trees at each place.
_Found: TypeAlias = "list[Pairs] | tuple[Parses, ...]"


@dataclass
class _ShardJob:
    """A shard of scans that give the model the same input. It needs nothing but the model."""

    index: int
    sentences: Sequence[Sentence]
    framing: Framing
    batch_size: int | None
    scans: list[_Scan] = field(default_factory=list)

    def __call__(self, source: Source) -> list[bytes]:
        return self.counted(*self.read(source, None))

    def read(
        self, source: Source, advance: Callable[[int], None] | None
    ) -> tuple[Shard, list[_Found]]:
        """The shard without counts, and each scan's trees."""
        fitting, too_long = source.fitting(self.sentences, self.framing)
        sentences = [item.sentence for item in fitting]
        readouts = [scan.readout for scan in self.scans]
        results: list[list[Any]] = read(source, fitting, readouts, self.batch_size, advance)
        found: list[_Found] = [
            self._parses(source, scan, sentences, trees) if scan.readout.labelled else trees
            for scan, trees in zip(self.scans, results, strict=True)
        ]
        return Shard(sentences, {}, None, too_long, sum(item.unknown for item in fitting)), found

    def _parses(
        self, source: Source, scan: _Scan, scored: Sequence[Sentence], results: Sequence[Any]
    ) -> tuple[Parses, ...]:
        """With this shard's share of the sentences that `conll18` counts, and no other metric."""
        too_long = set(self.sentences).difference(scored)
        skipped = [*scan.short, *(sentence for sentence in self.sentences if sentence in too_long)]
        if scan.readout.form == "spans":
            skipped = []
        parsed = parse_skipped(source, scan.readout, skipped, self.batch_size)
        return tuple(
            Parses(
                [parsed_at_each_place(result)[at] for result in results],
                [(gold, trees[at]) for gold, trees in zip(skipped, parsed, strict=True)],
            )
            for at in range(len(scan.readout.places))
        )

    def counted(self, bare: Shard, found: Sequence[_Found]) -> list[bytes]:
        """Each scan's file."""
        packed = []
        for scan, trees in zip(self.scans, found, strict=True):
            shard, sentences = bare, bare.sentences
            if isinstance(trees, tuple):
                shard = replace(shard, parses=trees)
                trees = as_pairs(trees, scan.readout.form)
            if sentences:
                keep = self.framing.punctuation == "keep"
                if shard.parses:
                    baselines, *counts = count_each_place(scan.scorer, sentences, trees, keep)
                else:
                    by_variant = list(zip(*trees, strict=True))
                    baselines, *counts = count_all(scan.scorer, sentences, by_variant, keep)
                variants = dict(zip(scan.readout.variants, counts, strict=True))
                shard = replace(shard, counts=variants, baselines=baselines)
            as_set = [variants[0] for variants in trees]
            spacing = scan.manifest.plan.spacing is not None
            packed.append(pack(shard, as_set, self.index, scan.manifest.stamp, spacing))
        return packed

    def store(self, shards: Sequence[bytes]) -> None:
        for scan, content in zip(self.scans, shards, strict=True):
            scan.folder.write({shard_name(self.index): content})


def run_scans(
    source: Source,
    treebank: Treebank,
    readouts: Sequence[Readout],
    places: Sequence[Path] | None,
    options: ScanOptions,
) -> list[Run]:
    """One run for each readout; those that give the model the same input share its pass.

    places: a folder for each run. Without them a run lives in a temporary one, as long as it does.
    """
    if places is None:
        return _in_temporary_folders(source, treebank, readouts, options)
    inputs = [*source.paths, *map(Path, treebank._paths)]
    with ExitStack() as stack:
        folders = [stack.enter_context(open_folder(place, RUN, inputs)) for place in places]
        scans = []
        jobs: dict[object, _ShardJob] = {}
        for readout, folder in zip(readouts, folders, strict=True):
            chosen, framing = select(treebank, readout.settings.limit), readout.settings.framing
            scans.append(_begin(source, treebank, chosen, readout, folder, options))
            shards = scans[-1].manifest.plan.shards
            for index in range(shards):
                if not (folder.path / shard_name(index)).exists():
                    sentences = chosen.sentences[index * SHARD_SIZE : (index + 1) * SHARD_SIZE]
                    job = _ShardJob(index, sentences, framing, options.batch_size)
                    scan = replace(scans[-1], short=chosen.short[index::shards])
                    jobs.setdefault((index, len(sentences), framing), job).scans.append(scan)
        _work(source, list(jobs.values()), options)
        runs = _finish(scans, options)
    _doubt(runs, source.limit)
    return runs


def _in_temporary_folders(
    source: Source, treebank: Treebank, readouts: Sequence[Readout], options: ScanOptions
) -> list[Run]:
    places = [Path(tempfile.mkdtemp(prefix="syntaxlens-")) for _ in readouts]
    with ExitStack() as on_failure:
        for place in places:
            on_failure.callback(shutil.rmtree, place, ignore_errors=True)
        runs = run_scans(source, treebank, readouts, places, replace(options, present=None))
        on_failure.pop_all()
    for run in runs:
        weakref.finalize(run, shutil.rmtree, run.folder, ignore_errors=True)
    return runs


def _about(source: Source, treebank: Treebank, chosen: Selection, readout: Readout) -> TreebankInfo:
    """Its caveat keeps the warnings that nothing else in a stored run would show."""
    found = [treebank.caveat, readout.warn_of_overlap(treebank.sentences)]
    found.append(caveats.of_language(source, readout.settings))
    if readout.labelled:
        found.append(lost_labels(treebank))
    if readout.needs_spacing and (unknown := sum(map(lacks_spacing, chosen.sentences))):
        problem = f"original spacing is unknown in {unknown} of {len(chosen.sentences)} sentences"
        warn(f"the {problem}, {SEEN_SPACED}")
        found.append(f"The {problem}, {SEEN_SPACED}.")
    caveat = " ".join(filter(None, found))
    return TreebankInfo(treebank.name, treebank.kind, treebank.digest, caveat)


def _begin(
    source: Source,
    treebank: Treebank,
    chosen: Selection,
    readout: Readout,
    folder: JobFolder,
    options: ScanOptions,
) -> _Scan:
    settings = readout.settings
    scorer = make_scorer(chosen.sentences, readout.form, settings.protocol, settings.subtypes)
    spaced = settings.framing.spacing == "spaced"
    plan = Plan(
        model=source.identity(),
        treebank=_about(source, treebank, chosen, readout),
        settings=settings,
        form=readout.form,
        places=readout.places,
        columns=scorer.columns,
        baselines=scorer.baseline_names,
        skipped=chosen.skipped,
        shards=math.ceil(len(chosen.sentences) / SHARD_SIZE),
        shard_size=SHARD_SIZE,
        labelled=readout.labelled,
        spacing=None if spaced else spacing_digest([*chosen.sentences, *chosen.short]),
        causal=source.causal and readout.form == "pointers",
        recipe_info=readout.recipe_info,
        passed_over=caveats.of_reading(treebank),
    )
    manifest = folder.begin(Manifest.of(plan), read_manifest, options.overwrite)
    if manifest.complete and not options.reuse:
        advice = "choose another --out, or add --overwrite"
        raise Unusable(f"this folder holds a finished run; {advice}", folder.path)
    return _Scan(readout, scorer, replace(manifest, plan=plan), folder)


def _work(source: Source, jobs: Sequence[_ShardJob], options: ScanOptions) -> None:
    advance = counter(options.progress, "Scanning", sum(len(job.sentences) for job in jobs))
    advance(0)
    if options.ray is None:
        _work_here(source, jobs, advance)
        return
    for job, shards in zip(jobs, map_with_model(options.ray, source, jobs), strict=True):
        advance(len(job.sentences))
        job.store(shards)


def _work_here(source: Source, jobs: Sequence[_ShardJob], advance: Callable[[int], None]) -> None:
    """A shard is counted and stored while the model reads the next."""

    def finish(job: _ShardJob, bare: Shard, found: list[_Found]) -> None:
        job.store(job.counted(bare, found))

    with ThreadPoolExecutor(1) as aside:
        previous = aside.submit(lambda: None)
        for job in jobs:
            bare, found = job.read(source, advance)
            previous.result()
            previous = aside.submit(finish, job, bare, found)
        previous.result()


def _finish(scans: Sequence[_Scan], options: ScanOptions) -> list[Run]:
    """No run is marked as finished before all are, so that the same command can go on."""
    runs = [merge(scan.folder.path, scan.manifest) for scan in scans]
    for scan, run in zip(scans, runs, strict=True):
        if options.present:
            scan.folder.write_report(options.present(run))
    for scan in scans:
        scan.folder.save(replace(scan.manifest, complete=True))
    return runs


def _doubt(runs: Sequence[Run], limit: int) -> None:
    """Runs that have the same cause for a warning share it."""
    for too_long in dict.fromkeys(run.too_long for run in runs if run.too_long):
        warn(
            f"{len(too_long)} sentence(s) of more than the model's {limit} pieces were "
            f"skipped, in the baselines too; the first is {too_long[0]}"
        )
    for counts in dict.fromkeys((run.unknown_words, run.words) for run in runs):
        warn_of_unknown_words(*counts)
