"""From a panel's controls to the way in which its model is read."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from syntaxlens.jobs.parse.work import Parser
from syntaxlens.jobs.scan.run import Plan
from syntaxlens.models.source import Framing
from syntaxlens.reading.model import Model
from syntaxlens.reading.settings import Options, Settings
from syntaxlens.recipes.each_layer import EachLayerData
from syntaxlens.recipes.recipe import Recipe
from syntaxlens.server.state import State
from syntaxlens.trees import Form, Place, Sentence


@dataclass(frozen=True)
class Chosen:
    """parser: builds the tree. shown: picks the matrix, which beside a recipe is a free choice.

    key: the same for two choices that give the same trees and scores.
    """

    state: State = field(compare=False)
    parser: Parser = field(compare=False)
    shown: Settings = field(compare=False)
    key: Hashable

    @classmethod
    def of(
        cls, state: State, model: Model, recipe: Recipe | None, plan: Plan | None, asked: Framing
    ) -> "Chosen":
        """plan: that of the chosen run. asked: the command line's prefix and language."""
        layer = None
        if recipe is not None and isinstance(recipe._data, EachLayerData):
            layer = state.layer
            # The model's output has no attention of its own to show.
            last = model._source.attention_layers[-1]
            state = state.model_copy(update={"layer": min(layer, last)})
        options = dict(_options(state, model, plan if recipe is None else None, asked.prefix))
        if model._source.languages:
            named = (
                asked.source_language,
                plan.settings.source_language if plan else None,
                recipe._data.source_language if recipe else None,
            )
            options["source_language"] = next(filter(None, named), None)
        methods = state.method.split(" + ") if recipe is None else []
        parser = Parser.of(model, methods, options=options)
        shown = parser.readouts[0].settings
        if recipe is not None:
            language = shown.source_language
            parser = Parser.of(model, recipe=recipe, layer=layer, source_language=language)
        key = state.run, state.model, *(str(readout.settings) for readout in parser.readouts)
        return cls(state, parser, shown, key)

    @property
    def settings(self) -> Settings:
        """Those of the tree."""
        return self.parser.readouts[0].settings

    def form_against(self, gold: Sentence) -> Form | None:
        """That of the tree which is of gold's kind, if one is."""
        forms = (readout.form for readout in self.parser.readouts)
        return next((form for form in forms if (form == "spans") == bool(gold.brackets)), None)

    def place_in(self, plan: Plan) -> int | None:
        """Its index among a run's places, if the run built its trees in just this way."""
        model, ours, theirs = self.parser.source.identity(), self.settings, plan.settings
        if replace(model, name=plan.model.name) != plan.model or len(self.parser.readouts) > 1:
            return None
        place = Place(*ours.layers)
        if ours.heads and ours.view == "heads":
            place, ours = Place(*ours.heads[0]), replace(ours, heads=theirs.heads)
        scoring = {"protocol": theirs.protocol, "subtypes": theirs.subtypes, "limit": theirs.limit}
        ours = replace(ours, layers=theirs.layers, supervision=theirs.supervision)
        is_same = ours.to_dict() | scoring == theirs.to_dict()
        return plan.places.index(place) if is_same and place in plan.places else None

    @property
    def matrix_name(self) -> str:
        state = self.state
        return {
            "heads": f"head {state.layer}.{state.head}",
            "layers": f"the mean of layer {state.layer}",
            "rollout": f"the rollout up to layer {state.layer}",
        }[state.view]

    @property
    def tree_name(self) -> str:
        state, settings = self.state, self.settings
        if state.recipe is not None:
            at = f" at layer {settings.layers[0]}" if settings.layers else ""
            return f"the recipe “{state.recipe}”{at}"
        matrix = self.matrix_name
        if settings.heads and state.view != "heads":
            matrix += f" (only {', '.join(map(str, settings.heads))})"
        numbers = (item for item in settings.options.items() if isinstance(item[1], float))
        tuned = "".join(f" with {name} {value:g}" for name, value in numbers)
        prefix = f", after “{settings.prefix.strip()}”" if settings.prefix else ""
        return f"{state.method}{tuned} from {matrix}{prefix}"

    def __str__(self) -> str:
        """How the panel was made, in words."""
        if self.state.recipe is None:
            return f"Read by {self.tree_name}."
        tree = f"Read by {self.tree_name} (gold data used: {self.settings.supervision})."
        return f"{tree} The matrix is {self.matrix_name}."


def _options(state: State, model: Model, plan: Plan | None, prefix: str) -> Options:
    """Those of `parse`. The run's own method keeps the run's settings, so gives its trees."""
    options: dict[str, object] = {"view": state.view, "prefix": prefix or None}
    if plan is not None:
        settings = plan.settings
        options["prefix"] = prefix or settings.prefix
        if state.method == settings.method and not settings.signal:
            options |= {**settings.options, "pooling": settings.pooling}
            options |= {"punctuation": settings.punctuation, "prefix": settings.prefix}
            options |= {"special_tokens": settings.special_tokens, "spacing": settings.spacing}
            has_its_heads = (model.layers, model.heads) == (plan.model.layers, plan.model.heads)
            if state.view == settings.view and has_its_heads:
                options["heads"] = settings.heads
    if state.view == "heads":
        return options | {"heads": [(state.layer, state.head)]}
    return options | {"layer": state.layer}
