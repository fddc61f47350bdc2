"""Trees for any sentences, as a stream that stays in step with its input."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.scan.work import SHARD_SIZE
from syntaxlens.methods.decoders.attach import (
    TELLING_LENGTH,
    attach,
    flat,
    is_degenerate,
    was_too_long,
)
from syntaxlens.models.source import Source, warn_of_unknown_words
from syntaxlens.reading.engine import read
from syntaxlens.reading.readout import Readout, framing_of
from syntaxlens.trees import Sentence


@dataclass(frozen=True)
class _Parsed:
    """tallies: each readout's `words` and `unknown` ones, `telling` and `degenerate` trees."""

    trees: list[Sentence]
    tallies: list[Counter[str]]


@dataclass(frozen=True)
class _Chunk:
    sentences: Sequence[Sentence]
    readouts: Sequence[Readout]
    batch_size: int | None

    def __call__(self, source: Source) -> _Parsed:
        parsed = _Parsed([], [Counter() for _ in self.readouts])
        kinds = [self._trees(source, *of) for of in zip(self.readouts, parsed.tallies, strict=True)]
        for first, *others in zip(*kinds, strict=True):
            for other in others:  # one tree of each kind, the constituency tree first
                notes = tuple(dict.fromkeys(first.notes + other.notes))
                first = replace(other, brackets=first.brackets, notes=notes)
            parsed.trees.append(first)
        return parsed

    def _trees(self, source: Source, readout: Readout, tally: Counter[str]) -> list[Sentence]:
        framing = framing_of(readout.settings)
        trees = [flat(sentence, readout.form) for sentence in self.sentences]
        places = [at for at, item in enumerate(self.sentences) if len(framing.nodes(item)) > 1]
        encoded = source.encode([self.sentences[at] for at in places], framing)
        fitting = {}
        for at, item in zip(places, encoded, strict=True):
            if source.fits(item):
                fitting[at] = item
            else:
                trees[at] = flat(item.sentence, readout.form, too_long=True)
        (found,) = read(source, list(fitting.values()), [readout], self.batch_size)
        for (at, item), pairs in zip(fitting.items(), found, strict=True):
            trees[at] = attach(item.sentence, item.nodes, pairs[0, 0], readout.form)
            tally.update(words=sum(item.sentence.is_word), unknown=item.unknown)
            if len(item.nodes) >= TELLING_LENGTH:
                tally.update(telling=1, degenerate=int(is_degenerate(pairs[0, 0], readout.form)))
        return trees


def _slices(sentences: Iterable[Sentence], idle: Callable[[], bool]) -> Iterator[list[Sentence]]:
    chunk: list[Sentence] = []
    try:
        for sentence in sentences:
            chunk.append(sentence)
            if len(chunk) == SHARD_SIZE or idle():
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
    chunks = (_Chunk(part, ordered, batch_size) for part in _slices(sentences, idle) if part)
    if ray is None:
        results = (chunk(source) for chunk in chunks)
    else:
        from syntaxlens.reading.cluster import map_with_model

        results = (parsed for parsed in map_with_model(ray, source, chunks))

    tallies = [Counter[str]() for _ in ordered]
    for parsed in results:
        tallies = [old + new for old, new in zip(tallies, parsed.tallies, strict=True)]
        for tree in parsed.trees:
            if was_too_long(tree):
                warn(f"sentence {tree.id} has more than {source.limit} pieces; its tree is flat")
            yield tree
    warn_of_unknown_words(tallies[0]["unknown"], tallies[0]["words"])
    for readout, tally in zip(ordered, tallies, strict=True):
        # Unlike a star, a right-branching tree is often right, so one or two prove nothing.
        if tally["degenerate"] > max(tally["telling"] / 2, 2 * (readout.form == "spans")):
            warn(
                f"{tally['degenerate']} of {tally['telling']} {readout.settings.method} trees are "
                "a star or a chain, which says little of syntax (a deep rollout often does that, "
                "and so do causal models); let scan find a better head or layer, or use fit"
            )
