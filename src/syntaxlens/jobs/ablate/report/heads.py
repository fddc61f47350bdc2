"""Each head's effect: a map, the exact checks, and whether the syntactic heads are the used."""

from statistics import fmean
from typing import Any

import numpy as np

from syntaxlens.draw import style
from syntaxlens.draw.page import Picture
from syntaxlens.draw.scatter import head_scatter
from syntaxlens.draw.tables import Cell, Provenance, Table
from syntaxlens.errors import counted
from syntaxlens.jobs.ablate.report import base
from syntaxlens.jobs.ablate.report.curves import ENOUGH_RANDOM, AblateReport, PairsReport, by_chance
from syntaxlens.jobs.ablate.result import (
    AnyAblation,
    Checks,
    EffectResults,
    EffectSettings,
    Estimated,
    Measured,
    harm_sign,
)
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.rounding import for_json
from syntaxlens.scoring.task_metrics import beats_guessing
from syntaxlens.store.files import plain
from syntaxlens.trees import Head, Metrics

_NEAR_GUESSING = (
    AblateReport.unlearnt,
    PairsReport.unlearnt,
    base.NO_BETTER_THAN_CONSTANT,
    base.BARELY_LEARNT,
)


def _tested(checks: Checks) -> Measured:
    """The heads that are set against random ones: the scan's, or without a scan the gradient's."""
    return checks.syntactic or checks.used


def _called(checks: Checks, own: Measured) -> str:
    heads = f"{len(own.heads)} heads" if len(own.heads) > 1 else "head"
    return f"the scan's best {heads}" if own is checks.syntactic else f"the gradient's top {heads}"


class HeadsReport(base.Report):
    section = "Each head's effect"

    def __init__(self, record: AnyAblation, title: str, name: str) -> None:
        super().__init__(record, title, name)
        self.settings: EffectSettings = record.settings
        self.results: EffectResults = record.results
        self.quantity, self.harm = self.results.quantity, harm_sign(self.results.quantity)
        self.unit = "pairs" if self.quantity == "margin" else "examples"
        self.effects = np.array(self.results.whole.effects)
        # A task's loss is small, and so are its changes.
        self.digits = 2 if self.quantity == "margin" else 4

    def _shown(self, change: Interval) -> str:
        value, low, high = map(self._signed, vars(change).values())
        return f"{value} [{low}, {high}]"

    def _harms(self, change: Interval | None, sign: int = 1) -> bool:
        """Whether the whole interval lies on the side of harm, or with sign -1 on the other."""
        return bool(change and min(sign * self.harm * end for end in (change.low, change.high)) > 0)

    def _beyond_random(self, checks: Checks, sign: int = 1) -> bool:
        """Whether the tested heads harm clearly more than the random sets, or with -1 less."""
        own = _tested(checks).change.value
        gaps = (sign * self.harm * (own - change) for change in checks.random)
        return self._harms(checks.minus_random, sign) and all(gap > 0 for gap in gaps)

    def _is_needed(self, checks: Checks) -> bool:
        """Whether masking the tested heads clearly harms, and more than the random sets."""
        return self._harms(_tested(checks).change) and self._beyond_random(checks)

    def _is_needed_less(self, checks: Checks) -> bool:
        return self._beyond_random(checks, -1) and self.harm * fmean(checks.random) > 0

    def verdict(self) -> str | None:
        """Whether the heads that look syntactic are used, by the held-out half alone."""
        checks = self.results.checks
        if checks is None or checks.syntactic is None:
            return None
        used = self._is_needed(checks)
        if self._harms(checks.syntactic_minus_used, -1):
            return "used, but others more" if used else "not the most used"
        return "used" if used else "unclear"

    def _signed(self, change: float) -> str:
        return f"{change:+z.{self.digits}f}"

    def _conclusion(self, checks: Checks) -> str:
        """The words that open the answer and the finding. They have no full stop."""
        heads = _called(checks, _tested(checks))
        if not checks.random:
            return f"No random heads were masked, so there is no control for {heads}"
        is_firm = len(checks.random) >= ENOUGH_RANDOM and not self._near_guessing()
        needs = "needs" if is_firm else "seems to need"
        if self._harms(_tested(checks).change, -1):
            return f"The model does better without {heads}"
        if self._is_needed(checks):
            return f"The model {needs} {heads} more than random ones"
        if self._is_needed_less(checks):
            return f"The model {needs} {heads} less than random ones"
        return f"It is unclear whether the model needs {heads} more than random ones"

    def _besides(self, checks: Checks) -> list[str]:
        """What limits the conclusion."""
        found, draws = [], len(checks.random)
        if self._harms(checks.syntactic_minus_used, -1):
            others = f"{_called(checks, checks.used)} ({self._signed(checks.used.change.value)})"
            found.append(f"The model does clearly worse without {others} than without the scan's.")
        if draws < ENOUGH_RANDOM and self._is_needed(checks):
            found.append(f"{by_chance(draws)} For a claim, take --random {ENOUGH_RANDOM} or more.")
        return found

    def _near_guessing(self) -> str:
        """The caveat that says so, if there is one."""
        return next((caveat for caveat in self.caveats() if caveat in _NEAR_GUESSING), "")

    def _shows_nothing(self) -> str:
        caveat = self._near_guessing()
        return "" if caveat == base.BARELY_LEARNT else caveat

    def answer(self) -> str:
        checks = self.results.checks
        if caveat := self._shows_nothing():
            return caveat
        if checks is None:
            return self._estimate_alone()
        change = self._signed(_tested(checks).change.value)
        figures = f"masking changes the {self.quantity} by {change}"
        if checks.random:
            figures += f", against {self._signed(fmean(checks.random))} at random"
        return base.tempered(f"{self._conclusion(checks)}: {figures}.", self.settings.ranking)

    def _estimate_alone(self) -> str:
        unchecked = "No head was masked, or set against random ones; --exact does that."
        first = self._by_harm()[0]
        effect = float(self.effects[first])
        if self.harm * effect <= 0:
            return f"By the gradient's estimate, the model needs no single head. {unchecked}"
        tied = np.count_nonzero(self.effects == effect) > 1
        rank = "is among those that matter most" if tied else "matters most"
        change = f"masking it would change the {self.quantity} by {self._signed(effect)}"
        return f"By the gradient's estimate, head {first} {rank}: {change}. {unchecked}"

    def _by_harm(self) -> list[Head]:
        order = np.argsort(-self.harm * self.effects, axis=None, kind="stable").tolist()
        return [Head(*divmod(place, self.effects.shape[1])) for place in order]

    def details(self) -> list[str]:
        checks, data = self.results.checks, self.results.about.data
        if checks is None:
            return [f"The estimate is from {data}. {self._direction()}"]
        basis = f"The test is on {checks.held_out:,} {self.unit}, a random half of the data"
        unmasked = f"Unmasked, the {self.quantity} is {checks.unmasked:z.{self.digits}f} there."
        found = [f"{basis} ({data}). {unmasked} {self._direction()}"]
        if self.settings.ranking:
            found.append(f"The heads are ranked by {base.ranked_by(self.settings.ranking)}.")
        if not self._shows_nothing():
            found += self._besides(checks)
        return found

    def _direction(self) -> str:
        if self.quantity == "loss":
            return "A lower loss is better, so a rise is harm."
        return "A higher margin is better, so a fall is harm."

    def _claim(self, checks: Checks) -> str:
        """The answer, with its intervals."""
        conclusion, own = self._conclusion(checks), _tested(checks)
        if caveat := self._shows_nothing():
            conclusion = f"{caveat} At face value, {conclusion[0].lower()}{conclusion[1:]}"
        figures = f"on {checks.held_out:,} held-out {self.unit}, masking changes"
        figures += f" the {self.quantity} by {self._shown(own.change)}"
        if checks.random:
            low, high = self._signed(min(checks.random)), self._signed(max(checks.random))
            figures += f" (random ones of the same layers: {low} to {high})"
        if checks.syntactic:
            figures += f", and for {_called(checks, checks.used)}"
            figures += f" by {self._shown(checks.used.change)}"
        claim = base.tempered(f"{conclusion}: {figures}.", self.settings.ranking)
        return " ".join([claim, *self._besides(checks)])

    def finding(self) -> str:
        checks = self.results.checks
        return f"{self._claim(checks) if checks else self.answer()} {self._overall()}"

    def items(self) -> list[Table | Picture | str]:
        return [*self.tables().values(), self._overall(), *self.pictures()]

    def _overall(self) -> str:
        """What holds for all the data and all heads."""
        found, whole = self.results, self.results.whole
        accuracy = "" if whole.accuracy is None else f" and accuracy {whole.accuracy:.1f}"
        unmasked = f"the {self.quantity} is {whole.value:z.{self.digits}f}{accuracy}"
        parts = [f"With nothing masked, {unmasked} on all {whole.examples:,} {self.unit}."]
        if self.settings.ranking:
            score = base.score_name(self.settings.ranking.metric)
            related = (
                f"The rank correlation of a head's {score} with the estimated harm of masking it"
            )
            parts.append(f"{related} is {found.rank_correlation:z.2f}.")
        halves = (
            f"The two halves' estimates have a rank correlation of {found.halves_correlation:.2f}"
        )
        return " ".join([*parts, f"{halves}."])

    def _source(self) -> Provenance:
        data, signatures = f"Scored on {self.results.about.data}.", [self.results.about.signature]
        if ranking := self.settings.ranking:
            data += f" The scan's score is {base.ranked_by(ranking)}."
            signatures.append(f"ranked by {ranking.signature}")
        return Provenance(data, self.caveats(), signatures)

    def table(self) -> Table:
        scores, rows = self.results.scan_scores, []
        for (layer, head), effect in np.ndenumerate(self.effects):
            rows.append([layer, head, float(effect), *([scores[layer][head]] if scores else [])])
        header = ["layer", "head", f"estimated_change_of_{self.quantity}"]
        header += [self.settings.ranking.metric] if self.settings.ranking else []
        return Table(f"{self.title}: every head", header, rows)

    def tables(self) -> dict[str, Table]:
        checks, mean = self.results.checks, base.MEAN_NOTE if self.settings.mask == "mean" else ""
        rows: list[list[Cell]]
        if checks is None:
            rows = [[str(head), float(self.effects[head])] for head in self._by_harm()[:10]]
            header, title = ["Head", "Estimate"], "the heads that matter most, by the gradient"
            note = f"Estimate: of the change of the {self.quantity}, were it alone masked."
        else:
            rows = [self._row(checks, one, *one.heads) for one in checks.each]
            rows.append(self._row(checks, checks.used, "the gradient's together"))
            if checks.syntactic:
                rows.append(self._row(checks, checks.syntactic, "the scan's together"))
            header = ["Masked", "Chosen by", "Estimate", f"Change of {self.quantity}"]
            header += ["Change of accuracy"] if checks.used.accuracy else []
            if checks.random:
                row: list[Cell] = [f"random, mean of {len(checks.random)}", "chance", None]
                row += [self._signed(fmean(checks.random)), None]
                rows.append(row[: len(header)])
            title = "exact masking"
            note = f"The changes are on {checks.held_out:,} held-out {self.unit}, with paired 95%"
            note += " intervals. The gradient's estimate and choice come from the other half."
            if checks.random:
                like = "scan" if checks.syntactic else "gradient"
                note += f" A random set takes as many heads from each layer as the {like}'s."
        note, title = f"{note} {self._direction()} {mean}".strip(), f"{self.title}: {title}"
        return {f"{self.name}-heads": Table(title, header, rows, note, self.digits, self._source())}

    def _row(self, checks: Checks, one: Measured, name: str) -> list[Cell]:
        sets = {"gradient": checks.used, "scan": checks.syntactic}
        by = [who for who, own in sets.items() if own and set(one.heads) <= set(own.heads)]
        accuracy = [str(one.accuracy)] if one.accuracy else []
        return [name, " and ".join(by), one.estimate, self._shown(one.change), *accuracy]

    def pictures(self) -> list[Picture]:
        found, caveat = self.results, " ".join(self.caveats())
        # In a unit that lets the largest effect be written with two digits.
        power = max(0, 1 - int(np.floor(np.log10(np.abs(self.effects).max() or 1))))
        label = f"Change of {self.quantity}" + (f" × {10**power:,}" if power else "")
        label += "\n(lower is better)" if self.quantity == "loss" else ""
        heat = style.head_map(self.effects * 10**power, label, title=self.title, diverging=True)
        how = f"The gradient's estimate of how masking one head changes the {self.quantity}."
        how += f" {self._direction()} Harm is {'blue' if self.quantity == 'loss' else 'red'}."
        subject = self.title, found.about.data
        pictures = [Picture(f"{self.name}-head-map", heat, how, caveat, subject)]
        if self.settings.ranking and found.scan_scores:
            checks, by = found.checks, self.settings.ranking
            marked = {"chosen by the gradient": checks.used.heads} if checks else {}
            if checks and checks.syntactic:
                marked["the scan's best"] = checks.syntactic.heads
            labels = f"Scan: {base.score_name(by.metric)}", f"Estimated change of {self.quantity}"
            title = f"Rank correlation with estimated harm: {found.rank_correlation:z.2f}"
            scatter = head_scatter(found.scan_scores, self.effects, *labels, marked, title)
            caption = f"Each head's estimated effect against its {base.ranked_by(by)}."
            caption += f" {self._direction()}"
            pictures.append(Picture(f"{self.name}-against-scan", scatter, caption, caveat, subject))
        return pictures

    def caveats(self) -> list[str]:
        ranking = base.ranking_caveat(self.settings.ranking)
        return [*self.results.about.caveats, *filter(None, [ranking, self._tie(), self._guesses()])]

    def _guesses(self) -> str:
        """For pairs. A task's baseline is known only while its data is at hand."""
        accuracy, pairs = self.results.whole.accuracy, self.results.whole.examples
        if self.unit != "pairs" or accuracy is None:
            return ""
        if beats_guessing("accuracy", accuracy, 50, pairs):
            return ""
        return PairsReport.unlearnt if accuracy <= 50 else base.BARELY_LEARNT

    def _tie(self) -> str:
        """A rare relation gives many heads one score, and then their order picks the best."""
        checks = self.results.checks
        if not (checks and checks.syntactic and self.results.scan_scores):
            return ""
        scores, count = np.sort(self.results.scan_scores, axis=None), len(checks.syntactic.heads)
        if not (left_out := int((scores[:-count] == scores[-count]).sum())):
            return ""
        tie = f"The scan scores {counted(left_out, 'more head')} as high as the last of its best"
        return f"{tie} {count}, and the earliest were taken. Scan more sentences to part them."

    def facts(self) -> dict[str, str]:
        ranking = {"Ranking": self.settings.ranking.signature} if self.settings.ranking else {}
        return {"Signature": self.results.about.signature, **ranking}

    def metrics(self) -> Metrics:
        whole = self.results.whole
        accuracy = {} if whole.accuracy is None else {"accuracy": whole.accuracy}
        return {**accuracy, self.quantity: whole.value}

    def files(self) -> dict[str, bytes | str]:
        return {f"tables/{self.name}-every-head.csv": self.table().to_csv(), **super().files()}

    def _estimated(self, own: Estimated) -> dict[str, Any]:
        figures = {self.unit: own.examples, "accuracy": own.accuracy, self.quantity: own.value}
        return {**figures, f"estimated_change_of_{self.quantity}": for_json(own.effects, 6)}

    def data(self) -> dict[str, Any]:
        found, settings = self.results, plain(self.settings)
        chosen = "model", "revision", "task", "ranking", "mask", "exact", "random", "seed", "limit"
        data = {key: settings[key] for key in chosen} | base.about_dict(found.about, self.caveats())
        data |= self._estimated(found.whole)
        if self.unit == "pairs":
            data["paradigms"] = {
                name: self._estimated(own) for name, own in found.paradigms.items()
            }
        data["halves_correlation"] = for_json(found.halves_correlation, 4)
        data["scan_scores"] = for_json(found.scan_scores)
        data["rank_correlation"] = for_json(found.rank_correlation, 4)
        return data | {"checks": plain(found.checks), "verdict": self.verdict()}
