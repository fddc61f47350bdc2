"""The explorer's answers: a panel, a list of sentences or a pair, for a state of its controls."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial

from markupsafe import Markup

from syntaxlens.corpora.text.prose import doubted_lines
from syntaxlens.corpora.text.sentences import read_sentences
from syntaxlens.errors import SyntaxlensError, check_choice, warn
from syntaxlens.jobs.scan.report.live import unseen_miss
from syntaxlens.jobs.scan.report.metrics import method_title
from syntaxlens.jobs.scan.result import Scan
from syntaxlens.models.source import Framing
from syntaxlens.reading.model import Model
from syntaxlens.recipes.recipe import Recipe
from syntaxlens.server.chosen import Chosen
from syntaxlens.server.lens import Lens
from syntaxlens.server.listing import OtherTrees, listing_html
from syntaxlens.server.offers import Offers
from syntaxlens.server.pairs import PairJudge
from syntaxlens.server.panel import Panel
from syntaxlens.server.runs import BrowsedRun
from syntaxlens.server.scores import Scores, scores_of
from syntaxlens.server.state import SAVED, Listing, PairState, State, pick
from syntaxlens.server.wording import caught_warnings
from syntaxlens.trees import Sentence

_NO_MODEL = "To see attention and type sentences, name the model too: explore MODEL RUN."
_NO_RECIPE = "For far better trees, make this model a recipe with the command “syntaxlens fit”."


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
        self._asked = Framing(prefix=prefix or "", source_language=source_language)
        if source_language is not None:
            for model in [model for model in models if model._source.languages] or models:
                model._source.check_language(self._asked)
        self.runs = [BrowsedRun(name, scan) for name, scan in (runs or {}).items()]
        self._lenses = [Lens(model) for model in models]
        self._judges = [PairJudge(model) for model in models]
        self._offers = Offers(models, self.runs, recipes or {})
        self._listed_scores = lru_cache(maxsize=1024)(self._scores)
        self._lock = threading.Lock()

    def setup(self) -> dict[str, object]:
        """What the page's controls offer, and where they start."""
        return self._offers.setup()

    @contextmanager
    def _turn(self) -> Iterator[list[str]]:
        """One job at a time: models would only share the cores, and warnings are per process."""
        with self._lock, caught_warnings() as caveats:
            yield caveats

    def panel(self, state: State) -> Markup:
        with self._turn() as caveats:
            panel = self._saved(state) if state.saved else self._live(state)
        return panel.to_html(caveats)

    def pair(self, state: PairState) -> Markup:
        with self._turn() as caveats:
            judged = pick(self._judges, state.model, "model").judge(state)
        return judged.to_html(caveats)

    def pair_heads(self, state: PairState) -> Markup:
        with self._turn():
            return pick(self._judges, state.model, "model").heads_html(state)

    def sentences(self, state: Listing) -> Markup:
        """Each with the score of the tree that the panel draws for it in this state."""
        browsed = pick(self.runs, state.run, "run")
        if state.saved:
            return listing_html(browsed, state, browsed.place_at(state.layer, state.head))
        try:
            with self._turn():
                chosen = self._chosen(state)
        except SyntaxlensError:  # the panel says why it draws no tree
            return listing_html(browsed, state, None)
        name = f"{chosen.parser.source.name}, read by {chosen.tree_name}"
        anew = OtherTrees(name, partial(self._listed_scores, chosen))
        return listing_html(browsed, state, chosen.place_in(browsed.run.plan), anew)

    def _scores(self, chosen: Chosen, sentence: int) -> Scores:
        """The panel's, for one of the run's sentences. A panel may take its turn between two."""
        state = chosen.state.model_copy(update={"sentence": sentence, "score": 0})
        try:
            with self._turn():
                return self._tree_panel(state, chosen).scores
        except SyntaxlensError:  # such as a sentence that is too long for this model
            return {}

    def _saved(self, state: State) -> Panel:
        browsed = pick(self.runs, state.run, "run")
        if state.sentence is None:
            raise SyntaxlensError("a run holds only its treebank's trees; choose another method")
        plan, place = browsed.run.plan, browsed.place_at(state.layer, state.head)
        if place is None:
            raise SyntaxlensError("this run did not scan that head or layer; choose one in its map")
        name = f"{plan.places[place].title}, {method_title(plan)}"
        hint = "For attention, choose a method." if self._lenses else _NO_MODEL
        if plan.blind_spot:
            warn(plan.blind_spot)
        panel = _saved_panel(browsed, state, place)
        return replace(panel, reading=f"{name}, {SAVED}. {hint}", tree_name=name)

    def _live(self, state: State) -> Panel:
        chosen, lens = self._chosen(state), pick(self._lenses, state.model, "model")
        panel = self._tree_panel(state, chosen)
        if chosen.settings.options.get("reverse"):
            warn("in reverse a word can get several governors, of which one is drawn")
        if state.view == "rollout" and not pick(self._offers.recipes, state.model, "model"):
            panel = replace(panel, reading=f"{panel.reading} {_NO_RECIPE}")
        pieces = state.unit == "pieces"
        matrix = lens.matrix(panel.sentence, chosen.settings.framing, chosen.shown, pieces)
        return replace(panel, matrix=matrix, matrix_name=chosen.matrix_name, unit=state.unit)

    def _chosen(self, state: State) -> Chosen:
        model, recipe = pick(self._lenses, state.model, "model").model, None
        if state.recipe is not None:
            recipes = pick(self._offers.recipes, state.model, "model")
            if not recipes:
                raise SyntaxlensError("this model has no recipe; choose a method")
            check_choice("recipe", state.recipe, recipes)
            recipe = recipes[state.recipe]
        plan = None if state.run is None else pick(self.runs, state.run, "run").run.plan
        return Chosen.of(state, model, recipe, plan, self._asked)

    def _tree_panel(self, state: State, chosen: Chosen) -> Panel:
        """The panel without its matrix. The list of sentences takes its scores from here too."""
        lens = pick(self._lenses, state.model, "model")
        if state.sentence is None:
            typed = _typed(state.text, state.tokenized)
            panel = Panel(lens.tree(typed, chosen.parser), typed)
        else:
            browsed = pick(self.runs, state.run, "run")
            plan, gold = browsed.run.plan, pick(browsed.run.sentences, state.sentence, "sentence")
            tree, form = lens.tree(gold, chosen.parser), chosen.form_against(gold)
            scores = scores_of(tree, gold, form, plan.settings) if form else {}
            panel = _against_gold(browsed, state, tree, scores)
            # Rounding can break a tie otherwise in a batch, and the list has the run's scores.
            if (place := chosen.place_in(plan)) is not None:
                panel = _saved_panel(browsed, state, place)
        model = chosen.parser.source.identity().title
        return replace(panel, model=model, reading=str(chosen), tree_name=chosen.tree_name)


def _against_gold(browsed: BrowsedRun, state: State, tree: Sentence, scores: Scores) -> Panel:
    plan, gold = browsed.run.plan, pick(browsed.run.sentences, state.sentence, "sentence")
    remark = unseen_miss(gold, plan) if scores else ""
    label = browsed.label_of(state.score)
    return Panel(tree, gold, plan.treebank, scores, label, remark, plan.model.title)


def _saved_panel(browsed: BrowsedRun, state: State, place: int) -> Panel:
    plan, sentences = browsed.run.plan, browsed.run.sentences
    at = pick(range(len(sentences)), state.sentence, "sentence")
    tree = browsed.saved_tree(at, place)
    scores = scores_of(tree, sentences[at], plan.form, plan.settings)
    # The run also counted second governors, which the picture names and cannot draw.
    scores[next(iter(scores))] = float(browsed.scores[at, place])
    return _against_gold(browsed, state, tree, scores)


def _typed(text: str, tokenized: bool) -> Sentence:
    try:
        first, *others = read_sentences(doubted_lines([text]), tokenized=tokenized)
    except SyntaxlensError as error:
        raise SyntaxlensError(error.message) from error
    if others:
        warn(f"only the first of these {len(others) + 1} sentences is shown")
    return first
