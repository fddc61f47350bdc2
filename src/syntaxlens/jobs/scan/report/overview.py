"""The one table behind a scan's answer, or behind that of several scans."""

from collections.abc import Iterator, Sequence

from syntaxlens.draw.tables import Cell, Table
from syntaxlens.jobs.scan.best import Best
from syntaxlens.jobs.scan.causal import baselines_of, named_baselines
from syntaxlens.jobs.scan.findings import Summary
from syntaxlens.jobs.scan.held_out import HeldOut
from syntaxlens.jobs.scan.report.metrics import method_title
from syntaxlens.jobs.scan.run import Plan
from syntaxlens.scoring.corpus import NAMES

_RUNNERS_UP = 3


def gain_text(test: HeldOut) -> str:
    gain = test.difference
    if test.outcome == "too few sentences":
        return f"{gain.value:+z.2f}"
    return f"{gain.value:+z.2f} ({gain.low:+z.2f} to {gain.high:+z.2f})"


def scan_title(plan: Plan) -> str:
    title = f"{plan.model.name}, {method_title(plan)}"
    return f"{title}, random weights" if plan.model.random_weights else title


def _result_rows(best: Best) -> Iterator[list[Cell]]:
    name = best.variant.label(best.name.removeprefix("the "))
    low, high = best.held_out.ends
    tested: list[Cell] = ["", ""]
    if low is not None:
        tested = [f"{low:.2f} to {high:.2f}", gain_text(best.test) if best.test else ""]
    if not best.is_chosen:
        yield [name, best.score, *tested]
        return
    yield [name, best.score, "", ""]
    if low is not None:
        yield [f"  best {best.place.unit}, cross-validated", best.held_out.value, *tested]


def _baseline_rows(summary: Summary, best: Best) -> Iterator[list[Cell]]:
    if best.contest is None:
        return
    if not summary.causal:
        scores = {NAMES[name]: score for name, score in baselines_of(best.contest).items()}
    elif best is summary.causal.best:
        scores = named_baselines(best.contest)
    else:
        scores = {NAMES[best.contest.rival]: best.contest.bar}  # the table "scores" has the rest
    if oracle := summary.corpus.baselines.get("oracle"):
        scores[NAMES["oracle"]] = oracle[best.metric]
    for name, score in scores.items():
        yield [name, score, "", ""]


def _choice_note(best: Best, name_metric: bool) -> str:
    if not best.is_chosen:
        return ""
    others, unit = best.ranked[1 : 1 + _RUNNERS_UP], best.place.unit
    named = ", ".join(f"{place.title.lower()} ({score:.2f})" for place, score in others)
    by = f" by {NAMES[best.metric]}" if name_metric else ""
    note = f"Next best{by}: {named}."
    if best.held_out.interval:
        note += f" Choosing a {unit} on the sentences that score it flatters it."
        note += f" Cross-validation avoids that, and its folds may choose other {unit}s."
    return note


def best_table(summary: Summary) -> Table:
    """Every score that the answer gives, each metric's results above its baselines."""
    bests, plan = summary.bests, summary.run.plan
    metrics = list(dict.fromkeys(best.metric for best in bests))
    rows: list[list[Cell]] = []
    for metric in metrics:
        own = [best for best in bests if best.metric == metric]
        results = [row for best in own for row in _result_rows(best)]
        for name, score, *rest in (*results, *_baseline_rows(summary, own[0])):
            rows.append([name, score, NAMES[metric], *rest])
    header = ["", "score" if metrics[1:] else NAMES[metrics[0]], "metric", "95% interval"]
    header.append("against the best baseline")
    shown = [at for at in range(len(header)) if any(row[at] != "" for row in rows)]
    if len(metrics) == 1:
        shown.remove(header.index("metric"))
    note = _choice_note(bests[0], name_metric=len(metrics) > 1)
    rows = [[row[at] for at in shown] for row in rows]
    return Table(scan_title(plan), [header[at] for at in shown], rows, note)


def scan_name(plan: Plan) -> str:
    """Among several scans of one model."""
    own = plan.settings
    plain = own.recipe or own.signal or own.view == "heads"
    return method_title(plan) if plain else f"{method_title(plan)} ({own.view})"


def side_by_side(summaries: Sequence[Summary]) -> Table:
    """Several scans of one treebank, each by its held-out score."""
    bests = [(summary, best) for summary in summaries for best in summary.unlabelled_bests]
    metrics = list(dict.fromkeys(NAMES[best.metric] for _, best in bests))
    header = ["", "sentences", "score" if metrics[1:] else metrics[0], "against the best baseline"]
    header += ["best", "gold data used"]
    rows: list[list[Cell]] = []
    for summary, best in bests:
        name = best.variant.label(scan_name(summary.run.plan), ", no {}")
        if metrics[1:]:
            name += f", {NAMES[best.metric]}"
        scored = best.held_out.value, gain_text(best.test) if best.test else ""
        where = str(best.place) if best.place.number else None
        rows.append([name, summary.corpus.sentences, *scored, where, summary.supervision])
    # Methods show the model different pieces, so they can skip different sentences as too long.
    if len({summary.corpus.sentences for summary in summaries}) == 1:
        del header[1]
        rows = [[name, *rest] for name, _, *rest in rows]
    return Table("Side by side", header, rows, _side_note([best for _, best in bests]))


def _side_note(bests: Sequence[Best]) -> str:
    notes = []
    if any(best.held_out.interval for best in bests):
        notes.append("The ranges are 95% intervals.")
    if any(best.is_chosen for best in bests):
        notes.append("Where a head or layer is chosen, the score is cross-validated.")
        notes.append("The best is named from all sentences.")
    for blind_spot in dict.fromkeys(best.run.plan.blind_spot for best in bests):
        if blind_spot:
            notes.append(f"As for UAS, {blind_spot}. Its UUAS reads each edge from the later word.")
    return " ".join(notes)
