"""Whether a task, or the choice of the grammatical sentence, needs the most syntactic heads."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from syntaxlens.errors import counted, listed
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.ablate.report.curves import ENOUGH_RANDOM, AblateReport
from syntaxlens.jobs.ablate.report.heads import HeadsReport
from syntaxlens.jobs.ablate.result import EffectResults
from syntaxlens.jobs.study.answers import wording
from syntaxlens.jobs.study.answers.rows import (
    DISAGREE,
    Answered,
    Phrase,
    Row,
    Seed,
    agreed,
    grouped,
    means,
)
from syntaxlens.jobs.study.answers.training import has_learnt
from syntaxlens.jobs.study.result import Gathered, StepNames
from syntaxlens.scoring.task_metrics import beats_guessing

_NOT_LEARNT, _SEEMS, _NO_CONTROL = "not learnt", "seems needed", "no control"
_TOO_FEW = "too few examples"

_OF_CURVES = {
    "more": "needed",
    "seems more": _SEEMS,
    "no more": "like random",
    "less": "less than random",
}
_OF_EFFECTS = {"used": "needed", "used, but others more": "needed"}

_PHRASES = {
    "needed": Phrase("yes", "yes for {}: masking them costs more than masking random heads"),
    _SEEMS: Phrase(
        "it seems so", "it seems so for {}: masking them costs more than each random masking"
    ),
    DISAGREE: Phrase(
        "the seeds disagree",
        "the seeds disagree for {}: only some seem to need them more than random heads",
    ),
    "like random": Phrase("unclear", "not clearly more than random heads for {}"),
    "unclear": Phrase("unclear", "not clearly more than other heads for {}"),
    "less than random": Phrase(
        "seemingly less than random heads",
        "seemingly less than random heads for {}: each random masking costs more",
    ),
    _NO_CONTROL: Phrase(
        "no random heads to compare with",
        "there is no telling for {}, as no random heads were masked",
    ),
    _NOT_LEARNT: Phrase(
        "the model is too near guessing to tell",
        "masking tells nothing for {}, where the model does not clearly beat guessing",
    ),
    _TOO_FEW: Phrase(
        "the masking has too few examples to tell",
        "masking tells nothing for {}: the task was learnt, but the masking has too few dev "
        "examples to show that",
    ),
}
_NOTE = (
    "Masked: the score without the heads that the scan ranks highest (top k: the mean over k), or "
    "without the named ones. The control is the mean of the random maskings."
)


def curves_of(found: Gathered) -> dict[StepNames, AblateReport]:
    """Those ablations that masked heads by their rank or by their names."""
    reports = {at: report_of(record) for at, record in found.ablations.items()}
    return {
        at: own for at, own in reports.items() if isinstance(own, AblateReport) and own.verdict()
    }


def _of_curves(at: StepNames, report: AblateReport) -> Seed:
    verdict, controls = str(report.verdict()), report.controls
    control = fmean(controls) if controls else None
    return Seed(at.seed, _OF_CURVES.get(verdict, verdict), report.masked, control)


def _of_effects(at: StepNames, report: HeadsReport, learnt: bool) -> Seed:
    checks = report.results.checks
    assert checks is not None and checks.syntactic is not None
    verdict = _OF_EFFECTS.get(str(report.verdict()), "unclear")
    if verdict == "needed" and len(checks.random) < ENOUGH_RANDOM:
        verdict = _SEEMS
    score = checks.unmasked + checks.syntactic.change.value
    if not checks.random:
        return Seed(at.seed, _NO_CONTROL if learnt else _NOT_LEARNT, score, None)
    control = checks.unmasked + fmean(checks.random)
    return Seed(at.seed, verdict if learnt else _NOT_LEARNT, score, control, checks.minus_random)


def _has_learnt(at: StepNames, found: Gathered) -> bool:
    """By another step of the same model on the same data, which has the baseline."""
    for other, judged in found.judgements.items():
        if (other.model, other.task, other.data) == (at.model, at.task, at.data):
            return beats_guessing("accuracy", judged.overall.accuracy, 50, judged.overall.pairs)
    return any(
        report.learnt
        for other, report in curves_of(found).items()
        if (other.shared_name, other.seed) == (at.shared_name, at.seed)
    )


def _row(measure: str, at: StepNames, seeds: Sequence[Seed]) -> Row:
    """Seeds that did not learn the task are left out, unless none did."""
    if any(seed.verdict != _NOT_LEARNT for seed in seeds):
        seeds = [replace(seed, counted=seed.verdict != _NOT_LEARNT) for seed in seeds]
    verdict = agreed(seeds, ["needed", _SEEMS], "unclear")
    interval = seeds[0].interval if len(seeds) == 1 else None
    return Row(
        measure, at.model, at.task, verdict, *means(seeds), interval, seeds if at.task else ()
    )


def _on_fewer_examples(row: Row, steps: Sequence[StepNames], found: Gathered) -> Row:
    """A task that all its dev examples show as learnt stays so, whatever the masking's few show."""
    if row.verdict != _NOT_LEARNT:
        return row
    learnt = {at.seed for at in steps if _learnt_on_more(at, found)}
    if not learnt:
        return row
    seeds = [replace(own, verdict=_TOO_FEW) if own.seed in learnt else own for own in row.seeds]
    return replace(row, verdict=_TOO_FEW, seeds=seeds)


def _learnt_on_more(at: StepNames, found: Gathered) -> bool:
    results = found.ablations[at].results
    examples = results.whole.examples if isinstance(results, EffectResults) else results.examples
    return any(
        record.results.examples.dev > examples and has_learnt(record)
        for other, record in found.finetunings.items()
        if (other.shared_name, other.seed) == (at.shared_name, at.seed)
    )


def _which(named: Sequence[str]) -> str:
    if not named:
        return "the top k heads"
    return f"just {'heads' if len(named) > 1 else 'head'} {listed(named)}"


def _rows(found: Gathered, steps: Sequence[StepNames]) -> dict[str, list[Row]]:
    """By the words that tell what was masked."""
    rows: dict[str, list[Row]] = {}
    several = len({at.data for at in steps}) > 1
    for names in grouped(steps, lambda at: (at.shared_name, at.part)).values():
        at, reports = names[0], {own: report_of(found.ablations[own]) for own in names}
        first, seeds = reports[at], []
        for own, report in reports.items():
            if isinstance(report, AblateReport) and report.verdict():
                seeds.append(_of_curves(own, report))
            elif isinstance(report, HeadsReport) and report.verdict():
                seeds.append(_of_effects(own, report, _has_learnt(own, found)))
        if not seeds:
            continue
        assert isinstance(first, AblateReport | HeadsReport)
        if isinstance(first, HeadsReport):
            count = first.settings.exact
            heads = f"the best {count} heads" if count > 1 else "the best head"
            metric, digits = first.quantity, first.digits
        else:
            heads = _which(first.settings.heads)
            metric, digits = first.metric_name, 2
        data = f" ({at.data})" if at.data else ""
        row = _row(f"Masked{data}, {heads}: {metric}", at, seeds)
        row = _on_fewer_examples(row, names, found)
        ranking = first.settings.ranking
        doubted = ranking is not None and (ranking.is_blind or ranking.signature in found.doubted)
        key = f"with {heads} masked" + (f" on {at.data}" if several else "")
        rows.setdefault(key, []).append(replace(row, doubted=doubted, digits=digits))
    return rows


def _detail(row: Row) -> str:
    own = f"{row.metric} {row.score:z.{row.digits}f} without them"
    if row.control is None:
        return own
    return f"{own}, {row.control:z.{row.digits}f} without random heads"


def _telling(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.verdict not in (_NOT_LEARNT, _TOO_FEW)]


def _on_unlearnt(rows: Sequence[Row]) -> str:
    if partly := [row for row in rows if not all(seed.counted for seed in row.seeds)]:
        names = wording.named(partly, rows)
        return f"Seeds that do not clearly beat guessing are left out for {names}."
    return ""


def _on_too_few(rows: Sequence[Row]) -> str:
    if not any(row.verdict == _TOO_FEW for row in rows):
        return ""
    return "Raise limit under [ablate] in the study's file, and run it again with --overwrite."


def _seems(rows: Sequence[Row]) -> bool:
    return any(_SEEMS in (row.verdict, *(seed.verdict for seed in row.seeds)) for row in rows)


def _on_chance(rows: Sequence[Row], found: Gathered, steps: Sequence[StepNames]) -> str:
    """More seeds do not make up for few random maskings, since every seed gets the same ones."""
    if not _seems(rows):
        return ""
    counts = {at: found.ablations[at].settings.random for at in steps}
    few = {at: count for at, count in counts.items() if 0 < count < ENOUGH_RANDOM}
    random = min(few.values())
    shared = ", which all seeds share" if any(len(row.seeds) > 1 for row in rows) else ""
    sections = dict.fromkeys("[ablate]" if at.task else f"[pairs.{at.data}]" for at in few)
    return (
        f"With only {counted(random, 'random masking')}{shared}, even heads picked at random "
        f"would seem needed in up to one test in {random + 1}. For a claim, set random = "
        f"{ENOUGH_RANDOM} under {listed(sections)} in the study's file, and run it again "
        "with --overwrite."
    )


def _answered(
    topic: str, question: str, found: Gathered, steps: Sequence[StepNames]
) -> Answered | None:
    if not (groups := _rows(found, steps)):
        return None
    sentences = []
    for masked, own in groups.items():
        setting = masked if len(groups) > 1 or masked.startswith("with just") else ""
        clauses = wording.clauses(own, _PHRASES, _detail if len(groups) == 1 else None)
        sentences += wording.sentences(clauses, setting)
        sentences.append(wording.disagreements(_telling(own), among=own))
    rows = [row for own in groups.values() for row in own]
    told = _telling(rows)
    sentences += [_on_unlearnt(rows), _on_too_few(rows), wording.on_seeds(told, among=rows)]
    text = wording.paragraph([*sentences, _on_chance(rows, found, steps), wording.on_doubts(told)])
    verdicts = [wording.in_short(rows, _PHRASES, _detail)]
    if _seems(rows):
        verdicts.append("the random maskings are too few for a firm answer")
    return Answered(topic, question, wording.short_answer(verdicts, told), text, rows, _NOTE)


def task_needs_heads(found: Gathered) -> Answered | None:
    steps = [at for at in found.ablations if at.task]
    return _answered("task_heads", "Does the task need the most syntactic heads?", found, steps)


def grammar_needs_heads(found: Gathered) -> Answered | None:
    """Heads that the study's file names need not be syntactic by any scan."""
    steps = [at for at in found.ablations if at.part.startswith("pairs/")]
    has_named = any(at.part.endswith("/named") for at in steps)
    question = f"Does that preference need the {'masked' if has_named else 'most syntactic'} heads?"
    return _answered("grammar_heads", question, found, steps)
