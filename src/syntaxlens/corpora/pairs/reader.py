"""Reading minimal pairs: BLiMP, CLAMS, or any table with a good and a bad sentence in each row."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from syntaxlens.corpora.files import STDIN, read_lines
from syntaxlens.corpora.folders import find_files
from syntaxlens.corpora.limits import MAX_TABLE_SIZE
from syntaxlens.corpora.tasks.records import table_of
from syntaxlens.corpora.tasks.rows import read_table
from syntaxlens.corpora.tasks.table import Fault, Row, TaskTable, fold
from syntaxlens.corpora.tasks.workbook import is_workbook
from syntaxlens.errors import SyntaxlensError, check_range, counted, warn

BUILT_IN = Path(__file__).with_name("builtin.tsv")
_CAVEAT = (
    "The built-in pairs are few and model-labelled: they show the tool, and are not to report."
)

# The usual names of the two columns, in the order in which they are tried.
_SIDES = [("sentence_good", "sentence_bad"), ("good", "bad"), ("good_sentence", "bad_sentence")]
_SIDES += [("grammatical", "ungrammatical"), ("acceptable", "unacceptable"), ("sen", "wrong_sen")]
# A line of CLAMS, also as a spreadsheet saves it.
JUDGED_LINE = re.compile(
    r'\s*(?P<quote>"?)(?P<truth>true|false)(?P=quote)(?P<gap> *[\t,;]| +|$)(?P<text>.*)',
    re.IGNORECASE,
)
# What a reader does not see, and a tokenizer does: other spaces than one plain one, and controls.
ODD_SPACING = re.compile(r"  |[^\S ]|[\x00-\x1f\x7f\u200b\ufeff]")


@dataclass(frozen=True)
class Pair:
    """paradigm: the set of like pairs that it belongs to. phenomenon: a group of paradigms.

    columns: the other cells of its row.
    """

    good: str
    bad: str
    paradigm: str
    phenomenon: str = ""
    place: str = field(default="", compare=False)
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class TableOptions:
    """How files are read. good, bad, paradigm: the names of columns, where they are not usual.

    limit: the first so many pairs of each paradigm.
    """

    good: str | None = None
    bad: str | None = None
    paradigm: str | None = None
    limit: int | None = None
    encoding: str | None = None
    skip_bad: bool = False

    def __post_init__(self) -> None:
        check_range("limit", self.limit, 1)
        if (self.good is None) != (self.bad is None) or (self.good and self.good == self.bad):
            raise SyntaxlensError("--good and --bad each name one column; give both, or neither")

    @property
    def sides(self) -> list[tuple[str, str]]:
        return [(self.good, self.bad)] if self.good and self.bad else _SIDES

    @property
    def landmarks(self) -> list[str]:
        return [name for names in self.sides for name in names]


@dataclass(frozen=True)
class PairSet:
    """skipped: how many pairs were left out, by cause. paths: what they were read from."""

    name: str
    pairs: tuple[Pair, ...]
    skipped: Mapping[str, int]
    caveat: str = ""
    paths: tuple[Path, ...] = ()

    @property
    def digest(self) -> str:
        rows = [(pair.good, pair.bad, pair.paradigm, pair.phenomenon) for pair in self.pairs]
        return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:12]

    def without(self, unusable: Sequence[bool], cause: str, advice: str) -> "PairSet":
        """cause: what is wrong with them, as it reads after `because`."""
        gone = [pair for pair, is_gone in zip(self.pairs, unusable, strict=True) if is_gone]
        if not gone:
            return self
        if len(gone) == len(self.pairs):
            raise SyntaxlensError(f"no pair can be scored, as {cause}; {advice}", gone[0].place)
        skipped = f"{counted(len(gone), 'pair')} skipped, as {cause}"
        warn(f"{skipped} (first: {gone[0].place})", in_result=True)
        kept = (pair for pair, is_gone in zip(self.pairs, unusable, strict=True) if not is_gone)
        return replace(self, pairs=tuple(kept), skipped={**self.skipped, cause: len(gone)})


@dataclass(frozen=True)
class Tables:
    """tables: each under the name that its pairs have as their paradigm, if they name none."""

    name: str
    files: Mapping[str, Path]
    objects: Mapping[str, object]


def find_tables(sources: Sequence[object]) -> Tables:
    """sources: paths, folders, patterns, lists of those, and tables in memory."""
    paths: list[str | os.PathLike[str]] = []
    objects: dict[str, object] = {}
    for source in sources:
        if isinstance(source, str | os.PathLike):
            paths.append(source)
        elif isinstance(source, list | tuple) and source and all(map(_is_name, source)):
            paths += source
        else:
            objects[f"table {len(objects) + 1}"] = source
    if STDIN in paths:
        raise SyntaxlensError("this cannot read a pipe; save the table, and name the file")
    files = find_files(paths).files
    names = [*(Path(path).absolute().name for path in paths), *objects]
    name = ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
    return Tables(name, dict(zip(_names_of(files), files, strict=True)), objects)


def _is_name(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _names_of(files: Sequence[Path]) -> list[str]:
    """Their stems, with as many folders as tell them apart: `de_evalset/prep_anim`."""
    paths = [file.absolute() for file in files]
    stems = [(*path.parent.parts, Path(path.name.removesuffix(".gz")).stem) for path in paths]
    for depth in range(1, max(map(len, stems), default=0)):
        names = ["/".join(parts[-depth:]) for parts in stems]
        if len(set(names)) == len(names):
            return names
    return [str(file) for file in files]


def read_pairs(sources: Sequence[object], options: TableOptions) -> PairSet:
    """Without sources, the built-in pairs."""
    if not sources:
        if options.good or options.paradigm:
            raise SyntaxlensError("--good, --bad and --paradigm name a table's columns; give one")
        built_in = read_pairs([BUILT_IN], TableOptions(limit=options.limit))
        return replace(built_in, name="built-in", caveat=_CAVEAT)
    found = find_tables(sources)
    tables = {name: pair_table(path, options) for name, path in found.files.items()}
    tables |= {
        name: table_in_memory(data, name, options.skip_bad) for name, data in found.objects.items()
    }
    if not tables:
        raise SyntaxlensError("these files hold no pairs; check the paths", found.name)
    return pairs_in(found, tables, options)


def pairs_in(found: Tables, tables: Mapping[str, TaskTable], options: TableOptions) -> PairSet:
    pairs: list[Pair] = []
    seen: Counter[str] = Counter()
    faulty = 0
    for name, table in tables.items():
        own, faults = _pairs_of(table, name, options)
        faulty += faults
        for pair in own:
            seen[pair.paradigm] += 1
            if options.limit is None or seen[pair.paradigm] <= options.limit:
                pairs.append(pair)
    _warn_of_spellings(seen)
    skipped = {"a row is faulty": faulty} if faulty else {}
    read = PairSet(found.name, tuple(pairs), skipped, paths=tuple(found.files.values()))
    # BLiMP itself has a few.
    same = [pair.good == pair.bad for pair in pairs]
    return read.without(same, "the two sentences are the same", "check the columns")


def _warn_of_spellings(paradigms: Iterable[str]) -> None:
    """Every paradigm weighs the same, so one mistyped row would weigh as much as all the others."""
    first: dict[str, str] = {}
    for name in paradigms:
        if (other := first.setdefault(fold(name.rstrip(".")), name)) != name:
            warn(f"{other!r} and {name!r} count as two paradigms; if they are one, spell it alike")
            return


def table_in_memory(data: Any, name: str, skip_bad: bool) -> TaskTable:
    """As a task's, or a list of (good, bad)."""
    if isinstance(data, list | tuple):
        data = [
            dict(zip(("good", "bad"), row, strict=True)) if _is_two(row) else row for row in data
        ]
    return replace(table_of(data, name), in_array=True).without((), skip_bad)


def _is_two(row: object) -> bool:
    return isinstance(row, list | tuple) and len(row) == 2


def pair_table(path: Path, options: TableOptions) -> TaskTable:
    if options.good is None and not is_workbook(path):
        lines = list(read_lines(path, options.encoding, MAX_TABLE_SIZE))
        if JUDGED_LINE.fullmatch(next(filter(str.strip, lines), "")):
            return _clams_table(lines, str(path), options.skip_bad)
    return read_table(path, options.landmarks, options.encoding, options.skip_bad)


def _clams_table(lines: Iterable[str], source: str, skip_bad: bool) -> TaskTable:
    """`True`, a tab and the good sentence; on the next line `False`, a tab and the bad one."""
    rows, faults = [], []
    waiting: Row | None = None
    alone = "this True line has no False line after it; add the bad sentence"
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        truth, text = _judged(line)
        before, waiting = waiting, None
        if truth is None:
            faults.append(Fault(number, "this line starts with neither True nor False; mend it"))
        elif "\t" in text:
            faults.append(Fault(number, "this line has more than two fields; remove the others"))
        elif truth:
            faults += [Fault(before.line, alone)] if before else []
            waiting = Row(number, (text,))
        elif before:
            rows.append(Row(before.line, (*before.cells, text)))
        else:
            problem = "this False line has no True line before it; add the good sentence"
            faults.append(Fault(number, problem))
    if waiting:
        faults.append(Fault(waiting.line, alone))
    return TaskTable(source, ("good", "bad"), tuple(rows)).without(faults, skip_bad)


def _judged(line: str) -> tuple[bool | None, str]:
    match = JUDGED_LINE.fullmatch(line)
    if match is None:
        return None, line
    text = match["text"].strip()
    is_csv = match["quote"] or match["gap"].strip() or '""' in text
    return match["truth"].lower() == "true", _unquoted(text) if is_csv else text


def _unquoted(field: str) -> str:
    """A CSV field's text."""
    is_quoted = re.fullmatch(r'"(?:[^"]|"")*+"', field)
    return field[1:-1].replace('""', '"').strip() if is_quoted else field


def column(table: TaskTable, names: Iterable[str], advice: str = "") -> int | None:
    """The first of these that the table has. With `advice` it must have one."""
    for name in names:
        if (index := table.find(name)) is not None:
            if table.header[index] in table.nested:
                problem = f"the column {name!r} holds lists or objects; make it plain text"
                raise SyntaxlensError(problem, table.source)
            return index
    if advice:
        shown = ", ".join(name[:30] for name in table.header[:15])
        raise SyntaxlensError(f"{advice} (the columns are: {shown})", table.source)
    return None


def sides_of(table: TaskTable, options: TableOptions) -> tuple[int, int] | None:
    for names in options.sides:
        good, bad = (column(table, [name]) for name in names)
        if good is not None and bad is not None:
            return good, bad
    return None


def _pairs_of(table: TaskTable, name: str, options: TableOptions) -> tuple[list[Pair], int]:
    """Its pairs, and the number of faulty rows that were passed over."""
    sides = sides_of(table, options)
    if sides is None:
        wanted = " and ".join(map(repr, options.sides[0 if options.good else 1]))
        column(table, (), f"found no columns {wanted}; name them with --good and --bad")
    assert sides is not None
    if options.paradigm:
        advice = f"there is no column {options.paradigm!r}; check --paradigm"
        paradigm = column(table, [options.paradigm], advice)
    else:  # outside BLiMP, a UID is each row's own
        is_blimp = table.find("sentence_good") is not None
        paradigm = column(table, ["paradigm", "UID"] if is_blimp else ["paradigm"])
    phenomenon = column(table, ["phenomenon", "linguistics_term"])
    table = table.without(list(_empty_cells(table, sides, paradigm)), options.skip_bad)
    warn_of_faults(table)
    pairs = []
    places = {key: at for key, at in named_columns(table).items() if at not in sides}
    for row in table.rows:
        line, cells = row
        group = "" if phenomenon is None else cells[phenomenon]
        others = cells_as_given(table, row, places)
        own = (group or name) if paradigm is None else cells[paradigm]
        pairs.append(Pair(cells[sides[0]], cells[sides[1]], own, group, place(table, line), others))
    return pairs, len(table.faults)


def named_columns(table: TaskTable) -> dict[str, int]:
    """Each column's index. One that repeats a name gets its number, as in readr: `item...3`."""
    places: dict[str, int] = {}
    for at, name in enumerate(table.header):
        if name or any(row.cells[at] for row in table.rows):  # R's row names have none
            places[f"{name}...{at + 1}" if name in places else name] = at
    return places


def cells_as_given(table: TaskTable, row: Row, places: Mapping[str, int]) -> dict[str, str]:
    cells = table.given[row.line].cells if row.line in table.given else row.cells
    return {name: cells[at] for name, at in places.items()}


def _empty_cells(table: TaskTable, sides: Sequence[int], paradigm: int | None) -> Iterator[Fault]:
    needed = {sides[0]: "good sentence", sides[1]: "bad sentence", paradigm: "paradigm"}
    for line, cells in table.rows:
        if empty := [what for at, what in needed.items() if at is not None and not cells[at]]:
            yield Fault(line, f"the {empty[0]} is empty; fill it in")


def place(table: TaskTable, line: int) -> str:
    return f"{table.source}, {'record' if table.in_array else 'line'} {line}"


def warn_of_faults(table: TaskTable) -> None:
    if table.faults:
        first = f"{place(table, table.faults[0].line)}: {table.faults[0].message.split(';')[0]}"
        rows = counted(len(table.faults), "faulty row")
        warn(f"{rows} passed over (first: {first})", in_result=True)
