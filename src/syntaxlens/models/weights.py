"""A checkpoint's weight files: finding them, fetching them, and reading them.

The library is only ever given a folder. Given a hub name whose model has no safetensors, it would
send that name to a conversion service, and might load the weights of a pull request.
"""

import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from safetensors import safe_open

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.models import hub

# In the order in which the library looks for them.
_USUAL = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


_HALVES = {frozenset({"BF16"}): torch.bfloat16, frozenset({"F16"}): torch.float16}
_ROOM = 0.8  # the share of a GPU's free memory that the weights may take


def read_weights(
    name: str,
    load: Callable[..., Any],
    device: torch.device,
    half: bool = False,
    spread: bool = False,
    **options: object,
) -> Any:
    """Call a model's `from_pretrained`, which fetches nothing and unpickles only tensors.

    half: if all weights were saved in 16 bits, keep them so. Else they are read in fp32.
    spread: use all GPUs, if none was named and one is too small.
    """
    files = weight_files(name)
    options |= {"local_files_only": True, "trust_remote_code": False, "weights_only": True}
    # Kernels are code from the hub, which the library fetches unasked or at a config's word.
    options["use_kernels"] = False
    if hub.config_of(name)._attn_implementation not in (None, "eager", "sdpa"):
        options["attn_implementation"] = None
    try:
        saved = _saved_type(files)
        dtype = saved if half else torch.float32
        if device.type != "cpu":
            size = sum(file.stat().st_size for file in files) * dtype.itemsize / saved.itemsize
            options["device_map"] = "auto" if spread and _needs_several(device, size) else device
        with hub.quiet(), patch("transformers.modeling_utils.safe_open", _open_unmapped):
            model = load(str(hub.folder_of(name)), dtype=dtype, **options)
        if {"cpu", "disk"} & set(getattr(model, "hf_device_map", {}).values()):
            raise torch.OutOfMemoryError
        return model
    except torch.OutOfMemoryError as error:
        advice = "use --device cpu" if half else "use --precision bf16 or --device cpu"
        raise SyntaxlensError(f"this model does not fit on {device}; {advice}", name) from error
    except pickle.UnpicklingError as error:
        problem = "its pickled weights are damaged or hold code, which is never run"
        raise SyntaxlensError(f"{problem}; {_renewal(name)}", name) from error
    except Exception as error:  # each file format has its own
        problem = f"cannot load its weights ({first_line(error).partition('. ')[0]})"
        raise SyntaxlensError(
            hub.own_code(error) or f"{problem}; {_renewal(name)}", name
        ) from error


def _open_unmapped(file: str, framework: str, device: str = "cpu", **_: object) -> Any:
    """The library has no option for this.

    It maps the file, which then stays in memory beside our converted weights, and lets a later
    write to the file change the model.
    """
    return safe_open(file, framework, device, backend="pread")


def _saved_type(files: list[Path]) -> torch.dtype:
    """bf16 or fp16 if every weight has that type, and else fp32."""
    types: set[str] = set()
    for file in (file for file in files if file.suffix == ".safetensors"):
        with _open_unmapped(str(file), "pt") as tensors:
            types |= {tensors.get_slice(key).get_dtype() for key in tensors.offset_keys()}
    return _HALVES.get(frozenset(kind for kind in types if "F" in kind), torch.float32)


def _needs_several(device: torch.device, size: float) -> bool:
    if device != torch.device("cuda") or torch.cuda.device_count() < 2:
        return False
    return size > _ROOM * torch.cuda.mem_get_info()[0]


def weight_files(name: str) -> list[Path]:
    """Those that the library will read, an index before its shards. It downloads any it lacks."""
    folder, commit = hub.folder_of(name), hub.commit_of(name)

    def has(file: str) -> bool:
        return (folder / file).is_file() or bool(commit and hub.download(name, commit, file))

    own_choice = getattr(hub.config_of(name), "transformers_weights", None)
    choices = [str(own_choice)] if own_choice else _USUAL
    on_disk = [file for file in choices if (folder / file).is_file()]
    first = next(filter(has, on_disk or choices), None)
    if first is None:
        problem = "this model has neither model.safetensors nor pytorch_model.bin"
        raise SyntaxlensError(f"{problem}; use one with weights for PyTorch", name)
    shards = _shards(name, folder / first) if first.endswith(".index.json") else []
    for shard in shards:
        if not has(shard):
            raise SyntaxlensError(f"{shard}, a part of its weights, is missing; restore it", name)
    return [folder / file for file in (first, *shards)]


def _shards(name: str, index: Path) -> list[str]:
    try:
        return sorted(map(str, set(json.loads(index.read_bytes())["weight_map"].values())))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SyntaxlensError(f"{index.name} is damaged; {_renewal(name)}", name) from error


def _renewal(name: str) -> str:
    if hub.commit_of(name) is None:
        return "save the model again"
    return f"to download it anew, first run `hf cache rm model/{hub.split_revision(name)[0]}`"
