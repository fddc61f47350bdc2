"""Scoring both sentences of each pair."""

from pathlib import Path

from syntaxlens.corpora.pairs.reader import PairSet
from syntaxlens.jobs.judge import report
from syntaxlens.jobs.judge.result import (
    JUDGE,
    Judged,
    JudgeRecord,
    JudgeResults,
    JudgeSettings,
    Scored,
    read_judge,
)
from syntaxlens.models.language.model import LanguageModel
from syntaxlens.models.source import Edits
from syntaxlens.reading import language
from syntaxlens.reading.language import Scoring, SpelledPairs
from syntaxlens.store.folder import JobFolder, Running, open_folder
from syntaxlens.store.parts import resumed
from syntaxlens.trees import Head


def run_judge(
    model: LanguageModel,
    data: PairSet,
    heads: tuple[Head, ...],
    mask: str,
    out: Path | None,
    how: Running,
) -> Judged:
    network, names = model.network, tuple(map(str, heads))
    masked = language.mask_of(heads, (network.layers, network.heads))
    pairs = SpelledPairs.of(model, data)
    revision, digest = network.identity().revision, pairs.info.digest
    settings = JudgeSettings(network.name, revision, model.convention, names, mask, digest)

    def work(folder: JobFolder | None) -> JudgeResults:
        scoring = Scoring(model, folder, how.progress)
        means = scoring.head_means(pairs.items) if mask == "mean" else None
        found = scoring.sentences("judging", pairs.items, [Edits(masked, means)]).reshape(-1, 2)
        scored = tuple(
            Scored(pair.paradigm, pair.phenomenon, pair.good, pair.bad, *both)
            for pair, both in zip(pairs.data.pairs, found.tolist(), strict=True)
        )
        edits = f"masked:{','.join(names)}|mask:{mask}" if heads else ""
        signature = language.signature(model, edits, pairs.signature)
        # Masking may itself bring a trained model down to chance.
        doubt = pairs.doubt_by_sample(model) if heads else pairs.doubt(model, found)
        return JudgeResults(signature, pairs.info, doubt, scored)

    if out is None:
        return Judged(settings, work(None))
    with open_folder(out, JUDGE, [*data.paths, *network.paths]) as folder:
        begun = JudgeRecord(settings, None, language.checksums(model))
        record = resumed(folder, begun, read_judge, how.overwrite, work)
        judged = Judged(record.settings, record.results, out)
        folder.write_report(report.files(judged))
    return judged
