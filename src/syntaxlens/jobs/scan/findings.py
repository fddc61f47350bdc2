"""What a run shows: its scores, its best heads, and whether they beat the baselines."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any, Literal

import numpy as np

from syntaxlens.jobs.scan.run import Run
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.choice import FOLDS, Margin, intervals, testable
from syntaxlens.scoring.corpus import NAMES, Corpus, Selection
from syntaxlens.scoring.counts import Counts, Ratio, Score
from syntaxlens.scoring.dependency import Degrees, Offset, best_offsets, degrees_by_tag
from syntaxlens.scoring.estimates import Estimates
from syntaxlens.scoring.labelled import Calibration, labelled_counts, labels_of
from syntaxlens.store.files import plain
from syntaxlens.store.shard import Parses

_TESTED_RELATIONS = 8

Outcome = Literal["beats", "loses", "ties", "too few sentences"]
_VERBS = {"beats": "beats", "loses": "is worse than", "ties": "cannot be told from"}


@dataclass(frozen=True)
class HeldOut:
    """The best head, chosen and scored on separate folds, against the best baseline.

    The intervals allow for the choice of both, and a label's for the other labels' tests too.
    """

    outcome: Outcome
    baseline: str
    score: Interval
    difference: Interval


@dataclass(frozen=True)
class Findings:
    """Of one variant of the method.

    scores: one for each of the plan's places. best: the index of the highest on these sentences.
    test, verdict: for the main metric, as figures and as a sentence. labels: each one's test.
    """

    scores: Sequence[Score]
    best: int
    test: HeldOut
    verdict: str
    labels: Mapping[str, HeldOut]


@dataclass(frozen=True)
class ParserFindings:
    """scores: none if gold has no labels. calibration: by `unlabelled` and `labelled`."""

    scores: Estimates
    calibration: Mapping[str, Calibration]

    @property
    def figures(self) -> dict[str, float]:
        errors = {f"calibration_error.{k}": round(c.error, 4) for k, c in self.calibration.items()}
        return {**self.scores.values, **errors}

    @property
    def verdict(self) -> str:
        errors = (f"{own.error:.3f} {name}" for name, own in self.calibration.items())
        calibration = f"Its calibration error is {' and '.join(errors)}."
        metric = next(iter(self.scores.values), None)
        if metric is None:
            return f"The treebank has no labels to score the parser's against. {calibration}"
        score = f"The parser scores {self.scores.values[metric]:.1f} {NAMES[metric]}"
        if interval := self.scores.intervals.get(metric):
            score += f", 95% interval {interval.low:.1f} to {interval.high:.1f}"
        return f"{score}. {calibration}"


@dataclass(frozen=True)
class Summary:
    """offsets: by relation. degrees: of the best result by part of speech, with punctuation."""

    run: Run
    corpus: Corpus
    variants: Mapping[Variant, Findings]
    offsets: Mapping[str, Offset]
    degrees: Mapping[str, Degrees] | None
    parser: ParserFindings | None = None

    @property
    def verdicts(self) -> list[str]:
        parser = [self.parser.verdict] if self.parser else []
        return [*parser, *(found.verdict for found in self.variants.values())]

    @property
    def metric(self) -> str:
        return self.run.counts().metrics[0]

    @property
    def supervision(self) -> str:
        """That of the best result: choosing among several takes gold trees."""
        plan = self.run.plan
        return "head choice" if len(plan.places) > 1 else plan.settings.supervision

    def to_dict(self) -> dict[str, Any]:
        plan, settings = self.run.plan, self.run.plan.settings
        data = {
            "model": asdict(plan.model),
            "settings": settings.to_dict(),
            "signature": plan.signature,
            "metric": self.metric,
            **self.corpus.to_dict(),
            "unknown_words": self.run.unknown_words,
        }
        about = {"method": settings.method, "view": settings.view}
        about["supervision"] = settings.supervision
        for variant, found in self.variants.items():
            scored = zip(plan.places, found.scores, strict=True)
            results = [about | asdict(place) | score.to_dict() for place, score in scored]
            if self.parser:
                results[0]["intervals"] = self.parser.scores.intervals_to_dict()
            data[f"results{variant.suffix}"] = results
            data[f"best{variant.suffix}"] = results[found.best] | {"supervision": self.supervision}
            worded = {"text": found.verdict, "labels": plain(found.labels)}
            data[f"verdict{variant.suffix}"] = asdict(found.test) | worded
        if plan.kind == "dependency":
            fixed = self.offsets.items()
            data["offsets"] = {key: {"offset": o.offset, "recall": o.percent} for key, o in fixed}
        if self.degrees is not None:
            data["degrees"] = plain(self.degrees)
        return data


def joined_to_dict(summaries: Sequence[Summary]) -> dict[str, object]:
    """Several scans as one object: all their results, and each whole under `scans`."""
    scans = [summary.to_dict() for summary in summaries]
    if len(scans) == 1:
        return scans[0]
    shared = ("model", "treebank", "sentences", "words", "skipped", "baselines")
    joined = {key: scans[0][key] for key in shared}
    for summary, scan in zip(summaries, scans, strict=True):
        # Methods show the model different pieces, so one may skip a sentence that another scores.
        own = {"sentences": summary.corpus.sentences}
        for key in (f"results{variant.suffix}" for variant in summary.variants):
            joined.setdefault(key, []).extend(result | own for result in scan[key])
    signature = " + ".join(summary.run.plan.signature for summary in summaries)
    return {**joined, "signature": signature, "scans": scans}


def _baselines(run: Run, metric: str, offsets: Mapping[str, Offset]) -> tuple[str, Ratio]:
    """The name of the best baseline, and the scores of all that could be it."""
    ratio = run.baselines.ratio(metric)
    names = [name for name in run.plan.baselines if name != "oracle"]
    parts = ratio.parts[:, [run.plan.baselines.index(name) for name in names]]
    if metric.startswith("relation_recall."):
        fixed = offsets[metric.partition(".")[2]].recalls(len(parts)).parts
        names, parts = names + ["offset"] * fixed.shape[1], np.hstack([parts, fixed])
    field = Ratio(parts, ratio.wholes)
    return names[field.values.argmax()], field


def _held_out(
    run: Run, counts: Counts, labels: Sequence[str], offsets: Mapping[str, Offset]
) -> list[HeldOut]:
    """The test of the main metric, which stands alone, and then those of the table of labels."""
    rivals, scores, gains = [], [], []
    for metric in (counts.metrics[0], *labels):
        heads, (rival, baselines) = counts.ratio(metric), _baselines(run, metric, offsets)
        rivals.append(rival)
        scores.append(Margin.held_out(heads))
        gains.append(Margin.held_out(heads, baselines))
    tested = [testable(gain.reported) for gain in gains]
    rows = max(sum(tested[1:]), 1) * len(run.variants)
    together = [1] + [rows] * len(labels)
    found = intervals([*scores, *gains], together * 2)
    tests = []
    for at, rival in enumerate(rivals):
        score, gain = found[at].within(0, 100), found[len(rivals) + at].within(-100, 100)
        outcome = _outcome(gain.rounded()) if tested[at] else "too few sentences"
        tests.append(HeldOut(outcome, rival, score.rounded(), gain.rounded()))
    return tests


def _outcome(gain: Interval) -> Outcome:
    return "beats" if gain.low > 0 else "loses" if gain.high < 0 else "ties"


def _verdict(run: Run, variant: Variant, test: HeldOut) -> str:
    plan, metric, gain = run.plan, run.counts().metrics[0], test.difference
    bar = run.baselines.ratio(metric).values[plan.baselines.index(test.baseline)]
    rival = f"the best baseline ({NAMES[test.baseline]}, {bar:.1f})"
    if test.outcome not in _VERBS:
        return f"{len(run.sentences)} sentence(s) are too few to test against {rival}."
    subject = plan.places[0].title.lower()
    if len(plan.places) > 1:
        subject = f"the best {plan.unit}, chosen and scored on {FOLDS} separate folds,"
    subject = variant.label("", "without the {}, ") + subject
    score = f"{subject.capitalize()} scores {test.score.value:.1f} {NAMES[metric]}"
    interval = f"95% interval {gain.low:+.2f} to {gain.high:+.2f}"
    return f"{score} and {_VERBS[test.outcome]} {rival}: {gain.value:+.2f}, {interval}."


def _parser_findings(run: Run, parses: Parses) -> ParserFindings:
    gold, trees = run.sentences, parses.trees
    calibration = {"unlabelled": Calibration.of(gold, trees, labelled=False)}
    if not labels_of(gold, brackets=run.plan.form == "spans"):
        return ParserFindings(Estimates.of(), calibration)
    calibration["labelled"] = Calibration.of(gold, trees, labelled=True)
    counts = [labelled_counts(gold, trees, run.plan.settings.subtypes)]
    if parses.skipped:
        more_gold, more_trees = zip(*parses.skipped, strict=True)
        every = labelled_counts([*gold, *more_gold], [*trees, *more_trees])
        counts.append(every.only("conll18.uas", "conll18.las"))
    return ParserFindings(Estimates.of(*counts), calibration)


def summarise(run: Run) -> Summary:
    plan = run.plan
    scored = Selection(run.sentences, {**plan.skipped, "too_long": len(run.too_long)})
    corpus = Corpus.of(plan.treebank, scored, run.baselines, plan.baselines)
    offsets = best_offsets(run.sentences, plan.settings.subtypes, plan.form == "pointers")
    labels = corpus.metrics_in("label_recall")
    labels |= islice(corpus.metrics_in("relation_recall").items(), _TESTED_RELATIONS)

    def findings(variant: Variant) -> Findings:
        counts = run.variants[variant]
        test, *others = _held_out(run, counts, list(labels.values()), offsets)
        best, verdict = int(counts.ratio().values.argmax()), _verdict(run, variant, test)
        by_label = dict(zip(labels, others, strict=True))
        return Findings(counts.scores(), best, test, verdict, by_label)

    with ThreadPoolExecutor() as threads:
        variants = dict(zip(run.variants, threads.map(findings, run.variants), strict=True))
    degrees = None
    if plan.kind == "dependency" and run.over_tokens:
        degrees = degrees_by_tag((sentence, trees[run.best]) for sentence, trees in run.trees())
    parser = None
    if run.parses:
        parser, found = _parser_findings(run, run.parses), variants[AS_SET]
        score = Score({**found.scores[0].figures, **parser.figures})
        variants[AS_SET] = replace(found, scores=[score])
    return Summary(run, corpus, variants, offsets, degrees, parser)
