"""What a result says about the pairs that it was measured on."""

from collections.abc import Mapping
from dataclasses import dataclass

from syntaxlens.errors import counted


@dataclass(frozen=True)
class PairsInfo:
    """skipped: how many further pairs were left out, by cause.

    unknown: those with the tokenizer's unknown piece. tied: those that it spells alike.
    odd: those with an unusual space or a control code.
    """

    name: str
    digest: str
    caveat: str
    pairs: int
    paradigms: int
    skipped: Mapping[str, int]
    unknown: int
    tied: int
    odd: int = 0

    def __str__(self) -> str:
        return f"{counted(self.pairs, 'pair')} in {counted(self.paradigms, 'paradigm')}"

    def doubts(self) -> list[str]:
        """What the tokenizer does to the pairs."""
        found = (
            (self.unknown, "a word becomes the unknown token, and is scored as that"),
            (self.tied, "the tokenizer spells both sentences alike, which counts as wrong"),
            (self.odd, "a sentence has an unusual space or a control code, which is scored too"),
        )
        return [f"in {n:,} of {counted(self.pairs, 'pair')} {what}" for n, what in found if n]

    def caveats(self) -> list[str]:
        skipped = [
            f"{counted(n, 'pair')} skipped, as {cause}." for cause, n in self.skipped.items()
        ]
        doubts = [f"{doubt.capitalize()}." for doubt in self.doubts()]
        return [*filter(None, [self.caveat]), *skipped, *doubts]
