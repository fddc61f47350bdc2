"""The tables of a scan."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import mean

from syntaxlens.draw.scores import (
    beside_baselines,
    brackets_table,
    columns_of,
    labelled_table,
)
from syntaxlens.draw.tables import Cell, Provenance, Table, treebank_size
from syntaxlens.jobs.scan.causal import CausalFindings, baselines_of
from syntaxlens.jobs.scan.findings import ParserFindings, Summary
from syntaxlens.jobs.scan.report.metrics import method_title
from syntaxlens.jobs.scan.report.overview import best_table, gain_text, scan_title
from syntaxlens.methods.table import AS_SET, Variant, method_options
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.counts import rounded
from syntaxlens.scoring.dependency import Degrees
from syntaxlens.trees import Place


def provenance(summary: Summary) -> Provenance:
    plan = summary.run.plan
    data = f"Treebank: {treebank_size(plan.treebank, summary.corpus.sentences)}."
    return Provenance(data, summary.run.caveats, [plan.signature])


def _ranked(summary: Summary, metric: str, variant: Variant = AS_SET) -> list[tuple[str, float]]:
    """Each place's name and score, the best first."""
    figures = (score[metric] for score in summary.variants[variant].scores)
    named = zip(map(str, summary.run.plan.places), figures, strict=True)
    return sorted(named, key=lambda pair: -pair[1])


def _main_table(summary: Summary) -> Table:
    """Table 1 of Luo (2021)."""
    plan = summary.run.plan
    columns = columns_of(summary.corpus, summary.variants[AS_SET].scores[0])
    several = len(plan.places) > 1
    rows: list[list[Cell]] = []
    for variant in summary.variants:
        places, scores = zip(*(_ranked(summary, c, variant)[0] for c in columns), strict=True)
        rows.append([variant.label(f"best {plan.unit}" if several else places[0]), *scores])
        if several:
            rows.append([f"  which {plan.unit}", *places])
    note = f"Gold data used: {summary.supervision}."
    if several:
        note += f" Each column shows its own best {plan.unit}, chosen on these same sentences."
    if summary.parser:
        note += " These scores ignore the labels."
        if plan.kind == "constituency":
            note += " A parser's phrases may be flat, so it can beat the best binary tree."
    title = f"{scan_title(plan)}: scores and recall"
    return beside_baselines(title, summary.corpus, columns, rows, note)


def _labelled_table(summary: Summary, parser: ParserFindings) -> Table:
    table = labelled_table(parser.scores, str(parser.place) if summary.curves else "parser")
    if len(summary.parsers) > 1:
        return _noted(table, "This layer is the highest on these sentences, which flatters it.")
    return table


def _noted(table: Table, note: str) -> Table:
    return replace(table, note=f"{table.note} {note}".lstrip())


def _held_out_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = []
    with_all = "".join(variant.label("", ", with the {}") for variant in summary.variants)
    for label in summary.variants[AS_SET].labels:
        for variant, found in summary.variants.items():
            name = label + with_all if variant == AS_SET else variant.label(label)
            test = found.labels[label]
            rows.append(
                [name, test.score.value, NAMES[test.baseline], gain_text(test), test.outcome]
            )
    group = "label" if summary.run.plan.kind == "constituency" else "relation"
    header = ["", "recall", "best baseline", "difference (95% interval)", "outcome"]
    note = f"The intervals are widened so that those of all {group}s hold together."
    return Table(f"Held-out recall against each {group}'s best baseline", header, rows, note)


def _top_table(summary: Summary) -> Table:
    header, count = ["rank"], min(5, len(summary.run.plan.places))
    rows: list[list[Cell]] = [[str(rank + 1)] for rank in range(count)]
    for variant in summary.variants:
        header += ["head", variant.label(NAMES[summary.metric])]
        for row, scored in zip(rows, _ranked(summary, summary.metric, variant), strict=False):
            row += scored
    return Table("Top heads", header, rows)


def _layers_table(summary: Summary) -> Table:
    plan = summary.run.plan
    rows: list[list[Cell]] = []
    for layer in dict.fromkeys(place.layer for place in plan.places):
        own = [at for at, place in enumerate(plan.places) if place.layer == layer]
        scores = (found.scores for found in summary.variants.values())
        rows.append([str(layer), *(mean(of[at][summary.metric] for at in own) for of in scores)])
    header = ["layer", *(variant.label(NAMES[summary.metric]) for variant in summary.variants)]
    return Table("Layer means" if plan.unit == "head" else "Layers", header, rows)


def _curves_table(summary: Summary) -> Table:
    plan, header = summary.run.plan, ["layer"]
    rows: list[list[Cell]] = [[place.number] for place in plan.places]
    for variant, found in summary.variants.items():
        for metric, curve in found.curves.items():
            name = variant.label("", "no {}") or NAMES[metric]
            whose = f"{name}: " if len(header) > 1 else ""
            header += [name, f"{whose}low", f"{whose}high"]
            for row, point in zip(rows, curve.points.values(), strict=True):
                row += [point.value, *point.ends]
    note = "Low and high are the ends of each layer's own 95% interval."
    if plan.signal != "attention":
        note += " A layer's hidden state is its input."
    if plan.rows > plan.model.layers:
        note += f" Number {plan.model.layers} is the model's output."
    return Table(f"By layer, {method_title(plan)}", header, rows, note)


def _causal_tables(summary: Summary, causal: CausalFindings) -> dict[str, Table]:
    tested: list[list[Cell]] = []
    every: list[list[Cell]] = []
    for name, seen in causal.relations.items():
        edges = summary.corpus.support[f"relation_recall.{name}"]
        best = str(causal.places[seen.best]), float(seen.contest.heads.values.max())
        offset = f"{seen.offset} back", baselines_of(seen.contest)["offset"]
        every.append([name, seen.read_from, edges, seen.visible, *best, *offset])
        if test := seen.test:
            against = NAMES[test.baseline], gain_text(test), test.outcome
            tested.append([name, seen.read_from, test.score.value, *against])
    note = "A word sees only earlier ones, so a relation is read from the word that mostly comes"
    note += " later. Edges that run the other way count as missed, for the baselines too."
    header = ["", "read from", "recall", "best baseline", "difference (95% interval)", "outcome"]
    together = "The intervals are widened so that those of all relations hold together."
    title = "Held-out recall, in the direction that the model can see"
    tables = {"causal-held-out": Table(title, header, tested, f"{note} {together}")}
    header = ["", "read from", "gold edges", "% visible", f"best {summary.run.plan.unit}"]
    header += ["its recall", "best offset", "its recall"]
    note += " Both bests are chosen on these same sentences, which flatters rare relations."
    title = "Recall by relation, in the direction that the model can see"
    return tables | {"causal-relations": Table(title, header, every, note)}


def _relations_table(summary: Summary) -> Table:
    """With `argmax`, Table 1 of Clark et al. (2019)."""
    rows: list[list[Cell]] = []
    for name, metric in summary.corpus.metrics_in("relation_recall").items():
        fixed, side = summary.offsets[name], "away"
        if summary.run.plan.form == "pointers":
            side = "left" if fixed.offset < 0 else "right"
        best, offset = _ranked(summary, metric)[0], f"{abs(fixed.offset)} {side}"
        rows.append([name, summary.corpus.support[metric], *best, offset, fixed.percent])
    unit = "layer" if summary.run.plan.unit == "layer" else "head"
    header = ["", "gold edges", f"best {unit}", "its recall", "best offset", "its recall"]
    note = "The offset is where the governor stands."
    note += " Both are chosen on these same sentences, which flatters rare relations."
    return Table("Recall by relation", header, rows, note)


def _degrees_table(best: Place, degrees: Mapping[str, Degrees]) -> Table:
    rows: list[list[Cell]] = [
        [tag, row.tokens, row.mean_degree, row.gold_mean_degree, row.leaves, row.gold_leaves]
        for tag, row in degrees.items()
    ]
    header = ["", "tokens", "mean degree", "in gold", "% leaves", "in gold"]
    note = 'Each column "in gold" gives the figure on its left for the gold trees.'
    return Table(f"Degree by part of speech, {best}", header, rows, note)


def scan_tables(summary: Summary) -> dict[str, Table]:
    """By the name of the file that each is saved as."""
    plan, found = summary.run.plan, summary.variants[AS_SET]
    best, tables = plan.places[found.best], {"scores": _main_table(summary)}
    if summary.parser and summary.parser.scores.values:
        tables = {"labelled": _labelled_table(summary, summary.parser), **tables}
    tables = {"best": best_table(summary), **tables}
    if summary.curves:
        tables["layers"] = _curves_table(summary)
    elif len(plan.places) > 1:
        if plan.unit == "head":
            tables["top"] = _top_table(summary)
        tables["layers"] = _layers_table(summary)
    if found.labels:
        tables["held-out"] = _held_out_table(summary)
    if plan.kind == "constituency":
        tables["brackets"] = brackets_table(summary.corpus, str(best), found.scores[found.best])
    else:
        tables["relations"] = _relations_table(summary)
    if summary.causal:
        note = f"Note that {plan.blind_spot}."
        tables = {name: _noted(table, note) for name, table in tables.items()}
        tables["best"] = _noted(tables["best"], "So UUAS reads each edge from its later word.")
        if summary.causal.relations:
            for name, table in _causal_tables(summary, summary.causal).items():
                one_way = name.removeprefix("causal-")
                note = f"The table {name} reads each relation in the direction that it can see."
                tables |= {one_way: _noted(tables[one_way], note), name: table}
    if summary.degrees is not None:
        tables["degrees"] = _degrees_table(best, summary.degrees)
    return {name: replace(table, source=provenance(summary)) for name, table in tables.items()}


def shown_tables(summary: Summary) -> dict[str, Table]:
    """For the terminal and the report, where a causal model's tables stand in for the others."""
    tables = scan_tables(summary)
    return {name: table for name, table in tables.items() if f"causal-{name}" not in tables}


def results_table(summary: Summary) -> Table:
    """Every score of every result, one row each; first, the options that a variant switches off."""
    plan, settings = summary.run.plan, summary.run.plan.settings
    varied = [variant.without for variant in summary.variants if variant.without]
    first = summary.variants[AS_SET].scores[0]
    metrics = [metric for metric in first.figures if metric in first]
    signal = {"signal": settings.signal} if settings.signal else {}
    read = {"method": settings.method, **signal, "view": settings.view}
    rows: list[list[Cell]] = []
    for variant, found in summary.variants.items():
        options = {name: option.off for name, option in method_options().items()}
        values = [options[n] if n == variant.without else settings.options[n] for n in varied]
        about = [*values, *read.values(), settings.supervision]
        for place, score in zip(plan.places, found.scores, strict=True):
            figures = rounded(score.figures)  # the same as in the JSON
            rows.append([*about, place.layer, place.head, *(figures[name] for name in metrics)])
    header = [*varied, *read, "supervision", "layer", "head", *metrics]
    return Table("Results", header, rows)
