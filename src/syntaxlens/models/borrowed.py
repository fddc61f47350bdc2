"""A user's model object, which we read and leave as we found it."""

import copy
import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import FunctionType
from typing import Any

import torch
import transformers

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.autocast import without_autocast
from syntaxlens.models.copies import copy_of, own_table, owners_code
from syntaxlens.models.loading import device_for, with_random_weights
from syntaxlens.models.network import Network, text_stack
from syntaxlens.models.precision import speed_up
from syntaxlens.models.source import Group, Hooks
from syntaxlens.models.wrappers import adapter_settings, unwrapped

# One for all, as two wrappers may hold the same object.
_LOCK = threading.RLock()


class Borrowed:
    """Its owner may go on training it, so each job asks for it as it is `now`."""

    def __init__(
        self, model: Any, tokenizer: Any, device: str | None, precision: str, random_weights: bool
    ) -> None:
        model = unwrapped(model)
        if not isinstance(model, transformers.PreTrainedModel):
            advice = "give a name, a folder or a transformers model"
            raise SyntaxlensError(f"a {type(model).__name__} is no model; {advice}")
        if tokenizer is None:
            problem = "a model object needs its tokenizer: load_model(model, tokenizer)"
            raise SyntaxlensError(problem)
        self._name = model.name_or_path or type(model).__name__
        where_it_is = device is None and precision != "int8"
        place = str(_whole_stack(model).device) if where_it_is else device
        self._device = device_for(place, precision)
        self._model = with_random_weights(model) if random_weights else model
        self._tokenizer, self._precision, self._random = tokenizer, precision, random_weights
        self._state: object = None

    def now(self) -> Network:
        stack = _whole_stack(self._model)
        with _LOCK, without_autocast():
            forms = {(weights.dtype, weights.device) for weights in stack.parameters()}
            as_it_is = forms == {(torch.float32, self._device)} and self._precision == "fp32"
            code = {id(module): owners_code(module) for module in stack.modules()}
            in_place = as_it_is and any(code.values())
            language = getattr(self._tokenizer, "src_lang", None)
            copied = None if as_it_is else (_sketch(stack), adapter_settings(stack))
            state = len(self._tokenizer), language, code, copied
            if as_it_is and not in_place:
                stack = copy_of(stack, share_weights=True)
                speed_up(stack, unchanged=None)
            if state != self._state:
                model = stack if as_it_is else _converted(stack, self._device)
                tokenizer = copy.deepcopy(self._tokenizer)  # a call changes a tokenizer's settings
                make = _InPlace if in_place else Network
                network = make(model, tokenizer, self._name, self._precision, self._random)
                network.parallel &= not any(code.values())
                network.owns_weights = not as_it_is
                self._network, self._state = network.prepare(), state
            network = copy.copy(self._network)  # so that each job hashes the weights anew
            network.whole = self._model
            if as_it_is:
                network.model, network.idle_copies = stack, []
            return network


def _whole_stack(model: Any) -> Any:
    stack = text_stack(model)
    if any(weights.is_meta for weights in stack.parameters()):
        problem = "some of this model's weights are offloaded, or were never loaded"
        raise SyntaxlensError(f"{problem}; load it without a device_map, or give its name")
    return stack


class _InPlace(Network):
    """For an object with its owner's code in it, which may know the modules and not our copies."""

    def prepare(self) -> Network:
        with _lent(self.model):
            return super().prepare()

    def run(self, batch: Sequence[Group], hooks: Hooks) -> None:
        with _lent(self.model):
            super().run(batch, hooks)


@contextmanager
def _lent(model: Any) -> Iterator[None]:
    """Inside, the modules have attributes of our own, and nothing of them is compiled."""
    with _LOCK, torch.compiler.set_stance("force_eager"), ExitStack() as restore:
        for module in model.modules():
            restore.callback(object.__setattr__, module, "__dict__", vars(module))
            module.__dict__ = {name: own_table(value) for name, value in vars(module).items()}
        model.eval()
        yield


def _converted(model: Any, device: torch.device) -> Any:
    if any(isinstance(module.forward, FunctionType) for module in model.modules()):
        problem = "this model cannot be copied, as a module's forward was replaced"
        raise SyntaxlensError(f"{problem}; give it in float32, without a precision or a device")
    return copy_of(model, share_weights=False).to(device, torch.float32)


def _sketch(model: Any) -> bytes:
    """Changes with the weights, at a small part of the cost of hashing them all."""
    digest = hashlib.sha256()
    for weights in (*model.parameters(), *model.buffers()):  # a pruning mask is a buffer
        rows = torch.atleast_2d(weights.detach()).flatten(1).float()
        sums = rows @ torch.linspace(1, 2, rows.shape[1], device=rows.device)
        digest.update(sums.float().cpu().numpy().data)
    return digest.digest()
