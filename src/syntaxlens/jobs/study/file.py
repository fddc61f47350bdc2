"""The study file: which models, scans, tasks and seeds, checked before any work starts."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from syntaxlens.corpora.files import read_text
from syntaxlens.corpora.pairs.reader import TableOptions
from syntaxlens.corpora.tasks.table import fold
from syntaxlens.corpora.tasks.task import GLUE, Task, named_task
from syntaxlens.errors import SyntaxlensError, check_choice, check_range
from syntaxlens.jobs.ablate.result import EXACT, Cutting, Masking
from syntaxlens.jobs.finetune.result import Training
from syntaxlens.methods.table import method_options
from syntaxlens.reading.settings import (
    BESIDE_A_RECIPE,
    SHARED_OPTIONS,
    TYPE_NAMES,
    Options,
    read_heads,
    read_layers,
)
from syntaxlens.recipes.shipped import SHIPPED, SHIPPED_PARSER
from syntaxlens.recipes.table import STRATEGIES

VERSION = 1
SHIPPED_STUDIES = Path(__file__).parents[2] / "studies"

TEXTS, WHOLES, NUMBERS = tuple[str, ...], tuple[int, ...], tuple[float, ...]
MAPPING = dict[str, str]
TABLE, TABLES = dict[str, object], dict[str, dict[str, object]]
_IN_WORDS: dict[object, str] = {
    **dict(TYPE_NAMES.items()),
    str: "text in quotes",
    TEXTS: "a list of texts",
    WHOLES: "a list of whole numbers",
    NUMBERS: "a list of numbers",
    MAPPING: "a table of texts",
    TABLE: "a table",
    TABLES: "a table of tables, each headed [{}.NAME]",
}

# The keys that each part of the file may have, with their types.
Keys = dict[str, object]
_TOP: Keys = {"version": int, "title": str, "models": TEXTS, "seeds": WHOLES}
_TOP |= {"scans": TABLES, "tasks": TABLES, "finetune": TABLE, "ablate": TABLE}
_TOP |= {"pairs": TABLES, "edges": TABLES, "surprisal": TABLES, "recipes": TABLES}
_READING: Keys = {"encoding": str, "skip_bad": bool, "conventions": MAPPING}
_READING |= {"sample": int, "sample_seed": int}
_SCAN: Keys = {"method": str, "layers": str, "heads": str}
_SCAN |= {name: option.type for name, option in (SHARED_OPTIONS | method_options()).items()}
_FIT: Keys = {"strategy": str, "signal": str, "layers": str, "each_layer": bool, "limit": int}
_FIT |= {"spacing": str, "punctuation": str, "source_language": str}
_FIT_DEFAULTS = {"strategy": "probe", "each_layer": False, "punctuation": "context"}
_RECIPE: Keys = {"treebank": TEXTS, "depths": NUMBERS, "control": bool} | _READING | _FIT
_FINETUNE: Keys = {"epochs": float, "learning_rate": float, "batch_size": int, "max_length": int}
_FINETUNE |= {"limit": int, "dev_limit": int}
_TASK: Keys = {"task": str, "data": str, "text": TEXTS, "label": str, "target": str}
_TASK |= {"encoding": str, "skip_bad": bool, "tuned": MAPPING, "labels": TEXTS}
_MASKING: Keys = {"k": WHOLES, "random": int, "limit": int, "max_length": int}
_MASKING |= {"over": str, "mask": str}
_RANKING: Keys = {"ranking": str, "score": str, "without_bias": bool}
_EACH_HEAD: Keys = {"each_head": bool, "exact": int}
_ABLATE: Keys = {"tasks": TEXTS} | _RANKING | _EACH_HEAD
_PAIR_TABLES: Keys = {"good": str, "bad": str, "paradigm": str, "limit": int}
_PAIR_TABLES |= {"encoding": str, "skip_bad": bool}
_CURVES: Keys = {"k": WHOLES, "over": str, "mask": str, "random": int}
_PAIRS: Keys = {"data": TEXTS, "pll": str, "heads": str, "curves": bool}
_PAIRS |= _PAIR_TABLES | _RANKING | _CURVES | _EACH_HEAD
_CUTTING: Keys = {"limit": int, "max_words": int}
_EDGES: Keys = {"treebank": TEXTS, "pll": str} | _READING | _CUTTING
_SURPRISAL: Keys = {"data": TEXTS, "column": str, "pll": str} | _PAIR_TABLES


@dataclass(frozen=True)
class ScanEntry:
    """reading, options: the arguments of `read_treebank` and of `scan`.

    recipes: by its name in the report, each one as the file names it. They stand in for a method.
    """

    treebank: tuple[str, ...]
    reading: Options
    options: Options
    recipes: Mapping[str, str]


@dataclass(frozen=True)
class RecipeEntry:
    """A recipe to fit for each model. options: the arguments of `fit`, every one that it takes.

    depths: in place of `layers`, from 0 for a model's first layer to 1 for its last.
    control: whether it is fitted on the untrained model too.
    """

    treebank: tuple[str, ...]
    reading: Options
    options: Options
    depths: tuple[float, ...]
    control: bool

    @property
    def each_layer(self) -> bool:
        return bool(self.options["each_layer"])


@dataclass(frozen=True)
class TaskEntry:
    """tuned: for some models, a checkpoint that stands in for training. masking: None skips it."""

    task: Task
    data: str | None
    encoding: str | None
    skip_bad: bool
    training: Training
    tuned: Mapping[str, str]
    masking: Masking | None

    @property
    def arguments(self) -> Options:
        """Those that `finetune` and `ablate` share."""
        columns = {"text": self.task.text, "label": self.task.label, "target": self.task.target}
        reading = {"data": self.data, "encoding": self.encoding, "skip_bad": self.skip_bad}
        return {"task": self.task.name, **reading, **columns}


@dataclass(frozen=True)
class RankingEntry:
    """scan: the name of the one that ranks the heads. The others are arguments of `ablate`."""

    scan: str
    score: str | None
    without_bias: bool


@dataclass(frozen=True)
class PairsEntry:
    """tables: how `data` is read. masking: for the named `heads`, the curves and the effects.

    exact: as in `ablate`, or None where no head's effect is wanted.
    """

    data: tuple[str, ...]
    tables: TableOptions
    pll: str
    ranking: RankingEntry
    masking: Masking
    heads: tuple[str, ...]
    curves: bool
    exact: int | None


@dataclass(frozen=True)
class EdgesEntry:
    """reading: the arguments of `read_treebank`."""

    treebank: tuple[str, ...]
    reading: Options
    pll: str
    cutting: Cutting


@dataclass(frozen=True)
class SurprisalEntry:
    data: tuple[str, ...]
    column: str | None
    tables: TableOptions
    pll: str


@dataclass(frozen=True)
class StudyFile:
    """ranking, exact: for the tasks' ablations, as in `PairsEntry`.

    other_models: those of `models` that the caller named, and not the file.
    """

    path: Path
    title: str
    models: tuple[str, ...]
    seeds: tuple[int, ...]
    scans: Mapping[str, ScanEntry]
    tasks: Mapping[str, TaskEntry]
    ranking: RankingEntry
    exact: int | None
    pairs: Mapping[str, PairsEntry]
    edges: Mapping[str, EdgesEntry]
    surprisal: Mapping[str, SurprisalEntry]
    recipes: Mapping[str, RecipeEntry]
    other_models: Sequence[str]

    def rankings(self) -> list[RankingEntry]:
        """Those that some step uses."""
        found = [own.ranking for own in self.pairs.values() if own.curves or own.exact is not None]
        return [*found, *(self.ranking for task in self.tasks.values() if task.masking)]


def find_study(name: str) -> Path:
    """A file, or one of the shipped studies by its name."""
    shipped = {path.stem: path for path in sorted(SHIPPED_STUDIES.glob("*.toml"))}
    path = Path(name).expanduser()
    if path.is_file() or (path.exists() and name not in shipped):
        return path
    if name not in shipped:
        raise SyntaxlensError(f"no such file; give one, or one of {', '.join(shipped)}", name)
    return shipped[name]


@contextmanager
def section(path: Path, name: str) -> Iterator[None]:
    """Say which part of the study a refusal is about."""
    try:
        yield
    except SyntaxlensError as error:
        raise SyntaxlensError(f"in [{name}]: {error}", path) from error


def read_study(
    path: Path, encoding: str | None = None, other_models: Sequence[str] = ()
) -> StudyFile:
    """other_models: in place of the file's."""
    source = _StudyText(path, read_text(path, encoding))
    top = source.checked(source.document(), _TOP, "")
    models, seeds = tuple(other_models) or top.get("models", ()), top.get("seeds", (0,))
    if len(set(other_models)) < len(other_models):
        raise SyntaxlensError("--model names a model twice; give each once")
    for key, values in (("models", models), ("seeds", seeds)):
        if not values or len(set(values)) < len(values):
            raise source.refusal(f"{key} must list one or more, each once", "", key)
    for seed in seeds:
        with section(path, "seeds"):
            Training(seed=seed)

    recipes = {name: _recipe(source, name, own) for name, own in top.get("recipes", {}).items()}
    scans = {
        name: _scan(source, name, table, recipes)
        for name, table in (top.get("scans") or {"built-in": {}}).items()
    }
    for name in recipes:
        if not any(name in scan.recipes.values() for scan in scans.values()):
            advice = f'add recipe = "{name}" to a [scans.NAME], or leave it out'
            raise source.refusal(f"no scan uses this recipe; {advice}", f"recipes.{name}", name)

    tables = top.get("tasks", {})
    ablate = source.checked(top.get("ablate", {}), _ABLATE | _MASKING, "ablate")
    ranking = _ranking(source, ablate, scans, "ablate")
    ablated = ablate.get("tasks", tuple(tables)) if "ablate" in top else ()
    source.check_names(ablated, tables, "task", "ablate", "tasks")
    with section(path, "ablate"):
        masking, exact = Masking(**_only(ablate, _MASKING)), _exact(ablate)
    shared = source.checked(top.get("finetune", {}), _FINETUNE, "finetune")

    tasks = {}
    for name, table in tables.items():
        keys = source.checked(table, _TASK | _FINETUNE, f"tasks.{name}")
        named = dict.fromkeys([*top.get("models", ()), *models])
        source.check_names(keys.get("tuned", {}), named, "model", f"tasks.{name}", "tuned")
        kind = keys.get("task", name if fold(name) in GLUE else "custom")
        with section(path, f"tasks.{name}"):
            task = named_task(kind, **_only(keys, ("text", "label", "target")))
            training, tuned = Training(**_only(shared | keys, _FINETUNE)), keys.get("tuned", {})
            own = replace(masking, labels=keys.get("labels", ())) if name in ablated else None
        data, skip_bad = keys.get("data"), keys.get("skip_bad", False)
        tasks[name] = TaskEntry(task, data, keys.get("encoding"), skip_bad, training, tuned, own)
    pairs = {
        name: _pairs(source, name, table, scans) for name, table in top.get("pairs", {}).items()
    }
    edges = {name: _edges(source, name, table) for name, table in top.get("edges", {}).items()}
    words = {name: _surprisal(source, name, own) for name, own in top.get("surprisal", {}).items()}
    title = top.get("title", path.stem)
    study = StudyFile(
        path, title, models, seeds, scans, tasks, ranking, exact, pairs, edges, words, recipes,
        other_models,
    )  # fmt: skip
    if recipes and not tasks and seeds != (0,):
        problem = "seeds are for fine-tuning, and a recipe is always fitted with the same one"
        raise source.refusal(f"{problem}; leave seeds out", "", "seeds")
    for scan in (own.scan for own in study.rankings() if scans[own.scan].recipes):
        problem = f"the scan {scan} has a recipe, so it cannot rank heads"
        raise source.refusal(f"{problem}; rank by a scan with a method", f"scans.{scan}", "recipe")
    return study


def _recipe(source: "_StudyText", name: str, table: Options) -> RecipeEntry:
    at = f"recipes.{name}"
    keys = source.checked(table, _RECIPE, at)
    depths = keys.get("depths", ())
    if "depths" in keys and not (depths and all(0 <= depth <= 1 for depth in depths)):
        advice = "from 0 for the first layer to 1 for the last, as in [0.25, 0.5, 0.75]"
        raise source.refusal(f"depths must be numbers {advice}", at, "depths")
    if depths and "layers" in keys:
        raise source.refusal("depths and layers both choose the layers; give one", at, "depths")
    options = {key: keys.get(key, _FIT_DEFAULTS.get(key)) for key in _FIT}
    with section(source.path, at):
        check_choice("strategy", options["strategy"], STRATEGIES)
        read_layers(options["layers"])
        if not keys.get("treebank"):
            raise SyntaxlensError("there are no trees to fit on; name some as treebank")
    control = keys.get("control", False)
    return RecipeEntry(keys["treebank"], _only(keys, _READING), options, depths, control)


def _scan(source: "_StudyText", name: str, table: Options, fitted: Collection[str]) -> ScanEntry:
    at = f"scans.{name}"
    keys = source.checked(table, {"treebank": TEXTS, "recipe": TEXTS} | _READING | _SCAN, at)
    options = _only(keys, _SCAN)
    recipes: dict[str, str] = {}
    if keys.get("recipe") == ():
        raise source.refusal("recipe must list one or more", at, "recipe")
    for given in keys.get("recipe", ()):
        if not re.search(r"[./\\]", given):  # else it is a file
            source.check_names([given], [*fitted, SHIPPED, SHIPPED_PARSER], "recipe", at, "recipe")
        label = re.sub(r"[^\w-]+", "-", Path(given).name.removesuffix(".json"))[-60:] or "recipe"
        taken = [*recipes, *(other for other in fitted if other != given)]
        if label.casefold() in map(str.casefold, taken):
            raise source.refusal(f"two recipes are called {label}; rename one", at, "recipe")
        recipes[label] = given
    for key in (key for key in options if recipes and key not in BESIDE_A_RECIPE):
        advice = "move it to the [recipes.NAME]" if key in _FIT else "leave it out"
        raise source.refusal(f"a scan with a recipe has no {key}; {advice}", at, key)
    return ScanEntry(keys.get("treebank", ()), _only(keys, _READING), options, recipes)


def _ranking(
    source: "_StudyText", keys: Options, scans: Mapping[str, ScanEntry], at: str
) -> RankingEntry:
    with_a_method = [name for name, entry in scans.items() if not entry.recipes]
    scan = keys.get("ranking", [*with_a_method, *scans][0])
    source.check_names([scan], scans, "scan", at, "ranking")
    return RankingEntry(scan, keys.get("score"), keys.get("without_bias", False))


def _exact(keys: Options) -> int | None:
    if "exact" in keys and not keys.get("each_head"):
        raise SyntaxlensError("exact needs each_head = true; add that, or leave it out")
    check_range("exact", keys.get("exact"), 0, 1000)
    return keys.get("exact", EXACT) if keys.get("each_head") else None


def _pll(keys: Options) -> str:
    check_choice("pll", pll := keys.get("pll", "word"), ("word", "piece"))
    return str(pll)


def _pairs(
    source: "_StudyText", name: str, table: Options, scans: Mapping[str, ScanEntry]
) -> PairsEntry:
    at = f"pairs.{name}"
    keys = source.checked(table, _PAIRS, at)
    ranking, curves = _ranking(source, keys, scans, at), keys.get("curves", "k" in keys)
    with section(source.path, at):
        tables, exact = TableOptions(**_only(keys, _PAIR_TABLES)), _exact(keys)
        masking = Masking(**_only(keys, _CURVES))
        heads = tuple(map(str, read_heads(keys.get("heads"))))
        needs = dict.fromkeys(("k", "over"), curves) | dict.fromkeys(
            _RANKING, curves or exact is not None
        )
        needs |= dict.fromkeys(("mask", "random"), curves or exact is not None or "heads" in keys)
        for key in (key for key in keys if not needs.get(key, True)):
            raise SyntaxlensError(f"{key} has no use here; add curves = true, or leave it out")
        data = keys.get("data", ())
        return PairsEntry(data, tables, _pll(keys), ranking, masking, heads, curves, exact)


def _edges(source: "_StudyText", name: str, table: Options) -> EdgesEntry:
    keys = source.checked(table, _EDGES, f"edges.{name}")
    with section(source.path, f"edges.{name}"):
        if not keys.get("treebank"):
            raise SyntaxlensError("edges need a dependency treebank; name one as treebank")
        cutting = Cutting(**_only(keys, _CUTTING))
        return EdgesEntry(keys["treebank"], _only(keys, _READING), _pll(keys), cutting)


def _surprisal(source: "_StudyText", name: str, table: Options) -> SurprisalEntry:
    keys = source.checked(table, _SURPRISAL, f"surprisal.{name}")
    with section(source.path, f"surprisal.{name}"):
        if not keys.get("data"):
            raise SyntaxlensError("there are no sentences; name a table of them as data")
        tables = TableOptions(**_only(keys, _PAIR_TABLES))
        return SurprisalEntry(keys["data"], keys.get("column"), tables, _pll(keys))


def _only(keys: Options, wanted: Collection[str]) -> Options:
    return {key: value for key, value in keys.items() if key in wanted}


@dataclass(frozen=True)
class _StudyText:
    """The file's text, kept so that a refusal can name its line."""

    path: Path
    text: str

    def document(self) -> Mapping[str, object]:
        try:
            document = tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            problem = f"this is not TOML ({str(error)[:150]})"
            advice = "put text in straight quotes, and write paths with / and decimals with a point"
            raise SyntaxlensError(f"{problem}; {advice}", self.path) from None
        version = document.get("version")
        if type(version) is not int or version < 1:
            raise self.refusal(f"a study needs `version = {VERSION}` at its top", "", "version")
        if version > VERSION:
            newer = f"this study has format version {version}, newer than {VERSION}"
            raise self.refusal(f"{newer}; upgrade syntaxlens", "", "version")
        return document

    def checked(self, table: Mapping[str, object], keys: Keys, at: str) -> dict[str, Any]:
        """The table with its lists as tuples; a lone value stands for a list of one."""
        found: dict[str, Any] = {}
        for key, value in table.items():
            if key not in keys:
                nearest = get_close_matches(key.lower(), keys, 1, 0)[0]
                advice = f"the nearest valid one is {nearest!r}"
                advice = "move it above the first [table]" if key in _TOP else advice
                place = f" in [{at}]" if at else ""
                raise self.refusal(f"unknown key {key!r}{place}; {advice}", at, key)
            lone = keys[key] in (TEXTS, WHOLES, NUMBERS) and not isinstance(value, list)
            try:
                found[key] = msgspec.convert([value] if lone else value, keys[key])
            except msgspec.ValidationError:
                wanted = _IN_WORDS[keys[key]].format(key)
                raise self.refusal(f"{key} must be {wanted}", at, key) from None
            if keys[key] == TABLES:
                self._check_folder_names(list(found[key]), key)
        return found

    def check_names(
        self, names: Iterable[str], known: Collection[str], what: str, at: str, key: str
    ) -> None:
        for name in names:
            if name not in known:
                choices = ", ".join(known) or "none"
                raise self.refusal(f"the study has no {what} {name!r}; it has {choices}", at, key)

    def _check_folder_names(self, names: list[str], key: str) -> None:
        for name in names:
            twice = sum(name.casefold() == other.casefold() for other in names) > 1
            if twice or not re.fullmatch(r"\w[\w-]{0,59}", name):
                advice = "use letters, digits, - and _, and tell names apart by more than case"
                raise self.refusal(f"{name!r} will name a folder; {advice}", f"{key}.{name}", name)

    def refusal(self, message: str, at: str, key: str) -> SyntaxlensError:
        start = max(self.text.find(f"[{at}]"), 0)
        pattern = rf"^[ \t]*(?:\[(?:\w+\.)?)?[\"']?{re.escape(key)}(?![\w-])"
        match = re.compile(pattern, re.MULTILINE).search(self.text, start)
        line = self.text.count("\n", 0, match.start()) + 1 if match else None
        return SyntaxlensError(message, self.path, line)
