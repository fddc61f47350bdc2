"""The steps of a scan with recipes: fit one for each model, scan it, and do both untrained."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.errors import SyntaxlensError, noted
from syntaxlens.jobs.fit.api import check_fit, fit
from syntaxlens.jobs.scan.run import open_run
from syntaxlens.jobs.study.file import RecipeEntry, StudyFile, section
from syntaxlens.jobs.study.steps import USUAL_TREEBANK, ScanStep, Step, Subject, digest_with_spacing
from syntaxlens.models.hub import config_of
from syntaxlens.models.loading import checksums_of
from syntaxlens.reading.model import source_of
from syntaxlens.reading.settings import BESIDE_A_RECIPE, Options, checked, read_layers
from syntaxlens.recipes.recipe import AnyRecipe, read_recipe
from syntaxlens.recipes.shipped import SHIPPED, SHIPPED_PARSER
from syntaxlens.recipes.table import STRATEGIES
from syntaxlens.store.folder import JobKind, Record, Running, Unusable, open_folder, read_record
from syntaxlens.trees import Kind, Treebank

RECIPE = "recipe.json"
FIT = JobKind("fit", "fit", released=r"recipe\.(json|safetensors)")

# Its results hold the hash of the recipe, once that is written, and the fit's warnings as lines.
FitRecord = Record[dict[str, object], dict[str, str] | None]

_USUAL_SENTENCE = 21  # words

# What training a parser's network on one word costs, in the operations of `state.py`'s estimate.
_PARSER_OPERATIONS = 3e8


def layers_at(depths: Sequence[float], layers: Sequence[int]) -> list[int]:
    """The nearest layer to each depth, from 0 for the first to 1 for the last; each once."""
    return sorted({layers[math.floor(depth * (len(layers) - 1) + 0.5)] for depth in depths})


@dataclass(frozen=True)
class FitStep(Step):
    """`fit` has no folder of its own, so the step keeps the recipe.

    control_of: for an untrained model, the scan whose best layer it is fitted at.
    """

    job = FIT
    entry: RecipeEntry
    treebank: Treebank | None
    control_of: "RecipeScanStep | None" = None

    @property
    def needs(self) -> Mapping[str, Step]:
        return {"scan": self.control_of} if self.control_of else {}

    @property
    def group(self) -> object:
        return self.name

    def run(self, together: Sequence[Self], out: Path, how: Running) -> None:
        options = dict(self.entry.options)
        if self.control_of and self.entry.each_layer:
            trained = open_run(out / self.control_of.name)
            options["layers"] = [trained.plan.places[trained.best].layer]
        settings = {**self.inputs, "layers": options["layers"]}
        wanted = FitRecord(settings, None, checksums_of(self.subject.model(out)))
        with open_folder(out / self.name, FIT) as folder:
            if folder.begin(wanted, _read_fit, how.overwrite).results:
                self.revision_read(out)
                return
            model = self.subject.load(out, how.device)
            if self.entry.depths and options["layers"] is None:
                options["layers"] = layers_at(self.entry.depths, source_of(model).attention_layers)
            with noted() as notes:
                recipe = fit(model, self.treebank, progress=how.progress, **options)
            folder.scratch.mkdir()
            recipe.save(folder.scratch / RECIPE)
            folder.collect()
            digest = read_recipe(folder.path / RECIPE).digest
            folder.save(replace(wanted, results={"recipe": digest, "warnings": "\n".join(notes)}))

    def revision_read(self, out: Path) -> str:
        record = _read_fit(out / self.name)
        try:
            recipe = read_recipe(out / self.name / RECIPE)
        except SyntaxlensError as error:
            raise Unusable(error.message, out / self.name) from error
        if (record.results or {}).get("recipe") != recipe.digest:
            raise Unusable("this recipe was replaced; add --overwrite", out / self.name)
        return recipe.model.revision

    def warnings(self, out: Path) -> Sequence[str]:
        return (_read_fit(out / self.name).results or {}).get("warnings", "").splitlines()

    def words(self, heads: int) -> float:
        limit = self.entry.options["limit"]
        if self.treebank is None:
            return limit * _USUAL_SENTENCE if limit else USUAL_TREEBANK
        usable = [sentence for sentence in self.treebank.sentences if sentence.scorable]
        return sum(len(sentence.tokens) for sentence in usable[:limit])

    def other_operations(self) -> float:
        strategy = STRATEGIES[self.entry.options["strategy"]]
        if not (strategy.labelled or strategy.self_trains):
            return 0
        parsers = 1
        if self.entry.each_layer and not self.control_of:
            chosen = self.entry.depths or read_layers(self.entry.options["layers"])
            layers = config_of(self.subject.base).num_hidden_layers
            parsers = min(len(chosen) or layers, layers)
        return _PARSER_OPERATIONS * parsers * self.words(0)


def _read_fit(folder: Path) -> FitRecord:
    return read_record(FIT, FitRecord, folder)


@dataclass(frozen=True)
class RecipeScanStep(ScanStep):
    """recipe: its name in the report. source: the step that fits it, or what `scan` is given."""

    recipe: str
    source: FitStep | str

    @property
    def needs(self) -> Mapping[str, Step]:
        return {"recipe": self.source} if isinstance(self.source, FitStep) else {}

    def arguments(self, out: Path) -> Options:
        source = self.source
        given = out / source.name / RECIPE if isinstance(source, FitStep) else source
        return {**self.options, "recipe": given}

    def revision_read(self, out: Path) -> str:
        return open_run(out / self.name).plan.model.revision


@dataclass(frozen=True)
class _Ready:
    """A recipe that is not fitted here. data: None for a shipped one, or a dry run's absent one."""

    source: str
    data: AnyRecipe | None


class RecipeSteps:
    """Reads and checks the data once, for all models. locate: as in the plan."""

    def __init__(self, study: StudyFile, locate: Callable[[str], Path | None]) -> None:
        self._study, self._locate = study, locate
        self._scans = {name: entry for name, entry in study.scans.items() if entry.recipes}
        self._training: dict[str, Treebank | None] = {}
        self._kinds: dict[str, Kind] = {}
        self._ready: dict[str, _Ready] = {}
        for name in study.recipes:
            with section(study.path, f"recipes.{name}"):
                self._read_training(name)
        self._treebanks: dict[str, Treebank | None] = {}
        for name in self._scans:
            with section(study.path, f"scans.{name}"):
                self._read_scan(name)

    def _read(self, names: Sequence[str], reading: Options) -> Treebank | None:
        paths = list(map(self._locate, names))
        return None if None in paths else read_treebank(*paths, **reading)

    def _read_training(self, name: str) -> None:
        entry = self._study.recipes[name]
        treebank = self._training[name] = self._read(entry.treebank, entry.reading)
        if treebank is not None:
            # Which layers the depths stand for is known only with a model.
            layers = {"layers": [0]} if entry.depths else {}
            self._kinds[name] = check_fit(treebank, **{**entry.options, **layers})

    def _read_scan(self, name: str) -> None:
        entry = self._scans[name]
        if (limit := checked(entry.options).get("limit")) is not None and limit < 1:
            raise SyntaxlensError(f"limit is {limit}; give 1 or more")
        treebank = self._treebanks[name] = self._read(entry.treebank, entry.reading)
        for given in entry.recipes.values():
            if given not in self._study.recipes:
                self._read_ready(given)
            kind = self._kinds.get(given)
            if treebank is not None and kind not in (None, treebank.kind):
                problem = f"the recipe {given} builds {kind} trees, unlike {treebank.name}"
                raise SyntaxlensError(f"{problem}; fit and scan on trees of one kind")

    def _read_ready(self, given: str) -> None:
        path = None if given in (SHIPPED, SHIPPED_PARSER) else self._locate(given)
        self._ready[given] = ready = _Ready(str(path or given), read_recipe(path) if path else None)
        if ready.data:
            self._kinds[given] = ready.data.kind

    def of(self, subject: Subject) -> Iterator[Step]:
        """Steps of one kind stand together, so that the scans share a pass of the model."""
        fits = {name: self._fit(subject, name) for name in self._study.recipes}
        scans = [
            self._scan(subject, scan, name, fits.get(given) or self._checked(subject, scan, given))
            for scan, entry in self._scans.items()
            for name, given in entry.recipes.items()
        ]
        controls = [control for scan in scans if (control := _control(scan))]
        yield from (*fits.values(), *scans)
        yield from (control.needs["recipe"] for control in controls)
        yield from controls

    def _fit(self, subject: Subject, name: str) -> FitStep:
        entry, treebank = self._study.recipes[name], self._training[name]
        layers = config_of(subject.base).num_hidden_layers
        with section(self._study.path, f"recipes.{name}"):
            signal = entry.options["signal"] or STRATEGIES[entry.options["strategy"]].signals[0]
            last = layers if signal == "hidden" else layers - 1  # the output is a hidden state
            if (deepest := max(read_layers(entry.options["layers"]), default=0)) > last:
                problem = f"{subject.base} has the layers 0 to {last}, and no layer {deepest}"
                raise SyntaxlensError(f"{problem}; give depths, which suit any model")
        facts = {**subject.identity, "fit": {**entry.options, "depths": entry.depths}}
        facts["training trees"] = treebank and digest_with_spacing(treebank)
        return FitStep(f"{subject.folder}/recipes/{name}/fit", subject, facts, entry, treebank)

    def _checked(self, subject: Subject, scan: str, given: str) -> _Ready:
        ready, config = self._ready[given], config_of(subject.base)
        then = ready.data.model if ready.data else None
        with section(self._study.path, f"scans.{scan}"):
            shape = config.num_hidden_layers, config.num_attention_heads
            if then and (then.layers, then.heads) != shape:
                problem = f"{given} is for {then.name}, and {subject.base} has another shape"
                raise SyntaxlensError(f"{problem}; fit one for each model with [recipes.NAME]")
        return ready

    def _scan(
        self, subject: Subject, scan: str, name: str, recipe: FitStep | _Ready
    ) -> RecipeScanStep:
        treebank, options = self._treebanks[scan], self._scans[scan].options
        facts = {**subject.identity, "treebank": treebank and treebank.digest}
        facts["text"] = treebank and digest_with_spacing(treebank)
        facts["scan"] = {key: options.get(key) for key in BESIDE_A_RECIPE}
        if isinstance(recipe, FitStep):
            facts["recipe"] = recipe.inputs
        else:
            facts["recipe"] = recipe.data.digest if recipe.data else recipe.source
        source = recipe if isinstance(recipe, FitStep) else recipe.source
        place = f"{subject.folder}/recipes/{name}/scans/{scan}"
        return RecipeScanStep(place, subject, facts, scan, treebank, options, name, source)


def _control(scan: RecipeScanStep) -> RecipeScanStep | None:
    """The same scan of the same recipe, fitted on the untrained model, if that is asked for."""
    trained = scan.source
    if not (isinstance(trained, FitStep) and trained.entry.control):
        return None
    subject = scan.subject.untrained()
    place = f"{scan.subject.folder}/recipes/{scan.recipe}/controls/{scan.scan}"
    fitted = replace(
        trained, name=f"{place}/fit", subject=subject, inputs=scan.inputs, control_of=scan
    )
    return replace(scan, name=f"{place}/scan", subject=subject, source=fitted)
