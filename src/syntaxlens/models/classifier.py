"""A network as a sequence classifier: turning labelled texts into batches, and predicting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.models.lanes import side_by_side
from syntaxlens.models.loading import load_network
from syntaxlens.models.network import Network
from syntaxlens.models.source import Edits

Inputs = dict[str, list[int]]

# Pieces in a batch. A processor gains nothing from more, and small batches hold little padding.
CPU_BATCH, GPU_BATCH = 768, 16_384


@dataclass(frozen=True)
class Batch:
    """Padded inputs on the model's device, and the examples that they stand for."""

    indices: list[int]
    inputs: dict[str, torch.Tensor]


def new_classifier(name: str, classes: Sequence[str], seed: int, device: str | None) -> Network:
    """A pretrained model with an output for each class, or one output for a number."""
    names = dict(enumerate(classes or ["score"]))
    torch.manual_seed(seed)
    labels = {"id2label": names, "label2id": {name: at for at, name in names.items()}}
    problem = "single_label_classification" if classes else "regression"
    config = {**labels, "problem_type": problem, "ignore_mismatched_sizes": True}
    network = load_network(name, task_head="classifier", device=device, config=config)
    return _with_padding(network)


def _with_padding(network: Network) -> Network:
    tokenizer, config = network.tokenizer, network.model.config
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if getattr(config, "pad_token_id", None) is None:
        config.pad_token_id = tokenizer.pad_token_id
    return network


def output_names(classifier: Network) -> tuple[str, ...]:
    names = classifier.model.config.id2label
    return tuple(str(names[index]) for index in range(len(names)))


def trained_classifier(name: str, device: str | None) -> Network:
    classifier = load_network(name, task_head="classifier", device=device)
    if classifier.untrained:
        problem = f"its classifier was never trained (it lacks {classifier.untrained[0]})"
        advice = "run finetune first, or name a fine-tuned checkpoint"
        raise SyntaxlensError(f"{problem}; {advice}", name)
    # A classifier that was added and saved without training still has its initial bias.
    bias = output_layer(classifier.model)[1].bias
    if bias is not None and not bias.any():
        problem = "its classifier was never trained (its bias is still zero)"
        raise SyntaxlensError(f"{problem}; run finetune first", name)
    classifier.prepare().identity()  # before padding changes its configuration
    return _with_padding(classifier)


def output_layer(network: Any) -> tuple[str, torch.nn.Linear]:
    """The linear layer that gives the logits, with its name."""
    modules, outputs = network.named_modules(), network.config.num_labels
    linear = [(name, layer) for name, layer in modules if isinstance(layer, torch.nn.Linear)]
    return [(name, layer) for name, layer in linear if layer.out_features == outputs][-1]


def encode(
    classifier: Network, texts: Sequence[tuple[str, ...]], max_length: int, part: str = "dev"
) -> tuple[list[Inputs], int]:
    """The pieces of each text or pair, and how many were cut. part: `training` or `dev`."""

    def pieces(chosen: Sequence[tuple[str, ...]], **cut: object) -> list[Inputs]:
        sides = map(list, zip(*chosen, strict=True))
        columns = classifier.tokenizer(*sides, split_special_tokens=True, verbose=False, **cut)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    room = classifier.room
    if room and room < max_length:
        raise SyntaxlensError(f"{classifier.name} reads at most {room} pieces; lower --max-length")
    encoded, cut = [], 0
    for start in range(0, len(texts), 10_000):  # the tokenizer's own results are large
        chosen = texts[start : start + 10_000]
        for text, item in zip(chosen, pieces(chosen), strict=True):
            if len(item["input_ids"]) > max_length:
                (item,) = pieces([text], truncation=True, max_length=max_length)
                cut += 1
            encoded.append(item)
    if cut:
        advice = "--max-length sets that, or max_length in a study's file"
        warn(f"{cut} of {len(texts)} {part} examples were cut to {max_length} pieces; {advice}")
    return encoded, cut


def padded(classifier: Network, items: Sequence[Inputs]) -> dict[str, torch.Tensor]:
    return dict(classifier.tokenizer.pad(list(items), return_tensors="pt"))


def batches_of(classifier: Network, encoded: Sequence[Inputs]) -> list[Batch]:
    """Batches of like length, made once for any number of passes."""
    budget = CPU_BATCH if classifier.device.type == "cpu" else GPU_BATCH
    lengths = [len(item["input_ids"]) for item in encoded]
    groups: list[list[int]] = []
    for index in sorted(range(len(encoded)), key=lambda index: -lengths[index]):
        if not groups or (len(groups[-1]) + 1) * lengths[groups[-1][0]] > budget:
            groups.append([])
        groups[-1].append(index)
    batches = []
    for group in groups:
        inputs = padded(classifier, [encoded[index] for index in group])
        batches.append(Batch(group, {k: v.to(classifier.device) for k, v in inputs.items()}))
    return batches


def logits_of(
    classifier: Network,
    batches: Sequence[Batch],
    masked: NDArray[np.bool_] | None = None,
    means: NDArray[np.float32] | None = None,
) -> NDArray[np.float32]:
    """[examples, outputs], in the examples' own order. masked, means: as in `Edits`."""
    editing = None if masked is None else classifier.editing(Edits(masked, means))

    def predict(batch: Batch) -> torch.Tensor:
        return classifier.logits(batch.inputs, editing)

    with side_by_side(predict, batches, classifier.parallel) as predicted:
        return _in_order(torch.cat(list(predicted)), batches)


def _in_order(logits: torch.Tensor, batches: Sequence[Batch]) -> NDArray[np.float32]:
    order = np.argsort([index for batch in batches for index in batch.indices])
    found: NDArray[np.float32] = logits.float().cpu().numpy()[order]
    if not np.isfinite(found).all():
        advice = "train it again with a lower --learning-rate"
        raise SyntaxlensError(f"the model's outputs are not finite; {advice}")
    return found


def _losses(logits: torch.Tensor, targets: NDArray[Any]) -> torch.Tensor:
    """Each example's, as in training: the cross-entropy, or for a number the squared error."""
    gold = torch.as_tensor(targets, device=logits.device)
    if logits.shape[1] == 1:
        return (logits[:, 0] - gold.to(logits)) ** 2
    return torch.nn.functional.cross_entropy(logits, gold, reduction="none")


def losses_of(logits: NDArray[np.float32], targets: NDArray[Any]) -> NDArray[np.float64]:
    return _losses(torch.tensor(logits).double(), targets).numpy()


def head_means(classifier: Network, batches: Sequence[Batch]) -> NDArray[np.float32]:
    """As `Edits` takes them: over all pieces but the padding."""
    plain = classifier.editing(Edits())

    def add_up(batch: Batch) -> torch.Tensor:
        real, sums = batch.inputs["attention_mask"].float(), []

        def listen(_layer: int, outputs: torch.Tensor) -> None:
            sums.append(torch.einsum("ehps,ep->hs", outputs, real.to(outputs.device)).cpu())

        classifier.logits(batch.inputs, replace(plain, listener=listen))
        return torch.stack(sums).double()

    with side_by_side(add_up, batches, classifier.parallel) as sums:
        total = sum(sums, torch.zeros(()))
    pieces = sum(int(batch.inputs["attention_mask"].sum()) for batch in batches)
    return (total / pieces).float().numpy()


def effects_of(
    classifier: Network,
    batches: Sequence[Batch],
    targets: NDArray[Any],
    groups: Sequence[int],
    means: NDArray[np.float32] | None,
    advance: Callable[[int], None],
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """The logits, and [groups, layers, heads]: the gradient's estimate of how masking a head alone
    changes the sum of a group's losses."""
    plain = classifier.editing(Edits(means=means))
    shape = len(classifier.attention_layers), max(groups) + 1, classifier.heads

    def differentiate(batch: Batch) -> tuple[torch.Tensor, NDArray[np.float32]]:
        with torch.enable_grad():
            gates = torch.ones(shape, device=classifier.device, requires_grad=True)
            own = gates[:, [groups[index] for index in batch.indices]]
            logits = classifier.logits(batch.inputs, replace(plain, gates=own))
            (gradient,) = torch.autograd.grad(_losses(logits, targets[batch.indices]).sum(), gates)
        return logits.detach(), gradient.cpu().numpy().swapaxes(0, 1)

    found, effects = [], np.zeros((shape[1], classifier.layers, classifier.heads))
    with side_by_side(differentiate, batches, classifier.parallel) as results:
        for logits, gradient in results:
            found.append(logits)
            effects[:, list(classifier.attention_layers)] -= gradient
            advance(1)
    return _in_order(torch.cat(found), batches), effects


def answers(logits: NDArray[np.float32]) -> NDArray[Any]:
    """The one output, or the index of the largest."""
    return logits[:, 0] if logits.shape[1] == 1 else np.asarray(logits.argmax(axis=1))
