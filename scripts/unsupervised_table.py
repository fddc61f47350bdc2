"""Measure trees without a treebank: python scripts/unsupervised_table.py DATA OUT [CELL...]

DATA is the folder into which `syntaxlens data` put the corpora. A cell is named as in
`BERT:masc:label-free`. Each one's recipe and scan are kept in OUT, and only the missing ones are
made, by the commands that a user would type. The figures stand in docs/results.md.
"""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from itertools import product
from pathlib import Path

from table_cells import plus_minus, unrounded

import syntaxlens as sl
from syntaxlens.cli.app import run
from syntaxlens.methods.table import AS_SET

MODELS = {
    "BERT": ["google-bert/bert-base-uncased"],
    "RoBERTa": ["FacebookAI/roberta-base"],
    "GPT-2": ["openai-community/gpt2"],
    "untrained": ["google-bert/bert-base-uncased", "--random-weights"],
    "mBERT": ["google-bert/bert-base-multilingual-cased"],
}
STRATEGIES = ("label-free", "self-trained")


@dataclass(frozen=True)
class Experiment:
    """text: the treebank whose sentences are fitted on; its trees are not read."""

    text: str
    test: str
    flags: tuple[str, ...] = ("--limit", "500")


EXPERIMENTS = {
    "masc": Experiment("masc/dev", "masc/test", ("--punctuation", "drop")),
    "craft": Experiment("craft/dev", "craft/test", ("--punctuation", "drop")),
    "masc-punctuated": Experiment("masc/dev", "masc/test", ()),
    "English": Experiment("ud/UD_English-EWT/en_ewt-ud-dev.conllu", "ud/UD_English-PUD"),
    "German": Experiment("ud/UD_German-GSD/de_gsd-ud-dev.conllu", "ud/UD_German-PUD"),
    # A limit counts sentences of two or more words. These two limits give the first 500 in all.
    "Czech": Experiment(
        "ud/UD_Czech-CAC/cs_cac-ud-dev.conllu", "ud/UD_Czech-PUD", ("--limit", "493")
    ),
    "Turkish": Experiment(
        "ud/UD_Turkish-BOUN/tr_boun-ud-dev.conllu", "ud/UD_Turkish-PUD", ("--limit", "494")
    ),
    "Chinese": Experiment("ud/UD_Chinese-GSD/zh_gsd-ud-dev.conllu", "ud/UD_Chinese-PUD"),
}

CELLS = [
    *product(("BERT", "RoBERTa", "GPT-2", "untrained"), ("masc", "craft", "English"), STRATEGIES),
    *product(["BERT"], ["masc-punctuated"], STRATEGIES),
    *product(["mBERT"], ("English", "German", "Czech", "Turkish", "Chinese"), STRATEGIES),
]


def quietly(*arguments: object) -> None:
    with redirect_stdout(StringIO()):
        if status := run([*map(str, arguments)]):
            sys.exit(status)


def measure(cell: str, data: Path, out: Path) -> str:
    name, experiment, strategy = cell.split(":")
    model, own, stem = MODELS[name], EXPERIMENTS[experiment], cell.replace(":", ".")
    recipe, scan = out / f"{stem}.recipe.json", out / f"{stem}.run"
    if not recipe.exists():
        quietly("fit", *model, data / own.text, "--strategy", strategy, *own.flags, "--out", recipe)
    if not (scan / "summary.json").exists():
        quietly("scan", *model, data / own.test, "--recipe", recipe, "--out", scan)

    summary = unrounded(sl.load_run(scan))
    found, metric = summary.variants[AS_SET], summary.metric
    figures = [f"{metric} {plus_minus(found.test.score)}"]
    if "uas" in found.scores[0]:
        figures.append(f"uas {found.scores[0]['uas']:.1f}")
    figures.append(f"agreement {json.loads(recipe.read_text())['agreement']:.3f}")
    figures += [f"{key} {row[metric]:.1f}" for key, row in summary.corpus.baselines.items()]
    return f"{cell}: {', '.join(figures)}"


def main(data: str, out: str, *cells: str) -> None:
    Path(out).mkdir(parents=True, exist_ok=True)
    for cell in cells or map(":".join, CELLS):
        print(measure(cell, Path(data), Path(out)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
