"""Scores beside their baselines: the tables of `inspect` and `score`, on which a scan's build."""

from collections.abc import Mapping
from typing import Any

from syntaxlens.draw.tables import Cell, Table
from syntaxlens.jobs.scan.findings import NAMES
from syntaxlens.scoring.counts import Score, metric_of

Summary = Mapping[str, Any]

_OVERALL = ("sentence_f1", "corpus_f1", "uuas", "uas")


def corpus_line(summary: Summary) -> str:
    causes = ", ".join(
        f"{count} {cause.replace('_', ' ')}"
        for cause, count in summary["skipped_by_cause"].items()
        if count
    )
    return (
        f"{summary['treebank']['name']}: {summary['sentences']:,} sentences, "
        f"{summary['words']:,} words, {summary['skipped']} skipped"
    ) + (f" ({causes})" if causes else "")


def _title(metric: str) -> str:
    group, _, name = metric.partition(".")
    return f"length {name}" if group == "length_recall" else name or NAMES.get(metric, metric)


def columns_of(summary: Summary, score: Score) -> list[str]:
    """The overall scores, then recall by label or by edge length."""
    group = "label_recall" if "sentence_f1" in score else "length_recall"
    names = summary["support"].get(group, {})
    return [key for key in _OVERALL if key in score] + [f"{group}.{name}" for name in names]


def beside_baselines(
    title: str, summary: Summary, rows: list[list[Cell]], of: Score, note: str
) -> Table:
    """The baselines, then these rows, then the gold counts behind the columns."""
    columns = columns_of(summary, of)
    baselines: list[list[Cell]] = [
        [NAMES[name], *(metric_of(score, column) for column in columns)]
        for name, score in summary["baselines"].items()
        if columns[0] in score
    ]
    split = [column.partition(".") for column in columns]
    counts = [summary["support"][group][name] if name else "" for group, _, name in split]
    gold = ["gold brackets" if "sentence_f1" in of else "gold edges", *counts]
    return Table(title, ["", *map(_title, columns)], [*baselines, *rows, gold], note)


def baselines_table(summary: Summary) -> Table:
    return beside_baselines("Baselines", summary, [], next(iter(summary["baselines"].values())), "")


def score_tables(summary: Summary) -> list[Table]:
    row: list[Cell] = [
        "predicted",
        *(metric_of(summary, c) for c in columns_of(summary, dict(summary))),
    ]
    main = beside_baselines("Scores", summary, [row], dict(summary), "")
    if "sentence_f1" in summary:
        return [main, brackets_table(summary, {"predicted": dict(summary)})]
    chain = summary["baselines"]["chain"].get("relation_recall", {})
    rows = [
        [name, count, summary["relation_recall"][name], chain[name]]
        for name, count in summary["support"].get("relation_recall", {}).items()
    ]
    return [main, Table("Recall by relation", ["", "gold edges", "predicted", "chain"], rows)]


def brackets_table(summary: Summary, scores: Mapping[str, Score]) -> Table:
    shown = {NAMES[name]: summary["baselines"][name] for name in ("right", "oracle")} | dict(scores)
    keys = ("precision", "recall", "crossing")
    return Table(
        "Brackets",
        ["", *keys],
        [[name, *(score[key] for key in keys)] for name, score in shown.items()],
        "Crossing is the share of spans that cross a gold bracket. Other wrong spans lie inside "
        "flat gold phrases.",
    )
