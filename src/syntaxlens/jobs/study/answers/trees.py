"""Which trees can be read from the models before any fine-tuning, and where."""

from collections.abc import Iterator, Sequence

from syntaxlens.draw.tables import treebank_size
from syntaxlens.jobs.compare.result import Compared
from syntaxlens.jobs.study.answers import wording
from syntaxlens.jobs.study.answers.rows import TOO_FEW, Answered, Row, by_interval, grouped
from syntaxlens.jobs.study.result import BestRead, Gathered, Readouts
from syntaxlens.scoring.choice import FOLDS
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.curves import Estimate

_VERBS = {
    "better": "beats",
    "unclear": "cannot be told from",
    "worse": "is worse than",
    TOO_FEW: "has too few sentences for a test against",
}
_NOTE = (
    "Trees: the control is the best baseline, unless the heading names another. Where there is a "
    f"choice, the score is that of the best head or layer by {FOLDS}-fold cross-validation."
)


def _verdict(lead: Estimate) -> str:
    return by_interval(lead.interval, "better", "worse", "unclear")


def _row(
    measure: str, model: str, score: float, lead: Estimate, place: str, doubted: bool = False
) -> Row:
    figures = score, score - lead.value, lead.interval
    return Row(measure, model, "", _verdict(lead), *figures, place=place, doubted=doubted)


def _compared(rows: Sequence[Row], rival: str, *, brief: bool = False) -> str:
    """`beats the rival in A (head 7.9) and B (head 3.1)`. brief: without places and figures."""

    def described(row: Row) -> str:
        figures = wording.against(row) if len(rows) <= wording.MOST_DETAILED else ""
        about = ", ".join(filter(None, (row.place, figures)))
        return f"{row.model} ({about})" if about else row.model

    if len(rows) == 1:
        figures = "" if brief else f", with {wording.against(rows[0])}"
        return f"{_VERBS[rows[0].verdict]} {rival}{figures}"
    parts: list[str] = []
    for verdict, own in grouped(rows, lambda row: row.verdict).items():
        names = wording.named(own, rows) if brief else wording.listed(map(described, own))
        parts.append(f"{_VERBS[verdict]} {'it' if parts else rival} in {names}")
    return ", and ".join(parts)


def _of_method(
    scan: str, reads: Sequence[BestRead], found: Gathered
) -> Iterator[tuple[str, list[Row]]]:
    first = reads[0]
    rows = []
    for own in reads:
        measure, doubted = f"Trees ({scan}): {NAMES[own.metric]}", own.signature in found.doubted
        rows.append(_row(measure, own.model, own.score, own.lead, own.place, doubted))
    rivals = {NAMES[own.baseline] for own in reads}
    rival = f"the best baseline ({rivals.pop()})" if len(rivals) == 1 else "the best baseline"
    subject = plain_subject = f"the best {first.unit}" if first.chooses else first.place
    if first.chooses and len(rows) == 1:
        subject += f" ({first.place.partition(' ')[2]})"
    yield f"For {first.kind} trees ({scan}), {subject} {_compared(rows, rival)}.", rows
    plain = [
        _row(
            f"Trees ({scan}), without the bias",
            own.model,
            own.score,
            own.lead,
            own.place,
            row.doubted,
        )
        for own, row in zip((own.without_bias for own in reads), rows, strict=True)
        if own
    ]
    if plain and [row.verdict for row in plain] != [row.verdict for row in rows]:
        yield (
            f"Without the bias, {plain_subject} {_compared(plain, 'the baseline', brief=True)}.",
            plain,
        )


def _of_recipes(scan: str, readouts: Readouts, found: Gathered) -> Iterator[tuple[str, list[Row]]]:
    metric, rival = NAMES[readouts.metric], f"the best baseline ({NAMES[readouts.baseline]})"
    bases = (own for own in readouts.rows if not own.names.task)
    for recipe, members in grouped(bases, lambda own: own.recipe).items():
        measure, rows, controlled = f"Trees ({scan}, {recipe})", [], []
        for own in members:
            place = "" if own.best is None else f"layer {own.best}"
            score, doubted = own.score.value, own.signatures[0] in found.doubted
            rows.append(_row(f"{measure}: {metric}", own.model, score, own.lead, place, doubted))
            if own.gain:
                controlled.append(
                    _row(f"{measure} against untrained", own.model, score, own.gain, "", doubted)
                )
        subject = f"For {readouts.treebank.kind} trees ({scan}), the recipe {recipe}"
        if len(rows) == 1 and rows[0].place:
            subject += f" is best at {rows[0].place} and"
        yield f"{subject} {_compared(rows, rival)}.", rows
        if controlled:
            yield f"It {_compared(controlled, 'the untrained model', brief=True)}.", controlled


def which_trees(found: Gathered) -> Answered:
    parts = [part for scan, own in found.readouts.items() for part in _of_recipes(scan, own, found)]
    parts += [part for scan, own in found.reads.items() for part in _of_method(scan, own, found)]
    rows = [row for _, own in parts for row in own]
    text = wording.paragraph([*(sentence for sentence, _ in parts), wording.on_doubts(rows)])
    scored: list[Readouts | Compared] = [*found.readouts.values()]
    scored += [own for by_step in found.comparisons.values() for own in by_step.values()]
    sizes = dict.fromkeys(treebank_size(own.treebank, own.sentences) for own in scored)
    note = f"Scored on {'; '.join(sizes)}. {_NOTE}"
    return Answered("trees", "Which trees can be read, and where?", text, rows, note)
