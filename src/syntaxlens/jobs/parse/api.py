"""`parse` and `iter_parse`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from syntaxlens.corpora.text.inputs import sentences_of
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.jobs.parse.result import Tree, Trees
from syntaxlens.jobs.parse.work import parse_sentences
from syntaxlens.methods.table import METHODS
from syntaxlens.models.source import Source
from syntaxlens.reading.method_readout import method_readout
from syntaxlens.reading.model import ModelLike, source_of
from syntaxlens.reading.readout import Readout
from syntaxlens.reading.settings import HeadNames
from syntaxlens.recipes.readout import SHIPPED, note_overlap, recipe_readout, shipped_recipe
from syntaxlens.trees import Kind, Sentence, Treebank

Methods = str | Callable[..., Any] | Sequence[str] | None

_READING = (
    "method", "view", "recipe", "heads", "layer", "dependencies", "bias", "measure", "reverse",
    "pooling", "punctuation", "special_tokens", "prefix",
)  # fmt: skip


@dataclass(frozen=True)
class Parser:
    """A model with the readouts that some options ask for, and those in words."""

    source: Source
    readouts: Sequence[Readout]
    description: str

    @classmethod
    def of(cls, model: ModelLike, **options: Any) -> "Parser":
        for name in options:
            check_choice("option", name, _READING)
        source = source_of(model)
        given = {name: value for name, value in options.items() if value is not None}
        asked = given.pop("method", None)
        methods = list(asked) if isinstance(asked, list | tuple) and asked else [asked or None]
        fallback: Kind = "dependency" if given.pop("dependencies", False) else "constituency"
        plain = not given and not asked
        if "recipe" in given or (plain and shipped_recipe(source, fallback)):
            kind = fallback if fallback == "dependency" else None
            recipe = given.pop("recipe", SHIPPED)
            readout = recipe_readout(source, recipe, kind, {"method": asked or None, **given})
            return cls(source, [readout], readout.description)

        kinds = [_kind_of(method, fallback) for method in methods]
        if len(set(kinds)) < len(kinds):
            raise SyntaxlensError("a sentence has one tree of each kind; give one method of each")
        if fallback == "dependency" and fallback not in kinds:
            kinds = [fallback] * len(methods)  # which the settings refuse, naming those that fit

        layer, heads = given.pop("layer", None), given.get("heads")
        view = source.view if heads or source.view != "heads" else "rollout"
        if layer is None and (given.setdefault("view", view) == "rollout" or not heads):
            layer = source.layers - 1
        given = {"view": view, **given, "layers": layer}
        readouts = [
            method_readout(source, kind, method, given, combine=True)
            for method, kind in zip(methods, kinds, strict=True)
        ]
        advice = "; for far better trees, make this model a recipe with `fit`" if plain else ""
        return cls(source, readouts, _describe(readouts) + advice)

    def sentences(self, text: Any, tokenized: bool, **reading: Any) -> Iterable[Sentence]:
        if text is not None:
            return sentences_of(text, tokenized, **reading)
        return self.source.own_sentences()

    def parse(self, sentences: Iterable[Sentence], **running: Any) -> Iterator[Sentence]:
        if isinstance(sentences, tuple) and any(item.scorable for item in sentences):
            # A treebank's sentences, whose trees are likely to be scored next.
            note_overlap(Treebank("", "constituency", sentences), self.readouts)
        return parse_sentences(self.source, sentences, self.readouts, **running)


def _kind_of(method: object, fallback: Kind) -> Kind:
    return METHODS[method].kind if isinstance(method, str) and method in METHODS else fallback


def _describe(readouts: Sequence[Readout]) -> str:
    settings = readouts[0].settings
    methods = " and ".join(readout.settings.method for readout in readouts)
    heads = f" of {','.join(map(str, settings.heads))}" if settings.heads else ""
    layer = f" at layer {settings.layers[0]}" if settings.layers else ""
    return f"{methods} on the view {settings.view}{heads}{layer}"


def parse(
    model: ModelLike,
    text: Any = None,
    *,
    tokenized: bool = False,
    dependencies: bool = False,
    method: Methods = None,
    view: str | None = None,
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
    batch_size: int | None = None,
    ray: str | None = None,
) -> Trees:
    """Build a tree for each sentence of a text.

    With no option of how to read the attention it uses the model's shipped recipe, or for a model
    without one the rollout at the last layer.

    text: a string, a `Path`, a treebank, or an iterable of lines or of lists of tokens. Matrices
        given as the model bring their own.
    tokenized: each line is a sentence, with spaces between its tokens.
    dependencies: build dependency trees, where no method says which kind.
    method: as in `scan`; a list with one of each kind gives both trees.
    heads: their scores are added, as in "7.9,9.3". layer: by default the last.
    The other options are those of `scan`.

    >>> import syntaxlens as sl
    >>> trees = sl.parse("google/bert_uncased_L-2_H-128_A-2", "The old cat sat.", method="arcs")
    >>> trees[0].governors.count(-1)
    1
    """
    parser = Parser.of(**{key: it for key, it in locals().items() if key in (*_READING, "model")})
    trees = parser.parse(parser.sentences(text, tokenized), batch_size=batch_size, ray=ray)
    return Trees(list(trees), parser.description)


def iter_parse(
    model: ModelLike,
    text: Any = None,
    *,
    tokenized: bool = False,
    batch_size: int | None = None,
    ray: str | None = None,
    **options: Any,
) -> Iterator[Tree]:
    """`parse`, with the same options, for a corpus of any size: one tree at a time.

    >>> import syntaxlens as sl
    >>> lines = ("Cats sleep." for _ in range(10**9))
    >>> next(sl.iter_parse("google/bert_uncased_L-2_H-128_A-2", lines)).tokens
    ('Cats', 'sleep', '.')
    """
    parser = Parser.of(model, **options)
    sentences = parser.sentences(text, tokenized)
    return map(Tree, parser.parse(sentences, batch_size=batch_size, ray=ray))
