"""What a score that the reader chooses changes in the head's table and in the example trees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from syntaxlens.draw.downloads import file_stem
from syntaxlens.draw.escaping import visible
from syntaxlens.jobs.scan.report.metrics import Metric
from syntaxlens.jobs.scan.run import Run
from syntaxlens.methods.table import AS_SET
from syntaxlens.scoring.dependency import LENGTHS, length_band, relation_name
from syntaxlens.trees import Sentence


@dataclass(frozen=True)
class Stressed:
    """A label, a relation or an edge length in one example sentence.

    lines: the `data-tokens` of its phrases or edges in a drawing.
    gold: how many of them gold has. found: how many of those each head finds.
    """

    name: str
    lines: Sequence[str]
    gold: int
    found: Sequence[int]


@dataclass(frozen=True)
class Choice:
    """row, column: the score's cell in a head's table. slug: for the name of a download.

    examples: none for a score of whole trees. remark: where the drawn trees are not what it counts.
    """

    title: str
    row: int
    column: int
    slug: str
    examples: Sequence[Stressed]
    remark: str


def choices_of(run: Run, metrics: Sequence[Metric], examples: Sequence[int]) -> list[Choice]:
    """One for each metric. examples: the indices of the sentences that are drawn."""
    drawn = {metric.name: metric for metric in metrics if metric.variant == AS_SET}
    stressed = {name: _stressed(run, metric, examples) for name, metric in drawn.items()}
    return [
        Choice(
            title=visible(metric.shown_title),
            row=list(drawn).index(metric.name),
            column=1 + list(run.variants).index(metric.variant),
            slug=file_stem(metric.title)[:40],
            examples=stressed[metric.name],
            remark=_remark(run, metric),
        )
        for metric in metrics
    ]


def _stressed(run: Run, metric: Metric, examples: Sequence[int]) -> list[Stressed]:
    if not (metric.support and examples):
        return []
    if metric.as_seen:
        ratio = metric.as_seen.on(examples)
    else:
        ratio = run.counts().on(examples).ratio(metric.name)
    name, found = visible(metric.title), ratio.parts.astype(int).tolist()
    return [
        Stressed(name, _lines(run, metric, run.sentences[at]), int(gold), own)
        for at, gold, own in zip(examples, ratio.wholes, found, strict=True)
    ]


def _lines(run: Run, metric: Metric, gold: Sentence) -> list[str]:
    group, _, wanted = metric.name.partition(".")
    tokens = np.flatnonzero(gold.is_word).tolist()
    if group == "label_recall":
        phrases = (item for item in gold.word_brackets() if item.end - item.start > 1)
        return [f"{tokens[s]}-{tokens[e - 1]}" for s, e, label in phrases if label == wanted]
    lines = []
    for governor, dependent, relation in gold.word_edges():
        own = relation_name(relation, run.plan.settings.subtypes)
        length = LENGTHS[length_band(governor, dependent)]
        if wanted == (own if group == "relation_recall" else length):
            lines.append(f"{tokens[governor]} {tokens[dependent]}")
            if run.plan.form != "pointers" or metric.as_seen:
                lines.append(f"{tokens[dependent]} {tokens[governor]}")
    return lines


def _remark(run: Run, metric: Metric) -> str:
    if without := metric.variant.without:
        return f"These trees and their scores are with the {without}; the others are not stored."
    if metric.as_seen:
        return (
            "This score reads attention in the direction that the model can see, but the lines are"
            " marked for the direction that the scan asked for. So the two may disagree."
        )
    if run.plan.form == "directed":
        return "A reversed edge is drawn as wrong, but UUAS and recall count it as found."
    return "Phrases of one word are not counted." if metric.name.startswith("label_") else ""
