"""What the page's controls offer for each model and run, and where they start."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from syntaxlens.draw.downloads import file_stem
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.scan.report.metrics import run_subject, run_title
from syntaxlens.methods.table import METHODS
from syntaxlens.reading.model import Model
from syntaxlens.recipes.each_layer import EachLayerData
from syntaxlens.recipes.readout import recipe_for
from syntaxlens.recipes.recipe import Recipe
from syntaxlens.recipes.shipped import shipped_recipe
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.server.runs import BrowsedRun
from syntaxlens.server.state import BOTH, SAVED
from syntaxlens.server.wording import caught_warnings
from syntaxlens.trees import VIEWS, Kind, Place

# Values of the page's controls, as its address holds them.
Controls = dict[str, str]

# The controls that each of two models has for itself.
_READING = ("recipe", "method", "view", "layer", "head")
_START = {
    **dict.fromkeys(("run", "sentence", "model", "beside", "recipe", "before", "masked"), ""),
    **dict.fromkeys(("layer", "head", "score", "page"), "0"),
    "tab": "trees",
    "text": "The keys to the cabinet are on the table.",
    "tokenized": "false",
    "good": "The keys to the cabinet are on the table.",
    "bad": "The keys to the cabinet is on the table.",
    "unit": "words",
    "size": "normal",
    "order": "best",
    "follow": "false",
    "beside_before": "",
    "beside_masked": "",
}


class Offers:
    """given: the command line's recipes, by the names that the page shows.

    recipes: for each model those that suit it, by name.
    """

    def __init__(
        self, models: Sequence[Model], runs: Sequence[BrowsedRun], given: Mapping[str, Recipe]
    ) -> None:
        self._models, self._runs = models, runs
        self._revisions = [model._source.identity().revision for model in models if runs]
        shipped = [_shipped(model) for model in models]
        self.recipes: list[dict[str, Recipe]] = []
        self._first_choices: list[str] = []
        for model, own in zip(models, shipped, strict=True):
            named = _suiting(model, given)
            # A model that has none may have been fine-tuned from the first that has some.
            lent = {} if own else _suiting(model, next(filter(None, shipped), {}))
            offered = own | lent | named
            self.recipes.append(offered)
            # Weights of heads fit any model of their shape, but a parser knows its model again.
            choices = [*named, *own, *(name for name in lent if _is_parser(lent[name]))]
            choices.sort(key=lambda name: (name not in named, not _is_parser(offered[name])))
            self._first_choices.append(next(iter(choices), ""))
        for name, recipe in given.items():
            if models and not any(name in offered for offered in self.recipes):
                warn(f"the recipe {name} is left out, as {_objection(models[0], recipe)}")

    def setup(self) -> dict[str, object]:
        """start: for the controls that a link leaves out. opening: for a link that names none."""
        runs = [self._describe_run(index) for index in range(len(self._runs))]
        models = [self._describe_model(index, runs) for index in range(len(self._models))]
        labelled = [at for at, item in enumerate(self._runs) if item.run.plan.labelled]
        start = opening = _start_on(runs[min(labelled, default=0)] if runs else None, models)
        if self._starts_on_a_parser and not labelled:
            # With no run chosen, no run's figures stand beside the parser's tree.
            opening = _start_on(None, models)
        methods = [*METHODS, BOTH] if models else []
        if runs:
            methods.append(SAVED)
        every = {name: item for own in self.recipes for name, item in own.items()}
        return {
            "models": models,
            "runs": runs,
            "recipes": models[0]["recipes"] if models else {},
            "recipeLayers": {name: _layers_of(recipe) for name, recipe in every.items()},
            "methods": methods,
            "saved": SAVED,
            "views": VIEWS,
            "start": start,
            "opening": opening,
        }

    @property
    def _starts_on_a_parser(self) -> bool:
        name = self._first_choices[0] if self._models else ""
        return bool(name) and _is_parser(self.recipes[0][name])

    def _describe_model(self, index: int, runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """plain: its controls without a recipe. start: with its best recipe, or as in its run."""
        model, attending = self._models[index], self._models[index]._source.attention_layers
        recipes = {name: _start_of(name, item) for name, item in self.recipes[index].items()}
        plain = {"recipe": "", "method": "split", "view": "rollout"}
        plain |= {"layer": str(attending[-1]), "head": "0"}
        scanned = (run["start"] for run in runs if run["start"].get("model") == str(index))
        live = next((start for start in scanned if start["method"] != SAVED), plain)
        start = plain | recipes.get(self._first_choices[index], live)
        return {
            "name": model.name,
            "layers": model.layers,
            "heads": model.heads,
            "attending": attending,
            "recipes": recipes,
            "plain": plain,
            "start": {name: start[name] for name in _READING},
        }

    def _describe_run(self, index: int) -> dict[str, Any]:
        """A run is read anew, attention and all, if its model and its method or recipe are here."""
        browsed = self._runs[index]
        run, plan, settings = browsed.run, browsed.run.plan, browsed.run.plan.settings
        best = plan.places[browsed.metrics[browsed.headline].best]
        layer, head = map(str, best.cell)
        start = {"run": str(index), "recipe": "", "method": SAVED, "layer": layer, "head": head}
        start["view"] = "layers" if plan.has_curve else settings.view
        start |= {"sentence": "0", "score": str(browsed.headline), "page": "0"}
        if plan.model.revision in self._revisions:
            model = self._revisions.index(plan.model.revision)
            start["model"] = str(model)
            if settings.method in METHODS and not settings.signal:
                start["method"] = settings.method
            for name, recipe in self.recipes[model].items():
                if recipe._data.digest == settings.recipe:
                    start |= _start_of(name, recipe, best if plan.has_curve else None)
                    start["method"] = "split"
        return {
            "name": browsed.name,
            "title": run_title(run),
            "layers": plan.rows,
            "heads": plan.model.heads,
            "scanned": sorted({place.cell[0] for place in plan.places}),
            # Runs that agree in this number their sentences alike.
            "sentences": " ".join([plan.treebank.digest, str(len(run.sentences)), *run.too_long]),
            "hasMap": plan.unit != "recipe",
            # A map of heads has a download of its own; other runs offer their chart.
            "chart": "" if plan.unit == "head" else f"{file_stem(*run_subject(run))}.svg",
            "scores": [metric.shown_title for metric in browsed.metrics],
            "start": start,
        }


def _start_on(run: Mapping[str, Any] | None, models: Sequence[Mapping[str, Any]]) -> Controls:
    """All controls, on a run's best tree or else on the first model's best recipe."""
    start = _START | dict.fromkeys((f"beside_{name}" for name in _READING), "")
    if models:
        start |= {"model": "0", **models[0]["start"]}
    if run is not None:
        start |= run["start"]
    if len(models) > 1:
        start |= _start_beside(start, models)
    return start


def _start_beside(first: Controls, models: Sequence[Mapping[str, Any]]) -> Controls:
    """A model of the first one's shape starts at the same head, and another at its own."""
    index = 1 if first["model"] == "0" else 0
    own, other = models[index], models[int(first["model"])]
    is_alike = all(own[name] == other[name] for name in ("attending", "heads"))
    is_method = not first["recipe"] and first["method"] != SAVED
    reading = first if is_alike and is_method else own["start"]
    return {"beside": str(index), **{f"beside_{name}": reading[name] for name in _READING}}


def _shipped(model: Model) -> dict[str, Recipe]:
    found = {}
    for parser, name in ((True, "shipped parser"), (False, "shipped")):
        for kind in get_args(Kind):
            if recipe := shipped_recipe(model._source, kind, parser):
                found[f"{name}, {kind}"] = Recipe(recipe)
    return found


def _objection(model: Model, recipe: Recipe) -> str:
    """Why the model cannot use the recipe, if it cannot. A panel shows any warnings later."""
    try:
        with caught_warnings():
            recipe_for(model._source, recipe, None)
    except SyntaxlensError as error:
        return error.message
    return ""


def _suiting(model: Model, recipes: Mapping[str, Recipe]) -> dict[str, Recipe]:
    return {name: recipe for name, recipe in recipes.items() if not _objection(model, recipe)}


def _is_parser(recipe: Recipe) -> bool:
    return STRATEGIES[recipe._data.strategy].labelled


def _layers_of(recipe: Recipe) -> list[int]:
    """Those that it has a read-out for, if it has one for each layer."""
    return list(recipe._data.layers) if isinstance(recipe._data, EachLayerData) else []


def _start_of(name: str, recipe: Recipe, place: Place | None = None) -> Controls:
    place = place or recipe._data.weightiest
    layer, head = place.cell
    if not _layers_of(recipe):  # the layer is then only that of the matrix to show
        layer = min(layer, recipe._data.model.layers - 1)
    return {"recipe": name, "view": f"{place.unit}s", "layer": str(layer), "head": str(head)}
