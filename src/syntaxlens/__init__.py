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
    from syntaxlens.jobs.attention.api import Attention, attention
    from syntaxlens.jobs.compare.api import Comparison, compare
    from syntaxlens.jobs.finetune.api import FineTuning, finetune
    from syntaxlens.jobs.fit.api import fit
    from syntaxlens.jobs.judge.api import Judgement, judge
    from syntaxlens.jobs.parse.api import iter_parse, parse
    from syntaxlens.jobs.parse.result import Tree, Trees
    from syntaxlens.jobs.scan.api import scan, scan_many
    from syntaxlens.jobs.scan.result import Scan, load_run
    from syntaxlens.jobs.score.api import inspect, score
    from syntaxlens.jobs.study.api import Study, study
    from syntaxlens.jobs.surprisal.api import Surprisals, surprisal
    from syntaxlens.reading.model import Model, load_model
    from syntaxlens.recipes.recipe import Recipe, load_recipe
    from syntaxlens.trees import Treebank

# Loaded on first use, so that a job that needs no model never waits for torch.
_HOMES = {
    "corpora.treebanks.reader": ("read_treebank",),
    "errors": ("SyntaxlensError", "SyntaxlensWarning"),
    "jobs.ablate.api": ("Ablation", "ablate"),
    "jobs.attention.api": ("Attention", "attention"),
    "jobs.compare.api": ("Comparison", "compare"),
    "jobs.finetune.api": ("FineTuning", "finetune"),
    "jobs.fit.api": ("fit",),
    "jobs.judge.api": ("Judgement", "judge"),
    "jobs.parse.api": ("iter_parse", "parse"),
    "jobs.parse.result": ("Tree", "Trees"),
    "jobs.scan.api": ("scan", "scan_many"),
    "jobs.scan.result": ("Scan", "load_run"),
    "jobs.score.api": ("inspect", "score"),
    "jobs.study.api": ("Study", "study"),
    "jobs.surprisal.api": ("Surprisals", "surprisal"),
    "reading.model": ("Model", "load_model"),
    "recipes.recipe": ("Recipe", "load_recipe"),
    "trees": ("Treebank",),
}

__all__ = [
    "Ablation", "Attention", "Comparison", "FineTuning", "Judgement", "Model", "Recipe", "Scan",
    "Study", "Surprisals", "SyntaxlensError", "SyntaxlensWarning", "Tree", "Treebank", "Trees",
    "ablate", "attention", "compare", "finetune", "fit", "inspect", "iter_parse", "judge",
    "load_model", "load_recipe", "load_run", "parse", "read_treebank", "scan", "scan_many",
    "score", "study", "surprisal",
]  # fmt: skip


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"syntaxlens.{home}"), name)
    raise AttributeError(f"module 'syntaxlens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
