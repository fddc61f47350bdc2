"""The sentences to fit on, read and checked before any model is loaded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from syntaxlens.corpora.files import STDIN, display_name, read_lines
from syntaxlens.corpora.text.inputs import sentences_of
from syntaxlens.corpora.treebanks.formats import looks_like_treebank
from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.errors import SyntaxlensError, check_choice, warn
from syntaxlens.reading.settings import SPACINGS, Options
from syntaxlens.recipes.table import RECIPE_PUNCTUATION, SIGNALS, STRATEGIES
from syntaxlens.scoring.labelled import labels_of
from syntaxlens.trees import Kind, Sentence, Treebank

FEWEST_SENTENCES = 10
_MOST_FOLDS = 10

# Far more than any strategy gains from; it bounds the reading of an endless text.
_MOST_SENTENCES = 200_000


def check_enough(sentences: int, name: str | None = None) -> None:
    if sentences < FEWEST_SENTENCES:
        problem = f"{sentences} usable sentence(s) are too few to fit a recipe"
        advice = f"give at least {FEWEST_SENTENCES} of two or more words, or better a few hundred"
        raise SyntaxlensError(f"{problem}; {advice}", name)


@dataclass(frozen=True)
class ParserOptions:
    """None asks for the default. start: a recipe as `scan` takes it."""

    start: Any = None
    folds: int | None = None
    spacing: str | None = None

    def __post_init__(self) -> None:
        if self.spacing is not None:
            check_choice("spacing", self.spacing, SPACINGS)
        folds = self.folds
        if folds is not None and not (
            isinstance(folds, Integral) and 2 <= int(folds) <= _MOST_FOLDS
        ):
            raise SyntaxlensError(f"--folds is {folds!r}; give 2 to {_MOST_FOLDS}, such as 5")

    @property
    def flags(self) -> list[str]:
        """Those that were given."""
        given = (name for name, value in vars(self).items() if value is not None)
        return ["--from" if name == "start" else f"--{name}" for name in given]


@dataclass(frozen=True)
class FitOptions:
    """signal: None for the strategy's default. layers: none for all."""

    strategy: str
    dependencies: bool
    punctuation: str
    limit: int | None
    batch_size: int | None
    source_language: str | None = None
    parser: ParserOptions = field(default_factory=ParserOptions)
    signal: str | None = None
    layers: tuple[int, ...] = ()
    each_layer: bool = False

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, STRATEGIES)
        if self.punctuation not in RECIPE_PUNCTUATION:
            advice = "use --punctuation context or drop"
            raise SyntaxlensError(f"a recipe's trees are over words; {advice}")
        if self.limit is not None and self.limit < 1:
            raise SyntaxlensError(f"--limit is {self.limit}; give 1 or more")
        if not self.labelled and (flags := self.parser.flags):
            advice = "leave it out, or add --strategy parser"
            raise SyntaxlensError(f"the strategy {self.strategy} has no {flags[0]}; {advice}")
        if self.labelled and self.punctuation != "context":
            raise SyntaxlensError("a parser attaches punctuation; leave out --punctuation")
        self._check_what_is_read()

    def _check_what_is_read(self) -> None:
        row = STRATEGIES[self.strategy]
        if self.signal is not None:
            check_choice("signal", self.signal, SIGNALS)
        if self.signal not in (None, *row.signals):
            able = " or ".join(key for key, own in STRATEGIES.items() if self.signal in own.signals)
            problem = f"the strategy {self.strategy} has no --signal {self.signal}"
            raise SyntaxlensError(f"{problem}; leave it out, or use --strategy {able}")
        if not isinstance(self.each_layer, bool):
            raise SyntaxlensError(f"each_layer is {self.each_layer!r}; give True or False")
        if self.each_layer and not row.each_layer:
            able = ", ".join(key for key, own in STRATEGIES.items() if own.each_layer)
            problem = f"the strategy {self.strategy} has no --each-layer"
            raise SyntaxlensError(f"{problem}; leave it out, or use one of {able}")
        if self.each_layer and self.parser.start is not None:
            problem = "one parser cannot be the start of one for each layer"
            raise SyntaxlensError(f"{problem}; leave out --from or --each-layer")

    @property
    def labelled(self) -> bool:
        return STRATEGIES[self.strategy].labelled

    @property
    def needs_gold(self) -> bool:
        return STRATEGIES[self.strategy].needs_gold


@dataclass(frozen=True)
class TrainingSet:
    """skipped: how many more sentences were too short or unreadable. paths: what was read."""

    sentences: list[Sentence]
    kind: Kind
    name: str
    skipped: int
    caveat: str
    paths: Sequence[str]


def training_set(given: Treebank | Iterable[Sentence], name: str, asked: FitOptions) -> TrainingSet:
    """name: what to call sentences that are no treebank."""
    kind: Kind = "dependency" if asked.dependencies else "constituency"
    caveat, skipped, paths = "", 0, []
    if isinstance(given, Treebank):
        if asked.dependencies and given.kind != kind and asked.needs_gold:
            advice = "for dependencies give a CoNLL-U file"
            raise SyntaxlensError(f"these are constituency trees; {advice}", given.name)
        kind = kind if asked.dependencies else given.kind
        name, caveat, skipped = given.name, given.caveat, len(given.unreadable)
        paths, given = list(given._paths), given.sentences
    if STRATEGIES[asked.strategy].projects and kind != "dependency":
        problem = f"the strategy {asked.strategy} learns distances in dependency trees"
        advice = "give a CoNLL-U file, or use --strategy parser --signal hidden for phrases"
        raise SyntaxlensError(f"{problem}; {advice}", name)
    sentences = []
    for item in given:
        if item.scorable:
            sentences.append(item)
        else:
            skipped += 1
        if len(sentences) == asked.limit:
            break
        if len(sentences) + skipped > _MOST_SENTENCES:
            raise SyntaxlensError("too many sentences to fit on; use --limit 500", name)
    check_enough(len(sentences), name)
    if asked.labelled:
        _check_labels(sentences, kind, name)
    return TrainingSet(sentences, kind, name, skipped, caveat, paths)


def _check_labels(sentences: Sequence[Sentence], kind: Kind, name: str) -> None:
    missing = "labels on their phrases" if kind == "constituency" else "relations"
    if not labels_of(sentences, kind == "constituency"):
        advice = "give a treebank that has them, or use --strategy probe"
        raise SyntaxlensError(f"these trees have no {missing} to learn; {advice}", name)
    for item in sentences:
        if not (item.brackets if kind == "constituency" else item.relations):
            problem = f"tree {item.id} has no {'phrase' if kind == 'constituency' else 'relations'}"
            raise SyntaxlensError(f"{problem}; complete it or leave it out", name)
        # A space joins the labels of a unary chain.
        if spaced := [label for _, _, label in item.brackets or () if " " in label]:
            problem = f"the label {spaced[0][:40]!r} of tree {item.id} holds a space"
            raise SyntaxlensError(f"{problem}; write it without", name)
    if blank := [item.id for item in sentences if {"", "_"} & set(item.relations)]:
        warn(
            f"{len(blank)} of these trees have an edge without a relation, first {blank[0]}; "
            "the parser learns that blank as a relation, and its scores count it as one"
        )


def read_training_set(
    files: Sequence[str], asked: FitOptions, tokenized: bool, reading: Options
) -> TrainingSet:
    """From a treebank's files, or from text if that will do. reading: for `read_treebank`."""
    paths = [Path(file) for file in files]
    is_prose = reading["conventions"].get("format") == "text"
    texts = (is_prose or _is_text(path, reading["encoding"]) for path in paths)
    if asked.needs_gold or not any(texts):
        return training_set(read_treebank(*files, **reading), "", asked)
    text = (item for path in paths for item in sentences_of(path, tokenized, **reading))
    name = ", ".join(Path(display_name(path)).name for path in paths[:3])
    if len(paths) > 3:
        name += f" and {len(paths) - 3} more"
    return replace(training_set(text, name, asked), paths=files)


def _is_text(path: Path, encoding: str | None) -> bool:
    if not path.is_file():
        return str(path) == STDIN or path.is_fifo()
    return not looks_like_treebank(read_lines(path, encoding))
