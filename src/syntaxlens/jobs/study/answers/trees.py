"""Which trees can be read from the models before any fine-tuning, and where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from syntaxlens.draw.tables import treebank_size
from syntaxlens.errors import listed
from syntaxlens.jobs.compare.result import Compared
from syntaxlens.jobs.study.answers import wording
from syntaxlens.jobs.study.answers.rows import (
    TOO_FEW,
    Answered,
    Phrase,
    Row,
    by_interval,
    grouped,
)
from syntaxlens.jobs.study.result import BestRead, Gathered, Readouts
from syntaxlens.scoring.choice import FOLDS
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.curves import Estimate

_BETTER = "better"
_PHRASES = {
    _BETTER: Phrase("beat the best baseline", "beats {}"),
    "unclear": Phrase("cannot be told from the best baseline", "cannot be told from {}"),
    "worse": Phrase("are worse than the best baseline", "is worse than {}"),
    TOO_FEW: Phrase("are too few for a test", "has too few sentences for a test against {}"),
}
_NOTE = (
    "Trees: the control is the best baseline, unless the heading names another. Where there is a "
    f"choice, the score is that of the best head or layer by {FOLDS}-fold cross-validation."
)


@dataclass(frozen=True)
class _Part:
    """A sentence and its rows. check: for a further test, what to say if a lead fails it."""

    text: str
    rows: Sequence[Row]
    check: str = ""


def _score_name(metric: str, is_chosen: bool) -> str:
    """The score of a choice among heads is not that of the head which wins on all sentences."""
    return f"held-out {NAMES[metric]}" if is_chosen else NAMES[metric]


def _row(
    measure: str, model: str, score: float, lead: Estimate, place: str, doubted: bool = False
) -> Row:
    verdict = by_interval(lead.interval, _BETTER, "worse", "unclear")
    figures = score, score - lead.value, lead.interval
    return Row(measure, model, "", verdict, *figures, place=place, doubted=doubted)


def _compared(rows: Sequence[Row], rival: str, *, brief: bool = False) -> str:
    """`beats the rival in A (head 7.9) and B (head 3.1)`. brief: without places and figures."""

    def described(row: Row) -> str:
        figures = wording.against(row) if len(rows) <= wording.MOST_DETAILED else ""
        about = ", ".join(filter(None, (row.place, figures)))
        return f"{row.model} ({about})" if about else row.model

    if len(rows) == 1:
        figures = "" if brief else f", with {wording.against(rows[0])}"
        return _PHRASES[rows[0].verdict].full.format(rival) + figures
    parts: list[str] = []
    for verdict, own in grouped(rows, lambda row: row.verdict).items():
        names = wording.named(own, rows) if brief else listed(map(described, own))
        parts.append(_PHRASES[verdict].full.format(f"{'it' if parts else rival} in {names}"))
    return ", and ".join(parts)


def _of_read(measure: str, own: BestRead, found: Gathered) -> Row:
    return _row(measure, own.model, own.score, own.lead, own.place, own.signature in found.doubted)


def _of_method(scan: str, reads: Sequence[BestRead], found: Gathered) -> Iterator[_Part]:
    first = reads[0]
    rows = [
        _of_read(f"Trees ({scan}): {_score_name(own.metric, own.chooses)}", own, found)
        for own in reads
    ]
    rivals = {NAMES[own.baseline] for own in reads}
    rival = f"the best baseline ({rivals.pop()})" if len(rivals) == 1 else "the best baseline"
    subject = plain_subject = f"the best {first.unit}" if first.chooses else first.place
    if first.chooses and len(rows) == 1:
        subject += f" ({first.place.partition(' ')[2]})"
    yield _Part(f"For {first.kind} trees ({scan}), {subject} {_compared(rows, rival)}.", rows)
    unbiased = filter(None, (own.without_bias for own in reads))
    plain = [_of_read(f"Trees ({scan}), without the bias", own, found) for own in unbiased]
    if plain and [row.verdict for row in plain] != [row.verdict for row in rows]:
        text = f"Without the bias, {plain_subject} {_compared(plain, 'the baseline', brief=True)}."
        yield _Part(text, plain, "without the method's bias")


def _of_recipes(scan: str, readouts: Readouts, found: Gathered) -> Iterator[_Part]:
    rival = f"the best baseline ({NAMES[readouts.baseline]})"
    bases = (own for own in readouts.rows if not own.names.task)
    for recipe, members in grouped(bases, lambda own: own.recipe).items():
        measure, rows, controlled = f"Trees ({scan}, {recipe})", [], []
        for own in members:
            place = "" if own.best is None else f"layer {own.best}"
            score, doubted = own.score.value, own.signatures[0] in found.doubted
            metric = _score_name(readouts.metric, len(own.layers) > 1)
            rows.append(_row(f"{measure}: {metric}", own.model, score, own.lead, place, doubted))
            if own.gain:
                controlled.append(
                    _row(f"{measure} against untrained", own.model, score, own.gain, "", doubted)
                )
        subject = f"For {readouts.treebank.kind} trees ({scan}), the recipe {recipe}"
        if len(rows) == 1 and rows[0].place:
            subject += f" is best at {rows[0].place} and"
        yield _Part(f"{subject} {_compared(rows, rival)}.", rows)
        if controlled:
            text = f"It {_compared(controlled, 'the untrained model', brief=True)}."
            yield _Part(text, controlled, "against the untrained model")


def _failed_checks(parts: Sequence[_Part]) -> list[str]:
    """The further tests that some lead over the baselines does not pass."""
    failed, leading = [], set[str]()
    for part in parts:
        passing = {row.model for row in part.rows if row.verdict == _BETTER}
        if not part.check:
            leading = passing
        elif (leading - passing) & {row.model for row in part.rows}:
            failed.append(part.check)
    return list(dict.fromkeys(failed))


def _in_short(parts: Sequence[_Part]) -> str:
    def detail(row: Row) -> str:
        return ", ".join(filter(None, (row.place, wording.against(row))))

    rows = [row for part in parts if not part.check for row in part.rows]
    verdicts = [f"the trees {wording.in_short(rows, _PHRASES, detail, '; they ')}"]
    leads = [row for row in rows if row.verdict == _BETTER]
    one_model = len({row.model for row in rows}) == 1
    placed = (row for row in leads if row.place)
    places = [row.place if one_model else f"{row.place} of {row.model}" for row in placed]
    if len(rows) > 1 and 0 < len(places) == len(leads) <= wording.MOST_DETAILED:
        verdicts.append(f"the lead is at {listed(dict.fromkeys(places))}")
    if failed := _failed_checks(parts):
        lead = "that lead is not" if len(leads) == 1 else "not every lead is"
        verdicts.append(f"{lead} clear {' or '.join(failed)}")
    return wording.short_answer(verdicts, rows)


def which_trees(found: Gathered) -> Answered | None:
    parts = [part for scan, own in found.readouts.items() for part in _of_recipes(scan, own, found)]
    parts += [part for scan, own in found.reads.items() for part in _of_method(scan, own, found)]
    if not (rows := [row for part in parts for row in part.rows]):
        return None
    text = wording.paragraph([*(part.text for part in parts), wording.on_doubts(rows)])
    scored: list[Readouts | Compared] = [*found.readouts.values()]
    scored += [own for by_step in found.comparisons.values() for own in by_step.values()]
    sizes = dict.fromkeys(treebank_size(own.treebank, own.sentences) for own in scored)
    note = f"Scored on {'; '.join(sizes)}. {_NOTE}"
    question = "Which trees can be read, and where?"
    return Answered("trees", question, _in_short(parts), text, rows, note)
