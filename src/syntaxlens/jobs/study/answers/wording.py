"""Sentences about many rows at once, which stay short however many models and tasks there are."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from syntaxlens.jobs.study.answers.rows import DISAGREE, Row, grouped

MOST_DETAILED = 2  # rows; the figures of more are left to the table
_MOST_NAMED = 3  # rows, where a count will do for more


def listed(names: Iterable[str]) -> str:
    """`a, b and c`."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def paragraph(parts: Iterable[str]) -> str:
    return " ".join(filter(None, parts))


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def _every(count: int, noun: str) -> str:
    return f"both {noun}s" if count == 2 else f"all {count} {noun}s"


def named(rows: Sequence[Row], among: Sequence[Row]) -> str:
    """Such as `qqp and mnli in both models, and stsb in bert`."""
    models, tasks = {row.model for row in among}, {row.task for row in among}

    def some(names: Iterable[str], every: set[str], noun: str) -> str:
        own = list(dict.fromkeys(names))
        return _every(len(own), noun) if len(own) == len(every) > 1 else listed(own)

    if tasks == {""}:
        return some((row.model for row in rows), models, "model")
    by_task = grouped(rows, lambda row: row.task)
    where = {task: some((r.model for r in own), models, "model") for task, own in by_task.items()}
    parts = [
        some(own, tasks, "task") + (f" in {place}" if len(models) > 1 else "")
        for place, own in grouped(where, where.__getitem__).items()
    ]
    return ", and ".join(parts)


def clauses(
    rows: Sequence[Row], phrases: Mapping[str, str], detail: Callable[[Row], str] | None
) -> list[str]:
    """One for each verdict that occurs, in the phrases' order. A phrase has {} for the names."""
    found, told = [], 0
    by_verdict = grouped(rows, lambda row: row.verdict)
    for verdict in sorted(by_verdict, key=list(phrases).index):
        own = by_verdict[verdict]
        names = named(own, rows)
        left = len(rows) - told
        if told and len(own) == left > _MOST_NAMED:
            names = f"the other {left}"
        told += len(own)
        if detail and len(rows) <= MOST_DETAILED:
            names = listed(f"{named([row], rows)} ({detail(row)})" for row in own)
        found.append(phrases[verdict].format(names))
    return found


def sentences(own: Sequence[str], setting: str = "") -> list[str]:
    """Each clause as a sentence. setting: what the first opens with, such as `on blimp`."""
    first, *others = own
    opening = f"{setting}, {first}" if setting else first
    return [f"{upper_first(clause)}." for clause in (opening, *others)]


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
        counts = (f"in {what} for {len(own)}" for what, own in by_what.items())
        return f"The seeds disagree {listed(counts)} of these {len(among)}, as the table shows."
    parts = [f"in {listed(whats)} for {own}" for own, whats in grouped(where, where.get).items()]
    return f"The seeds disagree {'; '.join(parts)}." if parts else ""


def on_seeds(rows: Sequence[Row], among: Sequence[Row] = ()) -> str:
    """That all seeds agree, or that there is only one."""
    trained = [row for row in rows if row.seeds]
    single = "only one seed, so another training run may give another answer."
    if alone := [row for row in trained if len(row.seeds) == 1]:
        if len(alone) == len(trained):
            return f"There is {single}"
        return f"For {named(alone, among or trained)} there is {single}"
    return "The seeds agree." if trained and not any(row.disagreements for row in trained) else ""


def on_doubts(rows: Sequence[Row]) -> str:
    if not any(row.doubted for row in rows):
        return ""
    if all(row.doubted for row in rows):
        return "A warning about the scan puts this in doubt."
    return "A warning about a scan puts some of this in doubt."
