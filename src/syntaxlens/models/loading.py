"""From a hub name, a folder or a model object to a `Network`."""

import copy
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils.hub import cached_file

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.hub import choose_device, fetch, load_tokenizer, quiet, split_revision
from syntaxlens.models.network import Network
from syntaxlens.models.precision import check_precision


def _text_stack(model: Any) -> Any:
    """The part that reads the text: no task head, and of a translation model the encoder."""
    base = model.base_model
    translates = hasattr(base, "encoder") and hasattr(base, "decoder")
    return base.encoder if translates else base


def _untrained(model: Any) -> Any:
    with torch.random.fork_rng(devices=[]), quiet():
        torch.manual_seed(0)
        return _text_stack(type(model)._from_config(copy.deepcopy(model.config))).float()


def _load_weights(name: str) -> Any:
    model, report = fetch(
        name,
        transformers.AutoModel.from_pretrained,
        dtype=torch.float32,
        use_safetensors=True,
        output_loading_info=True,
    )
    used = {id(weights) for weights in _text_stack(model).parameters()}
    missing = [
        key
        for key, weights in model.named_parameters()
        if key in report["missing_keys"] and id(weights) in used and "pooler" not in key
    ]
    if missing:
        raise SyntaxlensError(
            f"the checkpoint lacks {len(missing)} of the model's weights, such as {missing[0]}; "
            "save the whole model again",
            name,
        )
    return model


def load_network(
    model: Any,
    tokenizer: Any = None,
    *,
    device: str | None = None,
    precision: str = "fp32",
    random_weights: bool = False,
) -> Network:
    named = isinstance(model, str | Path)
    if not named and not isinstance(model, transformers.PreTrainedModel):
        raise SyntaxlensError(
            f"a {type(model).__name__} is no model; give a name, a folder or a transformers model"
        )
    if not named and tokenizer is None:
        raise SyntaxlensError("a model object needs its tokenizer: load_model(model, tokenizer)")
    if device is None and precision == "int8":
        place = torch.device("cpu")
    else:
        place = choose_device(device) if named or device else model.device
    check_precision(precision, place)

    origin = commit = None
    if named:
        name = str(model)
        model = _load_weights(name)
        if tokenizer is None:
            tokenizer = load_tokenizer(name)
            commit = cached_commit(name)
            folder = Path(name).expanduser().resolve()
            origin = f"{split_revision(name)[0]}@{commit}" if commit else str(folder)
    else:
        name = model.name_or_path or type(model).__name__

    module = _untrained(model) if random_weights else _text_stack(model)
    as_it_is = precision == "fp32" and model.dtype == torch.float32 and model.device == place
    if not (named or random_weights or as_it_is):
        module = copy.deepcopy(module)  # the caller's object stays as it is
    rows = getattr(model.config, "vocab_size", None)
    if rows is not None and len(tokenizer) - len(tokenizer.get_added_vocab()) > rows:
        raise SyntaxlensError(
            f"the tokenizer has {len(tokenizer)} pieces and the model {rows}; "
            "use the model's own tokenizer",
            name,
        )
    with quiet():
        return Network(
            module.to(place, torch.float32),
            tokenizer,
            name,
            commit=commit[:12] if commit and not random_weights else None,
            precision=precision,
            random_weights=random_weights,
            origin=origin,
            cpu_only=device == "cpu" or precision == "int8",
        )


def cached_commit(name: str) -> str | None:
    """The hub's commit that the name stands for in the cache; a folder has none."""
    repository, revision = split_revision(name)
    if Path(repository).expanduser().exists():
        return None
    config = cached_file(repository, "config.json", revision=revision, local_files_only=True)
    return Path(config).parent.name if config else None
