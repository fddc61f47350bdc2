"""A comparison of judged models as a sentence, tables, figures and a page."""

from collections.abc import Mapping

from matplotlib.ticker import MaxNLocator

from syntaxlens.draw import style
from syntaxlens.draw.escaping import visible
from syntaxlens.draw.intervals import interval_chart
from syntaxlens.draw.page import Page, Picture, Section
from syntaxlens.draw.tables import Cell, Provenance, Table, table_files
from syntaxlens.errors import IN_DOUBT, counted
from syntaxlens.jobs.compare.result import Change, JudgedModel, JudgesCompared, PairScores
from syntaxlens.jobs.compare.verdict import UNTESTED, Contrast, overview, verdict
from syntaxlens.scoring.bootstrap import Interval

_MOST_ROWS = 100  # in a figure
_NOTE = "In brackets: a paired 95% interval over the pairs; each holds for its own row alone."
_NOTE += " The margin says by how many nats the good sentence is the more probable."
_CHANGES = {0: "no clear change", 1: "a gain", -1: "a loss"}
_DIFFERENCES = {0: "no clear difference", 1: "higher", -1: "lower"}


def _word(compared: JudgesCompared) -> str:
    """Only a model that was trained or masked has changed; any other differs."""
    return "Change" if all(run.before_and_after for run in compared.runs) else "Difference"


def _contrasts(compared: JudgesCompared) -> tuple[list[Contrast], list[Contrast]]:
    """Of the accuracy, and of the margin."""
    base, accuracies, margins = compared.base.overall, [], []
    for run in compared.runs:
        accuracy, margin = run.overall.accuracy_change, run.overall.margin_change
        assert accuracy is not None and margin is not None
        accuracies.append(Contrast(run.name, "the overall accuracy", base.accuracy, accuracy))
        margins.append(Contrast(run.name, "the margin", base.margin, margin, "nats"))
    return accuracies, margins


def answer(compared: JudgesCompared) -> str:
    """Whether anything changed."""
    base, (accuracies, margins) = compared.base.name, _contrasts(compared)
    if not any(own.change.low or own.change.high or own.change.spread for own in margins):
        return f"Nothing differs: every pair has the same margin as in {base}."
    if not accuracies[0].change.tested:
        pairs = counted(compared.base.overall.pairs, "pair")
        return f"The runs share only {pairs}, too few to tell whether they differ."
    told = verdict(base, accuracies, margins, all(run.before_and_after for run in compared.runs))
    return f"{told} {IN_DOUBT}" if compared.in_doubt else told


def details(compared: JudgesCompared) -> list[str]:
    """What the answer rests on."""
    base = compared.base
    size = f"{counted(base.overall.pairs, 'pair')} in {counted(len(base.paradigms), 'paradigm')}"
    accuracy = f"{base.name} has accuracy {base.overall.accuracy:.2f}%, where chance is 50%"
    found = [f"Judged on {size} ({compared.data}). {accuracy}."]
    if any(map(_is_named_by_heads, compared.models)):
        found.append('The numbers after "without" name the heads that were masked.')
    return found


def _is_named_by_heads(model: JudgedModel) -> bool:
    return " without " in model.name and "|masked:" in model.signatures[0]


def main_table(compared: JudgesCompared) -> Table:
    """It holds the answer's figures."""
    accuracies, margins = _contrasts(compared)
    return overview(compared.base.name, accuracies, margins, _NOTE, _source(compared))


def _source(compared: JudgesCompared) -> Provenance:
    signatures = [signature for model in compared.models for signature in model.signatures]
    scored = f"Scored on {compared.data}: {counted(compared.base.overall.pairs, 'pair')}."
    return Provenance(scored, compared.caveats, signatures)


def finding(compared: JudgesCompared) -> str:
    """The accuracies with their intervals."""
    base, parts = compared.base, []
    pairs = counted(base.overall.pairs, "pair")
    for run in compared.runs:
        change = run.overall.accuracy_change
        assert change is not None
        way = (_CHANGES if run.before_and_after else _DIFFERENCES)[change.direction]
        way = way if change.tested else UNTESTED
        spread = "" if change.spread is None else f", spread over seeds {change.spread:.2f}"
        parts.append(f"{run.name} has {run.overall.accuracy:.1f}: {way} ({change}{spread}).")
    return " ".join([f"On {pairs}, {base.name} has accuracy {base.overall.accuracy:.1f}.", *parts])


def caveats(compared: JudgesCompared) -> list[str]:
    return list(compared.caveats)


warnings = caveats


def remarks(_: JudgesCompared) -> list[str]:
    return []


def _groups(model: JudgedModel) -> dict[str, Mapping[str, PairScores]]:
    """The phenomena only where they group the paradigms."""
    if not model.phenomena or list(model.phenomena) == list(model.paradigms):
        return {"paradigm": model.paradigms}
    return {"paradigm": model.paradigms, "phenomenon": model.phenomena}


def _shown(change: Change | None) -> str | None:
    return None if change is None else str(change)


def tables(compared: JudgesCompared) -> dict[str, Table]:
    source, found = _source(compared), {}
    for unit, groups in _groups(compared.base).items():
        header, rows = [unit.capitalize(), "Pairs", compared.base.name], []
        header += [cell for run in compared.runs for cell in (run.name, _word(compared))]
        for name, own in groups.items():
            row: list[Cell] = [name, own.pairs, own.accuracy]
            for scores in (_groups(run)[unit][name] for run in compared.runs):
                row += [scores.accuracy, _shown(scores.accuracy_change)]
            rows.append(row)
        found[f"by-{unit}"] = Table(f"Accuracy by {unit}", header, rows, source=source)
    rows = []
    for model in compared.models:
        own = model.overall
        accuracy, margin = _shown(own.accuracy_change), _shown(own.margin_change)
        rows.append([model.name, len(model.signatures), own.accuracy, accuracy, own.margin, margin])
    header = ["Model", "Seeds", "Accuracy", _word(compared), "Margin", _word(compared)]
    return found | {"overall": Table("All pairs", header, rows, _NOTE, source=source)}


def _cells(change: Change | None) -> list[Cell]:
    return [change.value, change.low, change.high, change.spread] if change else [None] * 4


def change_table(compared: JudgesCompared) -> Table:
    """With the columns of a comparison of scans."""
    rows: list[list[Cell]] = []
    for run in compared.runs:
        groups = _groups(run).items()
        parts = {f"{unit} {name}": own for unit, named in groups for name, own in named.items()}
        for name, own in {"all": run.overall, **parts}.items():
            accuracy = "accuracy", own.accuracy, own.accuracy_change
            for metric, score, change in (accuracy, ("margin", own.margin, own.margin_change)):
                rows.append([run.name, name, metric, score, *_cells(change)])
    return Table(
        "Changes", ["model", "of", "metric", "score", "change", "low", "high", "spread"], rows
    )


def changes(compared: JudgesCompared, name: str = "accuracy-changes") -> Picture:
    unit, groups = list(_groups(compared.base).items())[-1]
    names = [key for key, own in groups.items() if own.pairs > 1][:_MOST_ROWS]
    series: dict[str, list[Interval]] = {}
    for run in compared.runs:
        own = [run.overall, *(_groups(run)[unit][key] for key in names)]
        series[run.name] = [scores.accuracy_change for scores in own if scores.accuracy_change]
    title = f"Against {compared.base.name}"
    shown = ["all", *map(visible, names)]
    what = f"{_word(compared)} in accuracy"
    figure = interval_chart(shown, series, f"{what} (points)", title=title)
    caption = f"The {what.lower()} by {unit}, with paired 95% intervals."
    if len(names) < len(groups):
        caption += f" It shows {len(names)} of the {len(groups):,}."
    return Picture(name, figure, caption, " ".join(compared.caveats))


def _over_steps(compared: JudgesCompared) -> list[Picture]:
    """A base without a step of its own is where training began."""
    models = sorted(compared.models, key=lambda model: model.step or 0)
    steps = [model.step or 0 for model in models]
    if any(run.step is None for run in compared.runs) or len(set(steps)) < len(steps):
        return []
    unit, groups = list(_groups(compared.base).items())[-1]
    with style.chart("Training step", "Accuracy (%)") as axes:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.plot(
            steps, [model.overall.accuracy for model in models], label="all", lw=2.2, zorder=3
        )
        for name in groups if 1 < len(groups) <= 14 else ():
            own = [_groups(model)[unit][name].accuracy for model in models]
            axes.plot(steps, own, label=name, linewidth=0.7)
        style.draw_baselines(axes, {"chance": 50})
        figure = style.finish(axes)
    return [Picture("steps", figure, "Accuracy through training.", " ".join(compared.caveats))]


def page(compared: JudgesCompared) -> Page:
    overall, *by_group = reversed(tables(compared).values())
    items: list[Table | Picture] = [overall, *_over_steps(compared), changes(compared), *by_group]
    facts = {model.name: " ".join(model.signatures) for model in compared.models}
    title, sections = (
        f"Compared with {compared.base.name} on {compared.data}",
        [Section(f"{_word(compared)}s", items)],
    )
    names, basis = [compared.data, *facts], details(compared)
    return Page(title, answer(compared), sections, compared.caveats, facts, basis, names=names)


def files(compared: JudgesCompared) -> dict[str, bytes | str]:
    every = {"tables/changes.csv": change_table(compared).to_csv()}
    return {**table_files(tables(compared)), **every, **page(compared).files()}
