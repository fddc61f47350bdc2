"""A run: what was scanned and every sentence's counts, as `run.json` and the shards hold them."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.corpora.treebanks.doubts import CAVEAT, caveat_of, find_doubt
from syntaxlens.corpora.treebanks.reader import BUILT_IN_CAVEAT
from syntaxlens.errors import SyntaxlensError, counted, warn
from syntaxlens.jobs.scan import caveats
from syntaxlens.methods.table import AS_SET, Variant
from syntaxlens.reading.recipe_info import RecipeInfo
from syntaxlens.reading.settings import Settings
from syntaxlens.scoring.corpus import causes_of
from syntaxlens.scoring.counts import Counts, Ratio
from syntaxlens.scoring.labelled import labelled_counts, labels_of
from syntaxlens.store.files import UPGRADE, Shape, plain, read_versioned, typed
from syntaxlens.store.folder import JobKind, Unusable, open_folder
from syntaxlens.store.shard import Parses, read_shard, read_trees, shard_name
from syntaxlens.trees import Form, Identity, Kind, Pairs, Place, Sentence, TreebankInfo
from syntaxlens.version import __version__

# A treebank has some forty relations; the report's live map shows those without a figure.
_MOST_RELATIONS = 8

_NEWEST_VERSION = 3

_MOST_NAMED = 12  # runs, in one line of an error
_DEEPEST_RUN = 8  # folders down, which reaches every run of a study


@dataclass(frozen=True)
class Plan:
    """All that is known of a scan before the model runs; two equal plans give equal numbers.

    places: where each result is read.
    skipped: trees left out before the model saw them, by cause.
    labelled: whether it is a parser's.
    spacing: a hash of the treebank's spacing, if the model is shown that.
    causal: whether the trees are pointers of a model that attends only to earlier words.
    passed_over: a sentence on what the treebank's files held beside trees.
    """

    model: Identity
    treebank: TreebankInfo
    settings: Settings
    form: Form
    places: tuple[Place, ...]
    columns: tuple[str, ...]
    baselines: tuple[str, ...]
    skipped: Mapping[str, int]
    shards: int
    shard_size: int
    made_by: str = __version__
    labelled: bool = False
    spacing: str | None = None
    causal: bool = False
    recipe_info: RecipeInfo | None = None
    passed_over: str = ""

    @property
    def kind(self) -> Kind:
        return "constituency" if self.form == "spans" else "dependency"

    @property
    def version(self) -> int:
        """The oldest format that can hold it."""
        if self.settings.signal or self.has_curve:
            return 3
        return 2 if self.labelled or self.spacing else 1

    @property
    def signal(self) -> str | None:
        """`attention`, `hidden` or `both`; None for a parser's run that does not say."""
        of_recipe = self.recipe_info.signal if self.recipe_info else None
        return self.settings.signal or of_recipe or (None if self.labelled else "attention")

    @property
    def has_curve(self) -> bool:
        """Whether it is of a recipe for each layer, or of hidden states."""
        return self.unit == "layer" and bool(self.settings.recipe or self.settings.signal)

    @property
    def blind_spot(self) -> str:
        """What the counts of a causal model's pointers must miss, as a clause; else empty."""
        end = "dependent" if self.settings.options.get("reverse") else "governor"
        problem = f"the model is causal, so argmax misses every {end} on a word's right"
        return problem if self.causal else ""

    @property
    def rows(self) -> int:
        """Those of a map by layer: one more than the model has layers, if its output is read."""
        return max(self.model.layers, *(place.cell[0] + 1 for place in self.places))

    @property
    def unit(self) -> str:
        """What each result belongs to: a `head`, a `layer` or the `recipe`."""
        return self.places[0].unit

    @property
    def signature(self) -> str:
        model, spacing = self.model, f"+{self.spacing}" if self.spacing else ""
        return (
            f"model:{model.name}|revision:{model.revision}"
            f"|weights:{'random' if model.random_weights else 'trained'}"
            f"|precision:{model.precision}|treebank:{self.treebank.digest}{spacing}"
            f"|{self.settings}|syntaxlens:{self.made_by}"
        )

    def label_figures(self) -> dict[str, str]:
        """For the column of each label or frequent relation, the name of its figure."""
        labels = [name for name in self.columns if name.startswith("label_recall.")]
        relations = [name for name in self.columns if name.startswith("relation_recall.")]
        figures: dict[str, str] = {}
        for column in labels + relations[:_MOST_RELATIONS] if self.unit != "recipe" else ():
            # A label may hold any character, and some disks ignore letter case.
            name = f"{self.unit}s-" + re.sub(r"[^\w-]", "_", column.partition(".")[2])[:40]
            while name.casefold() in map(str.casefold, figures.values()):
                name += "_"
            figures[column] = name
        return figures

    def to_dict(self) -> dict[str, object]:
        """In the file the places are `heads`, each [layer, head] or for a recipe null."""
        heads = [None if place == Place() else astuple(place) for place in self.places]
        data = {name: value for name, value in asdict(self).items() if name != "places"}
        if self.version == 1:
            del data["labelled"], data["spacing"]
        for name in ("causal", "recipe_info", "passed_over"):
            if not data[name]:
                del data[name]
        return data | {"settings": self.settings.to_dict(), "heads": heads}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Plan":
        places = [Place(*head or ()) for head in data["heads"]]
        settings = Settings.from_dict(data["settings"])
        return typed({**data, "places": plain(places), "settings": plain(settings)}, cls)


@dataclass(frozen=True)
class Run:
    """The merge of a scan's shards. The trees stay on disk until they are asked for.

    stamp: ties each shard to this run.
    sentences: those that were scored, with their gold trees.
    variants: the counts for each variant of the method; their systems are `plan.places`.
    baselines: its systems are `plan.baselines`.
    too_long: the ids of the sentences that the model could not take.
    unknown_words: how many of the scored words hold the tokenizer's unknown piece.
    parses: for each place the labelled trees, if it is a parser's.
    """

    plan: Plan
    folder: Path
    stamp: str
    sentences: tuple[Sentence, ...] = field(repr=False)
    variants: Mapping[Variant, Counts] = field(repr=False)
    baselines: Counts = field(repr=False)
    too_long: tuple[str, ...]
    unknown_words: int
    parses: Sequence[Parses] = field(default=(), repr=False)

    def counts(self, variant: Variant = AS_SET) -> Counts:
        if variant not in self.variants:
            name = variant.without
            advice = f"leave out --without-{name}"
            raise SyntaxlensError(f"this run has no {name}; {advice}", self.folder)
        return self.variants[variant]

    @cached_property
    def best(self) -> int:
        """The index in `plan.places` of the best result by the main metric."""
        return int(self.counts().ratio().values.argmax())

    @cached_property
    def labelled(self) -> tuple[Counts, ...]:
        """For each place, a parser's labelled counts, of which the first is LAS or labelled F1.

        There are none if gold has no labels.
        """
        gold, subtypes = self.sentences, self.plan.settings.subtypes
        if not (self.parses and labels_of(gold, brackets=self.plan.form == "spans")):
            return ()
        return tuple(labelled_counts(gold, own.trees, subtypes) for own in self.parses)

    def labelled_ratio(self, sentences: Sequence[int] | NDArray[Any] | None = None) -> Ratio | None:
        """LAS or labelled F1 at every place, on these sentences or all. Its wholes are gold's."""
        if not self.labelled:
            return None
        chosen = np.arange(len(self.sentences)) if sentences is None else sentences
        counts = [own.on(chosen) for own in self.labelled]
        in_gold = counts[0].ratio("labelled_recall" if self.plan.form == "spans" else "las").wholes
        return Ratio.beside([own.ratio() for own in counts], in_gold)

    @property
    def skipped(self) -> dict[str, int]:
        """How many trees were left out, by cause."""
        return {**self.plan.skipped, "too_long": len(self.too_long)}

    @property
    def words(self) -> int:
        return sum(sum(sentence.is_word) for sentence in self.sentences)

    @cached_property
    def doubts(self) -> tuple[str, ...]:
        """The warnings that put the figures in doubt. No verdict is firm beside one."""
        plan = self.plan
        lost = len(self.too_long) + plan.skipped.get("unreadable", 0)
        found = (
            caveats.of_unknown_words(self.unknown_words, self.words),
            plan.treebank.caveat.replace(BUILT_IN_CAVEAT, "").strip(),
            caveats.of_recipe(plan.recipe_info, plan.model),
            self._left_out if lost > len(self.sentences) / 10 else "",
            caveats.of_size(len(self.sentences)),
        )
        return tuple(filter(None, found))

    @cached_property
    def caveats(self) -> tuple[str, ...]:
        """All that must be read with the figures, the doubts first. It holds the treebank's."""
        plan, recipe = self.plan, self.plan.recipe_info
        is_control = plan.model.random_weights and (not recipe or recipe.model.random_weights)
        found = (
            *self.doubts,
            BUILT_IN_CAVEAT if BUILT_IN_CAVEAT in plan.treebank.caveat else "",
            caveats.CONTROL if is_control else "",
            self._left_out,
            caveats.of_layers(plan.settings.layers, plan.places),
            plan.passed_over,
        )
        return tuple(filter(None, dict.fromkeys(found)))

    @property
    def _left_out(self) -> str:
        but = " but CoNLL 2018's" if any(own.skipped for own in self.parses) else ""
        causes = causes_of(self.skipped)
        left_out = f"Sentences left out of every score{but}, the baselines included"
        return f"{left_out}: {causes}." if causes else ""

    @property
    def over_tokens(self) -> bool:
        """Whether the trees' nodes are all tokens, and not the words alone."""
        return self.plan.settings.punctuation == "keep"

    def trees(self) -> Iterator[tuple[Sentence, Pairs]]:
        """Each sentence with its trees [places, nodes, 2], holding one shard at a time."""
        sentences = iter(self.sentences)
        for index in range(self.plan.shards):
            for trees in read_trees(self.folder, index, self.stamp):
                yield next(sentences), trees


def _label_files(folder: Path) -> list[str]:
    try:
        names = read_manifest(folder).plan.label_figures().values()
    except Unusable:
        return []
    return [f"figures/{name}.{ending}" for name in names for ending in ("png", "svg")]


class _RunKind(JobKind):
    """The one kind of record that has later versions."""

    def read(self, folder: Path, parse: Callable[[dict[str, Any]], Shape]) -> Shape:
        path = folder / self.record
        try:
            return parse(read_versioned(path, self.format, _NEWEST_VERSION))
        except SyntaxlensError as error:
            if error.message.endswith(UPGRADE):
                raise
            cause = error.message.split(";")[0].rpartition("damaged: ")[2]
            advice = "restore the file, or run scan again with --overwrite"
            raise Unusable(f"this run is damaged ({cause}); {advice}", path) from error


RUN = _RunKind(
    "scan",
    "run",
    released=r"shards/[0-9]{5}\.npz|results\.csv|summary\.json|report\.html"
    r"|tables/(scores|top|layers|held-out|brackets|relations|degrees)\.(csv|md|tex)"
    r"|figures/(layers|heads|heads-without-bias|recipe)\.(png|svg|pdf)",
    also_released=_label_files,
    witness=(shard_name(0), b"about.npy"),
    claims=("shards", "figures", "tables", "results.csv", "summary.json", "report.html"),
)


def _checksum(data: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Manifest:
    """What `run.json` holds. stamp: ties each shard to this run."""

    plan: Plan
    stamp: str = ""
    complete: bool = False

    @classmethod
    def of(cls, plan: Plan) -> "Manifest":
        facts = cls(plan).facts()
        if plan.settings.source_language is None:  # so that the stamp is that of version 1
            del facts["source_language"]
        return cls(plan, _checksum(facts))

    def facts(self) -> dict[str, object]:
        """Names are left out, so that files can be moved between tries."""
        plan = self.plan
        model = {f"model {key}": value for key, value in vars(plan.model).items() if key != "name"}
        made = {"shard size": plan.shard_size, "syntaxlens": plan.made_by}
        settings = plan.settings.to_dict() | {"source_language": plan.settings.source_language}
        spacing = {"the treebank's spacing": plan.spacing} if plan.spacing else {}
        return {**model, "treebank": plan.treebank.digest, **settings, **spacing, **made}

    def to_dict(self) -> dict[str, object]:
        plan = self.plan.to_dict()
        about = {"complete": self.complete, "signature": self.plan.signature, "stamp": self.stamp}
        return {"version": self.plan.version, **about, "checksum": _checksum(plan), "plan": plan}


def _manifest(document: Mapping[str, Any]) -> Manifest:
    if document.get("checksum") != _checksum(document.get("plan", {})):
        raise SyntaxlensError("its plan was changed")
    plan = Plan.from_dict(document["plan"])
    return Manifest(plan, typed(document.get("stamp"), str), typed(document.get("complete"), bool))


def runs_in(folder: Path) -> list[Path]:
    """The folder itself if it is a run, even a damaged one, or else the runs inside it."""
    if (folder / RUN.record).is_file() or (folder / "shards").is_dir():
        return [folder]
    found = []
    for parent, folders, files in os.walk(folder):
        is_run = RUN.record in files and "shards" in folders
        if is_run:
            found.append(Path(parent))
        goes_on = not is_run and len(Path(parent).relative_to(folder).parts) < _DEEPEST_RUN
        folders[:] = [name for name in folders if goes_on and not name.startswith(".")]
    return sorted(found)


def _no_run(folder: Path, inside: Sequence[Path]) -> Unusable:
    if not inside:
        cause = f"it has no {RUN.record}" if folder.exists() else "it does not exist"
        return Unusable(f"this is no run folder: {cause}; make one with scan --out", folder)
    names = ", ".join(map(str, inside[:_MOST_NAMED]))
    if len(inside) > _MOST_NAMED:
        names += f" and {len(inside) - _MOST_NAMED} more"
    problem = f"this is no run folder, but it holds {counted(len(inside), 'run')}"
    return Unusable(f"{problem}; name one: {names}", folder)


def read_manifest(folder: Path) -> Manifest:
    if (found := runs_in(folder)) != [folder]:
        raise _no_run(folder, found)
    return RUN.read(folder, _manifest)


def open_run(folder: Path) -> Run:
    manifest = read_manifest(folder)
    if not manifest.complete:
        raise Unusable("this run is unfinished; run its scan command again to go on", folder)
    return _with_doubt(merge(folder, manifest))


def copy_run(
    run: Run, path: Path, overwrite: bool, report: Callable[[], Mapping[str, bytes | str]]
) -> None:
    """report: gives the files that stand beside the run, by name."""
    manifest = Manifest(run.plan, run.stamp)
    merge(run.folder, manifest)  # so that nothing is overwritten for a run that has gone
    if path.exists() and path.samefile(run.folder):
        raise SyntaxlensError("the run is in this folder already; choose another", path)
    with open_folder(path, RUN) as folder:
        try:
            if folder.begin(manifest, read_manifest, overwrite).complete:
                raise Unusable("this folder holds a finished run", path)
        except Unusable as error:
            advice = "choose another folder, or pass overwrite=True"
            raise Unusable(f"{error.message.split(';')[0]}; {advice}", path) from error
        for name in map(shard_name, range(run.plan.shards)):
            folder.write({name: (run.folder / name).read_bytes()})
        folder.write_report(report())
        folder.save(replace(manifest, complete=True))


def _with_doubt(run: Run) -> Run:
    """Warn again of a misread treebank, and of one that an earlier release let pass."""
    treebank = run.plan.treebank
    if CAVEAT not in treebank.caveat and (doubt := find_doubt(run.sentences)):
        treebank = replace(treebank, caveat=f"{caveat_of([doubt])} {treebank.caveat}".strip())
    if CAVEAT in treebank.caveat:
        warn(f"{run.folder}: {treebank.caveat}")
    return replace(run, plan=replace(run.plan, treebank=treebank))


def merge(folder: Path, manifest: Manifest) -> Run:
    plan, stamp = manifest.plan, manifest.stamp
    shards = [read_shard(folder, index, plan.columns, stamp) for index in range(plan.shards)]
    scored = [shard for shard in shards if shard.sentences]
    if not scored:
        problem = "nothing to score: every sentence is too long for the model"
        raise SyntaxlensError(problem, plan.treebank.name)
    sentences = tuple(sentence for shard in shards for sentence in shard.sentences)
    counts = {key: Counts.join([shard.counts[key] for shard in scored]) for key in scored[0].counts}
    baselines = Counts.join([shard.baselines for shard in scored if shard.baselines])
    too_long = tuple(name for shard in shards for name in shard.too_long)
    unknown = sum(shard.unknown_words for shard in shards)
    parses = [Parses.join(parts) for parts in zip(*(shard.parses for shard in shards), strict=True)]
    return Run(plan, folder, stamp, sentences, counts, baselines, too_long, unknown, parses)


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
