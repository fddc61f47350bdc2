"""Trees for any sentences, as a stream that stays in step with its input."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.methods.decoders.attach import (
    TELLING_LENGTH,
    attach,
    flat,
    is_degenerate,
    was_too_long,
)
from syntaxlens.models.source import Source, warn_of_unknown_words
from syntaxlens.reading.cluster import map_with_model
from syntaxlens.reading.engine import read
from syntaxlens.reading.readout import Readout
from syntaxlens.trees import Sentence

# Sentences that are read, and given to a Ray worker, at a time.
CHUNK_SIZE = 256


@dataclass(frozen=True)
class _Parsed:
    """A sentence's tree by one readout.

    words, unknown: how many words the model read, and how many of them it does not know.
    degenerate: whether the tree is a star or a chain; None if it is too short to tell.
    """

    tree: Sentence
    words: int = 0
    unknown: int = 0
    degenerate: bool | None = None


def _parse_chunk(
    sentences: Sequence[Sentence],
    readouts: Sequence[Readout],
    batch_size: int | None,
    source: Source,
) -> list[tuple[_Parsed, ...]]:
    """For each sentence, its tree by each readout."""
    by_readout = (_trees(source, sentences, readout, batch_size) for readout in readouts)
    return list(zip(*by_readout, strict=True))


def _trees(
    source: Source, sentences: Sequence[Sentence], readout: Readout, batch_size: int | None
) -> list[_Parsed]:
    framing, form = readout.settings.framing, readout.form
    parsed = [_Parsed(flat(sentence, form)) for sentence in sentences]
    places = [at for at, item in enumerate(sentences) if len(framing.nodes(item)) > 1]
    fitting = {}
    for at, item in zip(
        places, source.encode([sentences[at] for at in places], framing), strict=True
    ):
        if source.fits(item):
            fitting[at] = item
        else:
            parsed[at] = _Parsed(flat(item.sentence, form, too_long=True))
    (found,) = read(source, list(fitting.values()), [readout], batch_size)
    for (at, item), trees in zip(fitting.items(), found, strict=True):
        pairs = trees[0, 0]  # of the method as it was set, and of the one place
        tree = attach(item.sentence, item.nodes, pairs, form)
        degenerate = is_degenerate(pairs, form) if len(item.nodes) >= TELLING_LENGTH else None
        parsed[at] = _Parsed(tree, sum(tree.is_word), item.unknown, degenerate)
    return parsed


def _slices(sentences: Iterable[Sentence], idle: Callable[[], bool]) -> Iterator[list[Sentence]]:
    chunk: list[Sentence] = []
    try:
        for sentence in sentences:
            chunk.append(sentence)
            if len(chunk) == CHUNK_SIZE or idle():
                yield chunk
                chunk = []
    except SyntaxlensError:
        yield chunk  # what came before the bad line is not lost
        raise
    yield chunk


def parse_sentences(
    source: Source,
    sentences: Iterable[Sentence],
    readouts: Sequence[Readout],
    *,
    batch_size: int | None = None,
    ray: str | None = None,
    idle: Callable[[], bool] = lambda: False,
) -> Iterator[Sentence]:
    """Each sentence with its tree, or with one of each kind if there are two readouts.

    idle: whether the input has nothing more for now, so that what has come is parsed at once.
    """
    ordered = sorted(readouts, key=lambda readout: readout.form != "spans")
    parts = filter(None, _slices(sentences, idle))
    jobs = (partial(_parse_chunk, part, ordered, batch_size) for part in parts)
    words = unknown = 0
    degenerate = [Counter[bool | None]() for _ in ordered]
    for parsed in chain.from_iterable(map_with_model(ray, source, jobs)):
        words, unknown = words + parsed[0].words, unknown + parsed[0].unknown
        for tally, item in zip(degenerate, parsed, strict=True):
            tally[item.degenerate] += 1
        tree = parsed[0].tree
        for other in parsed[1:]:  # one tree of each kind, the constituency tree first
            notes = tuple(dict.fromkeys(tree.notes + other.tree.notes))
            tree = replace(other.tree, brackets=tree.brackets, notes=notes)
        if was_too_long(tree):
            warn(f"sentence {tree.id} has more than {source.limit} pieces; its tree is flat")
        yield tree
    warn_of_unknown_words(unknown, words)
    for readout, tally in zip(ordered, degenerate, strict=True):
        # Unlike a star, a right-branching tree is often right, so one or two prove nothing.
        if tally[True] > max(tally[False], 2 if readout.form == "spans" else 0):
            warn(
                f"{tally[True]} of {tally[True] + tally[False]} {readout.settings.method} trees "
                "are a star or a chain, which says little of syntax (a deep rollout often does "
                "that, and so do causal models); let scan find a better head or layer, or use fit"
            )
