"""The tables of a scan, made from its JSON."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

from syntaxlens.draw.scores import Summary, beside_baselines, brackets_table, columns_of
from syntaxlens.draw.sources import scan_source
from syntaxlens.draw.tables import Cell, Table
from syntaxlens.jobs.scan.findings import NAMES
from syntaxlens.scoring.counts import Score, metric_of
from syntaxlens.trees import Head

_VARIANTS = (("results", ""), ("results_without_bias", ", without the bias"))


def result_name(result: Score) -> str:
    return "recipe" if result["layer"] is None else str(Head(result["layer"], result["head"]))


def _best(results: Sequence[Score], metric: str) -> Score:
    return max(results, key=lambda result: metric_of(result, metric))


def _unit(summary: Summary) -> str:
    return "head" if summary["settings"]["view"] == "heads" else "layer"


def _main_table(summary: Summary) -> Table:
    """Table 1 of Luo (2021)."""
    columns, unit = columns_of(summary, summary["best"]), _unit(summary)
    several = len(summary["results"]) > 1
    rows: list[list[Cell]] = []
    for key, variant in _VARIANTS:
        if key in summary:
            best = {column: _best(summary[key], column) for column in columns}
            name = f"best {unit}" if several else result_name(summary[key][0])
            rows.append([name + variant, *(metric_of(best[c], c) for c in columns)])
            if several:
                rows.append([f"  which {unit}", *map(result_name, best.values())])
    note = f"Gold data used: {summary['best']['supervision']}."
    if several:
        note += f" Each column shows its own best {unit}, chosen on these same sentences."
    title = f"{summary['model']['name']}, {summary['settings']['method']}"
    title += ", random weights" if summary["model"]["random_weights"] else ""
    return beside_baselines(f"{title}: scores and recall", summary, rows, summary["best"], note)


def _held_out_table(summary: Summary) -> Table:
    verdicts = {"": summary["verdict"]}
    if unbiased := summary.get("verdict_without_bias"):
        verdicts = {", with the bias": summary["verdict"], ", without the bias": unbiased}
    rows: list[list[Cell]] = []
    for label in summary["verdict"]["labels"]:
        for variant, verdict in verdicts.items():
            test = verdict["labels"][label]
            recall, baseline = test["score"]["value"], NAMES[test["baseline"]]
            rows.append([label + variant, recall, baseline, _gain(test), test["outcome"]])
    group = "label" if summary["treebank"]["kind"] == "constituency" else "relation"
    return Table(
        f"Held-out recall against each {group}'s best baseline",
        ["", "recall", "best baseline", "difference (95% interval)", "outcome"],
        rows,
    )


def _gain(test: Summary) -> str:
    interval = "" if test["outcome"] == "too few sentences" else " ({low:+z.1f} to {high:+z.1f})"
    return ("{value:+z.1f}" + interval).format(**test["difference"])


def _top_table(summary: Summary) -> Table:
    metric = summary["metric"]
    header, columns = ["rank"], []
    for key, variant in _VARIANTS:
        if key in summary:
            top = sorted(summary[key], key=lambda result: -result[metric])[:5]
            header += [_unit(summary), NAMES[metric] + variant]
            columns += [[result_name(item) for item in top], [item[metric] for item in top]]
    rows = [[str(rank), *cells] for rank, cells in enumerate(zip(*columns, strict=True), 1)]
    return Table(f"Top {_unit(summary)}s", header, rows)


def _layers_table(summary: Summary) -> Table:
    metric = summary["metric"]
    variants = [(summary[key], variant) for key, variant in _VARIANTS if key in summary]
    layers = sorted({result["layer"] for result in summary["results"]})
    rows: list[list[Cell]] = [
        [str(layer), *(mean(r[metric] for r in of if r["layer"] == layer) for of, _ in variants)]
        for layer in layers
    ]
    title = "Layer means" if _unit(summary) == "head" else "Layers"
    return Table(title, ["layer", *(NAMES[metric] + variant for _, variant in variants)], rows)


def _relations_table(summary: Summary) -> Table:
    """With `argmax`, Table 1 of Clark et al. (2019)."""
    directed = summary["metric"] == "uas"
    rows: list[list[Cell]] = []
    for name, count in summary["support"].get("relation_recall", {}).items():
        best, fixed = _best(summary["results"], f"relation_recall.{name}"), summary["offsets"][name]
        side = ("left" if fixed["offset"] < 0 else "right") if directed else "away"
        offset = f"{abs(fixed['offset'])} {side}"
        recall = best["relation_recall"][name]
        rows.append([name, count, result_name(best), recall, offset, fixed["recall"]])
    return Table(
        "Recall by relation",
        ["", "gold edges", f"best {_unit(summary)}", "its recall", "best offset", "its recall"],
        rows,
        "The offset is where the governor stands. Both are chosen on these same sentences, which "
        "flatters rare relations.",
    )


def _degrees_table(summary: Summary) -> Table:
    keys = ("tokens", "mean_degree", "gold_mean_degree", "leaves", "gold_leaves")
    return Table(
        f"Degree by part of speech, {result_name(summary['best'])}",
        ["", "tokens", "mean degree", "in gold", "% leaves", "in gold"],
        [[tag, *(row[key] for key in keys)] for tag, row in summary["degrees"].items()],
    )


def scan_tables(summary: Summary) -> dict[str, Table]:
    """By the name of the file that each is saved as."""
    tables = {"scores": _main_table(summary)}
    if len(summary["results"]) > 1:
        if _unit(summary) == "head":
            tables["top"] = _top_table(summary)
        tables["layers"] = _layers_table(summary)
    if summary["verdict"]["labels"]:
        tables["held-out"] = _held_out_table(summary)
    if summary["treebank"]["kind"] == "constituency":
        best = summary["best"]
        tables["brackets"] = brackets_table(summary, {result_name(best): best})
    else:
        tables["relations"] = _relations_table(summary)
    if "degrees" in summary:
        tables["degrees"] = _degrees_table(summary)
    source = scan_source(summary)
    return {name: replace(table, source=source) for name, table in tables.items()}


def results_table(summary: Summary) -> Table:
    """Every score of every result, one row each."""
    rows = []
    for key, variant in _VARIANTS:
        for result in summary.get(key, ()):
            row = {"bias": 0.0 if variant else summary["settings"]["bias"]}
            for name, value in result.items():
                inner = value.items() if isinstance(value, dict) else ()
                row |= {f"{name}.{part}": figure for part, figure in inner}
                row |= {} if isinstance(value, dict) else {name: value}
            rows.append(row)
    header = [name for name in rows[0] if name != "bias" or rows[0]["bias"] is not None]
    return Table("Results", header, [[row[name] for name in header] for row in rows])


def side_by_side(summaries: Sequence[Summary]) -> Table:
    """Several scans of one treebank, each by its held-out score."""
    # Methods show the model different pieces, so they can skip different sentences as too long.
    uneven = len({summary["sentences"] for summary in summaries}) > 1
    rows: list[list[Cell]] = []
    for summary in summaries:
        settings = summary["settings"]
        for key, variant in _VARIANTS:
            if key in summary:
                best, verdict = (summary[key.replace("results", to)] for to in ("best", "verdict"))
                name = (
                    "recipe" if settings["recipe"] else f"{settings['method']}, {settings['view']}"
                )
                rows.append([
                    name + variant,
                    *[summary["sentences"]] * uneven,
                    result_name(best),
                    best["supervision"],
                    verdict["score"]["value"],
                    _gain(verdict),
                ])  # fmt: skip
    metrics = " or ".join(dict.fromkeys(NAMES[summary["metric"]] for summary in summaries))
    return Table(
        "Side by side",
        [
            "",
            *["sentences"] * uneven,
            "best",
            "gold data used",
            metrics,
            "against the best baseline",
        ],
        rows,
        "The best head is chosen and scored on separate folds here; the intervals are 95%.",
    )
