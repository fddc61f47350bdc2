"""What a result says about the pairs that it was measured on."""

from collections.abc import Mapping
from dataclasses import dataclass

from syntaxlens.errors import counted


@dataclass(frozen=True)
class PairsInfo:
    """skipped: how many further pairs were left out, by cause.

    unknown: those with the tokenizer's unknown piece. tied: those that it spells alike.
    """

    name: str
    digest: str
    caveat: str
    pairs: int
    paradigms: int
    skipped: Mapping[str, int]
    unknown: int
    tied: int

    def __str__(self) -> str:
        return f"{counted(self.pairs, 'pair')} in {counted(self.paradigms, 'paradigm')}"

    def doubts(self) -> list[str]:
        """What the tokenizer does to the pairs."""
        found = []
        if self.unknown:
            lost = f"in {self.unknown:,} of {counted(self.pairs, 'pair')} a word becomes the"
            found.append(f"{lost} unknown token, and is scored as that")
        if self.tied:
            alike = f"in {self.tied:,} of {counted(self.pairs, 'pair')} the tokenizer spells both"
            found.append(f"{alike} sentences alike, which counts as wrong")
        return found

    def caveats(self) -> list[str]:
        skipped = [
            f"{counted(n, 'pair')} skipped, as {cause}." for cause, n in self.skipped.items()
        ]
        doubts = [f"{doubt.capitalize()}." for doubt in self.doubts()]
        return [*filter(None, [self.caveat]), *skipped, *doubts]
