"""From the options of `parse` to readouts, with the defaults that depend on the model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.jobs.parse.work import parse_sentences
from syntaxlens.methods.table import METHODS
from syntaxlens.models.source import Source
from syntaxlens.reading.method_readout import method_readout
from syntaxlens.reading.model import ModelLike, source_of
from syntaxlens.reading.readout import Readout
from syntaxlens.reading.settings import SCORING, Options, checked, option_names
from syntaxlens.recipes.readout import recipe_readout
from syntaxlens.recipes.shipped import SHIPPED, shipped_recipe
from syntaxlens.trees import Kind, Sentence

Methods = str | Callable[..., Any] | Sequence[str] | None


@dataclass(frozen=True)
class Parser:
    """A model with the readouts that some options ask for, and those in words."""

    source: Source
    readouts: Sequence[Readout]
    description: str

    @classmethod
    def of(
        cls,
        model: ModelLike,
        /,
        *,
        method: Methods = None,
        dependencies: bool | None = False,
        recipe: object = None,
        options: Options | None = None,
        **named: Any,
    ) -> "Parser":
        """The arguments are those of `parse`."""
        options = {**named, **(options or {})}
        shared = [name for name in option_names() if name not in (*SCORING, "layers")]
        for name in options:
            check_choice("option", name, ["method", "dependencies", "recipe", "layer", *shared])
        source, given = source_of(model), checked(options)
        kind: Kind = "dependency" if dependencies else "constituency"
        plain = not given and not method
        if recipe is None and plain and shipped_recipe(source, kind):
            recipe = SHIPPED
        if recipe is not None:
            needed = kind if dependencies else None
            readout = recipe_readout(source, recipe, needed, {"method": method or None, **given})
            return cls(source, [readout], readout.description)

        methods: list[Any]
        methods = list(method) if isinstance(method, list | tuple) and method else [method or None]
        kinds = [METHODS[name].kind if name in list(METHODS) else kind for name in methods]
        if len(set(kinds)) < len(kinds):
            raise SyntaxlensError("a sentence has one tree of each kind; give one method of each")
        if dependencies and kind not in kinds:
            kinds = [kind] * len(methods)  # which the settings refuse, naming those that fit
        readouts = [
            method_readout(source, own_kind, name, _with_defaults(source, **given), added_up=True)
            for name, own_kind in zip(methods, kinds, strict=True)
        ]
        others = "".join(f" and {readout.settings.method}" for readout in readouts[1:])
        description = readouts[0].description.replace(" on the view", f"{others} on the view", 1)
        if plain:
            description += "; for far better trees, make this model a recipe with `fit`"
        return cls(source, readouts, description)

    def parse(self, sentences: Iterable[Sentence] | None, **running: Any) -> Iterator[Sentence]:
        """sentences: None for those that saved matrices bring. running: for `parse_sentences`."""
        if sentences is None:
            sentences = self.source.own_sentences()
        elif isinstance(sentences, tuple):  # a treebank's, whose trees are likely to be scored next
            for readout in self.readouts:
                readout.warn_of_overlap(sentences)
        return parse_sentences(self.source, sentences, self.readouts, **running)


def _with_defaults(
    source: Source, view: str | None = None, layer: int | None = None, **options: Any
) -> Options:
    """The rollout at the last layer, unless heads are named or the source holds another view."""
    heads = options.get("heads")
    if view is None:
        view = "rollout" if source.view == "heads" and not heads else source.view
    if layer is None and (view == "rollout" or not heads):
        layer = source.layers - 1
    return {**options, "view": view, "layers": layer}
