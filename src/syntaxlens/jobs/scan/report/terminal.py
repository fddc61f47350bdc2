"""What `scan` prints: its answers, each with the tables and the signature behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from syntaxlens.draw.tables import Table
from syntaxlens.jobs.scan.answer import Answer, answer_of, answer_of_several
from syntaxlens.jobs.scan.findings import Summary
from syntaxlens.jobs.scan.report.overview import best_table, scan_name, side_by_side
from syntaxlens.jobs.scan.report.tables import shown_tables

_MOST_SCANS = 8  # side by side, which leaves room on one screen for the rest


@dataclass(frozen=True)
class Part:
    """heading: for one scan among several."""

    answer: Answer
    evidence: Sequence[Table | str]
    heading: str = ""


def terminal_parts(summaries: Sequence[Summary], everything: bool) -> list[Part]:
    """everything: each scan's every table, in place of one screen."""
    if len(summaries) == 1:
        return [_of_one(summaries[0], everything)]
    names = [scan_name(summary.run.plan) for summary in summaries]
    answer = answer_of_several(summaries, names)
    if not everything:
        signature = f"\nShared by all signatures: {_shared_signature(summaries)}"
        return [Part(answer, [_highest_side_by_side(summaries), signature])]
    named = zip(summaries, names, strict=True)
    each = [_of_one(summary, everything, f"\n== {name} ==\n") for summary, name in named]
    return [Part(answer, [side_by_side(summaries)]), *each]


def _of_one(summary: Summary, everything: bool, heading: str = "") -> Part:
    tables = shown_tables(summary).values() if everything else [best_table(summary)]
    signature = f"\nSignature: {summary.run.plan.signature}"
    return Part(answer_of(summary), [*tables, signature], heading)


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
