"""What `inspect`, `scan` and `score` all say of the sentences that they scored."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from syntaxlens.scoring.counts import Counts, Score, nested
from syntaxlens.scoring.protocol import Selection, count_baselines, make_scorer
from syntaxlens.trees import TreebankInfo

# Metrics and baselines in words.
NAMES = {
    "sentence_f1": "sentence F1",
    "corpus_f1": "corpus F1",
    "uuas": "UUAS",
    "uas": "UAS",
    "left": "left-branching",
    "right": "right-branching",
    "balanced": "balanced trees",
    "random": "random trees",
    "oracle": "best possible binary tree",
    "chain": "chain of neighbours",
    "offset": "best fixed offset",
    "next": "next word",
    "previous": "previous word",
}


@dataclass(frozen=True)
class Corpus:
    """skipped: how many trees were left out, by cause. support: as `Counts.support`."""

    treebank: TreebankInfo
    sentences: int
    words: int
    skipped: Mapping[str, int]
    support: Mapping[str, int]
    baselines: Mapping[str, Score]

    @classmethod
    def of(
        cls, treebank: TreebankInfo, chosen: Selection, baselines: Counts, names: Sequence[str]
    ) -> "Corpus":
        sentences, scores = chosen.sentences, dict(zip(names, baselines.scores(), strict=True))
        if (
            "next" in scores
        ):  # directed baselines are the fair ones there; the chain is always given
            chain = count_baselines(make_scorer(sentences, "undirected"), sentences).scores()[0]
            scores = {"chain": chain, **scores}
        words = sum(sum(sentence.is_word) for sentence in sentences)
        return cls(treebank, len(sentences), words, chosen.skipped, baselines.support(), scores)

    def metrics_in(self, group: str) -> dict[str, str]:
        """By label, relation or length, the metrics of a group that some gold tree counts in."""
        metrics = (metric for metric in self.support if metric.startswith(f"{group}."))
        return {metric.partition(".")[2]: metric for metric in metrics}

    @property
    def causes(self) -> str:
        """Why sentences were skipped, in words."""
        causes = ((count, cause.replace("_", " ")) for cause, count in self.skipped.items())
        return ", ".join(f"{count:,} {cause}" for count, cause in causes if count)

    def __str__(self) -> str:
        line = f"{self.treebank.name}: {self.sentences:,} sentences, {self.words:,} words, "
        line += f"{sum(self.skipped.values())} skipped"
        return f"{line} ({self.causes})" if self.causes else line

    def to_dict(self) -> dict[str, Any]:
        return {
            "treebank": asdict(self.treebank),
            "sentences": self.sentences,
            "words": self.words,
            "skipped": sum(self.skipped.values()),
            "skipped_by_cause": dict(self.skipped),
            "support": nested(self.support),
            "baselines": {name: score.to_dict() for name, score in self.baselines.items()},
        }
