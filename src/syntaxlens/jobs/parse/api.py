"""`parse` and `iter_parse`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from syntaxlens.corpora.text.inputs import sentences_of
from syntaxlens.corpora.text.stimuli import Stimuli, read_stimuli
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.parse.result import Tree, Trees
from syntaxlens.jobs.parse.work import Methods, Parser
from syntaxlens.reading.model import ModelLike
from syntaxlens.reading.settings import HeadNames
from syntaxlens.trees import Sentence


def parse(
    model: ModelLike,
    text: Any = None,
    *,
    tokenized: bool = False,
    column: str | None = None,
    dependencies: bool = False,
    labels: bool = False,
    method: Methods = None,
    view: str | None = None,
    signal: str | None = None,
    recipe: Any = None,
    heads: HeadNames | None = None,
    layer: int | None = None,
    bias: float | None = None,
    measure: str | None = None,
    reverse: bool | None = None,
    pooling: str | None = None,
    punctuation: str | None = None,
    special_tokens: bool | None = None,
    prefix: str | None = None,
    source_language: str | None = None,
    spacing: str | None = None,
    options: Mapping[str, object] | None = None,
    batch_size: int | None = None,
    ray: str | None = None,
) -> Trees:
    """Build a tree for each sentence of a text, and return them as `Trees`.

    If no option says how to read the attention, it uses the model's shipped recipe. For a model
    without one it reads the rollout at the last layer.

    text: a string, a `Path`, a treebank, or an iterable of lines or of lists of tokens. Leave it
        out if `model` is matrices, which bring their own text.
    tokenized: each line is a sentence, with spaces between its tokens.
    column: `text` is a table (a data frame, or a CSV, TSV, JSON or .xlsx file) with the text in
        this column. `to_dataframe` gives the trees beside the table's own columns.
    dependencies: build dependency trees, where no method says which kind.
    labels: give labels, tags and confidences, by the model's shipped parser or by `recipe`, which
        must then be a parser.
    method: as in `scan`. A list with one method of each kind gives both trees.
    heads: build one tree from the summed scores of these heads, as in "7.9,9.3".
    layer: the layer to read, by default the last. A recipe for each layer needs it.

    The other arguments are those of `scan`.

    >>> import syntaxlens as sl
    >>> trees = sl.parse("google/bert_uncased_L-2_H-128_A-2", "The old cat sat.", method="arcs")
    >>> trees[0].governors.count(-1)
    1
    """
    chosen: dict[str, object] = {"view": view, "heads": heads, "layer": layer, "pooling": pooling}
    chosen |= {"punctuation": punctuation, "special_tokens": special_tokens, "prefix": prefix}
    chosen |= {"bias": bias, "measure": measure, "reverse": reverse}
    chosen |= {"source_language": source_language, "spacing": spacing, "signal": signal}
    parser = Parser.of(model, method, dependencies, recipe, options, labels, **chosen)
    sentences, stimuli = _input(text, tokenized, column)
    trees = list(parser.parse(sentences, batch_size=batch_size, ray=ray))
    return Trees(trees, parser.description, stimuli)


def iter_parse(
    model: ModelLike,
    text: Any = None,
    *,
    tokenized: bool = False,
    column: str | None = None,
    batch_size: int | None = None,
    ray: str | None = None,
    **options: Any,
) -> Iterator[Tree]:
    """Parse a corpus of any size, and yield one `Tree` at a time.

    The arguments are those of `parse`.

    >>> import syntaxlens as sl
    >>> lines = ("Cats sleep." for _ in range(10**9))
    >>> next(sl.iter_parse("google/bert_uncased_L-2_H-128_A-2", lines)).tokens
    ('Cats', 'sleep', '.')
    """
    parser = Parser.of(model, **options)
    sentences, stimuli = _input(text, tokenized, column)
    return (Tree(tree, stimuli) for tree in parser.parse(sentences, batch_size=batch_size, ray=ray))


def _input(
    text: Any, tokenized: bool, column: str | None
) -> tuple[Iterable[Sentence] | None, Stimuli | None]:
    if column is None:
        return None if text is None else sentences_of(text, tokenized), None
    if text is None:
        raise SyntaxlensError("a column was named, but no table given; give one")
    stimuli = read_stimuli(text, column)
    return stimuli.sentences(tokenized), stimuli
