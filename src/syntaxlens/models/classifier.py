"""Sequence classifiers: loading one, turning labelled texts into batches, and predicting."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModelForSequenceClassification

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.hub import choose_device, fetch, load_tokenizer
from syntaxlens.models.loading import cached_commit
from syntaxlens.models.network import first_position

Inputs = dict[str, list[int]]

# Pieces in a batch. A processor gains nothing from more, and small batches hold little padding.
CPU_BATCH, GPU_BATCH = 768, 16_384


@dataclass(frozen=True)
class Classifier:
    name: str
    revision: str
    network: Any
    tokenizer: Any
    device: torch.device

    @property
    def shape(self) -> tuple[int, int]:
        config = self.network.config
        return config.num_hidden_layers, config.num_attention_heads

    @property
    def labels(self) -> tuple[str, ...]:
        names = self.network.config.id2label
        return tuple(str(names[index]) for index in range(len(names)))


@dataclass(frozen=True)
class Batch:
    """Padded inputs on the model's device, and the examples that they stand for."""

    indices: list[int]
    inputs: dict[str, torch.Tensor]


def new_classifier(name: str, classes: Sequence[str], seed: int, device: str | None) -> Classifier:
    """A pretrained model with an output for each class, or one output for a number."""
    names = dict(enumerate(classes or ["score"]))
    torch.manual_seed(seed)
    return _load(
        name,
        device,
        id2label=names,
        label2id={label: index for index, label in names.items()},
        problem_type="single_label_classification" if classes else "regression",
        ignore_mismatched_sizes=True,
    )[0]


def trained_classifier(name: str, device: str | None) -> Classifier:
    classifier, missing = _load(name, device)
    if missing:
        raise SyntaxlensError(
            f"its classifier was never trained (it lacks {missing[0]}); "
            "run finetune first, or name a fine-tuned checkpoint",
            name,
        )
    # A classifier that was added and saved without training still has its initial bias.
    bias = output_layer(classifier.network)[1].bias
    if bias is not None and not bias.any():
        raise SyntaxlensError(
            "its classifier was never trained (its bias is still zero); run finetune first", name
        )
    return classifier


def output_layer(network: Any) -> tuple[str, torch.nn.Linear]:
    """The linear layer that gives the logits, with its name."""
    return [
        (name, module)
        for name, module in network.named_modules()
        if isinstance(module, torch.nn.Linear) and module.out_features == network.config.num_labels
    ][-1]


def revision_of(name: str) -> str:
    """The hub's commit, or a hash of a folder's configuration and weights."""
    fetch(name, AutoConfig.from_pretrained)
    if commit := cached_commit(name):
        return commit[:12]
    folder, digest = Path(name).expanduser(), hashlib.sha256()
    for path in (folder / "config.json", *sorted(folder.glob("*.safetensors"))):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:12]


@cache
def size_of(name: str) -> tuple[int, int]:
    """The weights that a piece passes through, and the heads of a layer, without loading any."""
    config = fetch(name, AutoConfig.from_pretrained)
    # Four square projections, and two of four times that size (Vaswani et al. 2017).
    return 12 * config.hidden_size**2 * config.num_hidden_layers, config.num_attention_heads


def _load(name: str, device: str | None, **config: object) -> tuple[Classifier, list[str]]:
    """The classifier, and the names of the weights that the checkpoint did not have."""
    place = choose_device(device)
    network, report = fetch(
        name,
        AutoModelForSequenceClassification.from_pretrained,
        dtype=torch.float32,
        use_safetensors=True,
        output_loading_info=True,
        **config,
    )
    missing = sorted(report["missing_keys"])
    for key in missing:
        if key.startswith(f"{network.base_model_prefix}.") and "pooler" not in key:
            raise SyntaxlensError(f"the checkpoint lacks {key}; save the whole model again", name)
    tokenizer = load_tokenizer(name)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if getattr(network.config, "pad_token_id", None) is None:
        network.config.pad_token_id = tokenizer.pad_token_id
    return Classifier(name, revision_of(name), network.to(place).eval(), tokenizer, place), missing


def encode(
    classifier: Classifier, texts: Sequence[tuple[str, ...]], max_length: int
) -> tuple[list[Inputs], int]:
    """The pieces of each text or pair, and how many were cut to `max_length`."""

    def pieces(chosen: Sequence[tuple[str, ...]], **cut: object) -> list[Inputs]:
        columns = classifier.tokenizer(
            *map(list, zip(*chosen, strict=True)),
            split_special_tokens=True,
            verbose=False,
            **cut,
        )
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    positions = getattr(classifier.network.config, "max_position_embeddings", None) or -1
    room = positions - first_position(classifier.network)
    if 0 < room < max_length:
        raise SyntaxlensError(f"{classifier.name} reads at most {room} pieces; lower --max-length")
    encoded, cut = [], 0
    for start in range(0, len(texts), 10_000):  # the tokenizer's own results are large
        chosen = texts[start : start + 10_000]
        for text, item in zip(chosen, pieces(chosen), strict=True):
            fits = len(item["input_ids"]) <= max_length
            encoded.append(
                item if fits else pieces([text], truncation=True, max_length=max_length)[0]
            )
            cut += not fits
    return encoded, cut


def padded(classifier: Classifier, items: Sequence[Inputs]) -> dict[str, torch.Tensor]:
    return dict(classifier.tokenizer.pad(list(items), return_tensors="pt"))


def batches_of(classifier: Classifier, encoded: Sequence[Inputs]) -> list[Batch]:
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


def logits_of(classifier: Classifier, batches: Sequence[Batch]) -> NDArray[np.float32]:
    """[examples, outputs], in the examples' own order."""
    with torch.inference_mode():
        logits = torch.cat([classifier.network(**batch.inputs).logits for batch in batches])
    order = np.argsort([index for batch in batches for index in batch.indices])
    found: NDArray[np.float32] = logits.float().cpu().numpy()[order]
    if not np.isfinite(found).all():
        raise SyntaxlensError(
            "the model's outputs are not finite; train it again with a lower --learning-rate"
        )
    return found


def answers(logits: NDArray[np.float32]) -> NDArray[Any]:
    """The one output, or the index of the largest."""
    return logits[:, 0] if logits.shape[1] == 1 else np.asarray(logits.argmax(axis=1))
