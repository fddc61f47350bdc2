"""What the explorer offers, and the panel that it draws for a state of its controls."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from markupsafe import Markup
from pydantic import BaseModel, NonNegativeInt

from syntaxlens.corpora.text.sentences import read_sentences
from syntaxlens.draw.attention import attention_svg
from syntaxlens.draw.page import drawing_html, render
from syntaxlens.draw.trees.svg import tree_svg
from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning, check_choice, warn
from syntaxlens.jobs.scan.report.metrics import method_title
from syntaxlens.jobs.scan.result import Scan
from syntaxlens.methods.table import METHODS
from syntaxlens.models.source import Framing
from syntaxlens.reading.model import Model
from syntaxlens.reading.settings import Options, Settings
from syntaxlens.recipes.each_layer import EachLayerData
from syntaxlens.recipes.recipe import Recipe
from syntaxlens.server.panel import Lens
from syntaxlens.server.runs import BrowsedRun, pick
from syntaxlens.trees import VIEWS, Place, Sentence

BOTH = "split + coattention"  # Mareček and Rosa's two trees
SAVED = "as saved in the run"

_EXAMPLE = "The keys to the old cabinet are lying on the kitchen table."
_NO_MODEL = "To see attention and type sentences, name the model too: explore MODEL RUN."


class State(BaseModel):
    """One panel's controls. It shows `text`, or else the run's `sentence`."""

    text: str = ""
    tokenized: bool = False
    run: NonNegativeInt | None = None
    sentence: NonNegativeInt | None = None
    model: NonNegativeInt | None = None
    recipe: str | None = None
    method: str = "split"
    view: str = "rollout"
    layer: NonNegativeInt = 0
    head: NonNegativeInt = 0
    unit: Literal["words", "pieces"] = "words"


class _Content(NamedTuple):
    title: str
    reading: str
    drawings: list[Markup]


class Explorer:
    """runs, recipes: by the names that the page shows.

    prefix, source_language: as in `parse`. The language is for those models that take one.
    """

    def __init__(
        self,
        models: Sequence[Model],
        runs: Mapping[str, Scan] | None = None,
        recipes: Mapping[str, Recipe] | None = None,
        prefix: str | None = None,
        source_language: str | None = None,
    ) -> None:
        if source_language is not None:
            for model in [model for model in models if model._source.languages] or models:
                model._source.check_language(Framing(source_language=source_language))
        self._language = source_language
        self.runs = [BrowsedRun(name, scan) for name, scan in (runs or {}).items()]
        self._lenses = [Lens(model) for model in models]
        self._recipes, self._prefix = dict(recipes or {}), prefix
        for recipe in self._lenses[0].shipped_recipes() if models else ():
            self._recipes.setdefault(f"shipped, {recipe.kind}", recipe)
        self._revisions = [model._source.identity().revision for model in models if runs]
        # One panel at a time: the models would only share the cores, and warnings are per process.
        self._lock = threading.Lock()

    def setup(self) -> dict[str, object]:
        """What the page's controls offer, and where they start."""
        models = [lens.model for lens in self._lenses]
        runs = [self._describe(index) for index in range(len(self.runs))]
        recipes = {name: self._start_of_recipe(name) for name in self._recipes if models}
        start = dict.fromkeys(("run", "sentence", "model", "beside", "recipe"), "")
        start |= dict.fromkeys(("layer", "head", "score", "page"), "0")
        start |= {"text": _EXAMPLE, "tokenized": "false", "unit": "words", "order": "best"}
        if models:
            start |= {"model": "0", "beside": "1" if len(models) > 1 else ""}
            last = models[0]._source.attention_layers[-1]
            start |= {"method": "split", "view": "rollout", "layer": str(last)}
            start |= next(iter(recipes.values()), {})
        methods = [*METHODS, BOTH] if models else []
        if runs:
            methods.append(SAVED)
        return {
            "models": [{"name": m.name, "layers": m.layers, "heads": m.heads} for m in models],
            "runs": runs,
            "recipes": recipes,
            "recipeLayers": {name: self._layers_of(name) for name in recipes},
            "methods": methods,
            "saved": SAVED,
            "views": VIEWS,
            "start": start | (runs[0]["start"] if runs else {}),
        }

    def _layers_of(self, name: str) -> list[int]:
        """Those that a recipe has a read-out for, if it has one for each layer."""
        recipe = self._recipes[name]._data
        return list(recipe.layers) if isinstance(recipe, EachLayerData) else []

    def _start_of_recipe(self, name: str, place: Place | None = None) -> dict[str, str]:
        recipe = self._recipes[name]._data
        place = place or recipe.weightiest
        layer, head = place.cell
        if not self._layers_of(name):  # the layer is then only that of the matrix to show
            layer = min(layer, recipe.model.layers - 1)
        return {"recipe": name, "view": f"{place.unit}s", "layer": str(layer), "head": str(head)}

    def _describe(self, index: int) -> dict[str, Any]:
        """A run is read anew, attention and all, if its model and its method or recipe are here."""
        browsed = self.runs[index]
        plan, settings = browsed.run.plan, browsed.run.plan.settings
        best = plan.places[browsed.run.best]
        layer, head = map(str, best.cell)
        start = {"run": str(index), "layer": layer, "head": head}
        start |= {
            "method": SAVED,
            "view": "layers" if plan.has_curve else settings.view,
            "recipe": "",
        }
        start |= dict.fromkeys(("sentence", "score", "page"), "0")
        if plan.model.revision in self._revisions:
            start["model"] = str(self._revisions.index(plan.model.revision))
            if settings.method in METHODS and not settings.signal:
                start["method"] = settings.method
            for name, recipe in self._recipes.items():
                if recipe._data.digest == settings.recipe:
                    start |= self._start_of_recipe(name, best if plan.has_curve else None)
                    start["method"] = "split"
        return {
            "name": browsed.name,
            "layers": plan.rows,
            "heads": plan.model.heads,
            "hasMap": plan.unit != "recipe",
            "scores": [metric.full_title for metric in browsed.metrics],
            "start": start,
        }

    def panel(self, state: State) -> Markup:
        with self._lock, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SyntaxlensWarning)
            saved = state.method == SAVED and state.recipe is None
            content = self._saved(state) if saved else self._live(state)
        caveats = [str(item.message) for item in caught if item.category is SyntaxlensWarning]
        return render(
            "explorer_panel.html", **content._asdict(), caveats=list(dict.fromkeys(caveats))
        )

    def _saved(self, state: State) -> _Content:
        browsed = pick(self.runs, state.run, "run")
        if state.sentence is None:
            raise SyntaxlensError("a run holds only its treebank's trees; choose another method")
        name, tree = browsed.saved_tree(state.sentence, state.layer, state.head)
        plan = browsed.run.plan
        hint = "For attention, choose a method." if self._lenses else _NO_MODEL
        drawing = _tree_drawing(tree, browsed.run.sentences[state.sentence])
        reading = f"{name}, {method_title(plan)}, {SAVED}. {hint}"
        return _Content(plan.model.title, reading, [drawing])

    def _live(self, state: State) -> _Content:
        lens = pick(self._lenses, state.model, "model")
        gold = None
        if state.sentence is not None:
            gold = pick(pick(self.runs, state.run, "run").run.sentences, state.sentence, "sentence")
        sentence = gold or _typed(state.text, state.tokenized)
        method, recipe, layer = state.method.split(" + "), None, None
        if state.recipe is not None:
            check_choice("recipe", state.recipe, self._recipes)
            method, recipe = [], self._recipes[state.recipe]
            if self._layers_of(state.recipe):
                layer = state.layer
                # The model's output has no attention of its own to show.
                shown = min(layer, lens.model._source.attention_layers[-1])
                state = state.model_copy(update={"layer": shown})
        options = dict(self._options(state))
        if lens.model._source.languages:
            options["source_language"] = self._language_of(state, recipe)
        panel = lens.look(sentence, state.unit == "pieces", method, recipe, options, layer)
        if panel.settings.options.get("reverse"):
            warn("In reverse a word can get several governors, of which one is drawn.")
        matrix = attention_svg(panel.matrix, panel.labels, tokens=panel.tokens)
        attention = drawing_html("attention", f"Attention between {state.unit}", matrix)
        drawings = [_tree_drawing(panel.tree, gold), attention]
        return _Content(lens.model.name, _reading(state, panel.settings), drawings)

    def _language_of(self, state: State, recipe: Recipe | None) -> str | None:
        """The one that was asked for, or else the run's, or else the recipe's."""
        named = [self._language]
        if state.run is not None:
            named.append(pick(self.runs, state.run, "run").run.plan.settings.source_language)
        if recipe is not None:
            named.append(recipe._data.source_language)
        return next(filter(None, named), None)

    def _options(self, state: State) -> Options:
        """Those of `parse`. The run's own method keeps the run's settings, so gives its trees."""
        options: dict[str, object] = {"view": state.view, "prefix": self._prefix}
        if state.run is not None and state.recipe is None:
            settings = pick(self.runs, state.run, "run").run.plan.settings
            options["prefix"] = self._prefix or settings.prefix
            if state.method == settings.method and not settings.signal:
                options |= {**settings.options, "pooling": settings.pooling}
                options |= {"punctuation": settings.punctuation, "prefix": settings.prefix}
                options |= {"special_tokens": settings.special_tokens, "spacing": settings.spacing}
                options["heads"] = settings.heads if state.view == settings.view else None
        if state.view == "heads":
            return options | {"heads": [(state.layer, state.head)]}
        return options | {"layer": state.layer}


def _typed(text: str, tokenized: bool) -> Sentence:
    try:
        first, *others = read_sentences([text], tokenized=tokenized)
    except SyntaxlensError as error:
        advice = error.message.replace(", one sentence a line,", "")
        advice = advice.replace("pass --tokenized", "tick “Split at spaces only”")
        raise SyntaxlensError(advice) from error
    if others:
        warn(f"Only the first of these {len(others) + 1} sentences is shown.")
    return first


def _tree_drawing(tree: Sentence, gold: Sentence | None) -> Markup:
    if gold is None:
        return drawing_html("tree", "Tree", tree_svg(tree))
    if (tree.brackets and gold.brackets) or (tree.governors and gold.governors):
        return drawing_html("tree", f"Sentence {gold.id}, against gold", tree_svg(tree, gold))
    return drawing_html("tree", f"Sentence {gold.id}; gold is of the other kind", tree_svg(tree))


def _reading(state: State, settings: Settings) -> str:
    """How the panel was made, in words."""
    matrix = {
        "heads": f"head {state.layer}.{state.head}",
        "layers": f"the mean of layer {state.layer}",
        "rollout": f"the rollout up to layer {state.layer}",
    }[state.view]
    if state.recipe is not None:
        at = f" at layer {settings.layers[0]}" if settings.layers else ""
        tree = f"The tree is the recipe's{at} (gold data used: {settings.supervision})."
        return f"{tree} The matrix is {matrix}."
    if settings.heads and state.view != "heads":
        matrix += f" (only {', '.join(map(str, settings.heads))})"
    numbers = (item for item in settings.options.items() if isinstance(item[1], float))
    tuned = "".join(f" with {name} {value:g}" for name, value in numbers)
    prefix = f", after “{settings.prefix.strip()}”" if settings.prefix else ""
    return f"Read by {state.method}{tuned} from {matrix}{prefix}."
