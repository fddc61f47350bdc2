"""The warnings of all a study's steps, each said once."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass

from syntaxlens.errors import as_sentence, listed
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.ablate.report.edges import LIMITATION
from syntaxlens.jobs.compare import report as comparison
from syntaxlens.jobs.study.answers.rows import grouped
from syntaxlens.jobs.study.result import Gathered, StepNames


@dataclass(frozen=True)
class _Said:
    """data: the name of a scan, a task or another section of the study's file."""

    data: str
    model: str
    texts: Sequence[str]
    of_scan: bool = True


def _of_steps(found: Gathered) -> Iterator[_Said]:
    def said(at: StepNames, texts: Sequence[str]) -> _Said:
        data = f"cutting edges on {at.data}" if at.part.startswith("edges/") else at.data
        return _Said(data or at.task, at.model, texts, at.is_scan)

    yield from (said(at, texts) for at, texts in found.warnings.items())
    for scan, readouts in found.readouts.items():
        yield from (_Said(scan, row.names.model, readouts.caveats) for row in readouts.rows)
    for scan, by_step in found.comparisons.items():
        for compared in by_step.values():
            model, named = compared.base.name, comparison.caveats(compared)
            yield _Said(scan, model, [_without_name(text, model) for text in named])
    for at, record in found.finetunings.items():
        yield said(at, record.results.data.caveats() if record.results.data else [])
    yield from (said(at, judged.caveats()) for at, judged in found.judgements.items())
    for at, ablated in found.ablations.items():
        texts = [text for text in report_of(ablated).caveats() if text != LIMITATION]
        if _is_cut_as_in_training(at, found):
            texts = [text for text in texts if not text.endswith(" pieces.")]
        yield said(at, texts)


def _without_name(text: str, model: str) -> str:
    """A comparison names the model, and so does `_where`."""
    rest = text.removeprefix(f"{model}: ")
    return text if rest == text else as_sentence(rest)


def _cuts(found: Gathered) -> Iterator[str]:
    """One sentence for all tasks, with the most that any model's tokenizer lost."""
    records = found.finetunings
    for length, steps in grouped(records, lambda at: records[at].settings.max_length).items():
        parts = []
        for task, own in grouped(steps, lambda at: at.task).items():
            cuts = {astuple(records[at].results.truncated) for at in own}
            total, most = sum(astuple(records[own[0]].results.examples)), max(map(sum, cuts))
            if most:
                parts.append(f"{'up to ' if len(cuts) > 1 else ''}{most:,} of {total:,} in {task}")
        if parts:
            yield f"Long examples were cut to {length} pieces: {listed(parts)}."


def _is_cut_as_in_training(at: StepNames, found: Gathered) -> bool:
    return any(
        other.shared_name == at.shared_name
        and record.settings.max_length == found.ablations[at].settings.max_length
        for other, record in found.finetunings.items()
    )


def _where(said: Sequence[_Said], models: Mapping[str, set[str]], scans: set[str]) -> str:
    """`qqp and mnli: `. Nothing for what holds of every scan of every model."""
    parts = []
    for data, own in grouped(said, lambda one: one.data).items():
        names = dict.fromkeys(one.model for one in own)
        parts.append(data if names.keys() == models[data] else f"{data} in {listed(names)}")
    is_general = set(parts) >= scans and any(one.of_scan for one in said)
    return "" if is_general else f"{listed(parts)}: "


def caveats_of(found: Gathered) -> list[str]:
    """Each after the names of the data and the models that it holds for, if not for all."""
    steps, scans = list(_of_steps(found)), {*found.comparisons, *found.readouts}
    by_data = grouped(steps, lambda said: said.data)
    models = {data: {said.model for said in own} for data, own in by_data.items()}
    of_scans = {text for at, own in found.warnings.items() if at.is_scan for text in own}
    told: dict[str, list[_Said]] = {}
    for said in steps:
        for text in filter(None, said.texts):
            # A comparison or an ablation passes on its scan's warnings, after words of its own.
            if text in of_scans or not text.endswith(tuple(of_scans)):
                told.setdefault(text, []).append(said)
    caveats, seen = [], set[tuple[str, str]]()
    for text, by in told.items():
        where, sentences = _where(by, models, scans), re.split(r"(?<=[.?]) (?=[A-Z])", text)
        if new := [own for own in sentences if not {(where, own), ("", own)} & seen]:
            caveats.append(where + " ".join(new))
        seen |= {(where, own) for own in new}
    return [*caveats, *_cuts(found)]
