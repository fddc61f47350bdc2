"""A network with its tokenizer, ready to be read."""

import hashlib
import inspect
import json
import threading
from collections.abc import Sequence
from typing import Any

import torch

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.models.attention import Route, library_attention, read_attention
from syntaxlens.models.pieces import WordTokenizer
from syntaxlens.models.precision import CALIBRATION, lower_precision
from syntaxlens.models.source import Framing, Group, Listener, Pieces
from syntaxlens.trees import Identity, Sentence

# Memory grows with the square of a sentence's pieces, and no real sentence has more.
MAX_PIECES = 1024

_PROBE = "the old man saw a small dog in the park and it ran home to eat with them"


class Network:
    """A transformers encoder or decoder as a `Source` of attention.

    Its shape, whether it is causal, and the fastest route that gives the library's own
    attention are all found by running it, so no family needs to be known by name.

    origin: the name by which another process can load the same model, if there is one.
    cpu_only: whether the CPU was asked for, so that other processes should use theirs.
    """

    view = "heads"

    def __init__(
        self,
        module: Any,
        tokenizer: Any,
        name: str,
        *,
        commit: str | None = None,
        precision: str = "fp32",
        random_weights: bool = False,
        origin: str | None = None,
        cpu_only: bool = False,
    ) -> None:
        self.module, self.name, self.origin = module, name, origin
        self.precision, self.random_weights, self.cpu_only = precision, random_weights, cpu_only
        self.device: torch.device = next(module.parameters()).device
        self._tokenizer, self._commit = tokenizer, commit
        self._lock = threading.Lock()

        positions = getattr(module.config, "max_position_embeddings", None) or -1
        self._first_position = first_position(module)
        room = positions - self._first_position if positions > 0 else MAX_PIECES
        self.limit: int = min(room, MAX_PIECES)

        ids = (tokenizer(_PROBE, add_special_tokens=False)["input_ids"] * 12)[:12]
        probe = torch.tensor(ids).view(2, 6)
        expected = self._expected(probe)
        self.layers, _, self.heads = expected.shape[:3]
        self.route = self._fastest_route(probe, expected)
        self.speller = WordTokenizer(tokenizer, causal=not expected.triu(1).any())
        if precision != "fp32":
            self._commit = self._revision()  # while the weights are still there to be hashed
            text = torch.tensor([tokenizer(CALIBRATION)["input_ids"][: self.limit]])
            lower_precision(
                module, precision, lambda: library_attention(module, text.to(self.device))
            )

    def _expected(self, probe: torch.Tensor) -> torch.Tensor:
        refusal = f"{self.name} gives no self-attention over text"
        advice = "use a text model such as BERT, T5 or GPT-2"
        try:
            layers = library_attention(self.module, probe.to(self.device))
        except Exception as error:  # whatever a network for other input raises
            raise SyntaxlensError(f"{refusal} ({first_line(error)}); {advice}") from error
        shapes = {tuple(getattr(layer, "shape", ())) for layer in layers}
        if len(shapes) != 1 or shapes.pop()[2:] != (probe.shape[1],) * 2:
            raise SyntaxlensError(f"{refusal} of the same shape in every layer; {advice}")
        if not all(layer.isfinite().all() for layer in layers):
            raise SyntaxlensError(f"{self.name} gives NaN as attention; its weights are damaged")
        return torch.stack(layers)

    def _fastest_route(self, probe: torch.Tensor, expected: torch.Tensor) -> Route:
        takes_positions = "position_ids" in inspect.signature(self.module.forward).parameters
        routes: list[Route] = ["packed", "bucketed"] if takes_positions else ["bucketed"]
        seen: list[torch.Tensor] = []
        for route in routes:
            seen.clear()
            try:
                read_attention(
                    self.module,
                    route,
                    self._first_position,
                    [probe],
                    self.layers,
                    lambda _layer, _group, weights: seen.append(weights),
                )
                found = torch.stack(seen)
            except Exception:  # the network does not fit this route, however it says so
                continue
            if found.shape == expected.shape and torch.allclose(found, expected, atol=1e-4):
                return route
        return "general"

    def _revision(self) -> str:
        if self._commit:
            return self._commit
        config = self.module.config.to_dict()
        for changing in ("_name_or_path", "transformers_version"):
            config.pop(changing, None)
        described = [config, self._tokenizer.get_vocab(), self._tokenizer.tokenize("Čau, The END")]
        digest = hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode())
        for name, weights in self.module.named_parameters():
            if not name.startswith("pooler."):  # unused, and random where a checkpoint lacks it
                digest.update(weights.detach().cpu().contiguous().numpy().data)
        if self.origin:  # the owner of a model object, though, may go on training it
            self._commit = digest.hexdigest()[:12]
        return digest.hexdigest()[:12]

    def identity(self) -> Identity:
        shape = self.layers, self.heads
        return Identity(self.name, self._revision(), *shape, self.precision, self.random_weights)

    def encode(self, sentences: Sequence[Sentence], framing: Framing) -> list[Pieces]:
        with self._lock:
            return self.speller.encode(sentences, framing)

    def run(self, batch: Sequence[Group], depth: int, listener: Listener) -> None:
        groups = [torch.tensor([item.ids for item in group]) for group in batch]
        mixed = torch.autocast(self.device.type, torch.bfloat16, self.precision == "bf16")
        with self._lock, mixed:
            read_attention(self.module, self.route, self._first_position, groups, depth, listener)


def first_position(module: torch.nn.Module) -> int:
    """RoBERTa and its kin count positions from one past their padding index."""
    for name, part in module.named_modules():
        padding = getattr(part, "padding_idx", None)
        if name.endswith("position_embeddings") and padding is not None:
            return int(padding) + 1
    return 0
