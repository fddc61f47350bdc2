"""Fitting a parser: settle what it reads and where it starts, and write down what was trained."""

from dataclasses import dataclass, replace

import torch

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.fit.training_set import FitOptions, TrainingSet
from syntaxlens.models.source import Source
from syntaxlens.recipes.each_layer import EachLayerData
from syntaxlens.recipes.fitted_on import FittedOn
from syntaxlens.recipes.fitting import Fitting
from syntaxlens.recipes.parser.file import Design, ParserData, checksum_of
from syntaxlens.recipes.parser.readout import network_of
from syntaxlens.recipes.parser.signals import design_for
from syntaxlens.recipes.readout import recipe_for
from syntaxlens.recipes.shipped import SHIPPED, SHIPPED_PARSER
from syntaxlens.recipes.strategies.parser import FittedParser
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.trees import ROOT

# Any real text repeats a few sentences. This share can add about a point to a score.
_HARMLESS_REPEATS = 0.02


@dataclass(frozen=True)
class ParserPlan:
    design: Design
    spacing: str
    start: ParserData | None


def plan_parser(
    source: Source, training: TrainingSet, asked: FitOptions, layers: tuple[int, ...]
) -> ParserPlan:
    """layers: those to read, or none for the default."""
    known = any(item.space_after for item in training.sentences)
    if asked.parser.spacing == "original" and not known:
        problem = "these trees do not say where the text had spaces"
        raise SyntaxlensError(f"{problem}; leave out --spacing", training.name)
    spacing = asked.parser.spacing or ("original" if known and source.keeps_spacing else "spaced")
    if asked.parser.start is None:
        return ParserPlan(design_for(source, asked.signal or "both", layers), spacing, None)

    name = SHIPPED_PARSER if asked.parser.start == SHIPPED else asked.parser.start
    start = recipe_for(source, name, training.kind)
    if isinstance(start, EachLayerData):
        advice = "give --from a parser that was fitted without --each-layer"
        raise SyntaxlensError(f"this recipe has a read-out for each layer; {advice}")
    if not (isinstance(start, ParserData) and STRATEGIES[start.strategy].labelled):
        advice = "give --from one of `fit --strategy parser`, or `shipped`"
        raise SyntaxlensError(f"a {start.strategy} recipe is no parser to start from; {advice}")
    if asked.signal not in (None, start.network.signal):
        problem = f"the parser to start from has the signal {start.network.signal}"
        raise SyntaxlensError(f"{problem}; leave out --signal")
    if layers not in ((), start.layers_read):
        problem = (
            f"the parser to start from reads the layers {','.join(map(str, start.layers_read))}"
        )
        raise SyntaxlensError(f"{problem}; leave out --layers")
    return ParserPlan(start.network, spacing, start)


def partly_spaced(training: TrainingSet) -> TrainingSet:
    """Every third sentence forgets its spacing, so that the parser can read bare tokens too."""
    sentences = list(training.sentences)
    sentences[::3] = [replace(item, space_after=()) for item in sentences[::3]]
    return replace(training, sentences=sentences)


def _history(start: ParserData) -> FittedOn:
    """All that the parser to start from has learnt from, through any earlier ones."""
    own, earlier = start.fitted_on, start.started_from
    if earlier is None:
        return own
    return FittedOn(
        f"{earlier.name}, then {own.name}",
        earlier.sentences + own.sentences,
        earlier.skipped + own.skipped,
        " ".join(filter(None, dict.fromkeys([earlier.caveat, own.caveat]))),
        tuple(sorted(start.seen)),
    )


def doubt(fitting: Fitting, start: ParserData | None, folds: int | None) -> None:
    if fitting.kind == "dependency":
        forests = [item for item in fitting.sentences if (item.governors or ()).count(ROOT) != 1]
        if 2 * len(forests) > len(fitting.sentences):
            problem = f"{len(forests)} of these trees have not one root, as a parser's trees do"
            raise SyntaxlensError(f"{problem}; attach the other roots", forests[0].file)
        if forests:
            problem = f"a parser's trees have one root, unlike {len(forests)} of these"
            warn(f"{problem}; the first is {forests[0].id}")
    known = start.seen if start and folds else set()
    if seen := sum(item.fingerprint in known for item in fitting.sentences):
        warn(
            f"the parser to start from was fitted on {seen} of these {len(fitting.sentences)} "
            "sentences, which flatters the cross-validation"
        )
    total = len(fitting.sentences)
    repeats = total - len({item.fingerprint for item in fitting.sentences})
    if folds and repeats > _HARMLESS_REPEATS * total:
        problem = f"{repeats} of these {total} sentences repeat an earlier one"
        warn(f"{problem}, which flatters the cross-validation; give each one once")


def parser_recipe(
    fitting: Fitting, origin: FittedOn, plan: ParserPlan, asked: FitOptions
) -> ParserData:
    start, folds, chosen = plan.start, asked.parser.folds, STRATEGIES[asked.strategy]
    earlier = start and network_of(start, torch.device("cpu"))
    known = start.seen if start else set()
    fitted: FittedParser = chosen.function(fitting, plan.design, earlier, folds, known)
    design, weights = fitted.network.design, fitted.network.saved()
    return ParserData(
        kind=fitting.kind,
        strategy=asked.strategy,
        supervision=chosen.supervision,
        model=fitting.source.identity(),
        spacing=plan.spacing,
        network=design,
        checksum=checksum_of(fitting.kind, plan.spacing, design, weights),
        fitted_on=origin,
        started_from=_history(start) if start else None,
        cross_validation=fitted.cross_validation,
        source_language=asked.source_language,
        weights=weights,
    )
