"""Is attention closer to UD or to SUD? python scripts/annotation_style.py DATA OUT

DATA is the folder that holds ud and sud. The scans are kept in OUT, and only the missing ones are
made. It prints the tables of "UD or SUD" in docs/results.md, which says where the data comes from.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import syntaxlens as sl
from syntaxlens.draw.tables import Cell, Table
from syntaxlens.jobs.scan.api import scan_into
from syntaxlens.jobs.scan.run import Run, open_run
from syntaxlens.scoring.choice import Margin, intervals
from syntaxlens.scoring.counts import Ratio
from syntaxlens.store.folder import Running

STYLES = {"UD": "ud/UD_English-PUD", "SUD": "sud/SUD_English-PUD"}

HEADS = {"arcs": {"method": "arcs"}}
BOTH = HEADS | {"coattention": {"method": "coattention", "view": "rollout"}}
TRANSLATING = {
    name: own | {"prefix": "translate English to German: "} for name, own in BOTH.items()
}
# The rollout of a causal model ends on its first word, so GPT-2 has only its heads read.
MODELS: dict[str, tuple[str, Mapping[str, Mapping[str, Any]]]] = {
    "BERT": ("google-bert/bert-base-uncased", BOTH),
    "T5": ("google-t5/t5-small", TRANSLATING),
    "GPT-2": ("openai-community/gpt2", HEADS),
}


def same_words(ud: sl.Treebank, sud: sl.Treebank) -> list[sl.Treebank]:
    """Both treebanks without the sentences that they cut into words differently."""
    pairs = zip(ud.sentences, sud.sentences, strict=True)
    kept = [(a, b) for a, b in pairs if (a.tokens, a.is_word) == (b.tokens, b.is_word)]
    print(f"{len(kept)} of {len(ud)} sentences have the same words in both treebanks.\n")
    sides = zip((ud, sud), zip(*kept, strict=True), strict=True)
    return [replace(treebank, sentences=own) for treebank, own in sides]


def chain(run: Run) -> Ratio:
    return run.baselines.ratio("uuas").of(run.plan.baselines.index("chain"))


def lead(run: Run) -> Ratio:
    """Each head's UUAS less the chain's."""
    scores = run.counts().ratio("uuas")
    return Ratio(scores.parts - chain(run).parts, scores.wholes)


def far_recall(run: Run) -> Ratio:
    """Of the gold edges between words that are no neighbours, of which the chain has none."""
    every, near = (run.counts().ratio(name) for name in ("uuas", "length_recall.1"))
    return Ratio(every.parts - near.parts, every.wholes - near.wholes)


def row(runs: Sequence[Run], ud: Ratio, sud: Ratio) -> list[Cell]:
    """Each style gets its own best head, and the intervals allow for that choice."""
    alike = Ratio.beside([ud.of(at) for at in range(len(ud.values))], sud.wholes)
    difference = Margin.change([alike], sud, same_heads=True)
    cells: list[Cell] = []
    for run, ratio in zip(runs, (ud, sud), strict=True):
        nothing = Ratio(0 * ratio.parts[:, :1], ratio.wholes)
        (own,) = intervals([Margin.change([ratio], nothing, same_heads=False)], [1])
        cells += [str(run.plan.places[ratio.values.argmax()]), str(own)]
    return [*cells, str(intervals([difference], [1])[0])]


def main(data: Path, out: Path) -> None:
    treebanks = same_words(*(sl.read_treebank(data / path) for path in STYLES.values()))
    leads, recalls = [], []
    for name, (hub_name, methods) in MODELS.items():
        model = sl.load_model(hub_name, device="cpu")
        for style, treebank in zip(STYLES, treebanks, strict=True):
            into = {out / f"{name}-{method}-{style}": own for method, own in methods.items()}
            scan_into(model, treebank, into, Running("cpu", False, None))
        for method in methods:
            runs = [open_run(out / f"{name}-{method}-{style}") for style in STYLES]
            assert [s.words for s in runs[0].sentences] == [s.words for s in runs[1].sentences]
            leads.append([f"{name}, {method}", *row(runs, *map(lead, runs))])
            recalls.append([f"{name}, {method}", *row(runs, *map(far_recall, runs))])
    header = ["", "Best for UD", "UD", "Best for SUD", "SUD", "UD less SUD"]
    chains = " and ".join(f"{chain(run).values[0]:.2f}" for run in runs)
    print(Table(f"UUAS less the chain's, which has {chains}", header, leads).to_markdown())
    print(
        Table("Recall of edges between words that are no neighbours", header, recalls).to_markdown()
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
