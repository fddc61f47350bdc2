"""Translation models such as NLLB, M2M-100 and mBART, which are told their text's language."""

import difflib
from collections.abc import Collection
from typing import Any

from syntaxlens.errors import SyntaxlensError


def language_pieces(tokenizer: Any) -> dict[str, int]:
    """For each language's code, the piece that names it. Most tokenizers have none."""
    if not isinstance(getattr(type(tokenizer), "src_lang", None), property):
        return {}
    added = tokenizer.added_tokens_decoder.items()
    pieces = {token.content: piece for piece, token in added if token.special}
    pieces |= getattr(tokenizer, "lang_code_to_id", {})
    with_a_role = tokenizer.convert_tokens_to_ids(list(tokenizer.special_tokens_map.values()))
    # M2M-100 writes the piece of `de` as `__de__`.
    return {name.strip("_"): piece for name, piece in pieces.items() if piece not in with_a_role}


def check_code(code: str, codes: Collection[str], model: str) -> None:
    if not codes:
        problem = "this model cannot be told a language"
        raise SyntaxlensError(f"{problem}; leave out --source-language", model)
    if code not in codes:
        alike = [known for known in codes if known.lower().startswith(code[:2].lower())]
        examples = difflib.get_close_matches(code, alike or codes, 4, cutoff=0)
        advice = f"use one of its {len(codes)} codes, such as {', '.join(examples)}"
        raise SyntaxlensError(f"this model has no source language {code!r}; {advice}", model)
