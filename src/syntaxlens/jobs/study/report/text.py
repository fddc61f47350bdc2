"""A study for the terminal and for JSON, and a dry run's list of steps."""

from collections.abc import Mapping, Sequence

from syntaxlens.draw.tables import Table
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.compare import judged_report
from syntaxlens.jobs.compare import report as comparison
from syntaxlens.jobs.judge import report as judging
from syntaxlens.jobs.study.answers import answers_of
from syntaxlens.jobs.study.report import evidence, readouts
from syntaxlens.jobs.study.report.caveats import caveats_of
from syntaxlens.jobs.study.report.masking import in_words
from syntaxlens.jobs.study.result import Gathered, Listed, StepNames


def _findings(found: Gathered) -> list[str]:
    """One sentence for each comparison and judgement; for a model with no tasks, its best score."""
    of_scans = [
        f"{scan}: {sentence}" if len(found.comparisons) > 1 else sentence
        for scan, by_step in found.comparisons.items()
        for sentence in map(comparison.finding, by_step.values())
    ]
    compared = (own for comparisons in found.grammar.values() for own in comparisons)
    of_pairs = [f"{at.name}: {judging.finding(own)}" for at, own in found.judgements.items()]
    of_recipes = map(readouts.finding, found.readouts.values())
    return [*of_recipes, *of_scans, *of_pairs, *map(judged_report.finding, compared)]


def terminal_items(found: Gathered, everything: bool) -> list[Table | str]:
    """The short answers, the warnings and one table.

    everything: the whole answers and tables, and each step's own finding.
    """
    answers = answers_of(found)
    warnings = [f"Warning: {caveat}" for caveat in caveats_of(found)]
    items: list[Table | str]
    if not everything:
        items = [f"{answer.question} {answer.short}" for answer in answers]
        return [*items, *warnings, evidence.for_a_screen(answers)]
    items = [f"{answer.question} {answer.text}\n" for answer in answers]
    items += [*warnings, evidence.overview(answers)]
    items += evidence.by_seed([row for answer in answers for row in answer.rows])
    items += ["", *_findings(found)]
    items += [f"{at.name}: {in_words(report_of(own))}" for at, own in found.ablations.items()]
    return [*items, *map(readouts.table, found.readouts.values())]


def summary(found: Gathered) -> dict[str, object]:
    """For JSON."""

    def listed(results: Mapping[StepNames, Mapping[str, object]]) -> list[object]:
        return [{**own, "name": at.name, "step": at.step} for at, own in results.items()]

    return {
        "title": found.title,
        "answers": [answer.to_dict() for answer in answers_of(found)],
        "warnings": caveats_of(found),
        "finetunings": listed({at: own.flat() for at, own in found.finetunings.items()}),
        "comparisons": {
            scan: [compared.to_dict() | {"step": step} for step, compared in by_step.items()]
            for scan, by_step in found.comparisons.items()
        },
        "readouts": {scan: own.to_dict() for scan, own in found.readouts.items()},
        "ablations": listed({at: report_of(own).data() for at, own in found.ablations.items()}),
        "judgements": listed({at: own.to_dict() for at, own in found.judgements.items()}),
        "grammar": [
            own.to_dict() | {"name": name} for name, both in found.grammar.items() for own in both
        ],
        "surprisal": listed({at: {"table": path} for at, path in found.word_tables.items()}),
    }


def forecast_items(title: str, steps: Sequence[Listed]) -> list[Table | str]:
    rows = [[step.name, step.kind, step.state, _duration(step.seconds or 0)] for step in steps]
    total = _duration(sum(step.seconds or 0 for step in steps))
    table = Table(title, ["Step", "Kind", "State", "Time"], rows)
    return [table, "", f"About {total} in all, one step at a time on this machine: a rough guide."]


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
