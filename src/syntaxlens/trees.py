"""The value types that every layer shares."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from syntaxlens.errors import SyntaxlensError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Chart: TypeAlias = NDArray[np.float32]
else:  # msgspec looks up the types of a sentence's fields, and NumPy is slow to import
    Chart = object

Kind = Literal["constituency", "dependency"]

# What a method builds: a binary tree, an undirected tree, a rooted dependency tree, or for each
# word one directed edge, which together need not be a tree.
Form = Literal["spans", "undirected", "directed", "pointers"]

# [..., nodes, 2]: a predicted tree as one pair a node. A span is (start, end), the end exclusive,
# and (0, 0) fills the row that a binary tree leaves over. An edge is (governor or ROOT, dependent).
Pairs: TypeAlias = "NDArray[np.int16]"

# Called with (what is being done, steps finished, steps in all) as a long job advances.
Progress = Callable[[str, int, int], None]

# A task's scores by the names of their metrics.
Metrics = dict[str, float]

ROOT = -1

# The notes that a predicted tree may have.
TOO_LONG = "too long for the model, so this tree is flat"
ROOTING = "the tree is undirected; its root here is the leftmost node of highest degree"
POINTERS = "the edges need not form a tree"

# Which matrices are read: each head's, each layer's mean, or the product of the layers so far.
VIEWS = ("heads", "layers", "rollout")


def counter(progress: Progress | None, label: str, total: int) -> Callable[[int], None]:
    """A function to call with each further number of steps that are finished."""
    done = 0

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        if progress:
            progress(label, done, total)

    return advance


def degrees_of(edges: Iterable[Iterable[int]]) -> Counter[int]:
    """Each node's number of neighbours, whichever way its edges point."""
    undirected = {frozenset(edge) for edge in edges if ROOT not in edge}
    return Counter(node for edge in undirected for node in edge)


class Head(NamedTuple):
    """An attention head. Both numbers count from 0."""

    layer: int
    head: int

    def __str__(self) -> str:
        return f"{self.layer}.{self.head}"


@dataclass(frozen=True)
class Place:
    """Where a result was read: at a head, at a whole layer, or with neither by a recipe."""

    layer: int | None = None
    head: int | None = None

    @property
    def unit(self) -> str:
        if self.layer is None:
            return "recipe"
        return "layer" if self.head is None else "head"

    @property
    def number(self) -> str:
        """`7.9`, `7`, or empty."""
        return ".".join(str(part) for part in (self.layer, self.head) if part is not None)

    @property
    def title(self) -> str:
        return f"{self.unit.capitalize()} {self.number}" if self.number else "The recipe"

    @property
    def cell(self) -> tuple[int, int]:
        """Its row and column in a map of layers by heads."""
        return self.layer or 0, self.head or 0

    def __str__(self) -> str:
        return self.number if self.unit == "head" else f"{self.unit} {self.number}".strip()


def parse_heads(text: str) -> tuple[Head, ...]:
    """Read heads as users write them: `7.9,9.3`."""
    heads = []
    for name in re.split(r"\s*[,\s]\s*", text.strip()):
        match = re.fullmatch(r"([0-9]{1,4})\.([0-9]{1,4})", name)
        if match is None:
            raise SyntaxlensError(f"{name!r} names no head; write layer.head, as in 7.9,9.3")
        heads.append(Head(int(match[1]), int(match[2])))
    return tuple(dict.fromkeys(heads))


@dataclass(frozen=True)
class Identity:
    """Which model gave the attention.

    revision: the hub's commit, or else a hash of the weights, the settings and the vocabulary.
    """

    name: str
    revision: str
    layers: int
    heads: int
    precision: str = "fp32"
    random_weights: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} (random weights)" if self.random_weights else self.name

    def no_control_of(self, fitted_to: "Identity") -> str:
        """What to say if just one of this model and a recipe's own has random weights."""
        if self.random_weights == fitted_to.random_weights:
            return ""
        if self.random_weights:
            problem = "the recipe was fitted on trained weights, so this is no control"
            return f"{problem}; fit one with --random-weights"
        return "the recipe was fitted on random weights; for the control, scan with those too"


class Bracket(NamedTuple):
    """A phrase over `tokens[start:end]`. Its label has no function tag or index."""

    start: int
    end: int
    label: str = "X"


def recounted(brackets: Iterable[Bracket], kept: Iterable[bool]) -> list[Bracket]:
    """The brackets over the tokens that are kept, without those that hold none."""
    before = list(accumulate(kept, initial=0))
    moved = (Bracket(before[start], before[end], label) for start, end, label in brackets)
    return [bracket for bracket in moved if bracket.end > bracket.start]


@dataclass(frozen=True)
class Confidence:
    """How sure a parser is of one sentence's tree, as probabilities from 0 to 1.

    Its items are the sentence's brackets in their order, or else each token's edge to its governor.

    unlabelled: for each item, that the true tree has this span or edge.
    labelled: that it has it with this label too.
    chart: as `unlabelled`, for every span or edge, chosen or not: [first token, last token], or
        [dependent, governor] with the root's edge where the two are the same. It is not stored.
    """

    unlabelled: tuple[float, ...]
    labelled: tuple[float, ...]
    chart: Chart | None = field(default=None, compare=False, repr=False)

    @property
    def mean(self) -> float:
        """The share of the labelled items that the parser expects to be right."""
        return sum(self.labelled) / len(self.labelled)


@dataclass(frozen=True)
class Sentence:
    """Tokens with their tree, gold or predicted; raw text has no tree.

    tokens: as running text has them, so without empty elements and with escapes undone.
    is_word: False for punctuation.
    tags: parts of speech, or empty.
    brackets: a constituency tree over the tokens, outer before inner and left before right,
        without a wrapper and without the brackets of the parts of speech.
    governors: a dependency tree, as each token's governor's index, or ROOT.
    directed: False where the governors only root a tree that has no direction of its own.
    notes: what a reader of a predicted tree should know, such as why it is flat.
    space_after: for each token, whether a space follows it in the text; empty if nobody knows.
    confidence: a parser's, of the brackets or the governors.
    labelled: whether the tree is a parser's, so that its labels, relations and tags are predicted.
    conllu: its lines in a CoNLL-U file, where they hold more than the other fields do.
    escaped: the tokens with Penn's escapes, if it has some and the model is to see them.
    """

    id: str
    tokens: tuple[str, ...]
    is_word: tuple[bool, ...]
    tags: tuple[str, ...] = ()
    brackets: tuple[Bracket, ...] | None = None
    governors: tuple[int, ...] | None = None
    relations: tuple[str, ...] = ()
    directed: bool = True
    notes: tuple[str, ...] = ()
    space_after: tuple[bool, ...] = field(default=(), compare=False)
    confidence: Confidence | None = None
    labelled: bool = field(default=False, compare=False)
    conllu: str = field(default="", compare=False, repr=False)
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    escaped: tuple[str, ...] = field(default=(), repr=False)

    @property
    def model_tokens(self) -> tuple[str, ...]:
        """The tokens as the model sees them."""
        return self.escaped or self.tokens

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(token for token, kept in zip(self.tokens, self.is_word, strict=True) if kept)

    @property
    def scorable(self) -> bool:
        return sum(self.is_word) >= 2

    def word_brackets(self) -> list[Bracket]:
        """The brackets counted in words; those of punctuation alone are left out."""
        return recounted(self.brackets or (), self.is_word)

    def word_edges(self) -> list[tuple[int, int, str]]:
        """(governor, dependent, relation) for each edge between two words, counted in words."""
        before = list(accumulate(self.is_word, initial=0))
        return [
            (before[governor], before[token], self.relations[token] if self.relations else "")
            for token, governor in enumerate(self.governors or ())
            if governor != ROOT and self.is_word[token] and self.is_word[governor]
        ]

    def plain_relations(self) -> tuple[str, ...]:
        """`root`, `punct` and `dep`, which is what Universal Dependencies calls any other edge."""
        return tuple(
            "root" if governor == ROOT else "dep" if self.is_word[token] else "punct"
            for token, governor in enumerate(self.governors or ())
        )

    @property
    def fingerprint(self) -> str:
        """A short hash of the words, by which a sentence is known again in another file."""
        return hashlib.sha256(json.dumps(self.words).lower().encode()).hexdigest()[:10]


@dataclass(frozen=True)
class TreebankInfo:
    """How results name a treebank: `Treebank.about`, typed."""

    name: str
    kind: str
    digest: str
    caveat: str


@dataclass(frozen=True)
class Sample:
    """The indices of the sentences that were drawn, and that could be, among `out_of` in all."""

    drawn: tuple[int, ...]
    scorable: tuple[int, ...]
    out_of: int


@dataclass(frozen=True)
class Treebank:
    """Sentences with gold trees of one kind, as `read_treebank` returns them.

    name: what results call it.
    kind: `constituency` or `dependency`.
    sentences: every tree that was read, in order, those too short to score included; or a sample.
    unreadable: one line for each faulty tree that was passed over on request.
    dropped: how many leaves or lines were no tokens, by kind.
    conventions: what the reader detected or was told about the files' dialect.
    caveat: what to say wherever a figure from this treebank is shown.

    >>> import syntaxlens as sl
    >>> sl.read_treebank().kind
    'constituency'
    """

    name: str
    kind: Kind
    sentences: tuple[Sentence, ...] = field(repr=False)
    unreadable: tuple[str, ...] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)
    conventions: Mapping[str, str] = field(default_factory=dict)
    caveat: str = ""
    # The files and folders that it was read from, which no job may take as its --out.
    _paths: tuple[str, ...] = field(default=(), repr=False, compare=False)
    _sample: Sample | None = field(default=None, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.sentences)

    @property
    def about(self) -> dict[str, str]:
        """Its `name`, `kind`, `digest` and `caveat`, as the JSON of a result holds them."""
        return {"name": self.name, "kind": self.kind, "digest": self.digest, "caveat": self.caveat}

    @cached_property
    def digest(self) -> str:
        """A hash of all that can change a score, whatever the files' names and layout."""
        digest = hashlib.sha256()
        for item in self.sentences:
            tree = (item.brackets, item.governors, item.relations)
            digest.update(json.dumps((item.model_tokens, item.is_word, item.tags, tree)).encode())
        return digest.hexdigest()[:12]
