"""Draw the pictures of docs/results.md from its own tables: python scripts/results_figures.py

A table that is drawn has a line such as `<!-- table: layers -->` above it. Each picture records a
hash of these tables' figures, by which a test notices that it is out of date.
"""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from syntaxlens.draw import style
from syntaxlens.draw.colours import BLUE, INK, MUTED, PAPER, VERMILION

DOCS = Path(__file__).parents[1] / "docs"
GREY = "#b4bcc5"
NUMBER = re.compile(r"[-+]?\d+\.\d+")

# Cells by the row's first cell and then the column's heading.
Table = dict[str, dict[str, str]]
Tables = Mapping[str, Table]


def read_tables(page: str) -> dict[str, Table]:
    tables = {}
    for name, text in re.findall(r"<!-- table: (\S+) -->\n((?:\|.*\n)+)", page):
        lines = (line.split("|")[1:-1] for line in text.splitlines())
        header, _rule, *rows = ([cell.strip() for cell in line] for line in lines)
        tables[name] = {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}
    return tables


def fingerprint(tables: Tables) -> str:
    return hashlib.sha256(repr(tables).encode()).hexdigest()


def numbers(cell: str) -> list[float]:
    """A cell's figure, and then the ends of its interval or half its width."""
    return [float(found) for found in NUMBER.findall(cell.replace("−", "-"))]


def value(cell: str) -> float:
    return numbers(cell)[0]


def key(axes: Axes, label: str, colour: str) -> None:
    """An entry in the legend for bars, of which `style.finish` knows nothing."""
    axes.plot([], [], "s", color=colour, markersize=6, label=label)


def grouped_bars(
    axes: Axes, groups: Sequence[str], series: Mapping[str, list[float]], digits: int
) -> None:
    """Three bars a group, of which the first is the baseline."""
    places = np.arange(len(groups))
    looks = zip((-0.28, 0, 0.28), (GREY, BLUE, VERMILION), series.items(), strict=True)
    for shift, colour, (label, scores) in looks:
        bars = axes.bar(places + shift, scores, 0.26, color=colour)
        axes.bar_label(bars, fmt=f"%.{digits}f", padding=1, fontsize=6.5)
        key(axes, label, colour)
    axes.set_xticks(places, groups)
    axes.set_ylim(0, 100)


def against_controls(axes: Axes, rows: Mapping[str, tuple[str, str]], baseline: float) -> None:
    """rows: by each read-out's name, the cells of the trained and of the untrained model."""
    places = np.arange(len(rows))
    for shift, colour, column in ((-0.17, BLUE, 0), (0.21, GREY, 1)):
        scores = [value(cells[column]) for cells in rows.values()]
        bars = axes.barh(places + shift, scores, 0.36, color=colour)
        behind = {"facecolor": PAPER, "edgecolor": "none", "pad": 0.2}
        axes.bar_label(bars, fmt="%.1f", padding=4, bbox=behind, fontsize=7)
    axes.axvline(baseline, color=INK, linewidth=0.9, linestyle="--")
    axes.set_yticks(places, list(rows))
    axes.set(xlim=(0, 100), ylim=(len(rows) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)
    axes.grid(False)


def readouts(tables: Tables) -> style.Figure:
    """Each read-out beside the control that was measured in the same way."""
    luo, unaided = tables["phrases"], tables["without-gold"]
    spans, edges = tables["recipes-phrases"], tables["recipes-dependencies"]

    def fitted(table: Table, row: str) -> tuple[str, str]:
        return table[row]["BERT"], table[row]["BERT, untrained"]

    def from_text(strategy: str, column: str) -> tuple[str, str]:
        trained, untrained = (unaided[f"{m}, `{strategy}`"] for m in ("BERT", "Untrained BERT"))
        return trained[column], untrained[column]

    masc, pud = "MASC, sentence F1", "English PUD, UUAS"
    by_luo = luo["BERT"]["Sentence F1"], luo["BERT, untrained"]["Sentence F1"]
    of_phrases = {
        "The best head, by Luo's method*": by_luo,
        "The best head, by our method": fitted(spans, "One head, `cohesion`"),
        "A few heads, chosen with gold trees": fitted(spans, "`greedy`"),
        "A few heads, chosen without gold trees*": from_text("label-free", masc),
        "A network taught by those heads*": from_text("self-trained", masc),
        "All heads, weighed with gold trees": fitted(spans, "`probe`"),
    }
    of_edges = {
        "The best head, by our method": fitted(edges, "One head, `projective`"),
        "A few heads, chosen with gold trees": fitted(edges, "`greedy`"),
        "A few heads, chosen without gold trees": from_text("label-free", pud),
        "A network taught by those heads": from_text("self-trained", pud),
        "All heads, weighed with gold trees": fitted(edges, "`probe`"),
    }
    right, chain = (value(unaided["Right-branching, or chain"][each]) for each in (masc, pud))
    with style.chart("", "", width=5.6, height=4.6) as whole:
        figure = whole.figure
        whole.remove()
        top, bottom = figure.subplots(2, height_ratios=[len(of_phrases), len(of_edges)])
        against_controls(top, of_phrases, right)
        against_controls(bottom, of_edges, chain)
        top.set_title("Phrases: sentence F1 on MASC")
        bottom.set_title("Dependencies: UUAS on English PUD")
        key(bottom, "BERT-base", BLUE)
        key(bottom, "The same, untrained", GREY)
        bottom.plot([], [], "--", color=INK, linewidth=0.9, marker="", label="Baseline")
        finished = style.finish(bottom)
    note = f"Baselines: right-branching trees, {right}; each word linked to the next, {chain}."
    return style.with_footer(finished, f"{note} * The model does not see punctuation.")


def phrases(tables: Tables) -> style.Figure:
    labels = ("SBAR", "NP", "VP", "PP", "ADJP", "ADVP")
    rows = ("Right-branching", "BERT", "BERT, without the bias")
    series = {row: [value(tables["phrases"][row][label]) for label in labels] for row in rows}
    title = "Luo's method on MASC, with each label's best head"
    with style.chart("", "Recall", title=title, width=5.6, height=2.3) as axes:
        grouped_bars(axes, labels, series, digits=0)
        finished = style.finish(axes)
    caveat = "The heads are chosen on these same sentences. ADJP and ADVP are too rare to be sure."
    return style.with_footer(finished, caveat)


def languages(tables: Tables) -> style.Figure:
    table = tables["languages"]
    columns = {
        "Chain": "Chain",
        "Best head": "Its UUAS",
        "Probe fitted on English": "Shipped probe",
    }
    series = {name: [value(row[own]) for row in table.values()] for name, own in columns.items()}
    title = "Multilingual BERT on 300 sentences of each PUD treebank"
    with style.chart("", "UUAS", title=title, width=5.6, height=2.3) as axes:
        grouped_bars(axes, list(table), series, digits=1)
        return style.finish(axes)


def rollout(tables: Tables) -> style.Figure:
    titles = ("Phrases on MASC", "Dependencies on English PUD")
    with style.panels(1, 2, 5.6, 2.2) as panels:
        for axes, title, (name, row) in zip(panels, titles, tables["rollout"].items(), strict=True):
            *scores, baseline = map(value, row.values())
            axes.plot(scores, color=BLUE, label="T5's rollout")
            style.draw_baselines(axes, {"Right-branching, or chain": baseline})
            metric = name.partition(", ")[2]
            axes.set(title=title, xlabel="Layer", ylabel=metric, ylim=(0, 60))
            axes.set_xticks(range(len(scores)))
        return style.finish(panels[0])


def layers(tables: Tables) -> style.Figure:
    cells = {name: row["UUAS"] for name, row in tables["layers"].items()}
    chain = value(cells.pop("Chain"))
    scores, low, high = np.array([numbers(cell) for cell in cells.values()]).T
    places = [int(layer) for layer in cells]
    title = "A structural probe on each layer of BERT-base, on English PUD"
    with style.chart("Layer", "UUAS", title=title, width=5.6, height=2.3) as axes:
        axes.plot(places, scores, color=BLUE, label="Hidden states, with 95% interval")
        axes.fill_between(places, low, high, color=BLUE, alpha=0.2, linewidth=0)
        style.draw_baselines(axes, {"Chain": chain})
        axes.set_xticks(places)
        return style.finish(axes)


def finetuning(tables: Tables) -> style.Figure:
    table = tables["finetuning"]
    kinds = {"Similarity task": (BLUE, "o"), "Inference task": (VERMILION, "s")}
    label = "Change in the upper layers' mean sentence F1, with its 95% interval"
    with style.chart(label, "", width=5.6, height=2) as axes:
        for place, (name, row) in enumerate(table.items()):
            change, low, high = numbers(row["Change in the upper layers' mean"])
            colour, marker = kinds["Inference task" if name.endswith("NLI") else "Similarity task"]
            axes.hlines(place, low, high, color=colour)
            axes.plot(change, place, color=colour, marker=marker, markersize=4)
        for kind, (colour, marker) in kinds.items():
            axes.plot([], [], color=colour, marker=marker, markersize=4, label=kind)
        axes.axvline(0, color=MUTED, linewidth=0.9)
        axes.set_xticks(np.arange(-0.5, 2.1, 0.5))
        axes.set_yticks(range(len(table)), list(table))
        axes.set_ylim(len(table) - 0.5, -0.5)
        finished = style.finish(axes)
    caveat = "The intervals do not cover the chance in training. A second BERT showed no rise."
    return style.with_footer(finished, caveat)


PICTURES: dict[str, Callable[[Tables], style.Figure]] = {
    f"{draw.__name__}.png": draw
    for draw in (readouts, phrases, rollout, layers, languages, finetuning)
}


def main() -> None:
    tables = read_tables((DOCS / "results.md").read_text(encoding="utf-8"))
    for name, draw in PICTURES.items():
        about = {"Source": fingerprint(tables)}
        draw(tables).savefig(DOCS / "images" / name, dpi=150, metadata=about)


if __name__ == "__main__":
    main()
