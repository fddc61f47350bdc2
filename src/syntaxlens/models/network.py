"""A transformers model with its tokenizer: the one thing that is read, masked and trained."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch

from syntaxlens.errors import SyntaxlensError, first_line, warn
from syntaxlens.models.anatomy import first_position, measure
from syntaxlens.models.autocast import without_autocast
from syntaxlens.models.copies import copy_of
from syntaxlens.models.edits import Editing, edited
from syntaxlens.models.half import as_fp32
from syntaxlens.models.hooks import library_attention, read_attention
from syntaxlens.models.hub import quiet
from syntaxlens.models.pieces import WordTokenizer
from syntaxlens.models.precision import CALIBRATION, lower_precision, speed_up
from syntaxlens.models.source import (
    MAX_PIECES,
    Edits,
    Framing,
    Group,
    Hooks,
    Listener,
    Pieces,
    Source,
)
from syntaxlens.models.wrappers import adapter_settings, unwrapped
from syntaxlens.trees import Identity, Sentence

# Raised by a module that uses a linear layer's weights without calling it, once those are gone.
_WITHOUT_WEIGHTS = RuntimeError, IndexError, AttributeError, ValueError


def text_stack(model: Any) -> Any:
    """The part that reads the text: no task head, and of a translation model the encoder."""
    base = model.base_model
    translates = hasattr(base, "encoder") and hasattr(base, "decoder")
    stack = unwrapped(base.encoder) if translates else base
    return stack if hasattr(stack, "config") else _BareEncoder(stack, base.config)


class _BareEncoder(torch.nn.Module):
    """Makes a model of an encoder that is a plain module, as FSMT's is."""

    def __init__(self, encoder: torch.nn.Module, config: Any) -> None:
        super().__init__()
        self.encoder, self.config = encoder, config

    @property
    def base_model(self) -> "_BareEncoder":
        return self

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, **inputs: object) -> Any:
        return self.encoder(**inputs)


@dataclass(eq=False)
class Network(Source):
    """model: ours alone, and in evaluation mode; with any task head that it was loaded with.

    revision: given if it is known beforehand, and else found by `identity`.
    untrained: the weights of the task head that the checkpoint did not have.
    owns_weights: else they are shared with a user's object, and must stay as they are.
    whole: that object, with any head that it has.
    """

    model: Any = field(repr=False)
    tokenizer: Any = field(repr=False)
    name: str
    precision: str = "fp32"
    random_weights: bool = False
    revision: str | None = None
    untrained: tuple[str, ...] = ()
    owns_weights: bool = True
    whole: Any = field(default=None, repr=False)
    idle_copies: list[Any] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        self.device, self._lock = self.model.device, threading.Lock()
        self.parallel = self.device.type == "cpu"
        config = self.model.config
        rows = getattr(config, "src_vocab_size", None) or getattr(config, "vocab_size", None)
        if rows is not None and len(self.tokenizer) - len(self.tokenizer.get_added_vocab()) > rows:
            problem = f"the tokenizer has {len(self.tokenizer)} pieces and the model {rows}"
            raise SyntaxlensError(f"{problem}; use the model's own tokenizer", self.name)
        self.first_position = first_position(self.model)
        positions = getattr(config, "max_position_embeddings", None) or -1
        self.room = positions - self.first_position if positions > 0 else None
        self.limit = min(self.room or MAX_PIECES, MAX_PIECES)

    def prepare(self) -> "Network":
        """Make it ready to be read, which training alone does not need."""
        stack = text_stack(self.model)
        with quiet(), without_autocast():
            if self.owns_weights:  # hashed now, before they are converted
                self.revision = self.revision or content_hash(self.model, self.tokenizer)
            with as_fp32(stack):
                anatomy = measure(stack, self.tokenizer, self.name)
            self.layers, self.heads, self.route = anatomy.layers, anatomy.heads, anatomy.route
            self.attention_layers = anatomy.attention_layers
            self.blocks, self.width = anatomy.blocks, anatomy.width
            self.causal = anatomy.causal
            output = (self.layers,) if anatomy.ends_in_a_state else ()
            self.state_layers = (*self.attention_layers, *output) if self.width else ()
            self._words = WordTokenizer(self.tokenizer, anatomy.causal)
            self.languages, self.keeps_spacing = self._words.languages, self.tokenizer.is_fast
            if self.owns_weights:
                self._convert(stack)
        return self

    def _convert(self, stack: Any) -> None:
        ids = self.tokenizer(CALIBRATION)["input_ids"][: self.limit]
        text = torch.tensor([ids], device=self.device)

        def sample() -> torch.Tensor:
            with self._mixed_precision():
                return torch.stack([layer.cpu() for layer in library_attention(stack, text[:, :8])])

        if self.precision == "fp32":
            speed_up(stack, partial(_still_gives, sample, sample()))
            return
        lower_precision(stack, self.precision, lambda: library_attention(stack, text))
        try:
            sample()
        except _WITHOUT_WEIGHTS as error:
            problem = f"this model cannot run in {self.precision} ({first_line(error)})"
            raise SyntaxlensError(f"{problem}; use fp32", self.name) from error

    def _mixed_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == "bf16")

    @contextmanager
    def model_to_run(self) -> Iterator[Any]:
        """Modules keep some state during a pass, so each thread gets a copy with our weights."""
        if not self.parallel:
            with self._lock:
                yield self.model
            return
        with self._lock:
            model = self.idle_copies.pop() if self.idle_copies else copy_of(self.model, True)
        yield model
        self.idle_copies.append(model)

    def identity(self) -> Identity:
        self.revision = self.revision or content_hash(self.model, self.tokenizer)
        shape = self.layers, self.heads
        return Identity(self.name, self.revision, *shape, self.precision, self.random_weights)

    def check_recipe(self, fitted_to: Identity, punctuation: str) -> None:
        if mismatch := self.identity().no_control_of(fitted_to):
            warn(mismatch)
        elif self.identity().revision != fitted_to.revision:
            warn(
                f"the recipe was fitted on other weights ({fitted_to.name}@{fitted_to.revision}) "
                f"than these ({self.name}@{self.revision}), whose heads may do other things"
            )

    def check_language(self, framing: Framing) -> None:
        super().check_language(framing)
        if self.languages and framing.source_language is None:
            with self._lock:
                assumed = self.tokenizer.src_lang if framing.special_tokens else None
            told = f"told that the text is {assumed}" if assumed else "not told the text's language"
            warn(f"{self.name} is {told}; give the text's code as --source-language")

    def encode(self, sentences: Sequence[Sentence], framing: Framing) -> list[Pieces]:
        with self._lock:
            return self._words.encode(sentences, framing)

    def piece_namer(self) -> Callable[[Sequence[int]], list[str]]:
        return self._words.names

    def run(self, batch: Sequence[Group], hooks: Hooks) -> None:
        groups = [torch.tensor([item.ids for item in group]) for group in batch]

        numbers = self.state_layers if hooks.states else self.attention_layers

        def tell(listener: Listener, index: int, group: int, values: torch.Tensor) -> None:
            listener(numbers[index], group, values.to(self.device))

        depth = sum(layer < hooks.depth for layer in numbers)
        edits = self.of_attention_layers(hooks.edits)
        states = partial(tell, hooks.states) if hooks.states else None
        own = Hooks(depth, partial(tell, hooks.attention), edits, states)
        with self.model_to_run() as model, self._mixed_precision():
            stack = text_stack(model)
            read_attention(stack, self.route, self.first_position, groups, own, self.blocks)

    def of_attention_layers(self, edits: Edits) -> Edits:
        """The same edits, with the layers counted among those that attend."""
        numbers = self.attention_layers
        cut = tuple(index for index, layer in enumerate(numbers) if layer in edits.cut_layers)
        if edits.masked is None:
            return replace(edits, cut_layers=cut)
        for layer, heads in enumerate(edits.masked):
            if heads.any():
                self.check_attends([layer])
        return Edits(edits.masked[list(numbers)], edits.means, cut)

    def editing(self, edits: Edits) -> Editing:
        shape = len(self.attention_layers), self.heads
        return Editing.of(self.of_attention_layers(edits), shape, self.device)

    def logits(self, inputs: Mapping[str, torch.Tensor], editing: Editing | None) -> torch.Tensor:
        """A pass through the whole model and its task head."""
        gradient = editing is not None and editing.gates.requires_grad
        with (
            self.model_to_run() as model,
            torch.inference_mode(not gradient),
            torch.set_grad_enabled(gradient),
            without_autocast(),
            edited(editing),
        ):
            logits: torch.Tensor = model(**inputs).logits
        return logits


def _still_gives(sample: Callable[[], torch.Tensor], before: torch.Tensor) -> bool:
    try:
        return torch.allclose(sample(), before, atol=1e-3)
    except _WITHOUT_WEIGHTS:
        return False


def content_hash(model: Any, tokenizer: Any) -> str:
    """The revision of a model without a commit: a hash of all that decides its attention."""
    stack = text_stack(model)
    config = stack.config.to_dict()
    for changing in ("_name_or_path", "transformers_version"):
        config.pop(changing, None)
    described = [config, tokenizer.get_vocab(), tokenizer.tokenize("Čau, The END")]
    described += adapter_settings(stack)
    digest = hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode())
    for name, weights in stack.named_parameters():
        if not name.startswith("pooler."):  # unused, and random where a checkpoint lacks it
            for part in weights.detach().flatten().split(1 << 22):
                digest.update(part.float().cpu().numpy().data)
    return digest.hexdigest()[:12]
