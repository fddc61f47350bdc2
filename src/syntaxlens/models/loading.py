"""The one loader: from a hub name or a folder to a `Network`, and to what identifies it."""

import copy
import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
import transformers

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.models import hub
from syntaxlens.models.languages import language_pieces
from syntaxlens.models.network import Network, content_hash, text_stack
from syntaxlens.models.precision import check_precision
from syntaxlens.models.source import Origin
from syntaxlens.models.tokenizer import load_tokenizer
from syntaxlens.models.weights import read_weights, room_on, weight_files

# By the task head that a model is loaded with.
_CLASSES = {
    None: "AutoModel",
    "classifier": "AutoModelForSequenceClassification",
    "causal": "AutoModelForCausalLM",
    "masked": "AutoModelForMaskedLM",
}
_CPU = torch.device("cpu")


def load_network(
    name: str,
    tokenizer: Any = None,
    *,
    task_head: str | None = None,
    device: str | None = None,
    precision: str = "fp32",
    random_weights: bool = False,
    config: Mapping[str, object] | None = None,
) -> Network:
    """tokenizer: in place of the model's own. config: changes to its configuration."""
    place = device_for(device, precision)
    half = precision != "fp32"
    # New weights are drawn on the CPU, so that a seed means one model, and a decoder is left there.
    first = _CPU if random_weights or task_head or _has_decoder(name) else place
    model, untrained = _load_weights(name, task_head, first, half=half, **config or {})
    model = with_random_weights(model) if random_weights else model
    model = (model if task_head else text_stack(model)).eval()
    if first != place:
        with room_on(place, name, halvable=not (half or random_weights or task_head)):
            model.to(place)
    folder, commit = hub.as_path(name), hub.commit_of(name)
    if not commit and place.type == "cpu" and weight_files(name)[-1].suffix == ".bin":
        # The library maps the file into memory, so writing to the file would change the model.
        for weights in (*model.parameters(), *model.buffers()):
            weights.data = weights.data.clone()
    own = load_tokenizer(name) if tokenizer is None else copy.deepcopy(tokenizer)
    if task_head and language_pieces(own):
        advice = "for another language, save the model with a tokenizer that has that src_lang"
        warn(f"{name} is told that the text is {own.src_lang}; {advice}")
    network = Network(model, own, name, precision, random_weights, untrained=untrained)
    if not commit:
        parts = ("config.json", "*.safetensors", "tokenizer*.json")
        files = (path for pattern in parts for path in folder.absolute().glob(pattern))
        network.paths = (folder.absolute(), *files, *weight_files(name))
    if tokenizer is None:
        location = f"{name.partition('@')[0]}@{commit}" if commit else str(folder.resolve())
        network.origin = Origin(location, "cpu" if device == "cpu" or precision == "int8" else None)
        if commit and not random_weights:
            network.hub_name, network.revision = name, commit[:12]
    return network


def language_head(config: Any, name: str) -> str:
    """The task head that predicts pieces: `causal` or `masked`."""
    kind = type(config)
    masked = kind in transformers.MODEL_FOR_MASKED_LM_MAPPING
    causal = kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if config.is_encoder_decoder or not (masked or causal):
        problem = f"a {config.model_type} model has no language-model head that scores a sentence"
        raise SyntaxlensError(f"{problem}; use one such as GPT-2 or BERT", name)
    decodes = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    return "causal" if causal and (decodes or not masked) else "masked"


def _has_decoder(name: str) -> bool:
    """Beside an encoder. A T5 that was saved without its decoder is still built with one."""
    config = hub.config_of(name)
    translators = transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
    return bool(config.is_encoder_decoder) or type(config) in translators


def _load_weights(
    name: str, task_head: str | None, device: torch.device, **options: Any
) -> tuple[Any, tuple[str, ...]]:
    """The model, and the names of the weights that the checkpoint lacks and that it can learn."""
    loader, own = getattr(transformers, _CLASSES[task_head]), hub.config_of(name)
    if task_head and type(own) not in loader._model_mapping:
        problem = f"transformers has no {task_head} for a model of the type {own.model_type}"
        raise SyntaxlensError(f"{problem}; use one such as BERT, T5 or GPT-2", name)
    model, report = read_weights(
        name, loader.from_pretrained, device, output_loading_info=True, **options
    )
    needed = set(map(id, (model.base_model if task_head else text_stack(model)).parameters()))
    used = [key for key, weights in model.named_parameters() if id(weights) in needed]
    missing = [key for key in used if key in report["missing_keys"] and "pooler" not in key]
    if missing:
        lack = f"the checkpoint lacks {len(missing)} of the model's weights, such as {missing[0]}"
        raise SyntaxlensError(f"{lack}; save the whole model again", name)
    return model, tuple(sorted(report["missing_keys"]))


def device_for(asked: str | None, precision: str) -> torch.device:
    device = hub.choose_device("cpu" if asked is None and precision == "int8" else asked)
    check_precision(precision, device)
    return device


def with_random_weights(model: Any) -> Any:
    with torch.random.fork_rng(devices=[]), hub.quiet(), _CPU:
        torch.manual_seed(0)
        return type(model)._from_config(copy.deepcopy(model.config))


def revision_of(name: str) -> str:
    """The revision that a scan of this model has, whatever task head it is loaded with."""
    if commit := hub.commit_of(name):
        return commit[:12]
    return content_hash(_load_weights(name, None, _CPU)[0], load_tokenizer(name))


def checksums_of(name: str) -> dict[str, str]:
    """Hashes of a model's files. Unlike the revision, they also change with the task head."""
    if commit := hub.commit_of(name):
        return {"weights": commit[:12]}
    folder = hub.as_path(name)
    weights = [folder / "config.json", *sorted(folder.glob("*.safetensors"))]
    weights += [file for file in weight_files(name) if file.suffix == ".bin"]
    tokenizer = sorted([*folder.glob("tokenizer*.json"), *folder.glob("vocab.*")])
    return {"weights": checksum(weights), "tokenizer": checksum(tokenizer)}


def checksum(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:12]
