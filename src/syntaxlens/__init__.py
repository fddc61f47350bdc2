"""See what syntax a transformer's attention holds.

The names in `__all__` are the public interface; every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from syntaxlens.api.finetune import FineTuning, finetune
    from syntaxlens.corpora.treebank import read_treebank
    from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning
    from syntaxlens.trees import Treebank

# Loaded on first use, so that a job that needs no model never waits for torch.
_HOMES = {
    "SyntaxlensError": "errors",
    "SyntaxlensWarning": "errors",
    "Treebank": "trees",
    "read_treebank": "corpora.treebank",
    "FineTuning": "api.finetune",
    "finetune": "api.finetune",
}

__all__ = [
    "FineTuning",
    "SyntaxlensError",
    "SyntaxlensWarning",
    "Treebank",
    "finetune",
    "read_treebank",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'syntaxlens' has no attribute {name!r}")
    return getattr(importlib.import_module(f"syntaxlens.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
