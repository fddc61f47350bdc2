"""What users wrap a model in: `torch.compile`, `DataParallel` and PEFT's adapters."""

from typing import Any

from torch.nn import DataParallel, Module
from torch.nn.parallel import DistributedDataParallel

from syntaxlens.errors import SyntaxlensError


def unwrapped(model: Any) -> Any:
    """The model inside any wrappers. Adapters such as LoRA lie among its layers, and so stay."""
    if not isinstance(model, Module):
        return model
    if isinstance(model, DataParallel | DistributedDataParallel):
        return unwrapped(model.module)
    if "_orig_mod" in model._modules:  # torch.compile
        return unwrapped(model._orig_mod)
    if any(kind.__module__.startswith("peft.") for kind in type(model).__mro__):
        return unwrapped(_adapted(model))
    return model


def _adapted(wrapper: Any) -> Any:
    for config in getattr(wrapper, "peft_config", {}).values():
        by_input = getattr(config, "alora_invocation_tokens", None) or config.peft_type == "XLORA"
        if config.is_prompt_learning or by_input:
            problem = "this adapter works through the model's input, so reading would leave it out"
            raise SyntaxlensError(f"{problem}; use one that changes the weights, such as LoRA")
    # A PeftModel holds a tuner, such as LoraModel, and that holds the model.
    return wrapper._modules.get("base_model") or wrapper.model


def adapter_settings(model: Module) -> list[object]:
    """What decides, beside their weights, what PEFT's adapters do. Empty without any."""
    names = "active_adapters", "disable_adapters", "merged_adapters", "scaling"
    adapted = [part for part in model.modules() if hasattr(type(part), "adapter_layer_names")]
    return [repr([getattr(part, name, None) for name in names]) for part in adapted]
