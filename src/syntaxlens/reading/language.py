"""Running a language model over sentences and pairs, shard by shard."""

import hashlib
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.corpora.pairs.reader import ODD_SPACING, PairSet
from syntaxlens.corpora.pairs.summary import PairsInfo
from syntaxlens.errors import SyntaxlensError, check_choice, warn
from syntaxlens.models.language.model import Floats, LanguageModel, language_model
from syntaxlens.models.language.spelling import Spelled
from syntaxlens.models.loading import checksums_of
from syntaxlens.models.source import Edits
from syntaxlens.reading.model import Model, name_of, source_of
from syntaxlens.store.folder import JobFolder
from syntaxlens.store.parts import kept
from syntaxlens.trees import Head, Progress, counter
from syntaxlens.version import __version__

Mask = NDArray[np.bool_]

# A shard passes about so many pieces through the model: a minute of one core for GPT-2.
SHARD_PIECES = 40_000
_SAMPLE = 8  # sentences that tell whether a model is trained


def language_model_of(
    model: Model | str | os.PathLike[str], device: str | None, pll: str
) -> LanguageModel:
    check_choice("pll", pll, ("word", "piece"))
    found = language_model(source_of(model) if isinstance(model, Model) else name_of(model), device)
    if found.causal and pll != "word":
        raise SyntaxlensError("--pll is for masked models; leave it out", found.network.name)
    found.pll = pll
    return found


def checksums(model: LanguageModel) -> dict[str, str]:
    """What must be the same for a job to go on: unlike the revision, also the head."""
    origin = model.network.origin
    files = checksums_of(origin.location) if origin else {"weights": model.whole_hash()}
    return files | {"pll": model.pll}


def signature(model: LanguageModel, *more: str) -> str:
    identity = model.network.identity()
    parts = f"model:{identity.name}", f"revision:{identity.revision}", model.convention
    return "|".join([*parts, *filter(None, more), f"syntaxlens:{__version__}"])


def digest_of(items: Sequence[Spelled]) -> str:
    return hashlib.sha256(repr([item.ids for item in items]).encode()).hexdigest()[:12]


def mask_of(heads: Sequence[Head], shape: tuple[int, int]) -> Mask:
    masked = np.zeros(shape, bool)
    for head in heads:
        if head.layer >= shape[0] or head.head >= shape[1]:
            last = Head(shape[0] - 1, shape[1] - 1)
            raise SyntaxlensError(f"the model has no head {head}; its heads are 0.0 to {last}")
        masked[head] = True
    return masked


def doubt_about(model: LanguageModel, log_probability: float, pieces: int) -> str:
    """Warns of a model that does no better than giving every piece the same probability."""
    if log_probability / pieces > -0.98 * math.log(model.vocabulary):
        return ""
    doubt = f"{model.network.name} predicts this text no better than chance"
    warn(f"{doubt}; is its language-model head trained?")
    return f"{doubt}: its language-model head may be untrained."


@dataclass(frozen=True)
class Scoring:
    """Passes over sentences. With a folder, each finished shard is kept for a later call."""

    model: LanguageModel
    folder: JobFolder | None = None
    progress: Progress | None = None

    def _shards(self, items: Sequence[Spelled], passes: int, step: int) -> Iterator[slice]:
        """step: so many sentences stay together."""
        start, pieces = 0, 0
        for end, item in enumerate(items, 1):
            pieces += passes * len(item.ids) * (1 if self.model.causal else len(item.scored))
            # With many passes a shard takes longer, as it must still fill the batches.
            full = pieces >= max(SHARD_PIECES, passes * SHARD_PIECES // 8)
            if end == len(items) or (full and end % step == 0):
                yield slice(start, end)
                start, pieces = end, 0

    def _by_shard(
        self,
        label: str,
        items: Sequence[Spelled],
        passes: int,
        work: Callable[[slice, Callable[[int], None]], Sequence[NDArray[Any]]],
    ) -> Iterator[Sequence[NDArray[Any]]]:
        """label: for the progress, and for the shards' files, so each of a job's is its own."""
        sizes = [passes * len(item.scored) for item in items]
        advance = counter(self.progress, label, sum(sizes))
        for shard in self._shards(items, passes, 2):
            told: list[int] = []

            def tell(scores: int, told: list[int] = told) -> None:
                told.append(scores)
                advance(scores)

            name = f"{label.replace(' ', '-')}-{shard.start}-{shard.stop}"
            yield kept(self.folder, name, partial(work, shard, tell))
            advance(sum(sizes[shard]) - sum(told))

    def pieces(self, label: str, items: Sequence[Spelled]) -> Iterator[Floats]:
        """Each sentence's pieces' log-probabilities."""

        def work(shard: slice, tell: Callable[[int], None]) -> list[Floats]:
            return [found[0] for found in self.model.log_probs(items[shard], advance=tell)]

        for shard in self._by_shard(label, items, 1, work):
            yield from shard

    def sentences(self, label: str, items: Sequence[Spelled], edits: Sequence[Edits]) -> Floats:
        """[sentences, edits]: their log-probabilities."""

        def work(shard: slice, tell: Callable[[int], None]) -> list[Floats]:
            found = self.model.log_probs(items[shard], edits, tell)
            return [np.array([scores.sum(1) for scores in found])]

        return np.concatenate(
            [found for (found,) in self._by_shard(label, items, len(edits), work)]
        )

    def head_means(self, items: Sequence[Spelled]) -> NDArray[np.float32]:
        """As `Edits` takes them: over all the pieces that the model reads to score these."""

        def work(shard: slice, tell: Callable[[int], None]) -> list[Floats]:
            sums, pieces = self.model.head_sums(items[shard], tell)
            return [sums, np.array([float(pieces)])]

        sums, pieces = zip(*self._by_shard("head means", items, 1, work), strict=True)
        return np.asarray(np.sum(sums, axis=0) / np.sum(pieces), np.float32)

    def pair_effects(
        self, items: Sequence[Spelled], groups: Sequence[int], means: NDArray[np.float32] | None
    ) -> tuple[Floats, Floats]:
        """items: each good sentence, then its bad one. groups: each pair's.

        Gives [pairs, 2], their log-probabilities, and [groups, layers, heads], the gradient's
        estimate of how masking a head changes the sum of a group's margins.
        """
        signs, twice = [1.0, -1.0] * len(groups), np.repeat(groups, 2)
        network = self.model.network

        def work(shard: slice, tell: Callable[[int], None]) -> list[Floats]:
            present, own = np.unique(twice[shard], return_inverse=True)
            scores, found = self.model.effects(
                items[shard], signs[shard], own.tolist(), means, tell
            )
            effects = np.zeros((max(groups) + 1, network.layers, network.heads))
            effects[present] = found
            return [scores, effects]

        scores, effects = zip(*self._by_shard("gradient", items, 1, work), strict=True)
        return np.concatenate(scores).reshape(-1, 2), np.sum(effects, axis=0)


@dataclass(frozen=True)
class SpelledPairs:
    """The pairs that a model can read. items: each good sentence, then its bad one."""

    data: PairSet
    items: Sequence[Spelled]
    info: PairsInfo

    @classmethod
    def of(cls, model: LanguageModel, data: PairSet) -> "SpelledPairs":
        spelled = model.tokenizer.spell([text for p in data.pairs for text in (p.good, p.bad)])
        both = list(zip(spelled[::2], spelled[1::2], strict=True))
        for usable, cause, advice in (
            (model.fits, f"a sentence has more than {model.network.limit} pieces", "shorten it"),
            (lambda item: item.scored, "the tokenizer leaves nothing of a sentence", "mend it"),
        ):
            unusable = [not all(map(usable, pair)) for pair in both]
            data = data.without(unusable, cause, advice)
            both = [pair for pair, is_gone in zip(both, unusable, strict=True) if not is_gone]
        unknown = sum(any(map(model.tokenizer.lacks_a_word, pair)) for pair in both)
        tied = sum(good == bad for good, bad in both)
        sizes = len(both), len({pair.paradigm for pair in data.pairs})
        odd = sum(bool(ODD_SPACING.search(f"{pair.good} {pair.bad}")) for pair in data.pairs)
        about = data.name, data.digest, data.caveat
        info = PairsInfo(*about, *sizes, data.skipped, unknown, tied, odd)
        for doubt in info.doubts():
            warn(doubt)
        return cls(data, [item for pair in both for item in pair], info)

    @property
    def paradigms(self) -> list[str]:
        return [pair.paradigm for pair in self.data.pairs]

    @property
    def signature(self) -> str:
        return f"pairs:{self.info.name}@{self.info.digest}"

    def doubt(self, model: LanguageModel, log_probs: Floats) -> str:
        """log_probs: [pairs, 2], with nothing masked."""
        pieces = sum(len(item.scored) for item in self.items[::2])
        return doubt_about(model, log_probs[:, 0].sum(), pieces)

    def doubt_by_sample(self, model: LanguageModel) -> str:
        """For a job that scores no pair with nothing masked."""
        good = self.items[::2]
        scores = np.concatenate(model.log_probs(good[:: math.ceil(len(good) / _SAMPLE)]), axis=1)
        return doubt_about(model, scores.sum(), scores.size)
