"""A scan's figures as a logger takes them: one number a name, and the same names at every step."""

import re
from collections.abc import Iterator
from statistics import mean

from syntaxlens.jobs.scan.findings import Findings, Summary
from syntaxlens.jobs.scan.held_out import HeldOut
from syntaxlens.methods.table import AS_SET
from syntaxlens.scoring.rounding import for_json

Figures = Iterator[tuple[str, float]]


def flat_figures(summary: Summary, prefix: str) -> dict[str, float]:
    figures: dict[str, float] = {}
    for variant, found in summary.variants.items():
        figures |= {name + variant.suffix: value for name, value in _of_variant(summary, found)}
    if causal := summary.causal:
        figures |= _of_test("causal/uuas", causal.test)
        for relation, seen in causal.relations.items():
            if seen.test:
                figures |= _of_test(f"causal/relation_recall.{relation}", seen.test)
    for name, score in summary.corpus.baselines.items():
        if summary.metric in score:
            figures[f"baseline/{name}"] = score[summary.metric]
    # MLflow refuses other characters in a name, such as the colon of nmod:poss.
    named = {prefix + re.sub(r"[^\w./-]", "_", name): float(n) for name, n in figures.items()}
    return dict(for_json(named))


def _of_test(name: str, test: HeldOut) -> Figures:
    yield name, test.score.value
    yield f"{name}_over_baseline", test.difference.value


def _of_variant(summary: Summary, found: Findings) -> Figures:
    plan, metrics = summary.run.plan, [summary.metric]
    yield from _of_test(summary.metric, found.test)
    group = "label_recall" if plan.kind == "constituency" else "relation_recall"
    for label, test in found.labels.items():
        yield f"{group}.{label}", test.score.value
    if found is summary.variants[AS_SET] and summary.parser and summary.parser.metric:
        metrics.append(labelled := summary.parser.metric)
        curve = found.curves.get(labelled)
        yield labelled, curve.held_out.value if curve else found.scores[0][labelled]
    for unit, number in vars(plan.places[found.best]).items():
        if number is not None:
            yield f"best_{unit}", number
    for layer in dict.fromkeys(place.layer for place in plan.places if place.layer is not None):
        own = [found.scores[at] for at, place in enumerate(plan.places) if place.layer == layer]
        for metric in metrics:
            yield f"layer_{layer}/{metric}", mean(score[metric] for score in own)
