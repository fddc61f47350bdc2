"""A comparison as a sentence and as tables, Luo's Table 1 among them. It needs no matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from syntaxlens.draw.tables import Cell, Provenance, Table, treebank_size
from syntaxlens.jobs.compare.result import Change, Compared, Mean, ModelScores
from syntaxlens.scoring.corpus import NAMES

_BASELINES = ("left", "right", "chain", "next", "previous")


def metric_name(results: Compared) -> str:
    return results.variant.label(NAMES[results.metric], " without the {}")


def baselines_of(results: Compared) -> dict[str, Mapping[str, float]]:
    found = results.baselines
    return {NAMES[name]: found[name] for name in _BASELINES if name in found}


def _heading(column: str) -> str:
    name = NAMES.get(column)
    return name[0].upper() + name[1:] if name else column.partition(".")[2]


def _unit(results: Compared) -> str:
    return "head" if results.settings.view == "heads" else "layer"


def _name(run: ModelScores) -> str:
    seeds = len(run.models)
    return f"{run.name} ({seeds} seeds)" if seeds > 1 else run.name


def _spread(score: Mean | Change) -> str:
    return "" if score.spread is None else f" ±{score.spread:.2f}"


def _marked(change: Change) -> str:
    size = f"{abs(change.value):.2f}"
    mark = "" if size == "0.00" else "↑" if change.value > 0 else "↓"
    return f"{'*' if change.direction else ''}{mark}{size}"


def finding(results: Compared) -> str:
    runs, base = results.runs, results.base.name
    if not runs:
        metric, unit = results.metric, _unit(results)
        best, baselines = results.base.best[metric], baselines_of(results)
        rival = max(baselines, key=lambda name: baselines[name][metric])
        return (
            f"The best {unit} of {base} ({best.heads[0].removeprefix('layer ')}) scores "
            f"{best.value:.2f} {metric_name(results)}, against {baselines[rival][metric]:.2f} "
            f"for the baseline ({rival})."
        )
    upper = all("upper" in run.change.halves for run in runs)
    parts = []
    for run in runs:
        change = run.change.halves["upper"] if upper else run.change.best[results.metric]
        verb = {1: "rises", -1: "falls", 0: "does not clearly move"}[change.direction]
        seeds = "" if change.spread is None else f",{_spread(change)} over seeds"
        parts.append(f"{verb} in {run.name} ({change}{seeds})")
    subject = "the upper layers' mean" if upper else "the best"
    return f"Against {base}, {subject} {metric_name(results)} {'; '.join(parts)}."


def best_table(comparisons: Sequence[Compared]) -> Table:
    """Luo's Table 1, for one base model or for several on the same treebank."""
    first = comparisons[0]
    columns = list(first.base.best)
    baselines = baselines_of(first)
    rows: list[list[Cell]] = [[name, *(baselines[name][c] for c in columns)] for name in baselines]
    for results in comparisons:
        base = results.base
        rows.append([base.name, *(base.best[name].value for name in columns)])
        for run in results.runs:
            best, change = run.best, run.change.best
            rows.append([_name(run), *(best[name].value for name in columns)])
            if len(run.models) > 1:
                rows.append(["  spread", *(_spread(best[name]).strip() for name in columns)])
            rows.append(["  change", *(_marked(change[name]) for name in columns)])
    note = f"Each column shows its own best {_unit(first)}; the labels' columns are recall."
    if any(results.runs for results in comparisons):
        note += " ↑ and ↓: the change from the base model."
        note += " *: its paired 95% interval over sentences excludes zero, allowing for the choice"
        note += f" of the best {_unit(first)} and for testing several labels."
    if any(len(run.models) > 1 for results in comparisons for run in results.runs):
        note += " ±: the standard deviation over seeds, which a change with * also exceeds."
    title = first.variant.label(f"Best scores on {treebank_size(first.treebank, first.sentences)}")
    source = replace(_source(*comparisons), data="")  # the title names the treebank
    return Table(title, ["Model", *map(_heading, columns)], rows, note, source=source)


def layer_table(results: Compared) -> Table:
    base, runs = results.base, results.runs

    def cell(change: Change) -> str:
        return f"{change}{_spread(change)}"

    rows: list[list[Cell]] = []
    for at, layer in enumerate(base.layers):
        rows.append([layer.layer, layer.value, *(cell(run.change.layers[at]) for run in runs)])
    for half in runs[0].change.halves:
        rows.append([f"{half} half", None, *(cell(run.change.halves[half]) for run in runs)])
    note = "In brackets: a paired 95% bootstrap interval over sentences."
    if any(len(run.models) > 1 for run in runs):
        note += " ±: the standard deviation over seeds."
    if any(len(run.layers) != len(base.layers) for run in runs):
        note += " A model with other layers is interpolated at the base model's relative depths."
    header = ["Layer", base.name, *map(_name, runs)]
    title = f"Each layer's mean {metric_name(results)}, and its change"
    return Table(title, header, rows, note, source=_source(results))


def change_table(results: Compared) -> Table:
    """Every change as plain numbers, one a row, for a spreadsheet or a plot of one's own."""
    rows: list[list[Cell]] = []
    for run in results.runs:
        changes, metric = run.change, results.metric
        found: list[tuple[str, str, float | None, Change]] = [
            *(("best", name, run.best[name].value, c) for name, c in changes.best.items()),
            *((f"layer {c.layer}", metric, None, c) for c in changes.layers),
            *((f"{half} half", metric, None, c) for half, c in changes.halves.items()),
            *((f"head {c.layer}.{c.head}", metric, None, c) for c in changes.heads),
        ]
        for of, column, score, c in found:
            rows.append([run.name, of, column, score, c.value, c.low, c.high, c.spread])
    header = ["model", "of", "metric", "score", "change", "low", "high", "spread"]
    return Table(f"Changes from {results.base.name}", header, rows, source=_source(results))


def tables(results: Compared) -> dict[str, Table]:
    layers = {"layers": layer_table(results)} if results.base.layers else {}
    return {"best": best_table([results]), **layers}


def caveats(results: Compared) -> list[str]:
    found = [results.treebank.caveat] if results.treebank.caveat else []
    for name, ids in results.unpaired.items():
        found.append(f"{name} skipped {len(ids)} sentence(s), which are left out for all models.")
    if any(len(run.models) == 1 for run in results.runs):
        found.append("The intervals cover the choice of sentences, not of training seeds.")
    return found


def _source(*comparisons: Compared) -> Provenance:
    runs = [run for results in comparisons for run in results.models]
    first = comparisons[0]
    data = f"Treebank: {treebank_size(first.treebank, first.sentences)}."
    doubts = dict.fromkeys(caveat for results in comparisons for caveat in caveats(results))
    return Provenance(data, list(doubts), [line for run in runs for line in run.signatures])
