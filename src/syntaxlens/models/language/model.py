"""Scoring sentences on the fastest path that gives the library's own log-probabilities."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.models import hooks, hub
from syntaxlens.models.autocast import without_autocast
from syntaxlens.models.copies import copy_of, owners_code
from syntaxlens.models.edits import Editing
from syntaxlens.models.lanes import side_by_side
from syntaxlens.models.language import spelling
from syntaxlens.models.language.output import BlockedOutput, from_logits
from syntaxlens.models.language.packing import Batch, Layout, batches_of
from syntaxlens.models.language.spelling import Prompt, Spelled, TextTokenizer
from syntaxlens.models.loading import language_head, load_network
from syntaxlens.models.network import Network, text_stack
from syntaxlens.models.precision import fuse_activations, speed_up
from syntaxlens.models.source import Edits, Source

Floats = NDArray[np.float64]
Found = TypeVar("Found")
Advance = Callable[[int], None]

# Pieces in a batch, and the most logits that one may have.
_CPU_BUDGET, _GPU_BUDGET = (768, 1 << 26), (16_384, 1 << 28)
# In nats for a piece. Without shortcuts only the kernels differ, which some models magnify.
_TOLERANCE, _ROUNDING = 1e-3, 2e-2
# They begin alike and differ in length, so that a path is tried with sharing and with padding.
_PROBES = "the old man saw a dog", "the old men ran"


@dataclass(frozen=True)
class Shortcuts:
    """Each is taken only where it changes no score.

    packed: one row without padding, in which a causal model's sentences share their beginnings.
    selective: the output layer runs only where a piece is scored.
    blocked: it runs as a `BlockedOutput`, for a model that leaves its logits as they come.
    reuses: an edited pass starts at the first layer that is edited.
    """

    packed: bool = False
    selective: bool = False
    blocked: bool = False
    reuses: bool = False


@torch.inference_mode(False)  # a caller's would make weights that have no gradient
def language_model(model: Source | str, device: str | None) -> "LanguageModel":
    """model: a name, or what `load_model` has loaded, which is read again with its head."""
    if isinstance(model, str):
        return _loaded(model, device)
    if isinstance(model, Network) and model.precision == "fp32" and not model.random_weights:
        if model.origin:
            found = _loaded(model.origin.location, device or str(model.device))
            found.network.name = model.name
            return found
        if model.whole is not None:
            return _borrowed(model)
    problem = "sentences are scored by a trained model in fp32, with its own tokenizer"
    raise SyntaxlensError(f"{problem}; give its name, or load it without options", model.name)


def _loaded(name: str, device: str | None) -> "LanguageModel":
    head = language_head(hub.config_of(name), name)
    network = load_network(name, task_head=head, device=device)
    if network.untrained:
        problem = f"it has no trained language-model head (it lacks {network.untrained[0]})"
        advice = "use a pretrained checkpoint, not a classifier or a sentence encoder"
        raise SyntaxlensError(f"{problem}; {advice}", name)
    return LanguageModel(network, head == "causal")


def _borrowed(network: Network) -> "LanguageModel":
    """A user's object, of which we run a copy."""
    whole, name = network.whole, network.name
    head = language_head(whole.config, name)
    if whole.get_output_embeddings() is None:
        advice = f"load it with AutoModelFor{head.capitalize()}LM"
        raise SyntaxlensError(f"this object has no language-model head; {advice}", name)
    if any(owners_code(module) for module in whole.modules()):
        problem = "this object has hooks of its own, which a copy may not heed"
        raise SyntaxlensError(f"{problem}; remove them, or save it and give the folder", name)
    forms = {(weights.dtype, weights.device) for weights in whole.parameters()}
    as_it_is = forms == {(torch.float32, network.device)}
    model = copy_of(whole, share_weights=as_it_is).to(network.device, torch.float32)
    own = Network(model, network.tokenizer, name, owns_weights=False)
    found = LanguageModel(own, head == "causal")
    for copy in (model, *own.idle_copies):
        speed_up(copy, unchanged=None)
    return found


class LanguageModel:
    """network: with its head, and not yet prepared.

    pll: what a masked model cannot see when it scores a piece: the rest of the `word` too, or the
        `piece` alone.
    """

    def __init__(self, network: Network, causal: bool) -> None:
        self.network, self.causal, self.pll = network, causal, "word"
        self.tokenizer = TextTokenizer(network.tokenizer, causal, network.name)
        probes = [self._shortened(item) for item in self.tokenizer.spell(_PROBES)]
        with hub.quiet(), without_autocast():
            expected = self._as_in_the_library(probes)
        fuse_activations(network.model)
        network.prepare().identity()
        if network.causal != causal:
            problem = f"its attention is {'not ' if causal else ''}causal, unlike its head"
            raise SyntaxlensError(f"{problem}; use a model such as GPT-2 or BERT", network.name)
        network.model.config.use_cache = False
        self.shortcuts = self._fastest(probes, expected)

    def _shortened(self, item: Spelled) -> Spelled:
        most = min(self.network.limit, 12)
        return Spelled(item.ids[:most], item.words[:most])

    def _as_in_the_library(self, items: Sequence[Spelled]) -> Floats:
        """One plain call of the model for each prompt."""
        found = []
        for prompt in self._prompts(items, [0] * len(items)):
            ids = torch.tensor([prompt.ids], device=self.network.device)
            try:
                scores = hooks.library_logits(self.network.model, ids)[0].log_softmax(-1)
            except Exception as error:  # whatever a model raises that needs other inputs
                problem = f"this model does not score plain text ({first_line(error)})"
                advice = "use one such as GPT-2 or BERT"
                raise SyntaxlensError(f"{problem}; {advice}", self.network.name) from error
            found += [scores[place, piece].item() for place, piece in prompt.asked]
            self.vocabulary = scores.shape[-1]
        return self._finite(np.array(found))

    def _gives(
        self,
        shortcuts: Shortcuts,
        probes: Sequence[Spelled],
        expected: Floats,
        edits: Sequence[Edits] = (Edits(),),
    ) -> bool:
        """Whether the last of the edits gives these scores."""
        self.shortcuts = shortcuts
        try:
            with hub.quiet():
                found = np.concatenate(self.log_probs(probes, edits), axis=1)[-1]
        except Exception:  # the model does not fit this path, however it says so
            return False
        tolerance = _ROUNDING if shortcuts == Shortcuts() else _TOLERANCE
        return bool(np.allclose(found, expected, rtol=0, atol=tolerance))

    def _fastest(self, probes: Sequence[Spelled], expected: Floats) -> Shortcuts:
        packs = (True, False) if self.network.route == "packed" else (False,)
        outputs = [(True, False), (False, False)]
        layer = self.network.model.get_output_embeddings()
        if type(layer) is torch.nn.Linear and layer.weight.is_cpu:
            self._blocked = BlockedOutput(layer)
            outputs.insert(0, (True, True))
        choices = (Shortcuts(packed, *output) for packed in packs for output in outputs)
        for shortcuts in choices:
            if self._gives(shortcuts, probes, expected):
                return shortcuts
        problem = "this model's scores change with the sentences beside them, or from run to run"
        raise SyntaxlensError(f"{problem}; use another model", self.network.name)

    def _try_reuse(self) -> None:
        """Not on loading, as only a job with several edits gains by it."""
        network, plain = self.network, self.shortcuts
        masked = np.zeros((network.layers, network.heads), bool)
        masked[network.attention_layers[-1], 0] = True
        probes = [self._shortened(item) for item in self.tokenizer.spell(_PROBES[1:])]
        expected = self.log_probs(probes, [Edits(masked)])[0][0]
        tried = replace(plain, reuses=True)
        if not self._gives(tried, probes, expected, [Edits(), Edits(masked)]):
            self.shortcuts = plain

    def _finite(self, scores: Floats) -> Floats:
        if not np.isfinite(scores).all():
            problem = "this model's log-probabilities are not finite; its weights are damaged"
            raise SyntaxlensError(problem, self.network.name)
        return scores

    @property
    def convention(self) -> str:
        """How a sentence is scored, as a signature says it."""
        if self.causal:
            return f"scoring:causal|start:{self.tokenizer.start}|end:none"
        return f"scoring:masked|pll:{self.pll}"

    def whole_hash(self) -> str:
        """Of a user's object, with its head."""
        digest = hashlib.sha256(self.network.identity().revision.encode())
        below = set(map(id, text_stack(self.network.model).parameters()))
        for weights in self.network.model.parameters():
            if id(weights) not in below:
                digest.update(weights.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()[:12]

    def fits(self, item: Spelled) -> bool:
        return len(item.ids) <= self.network.limit

    def _prompts(self, items: Sequence[Spelled], groups: Sequence[int]) -> Iterator[Prompt]:
        mask = self.network.tokenizer.mask_token_id
        for item, slot, group in zip(items, _slots(items), groups, strict=False):
            if self.causal:
                yield from spelling.causal_prompts(item, slot, group)
            else:
                yield from spelling.masked_prompts(item, slot, group, mask, self.pll == "word")

    @contextmanager
    def _each_batch(
        self,
        work: Callable[[Any, Layout], Found],
        items: Sequence[Spelled],
        groups: Sequence[int] | None = None,
    ) -> Iterator[Iterator[tuple[NDArray[np.int64], Found]]]:
        """Gives each batch's slots, and what `work` makes of the model and the batch."""
        network, packed = self.network, self.shortcuts.packed
        pieces, logits = _CPU_BUDGET if network.device.type == "cpu" else _GPU_BUDGET
        if self.causal or not self.shortcuts.selective:
            pieces = min(pieces, logits // self.vocabulary)
        prompts = self._prompts(items, groups or [0] * len(items))
        batches = list(batches_of(prompts, pieces, packed and self.causal, packed))

        def run(batch: Batch) -> tuple[NDArray[np.int64], Found]:
            with network.model_to_run() as model, without_autocast(), torch.inference_mode(False):
                layout = Layout(batch, network.device)
                return layout.slots, work(model, layout)

        with side_by_side(run, batches, network.parallel) as results:
            yield results

    def _pass(
        self, model: Any, layout: Layout, editing: Editing | None, first_layer: int = 0
    ) -> torch.Tensor:
        """The batch's scores. first_layer: those below it are being replayed."""
        selective, blocked = self.shortcuts.selective, self.shortcuts.blocked
        editing = editing and replace(editing, cuts=layout.cuts)
        output_layer = model.get_output_embeddings() if selective else None
        with hooks.only_at(output_layer, layout.read, skipped=blocked) as states:
            if self.shortcuts.packed:
                shared = layout.members, layout.beyond, layout.homes
                state = hooks.SharedPass(*shared, editing, first_layer)
                positions = layout.places[None] + self.network.first_position
                logits = hooks.shared_logits(model, layout.ids[None], positions, state)
            else:
                ids = layout.ids[layout.members]
                logits = hooks.library_logits(model, ids, editing, first_layer)
        if blocked:
            if not torch.allclose(logits, states[0], rtol=0, atol=0, equal_nan=True):
                raise ValueError("the model changes what its output layer gives")
            return self._blocked(states[0][0], layout.rows, layout.answers)
        logits = logits.squeeze(0) if selective else logits.flatten(0, 1)[layout.read]
        if logits.shape != (len(layout.read), self.vocabulary):
            raise ValueError("the model went round its output layer")
        return from_logits(logits, layout.rows, layout.answers)

    def log_probs(
        self,
        items: Sequence[Spelled],
        edits: Sequence[Edits] = (Edits(),),
        advance: Advance | None = None,
    ) -> list[Floats]:
        """For each sentence [edits, scored pieces], in nats.

        If the first of the edits is empty, the others reuse its layers.
        advance: called with the number of scores that have just been found.
        """
        network = self.network
        firsts = [_first_edited(network.of_attention_layers(edit)) for edit in edits]
        editings = [
            None if first is None else network.editing(edit)
            for edit, first in zip(edits, firsts, strict=True)
        ]
        reusable = firsts[0] is None and any(firsts) and len(network.blocks) == network.layers
        if reusable and not self.shortcuts.reuses:
            self._try_reuse()
        names = network.blocks if reusable and self.shortcuts.reuses else ()

        def work(model: Any, layout: Layout) -> Floats:
            blocks = [text_stack(model).get_submodule(name) for name in names]
            outputs: list[object] = []
            with hooks.noting_outputs(blocks, outputs):
                scores = [self._pass(model, layout, editings[0])]
            for editing, first in zip(editings[1:], firsts[1:], strict=True):
                below = blocks[: first or 0]
                with hooks.replaying(below, outputs):
                    scores.append(self._pass(model, layout, editing, len(below)))
            return torch.stack(scores).cpu().double().numpy()

        # Each is scored once, so that two that the tokenizer spells alike tie exactly.
        distinct = list(dict.fromkeys(items))
        slots = _slots(distinct)
        found = np.empty((len(edits), slots[-1]))
        with self._each_batch(work, distinct) as results:
            for places, scores in results:
                found[:, places] = self._finite(scores)
                if advance:
                    advance(scores.size)
        spans = dict(zip(distinct, pairwise(slots), strict=True))
        return [found[:, slice(*spans[item])] for item in items]

    def head_sums(self, items: Sequence[Spelled], advance: Advance) -> tuple[Floats, int]:
        """The heads' outputs [layers that attend, heads, size], summed over so many pieces."""
        plain = self.network.editing(Edits())

        def work(model: Any, layout: Layout) -> tuple[torch.Tensor, int]:
            sums = []

            def listen(_layer: int, outputs: torch.Tensor) -> None:
                by_piece = outputs.transpose(1, 2).flatten(0, 1).cpu().double()
                sums.append(torch.tensordot(layout.uses.cpu().double(), by_piece, 1))

            self._pass(model, layout, replace(plain, listener=listen))
            return torch.stack(sums), int(layout.uses.sum())

        total, count = torch.zeros(()), 0
        with self._each_batch(work, items) as results:
            for places, (sums, pieces) in results:
                total, count = total + sums, count + pieces
                advance(len(places))
        return total.numpy(), count

    @torch.inference_mode(False)
    def effects(
        self,
        items: Sequence[Spelled],
        weights: Sequence[float],
        groups: Sequence[int],
        means: NDArray[np.float32] | None,
        advance: Advance,
    ) -> tuple[Floats, Floats]:
        """Each sentence's log-probability, and the heads' effects [groups, layers, heads].

        An effect is how masking the head alone would change the group's weighted sum of
        log-probabilities, as the gradient at its gate estimates it (Michel et al. 2019).
        """
        network, slots = self.network, _slots(items)
        plain = network.editing(Edits(means=means))
        by_slot = np.repeat(weights, np.diff(slots))
        shape = len(network.attention_layers), max(groups) + 1, network.heads

        def work(model: Any, layout: Layout) -> list[Floats]:
            rows = layout.groups if self.shortcuts.packed else layout.groups[layout.members[:, 0]]
            with torch.enable_grad():
                gates = torch.ones(shape, device=network.device, requires_grad=True)
                scores = self._pass(model, layout, replace(plain, gates=gates[:, rows]))
                total = scores @ torch.tensor(by_slot[layout.slots]).to(scores)
                (gradient,) = torch.autograd.grad(total, gates)
            return [self._finite(x.detach().cpu().double().numpy()) for x in (scores, gradient)]

        found, effects = np.empty(slots[-1]), np.zeros((shape[1], network.layers, network.heads))
        with self._each_batch(work, items, groups) as results:
            for places, (scores, gradient) in results:
                found[places] = scores
                effects[:, list(network.attention_layers)] -= gradient.swapaxes(0, 1)
                advance(len(places))
        sums = dict(zip(items, np.add.reduceat(found, slots[:-1]), strict=True))  # ties stay ties
        return np.array([sums[item] for item in items]), effects


def _slots(items: Sequence[Spelled]) -> list[int]:
    """Where each sentence's scores start among all, and where the last one's end."""
    return list(accumulate((len(item.scored) for item in items), initial=0))


def _first_edited(edits: Edits) -> int | None:
    masked = () if edits.masked is None else np.flatnonzero(edits.masked.any(1)).tolist()
    return min((*masked, *edits.cut_layers), default=None)
