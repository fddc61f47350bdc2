"""The parsers' tables in docs/results.md: python scripts/parser_table.py DATA OUT [ROW...]

DATA is the folder into which `syntaxlens data` put the corpora. Each row's parser and
figures are kept in OUT, and only the missing ones are made.
"""

import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from ship_parsers import DEVELOPMENT_SETS, MULTILINGUAL, languages
from table_cells import plus_minus, unrounded

import syntaxlens as sl
from syntaxlens.recipes.shipped import SHIPPED_PARSER

BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"
EWT, BOUN, CAC = (DEVELOPMENT_SETS[name] for name in ("English-EWT", "Turkish-BOUN", "Czech-CAC"))
# Each is scored on its first 300 sentences. A limit counts only those of two or more words.
BOUN_TEST, CAC_TEST = (BOUN.replace("-dev", "-test"), 298), (CAC.replace("-dev", "-test"), 290)


@dataclass(frozen=True)
class Row:
    """fitted_on: None for the shipped parser. without: the language that its start never saw."""

    model: str
    fitted_on: str | None
    limit: int | None
    scored_on: str
    scored: int | None = 300
    untrained: bool = False
    without: str | None = None
    options: dict[str, object] = field(default_factory=dict)


MAIN = {
    "bert-masc": Row(BERT, "masc/dev", None, "masc/test", None),
    "bert-ewt-500": Row(BERT, EWT, 500, "ud/UD_English-PUD"),
    "gpt2-masc": Row(GPT2, "masc/dev", None, "masc/test", None),
    "gpt2-ewt-500": Row(GPT2, EWT, 500, "ud/UD_English-PUD"),
    "boun-50": Row(MULTILINGUAL, BOUN, 50, *BOUN_TEST),
    "cac-50": Row(MULTILINGUAL, CAC, 50, *CAC_TEST),
    "bert-ewt": Row(BERT, EWT, None, "ud/UD_English-PUD"),
}
ROWS = {
    **MAIN,
    **{f"{name}-untrained": replace(row, untrained=True) for name, row in MAIN.items()},
    "boun-50-from": replace(MAIN["boun-50"], without="Turkish-BOUN"),
    "cac-50-from": replace(MAIN["cac-50"], without="Czech-CAC"),
    "boun-50-folds": replace(MAIN["boun-50"], options={"folds": 5}),
    "gpt2-ewt-500-spaced": replace(MAIN["gpt2-ewt-500"], options={"spacing": "spaced"}),
    "shipped-bert-masc": replace(MAIN["bert-masc"], fitted_on=None),
    "shipped-gpt2-masc": replace(MAIN["gpt2-masc"], fitted_on=None),
    "shipped-bert-craft": Row(BERT, None, None, "craft/test"),
    "shipped-gpt2-craft": Row(GPT2, None, None, "craft/test"),
    "shipped-bert-pud": Row(BERT, None, None, "ud/UD_English-PUD"),
    "shipped-gpt2-pud": Row(GPT2, None, None, "ud/UD_English-PUD"),
    **{
        f"shipped-{language.lower()}": Row(MULTILINGUAL, None, None, f"ud/UD_{language}-PUD")
        for language in ("English", "German", "Czech", "Turkish", "Chinese")
    },
}


def kept_parser(file: Path, model: sl.Model, treebank: object, **options: object) -> sl.Recipe:
    if not file.exists():
        sl.fit(model, treebank, strategy="parser", **options).save(file)
    return sl.load_recipe(file)


def measure(name: str, data: Path, out: Path) -> sl.Scan:
    row = ROWS[name]
    model = sl.load_model(row.model, random_weights=row.untrained)
    recipe, options = SHIPPED_PARSER, {"limit": row.limit, **row.options}
    if row.without:
        others = languages(data, [each for each in DEVELOPMENT_SETS if each != row.without], 500)
        options["from_recipe"] = kept_parser(out / f"without-{row.without}.json", model, others)
    if row.fitted_on:
        recipe = kept_parser(out / f"{name}.json", model, data / row.fitted_on, **options)
    return sl.scan(model, data / row.scored_on, recipe=recipe, limit=row.scored)


def line(name: str, scan: sl.Scan) -> str:
    parser = unrounded(scan).parser
    score = plus_minus(parser.scores.intervals[parser.metric])
    tags = parser.scores.values["tagging_accuracy"]
    calibration = ", ".join(f"{own.error:.3f}" for own in parser.calibration.values())
    return f"| {name} | {parser.metric} | {score} | {tags:.1f} | {calibration} |"


def main(data: str, out: str, *wanted: str) -> None:
    Path(out).mkdir(parents=True, exist_ok=True)
    print("| row | metric | score | tags | calibration error |\n|---|---|--:|--:|--:|")
    for name in wanted or ROWS:
        file = Path(out, f"{name}.row.md")
        if not file.exists():
            file.write_text(line(name, measure(name, Path(data), Path(out))), "utf-8")
        print(file.read_text("utf-8"), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
