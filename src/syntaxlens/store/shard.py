"""One slice of a scan's sentences with its trees and counts, as an .npz file."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.methods.table import Variant
from syntaxlens.scoring.counts import Counts
from syntaxlens.store.files import typed
from syntaxlens.store.folder import Unusable
from syntaxlens.trees import Pairs, Sentence

_KEPT = ("id", "tokens", "is_word", "tags", "brackets", "governors", "relations")


@dataclass(frozen=True)
class Shard:
    """counts: those of the results, for each variant of the method.

    A shard whose sentences were all too long has no counts and no baselines.
    """

    sentences: Sequence[Sentence]
    counts: Mapping[Variant, Counts]
    baselines: Counts | None
    too_long: Sequence[str]
    unknown_words: int


def shard_name(index: int) -> str:
    return f"shards/{index:05}.npz"


def pack(shard: Shard, trees: Sequence[Pairs], index: int, stamp: str) -> bytes:
    """trees: for each sentence [heads, nodes, 2]. stamp: ties the file to its run."""
    stored = {"baselines": shard.baselines} if shard.baselines else {}
    for variant, counts in shard.counts.items():
        stored[variant.suffix.removeprefix("_") or "results"] = counts
    about = {
        "stamp": f"{stamp}/{index}",
        "sentences": [{key: getattr(item, key) for key in _KEPT} for item in shard.sentences],
        "counts": list(stored),
        "too_long": shard.too_long,
        "unknown_words": shard.unknown_words,
    }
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


@contextmanager
def _opened(folder: Path, index: int, stamp: str) -> Iterator[tuple[Any, Any]]:
    """The arrays, and the JSON among them."""
    path = folder / shard_name(index)
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
            about = json.loads(arrays["about"].tobytes())
            if about["stamp"] != f"{stamp}/{index}":
                raise ValueError("the shard does not belong to this run.json")
            yield arrays, about
    except (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError,
            zipfile.BadZipFile, zlib.error, SyntaxlensError) as error:  # fmt: skip
        cause = "missing" if isinstance(error, FileNotFoundError) else first_line(error)
        advice = "restore the file, or scan again with --overwrite"
        raise Unusable(f"this run is damaged ({cause}); {advice}", path) from error


def read_shard(folder: Path, index: int, columns: tuple[str, ...], stamp: str) -> Shard:
    with _opened(folder, index, stamp) as (arrays, about):
        if arrays.zip.testzip():
            raise ValueError("wrong checksum")

        def counts(name: str) -> Counts:
            totals = arrays[f"{name}_totals"].astype(np.int16)
            return Counts(columns, arrays[f"{name}_hits"], totals)

        names = [name for name in about["counts"] if name != "baselines"]
        results = {Variant(name.partition("without_")[2]): counts(name) for name in names}
        sentences = typed(about["sentences"], list[Sentence])
        baselines = counts("baselines") if names else None
        return Shard(sentences, results, baselines, about["too_long"], about["unknown_words"])


def read_trees(folder: Path, index: int, stamp: str) -> list[Pairs]:
    with _opened(folder, index, stamp) as (arrays, _):
        ends = np.cumsum(arrays["nodes"])
        return np.split(arrays["trees"].astype(np.int16), ends, axis=1)[:-1]
