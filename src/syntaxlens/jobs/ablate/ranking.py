"""Heads ranked by a scan, and the masks of the top, the bottom and random ones."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from syntaxlens.errors import SyntaxlensError, capitalised, check_choice, warn
from syntaxlens.jobs.ablate.result import ABLATE, EFFECTS, PAIRS, Masking, RankedBy, read_ablate
from syntaxlens.jobs.scan.result import recall_as_seen
from syntaxlens.jobs.scan.run import Run
from syntaxlens.methods.table import variant_of
from syntaxlens.scoring.dependency import relation_name
from syntaxlens.trees import Place

Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Ranking:
    """scores: [layers, heads]. folder: that of the scan. revision: that of its model.

    warnings: the scan's, but for those that `by` holds.
    """

    scores: Scores
    by: RankedBy
    folder: Path
    revision: str
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, run: Run, without_bias: bool, score: str | None, one_way: bool = False
    ) -> "Ranking":
        """score: a metric, a relation or a label; by default the scan's main metric.

        one_way: keep the scan's direction, even for a relation that a causal model cannot see so.
        """
        plan, counts = run.plan, run.counts(variant_of(without_bias))
        shape = plan.model.layers, plan.model.heads
        if plan.places != tuple(Place(*head) for head in np.ndindex(shape)):
            advice = "scan with --view heads and without --layers, --heads, --signal or --recipe"
            own = plan.settings
            if own.view == "heads" and not (own.layers or own.heads or own.recipe):
                advice = "its model has layers without attention, so leave out --ranking"
            raise SyntaxlensError(f"this run does not score every head; {advice}", run.folder)
        scored = [metric for metric in counts.metrics if counts.ratio(metric).wholes.any()]
        by_name = {metric.partition(".")[2] or metric: metric for metric in scored}
        if score is not None and score not in scored:
            check_choice("score", score, by_name)
        metric = counts.metrics[0] if score is None else by_name.get(score, score)
        treebank, ratio = plan.treebank, counts.ratio(metric)
        doubt, (group, _, name) = _causal_doubt(run, metric), metric.partition(".")
        if doubt and group == "relation_recall" and not one_way:
            ratio = recall_as_seen(run, name)
        elif doubt:
            warn(doubt)
            caveat = f"{treebank.caveat} {capitalised(doubt)}.".lstrip()
            treebank = replace(treebank, caveat=caveat)
        scan = treebank, len(run.sentences), plan.signature
        by = RankedBy(plan.model.name, metric, without_bias, *scan)
        values = ratio.values.reshape(shape)
        # The lower a head's share of crossing brackets, the better it is.
        scores = -values if metric == "crossing" else values
        return cls(scores, by, run.folder, plan.model.revision, _warnings(run))

    def check_varies(self) -> None:
        if self.scores.min() == self.scores.max():
            problem = f"every head has the same {self.by.metric} in this scan, so it ranks none"
            raise SyntaxlensError(f"{problem}; take another --score or method", self.folder)

    def check_shape(self, name: str, shape: tuple[int, int], advice: str) -> None:
        if self.scores.shape != shape:
            problem = f"it has {shape[0]} layers of {shape[1]} heads, but the ranking, of "
            problem += f"{self.by.model}, has {len(self.scores)} of {self.scores.shape[1]}"
            raise SyntaxlensError(f"{problem}; {advice}", name)


def begun_one_way(out: Path) -> bool:
    """Whether this folder holds an ablation with such a ranking, which it keeps to the end."""
    readers = {ABLATE: read_ablate, PAIRS.kind: PAIRS.read, EFFECTS.kind: EFFECTS.read}
    records = (read(out) for kind, read in readers.items() if (out / kind.record).is_file())
    return any(own.settings.ranking and own.settings.ranking.is_blind for own in records)


def _warnings(run: Run) -> tuple[str, ...]:
    """The report itself tells of the treebank, and of a control's random weights."""
    told = run.plan.treebank.caveat
    further = [text for text in run.caveats if text not in told and "is a control" not in text]
    return (f"The scan that ranked the heads warns: {' '.join(further)}",) if further else ()


def _causal_doubt(run: Run, metric: str) -> str:
    """What to say if `argmax` on a causal model could not see the edges that rank the heads."""
    problem, settings = run.plan.blind_spot, run.plan.settings
    if not problem:
        return ""
    group, _, name = metric.partition(".")
    if group != "relation_recall":
        return f"{problem}; to count edges in both directions, rank by a scan with --method arcs"
    reverse = bool(settings.options["reverse"])
    missed = [
        governor < dependent if reverse else governor > dependent
        for sentence in run.sentences
        for governor, dependent, relation in sentence.word_edges()
        if relation_name(relation, settings.subtypes) == name
    ]
    if (share := np.mean(missed)) <= 0.5:
        return ""
    flags = "--method argmax and no --reverse" if reverse else "--method argmax --reverse"
    return f"{problem}, and so {share:.0%} of the {name} edges; rank by a scan with {flags}"


def ranks(scores: Scores, over: str = "layer") -> NDArray[np.intp]:
    """Each head's place in its layer or in the model, 0 for the best. Ties go to the lower head."""
    rows = scores if over == "layer" else scores.reshape(1, -1)
    return np.argsort(np.argsort(-rows, axis=1, kind="stable"), axis=1).reshape(scores.shape)


def top_and_bottom(scores: Scores, k: int, over: str) -> tuple[Mask, Mask]:
    places = ranks(scores, over)
    return places < k, places > places.max() - k


def random_like(masked: Mask, count: int, seed: int) -> list[Mask]:
    """Each with as many heads in each layer.

    The same random rankings serve every mask, so each gives a curve like the real one.
    """
    rankings = np.random.default_rng(seed).random((count, *masked.shape))
    return [ranks(scores) < masked.sum(1, keepdims=True) for scores in rankings]


def points_of(choices: Masking, ranking: Ranking | None, shape: tuple[int, int]) -> tuple[int, ...]:
    """The values of k."""
    layers, heads = shape
    if choices.k is None and (ranking is None or choices.heads):
        return ()
    if choices.k is None and choices.over == "model":
        return tuple(2**power for power in range((layers * heads // 2).bit_length()))
    points = tuple(range(1, heads) if choices.k is None else sorted(set(choices.k) - {0}))
    if points and ranking is None:
        raise SyntaxlensError("--k needs --ranking: a scan of the model before fine-tuning")
    choices.check_k(heads, layers)
    return points
