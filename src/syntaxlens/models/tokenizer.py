"""Loading a checkpoint's tokenizer, whole or not at all.

The library takes a failed download for a file that the model does not have, and goes on without it.
"""

from collections.abc import Iterable
from typing import Any

import transformers

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models import hub

# Fetched before any vocabulary, so that the cache never holds one without its settings.
_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
# The usual names, which are asked for only to learn why a tokenizer did not load.
_VOCABULARIES = (
    *("vocab.txt", "vocab.json", "merges.txt", "bpe.codes"),
    *("spiece.model", "sentencepiece.bpe.model", "tokenizer.model", "spm.model"),
    *("source.spm", "target.spm"),
)


def load_tokenizer(name: str) -> Any:
    commit = hub.commit_of(name)

    def load(place: str, **options: Any) -> Any:
        def download(files: Iterable[str]) -> None:
            if commit and not options["local_files_only"]:
                for file in files:
                    hub.download(name, commit, file)

        download([*_SETTINGS, "tokenizer.json"])
        try:
            return _checked(transformers.AutoTokenizer.from_pretrained(place, **options), name)
        except Exception:  # each kind of tokenizer misses a file in its own way
            download(_VOCABULARIES)
            raise

    return hub.fetch(name, load, revision=commit)


def _checked(tokenizer: Any, name: str) -> Any:
    """Without its files the library makes up a vocabulary of special tokens, in silence."""
    if len(tokenizer) - len(tokenizer.all_special_ids) < 5:
        advice = "add them with tokenizer.save_pretrained"
        raise SyntaxlensError(f"this model has no tokenizer files; {advice}", name)
    return tokenizer
