"""A judging as a sentence, tables, a figure and a page."""

from collections.abc import Mapping
from dataclasses import replace

from syntaxlens.draw.escaping import visible
from syntaxlens.draw.intervals import interval_chart
from syntaxlens.draw.page import Page, Picture, Section
from syntaxlens.draw.tables import Cell, Provenance, Table, table_files
from syntaxlens.errors import IN_DOUBT, counted
from syntaxlens.jobs.judge.result import FEWEST_PAIRS, Group, Judged
from syntaxlens.scoring.bootstrap import Interval

_MOST_FAILURES = 100  # on a page
_MOST_ROWS = 100  # in a figure
_MOST_SHOWN = 14  # rows in the terminal; BLiMP's phenomena fit
_NOTE = "Accuracy: the share of pairs whose good sentence is the more probable; chance is 50."
_NOTE += " Margin: its log-probability less the bad one's, in nats. Every paradigm weighs the same."


def _bounds(bounds: tuple[float, float] | None, digits: int) -> str | None:
    return None if bounds is None else f"[{bounds[0]:z.{digits}f}, {bounds[1]:z.{digits}f}]"


def answer(judged: Judged) -> str:
    whole = judged.overall
    low, high = whole.accuracy_interval
    figures = f"accuracy is {whole.accuracy:.2f}%, where chance is 50%"
    if whole.pairs < FEWEST_PAIRS:
        problem = f"There are too few pairs to tell whether {judged.title} does better than chance"
        return f"{problem}: on {whole.pairs}, its {figures}."
    if low > 50:
        verdict = "prefers the grammatical sentence more often than chance"
    elif high < 50:
        verdict = "prefers the grammatical sentence less often than chance"
    else:
        verdict = "does not clearly do better than chance"
    told = f"{judged.title} {verdict}: its {figures}."
    return f"{told} {IN_DOUBT}" if judged.in_doubt else told


def details(judged: Judged) -> list[str]:
    """What the answer rests on, and where the model is weakest."""
    data, (low, high) = judged.results.data, judged.overall.accuracy_interval
    found = [f"It judged {data} ({data.name}). The 95% interval is {low:.1f} to {high:.1f}."]
    if heads := judged.settings.heads:
        found.append(f"Masked heads: {', '.join(heads)}.")
    lowest = min(group.accuracy for group in judged.paradigms.values())
    weakest = [name for name, group in judged.paradigms.items() if group.accuracy == lowest]
    if len(weakest) < len(judged.paradigms):
        named = f"paradigm is {weakest[0]}"
        if len(weakest) > 1:
            named = f"paradigms are {weakest[0]} and {counted(len(weakest) - 1, 'other')}"
        found.append(f"Its weakest {named}, with {lowest:.2f}%.")
    return found


def finding(judged: Judged) -> str:
    """The figures in one line."""
    whole = judged.overall
    accuracy = f"{whole.accuracy:.1f} {_bounds(whole.accuracy_interval, 1)}"
    margin = f"{whole.margin:z.2f} {_bounds(whole.margin_interval, 2) or ''}".strip()
    found = f"{judged.title} has accuracy {accuracy} and margin {margin} on {judged.results.data}."
    if len({group.accuracy for group in judged.paradigms.values()}) == 1:
        return found
    name, weakest = min(judged.paradigms.items(), key=lambda item: item[1].accuracy)
    return f"{found} Its weakest is {name} ({weakest.accuracy:.1f})."


def _source(judged: Judged) -> Provenance:
    data = judged.results.data
    return Provenance(
        f"Scored on {data.name}: {data}.", judged.caveats(), [judged.results.signature]
    )


def _group_table(judged: Judged, unit: str, groups: Mapping[str, Group], note: str) -> Table:
    rows: list[list[Cell]] = []
    for name, group in (*groups.items(), ("all", judged.overall)):
        accuracy = group.accuracy, _bounds(group.accuracy_interval, 1)
        rows.append([name, group.pairs, *accuracy, group.margin, _bounds(group.margin_interval, 2)])
    header = [unit.capitalize(), "Pairs", "Accuracy", "95% interval", "Margin", "95% interval"]
    return Table(f"{judged.title}, by {unit}", header, rows, note, source=_source(judged))


def group_tables(judged: Judged) -> dict[str, Table]:
    """The phenomena only where they group the paradigms."""
    groups = list(judged.phenomena.values())
    if groups in ([], [judged.overall], list(judged.paradigms.values())):
        return {"paradigms": _group_table(judged, "paradigm", judged.paradigms, _NOTE)}
    note = _NOTE
    if others := judged.overall.pairs - sum(group.pairs for group in groups):
        note += f" Only the last row counts the {counted(others, 'pair')} with no phenomenon."
    return {
        "paradigms": _group_table(judged, "paradigm", judged.paradigms, ""),
        "phenomena": _group_table(judged, "phenomenon", judged.phenomena, note),
    }


def main_table(judged: Judged) -> Table:
    """The coarsest table, cut to its weakest rows if it would fill a screen."""
    table = list(group_tables(judged).values())[-1]
    *rows, whole = table.rows
    if len(rows) <= _MOST_SHOWN:
        return table
    accuracy = table.header.index("Accuracy")
    weakest = sorted(rows, key=lambda row: row[accuracy] or 0)[:_MOST_SHOWN]
    title = f"{table.title}: the weakest {len(weakest)} of {len(rows):,}"
    return replace(table, title=title, rows=[*weakest, whole])


def pair_table(judged: Judged) -> Table:
    header = ["paradigm", "phenomenon", "good", "bad", "good_log_prob", "bad_log_prob"]
    rows = [
        [*vars(pair).values(), pair.margin, int(pair.margin > 0)] for pair in judged.results.scored
    ]
    return Table("All pairs", [*header, "margin", "right"], rows)


def failure_table(judged: Judged, most: int) -> Table:
    """Each bad sentence stands under its good one: side by side they would not fit."""
    failures = judged.failures()
    rows: list[list[Cell]] = []
    for pair in failures[:most]:
        rows += [[pair.good, pair.margin, pair.paradigm], [f"*{pair.bad}", "", ""]]
    title = f"The {most} worst of the {len(failures):,} pairs that fail"
    title = title if len(failures) > most else "The pairs that fail"
    return Table(title, ["Sentence", "Margin", "Paradigm"], rows)


def failure_lines(judged: Judged, most: int) -> list[str]:
    table = failure_table(judged, most)
    lines = ["", f"{table.title}, with their margins"] if table.rows else []
    rows = list(table.text_rows())
    for (good, margin, _), (bad, _, _) in zip(rows[::2], rows[1::2], strict=True):
        lines += [f"{margin:>7}  {good}", f"{'':>7} {bad}"]
    return lines


def picture(judged: Judged, unit: str = "") -> Picture:
    """unit: `paradigm` or `phenomenon`; by default the coarser one that there is."""
    covered = all(pair.phenomenon for pair in judged.results.scored)
    unit = unit or ("phenomenon" if covered and len(judged.phenomena) > 1 else "paradigm")
    groups = judged.paradigms if unit == "paradigm" else judged.phenomena
    ranked = sorted(groups.items(), key=lambda item: -item[1].accuracy)[-_MOST_ROWS:]
    intervals = [Interval(group.accuracy, *group.accuracy_interval) for _, group in ranked]
    names = [visible(name) for name, _ in ranked]
    figure = interval_chart(
        names, {"": intervals}, "Accuracy (%)", title=judged.title, reference=50
    )
    caption = f"Accuracy by {unit}, with 95% intervals. The dashed line is chance."
    if len(groups) > len(ranked):
        caption += f" These are the weakest {len(ranked)} of {len(groups):,}."
    return Picture(f"by-{unit}", figure, caption, " ".join(judged.caveats()))


def page(judged: Judged) -> Page:
    tables = group_tables(judged)
    sections = [Section("Paradigms", [picture(judged, "paradigm"), tables["paradigms"]])]
    if "phenomena" in tables:
        sections.insert(
            0, Section("Phenomena", [picture(judged, "phenomenon"), tables["phenomena"]])
        )
    if judged.failures():
        sections.append(Section("Failures", [failure_table(judged, _MOST_FAILURES)]))
    title = f"{judged.title} on {judged.results.data.name}"
    facts = {"Signature": judged.results.signature}
    names = judged.title, judged.results.data.name, *judged.paradigms
    caveats = judged.caveats()
    return Page(title, answer(judged), sections, caveats, facts, details(judged), names=names)


def files(judged: Judged) -> dict[str, bytes | str]:
    every = {"tables/pairs.csv": pair_table(judged).to_csv()}
    return {**table_files(group_tables(judged)), **every, **page(judged).files()}
