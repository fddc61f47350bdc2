"""The recipes' tables in docs/results.md: python scripts/recipe_table.py DATA OUT [COLUMN...]

DATA is the folder into which `syntaxlens data` put the corpora. Each column's figures are kept in
OUT, and only the missing ones are measured. Everything is chosen on the development trees.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from table_cells import plus_minus, unrounded

import syntaxlens as sl
from syntaxlens.jobs.attention.api import attention_of_all
from syntaxlens.jobs.scan.findings import Summary
from syntaxlens.methods.table import AS_SET
from syntaxlens.models.source import Framing
from syntaxlens.scoring.corpus import select

MODELS = {"BERT": "google-bert/bert-base-uncased", "RoBERTa": "FacebookAI/roberta-base"}
COLUMNS = ("BERT", "BERT, no punctuation", "BERT, untrained", "RoBERTa", "RoBERTa, no punctuation")

# Development trees, how many of them, test trees, and the methods for a single head.
EXPERIMENTS = {
    "constituency": ("masc/dev", None, "masc/test", ("closure", "cohesion")),
    "dependency": (
        "ud/UD_English-EWT/en_ewt-ud-dev.conllu",
        500,
        "ud/UD_English-PUD",
        ("arcs", "projective"),
    ),
}


def measure(model: sl.Model, punctuation: str, data: Path, kind: str) -> dict[str, str]:
    """One column's cells, by row. The model runs once over each treebank."""

    def read(place: str, limit: int | None) -> tuple[list[sl.Attention], sl.Treebank]:
        treebank = sl.read_treebank(data / place)
        sentences = select(treebank, limit).sentences
        matrices = attention_of_all(model, sentences, "heads", None, Framing(punctuation))
        return matrices, replace(treebank, sentences=sentences)

    development, limit, test, methods = EXPERIMENTS[kind]
    known = read(development, limit)
    rows: dict[str, dict[str, Any]] = {}
    for method in methods:
        best = sl.scan(*known, method=method, punctuation=punctuation).best
        head = best["layer"], best["head"]
        rows[f"one head, `{method}`"] = {"method": method, "heads": [head]}
    for strategy in ("greedy", "probe"):
        rows[f"`{strategy}`"] = {
            "recipe": sl.fit(*known, strategy=strategy, punctuation=punctuation)
        }
    settings = [{**row, "punctuation": punctuation} for row in rows.values()]
    scans = sl.scan_many(*read(test, None), settings)
    return dict(cells({row: unrounded(scan) for row, scan in zip(rows, scans, strict=True)}))


def cells(summaries: dict[str, Summary]) -> Iterator[tuple[str, str]]:
    for row, summary in summaries.items():
        yield row, plus_minus(summary.variants[AS_SET].test.score)
    for row, summary in summaries.items():
        (score,) = summary.variants[AS_SET].scores
        if "uas" in score:
            yield f"{row}, UAS", f"{score['uas']:.1f}"
    probe = summaries["`probe`"]
    for metric in (probe.metric, "uas"):
        for name, score in probe.corpus.baselines.items():
            if metric in score:
                yield f"baseline {name}, {metric}", f"{score[metric]:.1f}"


def lines(columns: dict[str, dict[str, str]]) -> Iterator[str]:
    yield f"\n| | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}"
    for row in next(iter(columns.values())):
        yield f"| {row} | {' | '.join(column[row] for column in columns.values())} |"


def main(data: str, out: str, *wanted: str) -> None:
    Path(out).mkdir(parents=True, exist_ok=True)
    for kind in EXPERIMENTS:
        figures = {}
        for column in wanted or COLUMNS:
            file = Path(out, f"{column}.{kind}.cells.json")
            if not file.exists():
                name, _, variant = column.partition(", ")
                model = sl.load_model(MODELS[name], random_weights=variant == "untrained")
                punctuation = "drop" if variant == "no punctuation" else "context"
                file.write_text(json.dumps(measure(model, punctuation, Path(data), kind)))
            figures[column] = json.loads(file.read_text())
        print(*lines(figures), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
