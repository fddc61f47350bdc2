"""Masking a language model's heads, and judging minimal pairs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from syntaxlens.corpora.pairs.reader import PairSet
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.ablate import result
from syntaxlens.jobs.ablate.each_head import Outcomes, Trial, head_effects
from syntaxlens.jobs.ablate.keeping import Place
from syntaxlens.jobs.ablate.ranking import (
    Mask,
    Ranking,
    Scores,
    points_of,
    random_like,
    top_and_bottom,
)
from syntaxlens.jobs.ablate.result import About, Masking, PairResults
from syntaxlens.models.language.model import LanguageModel
from syntaxlens.models.source import Edits
from syntaxlens.reading import language
from syntaxlens.reading.language import Scoring, SpelledPairs
from syntaxlens.reading.settings import read_heads
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.pairs import Strata
from syntaxlens.store.folder import JobFolder, Running
from syntaxlens.trees import Metrics


def ablate_pairs(
    model: LanguageModel,
    data: PairSet,
    ranking: Ranking | None,
    choices: Masking,
    exact: int | None,
    out: Path | None,
    how: Running,
    warnings: Sequence[str] = (),
) -> result.AnyAblation:
    """exact: for each head's effect, how many are checked; None for the curves.

    warnings: those given while the data was read.
    """
    network, identity = model.network, model.network.identity()
    shape, doubts = (network.layers, network.heads), []
    if ranking is not None:
        ranking.check_shape(network.name, shape, "scan this model")
        if ranking.revision != identity.revision:
            other = f"{ranking.by.model}@{ranking.revision}"
            doubts.append(f"The ranking is of other weights ({other}), whose heads may differ.")
            warn(f"the ranking is of {other}, not of {network.name}@{identity.revision}")
    named = language.mask_of(read_heads(choices.heads), shape)
    points = () if exact is not None else points_of(choices, ranking, shape)
    pairs = SpelledPairs.of(model, data)
    if pairs.info.pairs < 2:
        raise SyntaxlensError("an interval needs two pairs or more; give more, or use judge")
    signature = language.signature(model, f"mask:{choices.mask}", pairs.signature)
    about = About(signature, f"{data.name}: {pairs.info}", (*pairs.info.caveats(), *doubts))
    settings = result.AblateSettings(
        model=network.name,
        revision=identity.revision,
        task="pairs",
        ranking=ranking.by if ranking else None,
        dev_digest=pairs.info.digest,
        **asdict(replace(choices, k=points)),
    )
    inputs = [*data.paths, *network.paths, *([ranking.folder] if ranking else [])]
    checksums = language.checksums(model) if out else {}
    warnings = [*(ranking.warnings if ranking else ()), *warnings]
    place = Place(out, inputs, checksums, how.overwrite, warnings)

    def judge(folder: JobFolder | None) -> _Judge:
        return _Judge(Scoring(model, folder, how.progress), pairs, choices.mask, [])

    if exact is None:

        def curves(folder: JobFolder | None) -> PairResults:
            return _curves(judge(folder), named, ranking, settings, about)

        return place.run(result.PAIRS, settings, curves)
    own = result.EffectSettings(**vars(settings), exact=exact)

    def effects(folder: JobFolder | None) -> result.EffectResults:
        scorer = judge(folder)
        attends = [layer in network.attention_layers for layer in range(network.layers)]
        trial = Trial("margin", pairs.paradigms, attends, scorer.gradient, scorer.measure)
        found = head_effects(trial, ranking, own, about)
        return replace(found, about=about.with_caveats(scorer.doubts))

    return place.run(result.EFFECTS, own, effects)


@dataclass
class _Judge:
    """doubts: filled once all pairs have been scored with nothing masked."""

    scoring: Scoring
    pairs: SpelledPairs
    mask: str
    doubts: list[str]

    @cached_property
    def means(self) -> NDArray[np.float32] | None:
        return self.scoring.head_means(self.pairs.items) if self.mask == "mean" else None

    def _outcomes(self, log_probs: Scores) -> Outcomes:
        """log_probs: [pairs, 2, masks]."""
        if len(log_probs) == self.pairs.info.pairs:
            self.doubts.append(self.pairs.doubt(self.scoring.model, log_probs[:, :, 0]))
        margins = (log_probs[:, 0] - log_probs[:, 1]).T
        return Outcomes(margins, margins > 0)

    def gradient(self, groups: list[int]) -> tuple[Outcomes, Scores]:
        log_probs, effects = self.scoring.pair_effects(self.pairs.items, groups, self.means)
        return self._outcomes(log_probs[:, :, None]), effects

    def measure(self, masks: Sequence[Mask], chosen: Sequence[int]) -> Outcomes:
        items = [item for at in chosen for item in self.pairs.items[2 * at : 2 * at + 2]]
        edits = [Edits(masked, self.means) for masked in masks]
        found = self.scoring.sentences("masking", items, edits)
        return self._outcomes(found.reshape(len(chosen), 2, -1))


def _curves(
    judge: _Judge, named: Mask, ranking: Ranking | None, choices: Masking, about: About
) -> PairResults:
    nothing = np.zeros_like(named)
    # Each trial is a mask, the one that it is set against, and random ones like the first.
    trials = [(named, nothing)] if choices.heads else []
    for k in choices.k or ():
        assert ranking is not None
        trials.append(top_and_bottom(ranking.scores, k, choices.over))
    randoms = [random_like(masked, choices.random, choices.seed) for masked, _ in trials]
    every = [nothing, *(masked for group in (*trials, *randoms) for masked in group)]
    distinct = {masked.tobytes(): masked for masked in every}
    found = judge.measure(list(distinct.values()), range(judge.pairs.info.pairs))
    margins = dict(zip(distinct, found.values, strict=True))
    strata = Strata(judge.pairs.paradigms)

    def score(masked: Mask) -> Metrics:
        own = margins[masked.tobytes()]
        return {"accuracy": 100 * strata.mean(own > 0), "margin": strata.mean(own)}

    def changes(one: Mask, other: Mask) -> tuple[Interval, Interval]:
        ours, theirs = margins[one.tobytes()], margins[other.tobytes()]
        return strata.accuracy_change(ours > 0, theirs > 0), strata.interval(ours - theirs)

    points, of_named = [], None
    ks = [*([0] if choices.heads else []), *(choices.k or ())]
    for k, (one, other), like in zip(ks, trials, randoms, strict=True):
        (accuracy, margin), random = changes(one, other), tuple(map(score, like))
        if k:
            points.append(result.PairPoint(k, score(one), score(other), accuracy, random, margin))
        else:
            of_named = result.PairNamed(score(one), accuracy, random, margin)
    return PairResults(
        metric="accuracy",
        baseline={"accuracy": 50.0, "margin": 0.0},
        examples=judge.pairs.info.pairs,
        truncated=0,
        metrics=score(nothing),
        named=of_named,
        points=tuple(points),
        about=about.with_caveats(judge.doubts),
    )
