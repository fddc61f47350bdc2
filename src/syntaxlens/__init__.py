"""See what syntax a transformer's attention holds.

The names in `__all__` are the public interface; every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING

from syntaxlens.version import __version__ as __version__

if TYPE_CHECKING:
    from syntaxlens.corpora.treebanks.reader import read_treebank
    from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning
    from syntaxlens.jobs.ablate.api import Ablation, ablate
    from syntaxlens.jobs.attention.api import attention
    from syntaxlens.jobs.attention.result import Attention
    from syntaxlens.jobs.compare.api import Comparison, compare
    from syntaxlens.jobs.finetune.api import FineTuning, finetune
    from syntaxlens.jobs.fit.api import fit
    from syntaxlens.jobs.parse.api import iter_parse, parse
    from syntaxlens.jobs.parse.result import Tree, Trees
    from syntaxlens.jobs.scan.api import scan, scan_many
    from syntaxlens.jobs.scan.result import Scan, load_run
    from syntaxlens.jobs.score.api import inspect, score
    from syntaxlens.jobs.study.api import Study, study
    from syntaxlens.reading.model import Model, load_model
    from syntaxlens.recipes.recipe import Recipe, load_recipe
    from syntaxlens.trees import Treebank

# Loaded on first use, so that a job that needs no model never waits for torch.
_HOMES = {
    "Attention": "jobs.attention.result",
    "attention": "jobs.attention.api",
    "Recipe": "recipes.recipe",
    "fit": "jobs.fit.api",
    "load_recipe": "recipes.recipe",
    "Model": "reading.model",
    "load_model": "reading.model",
    "iter_parse": "jobs.parse.api",
    "parse": "jobs.parse.api",
    "Tree": "jobs.parse.result",
    "Trees": "jobs.parse.result",
    "scan": "jobs.scan.api",
    "scan_many": "jobs.scan.api",
    "Scan": "jobs.scan.result",
    "load_run": "jobs.scan.result",
    "inspect": "jobs.score.api",
    "score": "jobs.score.api",
    "SyntaxlensError": "errors",
    "SyntaxlensWarning": "errors",
    "Treebank": "trees",
    "read_treebank": "corpora.treebanks.reader",
    "FineTuning": "jobs.finetune.api",
    "finetune": "jobs.finetune.api",
    "Comparison": "jobs.compare.api",
    "compare": "jobs.compare.api",
    "Ablation": "jobs.ablate.api",
    "ablate": "jobs.ablate.api",
    "Study": "jobs.study.api",
    "study": "jobs.study.api",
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
