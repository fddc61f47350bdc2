"""The tables of a scan."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import mean

from syntaxlens.draw.scores import (
    beside_baselines,
    brackets_table,
    columns_of,
    corpus_lines,
    labelled_table,
)
from syntaxlens.draw.tables import Cell, Provenance, Table, treebank_size
from syntaxlens.jobs.scan.findings import HeldOut, Summary
from syntaxlens.methods.table import AS_SET, Variant, method_options
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.scoring.dependency import Degrees
from syntaxlens.trees import Place


def provenance(summary: Summary) -> Provenance:
    plan, corpus = summary.run.plan, summary.corpus
    caveats = [plan.treebank.caveat] if plan.treebank.caveat else []
    if plan.model.random_weights:
        caveats.append("The model's weights are random: this run is a control.")
    if corpus.causes:
        but = " but CoNLL 2018's" if summary.run.parses and summary.run.parses.skipped else ""
        left_out = f"Sentences left out of every score{but}, the baselines included"
        caveats.append(f"{left_out}: {corpus.causes}.")
    data = f"Treebank: {treebank_size(plan.treebank, corpus.sentences)}."
    return Provenance(data, caveats, [plan.signature])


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
    title = f"{plan.model.name}, {plan.settings.method}"
    title += ", random weights" if plan.model.random_weights else ""
    return beside_baselines(f"{title}: scores and recall", summary.corpus, columns, rows, note)


def _held_out_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = []
    with_all = "".join(variant.label("", ", with the {}") for variant in summary.variants)
    for label in summary.variants[AS_SET].labels:
        for variant, found in summary.variants.items():
            name = label + with_all if variant == AS_SET else variant.label(label)
            test = found.labels[label]
            rows.append([name, test.score.value, NAMES[test.baseline], _gain(test), test.outcome])
    group = "label" if summary.run.plan.kind == "constituency" else "relation"
    header = ["", "recall", "best baseline", "difference (95% interval)", "outcome"]
    note = f"The intervals are widened so that those of all {group}s hold together."
    return Table(f"Held-out recall against each {group}'s best baseline", header, rows, note)


def _gain(test: HeldOut) -> str:
    gain = test.difference
    if test.outcome == "too few sentences":
        return f"{gain.value:+z.1f}"
    return f"{gain.value:+z.1f} ({gain.low:+z.1f} to {gain.high:+z.1f})"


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
    return Table(f"Degree by part of speech, {best}", header, rows)


def scan_tables(summary: Summary) -> dict[str, Table]:
    """By the name of the file that each is saved as."""
    plan, found = summary.run.plan, summary.variants[AS_SET]
    best, tables = plan.places[found.best], {"scores": _main_table(summary)}
    if summary.parser and summary.parser.scores.values:
        tables = {"labelled": labelled_table(summary.parser.scores, "parser"), **tables}
    if len(plan.places) > 1:
        if plan.unit == "head":
            tables["top"] = _top_table(summary)
        tables["layers"] = _layers_table(summary)
    if found.labels:
        tables["held-out"] = _held_out_table(summary)
    if plan.kind == "constituency":
        tables["brackets"] = brackets_table(summary.corpus, str(best), found.scores[found.best])
    else:
        tables["relations"] = _relations_table(summary)
    if summary.degrees is not None:
        tables["degrees"] = _degrees_table(best, summary.degrees)
    return {name: replace(table, source=provenance(summary)) for name, table in tables.items()}


def results_table(summary: Summary) -> Table:
    """Every score of every result, one row each; first, the options that a variant switches off."""
    plan, settings = summary.run.plan, summary.run.plan.settings
    varied = [variant.without for variant in summary.variants if variant.without]
    first = summary.variants[AS_SET].scores[0]
    metrics = [metric for metric in first.figures if metric in first]
    rows: list[list[Cell]] = []
    for variant, found in summary.variants.items():
        options = {name: option.off for name, option in method_options().items()}
        values = [options[n] if n == variant.without else settings.options[n] for n in varied]
        about = [*values, settings.method, settings.view, settings.supervision]
        for place, score in zip(plan.places, found.scores, strict=True):
            rows.append([*about, place.layer, place.head, *(score[name] for name in metrics)])
    header = [*varied, "method", "view", "supervision", "layer", "head", *metrics]
    return Table("Results", header, rows)


def side_by_side(summaries: Sequence[Summary]) -> Table:
    """Several scans of one treebank, each by its held-out score."""
    metrics = " or ".join(dict.fromkeys(NAMES[summary.metric] for summary in summaries))
    header = ["", "sentences", "best", "gold data used", metrics, "against the best baseline"]
    rows: list[list[Cell]] = []
    for summary in summaries:
        plan, settings = summary.run.plan, summary.run.plan.settings
        name = "recipe" if settings.recipe else f"{settings.method}, {settings.view}"
        for variant, found in summary.variants.items():
            about = variant.label(name), summary.corpus.sentences, str(plan.places[found.best])
            rows.append([*about, summary.supervision, found.test.score.value, _gain(found.test)])
    # Methods show the model different pieces, so they can skip different sentences as too long.
    if len({summary.corpus.sentences for summary in summaries}) == 1:
        del header[1]
        rows = [[name, *rest] for name, _, *rest in rows]
    note = "The best head is chosen and scored on separate folds here; the intervals are 95%."
    return Table("Side by side", header, rows, note)


def terminal_items(summaries: Sequence[Summary]) -> Iterator[Table | str]:
    for index, summary in enumerate(summaries):
        if index:
            yield ""
        yield from corpus_lines(summary.corpus)
        yield from scan_tables(summary).values()
        yield ""
        yield from summary.verdicts
        yield f"\nSignature: {summary.run.plan.signature}"
    if len(summaries) > 1:
        yield side_by_side(summaries)
