"""What a run shows: its scores, its best heads, and whether they beat the baselines."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np

from syntaxlens.jobs.scan.best import Best
from syntaxlens.jobs.scan.causal import CausalFindings, causal_findings
from syntaxlens.jobs.scan.held_out import TESTED_RELATIONS, Contest, HeldOut, held_out
from syntaxlens.jobs.scan.run import Run
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.scoring.corpus import Corpus, Selection
from syntaxlens.scoring.counts import Counts, Ratio, Score
from syntaxlens.scoring.curves import Curve, Estimate
from syntaxlens.scoring.dependency import Degrees, Offset, best_offsets, degrees_by_tag
from syntaxlens.scoring.estimates import Estimates
from syntaxlens.scoring.labelled import Calibration, labelled_counts
from syntaxlens.scoring.rounding import for_json
from syntaxlens.store.files import plain
from syntaxlens.trees import Place


@dataclass(frozen=True)
class Findings:
    """Of one variant of the method.

    scores: one for each of the plan's places. best: the index of the highest on these sentences.
    test, verdict: for the main metric, as figures and to be worded. labels: each one's test.
    curves: by metric, if the plan has a curve. A parser's labelled metric comes first.
    """

    scores: Sequence[Score]
    best: int
    test: HeldOut
    verdict: Best
    labels: Mapping[str, HeldOut]
    curves: Mapping[str, Curve]


@dataclass(frozen=True)
class ParserFindings:
    """scores: none if gold has no labels. calibration: by `unlabelled` and `labelled`."""

    place: Place
    scores: Estimates
    calibration: Mapping[str, Calibration]

    @property
    def figures(self) -> dict[str, float]:
        errors = {f"calibration_error.{k}": c.error for k, c in self.calibration.items()}
        return {**self.scores.values, **errors}

    @property
    def metric(self) -> str | None:
        """LAS or labelled F1."""
        return next(iter(self.scores.values), None)


@dataclass(frozen=True)
class Summary:
    """offsets: by relation. degrees: of the best result by part of speech, with punctuation.

    parsers: one for each place, if the run is a parser's.
    """

    run: Run
    corpus: Corpus
    variants: Mapping[Variant, Findings]
    offsets: Mapping[str, Offset]
    degrees: Mapping[str, Degrees] | None
    parsers: Sequence[ParserFindings] = ()
    causal: CausalFindings | None = None

    @property
    def curves(self) -> Mapping[str, Curve]:
        return self.variants[AS_SET].curves

    @property
    def parser(self) -> ParserFindings | None:
        """Of those at several layers, the highest, by its labelled score if it has one."""
        if len(self.parsers) < 2:
            return next(iter(self.parsers), None)
        best = next(iter(self.curves.values())).best
        return next(parser for parser in self.parsers if parser.place.layer == best)

    @property
    def labelled_best(self) -> Best | None:
        """By LAS or labelled F1, if the run is a parser's and gold has labels."""
        if self.parser is None or (metric := self.parser.metric) is None:
            return None
        scores = [parser.scores.values[metric] for parser in self.parsers]
        if len(scores) > 1:
            return Best(self.run, metric, scores, self.curves[metric].held_out)
        own = Estimate(scores[0], self.parser.scores.intervals.get(metric))
        return Best(self.run, metric, scores, own)

    @property
    def unlabelled_bests(self) -> list[Best]:
        """For a causal model, the one that is fair to it comes first."""
        fair = [self.causal.best] if self.causal else []
        return [*fair, *(found.verdict for found in self.variants.values())]

    @property
    def bests(self) -> list[Best]:
        """The main result first."""
        return [*filter(None, [self.labelled_best]), *self.unlabelled_bests]

    @property
    def calibration_text(self) -> str:
        if (parser := self.parser) is None:
            return ""
        errors = " and ".join(f"{own.error:.3f} {name}" for name, own in parser.calibration.items())
        whose = f"At {parser.place}, the" if len(self.parsers) > 1 else "The"
        text = f"{whose} parser's calibration error is {errors}; lower is better."
        if parser.metric is None:
            return f"The treebank has no labels to score the parser's against. {text}"
        return text

    @property
    def parser_verdict(self) -> str:
        best = self.labelled_best
        return f"{best.text()} {self.calibration_text}" if best else self.calibration_text

    @property
    def metric(self) -> str:
        return self.run.counts().metrics[0]

    @property
    def supervision(self) -> str:
        """That of the best result: choosing among several takes gold trees."""
        places, own = self.run.plan.places, self.run.plan.settings.supervision
        return "head choice" if len(places) > 1 and own == "none" else own

    def to_dict(self) -> dict[str, Any]:
        plan, settings = self.run.plan, self.run.plan.settings
        data = {
            "model": asdict(plan.model),
            "settings": settings.to_dict(),
            "signature": plan.signature,
            "signal": plan.signal,
            "metric": self.metric,
            **self.corpus.to_dict(),
            "unknown_words": self.run.unknown_words,
            "warnings": list(self.run.caveats),
        }
        about = {"method": settings.method, "view": settings.view}
        about["supervision"] = settings.supervision
        if settings.signal:
            about["signal"] = settings.signal
        for variant, found in self.variants.items():
            scored = zip(plan.places, found.scores, strict=True)
            results = [about | asdict(place) | score.to_dict() for place, score in scored]
            for result, parser in zip(results, self.parsers, strict=False):
                result["intervals"] = parser.scores.intervals_to_dict()
            data[f"results{variant.suffix}"] = results
            data[f"best{variant.suffix}"] = results[found.best] | {"supervision": self.supervision}
            worded = {"text": found.verdict.text(), "labels": plain(found.labels)}
            data[f"verdict{variant.suffix}"] = for_json(asdict(found.test) | worded)
            if found.curves:
                curves = {metric: curve.to_dict() for metric, curve in found.curves.items()}
                data[f"curves{variant.suffix}"] = curves
        if self.causal:
            data["causal"] = for_json(self.causal.to_dict())
        if plan.kind == "dependency":
            fixed = self.offsets.items()
            offsets = {key: {"offset": o.offset, "recall": o.percent} for key, o in fixed}
            data["offsets"] = for_json(offsets)
        if self.degrees is not None:
            data["degrees"] = for_json(plain(self.degrees))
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
    warnings = list(dict.fromkeys(text for scan in scans for text in scan["warnings"]))
    return {**joined, "warnings": warnings, "signature": signature, "scans": scans}


def _contest(run: Run, counts: Counts, metric: str, offsets: Mapping[str, Offset]) -> Contest:
    """Against all the baselines that could be the best."""
    ratio = run.baselines.ratio(metric)
    names = [name for name in run.plan.baselines if name != "oracle"]
    parts = ratio.parts[:, [run.plan.baselines.index(name) for name in names]]
    if metric.startswith("relation_recall."):
        fixed = offsets[metric.partition(".")[2]].recalls(len(parts)).parts
        names, parts = names + ["offset"] * fixed.shape[1], np.hstack([parts, fixed])
    return Contest(counts.ratio(metric), Ratio(parts, ratio.wholes), names)


def _curves(run: Run, counts: Counts) -> dict[str, Curve]:
    if not run.plan.has_curve:
        return {}
    layers = [place.cell[0] for place in run.plan.places]
    unlabelled = [counts.of(at) for at in range(len(layers))]
    return {
        own[0].metrics[0]: Curve.of(dict(zip(layers, map(Counts.ratio, own), strict=True)))
        for own in (run.labelled, unlabelled)
        if own
    }


def _parser_findings(run: Run, at: int) -> ParserFindings:
    """at: the index of its place."""
    gold, parses, place = run.sentences, run.parses[at], run.plan.places[at]
    calibration = {"unlabelled": Calibration.of(gold, parses.trees, labelled=False)}
    if not run.labelled:
        return ParserFindings(place, Estimates.of(), calibration)
    calibration["labelled"] = Calibration.of(gold, parses.trees, labelled=True)
    counts = [run.labelled[at]]
    if parses.skipped:
        more_gold, more_trees = zip(*parses.skipped, strict=True)
        every = labelled_counts([*gold, *more_gold], [*parses.trees, *more_trees])
        counts.append(every.only("conll18.uas", "conll18.las"))
    return ParserFindings(place, Estimates.of(*counts), calibration)


def summarise(run: Run) -> Summary:
    plan = run.plan
    scored = Selection(run.sentences, run.skipped)
    corpus = Corpus.of(plan.treebank, scored, run.baselines, plan.baselines)
    offsets = best_offsets(run.sentences, plan.settings.subtypes, plan.form == "pointers")
    relations = corpus.metrics_in("relation_recall")
    labels = corpus.metrics_in("label_recall") | dict(islice(relations.items(), TESTED_RELATIONS))
    parsers = [_parser_findings(run, at) for at in range(len(run.parses))]

    def findings(variant: Variant) -> Findings:
        counts = run.variants[variant]
        metrics = counts.metrics[0], *labels.values()
        main, *of_labels = (_contest(run, counts, metric, offsets) for metric in metrics)
        test, *others = held_out(main, of_labels, len(run.variants))
        verdict = Best.tested(run, metrics[0], main, test, variant)
        scores = counts.scores()
        for at, parser in enumerate(parsers):
            scores[at] = Score({**scores[at].figures, **parser.figures})
        best = int(main.heads.values.argmax())
        by_label = dict(zip(labels, others, strict=True))
        return Findings(scores, best, test, verdict, by_label, _curves(run, counts))

    with ThreadPoolExecutor() as threads:
        variants = dict(zip(run.variants, threads.map(findings, run.variants), strict=True))
    degrees = None
    if plan.kind == "dependency" and run.over_tokens:
        degrees = degrees_by_tag((sentence, trees[run.best]) for sentence, trees in run.trees())
    causal = causal_findings(run, list(relations)) if plan.causal else None
    return Summary(run, corpus, variants, offsets, degrees, parsers, causal)
