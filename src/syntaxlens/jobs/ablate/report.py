"""An ablation as a sentence, a table and Luo's Figures 4 and 5."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from syntaxlens.draw import style
from syntaxlens.draw.colours import BLUE, MUTED, VERMILION
from syntaxlens.draw.outputs import save_outputs
from syntaxlens.draw.page import Page, Picture, Section
from syntaxlens.draw.sources import old_size
from syntaxlens.draw.tables import Cell, Provenance, Table
from syntaxlens.jobs.ablate.record import curves_of
from syntaxlens.jobs.compare.report import interval
from syntaxlens.scoring.corpus import NAMES

Results = Mapping[str, Any]


def finding(results: Results) -> str:
    metric = results["metric"]
    parts = [
        f"With nothing masked, {_metric_name(results)} is {results['metrics'][metric]:.1f} on "
        f"{results['examples']:,} dev examples (majority baseline "
        f"{results['baseline'][metric]:.1f})."
    ]
    if results["metrics"][metric] <= results["baseline"][metric]:
        return f"{parts[0]} The model has not learnt the task, so masking can show nothing."
    if named := results["named"]:
        score = named["metrics"][metric]
        chance = [draw[metric] for draw in named["random"]]
        parts += [f"Without the named heads it is {score:.1f}.", _against(score, chance, "them")]
    if results["points"]:
        curves = curves_of(results)
        parts += [
            f"Averaged over k, it is {curves.top.mean():.1f} without each layer's top k heads "
            f"and {curves.bottom.mean():.1f} without its bottom k.",
            _against(curves.top.mean(), curves.random.mean(axis=1).tolist(), "the top heads"),
        ]
        if len(curves.random) and curves.bottom.mean() <= curves.top.mean() < min(
            curves.random.mean(axis=1)
        ):
            parts.append("But the bottom heads cost as much, so syntax does not explain it.")
    return " ".join(parts)


def _against(score: float, chance: list[float], heads: str) -> str:
    if not chance:
        return "No random masking was tried, so this may be chance."
    band = f"Random maskings give {min(chance):.1f} to {max(chance):.1f}"
    if min(chance) <= score <= max(chance):
        return f"{band}, so masking {heads} is no different from chance."
    return (
        f"{band}: masking {heads} costs {'more' if score < min(chance) else 'less'} than all "
        f"{len(chance)}, as it would by chance one time in {len(chance) + 1}."
    )


def _metric_name(results: Results) -> str:
    return "accuracy" if results["metric"] == "accuracy" else "Spearman's correlation"


def title(results: Results) -> str:
    """A study names its models after their tasks."""
    return str(results.get("name") or f"{Path(results['model']).name} on {results['task']}")


def table(results: Results) -> Table:
    metric = results["metric"]

    def band(draws: list[dict[str, float]]) -> list[Cell]:
        scores = [draw[metric] for draw in draws]
        return [float(np.mean(scores)), min(scores), max(scores)] if scores else [None] * 3

    whole, random = results["metrics"][metric], ["Random mean", "Random min", "Random max"]
    note = "In brackets: a paired 95% bootstrap interval over the dev examples."
    rows: list[list[Cell]]
    if named := results["named"]:
        header = ["Masked", metric.capitalize(), *random, "Change"]
        change = interval(named["minus_unmasked"])
        rows = [
            ["nothing", whole, None, None, None, None],
            [", ".join(results["heads"]), named["metrics"][metric], *band(named["random"]), change],
        ]
        note = f"A random masking takes as many heads from each layer. {note}"
    elif results["points"]:
        header = ["k", "Top k masked", "Bottom k masked", *random, "Top - bottom"]
        rows = [[0, whole, whole, None, None, None, None]]
        for point in results["points"]:
            sides = point["top"][metric], point["bottom"][metric]
            change = interval(point["top_minus_bottom"])
            rows.append([point["k"], *sides, *band(point["random"]), change])
    else:
        header, note = ["Masked", *map(str.capitalize, results["metrics"])], ""
        rows = [["nothing", *results["metrics"].values()]]
    return Table(
        f"{title(results)}: {_metric_name(results)}", header, rows, note, source=_source(results)
    )


def _figure(results: Results) -> style.Figure:
    metric = results["metric"]
    curves, whole = curves_of(results), results["metrics"][metric]
    k = [0, *curves.k]
    labels = "Heads masked in each layer (k)", f"{metric.capitalize()} (%)"
    with style.chart(*labels, title=title(results)) as axes:
        axes.plot(k, [whole, *curves.top], color=VERMILION, label="top k masked", zorder=3)
        axes.plot(k, [whole, *curves.bottom], color=BLUE, label="bottom k masked", zorder=3)
        if len(curves.random):
            random = np.insert(curves.random, 0, whole, axis=1)
            low, high = random.min(axis=0), random.max(axis=0)
            axes.fill_between(k, low, high, color=MUTED, alpha=0.2, linewidth=0)
            label = f"{len(random)} random: mean, range"
            axes.plot(k, random.mean(axis=0), color=MUTED, marker="", label=label)
        style.draw_baselines(axes, {"majority baseline": results["baseline"][metric]})
        return style.finish(axes)


def _ranking(results: Results) -> str:
    ranking = results["ranking"]
    return (
        f"Heads are ranked within each layer by {NAMES[ranking['metric']]} in a scan of "
        f"{ranking['model']}{' without the bias' * ranking['without_bias']} "
        f"(treebank: {old_size(ranking)})."
    )


def _ranking_caveat(results: Results) -> str:
    caveat = results["ranking"]["treebank"]["caveat"] if results["points"] else ""
    return caveat and f"A scan ranked the heads. {caveat}"


def caveats(results: Results) -> list[str]:
    cut = results["truncated"]
    found = [f"{cut:,} examples were cut to {results['max_length']} pieces."] if cut else []
    return [*filter(None, [_ranking_caveat(results)]), *found]


def _source(results: Results) -> Provenance:
    data = f"Scored on {results['examples']:,} dev examples."
    signatures = [f"model:{results['model']}|revision:{results['revision']}"]
    if results["points"]:
        data += f" {_ranking(results)}"
        signatures.append(f"ranked by {results['ranking']['signature']}")
    return Provenance(data, caveats(results), signatures)


def picture(results: Results, name: str = "ablation") -> Picture:
    return Picture(name, _figure(results), _ranking(results), _ranking_caveat(results))


def items(results: Results, name: str = "ablation") -> list[Table | Picture]:
    return [picture(results, name), table(results)] if results["points"] else [table(results)]


def page(results: Results) -> Page:
    facts = {"Model": f"{results['model']} @ {results['revision']}"}
    if results["ranking"]:
        facts["Ranking"] = results["ranking"]["signature"]
    sections = [Section("Masking heads", items(results))]
    return Page(title(results), finding(results), sections, caveats(results), facts)


def save(results: Results, folder: Path) -> None:
    save_outputs(folder, page(results), {"ablation": table(results)})
