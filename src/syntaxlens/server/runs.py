"""A run as the explorer shows it: its head map, its sentences in order, and its saved trees."""

from functools import lru_cache
from itertools import islice

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from syntaxlens.draw.page import render
from syntaxlens.draw.style import figure_bytes, with_footer
from syntaxlens.jobs.scan.report import figures
from syntaxlens.jobs.scan.report.head_map import head_map_html
from syntaxlens.jobs.scan.report.live import predicted_tree, sentence_scores
from syntaxlens.jobs.scan.report.metrics import caveats_of, headline_of, metrics_of, run_title
from syntaxlens.jobs.scan.result import Scan
from syntaxlens.server.state import Order, pick
from syntaxlens.server.wording import for_page
from syntaxlens.trees import Pairs, Place, Sentence


class BrowsedRun:
    """scores: [sentences, places], by the main metric.

    headline: the index of the metric by which the scan names its best head.
    """

    def __init__(self, name: str, scan: Scan) -> None:
        self.name, self.run = name, scan._run
        self.metrics = metrics_of(scan._summary)
        self.headline = headline_of(self.metrics)
        self.scores = sentence_scores(self.run)
        self._summary = scan._summary
        self._lengths = np.array([sum(sentence.is_word) for sentence in self.run.sentences])
        self._trees = lru_cache(maxsize=8)(self._read_trees)

    def map_html(self, score: int) -> Markup:
        metric = pick(self.metrics, score, "score")
        has_map = self.run.plan.unit != "recipe"
        return render(
            "explorer_map.html",
            title=run_title(self.run),
            verdict=self._summary.parser_verdict,
            map=head_map_html(self.run, metric) if has_map else None,
            metric=metric,
            caveats=[for_page(caveat) for caveat in self.run.caveats],
        )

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
        return figure_bytes(with_footer(figure, " ".join(caveats_of(self.run, metric))), "svg")

    def label_of(self, score: int) -> str:
        """The phrase label or the relation that a score is the recall of, if there is one."""
        group, _, label = pick(self.metrics, score, "score").name.partition(".")
        return label if group in ("label_recall", "relation_recall") else ""

    def ranking(self, place: int, order: Order) -> NDArray[np.intp]:
        """The sentences. Of two that score the same, the longer says more, so comes first."""
        scores = self.scores[:, place]
        if order == "treebank":
            return np.arange(len(scores))
        return np.lexsort((-self._lengths, -scores if order == "best" else scores))

    def saved_tree(self, sentence: int, place: int) -> Sentence:
        return predicted_tree(self.run, sentence, place, self._trees(sentence))

    def place_at(self, layer: int, head: int) -> int | None:
        """The index of what the run scanned there: the head, its layer, or the one recipe."""
        places = self.run.plan.places
        meant = (Place(layer, head), Place(layer), Place())
        return next((places.index(place) for place in meant if place in places), None)

    def _read_trees(self, sentence: int) -> Pairs:
        return next(islice(self.run.trees(), sentence, None))[1]
