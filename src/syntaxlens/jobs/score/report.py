"""What `inspect` and `score` show in the terminal."""

from collections.abc import Iterator

from syntaxlens.draw.scores import beside_baselines, brackets_table, columns_of, corpus_lines
from syntaxlens.draw.tables import Cell, Table
from syntaxlens.jobs.score.result import Inspection, ScoredTrees


def inspection_items(found: Inspection) -> Iterator[Table | str]:
    corpus, treebank = found.corpus, found.treebank
    yield from corpus_lines(corpus)
    for title, entries in (("Conventions", treebank.conventions), ("Dropped", treebank.dropped)):
        if entries:
            yield f"\n{title}"
            yield from (f"  {name}: {value}" for name, value in entries.items())
    yield "\nAs the model sees them; ‹punctuation› is not scored"
    for example in found.examples:
        tokens = zip(example.tokens, example.is_word, strict=True)
        yield "  " + " ".join(token if is_word else f"‹{token}›" for token, is_word in tokens)
    columns = columns_of(corpus, next(iter(corpus.baselines.values())))
    yield beside_baselines("Baselines", corpus, columns)


def score_items(found: ScoredTrees) -> Iterator[Table | str]:
    corpus, score = found.corpus, found.score
    yield from corpus_lines(corpus)
    columns = columns_of(corpus, score)
    yield beside_baselines("Scores", corpus, columns, [["predicted", *(score[c] for c in columns)]])
    if "sentence_f1" in score:
        yield brackets_table(corpus, "predicted", score)
    else:
        rows: list[list[Cell]] = [
            [name, corpus.support[metric], score[metric], corpus.baselines["chain"][metric]]
            for name, metric in corpus.metrics_in("relation_recall").items()
        ]
        yield Table("Recall by relation", ["", "gold edges", "predicted", "chain"], rows)
    yield f"\nSignature: {found.signature}"
