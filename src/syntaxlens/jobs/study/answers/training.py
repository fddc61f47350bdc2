"""Whether fine-tuning learnt its task, and what it did to the trees that can be read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from syntaxlens.errors import capitalised
from syntaxlens.jobs.compare.result import Change, ChangedModel, Compared, ModelScores
from syntaxlens.jobs.finetune.result import Finetuned
from syntaxlens.jobs.study.answers import wording
from syntaxlens.jobs.study.answers.rows import (
    DISAGREE,
    FALLS,
    NO_CHANGE,
    RISES,
    TOO_FEW,
    Answered,
    Phrase,
    Row,
    Seed,
    agreed,
    by_interval,
    grouped,
    means,
)
from syntaxlens.jobs.study.result import Gathered, StepNames
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.task_metrics import beats_guessing, main_metric

_METRICS = {"accuracy": "accuracy", "spearman": "Spearman's correlation"}

_LEARNT = {
    "learnt": Phrase("yes", "yes for {}"),
    DISAGREE: Phrase("with some seeds", "the seeds disagree for {}: only some clearly learnt it"),
    "unclear": Phrase("unclear", "not clearly for {}: luck could explain any lead over guessing"),
    "not learnt": Phrase("no", "no for {}: the model does no better than guessing"),
}
_LEARNT_NOTE = (
    "Task: the control always gives one answer, which for classes is the majority class. Learnt: "
    "guessing would score so high on these dev examples less than one time in 40."
)

_MOVES = {1: RISES, -1: FALLS, 0: NO_CHANGE}
_CHANGES = {
    RISES: Phrase("rises", "rises for {}"),
    FALLS: Phrase("falls", "falls for {}"),
    DISAGREE: Phrase("depends on the seed", "depends on the seed for {}"),
    NO_CHANGE: Phrase("shows no clear change", "shows no clear change for {}"),
    TOO_FEW: Phrase("is untested on so few sentences", "has too few sentences for a test for {}"),
}
_CHANGE_NOTE = (
    "Change: the control is the model before fine-tuning, and a best head is chosen on all "
    "sentences. A clear change also exceeds the standard deviation over seeds."
)


def has_learnt(record: Finetuned) -> bool:
    metric, results = main_metric(len(record.settings.classes)), record.results
    score, baseline = results.metrics[metric], results.baseline[metric]
    return beats_guessing(metric, score, baseline, results.examples.dev)


def _learning(at: StepNames, record: Finetuned, metric: str) -> Seed:
    score, baseline = record.results.metrics[metric], record.results.baseline[metric]
    verdict = "unclear" if score > baseline else "not learnt"
    if has_learnt(record):
        verdict = "learnt"
    return Seed(at.seed, verdict, score, baseline)


def _learning_rows(found: Gathered) -> list[Row]:
    rows = []
    for names in grouped(found.finetunings, lambda at: at.shared_name).values():
        metric = main_metric(len(found.finetunings[names[0]].settings.classes))
        seeds = [_learning(at, found.finetunings[at], metric) for at in names]
        measure, verdict = f"Task: {_METRICS[metric]}", agreed(seeds, ["learnt"], "unclear")
        rows.append(
            Row(measure, names[0].model, names[0].task, verdict, *means(seeds), seeds=seeds)
        )
    return rows


def _against_guessing(row: Row) -> str:
    guess = "the majority class" if row.metric == "accuracy" else "a constant answer"
    return wording.against(row, f"for {guess}")


def task_learnt(found: Gathered) -> Answered | None:
    if not (rows := _learning_rows(found)):
        return None
    short = wording.short_answer([wording.in_short(rows, _LEARNT, _against_guessing)], rows)
    told = wording.sentences(wording.clauses(rows, _LEARNT, _against_guessing))
    text = wording.paragraph([*told, wording.disagreements(rows), wording.on_seeds(rows)])
    return Answered("learning", "Did fine-tuning learn the task?", short, text, rows, _LEARNT_NOTE)


@dataclass(frozen=True)
class _Part:
    """Of an answer. subject: what changes, in words that hold for any scan."""

    subject: str
    text: str
    rows: Sequence[Row]


def _move(change: Change) -> str:
    return _MOVES[change.direction] if change.tested else TOO_FEW


def change_row(
    measure: str, at: StepNames, before: float, change: Change, seeds: Sequence[Seed]
) -> Row:
    """The mean's verdict does not stand where one seed rises and another falls."""
    verdict, after = _move(change), before + change.value
    row = Row(measure, at.model, at.task, verdict, after, before, change, seeds)
    clearly_both = {RISES, FALLS} <= {seed.verdict for seed in seeds}
    if clearly_both or (change.direction and "sign" in row.disagreements):
        return replace(row, verdict=DISAGREE)
    return row


def moved(at: StepNames, before: float, change: Change, place: str = "") -> Seed:
    return Seed(at.seed, _move(change), before + change.value, before, change, place)


def _amount(row: Row) -> str:
    return f"{row.difference:+z.2f}"


def moves_in_short(subject: str, rows: Sequence[Row]) -> str:
    return f"{subject} {wording.in_short(rows, _CHANGES, _amount, '; it ')}"


def how_it_moves(subject: str, rows: Sequence[Row]) -> str:
    moves = "; it ".join(wording.clauses(rows, _CHANGES, _amount))
    return wording.paragraph([f"{capitalised(subject)} {moves}.", wording.disagreements(rows)])


def _place(run: ModelScores, metric: str) -> str:
    return f"{run.unit} {run.best[metric].heads[0].removeprefix('layer ')}"


def _best_row(
    scan: str, compared: Compared, run: ChangedModel, seeds: Mapping[StepNames, ChangedModel]
) -> Row:
    metric, unit = compared.metric, compared.base.unit
    before = compared.base.best[metric].value
    own = []
    for at, seed in seeds.items():
        own.append(moved(at, before, seed.change.best[metric], _place(seed, metric)))
    measure = f"Change ({scan}), best {unit}: {NAMES[metric]}"
    row = change_row(measure, next(iter(seeds)), before, run.change.best[metric], own)
    return replace(row, place=own[0].place) if len({seed.place for seed in own}) == 1 else row


def _upper_row(
    scan: str, compared: Compared, run: ChangedModel, seeds: Mapping[StepNames, ChangedModel]
) -> Row:
    before = compared.base.mean_of("upper")
    own = [moved(at, before, seed.change.halves["upper"]) for at, seed in seeds.items()]
    measure = f"Change ({scan}), upper layers: {NAMES[compared.metric]}"
    return change_row(measure, next(iter(seeds)), before, run.change.halves["upper"], own)


def _where_best(rows: Sequence[Row], before: Mapping[str, str]) -> str:
    """before: by model, where its best score was read."""
    unit = rows[0].unit
    others = [row for row in rows if any(seed.place != before[row.model] for seed in row.seeds)]
    if not others:
        return f"The same {unit} stays best."
    some = " with some seed" if any(len(row.seeds) > 1 for row in others) else ""
    return f"Another {unit} becomes best{some} for {wording.named(others, rows)}."


def _of_method(scan: str, setting: str, found: Gathered) -> Iterator[_Part]:
    """setting: what its sentences open with."""
    best, upper, before = [], [], {}
    for compared in found.comparisons[scan].values():
        doubted = compared.in_doubt or compared.base.signatures[0] in found.doubted
        before[compared.base.name] = _place(compared.base, compared.metric)
        for run in compared.runs:
            seeds = {at: own for at, own in found.seeds[scan].items() if at.shared_name == run.name}
            best.append(replace(_best_row(scan, compared, run, seeds), doubted=doubted))
            if "upper" in run.change.halves:
                upper.append(replace(_upper_row(scan, compared, run, seeds), doubted=doubted))
    metric = NAMES[compared.metric]
    if upper:
        moves = how_it_moves(f"{setting}the upper layers' mean {metric}", upper)
        yield _Part("the upper layers' score", moves, upper)
    if best:
        whose = f"the best {compared.base.unit}'s"
        moves = how_it_moves(f"{setting}{whose} {metric}", best)
        yield _Part(f"{whose} score", f"{moves} {_where_best(best, before)}", best)


def _of_recipes(scan: str, setting: str, found: Gathered) -> Iterator[_Part]:
    readouts = found.readouts[scan]
    tuned = (own for own in readouts.rows if own.names.task)
    for recipe, members in grouped(tuned, lambda own: own.recipe).items():
        rows = []
        for runs in grouped(members, lambda own: own.names.shared_name).values():
            seeds = []
            for own in runs:
                assert own.change is not None
                verdict = by_interval(own.change.interval, RISES, FALLS, NO_CHANGE)
                figures = own.score.value, own.score.value - own.change.value, own.change.interval
                place = "" if own.best is None else f"layer {own.best}"
                seeds.append(Seed(own.names.seed, verdict, *figures, place))
            at, verdict = runs[0].names, agreed(seeds, [RISES, FALLS], NO_CHANGE)
            interval = seeds[0].interval if len(seeds) == 1 else None
            measure = f"Change ({scan}, {recipe}): {NAMES[readouts.metric]}"
            row = Row(measure, at.model, at.task, verdict, *means(seeds), interval, seeds)
            rows.append(replace(row, doubted=runs[0].signatures[0] in found.doubted))
        subject = f"{setting}the {NAMES[readouts.metric]} of the recipe {recipe}"
        yield _Part("the recipe's score", how_it_moves(subject, rows), rows)


def _on_unlearnt(rows: Sequence[Row], found: Gathered) -> str:
    """Training moves the weights whether or not it teaches anything."""
    unlearnt = {row.name for row in _learning_rows(found) if row.verdict != "learnt"}
    if not (own := [row for row in rows if row.name in unlearnt and row.verdict in (RISES, FALLS)]):
        return ""
    where = wording.named(own, rows)
    return f"For {where}, the task was not clearly learnt, so the change need not come from it."


def heads_changed(found: Gathered) -> Answered | None:
    scans, parts = [*found.readouts, *found.comparisons], list[_Part]()
    for scan in scans:
        parts_of = _of_recipes if scan in found.readouts else _of_method
        parts += parts_of(scan, f"on {scan}, " if len(scans) > 1 else "", found)
    if not (rows := [row for part in parts for row in part.rows]):
        return None
    verdicts = [
        moves_in_short(subject, [row for part in own for row in part.rows])
        for subject, own in grouped(parts, lambda part: part.subject).items()
    ]
    limits = _on_unlearnt(rows, found), wording.on_seeds(rows), wording.on_doubts(rows)
    text = wording.paragraph([*(part.text for part in parts), *limits])
    of_heads = any(own.unit == "head" for reads in found.reads.values() for own in reads)
    question = f"How did fine-tuning change the {'heads' if of_heads else 'trees'}?"
    short = wording.short_answer(verdicts, rows)
    return Answered("change", question, short, text, rows, _CHANGE_NOTE)
