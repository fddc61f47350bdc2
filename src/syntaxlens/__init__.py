"""See what syntax a transformer's attention holds.

The names in `__all__` are the public interface; every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING

from syntaxlens.version import __version__ as __version__

if TYPE_CHECKING:
    from syntaxlens.api.ablate import Ablation, ablate
    from syntaxlens.api.attention import Attention, attention
    from syntaxlens.api.compare import Comparison, compare
    from syntaxlens.api.finetune import FineTuning, finetune
    from syntaxlens.api.fit import Recipe, fit, load_recipe
    from syntaxlens.api.model import Model, load_model
    from syntaxlens.api.parse import iter_parse, parse
    from syntaxlens.api.parsed import Tree, Trees
    from syntaxlens.api.scan import scan, scan_many
    from syntaxlens.api.scan_result import Scan, load_run
    from syntaxlens.api.score import inspect, score
    from syntaxlens.api.study import Study, study
    from syntaxlens.corpora.treebank import read_treebank
    from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning
    from syntaxlens.trees import Treebank

# Loaded on first use, so that a job that needs no model never waits for torch.
_HOMES = {
    "Attention": "api.attention",
    "attention": "api.attention",
    "Recipe": "api.fit",
    "fit": "api.fit",
    "load_recipe": "api.fit",
    "Model": "api.model",
    "load_model": "api.model",
    "iter_parse": "api.parse",
    "parse": "api.parse",
    "Tree": "api.parsed",
    "Trees": "api.parsed",
    "scan": "api.scan",
    "scan_many": "api.scan",
    "Scan": "api.scan_result",
    "load_run": "api.scan_result",
    "inspect": "api.score",
    "score": "api.score",
    "SyntaxlensError": "errors",
    "SyntaxlensWarning": "errors",
    "Treebank": "trees",
    "read_treebank": "corpora.treebank",
    "FineTuning": "api.finetune",
    "finetune": "api.finetune",
    "Comparison": "api.compare",
    "compare": "api.compare",
    "Ablation": "api.ablate",
    "ablate": "api.ablate",
    "Study": "api.study",
    "study": "api.study",
}

__all__ = [
    "Ablation",
    "Attention",
    "Comparison",
    "FineTuning",
    "Model",
    "Recipe",
    "Scan",
    "Study",
    "SyntaxlensError",
    "SyntaxlensWarning",
    "Tree",
    "Treebank",
    "Trees",
    "ablate",
    "attention",
    "compare",
    "finetune",
    "fit",
    "inspect",
    "iter_parse",
    "load_model",
    "load_recipe",
    "load_run",
    "parse",
    "read_treebank",
    "scan",
    "scan_many",
    "score",
    "study",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'syntaxlens' has no attribute {name!r}")
    return getattr(importlib.import_module(f"syntaxlens.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
