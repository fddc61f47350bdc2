"""Fetching a checkpoint's parts by name or from a folder, with one-line errors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging import CRITICAL
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from transformers.utils import logging
from transformers.utils.hub import cached_file

from syntaxlens.errors import SyntaxlensError, first_line

Part = TypeVar("Part")


def choose_device(asked: str | None) -> torch.device:
    if asked is None or asked == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(asked)
        torch.zeros(1, dtype=torch.float64, device=device).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        problem = f"cannot use the device {asked!r} ({first_line(error)})"
        raise SyntaxlensError(f"{problem}; try --device cpu") from error
    return device


def split_revision(name: str) -> tuple[str, str | None]:
    """`name@revision`, unless a folder has that very name."""
    if "@" not in name or Path(name).exists():
        return name, None
    repository, _, revision = name.rpartition("@")
    return repository, revision


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the library's loading report; we check what it would report, and say so ourselves."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(CRITICAL)
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if level != CRITICAL:  # else another thread was here first, and restores it
            logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def fetch(name: str, load: Callable[..., Part], **options: Any) -> Part:
    """Call a `from_pretrained`: from the disk if it can, so no network is needed, else the hub."""
    repository, revision = split_revision(name)
    path = Path(repository).expanduser()
    if path.exists() and not (path / "config.json").is_file():
        raise SyntaxlensError("this is no model folder: it has no config.json", repository)
    if path.exists() and revision:
        raise SyntaxlensError(f"a folder has no revisions; leave out @{revision}", repository)
    if not path.exists() and (repository.startswith((".", "/", "~")) or repository.count("/") > 1):
        raise SyntaxlensError("no such model folder; check the path", repository)

    options |= {"revision": revision, "trust_remote_code": False}
    for offline in (True,) if path.exists() else (True, False):
        try:
            with quiet():
                place = str(path) if path.exists() else repository
                return load(place, local_files_only=offline, **options)
        except Exception as error:  # the hub, its HTTP client and each file format have their own
            failure = error
    if isinstance(failure, SyntaxlensError):
        raise failure
    raise SyntaxlensError(_explain(failure), name) from failure


def _explain(error: Exception) -> str:
    text = str(error).lower()
    if "trust_remote_code" in text or "custom code" in text:
        return "this model needs code of its own, which is never run; load it and pass the object"
    if "safetensors" in text and isinstance(error, OSError):
        return "no model.safetensors, and pickled weights are never read; save it as safetensors"
    if "not a valid git identifier" in text:
        return "the model has no such revision; check what follows the @"
    if "gated" in text:
        return "this model is gated; accept its terms on the hub and run `hf auth login`"
    if any(sign in text for sign in ("not a valid model identifier", "repo id must", "403", "404")):
        return "no such model on the hub, and no such folder; check the name"
    if any(sign in text for sign in ("connect", "offline", "client has been closed")):
        return "this model is not cached and the hub does not give it; check the name and network"
    return f"cannot load this model: {first_line(error)}"


def load_tokenizer(name: str) -> Any:
    def load(place: str, **options: Any) -> Any:
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, **options)
        # Without its files the library makes up a vocabulary of special tokens, in silence.
        if len(tokenizer) - len(tokenizer.all_special_ids) < 5:
            advice = "add them with tokenizer.save_pretrained"
            raise SyntaxlensError(f"this model has no tokenizer files; {advice}", name)
        return tokenizer

    return fetch(name, load)


def commit_of(name: str) -> str | None:
    """The hub's commit that the name stands for; a folder has none."""
    fetch(name, transformers.AutoConfig.from_pretrained)  # so that the cache knows it
    repository, revision = split_revision(name)
    if Path(repository).expanduser().exists():
        return None
    config = cached_file(repository, "config.json", revision=revision, local_files_only=True)
    return Path(config).parent.name if config else None


def size_of(name: str) -> tuple[int, int]:
    """The weights that a piece passes through, and the heads of a layer, without loading any."""
    config = fetch(name, transformers.AutoConfig.from_pretrained)
    # Four square projections, and two of four times that size (Vaswani et al. 2017).
    return 12 * config.hidden_size**2 * config.num_hidden_layers, config.num_attention_heads
