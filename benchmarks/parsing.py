"""Time fitting a parser, and `parse --labels` against a scan of the same sentences."""

from statistics import median

from judge import timed

import syntaxlens as sl

TREES = 500
TRIES = 3


def time_parsers(model, treebank):
    """From the loaded model to the result. model: one with shipped parsers."""
    sentences = [item for item in treebank.sentences if item.scorable]
    seconds, _ = timed(lambda: sl.fit(model, treebank, strategy="parser", limit=TREES))
    tokens = sum(len(item.tokens) for item in sentences[:TREES])
    rows = {"fit": {"trees": len(sentences[:TREES]), "tokens": tokens, "seconds": seconds}}
    works = {
        "scan": lambda some: sl.scan(model, treebank, limit=len(some)),
        "phrases": lambda some: sl.parse(model, some, labels=True).to_brackets(),
        "edges": lambda some: sl.parse(model, some, labels=True, dependencies=True).to_conllu(),
    }
    for work in works.values():
        work(sentences[:50])
    # In turns, as a shared machine's speed drifts.
    rounds = [
        {name: timed(lambda work=work: work(sentences))[0] for name, work in works.items()}
        for _ in range(TRIES)
    ]
    for name in works:
        ratio = median(times[name] / times["scan"] for times in rounds)
        rows[name] = {"seconds": median(times[name] for times in rounds), "times_scan": ratio}
    return rows
