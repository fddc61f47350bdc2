"""A page of a run's sentences, each with the score of the tree that a click on it shows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from markupsafe import Markup

from syntaxlens.draw.page import render
from syntaxlens.server.runs import BrowsedRun
from syntaxlens.server.scores import Scores, written
from syntaxlens.server.state import Listing

_PAGE = 10


@dataclass(frozen=True)
class OtherTrees:
    """Trees that are built on request. scores: takes a sentence's index."""

    name: str
    scores: Callable[[int], Scores]


def listing_html(
    browsed: BrowsedRun, state: Listing, place: int | None, others: OtherTrees | None = None
) -> Markup:
    """place: the run's, if the panel draws its trees. Otherwise it draws `others`, or none.

    Only the run's own trees are known for all sentences, so those always give the order.
    """
    run, before = browsed.run, state.page * _PAGE
    ranked_by = run.best if place is None else place
    shown = browsed.ranking(ranked_by, state.order)[before : before + _PAGE].tolist()
    scores: dict[int, float] = {}
    metric = ""
    if place is not None:
        metric = browsed.metrics[0].title
        scores = {at: browsed.scores[at, place] for at in shown}
    elif others is not None:
        for at in shown:
            if found := others.scores(at):
                metric, scores[at] = next(iter(found.items()))
    return render(
        "explorer_sentences.html",
        lines=[(at, written(scores.get(at, math.nan)), run.sentences[at]) for at in shown],
        metric=metric,
        ranked_by=run.plan.places[ranked_by].title,
        is_ranked=state.order != "treebank",
        is_the_runs=place is not None,
        others=others,
        before=before,
        total=len(run.sentences),
    )
