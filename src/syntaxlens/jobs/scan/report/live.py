"""The live part of a scan's report: a head map, and the chosen head's scores and trees.

Everything is drawn here, beforehand; the page's script only swaps the pieces in and out.
"""

import base64
import gzip
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from itertools import islice

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from syntaxlens.draw.page import drawing_html, render
from syntaxlens.draw.tables import Cell, Table
from syntaxlens.draw.trees.emphasis import halo
from syntaxlens.draw.trees.svg import tree_svg
from syntaxlens.jobs.scan.report.choices import choices_of
from syntaxlens.jobs.scan.report.head_map import head_map_html
from syntaxlens.jobs.scan.report.metrics import (
    Metric,
    caveats_of,
    headline_of,
    run_subject,
    run_title,
)
from syntaxlens.jobs.scan.run import Plan, Run
from syntaxlens.methods.decoders.attach import attach
from syntaxlens.methods.table import AS_SET
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.trees import ROOT, Pairs, Sentence

# The examples are chosen by length alone, so they flatter no head.
_EXAMPLE_LENGTHS = (7, 10, 13, 16, 19)
_LONGEST_EXAMPLE = 60

# A head's trees unpack to 35 kB. Past the first number of heads, only the best are drawn.
_ALL_DRAWN, _BEST_DRAWN = 400, 100

_LENGTH_BANDS = ((2, 10), (11, 20), (21, 30), (31, 40), (41, None))


def predicted_tree(run: Run, at: int, place: int, trees: Pairs) -> Sentence:
    """One of a sentence's stored trees. at, place: indices in `run.sentences` and the places."""
    if run.parses:
        return run.parses[place].trees[at]
    sentence, pairs = run.sentences[at], trees[place]
    nodes = [index for index, word in enumerate(sentence.is_word) if word or run.over_tokens]
    tree = attach(sentence, nodes, pairs, run.plan.form)
    edges = [] if run.plan.form == "spans" else [edge for edge in pairs.tolist() if edge[0] != ROOT]
    surplus = len(edges) - len({dependent for _, dependent in edges})
    if run.plan.form == "pointers" and surplus:
        return replace(tree, notes=(f"Scored but not drawn: {surplus} second governor(s)",))
    return replace(tree, notes=())


def unseen_miss(gold: Sentence, plan: Plan) -> str:
    """Why the F1 is lower than a count of the picture's lines would make it, if it is."""
    whole = [item for item in gold.word_brackets() if item.end - item.start == len(gold.words)]
    if len(whole) < 2 or plan.form != "spans" or plan.settings.protocol == "strict":
        return ""
    chain = "Gold has several phrases over the whole sentence."
    return f"{chain} The run's protocol counts that as one more missed span."


def sentence_scores(run: Run) -> NDArray[np.float64]:
    """[sentences, heads]: the main metric; NaN where a sentence has no gold edge to find."""
    ratio = run.counts().ratio()
    return 100 * ratio.parts / np.where(ratio.wholes > 0, ratio.wholes, np.nan)[:, None]


def live_html(run: Run, metrics: Sequence[Metric], *, examples: bool) -> Markup:
    """examples: whether some of the treebank's sentences may be shown."""
    has_map = run.plan.unit != "recipe"
    by_length = _length_tables(run, metrics[0])
    drawn = _heads_to_draw(metrics)
    scores = sentence_scores(run)
    chosen = _example_sentences(run, scores) if examples else []
    opening = headline_of(metrics)
    content = {
        "names": [place.number for place in run.plan.places],
        "first": metrics[opening].best,
        "maps": [head_map_html(run, metric) for metric in metrics if has_map],
        "figures": [
            _score_table(run, metrics, index).to_html() + table.to_html()
            for index, table in enumerate(by_length)
        ],
        # By sentence and then by head, so that drawings that differ little lie side by side.
        "examples": _examples(run, metrics[0], scores, chosen, drawn),
        "choices": [asdict(choice) for choice in choices_of(run, metrics, chosen)],
        "halo": halo(""),
    }
    packed = gzip.compress(json.dumps(content).encode(), compresslevel=6, mtime=0)
    titles = [metric.shown_title for metric in metrics]
    encoded = Markup(base64.b64encode(packed).decode())
    counts = {"heads": len(run.plan.places), "drawn": len(drawn), "best": _BEST_DRAWN}
    parts = {"packed": encoded, "titles": titles, "metric": metrics[0], "opening": opening}
    return render("live.html", examples=examples, has_map=has_map, **parts, **counts)


def _heads_to_draw(metrics: Sequence[Metric]) -> Collection[int]:
    """All; or of very many, the best by the main metric and the very best by each other one."""
    main = metrics[0].values
    if len(main) <= _ALL_DRAWN:
        return range(len(main))
    best = np.argsort(-main, kind="stable")[:_BEST_DRAWN].tolist()
    return {*best, *(metric.best for metric in metrics)}


def _score_table(run: Run, metrics: Sequence[Metric], index: int) -> Table:
    rows: list[list[Cell]] = []
    for metric in (metric for metric in metrics if metric.variant == AS_SET):
        values = (other.values[index] for other in metrics if other.name == metric.name)
        name = metric.title + metric.hint
        rows.append([name, *values, metric.best_baseline[1], metric.support or ""])
    scores = [variant.label("", "Without {}") or "Score" for variant in run.variants]
    header = ["", *scores, "Best baseline", "In gold"]
    return Table(run.plan.places[index].title, header, rows, decimals=1)


def _length_tables(run: Run, metric: Metric) -> list[Table]:
    """One for each head, beside the baseline that is best overall."""
    rival = metric.best_baseline[0]
    column = [NAMES[name] for name in run.plan.baselines].index(rival)
    ours, theirs = run.counts().ratio(), run.baselines.ratio()
    lengths = np.array([sum(sentence.is_word) for sentence in run.sentences])
    bands = []
    for low, high in _LENGTH_BANDS:
        inside = (lengths >= low) & (lengths <= (high or np.inf))
        if ours.wholes[inside].any():
            name = f"{low}–{high}" if high else f"{low} or more"
            bar = theirs.on(inside).values[column]
            bands.append((name, ours.on(inside).values, bar, int(inside.sum())))
    tables = []
    for index, place in enumerate(run.plan.places):
        header = ["Words", place.title, rival.capitalize(), "Sentences"]
        rows: list[list[Cell]] = [[band, own[index], bar, size] for band, own, bar, size in bands]
        tables.append(Table(f"{metric.title} by sentence length", header, rows, decimals=1))
    return tables


def _example_sentences(run: Run, scores: NDArray[np.float64]) -> list[int]:
    lengths = {index: sum(sentence.is_word) for index, sentence in enumerate(run.sentences)}
    free = {i: n for i, n in lengths.items() if n <= _LONGEST_EXAMPLE and np.isfinite(scores[i, 0])}
    chosen: list[int] = []
    for wanted in _EXAMPLE_LENGTHS[: len(free)]:
        chosen.append(min(free, key=lambda index: abs(free[index] - wanted)))
        del free[chosen[-1]]
    return chosen


def _examples(
    run: Run,
    metric: Metric,
    scores: NDArray[np.float64],
    chosen: Sequence[int],
    heads: Collection[int],
) -> list[list[Markup]]:
    """For each chosen sentence, each head's drawing; an empty one for those not among `heads`."""
    subject, about = run_subject(run), f"{run_title(run)}."
    drawn: dict[int, list[Markup]] = {index: [Markup()] * scores.shape[1] for index in chosen}
    for index, (gold, trees) in enumerate(islice(run.trees(), max(chosen, default=-1) + 1)):
        for head in heads if index in chosen else ():
            place, sentence = run.plan.places[head], f"sentence {gold.id}"
            title = f"{place.title}, {sentence}: {metric.title} {scores[index, head]:.1f}"
            picture = tree_svg(predicted_tree(run, index, head, trees), gold)
            names = *subject, place.title.lower() if place.number else "", sentence
            notes = caveats_of(run, metric), about, unseen_miss(gold, run.plan)
            drawn[index][head] = drawing_html("tree", title, picture, names, *notes)
    return list(drawn.values())
