"""What `scan` prints: its answer, its warnings, its tables and its signature."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from syntaxlens.draw.tables import Table
from syntaxlens.jobs.scan.answer import Answer, answer_of, answer_of_several
from syntaxlens.jobs.scan.findings import Summary
from syntaxlens.jobs.scan.report.overview import best_table, scan_name, side_by_side
from syntaxlens.jobs.scan.report.tables import shown_tables

_MOST_SCANS = 8  # side by side, which leaves room on one screen for the rest


def terminal_items(summaries: Sequence[Summary], everything: bool) -> Iterator[Table | str]:
    """everything: each scan's every table, in place of one screen."""
    if len(summaries) == 1:
        yield from _of_one(summaries[0], everything)
        return
    names = [scan_name(summary.run.plan) for summary in summaries]
    yield from _lines(answer_of_several(summaries, names))
    if not everything:
        yield _highest_side_by_side(summaries)
        yield f"\nShared by all signatures: {_shared_signature(summaries)}"
        return
    yield side_by_side(summaries)
    for name, summary in zip(names, summaries, strict=True):
        yield f"\n== {name} ==\n"
        yield from _of_one(summary, everything)


def _of_one(summary: Summary, everything: bool) -> Iterator[Table | str]:
    yield from _lines(answer_of(summary))
    yield from shown_tables(summary).values() if everything else [best_table(summary)]
    yield f"\nSignature: {summary.run.plan.signature}"


def _lines(answer: Answer) -> Iterator[str]:
    yield answer.finding
    yield from answer.details
    yield answer.basis
    yield from (f"Warning: {caveat}" for caveat in answer.caveats)


def _highest_side_by_side(summaries: Sequence[Summary]) -> Table:
    """The highest scan by each metric stays, as the answer names it."""

    def higher(summary: Summary) -> int:
        own, others = summary.unlabelled_bests[0], (s.unlabelled_bests[0] for s in summaries)
        rivals = (best.held_out.value for best in others if best.metric == own.metric)
        return sum(value > own.held_out.value for value in rivals)

    highest = sorted(range(len(summaries)), key=lambda at: higher(summaries[at]))[:_MOST_SCANS]
    table = side_by_side([summaries[at] for at in sorted(highest)])
    if len(highest) == len(summaries):
        return table
    return replace(table, title=f"The highest {len(highest)} of {len(summaries)} scans")


def _shared_signature(summaries: Sequence[Summary]) -> str:
    first, *others = (summary.run.plan.signature.split("|") for summary in summaries)
    return "|".join(part for part in first if all(part in own for own in others))
