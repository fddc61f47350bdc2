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
from syntaxlens.scoring.counts import Counts
from syntaxlens.trees import Bracket, Pairs, Sentence

_KEPT = ("id", "tokens", "is_word", "tags", "brackets", "governors", "relations")


@dataclass(frozen=True)
class Shard:
    """counts: `results` and `baselines`, and `without_bias` where the method has a bias.

    A shard whose sentences were all too long has none.
    """

    sentences: Sequence[Sentence]
    counts: Mapping[str, Counts]
    too_long: Sequence[str]
    unknown_words: int


def shard_path(folder: Path, index: int) -> Path:
    return folder / "shards" / f"{index:05}.npz"


def pack(shard: Shard, trees: Sequence[Pairs], stamp: str) -> bytes:
    """trees: for each sentence [heads, nodes, 2]. stamp: ties the file to its run and place."""
    about = {
        "stamp": stamp,
        "sentences": [{key: getattr(item, key) for key in _KEPT} for item in shard.sentences],
        "counts": list(shard.counts),
        "too_long": shard.too_long,
        "unknown_words": shard.unknown_words,
    }
    arrays: dict[str, Any] = {
        "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
        "nodes": np.array([item.shape[1] for item in trees], np.int16),
        "trees": np.concatenate(trees, axis=1) if trees else np.zeros((0, 0, 2), np.int16),
    }
    for name, counts in shard.counts.items():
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
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
            yield arrays
    except (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError,
            zipfile.BadZipFile, zlib.error) as error:  # fmt: skip
        cause = "missing" if isinstance(error, FileNotFoundError) else first_line(error)
        raise SyntaxlensError(
            f"this run is damaged ({cause}); restore the file, or scan again with --overwrite", path
        ) from error


def _sentence(data: Mapping[str, Any]) -> Sentence:
    fields: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in data.items()
    }
    if fields["brackets"] is not None:
        fields["brackets"] = tuple(Bracket(*item) for item in fields["brackets"])
    return Sentence(**fields)


def read_shard(path: Path, columns: tuple[str, ...], stamp: str) -> Shard:
    with _opened(path) as arrays:
        about = json.loads(arrays["about"].tobytes())
        if about["stamp"] != stamp:
            raise ValueError("the shard does not belong to this run.json")
        if arrays.zip.testzip():
            raise ValueError("wrong checksum")
        counts = {
            name: Counts(columns, arrays[f"{name}_hits"], arrays[f"{name}_totals"].astype(np.int16))
            for name in about["counts"]
        }
        sentences = [_sentence(item) for item in about["sentences"]]
        return Shard(sentences, counts, about["too_long"], about["unknown_words"])


def read_trees(path: Path) -> list[Pairs]:
    with _opened(path) as arrays:
        ends = np.cumsum(arrays["nodes"])
        return np.split(arrays["trees"].astype(np.int16), ends, axis=1)[:-1]
