"""Whether fine-tuning learnt its task, and what it did to the trees that can be read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from syntaxlens.jobs.compare.result import Change, ChangedModel, Compared, ModelScores
from syntaxlens.jobs.finetune.result import Finetuned
from syntaxlens.jobs.study.answers import wording
from syntaxlens.jobs.study.answers.rows import (
    DISAGREE,
    TOO_FEW,
    Answered,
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
    "learnt": "Yes for {}.",
    DISAGREE: "The seeds disagree for {}: only some clearly learnt it.",
    "unclear": "Not clearly for {}: luck could explain any lead over the majority class.",
    "not learnt": "No for {}: the model does no better than the majority class.",
}
_LEARNT_NOTE = (
    "Task: the control is the majority class. Learnt: guessing would score so high on these dev "
    "examples less than one time in 40."
)

_MOVES = {1: "rises", -1: "falls", 0: "no clear change"}
_CHANGES = {
    "rises": "rises for {}",
    "falls": "falls for {}",
    "no clear change": "shows no clear change for {}",
    DISAGREE: "moves differently with each seed for {}",
    TOO_FEW: "has too few sentences for a test for {}",
}
_CHANGE_NOTE = (
    "Change: the control is the model before fine-tuning, and a best head is chosen on all "
    "sentences. A clear change also exceeds the standard deviation over seeds."
)


def _learning(at: StepNames, record: Finetuned, metric: str) -> Seed:
    score, baseline = record.results.metrics[metric], record.results.baseline[metric]
    verdict = "unclear" if score > baseline else "not learnt"
    if beats_guessing(metric, score, baseline, record.results.examples.dev):
        verdict = "learnt"
    return Seed(at.seed, verdict, score, baseline)


def task_learnt(found: Gathered) -> Answered:
    rows = []
    for names in grouped(found.finetunings, lambda at: at.shared_name).values():
        metric = main_metric(len(found.finetunings[names[0]].settings.classes))
        seeds = [_learning(at, found.finetunings[at], metric) for at in names]
        measure, verdict = f"Task: {_METRICS[metric]}", agreed(seeds, ["learnt"], "unclear")
        rows.append(
            Row(measure, names[0].model, names[0].task, verdict, *means(seeds), seeds=seeds)
        )

    def detail(row: Row) -> str:
        return wording.against(row, "for the majority class")

    seeded = wording.disagreements(rows), wording.on_seeds(rows)
    text = wording.paragraph([*wording.clauses(rows, _LEARNT, detail), *seeded])
    return Answered("learning", "Did fine-tuning learn the task?", text, rows, _LEARNT_NOTE)


def change_row(
    measure: str, at: StepNames, before: float, change: Change, seeds: Sequence[Seed]
) -> Row:
    """The mean's verdict does not stand where one seed rises and another falls."""
    verdict, after = _MOVES[change.direction], before + change.value
    row = Row(measure, at.model, at.task, verdict, after, before, change, seeds)
    clearly_both = {"rises", "falls"} <= {seed.verdict for seed in seeds}
    if clearly_both or (change.direction and "sign" in row.disagreements):
        return replace(row, verdict=DISAGREE)
    return row


def moved(at: StepNames, before: float, change: Change, place: str = "") -> Seed:
    return Seed(at.seed, _MOVES[change.direction], before + change.value, before, change, place)


def how_it_moves(subject: str, rows: Sequence[Row]) -> str:
    moves = "; it ".join(wording.clauses(rows, _CHANGES, lambda row: f"{row.difference:+z.2f}"))
    return wording.paragraph(
        [f"{wording.upper_first(subject)} {moves}.", wording.disagreements(rows)]
    )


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
    measure = f"Change ({scan}): best {unit}"
    row = change_row(measure, next(iter(seeds)), before, run.change.best[metric], own)
    return replace(row, place=own[0].place) if len({seed.place for seed in own}) == 1 else row


def _upper_row(
    scan: str, compared: Compared, run: ChangedModel, seeds: Mapping[StepNames, ChangedModel]
) -> Row:
    upper = [layer.value for layer in compared.base.layers if layer.depth > 0.5]
    before = sum(upper) / len(upper)
    own = [moved(at, before, seed.change.halves["upper"]) for at, seed in seeds.items()]
    measure = f"Change ({scan}): upper layers"
    return change_row(measure, next(iter(seeds)), before, run.change.halves["upper"], own)


def _where_best(rows: Sequence[Row], before: Mapping[str, str]) -> str:
    """before: by model, where its best score was read."""
    unit = rows[0].unit
    others = [row for row in rows if any(seed.place != before[row.model] for seed in row.seeds)]
    if not others:
        return f"The same {unit} stays best."
    some = " with some seed" if any(len(row.seeds) > 1 for row in others) else ""
    return f"Another {unit} becomes best{some} for {wording.named(others, rows)}."


def _of_method(scan: str, setting: str, found: Gathered) -> Iterator[tuple[str, list[Row]]]:
    """Sentences that open with the setting, and their rows."""
    best, upper, before = [], [], {}
    for compared in found.comparisons[scan].values():
        doubted = compared.base.signatures[0] in found.doubted
        before[compared.base.name] = _place(compared.base, compared.metric)
        for run in compared.runs:
            seeds = {at: own for at, own in found.seeds[scan].items() if at.shared_name == run.name}
            best.append(replace(_best_row(scan, compared, run, seeds), doubted=doubted))
            if "upper" in run.change.halves:
                upper.append(replace(_upper_row(scan, compared, run, seeds), doubted=doubted))
    metric = NAMES[compared.metric]
    if upper:
        yield how_it_moves(f"{setting}the upper layers' mean {metric}", upper), upper
    if best:
        moves = how_it_moves(f"{setting}the best {compared.base.unit}'s {metric}", best)
        yield f"{moves} {_where_best(best, before)}", best


def _of_recipes(scan: str, setting: str, found: Gathered) -> Iterator[tuple[str, list[Row]]]:
    readouts = found.readouts[scan]
    tuned = (own for own in readouts.rows if own.names.task)
    for recipe, members in grouped(tuned, lambda own: own.recipe).items():
        rows = []
        for runs in grouped(members, lambda own: own.names.shared_name).values():
            seeds = []
            for own in runs:
                assert own.change is not None
                verdict = by_interval(own.change.interval, "rises", "falls", "no clear change")
                figures = own.score.value, own.score.value - own.change.value, own.change.interval
                place = "" if own.best is None else f"layer {own.best}"
                seeds.append(Seed(own.names.seed, verdict, *figures, place))
            at, verdict = runs[0].names, agreed(seeds, ["rises", "falls"], "no clear change")
            interval = seeds[0].interval if len(seeds) == 1 else None
            measure = f"Change ({scan}, {recipe})"
            row = Row(measure, at.model, at.task, verdict, *means(seeds), interval, seeds)
            rows.append(replace(row, doubted=runs[0].signatures[0] in found.doubted))
        subject = f"{setting}the {NAMES[readouts.metric]} of the recipe {recipe}"
        yield how_it_moves(subject, rows), rows


def heads_changed(found: Gathered) -> Answered:
    scans = [*found.readouts, *found.comparisons]
    sentences, rows = [], []
    for scan in scans:
        parts = _of_recipes if scan in found.readouts else _of_method
        for sentence, own in parts(scan, f"on {scan}, " if len(scans) > 1 else "", found):
            sentences.append(sentence)
            rows += own
    text = wording.paragraph([*sentences, wording.on_seeds(rows), wording.on_doubts(rows)])
    what = "the heads" if any(row.unit == "head" for row in rows) and found.reads else "the trees"
    return Answered("change", f"How did fine-tuning change {what}?", text, rows, _CHANGE_NOTE)
