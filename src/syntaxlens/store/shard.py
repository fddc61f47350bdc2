"""One slice of a scan's sentences with its trees and counts, as an .npz file."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.methods.table import Variant
from syntaxlens.scoring.counts import Counts
from syntaxlens.store.files import plain, typed
from syntaxlens.store.folder import Unusable
from syntaxlens.store.npz import Arrays, BadArrays, open_arrays
from syntaxlens.trees import Pairs, Sentence

_KEPT = ("id", "tokens", "is_word", "tags", "brackets", "governors", "relations")
# What version 2 adds for a parser's trees, beside their confidence.
_PREDICTED = ("tags", "brackets", "governors", "relations")


@dataclass(frozen=True)
class Parses:
    """A parser's labelled trees.

    trees: one for each sentence that is scored.
    skipped: (gold, predicted) for the sentences that only `conll18` counts.
    """

    trees: Sequence[Sentence]
    skipped: Sequence[tuple[Sentence, Sentence]] = ()

    @classmethod
    def join(cls, parts: Sequence["Parses"]) -> "Parses":
        trees = [tree for part in parts for tree in part.trees]
        return cls(trees, [pair for part in parts for pair in part.skipped])


@dataclass(frozen=True)
class Shard:
    """counts: those of the results, for each variant of the method.

    parses: a parser's, for each place at which it is read.

    A shard whose sentences were all too long has no counts and no baselines.
    """

    sentences: Sequence[Sentence]
    counts: Mapping[Variant, Counts]
    baselines: Counts | None
    too_long: Sequence[str]
    unknown_words: int
    parses: Sequence[Parses] = ()


def shard_name(index: int) -> str:
    return f"shards/{index:05}.npz"


def _fields(sentence: Sentence, names: Sequence[str]) -> dict[str, object]:
    return {name: getattr(sentence, name) for name in names}


def _predicted(tree: Sentence) -> dict[str, object]:
    """What sets a parser's tree apart from the gold sentence."""
    sure = tree.confidence
    confidence = sure and {"unlabelled": sure.unlabelled, "labelled": sure.labelled}
    return {**_fields(tree, _PREDICTED), "confidence": plain(confidence)}


def _stored(parses: Parses, kept: Sequence[str]) -> dict[str, Any]:
    skipped = [(_fields(gold, kept), _predicted(tree)) for gold, tree in parses.skipped]
    return {"parses": [_predicted(tree) for tree in parses.trees], "skipped": skipped}


def pack(shard: Shard, trees: Sequence[Pairs], index: int, stamp: str, spacing: bool) -> bytes:
    """trees: for each sentence [heads, nodes, 2]. stamp: ties the file to its run.

    spacing: whether to keep the sentences' spacing, as version 2 does if the model was shown it.
    """
    stored = {"baselines": shard.baselines} if shard.baselines else {}
    for variant, counts in shard.counts.items():
        stored[variant.suffix.removeprefix("_") or "results"] = counts
    kept: Sequence[str] = (*_KEPT, "space_after") if spacing else _KEPT
    if any(item.escaped for item in shard.sentences):
        kept = (*kept, "escaped")
    about: dict[str, Any] = {
        "stamp": f"{stamp}/{index}",
        "sentences": [_fields(item, kept) for item in shard.sentences],
        "counts": list(stored),
        "too_long": shard.too_long,
        "unknown_words": shard.unknown_words,
    }
    if shard.parses:
        first, *others = (_stored(parses, kept) for parses in shard.parses)
        about |= first | ({"other_places": others} if others else {})
    arrays: dict[str, Any] = {
        "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
        "nodes": np.array([item.shape[1] for item in trees], np.int16),
        "trees": np.concatenate(trees, axis=1) if trees else np.zeros((0, 0, 2), np.int16),
    }
    for name, counts in stored.items():
        arrays |= {f"{name}_hits": counts.hits, f"{name}_totals": counts.totals}

    # NumPy's own compression takes several times as long as this lightest level.
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            small = array.dtype == np.int16 and array.max(initial=0) < 128
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array.astype(np.int8) if small else array, allow_pickle=False)
    return content.getvalue()


@dataclass(frozen=True, kw_only=True)
class _StoredParses:
    parses: list[dict[str, Any]] | None = None
    skipped: tuple[tuple[dict[str, Any], dict[str, Any]], ...] = ()


@dataclass(frozen=True)
class _About(_StoredParses):
    """The JSON among a shard's arrays. Its own parses are those of the first place."""

    stamp: str
    sentences: list[dict[str, Any]]
    counts: list[str]
    too_long: list[str]
    unknown_words: int
    other_places: tuple[_StoredParses, ...] = ()


def _parse(gold: dict[str, Any], predicted: dict[str, Any]) -> Sentence:
    return typed({**gold, **predicted, "labelled": True}, Sentence)


def _parses(about: _About) -> list[Parses]:
    found = []
    for own in (about, *about.other_places):
        if own.parses is not None:
            trees = [_parse(*pair) for pair in zip(about.sentences, own.parses, strict=True)]
            skipped = [(typed(gold, Sentence), _parse(gold, tree)) for gold, tree in own.skipped]
            found.append(Parses(trees, skipped))
    return found


@contextmanager
def _opened(folder: Path, index: int, stamp: str) -> Iterator[tuple[Arrays, _About]]:
    path = folder / shard_name(index)
    try:
        with open_arrays(path) as arrays:
            about = typed(json.loads(arrays.read("about", "u", 1).tobytes()), _About)
            if about.stamp != f"{stamp}/{index}":
                raise BadArrays("the shard does not belong to this run.json")
            yield arrays, about
    except (OSError, ValueError, RecursionError, SyntaxlensError) as error:
        cause = "missing" if isinstance(error, FileNotFoundError) else first_line(error)
        advice = "restore the file, or scan again with --overwrite"
        raise Unusable(f"this run is damaged ({cause}); {advice}", path) from error


def read_shard(folder: Path, index: int, columns: tuple[str, ...], stamp: str) -> Shard:
    with _opened(folder, index, stamp) as (arrays, about):
        arrays.check_sums()

        def counts(name: str) -> Counts:
            hits = arrays.read(f"{name}_hits", "biuf", 3)
            own_totals = bool(about.other_places) and name != "baselines"
            totals = arrays.read(f"{name}_totals", "iu", 3 if own_totals else 2)
            size = len(about.sentences), len(columns)
            if hits.shape[::2] != size or totals.shape != (hits.shape if own_totals else size):
                raise BadArrays(f"the counts of {name} do not fit its sentences")
            return Counts(columns, hits, totals.astype(np.int16))

        names = [name for name in about.counts if name != "baselines"]
        results = {Variant(name.partition("without_")[2]): counts(name) for name in names}
        sentences = typed(about.sentences, list[Sentence])
        baselines = counts("baselines") if names else None
        parses = _parses(about)
        return Shard(sentences, results, baselines, about.too_long, about.unknown_words, parses)


def read_trees(folder: Path, index: int, stamp: str) -> list[Pairs]:
    with _opened(folder, index, stamp) as (arrays, about):
        nodes, trees = arrays.read("nodes", "iu", 1), arrays.read("trees", "iu", 3)
        if len(nodes) != len(about.sentences) or trees.shape[1:] != (nodes.sum(), 2):
            raise BadArrays("the trees do not fit its sentences")
        return np.split(trees.astype(np.int16), np.cumsum(nodes), axis=1)[:-1]
