"""A readout that stands in for a parser, and gives trees that are known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace

from syntaxlens.reading.readout import Readout
from syntaxlens.reading.settings import BESIDE_A_RECIPE, Settings
from syntaxlens.trees import ROOT, Confidence, Place


def spoiled(gold):
    """No PP, and ZP for VP; or `amod` for `det`, and all punctuation on the root."""
    if gold.brackets is not None:
        kept = (item for item in gold.brackets if item.label != "PP")
        brackets = tuple(item._replace(label=item.label.replace("VP", "ZP")) for item in kept)
        sure = Confidence((0.9,) * len(brackets), (0.5,) * len(brackets))
        return replace(gold, brackets=brackets, confidence=sure)
    root, size = gold.governors.index(ROOT), len(gold.tokens)
    tokens = zip(gold.governors, gold.is_word, strict=True)
    governors = tuple(up if is_word or up == ROOT else root for up, is_word in tokens)
    relations = tuple(name.replace("det", "amod") for name in gold.relations)
    sure = Confidence((0.9,) * size, (0.5,) * size)
    return replace(gold, governors=governors, relations=relations, confidence=sure)


@dataclass(frozen=True)
class FakeParser(Readout):
    tree_of: Callable
    description = "a stand-in"

    def start(self, group, host):
        trees = [self.tree_of(item.sentence) for item in group]
        return SimpleNamespace(feed=lambda layer, heads: None, finish=lambda: trees)


def fake_parser(tree_of, kind, **options):
    fixed = {"punctuation": "keep", "supervision": "trained parser"}
    settings = Settings("recipe", recipe="fake", **fixed, **options)
    form = "spans" if kind == "constituency" else "directed"
    return FakeParser(settings, form, (Place(),), 1, tree_of, labelled=True)


def fake_readout(source, recipe, kind, options):
    """In place of `recipe_readout`, to spoil gold. recipe: the spacing that it is shown."""
    free = {name: options[name] for name in BESIDE_A_RECIPE if options.get(name) is not None}
    return fake_parser(spoiled, kind, spacing=recipe, **free)
