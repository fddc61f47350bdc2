"""The names of pictures that a reader downloads."""

import re

# In bytes. A disk allows 255, and a browser or the page may add to the name.
_LONGEST = 160


def file_stem(*parts: str) -> str:
    """`bert-base_masc_head-9.3` of `bert-base`, `masc` and `head 9.3`, safe on any disk."""
    cleaned = (re.sub(r"[^\w.+]+", "-", part).strip("-.") for part in parts)
    stem = "_".join(filter(None, cleaned)).encode()
    if len(stem) > _LONGEST:  # the start names the model, and the end what is shown
        stem = stem[: _LONGEST // 2] + b"_" + stem[-_LONGEST // 2 :]
    return stem.decode(errors="ignore")
