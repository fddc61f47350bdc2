"""A comparison as a sentence and as tables, Luo's Table 1 among them. It needs no matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from syntaxlens.draw.tables import Cell, Provenance, Table, treebank_size
from syntaxlens.errors import IN_DOUBT, capitalised, counted
from syntaxlens.jobs.compare.result import Change, ChangedModel, Compared, Mean, ModelScores
from syntaxlens.jobs.compare.verdict import UNTESTED, Contrast, overview, verdict, with_spread
from syntaxlens.scoring.choice import FEWEST_SENTENCES
from syntaxlens.scoring.corpus import NAMES

_BASELINES = ("left", "right", "chain", "next", "previous")
_ROUGH = f"On fewer than {FEWEST_SENTENCES} sentences, an interval is no test."

# The facts of a read-out whose own names would not do in a sentence.
_FACTS = {"method": "read-out", "supervision": "gold data used"}


def metric_name(results: Compared) -> str:
    return results.variant.label(NAMES[results.metric], " without the {}")


def baselines_of(results: Compared) -> dict[str, Mapping[str, float]]:
    found = results.baselines
    return {NAMES[name]: found[name] for name in _BASELINES if name in found}


def heading(column: str) -> str:
    name = NAMES.get(column)
    return capitalised(name) if name else column.partition(".")[2]


def _name(run: ModelScores) -> str:
    seeds = len(run.models)
    return f"{run.name} ({seeds} seeds)" if seeds > 1 else run.name


def _spread(score: Mean | Change) -> str:
    return "" if score.spread is None else f" ±{score.spread:.2f}"


def _marked(change: Change, before_and_after: bool) -> str:
    size, (up, down) = f"{abs(change.value):.2f}", "↑↓" if before_and_after else "+-"
    mark = "" if size == "0.00" else up if change.value > 0 else down
    return f"{'*' if change.direction else ''}{mark}{size}"


def _in_brackets(change: Change) -> str:
    seeds = "" if change.spread is None else f",{_spread(change)} over seeds"
    return f"({change}{seeds})"


def _contrasts(results: Compared, run: ChangedModel) -> tuple[list[Contrast], list[Contrast]]:
    """The chief ones and the further ones. After training, the upper layers lead, as for Luo.

    Of the labels, which are tested together, only those that clearly differ are among them.
    """
    base, metric, name = results.base, results.metric, _name(run)
    best = {}
    for column, change in run.change.best.items():
        if column in results.overall:
            measure = metric_name(results) if column == metric else NAMES[column]
        elif change.direction:
            measure = f"{heading(column)} recall"
        else:
            continue
        if any(own.chooses for own in results.models):
            whose = f"{base.unit}'s " if all(own.unit == base.unit for own in results.runs) else ""
            measure = f"the best {whose}{measure}"
        best[column] = Contrast(name, measure, base.best[column].value, change)
    halves = {}
    for half, change in run.change.halves.items() if run.before_and_after else ():
        measure = f"the {half} layers' mean {metric_name(results)}"
        halves[half] = Contrast(name, measure, base.mean_of(half), change)
    chief = [halves.pop("upper") if "upper" in halves else best.pop(metric)]
    chief += [best.pop(column) for column in ("las", "labelled_f1") if column in best]
    return chief, [*halves.values(), *best.values()]


def _all_contrasts(results: Compared) -> tuple[list[Contrast], list[Contrast]]:
    found = [_contrasts(results, run) for run in results.runs]
    return [own for chief, _ in found for own in chief], [own for _, rest in found for own in rest]


def _is_the_same(run: ChangedModel) -> bool:
    changes = [*run.change.best.values(), *run.change.layers, *run.change.heads]
    return all(max(abs(own.low), abs(own.high), own.spread or 0) < 1e-9 for own in changes)


def answer(results: Compared) -> str:
    """Whether anything changed."""
    base = results.base.name
    if all(map(_is_the_same, results.runs)):
        return f"Nothing differs: every score that is compared is the same as that of {base}."
    if results.sentences < FEWEST_SENTENCES:
        few = f"The runs share only {counted(results.sentences, 'sentence')}"
        return f"{few}, too few to tell whether they differ. Scan {FEWEST_SENTENCES} or more."
    told = verdict(base, *_all_contrasts(results), before_and_after=not results.others)
    return f"{told} {IN_DOUBT}" if results.in_doubt else told


def details(results: Compared) -> list[str]:
    """What the answer rests on."""
    scored = f"Scored on {treebank_size(results.treebank, results.sentences)}."
    found = [f"{scored} {_alone(results)}", *_of_seeds(results)]
    if any(run.differs_in for run in results.runs):
        found.append("The runs' trees were read in different ways, which are listed below.")
    return [" ".join(found)]


def main_table(results: Compared, whole: bool = False) -> Table:
    """It holds the answer's figures. whole: with every further measure, however many the runs."""
    chief, further = _all_contrasts(results)
    note = f"In brackets: {interval_note(results)}."
    if any(own.measure.endswith(" recall") for own in further):
        note += " A label is listed only if it clearly differs, allowing for testing several."
    if results.sentences < FEWEST_SENTENCES:
        note += f" {_ROUGH} That of a best score is widened to hold zero."
    return overview(results.base.name, chief, further, note, _source(results), whole)


def finding(results: Compared) -> str:
    """The chief figures with their intervals."""
    if not results.runs:
        return _alone(results)
    labelled = [column for column in results.overall if column in ("las", "labelled_f1")]
    parts = []
    for column in (results.metric, *labelled):
        parts += [_through_training(results, column)] if results.tuned else []
        parts += [_side_by_side(results, column)] if results.others else []
    if results.sentences < FEWEST_SENTENCES:
        parts.append(_ROUGH)
    return " ".join(parts)


def _alone(results: Compared) -> str:
    base, metric, baselines = results.base, results.metric, baselines_of(results)
    best, rival = base.best[metric], max(baselines, key=lambda name: baselines[name][metric])
    subject = f"The best {base.unit} of {base.name} ({best.heads[0].removeprefix('layer ')})"
    return (
        f"{base.name if base.unit == 'recipe' else subject} scores "
        f"{best.value:.2f} {metric_name(results)}, against {baselines[rival][metric]:.2f} "
        f"for the baseline ({rival})."
    )


def _through_training(results: Compared, column: str) -> str:
    base, runs, main = results.base, results.tuned, column == results.metric
    upper = main and all("upper" in run.change.halves for run in runs)
    parts = []
    for run in runs:
        change = run.change.halves["upper"] if upper else run.change.best[column]
        verb = {1: "rises", -1: "falls", 0: "does not clearly move"}[change.direction]
        verb = verb if change.tested else "cannot be tested"
        parts.append(f"{verb} in {run.name} {_in_brackets(change)}")
    subject = "the upper layers' mean" if upper else "the best" if base.chooses else "the"
    metric = metric_name(results) if main else NAMES[column]
    return f"Against {base.name}, {subject} {metric} {'; '.join(parts)}."


def _side_by_side(results: Compared, column: str) -> str:
    metric = metric_name(results) if column == results.metric else NAMES[column]

    def scores(run: ModelScores) -> str:
        best = run.best[column]
        text = f"{run.name} scores {best.value:.2f} {metric}"
        if not run.chooses:
            return text if run.unit != "layer" else f"{text} at {best.heads[0]}"
        places = "/".join(dict.fromkeys(place.removeprefix("layer ") for place in best.heads))
        return f"{text} at its best {run.unit} ({places})"

    parts = [f"{scores(results.base)}."]
    for run in results.others:
        change = run.change.best[column]
        way = {1: "higher", -1: "lower", 0: "no clear difference"}[change.direction]
        way = way if change.tested else UNTESTED
        parts.append(f"{scores(run)}: {way} {_in_brackets(change)}.")
    return " ".join(parts)


def _choice(runs: Sequence[ModelScores]) -> str:
    """What the runs' scores are the best of: `head`, `head or layer`, or nothing."""
    return " or ".join(sorted({run.unit for run in runs if run.chooses}))


def best_table(comparisons: Sequence[Compared]) -> Table:
    """Luo's Table 1, for one base model or for several on the same treebank."""
    first = comparisons[0]
    columns = list(first.base.best)
    baselines = baselines_of(first).items()
    rows: list[list[Cell]] = [[name, *map(scores.get, columns)] for name, scores in baselines]
    for results in comparisons:
        base = results.base
        rows.append([base.name, *(base.best[name].value for name in columns)])
        for run in results.runs:
            best, change, after = run.best, run.change.best, run.before_and_after
            rows.append([_name(run), *(best[name].value for name in columns)])
            if len(run.models) > 1:
                rows.append(["  spread", *(_spread(best[name]).strip() for name in columns)])
            marked = (_marked(change[name], after) for name in columns)
            rows.append(["  change" if after else "  difference", *marked])
    title = first.variant.label(f"Best scores on {treebank_size(first.treebank, first.sentences)}")
    source = replace(_source(*comparisons), data="")  # the title names the treebank
    header = ["Model", *map(heading, columns)]
    return Table(title, header, rows, _best_note(comparisons), source=source)


def _best_note(comparisons: Sequence[Compared]) -> str:
    runs = [run for results in comparisons for run in results.runs]
    choice = _choice([run for results in comparisons for run in results.models])
    note = "The labels' columns are recall."
    if choice:
        note = f"Each column shows its own best {choice}; the labels' columns are recall."
    if any(run.before_and_after for run in runs):
        note += " ↑ and ↓: the change from the base model."
    if any(not run.before_and_after for run in runs):
        note += " A difference is the row's score less that of the base run."
    if runs:
        note += " *: its paired 95% interval over sentences excludes zero, allowing"
        note += f" for the choice of the best {choice} and" if choice else ""
        note += " for testing several labels."
    if any(len(run.models) > 1 for run in runs):
        note += " ±: the standard deviation over seeds, which a change with * also exceeds."
    return note


def interval_note(results: Compared) -> str:
    choice = _choice(results.models)
    allowing = f", allowing for the choice of the best {choice}" if choice else ""
    return f"a paired 95% interval over sentences{allowing}"


def difference_table(results: Compared) -> Table:
    """Each score of whole trees, and how far it is from the base's, with the interval."""
    base, columns = results.base, results.overall
    rows: list[list[Cell]] = [[base.name]]
    rows[0] += [cell for name in columns for cell in (base.best[name].value, "")]
    for run in results.runs:
        rows.append([_name(run)])
        for name in columns:
            rows[-1] += [run.best[name].value, with_spread(run.change.best[name])]
    header = ["Model", *(cell for name in columns for cell in (heading(name), "Difference"))]
    note = f"In brackets: {interval_note(results)}."
    if any(len(run.models) > 1 for run in results.runs):
        note += " ±: the standard deviation over seeds."
    title = results.variant.label(f"Differences from {base.name}")
    return Table(title, header, rows, note, source=_source(results))


def layer_table(results: Compared) -> Table:
    """Of the runs that have layers to set against the base's."""
    base, runs = results.base, [run for run in results.runs if run.change.layers]

    def cell(change: Change | None) -> str | None:
        return with_spread(change) if change else None

    by_layer = [{change.layer: change for change in run.change.layers} for run in runs]
    rows: list[list[Cell]] = []
    for layer in base.layers:
        rows.append([layer.layer, layer.value, *(cell(own.get(layer.layer)) for own in by_layer)])
    for half in dict.fromkeys(half for run in runs for half in run.change.halves):
        rows.append([f"{half} half", None, *(cell(run.change.halves.get(half)) for run in runs)])
    note = "In brackets: a paired 95% bootstrap interval over sentences."
    if results.sentences < FEWEST_SENTENCES:
        note += f" {_ROUGH}"
    if any(len(run.models) > 1 for run in runs):
        note += " ±: the standard deviation over seeds."
    if any(run.models[0].layers != base.models[0].layers for run in runs):
        note += " A model with other layers is interpolated at the base model's relative depths."
    if len({run.readout.signal == "hidden" for run in (base, *runs)}) > 1:
        note += " A layer's hidden state is what it takes in."
    header = ["Layer", base.name, *map(_name, runs)]
    what = "its change" if all(run.before_and_after for run in runs) else "the difference from it"
    mean = "mean " if base.unit == "head" else ""
    title = f"Each layer's {mean}{metric_name(results)}, and {what}"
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
    found = {"best": best_table([results])}
    if results.others or results.base.unit == "recipe":
        found["differences"] = difference_table(results)
    if any(run.change.layers for run in results.runs):
        found["layers"] = layer_table(results)
    return found


def _what_differs(base: ModelScores, run: ChangedModel) -> str:
    """Nothing for one method on two models, where the names say it all."""
    ours, theirs = run.models[0], base.models[0]
    one_untrained = ours.random_weights != theirs.random_weights
    if one_untrained:  # random weights have a revision of their own, so the names must tell
        weights = ("random" if model.random_weights else "trained" for model in (ours, theirs))
        parts = ["model"] if ours.name != theirs.name else []
        parts.append(f"weights ({' against '.join(weights)})")
    else:
        parts = ["model"] if ours.revision != theirs.revision else []
    for fact in run.differs_in:
        values = " against ".join(getattr(own.readout, fact) for own in (run, base))
        parts.append(f"{_FACTS.get(fact, fact.replace('_', ' '))} ({values})")
    if run.differs_in:
        return f"{run.name} differs from {base.name} in: {'; '.join(parts)}."
    false_control = one_untrained and run.control == base.control
    if base.readout.training_set == "none" or not parts or false_control:
        return ""
    alike = f"both are read by {base.readout.method}, fitted on {base.readout.training_set}"
    return f"{run.name} differs from {base.name} only in its {' and '.join(parts)}; {alike}."


def remarks(results: Compared) -> list[str]:
    """What follows the main table."""
    return [*_differences(results), *_hints(results)]


def _hints(results: Compared) -> list[str]:
    """For whoever gave the command, and not for a paper's caption."""
    base = results.base
    alike = [run for run in results.others if not (run.control or base.control or run.differs_in)]
    if not (names := ", ".join(run.name for run in alike if run.change.heads)):
        return []
    cause = f"Not known to be fine-tuned from {base.name}, and so without a map of changes"
    return [f"{cause}: {names}. If that is wrong, add --fine-tuned."]


def warnings(results: Compared) -> list[str]:
    """The caveats that even a figure must carry."""
    found = list(filter(None, [*results.doubts, results.treebank.caveat]))
    for run in results.models:
        if run.control and run.readout.training_set != "none":
            found.append(
                f"{run.name} is an untrained control: fitted and scored on random weights."
            )
    for name, ids in results.unpaired.items():
        skipped = f"{name} skipped {counted(len(ids), 'sentence')} that another run scored"
        found.append(f"{skipped}. Every run is scored without them.")
    return found


def _differences(results: Compared) -> list[str]:
    return list(filter(None, (_what_differs(results.base, run) for run in results.runs)))


def _of_seeds(results: Compared) -> list[str]:
    if all(len(run.models) > 1 for run in results.runs):
        return []
    return ["The intervals cover the choice of sentences, not of training seeds."]


def caveats(results: Compared) -> list[str]:
    """All that must be read with the figures."""
    return [*warnings(results), *_differences(results), *_of_seeds(results)]


def _source(*comparisons: Compared) -> Provenance:
    runs = [run for results in comparisons for run in results.models]
    first = comparisons[0]
    data = f"Treebank: {treebank_size(first.treebank, first.sentences)}."
    doubts = dict.fromkeys(caveat for results in comparisons for caveat in caveats(results))
    return Provenance(data, list(doubts), [line for run in runs for line in run.signatures])
