"""Attention matrices in an .npz file, which plain NumPy can write and read."""

import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.corpora.limits import MAX_SENTENCE_TOKENS
from syntaxlens.errors import SyntaxlensError
from syntaxlens.store.files import write_atomic
from syntaxlens.store.npz import Arrays, BadArrays, TooLarge, open_arrays

VERSION = 1

_NUMBERS = "biuf"
# The types that each field may have, as in `dtype.kind`, and its dimensions.
_FIELDS = {
    "weights": (_NUMBERS, 4),
    "tokens": ("U", 1),
    "pieces": ("USiu", 1),
    "owners": (_NUMBERS, 1),
    "is_word": (_NUMBERS, 1),
    "view": ("U", 0),
}
_MOST_PIECES = 10 * MAX_SENTENCE_TOKENS


def write_matrices(path: Path, sentences: Sequence[object]) -> None:
    """Sentence i's attributes are stored as `weights_i`, `tokens_i` and so on."""
    arrays: dict[str, Any] = {"version": VERSION}
    for index, sentence in enumerate(sentences):
        arrays |= {f"{name}_{index}": np.asarray(getattr(sentence, name)) for name in _FIELDS}
    content = io.BytesIO()
    np.savez(content, **arrays)
    write_atomic(path, content.getvalue())


def read_matrices(path: Path) -> list[dict[str, Any]]:
    """Each sentence's fields; all but `weights` and `tokens` may be missing."""
    try:
        with open_arrays(path) as arrays:
            if _version(arrays) > VERSION:
                raise SyntaxlensError("this file has a newer format; upgrade syntaxlens", path)
            return [
                {field: _field(arrays, field, name) for field, name in names.items()}
                for names in _names(arrays)
            ]
    except OSError as error:
        raise SyntaxlensError(f"cannot read: {error.strerror}; check the path", path) from error
    except TooLarge as error:
        advice = "if it is not damaged, save it with np.savez, uncompressed"
        raise SyntaxlensError(f"cannot read matrices ({error}); {advice}", path) from error
    except BadArrays as error:
        advice = "save it again, with weights_0 [layers, heads, pieces, pieces], tokens_0, ..."
        raise SyntaxlensError(f"cannot read matrices ({error}); {advice}", path) from error


def _version(arrays: Arrays) -> float:
    if "version" not in arrays:
        return 1
    return float(arrays.read("version", _NUMBERS, len(arrays.shape("version"))).max(initial=1))


def _names(arrays: Arrays) -> list[dict[str, str]]:
    """For each sentence, the name of each field's array."""
    sentences: dict[int, dict[str, str]] = {}
    for name in sorted(set(arrays) - {"version"}):
        match = re.fullmatch(rf"({'|'.join(_FIELDS)})_([0-9]{{1,18}})", name)
        if match is None:
            raise BadArrays(f"unknown array {name[:40]!r}")
        if sentences.setdefault(int(match[2]), {}).setdefault(match[1], name) != name:
            raise BadArrays(f"sentence {int(match[2])} has {match[1]} twice")
    if not sentences or not all({"weights", "tokens"} <= s.keys() for s in sentences.values()):
        raise BadArrays("arrays are missing")
    return [sentences[index] for index in sorted(sentences)]


def _field(arrays: Arrays, field: str, name: str) -> Any:
    if field == "weights":
        return arrays.read(name, *_FIELDS[field])
    if max(arrays.shape(name), default=0) > _MOST_PIECES:
        raise BadArrays(f"{name} has more than {_MOST_PIECES:,} items, the limit")
    array = arrays.read(name, *_FIELDS[field])
    if field == "owners" and not (np.isfinite(array).all() and (array == np.round(array)).all()):
        raise BadArrays(f"{name} holds numbers that are not whole")
    if field == "is_word" and not np.isin(array, (0, 1)).all():
        raise BadArrays(f"{name} holds other values than true and false")
    if array.dtype.kind == "U" and _highest_code(array) > sys.maxunicode:
        raise BadArrays(f"{name} is not valid Unicode")
    return array.tolist()


def _highest_code(text: NDArray[np.str_]) -> int:
    codes = np.frombuffer(text.tobytes(), np.dtype(np.uint32).newbyteorder(text.dtype.byteorder))
    return int(codes.max(initial=0))
