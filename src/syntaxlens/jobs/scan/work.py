"""The scan: every chosen matrix's trees for a treebank, scored shard by shard."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from syntaxlens.errors import warn
from syntaxlens.jobs.scan import folder as store
from syntaxlens.jobs.scan.run import Plan, Run
from syntaxlens.models.source import Framing, Source
from syntaxlens.reading.engine import read
from syntaxlens.reading.readout import Readout, framing_of
from syntaxlens.scoring.protocol import Scorer, count_all, make_scorer, select
from syntaxlens.store.files import locked
from syntaxlens.store.shard import Shard, pack
from syntaxlens.trees import Progress, Sentence, Treebank

SHARD_SIZE = 256


@dataclass(frozen=True)
class _Order:
    """One scan's part in a shard's work."""

    readout: Readout
    scorer: Scorer
    stamp: str


@dataclass(frozen=True)
class _ShardJob:
    """A shard of scans that give the model the same input. It needs nothing but the model."""

    sentences: Sequence[Sentence]
    orders: Sequence[_Order]
    batch_size: int | None

    def __call__(self, source: Source, advance: Callable[[int], None] | None = None) -> list[bytes]:
        framing = framing_of(self.orders[0].readout.settings)
        fitting, too_long = source.fitting(self.sentences, framing)
        sentences = [item.sentence for item in fitting]
        readouts = [order.readout for order in self.orders]

        packed = []
        found = read(source, fitting, readouts, self.batch_size, advance)
        for order, trees in zip(self.orders, found, strict=True):
            counts = {}
            if sentences:
                variants = list(zip(*trees, strict=True))
                counted = count_all(
                    order.scorer, sentences, variants, framing.punctuation == "keep"
                )
                counts = dict(zip(("baselines", "results", "without_bias"), counted, strict=False))
            shard = Shard(sentences, counts, too_long, sum(item.unknown for item in fitting))
            packed.append(pack(shard, [item[0] for item in trees], order.stamp))
        return packed


def run_scans(
    source: Source,
    treebank: Treebank,
    readouts: Sequence[Readout],
    folders: Sequence[Path] | None = None,
    *,
    overwrite: bool = False,
    reuse: bool = False,
    batch_size: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
    present: Callable[[Run], None] | None = None,
) -> list[Run]:
    """One run for each readout; those that give the model the same input share its pass.

    folders: one for each run. Without them a run lives in a temporary one for as long as it does.
    reuse: take a finished run of the same plan as it is, in place of refusing the folder.
    present: writes a run's figures and report; the run counts as finished only after that.
    """
    with ExitStack() as stack, ExitStack() as on_failure:
        places = list(folders or [Path(tempfile.mkdtemp(prefix="syntaxlens-")) for _ in readouts])
        for place in places:
            if not folders:
                on_failure.callback(shutil.rmtree, place, ignore_errors=True)
            stack.enter_context(locked(place))

        identity = source.identity()
        plans: list[Plan] = []
        passes: dict[
            tuple[int, int, Framing], tuple[Sequence[Sentence], list[tuple[Path, _Order]]]
        ] = {}
        for readout, place in zip(readouts, places, strict=True):
            settings = readout.settings
            chosen = select(treebank, settings.limit)
            scorer = make_scorer(
                chosen.sentences, readout.form, settings.protocol, settings.subtypes
            )
            plan = Plan(
                identity, treebank.about, settings, readout.form, readout.heads, scorer.columns,
                scorer.baseline_names, chosen.skipped,
                shards=-(-len(chosen.sentences) // SHARD_SIZE), shard_size=SHARD_SIZE,
            )  # fmt: skip
            plans.append(plan)
            for index in store.begin(place, plan, overwrite=overwrite, reuse=reuse):
                sentences = chosen.sentences[index * SHARD_SIZE : (index + 1) * SHARD_SIZE]
                order = _Order(readout, scorer, f"{store.stamp(plan)}/{index}")
                key = (index, len(sentences), framing_of(settings))
                passes.setdefault(key, (sentences, []))[1].append((place, order))

        jobs = [
            _ShardJob(sentences, [order for _, order in orders], batch_size)
            for sentences, orders in passes.values()
        ]
        for (key, (_, orders)), shards in zip(
            passes.items(), _work(source, jobs, ray, progress), strict=True
        ):
            for (place, _), content in zip(orders, shards, strict=True):
                store.add_shard(place, key[0], content)

        runs = [store.merge(place, plan) for place, plan in zip(places, plans, strict=True)]
        if present:
            for run in runs:
                present(run)
        for run in runs:
            store.finish(run)
        on_failure.pop_all()
    for run in runs:
        if not folders:
            weakref.finalize(run, shutil.rmtree, run.folder, ignore_errors=True)
    for message in dict.fromkeys(line for run in runs for line in _doubts(run, source.limit)):
        warn(message)
    return runs


def _work(
    source: Source, jobs: Sequence[_ShardJob], ray: str | None, progress: Progress | None
) -> Iterator[list[bytes]]:
    total, done = sum(len(job.sentences) for job in jobs), 0

    def advance(sentences: int) -> None:
        nonlocal done
        done += sentences
        if progress:
            progress("Scanning", done, total)

    advance(0)
    if ray is None:
        yield from (job(source, advance) for job in jobs)
        return
    from syntaxlens.reading.cluster import map_with_model

    for job, shards in zip(jobs, map_with_model(ray, source, jobs), strict=True):
        advance(len(job.sentences))
        yield shards


def _doubts(run: Run, limit: int) -> Iterator[str]:
    if run.too_long:
        yield (
            f"{len(run.too_long)} sentence(s) of more than the model's {limit} pieces were "
            f"skipped, in the baselines too; the first is {run.too_long[0]}"
        )
    words = sum(sum(sentence.is_word) for sentence in run.sentences)
    yield from unknown_words(run.unknown_words, words)


def unknown_words(unknown: int, words: int) -> Iterator[str]:
    """A warning, if the model can hardly read the text."""
    if unknown > words / 10:
        yield (
            f"the tokenizer does not know {unknown} of the {words} words; "
            "is this a model of their language?"
        )
