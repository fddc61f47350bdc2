"""What `inspect` and `score` find."""

from collections.abc import Sequence
from dataclasses import dataclass

from syntaxlens.scoring.corpus import Corpus
from syntaxlens.scoring.counts import Score, nested
from syntaxlens.scoring.estimates import Estimates
from syntaxlens.scoring.rounding import for_json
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
        shown = [
            {"id": item.id, "tokens": item.model_tokens, "is_word": item.is_word}
            for item in self.examples
        ]
        return {**self.corpus.to_dict(), **plain(read), "examples": plain(shown)}


@dataclass(frozen=True)
class ScoredTrees:
    """score: without labels; None for brackets over other tokens than gold's.

    failed: how many sentences have an empty tree, which scores zero.
    token_f1: None where the tokens and the sentences are gold's.
    labelled: None unless both sides have labels. doubts: about those scores.
    """

    score: Score | None
    corpus: Corpus
    signature: str
    failed: int
    token_f1: float | None
    labelled: Estimates | None = None
    doubts: Sequence[str] = ()

    @property
    def notes(self) -> list[str]:
        """What must be read with the figures."""
        notes = []
        if self.token_f1 is not None:
            cut = f"These tokens or sentences are not gold's (token F1 {self.token_f1:.2f})."
            if self.score is None:
                notes.append(
                    f"{cut} Brackets match by their characters; only labelled scores are given."
                )
            else:
                notes.append(f"{cut} A gold edge counts as missed unless both its words were kept.")
        metrics = self.labelled.values if self.labelled else ()
        if "las" in metrics and "conll18.las" not in metrics:
            lack = "these trees lack or change some of gold's punctuation or short sentences"
            notes.append(
                f"The scores of CoNLL 2018 are not given: they count every token, and {lack}."
            )
        return [*notes, *self.doubts]

    def to_dict(self) -> dict[str, object]:
        data = self.score.to_dict() if self.score else {}
        if self.labelled:
            data |= {**nested(self.labelled.values), "intervals": self.labelled.intervals_to_dict()}
        if self.token_f1 is not None:
            data["token_f1"] = for_json(self.token_f1)
        if self.notes:
            data["notes"] = self.notes
        about = {"failed_parses": self.failed, "signature": self.signature}
        return {**data, **self.corpus.to_dict(), **about}
