"""How each run read its trees, where two runs differ in that, and which are true controls."""

from collections.abc import Sequence
from itertools import groupby

from syntaxlens.errors import counted
from syntaxlens.jobs.compare.result import ReadoutFacts
from syntaxlens.jobs.scan.run import Plan

UNKNOWN = "not recorded"


def facts_of(plan: Plan) -> ReadoutFacts:
    settings, recipe = plan.settings, plan.recipe_info
    method, training_set, supervision = settings.method, "none", settings.supervision
    if recipe:
        size = counted(recipe.sentences, "sentence")
        method, training_set = recipe.strategy, f"{size} of {recipe.training_set} [{recipe.digest}]"
    elif settings.recipe:
        method, training_set = f"recipe {settings.recipe}", UNKNOWN
    if supervision == "none" and len(plan.places) > 1:
        supervision = "head choice"
    return ReadoutFacts(
        method=method,
        signal=plan.signal or UNKNOWN,
        view="layers" if plan.signal == "hidden" else settings.view,
        layers=_layers(plan),
        pooling=settings.pooling,
        options=", ".join(f"{key} {value}" for key, value in settings.options.items()) or "none",
        supervision=supervision,
        training_set=training_set,
        punctuation=settings.punctuation,
        special_tokens="yes" if settings.special_tokens else "no",
        spacing=settings.spacing,
        prefix=repr(settings.prefix) if settings.prefix else "none",
        source_language=settings.source_language or "none",
    )


def _layers(plan: Plan) -> str:
    settings, recipe = plan.settings, plan.recipe_info
    chosen = settings.layers or (recipe.layers if recipe else ())
    if settings.heads:
        return f"heads {', '.join(map(str, settings.heads))}"
    if settings.recipe and plan.unit == "layer" and len(chosen) != 1:
        return f"each of {_ranges(chosen)}" if chosen else "each"
    return _ranges(chosen) or "all"


def _ranges(layers: Sequence[int]) -> str:
    """As --layers takes them: `0-3,7`."""
    stretches = groupby(enumerate(layers), lambda item: item[1] - item[0])
    ends = [[layer for _, layer in stretch] for _, stretch in stretches]
    return ",".join(f"{own[0]}-{own[-1]}" if len(own) > 1 else str(own[0]) for own in ends)


def differing(one: Plan, other: Plan) -> list[str]:
    """The names of the facts in which two runs' read-outs differ."""
    if one.settings == other.settings:  # so also one recipe, of which an older run knows less
        return []
    ours, theirs = vars(facts_of(one)), vars(facts_of(other))
    return [name for name in ours if ours[name] != theirs[name]]


def _fitted_on_random_weights(plan: Plan, beside: Sequence[Plan]) -> bool | None:
    """Of the run's recipe, or None if no run tells. Older runs kept only the recipe's hash."""
    same = [own for own in (plan, *beside) if own.settings.recipe == plan.settings.recipe]
    known = [own.recipe_info.model.random_weights for own in same if own.recipe_info]
    if known:
        return known[0]
    # A recipe that also served a trained model is taken to be that model's.
    return False if any(not own.model.random_weights for own in same) else None


def is_control(plan: Plan, beside: Sequence[Plan]) -> bool:
    """Random weights, read by a method or by a recipe that was fitted on those very weights."""
    if not plan.model.random_weights or is_false_control(plan, beside):
        return False
    return not plan.settings.recipe or bool(_fitted_on_random_weights(plan, beside))


def is_false_control(plan: Plan, beside: Sequence[Plan]) -> bool:
    """Whether just one of `fit` and `scan` had --random-weights, or they drew different ones."""
    if not plan.settings.recipe:
        return False
    if plan.recipe_info and plan.model.random_weights:
        fitted_on = plan.recipe_info.model
        return not fitted_on.random_weights or fitted_on.revision != plan.model.revision
    return _fitted_on_random_weights(plan, beside) not in (None, plan.model.random_weights)


def recipe_doubt(name: str, plan: Plan, beside: Sequence[Plan]) -> str:
    """What to say if a recipe may have been fitted on other weights than it was scored on."""
    recipe, model = plan.recipe_info, plan.model
    if is_false_control(plan, beside):
        if recipe and recipe.model.random_weights and model.random_weights:
            problem = f"{name} is no control: its recipe was fitted on other random weights"
            return f"{problem} ({recipe.model.name}). Fit one for it, with --random-weights."
        then, now = ("trained", "random") if model.random_weights else ("random", "trained")
        problem = f"{name} is no control: its recipe was fitted on {then} weights and scored on"
        return f"{problem} {now} ones. For a control, give --random-weights to both fit and scan."
    if plan.settings.recipe and model.random_weights and not is_control(plan, beside):
        problem = f"{name} is a control only if its recipe was fitted on random weights too"
        return f"{problem}, which its run does not record. Scan it again to be told."
    if recipe and recipe.model.revision != model.revision:
        return f"{name} is read by a recipe that was fitted on other weights ({recipe.model.name})."
    return ""
