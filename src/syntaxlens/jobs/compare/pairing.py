"""Which runs can be compared, which of their sentences pair up, and what to call them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.finetune.result import FINETUNE, read_finetune
from syntaxlens.jobs.scan.run import Run
from syntaxlens.trees import Identity

_SEED = re.compile(r"[-_ .]?seed[-_ =]?[0-9]+", re.IGNORECASE)
_STEP = re.compile(r"(?:step|checkpoint|ckpt)[-_]?([0-9]{1,12})(k?)", re.IGNORECASE)


def check_comparable(base: Run, other: Run) -> None:
    """Only the model may differ, or a change could not be put down to it."""

    def facts(run: Run) -> dict[str, object]:
        return {**run.plan.settings.to_dict(), "precision": run.plan.model.precision}

    ours, theirs = facts(other), facts(base)
    differing = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
    differences = [f"{key} {ours.get(key)!r} against {theirs.get(key)!r}" for key in differing]
    if other.plan.treebank.digest != base.plan.treebank.digest:
        banks = ("{name} ({digest})".format_map(asdict(run.plan.treebank)) for run in (other, base))
        differences.insert(0, f"treebank {' against '.join(banks)}")
    if differences:
        problem = f"this run differs from the base run in {', '.join(differences[:4])}"
        advice = "scan both with the same treebank and settings"
        raise SyntaxlensError(f"{problem}; {advice}", other.folder)
    shapes = {(run.plan.model.layers, run.plan.model.heads) for run in (base, other)}
    if len(shapes) > 1 and (base.plan.settings.layers or base.plan.settings.heads):
        cause = "models of different shapes are compared by relative depth, which needs all layers"
        raise SyntaxlensError(f"{cause}; scan without --layers and --heads", other.folder)


def pair_sentences(runs: Sequence[Run]) -> list[list[int]]:
    """For each run, the indices of the sentences that all runs scored, in the first run's order."""
    places = []
    for run in runs:
        seen: Counter[tuple[str, str]] = Counter()
        place = {}
        for index, sentence in enumerate(run.sentences):
            key = sentence.id, sentence.fingerprint
            seen[key] += 1
            place[*key, seen[key]] = index
        places.append(place)
    shared = [key for key in places[0] if all(key in place for place in places)]
    if not shared or len(places[0]) - len(shared) > sum(len(run.too_long) for run in runs):
        advice = "scan the treebank under the same file names"
        raise SyntaxlensError(f"the runs' sentence ids do not pair up; {advice}")
    return [[place[key] for key in shared] for place in places]


def default_names(runs: Sequence[Run]) -> list[str]:
    """Each model's short name. Models that differ in their seed alone get the same one."""
    models = [run.plan.model for run in runs]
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


def step_of(run: Run) -> int | None:
    return step_in(run.plan.model.name)


def step_in(model: str) -> int | None:
    """The training step in a model's name: `checkpoint-500`, `@step1000`, `step_20k`."""
    found = _STEP.findall(Path(model).name)
    return int(found[-1][0]) * (1000 if found[-1][1] else 1) if found else None
