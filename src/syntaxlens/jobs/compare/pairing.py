"""Which runs can be compared, and what to call them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.compare.readouts import facts_of, is_false_control
from syntaxlens.jobs.finetune.result import FINETUNE, read_finetune
from syntaxlens.jobs.scan.run import Plan, Run
from syntaxlens.reading.settings import SCORING
from syntaxlens.trees import Identity

_SEED = re.compile(r"[-_ .]?seed[-_ =]?[0-9]+", re.IGNORECASE)
_CHIEF_FACTS = ("method", "signal")


def check_comparable(runs: Sequence[Run]) -> None:
    """All runs are scored alike. Those of one method and signal have the same settings too."""
    base = runs[0]
    for run in runs[1:]:
        _check_same(base, run, (*SCORING, "precision"), "the base run")
        if (run.plan.form == "pointers") != (base.plan.form == "pointers"):
            pointing = run if run.plan.form == "pointers" else base
            method = pointing.plan.settings.method
            problem = f"{method} builds no trees, and is scored otherwise than the runs that do"
            raise SyntaxlensError(f"{problem}; scan with --method projective", pointing.folder)
    firsts: dict[tuple[str, str | None], Run] = {}
    for run in (run for run in runs if not run.plan.settings.recipe):
        first = firsts.setdefault((run.plan.settings.method, run.plan.signal), run)
        _check_same(first, run, None, "the base run" if first is base else str(first.folder))
        shapes = {(own.plan.model.layers, own.plan.model.heads) for own in (first, run)}
        if len(shapes) > 1 and (first.plan.settings.layers or first.plan.settings.heads):
            cause = "models of different shapes are compared by relative depth"
            advice = "scan without --layers and --heads"
            raise SyntaxlensError(f"{cause}, which needs all layers; {advice}", run.folder)
    spaced = [run for run in runs if run.plan.spacing]
    for run in spaced[1:]:
        if run.plan.spacing != spaced[0].plan.spacing:
            problem = "this run's treebank has other spaces between its tokens than that of"
            raise SyntaxlensError(f"{problem} {spaced[0].folder}; scan the same files", run.folder)


def _check_same(base: Run, other: Run, keys: Sequence[str] | None, base_name: str) -> None:
    """The treebank, and these settings or else all."""

    def facts(run: Run) -> dict[str, object]:
        return {**run.plan.settings.to_dict(), "precision": run.plan.model.precision}

    ours, theirs = facts(other), facts(base)
    differing = [key for key in keys or ours | theirs if ours.get(key) != theirs.get(key)]
    differences = [f"{key} {ours.get(key)!r} against {theirs.get(key)!r}" for key in differing]
    if other.plan.treebank.digest != base.plan.treebank.digest:
        banks = ("{name} ({digest})".format_map(asdict(run.plan.treebank)) for run in (other, base))
        differences.insert(0, f"treebank {' against '.join(banks)}")
    if differences:
        problem = f"this run differs from {base_name} in {', '.join(differences[:4])}"
        advice = "scan both with the same treebank and settings"
        raise SyntaxlensError(f"{problem}; {advice}", other.folder)


def default_names(runs: Sequence[Run]) -> list[str]:
    """The model's name, and as much of the read-out as tells the runs apart. Seeds share a name."""
    plans = [run.plan for run in runs]
    names = _model_names([plan.model for plan in plans])
    for at, plan in enumerate(plans):
        if is_false_control(plan, plans):
            names[at] = _qualified(names[at], "no control")
    facts = [vars(facts_of(plan)) for plan in plans]
    # One fact is named for all runs. The others come in only where names would still be alike.
    named = next((key for key in _CHIEF_FACTS if len({own[key] for own in facts}) > 1), None)
    for key in facts[0]:
        groups = [""] * len(names) if key == named else names
        for at in _varying(groups, [own[key] for own in facts]):
            names[at] = _qualified(names[at], _label(key, plans[at]))
    weights = [(name, plan.model.revision) for name, plan in zip(names, plans, strict=True)]
    for at in _varying(weights, [plan.settings.recipe for plan in plans]):
        names[at] = _qualified(names[at], f"recipe {plans[at].settings.recipe}")
    return names


def _qualified(name: str, by: str) -> str:
    """`gpt2 (probe)`, and then `gpt2 (probe, hidden)`."""
    return f"{name[:-1]}, {by})" if name.endswith(")") else f"{name} ({by})"


def _varying(groups: Sequence[object], values: Sequence[object]) -> list[int]:
    """The indices of those items whose group has more than one value."""
    kinds = Counter(group for group, _ in set(zip(groups, values, strict=True)))
    return [at for at, group in enumerate(groups) if kinds[group] > 1]


def _label(fact: str, plan: Plan) -> str:
    if fact == "training_set" and (recipe := plan.recipe_info):
        return f"{recipe.sentences} of {recipe.training_set}"
    value: str = getattr(facts_of(plan), fact)
    return value if fact in _CHIEF_FACTS else f"{fact.replace('_', ' ')} {value}"


def _model_names(models: Sequence[Identity]) -> list[str]:
    """Each model's short name. Models that differ in their seed alone get the same one."""
    # A folder that was trained again holds another model, whatever its record says now.
    versions = Counter(name for name, _ in {(model.name, model.revision) for model in models})
    kinds = [(_kind(model), model.revision if versions[model.name] > 1 else "") for model in models]
    names = {}
    for kind in kinds:
        members = [model for model, other in zip(models, kinds, strict=True) if other == kind]
        name = members[0].name
        if len({model.name for model in members}) > 1:
            name = _SEED.sub("", name)
        names[kind] = replace(members[0], name=name).title
    short = {kind: Path(name).name or name for kind, name in names.items()}
    taken = Counter(short.values())
    names = {kind: short[kind] if taken[short[kind]] == 1 else names[kind] for kind in names}
    taken = Counter(names.values())
    return [
        names[kind] if taken[names[kind]] == 1 else f"{names[kind]} ({model.revision[:7]})"
        for kind, model in zip(kinds, models, strict=True)
    ]


def _kind(model: Identity) -> str:
    """What a model has in common with its other seeds."""
    if (Path(model.name) / FINETUNE.record).is_file():
        record = read_finetune(Path(model.name))
        kind = repr(replace(record.settings, seed=0, revision=record.checksums["weights"]))
    elif _SEED.search(model.name):
        kind = _SEED.sub("", model.name)
    else:
        kind = f"{model.name}@{model.revision}"
    return f"{kind} {model.random_weights}"


def without_seed(name: str) -> str:
    return _SEED.sub("", name)
