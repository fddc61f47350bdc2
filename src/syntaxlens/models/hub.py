"""Fetching a checkpoint's parts by name or from a folder, with one-line errors."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from logging import CRITICAL
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import GatedRepoError
from huggingface_hub.utils import logging as hub_logging
from transformers.utils import logging
from transformers.utils.hub import cached_file

from syntaxlens.errors import SyntaxlensError, first_line

Part = TypeVar("Part")

_GATED = "this model is gated; accept its terms on the hub and run `hf auth login`"


def choose_device(asked: str | None) -> torch.device:
    if asked is None or asked == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if str(asked).lower().partition(":")[0] == "mps":
        problem = "the device mps lacks float64, which the scores need"
        raise SyntaxlensError(f'{problem}; use the CPU, with --device cpu or device="cpu"')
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


def as_path(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises without a home folder)


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the libraries' loading reports; we check what they report, and say so ourselves."""
    levels = {library: library.get_verbosity() for library in (logging, hub_logging)}
    bars = logging.is_progress_bar_enabled()
    for library in levels:
        library.set_verbosity(CRITICAL)
    logging.disable_progress_bar()
    try:
        yield
    finally:
        for library, level in levels.items():
            if level != CRITICAL:  # else another thread was here first, and restores it
                library.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def fetch(name: str, load: Callable[..., Part], **options: Any) -> Part:
    """Call a `from_pretrained`: from the disk if it can, so no network is needed, else the hub.

    It is not for a model's own, which `weights.py` calls.
    """
    repository, revision = split_revision(name)
    path = as_path(repository)
    if (path / "adapter_config.json").is_file() and not (path / "config.json").is_file():
        advice = "load it with PEFT and pass the object, or save it merged with its base model"
        raise SyntaxlensError(f"this folder holds only an adapter; {advice}", repository)
    if path.exists() and not (path / "config.json").is_file():
        raise SyntaxlensError("this is no model folder: it has no config.json", repository)
    if path.exists() and revision:
        raise SyntaxlensError(f"a folder has no revisions; leave out @{revision}", repository)
    if not path.exists() and (repository.startswith((".", "/", "~")) or repository.count("/") > 1):
        raise SyntaxlensError("no such model folder; check the path", repository)

    options = {"revision": revision, **options, "trust_remote_code": False}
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


def download(name: str, commit: str, file: str) -> bool:
    """Put a file of the hub's model in the cache. False if the hub says that it has none."""
    try:
        with quiet():
            hf_hub_download(split_revision(name)[0], file, revision=commit)
    except GatedRepoError as error:
        raise SyntaxlensError(_GATED, name) from error
    except Exception as error:  # the hub, its HTTP client and the disk have their own
        cause = error.__cause__ or error
        # By the status, as a mirror's answer lacks the header behind the client's own error class.
        if getattr(getattr(cause, "response", None), "status_code", None) == HTTPStatus.NOT_FOUND:
            return False
        problem = f"the download of {file} failed ({first_line(cause)})"
        advice = "check the network and the disk's free space, and try again"
        raise SyntaxlensError(f"{problem}; {advice}", name) from error
    return True


def own_code(error: Exception) -> str | None:
    """What to say, if the library failed because it may not run the model's code."""
    text = str(error).lower()
    if "trust_remote_code" in text or "custom code" in text:
        return "this model needs code of its own, which is never run; load it and pass the object"
    return None


def _explain(error: Exception) -> str:
    text = str(error).lower()
    if refusal := own_code(error):
        return refusal
    if "not a valid git identifier" in text:
        return "the model has no such revision; check what follows the @"
    if "gated" in text:
        return _GATED
    if re.search(r"not a valid model identifier|repo id must|\b40[34]\b", text):
        return "no such model on the hub, and no such folder; check the name"
    if any(sign in text for sign in ("connect", "offline", "client has been closed")):
        return "this model is not cached and the hub does not give it; check the name and network"
    return f"cannot load this model: {first_line(error)}"


def config_of(name: str) -> Any:
    return fetch(name, transformers.AutoConfig.from_pretrained)


def folder_of(name: str) -> Path:
    """The model's own folder, or that of its commit in the cache."""
    config_of(name)  # so that the cache knows it
    repository, revision = split_revision(name)
    if as_path(repository).exists():
        return as_path(repository).absolute()
    config = cached_file(repository, "config.json", revision=revision, local_files_only=True)
    if config is None:
        raise SyntaxlensError("this is no transformers model: it has no config.json", name)
    return Path(config).parent


def commit_of(name: str) -> str | None:
    """The hub's commit that the name stands for; a folder has none."""
    folder = folder_of(name)
    return None if as_path(name).exists() else folder.name


def size_of(name: str) -> tuple[int, int]:
    """The weights that a piece passes through, and the heads of a layer, without loading any."""
    config = config_of(name)
    # Four square projections, and two of four times that size (Vaswani et al. 2017).
    return 12 * config.hidden_size**2 * config.num_hidden_layers, config.num_attention_heads
