"""What a run remembers of its recipe, whose file may be gone when runs are compared."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from syntaxlens.trees import Identity


@dataclass(frozen=True)
class RecipeInfo:
    """model: the one that it was fitted on, which need not be the one that was scanned.

    layers: those that it was allowed to read; none means all.
    training_set, sentences: the name and the size of what it was fitted on.
    digest: of all the sentences that it has learnt from, by `digest_of`.
    signal: `attention`, `hidden` or `both`.
    """

    strategy: str
    model: Identity
    layers: tuple[int, ...]
    training_set: str
    sentences: int
    digest: str
    signal: str | None = None


def digest_of(fingerprints: Collection[str]) -> str:
    return hashlib.sha256(" ".join(sorted(fingerprints)).encode()).hexdigest()[:8]
