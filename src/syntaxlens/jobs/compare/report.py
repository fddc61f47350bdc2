"""A comparison as a sentence, as Luo's Table 1, and as a page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syntaxlens.draw.sources import old_size
from syntaxlens.draw.tables import Cell, Provenance, Table
from syntaxlens.scoring.corpus import NAMES
from syntaxlens.store.jobs import OUTPUTS, open_job

if TYPE_CHECKING:
    from syntaxlens.draw.page import Page

Results = Mapping[str, Any]

_BASELINES = ("left", "right", "chain", "next", "previous")


def interval(change: Mapping[str, float]) -> str:
    return f"{change['value']:+z.2f} [{change['low']:+z.2f}, {change['high']:+z.2f}]"


def metric_name(results: Results) -> str:
    return NAMES[results["metric"]] + " without the bias" * bool(results["without_bias"])


def baselines_of(results: Results) -> dict[str, Mapping[str, float]]:
    found = results["baselines"]
    return {NAMES[name]: found[name] for name in _BASELINES if name in found}


def _heading(column: str) -> str:
    name = NAMES.get(column)
    return name[0].upper() + name[1:] if name else column.partition(".")[2]


def _unit(results: Results) -> str:
    return "head" if results["settings"]["view"] == "heads" else "layer"


def direction(change: Mapping[str, Any]) -> int:
    """1 or -1 where the interval excludes zero and the change exceeds the seeds' spread, or 0."""
    if abs(change["value"]) <= (change["spread"] or 0):
        return 0
    return 1 if change["low"] > 0 else -1 if change["high"] < 0 else 0


def _name(run: Results) -> str:
    seeds = len(run["models"])
    return f"{run['name']} ({seeds} seeds)" if seeds > 1 else str(run["name"])


def _spread(score: Mapping[str, Any]) -> str:
    return "" if score["spread"] is None else f" ±{score['spread']:.2f}"


def _marked(change: Mapping[str, Any]) -> str:
    size = f"{abs(change['value']):.2f}"
    mark = "" if size == "0.00" else "↑" if change["value"] > 0 else "↓"
    return f"{'*' * abs(direction(change))}{mark}{size}"


def finding(results: Results) -> str:
    runs, base = results["runs"], results["base"]["name"]
    if not runs:
        metric, unit = results["metric"], _unit(results)
        best, baselines = results["base"]["best"][metric], baselines_of(results)
        rival = max(baselines, key=lambda name: baselines[name][metric])
        return (
            f"The best {unit} of {base} ({best['heads'][0].removeprefix('layer ')}) scores "
            f"{best['value']:.2f} {metric_name(results)}, against {baselines[rival][metric]:.2f} "
            f"for the baseline ({rival})."
        )
    upper = all("upper" in run["change"]["halves"] for run in runs)
    parts = []
    for run in runs:
        change = (
            run["change"]["halves"]["upper"] if upper else run["change"]["best"][results["metric"]]
        )
        verb = {1: "rises", -1: "falls", 0: "does not clearly move"}[direction(change)]
        seeds = _spread(change) and f",{_spread(change)} over seeds"
        parts.append(f"{verb} in {run['name']} ({interval(change)}{seeds})")
    subject = "the upper layers' mean" if upper else "the best"
    return f"Against {base}, {subject} {metric_name(results)} {'; '.join(parts)}."


def best_table(comparisons: Sequence[Results]) -> Table:
    """Luo's Table 1, for one base model or for several on the same treebank."""
    first = comparisons[0]
    columns = list(first["base"]["best"])
    rows: list[list[Cell]] = [
        [name, *(scores[column] for column in columns)]
        for name, scores in baselines_of(first).items()
    ]
    for results in comparisons:
        base = results["base"]
        rows.append([base["name"], *(base["best"][name]["value"] for name in columns)])
        for run in results["runs"]:
            best, change = run["best"], run["change"]["best"]
            rows.append([_name(run), *(best[name]["value"] for name in columns)])
            if len(run["models"]) > 1:
                rows.append(["  spread", *(_spread(best[name]).strip() for name in columns)])
            rows.append(["  change", *(_marked(change[name]) for name in columns)])
    note = f"Each column shows its own best {_unit(first)}; the labels' columns are recall."
    if any(results["runs"] for results in comparisons):
        note += (
            " ↑ and ↓: the change from the base model. *: its paired 95% bootstrap interval over "
            "sentences excludes zero."
        )
    if any(len(run["models"]) > 1 for results in comparisons for run in results["runs"]):
        note += " ±: the standard deviation over seeds, which a change with * also exceeds."
    title = f"Best scores on {old_size(first)}"
    title += ", without the bias" * first["without_bias"]
    source = replace(_source(*comparisons), data="")  # the title names the treebank
    return Table(title, ["Model", *map(_heading, columns)], rows, note, source=source)


def layer_table(results: Results) -> Table:
    base, runs = results["base"], results["runs"]

    def cell(change: Mapping[str, Any]) -> str:
        return interval(change) + _spread(change)

    rows: list[list[Cell]] = [
        [layer["layer"], layer["value"], *(cell(run["change"]["layers"][at]) for run in runs)]
        for at, layer in enumerate(base["layers"])
    ]
    rows += [
        [f"{half} half", None, *(cell(run["change"]["halves"][half]) for run in runs)]
        for half in runs[0]["change"]["halves"]
    ]
    note = "In brackets: a paired 95% bootstrap interval over sentences."
    if any(len(run["models"]) > 1 for run in runs):
        note += " ±: the standard deviation over seeds."
    if any(len(run["layers"]) != len(base["layers"]) for run in runs):
        note += " A model with other layers is interpolated at the base model's relative depths."
    header = ["Layer", base["name"], *map(_name, runs)]
    title = f"Each layer's mean {metric_name(results)}, and its change"
    return Table(title, header, rows, note, source=_source(results))


def change_table(results: Results) -> Table:
    """Every change as plain numbers, one a row, for a spreadsheet or a plot of one's own."""
    rows: list[list[Cell]] = []
    for run in results["runs"]:
        changes, metric = run["change"], results["metric"]
        found = [
            *(("best", name, run["best"][name]["value"], c) for name, c in changes["best"].items()),
            *((f"layer {c['layer']}", metric, None, c) for c in changes["layers"]),
            *((f"{half} half", metric, None, c) for half, c in changes["halves"].items()),
            *((f"head {c['layer']}.{c['head']}", metric, None, c) for c in changes["heads"]),
        ]
        rows += [
            [run["name"], *start, *(change[key] for key in ("value", "low", "high", "spread"))]
            for *start, change in found
        ]
    header = ["model", "of", "metric", "score", "change", "low", "high", "spread"]
    return Table(f"Changes from {results['base']['name']}", header, rows, source=_source(results))


def tables(results: Results) -> dict[str, Table]:
    layers = {"layers": layer_table(results)} if results["base"]["layers"] else {}
    return {"best": best_table([results]), **layers}


def caveats(results: Results) -> list[str]:
    found = [results["treebank"]["caveat"]] if results["treebank"]["caveat"] else []
    for name, ids in results["unpaired"].items():
        found.append(f"{name} skipped {len(ids)} sentence(s), which are left out for all models.")
    if any(len(run["models"]) == 1 for run in results["runs"]):
        found.append("The intervals cover the choice of sentences, not of training seeds.")
    return found


def _source(*comparisons: Results) -> Provenance:
    runs = [run for results in comparisons for run in (results["base"], *results["runs"])]
    return Provenance(
        f"Treebank: {old_size(comparisons[0])}.",
        list(dict.fromkeys(caveat for results in comparisons for caveat in caveats(results))),
        [signature for run in runs for signature in run["signatures"]],
    )


def page(results: Results) -> "Page":
    # A comparison in the terminal does not wait for matplotlib.
    from syntaxlens.draw.page import Page, Section
    from syntaxlens.jobs.compare import figures

    base, made = results["base"], tables(results)
    sections = [Section("Best scores", [made["best"], *figures.over_steps(results)])]
    if "layers" in made:
        pictures = figures.by_depth([base, *results["runs"]], results), figures.changes(results)
        sections.append(Section("Layers", [*pictures, made["layers"]]))
    if maps := figures.head_maps(results):
        sections.append(Section("Heads", maps))
    facts = {run["name"]: " ".join(run["signatures"]) for run in (base, *results["runs"])}
    return Page(f"Changes from {base['name']}", finding(results), sections, caveats(results), facts)


def save(results: Results, folder: Path, overwrite: bool) -> None:
    from syntaxlens.draw.outputs import save_outputs

    runs = [results["base"], *results["runs"]]
    settings = {key: [run[key] for run in runs] for key in ("name", "step", "signatures")}
    settings["without_bias"] = results["without_bias"]
    with open_job(folder, "compare", settings, overwrite, OUTPUTS) as job:
        save_outputs(folder, page(results), tables(results) | {"changes": change_table(results)})
        job.record(results)
