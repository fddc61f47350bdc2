"""Sentences about many rows at once, which stay short however many models and tasks there are."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from syntaxlens.errors import capitalised, listed
from syntaxlens.jobs.study.answers.rows import DISAGREE, Phrase, Row, grouped

MOST_DETAILED = 2  # rows; the figures of more are left to the table
_MOST_NAMED = 3  # rows, where a count will do for more
_LONGEST_SHORT = 110  # characters, beyond which a short answer counts its rows and names none

Detail = Callable[[Row], str]


def paragraph(parts: Iterable[str]) -> str:
    return " ".join(filter(None, parts))


def _every(count: int, noun: str) -> str:
    return f"both {noun}s" if count == 2 else f"all {count} {noun}s"


def named(rows: Sequence[Row], among: Sequence[Row]) -> str:
    """Such as `qqp and mnli in both models, and stsb in bert`."""
    models, tasks = {row.model for row in among}, {row.task for row in among}

    def some_models(own: Sequence[Row]) -> str:
        names = list(dict.fromkeys(row.model for row in own))
        return _every(len(names), "model") if len(names) == len(models) > 1 else listed(names)

    def some_tasks(names: Sequence[str]) -> str:
        """A few are named, since a study may mask only some of its tasks."""
        is_all = len(names) == len(tasks) > _MOST_NAMED
        return _every(len(names), "task") if is_all else listed(names)

    if tasks == {""}:
        return some_models(rows)
    where = {task: some_models(own) for task, own in grouped(rows, lambda row: row.task).items()}
    parts = [
        some_tasks(own) + (f" in {place}" if len(models) > 1 else "")
        for place, own in grouped(where, where.__getitem__).items()
    ]
    return ", and ".join(parts)


def _by_verdict(rows: Iterable[Row], order: Sequence[str]) -> dict[str, list[Row]]:
    return grouped(sorted(rows, key=lambda row: order.index(row.verdict)), lambda row: row.verdict)


def _names(by_verdict: Mapping[str, Sequence[Row]], detail: Detail | None = None) -> dict[str, str]:
    """By verdict, the rows that get it."""
    rows = [row for own in by_verdict.values() for row in own]
    found, left = {}, len(rows)
    for verdict, own in by_verdict.items():
        if detail and len(rows) <= MOST_DETAILED:
            found[verdict] = listed(f"{named([row], rows)} ({detail(row)})" for row in own)
        elif len(rows) > left == len(own) > _MOST_NAMED:
            found[verdict] = f"the other {left}"
        else:
            found[verdict] = named(own, rows)
        left -= len(own)
    return found


def clauses(rows: Sequence[Row], phrases: Mapping[str, Phrase], detail: Detail | None) -> list[str]:
    """One for each verdict that occurs, in the phrases' order."""
    by_verdict = _names(_by_verdict(rows, list(phrases)), detail)
    return [phrases[verdict].full.format(names) for verdict, names in by_verdict.items()]


def in_short(
    rows: Sequence[Row], phrases: Mapping[str, Phrase], detail: Detail, joint: str = "; "
) -> str:
    """Every verdict: with the figures of one row, the names of a few, or the counts of many."""
    if len(rows) == 1:
        return f"{phrases[rows[0].verdict].short} ({detail(rows[0])})"
    worded = (replace(row, verdict=phrases[row.verdict].short) for row in rows)
    by_words = _by_verdict(worded, [phrase.short for phrase in phrases.values()])
    text = joint.join(f"{words} for {names}" for words, names in _names(by_words).items())
    is_short = len(rows) <= MOST_DETAILED or len(text) <= _LONGEST_SHORT
    if is_short and len({row.name for row in rows}) == len(rows):
        return text
    first, *others = (f"{words} in {len(own)}" for words, own in by_words.items())
    if not others:
        return f"{next(iter(by_words))} in {_every(len(rows), 'case')}"
    return joint.join([f"{first} of {len(rows)} cases", *others])


def short_answer(verdicts: Iterable[str], rows: Sequence[Row]) -> str:
    """The verdicts as sentences, and then what a reader who stops here must know of these rows."""
    parts = [f"{capitalised(verdict)}." for verdict in verdicts]
    said_to_agree = (row for row in rows if row.verdict != DISAGREE)
    if any({"verdict", "size"} & set(row.disagreements) for row in said_to_agree):
        parts.append("Not every seed agrees.")
    if any(row.has_one_seed for row in rows):
        is_all = all(row.has_one_seed for row in rows if row.seeds)
        parts.append(f"{'This' if is_all else 'Some of this'} rests on one seed.")
    return paragraph([*parts, on_doubts(rows)])


def sentences(own: Sequence[str], setting: str = "") -> list[str]:
    """Each clause as a sentence. setting: what the first opens with, such as `on blimp`."""
    first, *others = own
    opening = f"{setting}, {first}" if setting else first
    return [f"{capitalised(clause)}." for clause in (opening, *others)]


def against(row: Row, control: str = "") -> str:
    """`accuracy 71.20 against 50.00`, and then what the control is."""
    score = f"{row.metric} {row.score:z.{row.digits}f}"
    if row.control is None:
        return score
    return f"{score} against {row.control:z.{row.digits}f} {control}".strip()


def disagreements(rows: Sequence[Row], among: Sequence[Row] = ()) -> str:
    """Those that the rows' own verdicts do not tell. among: all rows, if these are only some."""
    pairs = [
        (what, row)
        for row in rows
        for what in row.disagreements
        if (what, row.verdict) != ("verdict", DISAGREE)
    ]
    by_what, among = grouped(pairs, lambda pair: pair[0]), among or rows
    where = {what: named([row for _, row in own], among) for what, own in by_what.items()}
    if len({row.name for _, row in pairs}) > _MOST_NAMED:
        counts = (f"on the {what} in {len(own)}" for what, own in by_what.items())
        return f"The seeds disagree {listed(counts)} of these {len(among)} cases."
    together = grouped(where, where.get).items()
    parts = [f"on the {listed(whats)} for {own}" for own, whats in together]
    return f"The seeds disagree {'; '.join(parts)}." if parts else ""


def on_seeds(rows: Sequence[Row], among: Sequence[Row] = ()) -> str:
    """That all seeds agree, or that there is only one."""
    trained = [row for row in rows if row.seeds]
    single = "only one seed, so another training run may give another answer."
    if alone := [row for row in trained if row.has_one_seed]:
        if len(alone) == len(trained):
            return f"There is {single}"
        return f"For {named(alone, among or trained)} there is {single}"
    return "The seeds agree." if trained and not any(row.disagreements for row in trained) else ""


def on_doubts(rows: Sequence[Row]) -> str:
    if not any(row.doubted for row in rows):
        return ""
    if all(row.doubted for row in rows):
        return "A warning puts this in doubt."
    return "A warning puts some of this in doubt."
