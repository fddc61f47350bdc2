"""What `inspect` and `score` find, as JSON and for the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from syntaxlens.draw.scores import beside_baselines, brackets_table, columns_of, corpus_lines
from syntaxlens.draw.tables import Cell, Table
from syntaxlens.errors import counted
from syntaxlens.scoring.corpus import Corpus
from syntaxlens.scoring.counts import Score
from syntaxlens.store.files import plain
from syntaxlens.trees import Sentence, Treebank


@dataclass(frozen=True)
class Inspection:
    """examples: the first few sentences that would be scored."""

    treebank: Treebank
    corpus: Corpus
    examples: Sequence[Sentence]

    def to_dict(self) -> dict[str, object]:
        bank = self.treebank
        read = {key: getattr(bank, key) for key in ("conventions", "dropped", "unreadable")}
        shown = [{"id": s.id, "tokens": s.tokens, "is_word": s.is_word} for s in self.examples]
        return {**self.corpus.to_dict(), **plain(read), "examples": plain(shown)}


@dataclass(frozen=True)
class ScoredTrees:
    """failed: how many sentences have an empty tree, which scores zero."""

    score: Score
    corpus: Corpus
    signature: str
    failed: int

    def to_dict(self) -> dict[str, object]:
        about = {"failed_parses": self.failed, "signature": self.signature}
        return {**self.score.to_dict(), **self.corpus.to_dict(), **about}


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
    if found.failed:
        yield f"{counted(found.failed, 'failed parse')}, counted as zero"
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
