"""A run as the explorer shows it: its head map, its sentences in order, and its saved trees."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import Literal, TypeVar

import numpy as np
from markupsafe import Markup

from syntaxlens.draw.page import render
from syntaxlens.draw.style import figure_bytes
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.scan.report import figures
from syntaxlens.jobs.scan.report.head_map import head_map_html
from syntaxlens.jobs.scan.report.live import predicted_tree, sentence_scores
from syntaxlens.jobs.scan.report.metrics import metrics_of, run_title
from syntaxlens.jobs.scan.result import Scan
from syntaxlens.trees import Pairs, Place, Sentence

Order = Literal["best", "worst", "treebank"]

_PAGE = 10

Item = TypeVar("Item")


def pick(items: Sequence[Item], index: int | None, what: str) -> Item:
    """Requests name things by number alone, so they reach only what the command line named."""
    if index is None or not 0 <= index < len(items):
        raise SyntaxlensError(f"this explorer has no such {what}; choose another")
    return items[index]


class BrowsedRun:
    def __init__(self, name: str, scan: Scan) -> None:
        self.name, self.run = name, scan._run
        self.metrics = metrics_of(scan._summary)
        self._summary = scan._summary
        self._scores = sentence_scores(self.run)
        self._lengths = np.array([sum(sentence.is_word) for sentence in self.run.sentences])
        self._trees = lru_cache(maxsize=8)(self._read_trees)

    def map_html(self, score: int) -> Markup:
        metric = pick(self.metrics, score, "score")
        has_map = self.run.plan.unit != "recipe"
        title, caveat = run_title(self.run), self.run.plan.treebank.caveat
        title = f"{self._summary.parser_verdict} {title}".lstrip()
        drawn = head_map_html(self.run, metric) if has_map else None
        return render("explorer_map.html", title=title, map=drawn, metric=metric, caveat=caveat)

    def map_svg(self, score: int) -> bytes:
        metric = pick(self.metrics, score, "score")
        if self.run.plan.unit == "head":
            figure = figures.head_map(self.run, metric)
        elif self._summary.curves and score == 0:
            figure = figures.curves_with_bands(self._summary, metric)
        elif self.run.plan.unit == "layer":
            figure = figures.layer_curve(self.run, [metric])
        else:
            figure = figures.baseline_bars(self.run, metric)
        return figure_bytes(figure, "svg")

    def sentences_html(self, layer: int, head: int, order: Order, page: int) -> Markup:
        """A page of sentences. Of two that score the same, the longer says more, so comes first."""
        index = self._index(layer, head)
        index = self.run.best if index is None else index
        scores = self._scores[:, index]
        ranking = np.arange(len(scores))
        if order != "treebank":
            ranking = np.lexsort((-self._lengths, -scores if order == "best" else scores))
        shown = ranking[page * _PAGE : (page + 1) * _PAGE].tolist()
        figures = {at: "–" if np.isnan(scores[at]) else f"{scores[at]:.0f}" for at in shown}
        lines = [(at, figure, self.run.sentences[at]) for at, figure in figures.items()]
        title = f"{self.run.plan.places[index].title}: {self.metrics[0].title}"
        counts = {"before": page * _PAGE, "total": len(scores)}
        return render("explorer_sentences.html", title=title, lines=lines, **counts)

    def saved_tree(self, sentence: int, layer: int, head: int) -> tuple[str, Sentence]:
        """The name of the head, and the tree that the scan saved for it."""
        pick(self.run.sentences, sentence, "sentence")
        index = self._index(layer, head)
        if index is None:
            raise SyntaxlensError("this run did not scan that head or layer; choose one in its map")
        tree = predicted_tree(self.run, sentence, index, self._trees(sentence))
        return self.run.plan.places[index].title, tree

    def _index(self, layer: int, head: int) -> int | None:
        places = self.run.plan.places
        meant = (Place(layer, head), Place(layer), Place())
        return next((places.index(place) for place in meant if place in places), None)

    def _read_trees(self, sentence: int) -> Pairs:
        return next(islice(self.run.trees(), sentence, None))[1]
