"""A checkpoint's weight files: finding them, fetching them, and reading them.

The library is only ever given a folder. Given a hub name whose model has no safetensors, it would
send that name to a conversion service, and might load the weights of a pull request.
"""

import json
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from safetensors import safe_open
from transformers.modeling_utils import load_state_dict

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.models import hub
from syntaxlens.models.half import HALVES, kept_in_16_bits

# In the order in which the library looks for them.
_USUAL = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)

_ROOM = 0.8  # the share of a GPU's free memory that the weights may take


def read_weights(
    name: str,
    load: Callable[..., Any],
    device: torch.device,
    half: bool = False,
    **options: object,
) -> Any:
    """Call a model's `from_pretrained`, which fetches nothing and unpickles only tensors.

    half: keep the large weights in 16 bits if they were saved so. All others are read in fp32.
    device: `cuda` stands for all GPUs if one is too small.
    """
    files = weight_files(name)
    options |= {"local_files_only": True, "trust_remote_code": False, "weights_only": True}
    # Kernels are code from the hub, which the library fetches unasked or at a config's word.
    options["use_kernels"] = False
    if hub.config_of(name)._attn_implementation not in (None, "eager", "sdpa"):
        options["attn_implementation"] = None
    with room_on(device, name, halvable=not half), _readable(name), hub.quiet():
        saved = _saved_tensors(files) if half or device.type != "cpu" else {}
        types = _halves(saved) if half else {}
        if device.type != "cpu":
            several = _needs_several(device, _loaded_size(saved, types))
            options["device_map"] = "auto" if several else device
        unmapped = patch("transformers.modeling_utils.safe_open", _open_unmapped)
        # The library would take the caller's default device for ours.
        with torch.device("cpu"), unmapped, kept_in_16_bits(types):
            model = load(str(hub.folder_of(name)), dtype=torch.float32, **options)
        if {"cpu", "disk"} & set(getattr(model, "hf_device_map", {}).values()):
            raise torch.OutOfMemoryError
    return model


@contextmanager
def room_on(device: torch.device, name: str, halvable: bool) -> Iterator[None]:
    """halvable: another precision would keep 16-bit weights as they are."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        helps = halvable and _halves(_saved_tensors(weight_files(name)))
        advice = "use --precision bf16 or --device cpu" if helps else "use --device cpu"
        raise SyntaxlensError(f"this model does not fit on {device}; {advice}", name) from error


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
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


def _saved_tensors(files: list[Path]) -> dict[str, torch.Tensor]:
    """Their shapes and types alone."""
    shards = (load_state_dict(file, "meta") for file in files if file.suffix != ".json")
    return {key: item for shard in shards for key, item in shard.items() if torch.is_tensor(item)}


def _halves(saved: Mapping[str, torch.Tensor]) -> dict[torch.Size, torch.dtype]:
    """The shapes that were only saved in one 16-bit type. Names would not do, as they change."""
    types: dict[torch.Size, torch.dtype] = {}
    for tensor in filter(torch.is_floating_point, saved.values()):
        if types.setdefault(tensor.shape, tensor.dtype) != tensor.dtype:
            types[tensor.shape] = torch.float32
    return {shape: dtype for shape, dtype in types.items() if dtype in HALVES and len(shape) == 2}


def _loaded_size(saved: Mapping[str, torch.Tensor], halves: Mapping[torch.Size, object]) -> int:
    """In bytes. The library stacks a layer's experts, and such a stack is held in fp32."""
    return sum(
        tensor.numel() * (2 if tensor.shape in halves and ".experts." not in key else 4)
        for key, tensor in saved.items()
    )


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
