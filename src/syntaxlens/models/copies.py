"""Copies of a network's modules, which can be changed or run without touching the original."""

import copy
from collections import OrderedDict
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import torch
import transformers

_COPIED = torch.nn.Module, transformers.PreTrainedConfig, MethodType, partial


def own_table(value: object) -> object:
    """A module keeps its hooks in such tables, to which the library adds."""
    return copy.copy(value) if type(value) is OrderedDict else value


def owners_code(module: torch.nn.Module) -> list[object]:
    """Its hooks, and a `forward` that was put in place of its own."""
    found = [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    if isinstance(module.forward, FunctionType):  # a decorator's, which bears the library's name
        return [*filter(_is_owners, found), module.forward]
    found += [module.forward] if "forward" in vars(module) else []
    return list(filter(_is_owners, found))


def _is_owners(code: object) -> bool:
    return not str(getattr(code, "__module__", "")).startswith("transformers.")


def copy_of(model: Any, share_weights: bool) -> Any:
    """Modules and settings of our own. Whatever else the owner has hung on them is shared."""
    shared: dict[int, object] = {}
    for module in model.modules():
        for name, value in vars(module).items():
            items = value if isinstance(value, list | tuple) else [value]
            if name in ("_parameters", "_buffers"):
                shared |= {id(tensor): tensor for tensor in value.values() if share_weights}
            elif name != "_modules" and not any(isinstance(item, _COPIED) for item in items):
                shared[id(value)] = own_table(value)
    return copy.deepcopy(model, shared).eval()
