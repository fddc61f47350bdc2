"""A user's model object, which we read through copies of its modules and never change."""

import copy
import hashlib
import threading
from typing import Any

import torch
import transformers

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.loading import device_for, with_random_weights
from syntaxlens.models.network import Network, text_stack


class Borrowed:
    """Its owner may go on training it, so each job asks for it as it is `now`."""

    def __init__(
        self, model: Any, tokenizer: Any, device: str | None, precision: str, random_weights: bool
    ) -> None:
        if not isinstance(model, transformers.PreTrainedModel):
            advice = "give a name, a folder or a transformers model"
            raise SyntaxlensError(f"a {type(model).__name__} is no model; {advice}")
        if tokenizer is None:
            problem = "a model object needs its tokenizer: load_model(model, tokenizer)"
            raise SyntaxlensError(problem)
        self._name = model.name_or_path or type(model).__name__
        where_it_is = device is None and precision != "int8"
        self._device = device_for(str(model.device) if where_it_is else device, precision)
        self._model = with_random_weights(model) if random_weights else model
        self._tokenizer, self._precision, self._random = tokenizer, precision, random_weights
        self._state: object = None
        self._lock = threading.Lock()

    def now(self) -> Network:
        stack = text_stack(self._model)
        in_place = stack.dtype == torch.float32 and stack.device == self._device
        as_it_is = in_place and self._precision == "fp32"
        with self._lock:
            state = len(self._tokenizer), None if as_it_is else _sketch(stack)
            if state != self._state:
                own = _copy(stack, as_it_is).to(self._device, torch.float32)
                tokenizer = copy.deepcopy(self._tokenizer)  # a call changes a tokenizer's settings
                self._network = Network(own, tokenizer, self._name, self._precision, self._random)
                self._network.prepare()
                self._state = state
            if not as_it_is:
                return self._network
            # The weights are the owner's own, but its modules and hooks may have changed.
            network = copy.copy(self._network)
            network.model = _copy(stack, share_weights=True)
            return network


def _copy(model: Any, share_weights: bool) -> Any:
    """Modules, settings and lists of hooks of our own. The owner's hooks are called as they are."""
    shared = {}
    for module in model.modules():
        for value in vars(module).values():
            if isinstance(value, torch.Tensor) and (share_weights or not value.is_leaf):
                shared[id(value)] = value
            for item in value.values() if isinstance(value, dict) else ():
                is_hook = callable(item) and not isinstance(item, torch.nn.Module)
                if is_hook or (share_weights and isinstance(item, torch.Tensor)):
                    shared[id(item)] = item
    return copy.deepcopy(model, shared).eval()


def _sketch(model: Any) -> bytes:
    """Changes with the weights, at a small part of the cost of hashing them all."""
    digest = hashlib.sha256()
    for weights in model.parameters():
        rows = torch.atleast_2d(weights.detach()).flatten(1).float()
        sums = rows @ torch.linspace(1, 2, rows.shape[1], device=rows.device)
        digest.update(sums.float().cpu().numpy().data)
    return digest.digest()
