"""What a run shows: its scores as JSON, its best heads, and whether they beat the baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from syntaxlens.jobs.scan.run import Run
from syntaxlens.scoring.bootstrap import FOLDS, held_out_best, intervals_of_all
from syntaxlens.scoring.counts import Counts, Ratio, Score
from syntaxlens.scoring.degrees import degrees_by_tag
from syntaxlens.scoring.dependency import best_offsets
from syntaxlens.scoring.protocol import count_baselines, make_scorer
from syntaxlens.trees import Head, Sentence

NAMES = {
    "sentence_f1": "sentence F1",
    "corpus_f1": "corpus F1",
    "uuas": "UUAS",
    "uas": "UAS",
    "left": "left-branching",
    "right": "right-branching",
    "balanced": "balanced trees",
    "random": "random trees",
    "oracle": "best possible binary tree",
    "chain": "chain of neighbours",
    "offset": "best fixed offset",
    "next": "next word",
    "previous": "previous word",
}

Offsets = Mapping[str, tuple[int, Ratio]]

# With fewer, a bootstrap interval is far too narrow.
_FEWEST_SENTENCES = 20


def describe_corpus(
    sentences: Sequence[Sentence],
    skipped: Mapping[str, int],
    baselines: Counts,
    names: Sequence[str],
) -> dict[str, Any]:
    """The keys that `inspect`, `scan` and `score` share."""
    scores = dict(zip(names, baselines.scores(), strict=True))
    if "next" in scores:  # directed baselines are the fair ones there; the chain is always given
        chain = count_baselines(make_scorer(sentences, "undirected"), sentences).scores()[0]
        scores = {"chain": chain, **scores}
    return {
        "sentences": len(sentences),
        "words": sum(sum(sentence.is_word) for sentence in sentences),
        "skipped": sum(skipped.values()),
        "skipped_by_cause": dict(skipped),
        "support": baselines.support(),
        "baselines": scores,
    }


def _place(head: Head | None) -> dict[str, int | None]:
    return {"layer": None, "head": None} if head is None else head._asdict()


def results(run: Run, counts: Counts) -> list[Score]:
    settings = run.plan.settings
    about = {"method": settings.method, "view": settings.view, "supervision": settings.supervision}
    return [
        {**about, **_place(head), **score}
        for head, score in zip(run.plan.heads, counts.scores(), strict=True)
    ]


def _best(run: Run, counts: Counts, scores: Sequence[Score]) -> Score:
    best = scores[int(counts.ratio().values.argmax())]
    return {**best, "supervision": "head choice"} if len(run.plan.heads) > 1 else best


def _held_out(
    run: Run, counts: Counts, metrics: Sequence[str], offsets: Offsets
) -> list[dict[str, Any]]:
    """For each metric: the best head, chosen and scored on separate folds, against a baseline."""
    rivals, ratios = [], []
    for metric in metrics:
        plain, best = run.baselines.ratio(metric), held_out_best(counts.ratio(metric))
        field = {name: plain.of(at) for at, name in enumerate(run.plan.baselines)}
        field.pop("oracle", None)
        if metric.startswith("relation_recall."):
            field["offset"] = offsets[metric.partition(".")[2]][1]
        name, bar = max(field.items(), key=lambda item: item[1].values[0])
        rivals.append(name)
        ratios.append(Ratio(np.hstack([best.parts, best.parts - bar.parts]), best.wholes))
    tests = []
    for rival, ratio, (score, gain) in zip(rivals, ratios, intervals_of_all(ratios), strict=True):
        outcome = "beats" if gain.low > 0 else "loses" if gain.high < 0 else "ties"
        if np.count_nonzero(ratio.wholes) < _FEWEST_SENTENCES:
            outcome = "too few sentences"
        figures = {"score": score.to_dict(), "difference": gain.to_dict()}
        tests.append({"outcome": outcome, "baseline": rival, **figures})
    return tests


def _verdict(run: Run, counts: Counts, offsets: Offsets) -> dict[str, Any]:
    """Whether the best head beats the best baseline, as a sentence; and the same for each label."""
    plan, metric = run.plan, counts.metrics[0]
    group = "label_recall" if plan.kind == "constituency" else "relation_recall"
    labels = list(counts.support().get(group, ()))[: None if plan.kind == "constituency" else 8]
    main, *others = _held_out(
        run, counts, [metric, *(f"{group}.{name}" for name in labels)], offsets
    )
    rival, score, gain = main["baseline"], main["score"], main["difference"]
    bar = run.baselines.ratio(metric).values[plan.baselines.index(rival)]

    if len(plan.heads) > 1:
        unit = "head" if plan.settings.view == "heads" else "layer"
        subject = f"the best {unit}, chosen and scored on {FOLDS} separate folds,"
    elif (only := plan.heads[0]) is None:
        subject = "the recipe"
    else:
        subject = str(only) if only.head is None else f"head {only}"
    if counts is run.without_bias:
        subject = f"without the bias, {subject}"
    rival_name = f"the best baseline ({NAMES[rival]}, {bar:.1f})"
    verbs = {"beats": "beats", "loses": "is worse than", "ties": "cannot be told from"}
    if main["outcome"] in verbs:
        text = (
            f"{subject} scores {score['value']:.1f} {NAMES[metric]} and {verbs[main['outcome']]} "
            f"{rival_name}: {gain['value']:+.2f}, "
            f"95% interval {gain['low']:+.2f} to {gain['high']:+.2f}."
        )
    else:
        text = f"{len(run.sentences)} sentence(s) are too few to test against {rival_name}."
    by_label = dict(zip(labels, others, strict=True))
    return {**main, "text": text[0].upper() + text[1:], "labels": by_label}


def summarise(run: Run) -> dict[str, Any]:
    """What `scan --json` prints."""
    plan = run.plan
    skipped = {**plan.skipped, "too_long": len(run.too_long)}
    summary = {
        "model": asdict(plan.model),
        "treebank": dict(plan.treebank),
        "settings": plan.settings.to_dict(),
        "signature": plan.signature,
        "metric": run.counts.metrics[0],
        **describe_corpus(run.sentences, skipped, run.baselines, plan.baselines),
        "unknown_words": run.unknown_words,
    }
    offsets = best_offsets(run.sentences, plan.settings.subtypes, plan.form == "pointers")
    for suffix, counts in (("", run.counts), ("_without_bias", run.without_bias)):
        if counts is not None:
            summary[f"results{suffix}"] = scores = results(run, counts)
            summary[f"best{suffix}"] = _best(run, counts, scores)
            summary[f"verdict{suffix}"] = _verdict(run, counts, offsets)
    if plan.kind == "dependency":
        summary["offsets"] = {
            relation: {"offset": offset, "recall": round(float(recall.values[0]), 3)}
            for relation, (offset, recall) in offsets.items()
        }
        if run.over_tokens:
            best_trees = ((sentence, trees[run.best]) for sentence, trees in run.trees())
            summary["degrees"] = degrees_by_tag(best_trees)
    return summary
