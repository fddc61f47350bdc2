"""A file's habits: what each is called, and how users override a guess."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from syntaxlens.corpora.tokens import with_escapes
from syntaxlens.corpora.treebanks.doubts import Doubt
from syntaxlens.corpora.treebanks.marks import check_pattern
from syntaxlens.corpora.treebanks.tags import set_of
from syntaxlens.errors import SyntaxlensError
from syntaxlens.trees import Sentence

SWITCHES = ("labels", "tags", "spaces", "bare_traces", "lemmas", "split_marks", "readings")
TAG_LISTS = ("punctuation_tags", "markup_tags")
_CHOICES = {
    "format": ("brackets", "conllu", "conllx"),
    **dict.fromkeys(SWITCHES, ("yes", "no")),
    "odd_words": ("stop", "warn"),
    "escapes": ("undo", "keep"),
}


@dataclass
class TreebankPart:
    """One file of a treebank, or its objects in memory, as far as it has been read.

    overrides: conventions that the user has set; `conventions` holds those in force.
    needs_trees: False for text to parse, whose HEAD column may be `_`.
    entries: for each tree, its sentence or its fault. A sentence's id is the file's own, or empty.
    doubts: signs of a misreading that the sentences no longer show.
    """

    file: str
    overrides: Mapping[str, str]
    needs_trees: bool = True
    conventions: dict[str, str] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    entries: list[Sentence | SyntaxlensError] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def choice(self, name: str, guess: str) -> str:
        """Settle a convention: the user's word, or else the guess."""
        self.conventions[name] = self.overrides.get(name, guess)
        return self.conventions[name]

    def switch(self, name: str, guess: bool) -> bool:
        return self.choice(name, "yes" if guess else "no") == "yes"

    def tag_list(self, name: str, guess: Collection[str]) -> frozenset[str]:
        return set_of(self.choice(name, " ".join(sorted(guess))))

    def word_pattern(self) -> str:
        """What takes the word out of a leaf. It is never guessed, so it is mostly empty."""
        return self.choice("word", "") if self.overrides.get("word") else ""

    def escaped(self, tokens: Sequence[str], leaves: Sequence[str]) -> tuple[str, ...]:
        """`Sentence.escaped`, for tokens that were read from these leaves."""
        if self.overrides.get("escapes") != "keep":
            return ()
        self.conventions["escapes"] = "keep"
        written = tuple(map(with_escapes, tokens, leaves))
        return () if written == tuple(tokens) else written


def check_overrides(overrides: Mapping[str, object]) -> dict[str, str]:
    """The user's conventions, spelled as `Treebank.conventions` shows them."""
    checked = {}
    for key, value in overrides.items():
        name = str(key).strip().lower().replace("-", "_")
        if name in TAG_LISTS:
            tags = value if isinstance(value, list | tuple | set | frozenset) else [value]
            checked[name] = " ".join(sorted(set_of(" ".join(map(str, tags)))))
            continue
        if name == "word":
            checked[name] = check_pattern(str(getattr(value, "pattern", value)))
            continue
        if name not in _CHOICES:
            known = ", ".join((*_CHOICES, *TAG_LISTS, "word"))
            raise SyntaxlensError(f"there is no convention {key!r}; choose from {known}")
        choices = _CHOICES[name]
        text = str(value).strip().lower()
        checked[name] = {"true": "yes", "false": "no"}.get(text, text)
        if checked[name] not in choices:
            raise SyntaxlensError(f"the convention {name} is {' or '.join(choices)}, not {value!r}")
    return checked
