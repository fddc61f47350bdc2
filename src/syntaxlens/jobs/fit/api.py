"""`fit`."""

from pathlib import Path
from typing import Any

from syntaxlens.corpora.text.inputs import sentences_of
from syntaxlens.corpora.treebanks.reader import treebank_of
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.fit.training_set import FitOptions, ParserOptions, training_set
from syntaxlens.reading.model import ModelLike, source_of
from syntaxlens.reading.settings import LayerNumbers, read_layers
from syntaxlens.recipes.recipe import Recipe
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.trees import Kind, Progress, Treebank


def fit(
    model: ModelLike,
    treebank: Any = None,
    *,
    strategy: str = "probe",
    text: Any = None,
    tokenized: bool = False,
    dependencies: bool = False,
    signal: str | None = None,
    layers: LayerNumbers | None = None,
    each_layer: bool = False,
    from_recipe: Any = None,
    folds: int | None = None,
    spacing: str | None = None,
    punctuation: str = "context",
    source_language: str | None = None,
    limit: int | None = None,
    batch_size: int | None = None,
    progress: Progress | None = None,
) -> Recipe:
    """Find the heads and weights that give a model's best trees, and return them as a `Recipe`.

    model, treebank: as in `scan`. The recipe builds the treebank's kind of tree.
    strategy: `probe` trains a linear model on all heads, `greedy` picks a few by the gold trees,
        and `label-free` picks a few without them. `parser` trains a small network that gives
        labelled trees with a confidence. `structural` trains Hewitt and Manning's distance probe on
        the hidden states of one layer. `self-trained` needs no gold trees either: it trains a
        parser's network on the trees of the heads that `label-free` picks.
    text, tokenized: plain text as in `parse`, in place of a treebank. It serves for `label-free`
        and `self-trained`.
    dependencies: make those two strategies build dependency trees, whatever they are given.
    signal: what a network reads: `attention`, `hidden` states (the default of `self-trained`), or
        `both` (that of `parser`).
    layers: read only these, as in "0-5" or [4, 8]. A layer's hidden state is what it takes in.
    each_layer: fit a read-out for each layer, from one pass; `scan` then scores them all.
    from_recipe: for a parser, another parser to start from, or `shipped` for the model's own.
    folds: also score a parser by cross-validation, for `to_dict()["cross_validation"]`.
    spacing: for a parser, `original` shows the model the text's own spaces, and `spaced` one
        between all tokens.
    punctuation: `context` lets the model see it, and `drop` hides it.
    source_language: as in `scan`. The recipe keeps it as its default.
    limit: use only the first so many sentences of two or more words.
    batch_size, progress: as in `scan`.

    >>> import syntaxlens as sl
    >>> model = sl.load_model("google/bert_uncased_L-2_H-128_A-2")
    >>> recipe = sl.fit(model, strategy="probe")
    >>> len(sl.parse(model, "The old cat sat.", recipe=recipe))
    1
    """
    parser = ParserOptions(from_recipe, folds, spacing)
    reading = signal, read_layers(layers), each_layer
    asked = FitOptions(
        strategy, dependencies, punctuation, limit, batch_size, source_language, parser, *reading
    )
    if text is not None and (treebank is not None or asked.needs_gold):
        unsupervised = " or ".join(key for key, row in STRATEGIES.items() if not row.needs_gold)
        problem = f"text stands in for a treebank, and only with the strategy {unsupervised}"
        raise SyntaxlensError(problem)
    given = treebank_of(treebank) if text is None else sentences_of(text, tokenized)
    name = text.name if isinstance(text, Path | Treebank) else "text"
    training = training_set(given, name, asked)

    from syntaxlens.jobs.fit.work import fit_recipe

    return fit_recipe(source_of(model), training, asked, progress or (lambda *_: None))


def check_fit(
    treebank: Treebank,
    *,
    strategy: str = "probe",
    signal: str | None = None,
    layers: LayerNumbers | None = None,
    each_layer: bool = False,
    spacing: str | None = None,
    punctuation: str = "context",
    source_language: str | None = None,
    limit: int | None = None,
) -> Kind:
    """For another job: refuse what `fit` would before it loads a model. Gives the trees' kind."""
    parser, reading = ParserOptions(spacing=spacing), (signal, read_layers(layers), each_layer)
    asked = FitOptions(strategy, False, punctuation, limit, None, source_language, parser, *reading)
    return training_set(treebank, treebank.name, asked).kind
