"""Attention matrices in an .npz file, which plain NumPy can write and read."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.store.files import write_atomic

VERSION = 1

_FIELDS = ("weights", "tokens", "pieces", "owners", "is_word", "view")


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
    sentences: dict[int, dict[str, Any]] = {}
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
            if arrays.get("version", 1) > VERSION:
                raise SyntaxlensError("this file has a newer format; upgrade syntaxlens", path)
            for key in set(arrays) - {"version"}:
                match = re.fullmatch(rf"({'|'.join(_FIELDS)})_([0-9]+)", key)
                if match is None:
                    raise ValueError(f"unknown array {key!r}")
                value = arrays[key] if match[1] == "weights" else arrays[key].tolist()
                sentences.setdefault(int(match[2]), {})[match[1]] = value
        if not sentences or not all({"weights", "tokens"} <= s.keys() for s in sentences.values()):
            raise ValueError("arrays are missing")
    except OSError as error:
        raise SyntaxlensError(f"cannot read: {error.strerror}; check the path", path) from error
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = "pickles are never read" if "pickle" in str(error) else first_line(error)
        advice = "the file needs weights_0, tokens_0, weights_1, ..."
        raise SyntaxlensError(f"cannot read matrices ({cause}); {advice}", path) from error
    return [sentences[index] for index in sorted(sentences)]
