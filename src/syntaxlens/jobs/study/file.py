"""The study file: which models, scans, tasks and seeds, checked before any work starts."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from syntaxlens.corpora.files import read_text
from syntaxlens.corpora.tasks.table import fold
from syntaxlens.corpora.tasks.task import GLUE, Task, named_task
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.ablate.result import Masking
from syntaxlens.jobs.finetune.result import Training
from syntaxlens.methods.table import method_options
from syntaxlens.reading.settings import SHARED_OPTIONS, TYPE_NAMES, Options

VERSION = 1
SHIPPED_STUDIES = Path(__file__).parents[2] / "studies"

TEXTS, WHOLES, MAPPING = tuple[str, ...], tuple[int, ...], dict[str, str]
TABLE, TABLES = dict[str, object], dict[str, dict[str, object]]
_IN_WORDS: dict[object, str] = {
    **dict(TYPE_NAMES.items()),
    str: "text in quotes",
    TEXTS: "a list of texts",
    WHOLES: "a list of whole numbers",
    MAPPING: "a table of texts",
    TABLE: "a table",
    TABLES: "a table of tables, each headed [{}.NAME]",
}

# The keys that each part of the file may have, with their types.
Keys = dict[str, object]
_TOP: Keys = {"version": int, "title": str, "models": TEXTS, "seeds": WHOLES}
_TOP |= {"scans": TABLES, "tasks": TABLES, "finetune": TABLE, "ablate": TABLE}
_READING: Keys = {"encoding": str, "skip_bad": bool, "conventions": MAPPING}
_SCAN: Keys = {"method": str, "layers": str, "heads": str}
_SCAN |= {name: option.type for name, option in (SHARED_OPTIONS | method_options()).items()}
_FINETUNE: Keys = {"epochs": float, "learning_rate": float, "batch_size": int, "max_length": int}
_FINETUNE |= {"limit": int, "dev_limit": int}
_TASK: Keys = {"task": str, "data": str, "text": TEXTS, "label": str, "target": str}
_TASK |= {"encoding": str, "skip_bad": bool, "tuned": MAPPING, "labels": TEXTS}
_MASKING: Keys = {"k": WHOLES, "random": int, "limit": int, "max_length": int}
_ABLATE: Keys = {"tasks": TEXTS, "ranking": str, "without_bias": bool}


@dataclass(frozen=True)
class ScanEntry:
    """reading, options: the arguments of `read_treebank` and of `scan`."""

    treebank: tuple[str, ...]
    reading: Options
    options: Options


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
class StudyFile:
    """ranking: the name of the scan that ranks the heads for every ablation."""

    path: Path
    title: str
    models: tuple[str, ...]
    seeds: tuple[int, ...]
    scans: Mapping[str, ScanEntry]
    tasks: Mapping[str, TaskEntry]
    ranking: str
    without_bias: bool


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


def read_study(path: Path, encoding: str | None = None) -> StudyFile:
    source = _StudyText(path, read_text(path, encoding))
    top = source.checked(source.document(), _TOP, "")
    models, seeds = top.get("models", ()), top.get("seeds", (0,))
    for key, values in (("models", models), ("seeds", seeds)):
        if not values or len(set(values)) < len(values):
            raise source.refusal(f"{key} must list one or more, each once", "", key)
    for seed in seeds:
        with section(path, "seeds"):
            Training(seed=seed)

    scans = {}
    for name, table in (top.get("scans") or {"built-in": {}}).items():
        keys = source.checked(table, {"treebank": TEXTS} | _READING | _SCAN, f"scans.{name}")
        scans[name] = ScanEntry(keys.get("treebank", ()), _only(keys, _READING), _only(keys, _SCAN))

    tables = top.get("tasks", {})
    ablate = source.checked(top.get("ablate", {}), _ABLATE | _MASKING, "ablate")
    ranking = ablate.get("ranking", next(iter(scans)))
    ablated = ablate.get("tasks", tuple(tables)) if "ablate" in top else ()
    source.check_names([ranking], scans, "scan", "ablate", "ranking")
    source.check_names(ablated, tables, "task", "ablate", "tasks")
    with section(path, "ablate"):
        masking = Masking(**_only(ablate, _MASKING))
    shared = source.checked(top.get("finetune", {}), _FINETUNE, "finetune")

    tasks = {}
    for name, table in tables.items():
        keys = source.checked(table, _TASK | _FINETUNE, f"tasks.{name}")
        source.check_names(keys.get("tuned", {}), models, "model", f"tasks.{name}", "tuned")
        kind = keys.get("task", name if fold(name) in GLUE else "custom")
        with section(path, f"tasks.{name}"):
            task = named_task(kind, **_only(keys, ("text", "label", "target")))
            training, tuned = Training(**_only(shared | keys, _FINETUNE)), keys.get("tuned", {})
            own = replace(masking, labels=keys.get("labels", ())) if name in ablated else None
        data, skip_bad = keys.get("data"), keys.get("skip_bad", False)
        tasks[name] = TaskEntry(task, data, keys.get("encoding"), skip_bad, training, tuned, own)
    title, unbiased = top.get("title", path.stem), ablate.get("without_bias", False)
    return StudyFile(path, title, models, seeds, scans, tasks, ranking, unbiased)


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
            lone = keys[key] in (TEXTS, WHOLES) and not isinstance(value, list)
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
