"""Scores beside their baselines: the tables that `inspect`, `score` and `scan` share."""

from collections.abc import Sequence

from syntaxlens.draw.tables import Cell, Table
from syntaxlens.scoring.corpus import NAMES, Corpus
from syntaxlens.scoring.counts import Score
from syntaxlens.scoring.estimates import Estimates

_OVERALL = ("sentence_f1", "corpus_f1", "uuas", "uas")


def _title(metric: str) -> str:
    group, _, name = metric.partition(".")
    return f"length {name}" if group == "length_recall" else name or NAMES.get(metric, metric)


def columns_of(corpus: Corpus, score: Score) -> list[str]:
    """The overall scores, then recall by label or by edge length."""
    group = "label_recall" if "sentence_f1" in score else "length_recall"
    return [*(key for key in _OVERALL if key in score), *corpus.metrics_in(group).values()]


def beside_baselines(
    title: str, corpus: Corpus, columns: list[str], rows: Sequence[list[Cell]] = (), note: str = ""
) -> Table:
    """The baselines, then these rows, then the gold counts behind the columns."""
    scored = {NAMES[name]: score for name, score in corpus.baselines.items() if columns[0] in score}
    baselines: list[list[Cell]] = [[name, *(scored[name][c] for c in columns)] for name in scored]
    gold: list[Cell] = ["gold brackets" if "sentence_f1" in columns else "gold edges"]
    gold += [corpus.support.get(column, "") for column in columns]
    return Table(title, ["", *map(_title, columns)], [*baselines, *rows, gold], note)


def labelled_table(found: Estimates, whose: str) -> Table:
    rows: list[list[Cell]] = []
    for metric, value in found.values.items():
        interval = found.intervals.get(metric)
        ends = f"{interval.low:.2f} to {interval.high:.2f}" if interval else None
        rows.append([NAMES[metric], value, ends, found.sentences[metric]])
    official = "conll18.las" in found.values
    note = "CoNLL 2018 also counts punctuation, the root and skipped sentences." if official else ""
    header = ["", whose, "95% interval", "sentences"]
    return Table("Labelled scores", header, rows, note)


def brackets_table(corpus: Corpus, whose: str, score: Score) -> Table:
    shown = {NAMES[name]: corpus.baselines[name] for name in ("right", "oracle")} | {whose: score}
    keys = ("precision", "recall", "crossing")
    rows: list[list[Cell]] = [[name, *(shown[name][key] for key in keys)] for name in shown]
    note = "Crossing is the share of spans that cross a gold bracket, so lower is better."
    note += " Other wrong spans lie inside flat gold phrases."
    return Table("Brackets", ["", *keys], rows, note)
