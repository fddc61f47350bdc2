"""What every recipe records of its training data."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class FittedOn:
    """skipped: how many more sentences were too short, too long or unreadable.

    fingerprints: `Sentence.fingerprint` of each sentence.
    """

    name: str
    sentences: int
    skipped: int
    caveat: str
    fingerprints: tuple[str, ...] = field(repr=False)
