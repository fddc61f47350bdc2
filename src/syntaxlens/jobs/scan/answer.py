"""A scan's answer in plain words, with which the terminal and the report open."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from syntaxlens.errors import capitalised, counted
from syntaxlens.jobs.scan.best import Best
from syntaxlens.jobs.scan.findings import Summary
from syntaxlens.jobs.scan.run import Run
from syntaxlens.scoring.corpus import NAMES

_GOLD_USED = {
    "head choice": "The recipe's heads were chosen with gold trees",
    "trained probe": "The recipe's weights were trained on gold trees",
    "trained parser": "The parser was trained on gold trees",
}


@dataclass(frozen=True)
class Answer:
    """finding: the main result, which names the best head. details: the other results.

    basis: the treebank, its size, and the gold data that was used.
    caveats: the warnings, the gravest first.
    """

    finding: str
    details: Sequence[str]
    basis: str
    caveats: Sequence[str]


def answer_of(summary: Summary) -> Answer:
    run, (main, *others) = summary.run, summary.bests
    finding = main.text() + _tempering([run])
    details = [_lead_in(summary, best) + best.text(brief=True) for best in others]
    if summary.causal:
        details.insert(0, summary.causal.reading)
    if summary.parser:
        details.append(summary.calibration_text)
    return Answer(finding, details, f"{_scored_on(run)} {_gold_used(run)}", run.caveats)


def answer_of_several(summaries: Sequence[Summary], names: Sequence[str]) -> Answer:
    """For scans of one model on one treebank. Scores are ranked only within a metric."""
    entries = [
        _Entry(own.unlabelled_bests[0], name) for own, name in zip(summaries, names, strict=True)
    ]
    lines = []
    for metric in dict.fromkeys(entry.best.metric for entry in entries):
        lines.append(_highest([entry for entry in entries if entry.best.metric == metric], "scan"))
    of_heads = [entry for entry in entries if entry.best.place.unit == "head"]
    if len(lines) == 1 and of_heads and _winner(entries) not in of_heads:
        lines.append(_highest(of_heads, "single-head scan"))
    finding, *details = lines
    runs = [summary.run for summary in summaries]
    sizes = {len(run.sentences) for run in runs}
    basis = _scored_on(runs[0]) if len(sizes) == 1 else f"Treebank: {runs[0].plan.treebank.name}."
    basis += " The scans were not tested against each other; `syntaxlens compare` does that."
    return Answer(finding + _tempering(runs), details, basis, _caveats_of_several(runs, names))


@dataclass(frozen=True, eq=False)
class _Entry:
    """One of several scans."""

    best: Best
    name: str

    @property
    def score(self) -> float:
        return self.best.held_out.value


def _winner(entries: Sequence[_Entry]) -> _Entry:
    return max(entries, key=lambda entry: entry.score)


def _highest(entries: Sequence[_Entry], noun: str) -> str:
    winner = _winner(entries)
    best, metric = winner.best, NAMES[winner.best.metric]
    rank = f"has the highest {metric} of {counted(len(entries), noun)}"
    if len(entries) == 1:
        rank = f"is the only {noun} that is scored by {metric}"
    elif sum(math.isclose(entry.score, winner.score) for entry in entries) > 1:
        rank = rank.replace("has", "ties for", 1)
    name = winner.name + "".join(own.label("", " with its {}") for own in best.run.variants)
    subject = capitalised(best.full_name)
    if best.is_chosen:
        opening = f"{subject} {best.is_best} for {name}, which {rank}. {best.choice}"
    elif best.place.number:
        opening = f"{subject}, read by {name}, {rank}. It scores"
    else:
        opening = f"{subject} {rank}. It scores"
    return f"{opening} {winner.score:.2f}{best.judgement}"


def _caveats_of_several(runs: Sequence[Run], names: Sequence[str]) -> list[str]:
    """Each once, with the names of its scans unless all have it."""
    doubts_first = [text for run in runs for text in run.doubts]
    doubts_first += [text for run in runs for text in run.caveats]
    found = []
    for text in dict.fromkeys(doubts_first):
        whose = [name for name, run in zip(names, runs, strict=True) if text in run.caveats]
        found.append(text if len(whose) == len(runs) else f"{text} (For {'; '.join(whose)}.)")
    return found


def _tempering(runs: Sequence[Run]) -> str:
    return " A warning puts this result in doubt." if any(run.doubts for run in runs) else ""


def _lead_in(summary: Summary, best: Best) -> str:
    """Why there is a further result."""
    settings = summary.run.plan.settings
    if summary.causal:
        return f"As for UAS, {summary.run.plan.blind_spot}. "
    if best.variant.without == "bias":
        side = "right" if float(settings.options["bias"]) > 0 else "left"
        return f"The method has a bias towards {side}-branching trees. "
    return ""


def _scored_on(run: Run) -> str:
    size = f"{counted(len(run.sentences), 'sentence')} and {counted(run.words, 'word')}"
    return f"Treebank: {run.plan.treebank.name}, with {size}."


def _gold_used(run: Run) -> str:
    plan, recipe = run.plan, run.plan.recipe_info
    supervision = plan.settings.supervision
    choice = f"to choose the best {plan.unit}"
    if supervision == "none" and len(plan.places) > 1:
        return f"Gold trees were used only {choice}."
    if supervision == "none":
        return "No gold tree was used to build the trees."
    text = _GOLD_USED.get(supervision, f"Gold data used: {supervision}")
    text += f" from {recipe.training_set}." if recipe else "."
    return f"{text} Gold trees were also used {choice}." if len(plan.places) > 1 else text
