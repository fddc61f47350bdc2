"""What cutting gold's edges costs beside their controls, by relation and by layer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from syntaxlens.draw import style
from syntaxlens.draw.colours import BLUE, MUTED
from syntaxlens.draw.intervals import interval_chart
from syntaxlens.draw.page import Picture
from syntaxlens.draw.tables import Cell, Provenance, Table, table_files
from syntaxlens.errors import counted
from syntaxlens.jobs.ablate.report.base import Report, about_dict
from syntaxlens.jobs.ablate.result import AnyAblation, EdgeResults, Loss
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.store.files import plain
from syntaxlens.trees import Metrics

LIMITATION = (
    "This cannot show that the model uses syntax as such: linked words are also related in meaning."
)
_MOST_RELATIONS = 8  # in the main table
_LABEL = "Gold less control (nats for each edge)"
_COST = "Gold, control: the log-probability that the sentence loses, so higher means more harm."
_CONTROL = "A control is a pair of unlinked words that are as far apart as the edge's."
_INTERVAL = "In brackets: a paired 95% bootstrap interval over the sentences, if there are enough;"
_INTERVAL += " each holds for its own row alone."


def _difference(loss: Loss, digits: int = 2) -> str:
    bounds = ", ".join(f"{end:+z.{digits}f}" for end in loss.interval or ())
    return f"{loss.difference:+z.{digits}f}" + (f" [{bounds}]" if bounds else "")


def _comparative(loss: Loss) -> str:
    """`more` or `less` where gold's edges clearly cost so, and else nothing."""
    low, high = loss.interval or (0, 0)
    return "more" if low > 0 else "less" if high < 0 else ""


def _is_harmless(loss: Loss) -> bool:
    """Then a clear difference is between two gains, and shows no need."""
    return bool(_comparative(loss)) and max(loss.gold, loss.control) <= 0


def _verdict(loss: Loss) -> str:
    if loss.interval is None:
        return f"{_difference(loss)}, from too few sentences for an interval"
    if _is_harmless(loss):
        return f"{_difference(loss)}, but neither cut does harm"
    matter = _comparative(loss)
    verdict = f"so linked words matter {matter}" if matter else "no clear difference"
    return f"{_difference(loss)}, {verdict}"


class EdgesReport(Report):
    section = "Cutting edges"

    def __init__(self, record: AnyAblation, title: str, name: str) -> None:
        super().__init__(record, title, name)
        self.results: EdgeResults = record.results

    def answer(self) -> str:
        whole = self.results.whole
        need, others = "attention between linked words", "than between other words as far apart"
        way = _comparative(whole)
        if whole.interval is None:
            verdict = f"There are too few sentences to tell if the model needs {need} more {others}"
        elif _is_harmless(whole):
            verdict = f"The model does no worse without {need}"
        elif way:
            verdict = f"The model needs {need} {way} {others}"
        else:
            verdict = f"It is unclear whether the model needs {need} more {others}"
        costs = f"cutting an edge costs {whole.gold:z.2f} nats"
        return f"{verdict}: {costs}, and cutting its control {whole.control:z.2f}."

    def details(self) -> list[str]:
        whole, alone = self.results.whole, self.results.alone
        found = [
            f"The costs are with all of a sentence's edges cut at once, over "
            f"{counted(whole.edges, 'edge')} ({self.results.about.data})."
        ]
        if alone.interval:
            way = _comparative(alone)
            verdict = f"clearly cost {way} than" if way else "do not clearly differ from"
            found.append(f"Cut one at a time, gold's edges {verdict} their controls.")
        return found

    def main_table(self) -> Table:
        found = self.results
        commonest = list(found.relations.items())[:_MOST_RELATIONS]
        losses = {"all at once": found.whole, "one at a time": found.alone}
        losses |= {f"  {name}": loss for name, loss in commonest}
        note = f"{_COST} {_CONTROL} {_INTERVAL}"
        if len(commonest) < len(found.relations):
            note += (
                f" These are the {len(commonest)} commonest of {len(found.relations)} relations."
            )
        table = self._table("edges cut", losses, note, 2)
        return replace(table, title=f"{self.title}: nats lost for each edge")

    def items(self) -> list[Table | Picture | str]:
        return [self.main_table(), *super().items()]

    def finding(self) -> str:
        whole, alone = self.results.whole, self.results.alone
        size = f"{counted(whole.edges, 'edge')} in {counted(whole.sentences, 'sentence')}"
        together = f"Cutting all of a sentence's gold edges costs {whole.gold:z.2f} nats for each,"
        together += f" and cutting their controls {whole.control:z.2f}: {_verdict(whole)} ({size})."
        singly = f"Cut one at a time, they cost {alone.gold:z.2f} and {alone.control:z.2f}"
        return f"{together} {singly}: {_verdict(alone)}."

    def _table(self, unit: str, losses: Mapping[str, Loss], note: str, digits: int) -> Table:
        rows: list[list[Cell]] = [
            [name, loss.edges, loss.gold, loss.control, _difference(loss, digits)]
            for name, loss in losses.items()
        ]
        about = self.results.about
        source = Provenance(f"Scored on {about.data}.", self.caveats(), [about.signature])
        header = [unit.capitalize(), "Edges", "Gold", "Control", "Gold - control"]
        title = f"{self.title}: nats lost for each edge, by {unit}"
        return Table(title, header, rows, note, digits, source)

    def tables(self) -> dict[str, Table]:
        found = self.results
        alone = f"Each edge is cut alone, in all layers. {_INTERVAL}"
        together = "All of a sentence's edges are cut at once, in one layer or in all."
        relations, layers = (
            {**found.relations, "all": found.alone},
            {**found.layers, "all": found.whole},
        )
        return {
            f"{self.name}-relations": self._table("relation", relations, alone, 2),
            f"{self.name}-layers": self._table("layer", layers, together, 3),
        }

    def table(self) -> Table:
        found, rows = self.results, []
        parts = {
            "all": {"together": found.whole, "alone": found.alone},
            "relation": found.relations,
        }
        parts["layer"] = found.layers
        for by, losses in parts.items():
            for name, loss in losses.items():
                *figures, bounds = vars(loss).values()
                rows.append([by, name, *figures, *(bounds or (None, None))])
        header = [
            "by",
            "name",
            "sentences",
            "edges",
            "gold",
            "control",
            "difference",
            "low",
            "high",
        ]
        return Table(self.title, header, rows)

    def files(self) -> dict[str, bytes | str]:
        main = table_files({f"{self.name}-overview": self.main_table()})
        return {f"tables/{self.name}-all.csv": self.table().to_csv(), **main, **super().files()}

    def pictures(self) -> list[Picture]:
        found, caveat = self.results, " ".join(self.caveats())
        shown = {name: loss for name, loss in found.relations.items() if loss.interval}
        shown = {"all": found.alone, **dict(sorted(shown.items(), key=lambda x: -x[1].difference))}
        intervals = [_interval(loss) for loss in shown.values()]
        by_relation = interval_chart(list(shown), {"": intervals}, _LABEL, title=self.title)
        layers, intervals = (
            list(map(int, found.layers)),
            list(map(_interval, found.layers.values())),
        )
        with style.chart("Layer", "Gold less control (nats)", title=self.title) as axes:
            axes.axhline(0, color=MUTED, linewidth=0.9, linestyle="--")
            axes.plot(layers, [own.value for own in intervals], color=BLUE)
            ends = [own.low for own in intervals], [own.high for own in intervals]
            axes.fill_between(layers, *ends, color=BLUE, alpha=0.2, linewidth=0)
            by_layer = style.finish(axes)
        what = "How much more a gold edge costs than its control"
        what += ", with 95% intervals" if found.whole.interval else ""
        singly = f"{what}, when it is cut alone."
        if rare := sum(not loss.interval for loss in found.relations.values()):
            singly += f" Not shown: {counted(rare, 'relation')} in too few sentences."
        together, subject = (
            f"{what}, when all are cut in one layer.",
            (self.title, found.about.data),
        )
        return [
            Picture(f"{self.name}-relations", by_relation, singly, caveat, subject),
            Picture(f"{self.name}-layers", by_layer, together, caveat, subject),
        ]

    def caveats(self) -> list[str]:
        found = [*self.results.about.caveats, LIMITATION]
        if unmatched := self.results.unmatched:
            found.insert(-1, f"Left out for want of a control: {counted(unmatched, 'gold edge')}.")
        return found

    def facts(self) -> dict[str, str]:
        return {"Signature": self.results.about.signature}

    def metrics(self) -> Metrics:
        whole = self.results.whole
        return {"gold": whole.gold, "control": whole.control, "difference": whole.difference}

    def data(self) -> dict[str, Any]:
        found = self.results
        layers = [{"layer": int(layer), **plain(loss)} for layer, loss in found.layers.items()]
        about = about_dict(found.about, self.caveats()) | {"unmatched": found.unmatched}
        parts = {"alone": plain(found.alone), "relations": plain(found.relations), "layers": layers}
        return {**plain(self.record.settings), **about, **plain(found.whole), **parts}


def _interval(loss: Loss) -> Interval:
    return Interval(loss.difference, *(loss.interval or (loss.difference,) * 2))
