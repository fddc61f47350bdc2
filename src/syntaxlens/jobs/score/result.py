"""What `inspect` and `score` find."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from syntaxlens.scoring.corpus import Corpus
from syntaxlens.scoring.counts import Score
from syntaxlens.trees import Sentence, Treebank


@dataclass(frozen=True)
class Inspection:
    """examples: the first few sentences that would be scored."""

    treebank: Treebank
    corpus: Corpus
    examples: Sequence[Sentence]

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.corpus.to_dict(),
            "conventions": dict(self.treebank.conventions),
            "dropped": dict(self.treebank.dropped),
            "unreadable": list(self.treebank.unreadable),
            "examples": [
                {"id": item.id, "tokens": list(item.tokens), "is_word": list(item.is_word)}
                for item in self.examples
            ],
        }


@dataclass(frozen=True)
class ScoredTrees:
    score: Score
    corpus: Corpus
    signature: str

    def to_dict(self) -> dict[str, Any]:
        return {**self.score.to_dict(), **self.corpus.to_dict(), "signature": self.signature}
