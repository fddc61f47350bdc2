"""A file's habits: what each is called, how users override a guess, and the tag sets."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from syntaxlens.corpora.tokens import is_punctuation
from syntaxlens.corpora.treebanks.brackets import Leaf
from syntaxlens.errors import SyntaxlensError
from syntaxlens.trees import Sentence

FORMATS = ("brackets", "conllu", "conllx")
SWITCHES = ("labels", "tags", "bare_traces", "lemmas", "split_marks", "readings")
TAG_LISTS = ("punctuation_tags", "markup_tags")


def _set_of(tags: str) -> frozenset[str]:
    return frozenset(tags.split())


PENN_PUNCTUATION = _set_of(", . : `` '' -LRB- -RRB- -LSB- -RSB- -LCB- -RCB- # $ HYPH NFP")
PENN_WORD_TAGS = _set_of(
    "ADD AFX CC CD DT EX FW GW IN JJ JJR JJS LS MD NN NNP NNPS NNS PDT POS PRP PRP$ RB RBR RBS "
    "RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB XX"
)
UNIVERSAL_TAGS = _set_of(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
)
_PUNCTUATION_TAGS = PENN_PUNCTUATION | {"PU", "PUNC", "PUNCT", "PONCT"}
_PLAIN_PUNCTUATION = _set_of(", . ? ! 。 、 ，")
# `&` and `%` are punctuation to Unicode, but treebanks tag them as words.
_WORD_SIGNS = re.compile(r"[&%‰§@#*]+")


@dataclass
class TreebankPart:
    """One file of a treebank, or its objects in memory, as far as it has been read.

    overrides: conventions that the user has set; `conventions` holds those in force.
    entries: for each tree, its sentence or its fault. A sentence's id is the file's own, or empty.
    """

    file: str
    overrides: Mapping[str, str]
    conventions: dict[str, str] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    entries: list[Sentence | SyntaxlensError] = field(default_factory=list)

    def choice(self, name: str, guess: str) -> str:
        """Settle a convention: the user's word, or else the guess."""
        self.conventions[name] = self.overrides.get(name, guess)
        return self.conventions[name]

    def switch(self, name: str, guess: bool) -> bool:
        return self.choice(name, "yes" if guess else "no") == "yes"

    def tag_list(self, name: str, guess: Collection[str]) -> frozenset[str]:
        return _set_of(self.choice(name, " ".join(sorted(guess))))


def check_overrides(overrides: Mapping[str, object]) -> dict[str, str]:
    """The user's conventions, spelled as `Treebank.conventions` shows them."""
    checked = {}
    for key, value in overrides.items():
        name = str(key).strip().lower().replace("-", "_")
        if name in TAG_LISTS:
            tags = value if isinstance(value, list | tuple | set | frozenset) else [value]
            checked[name] = " ".join(sorted(_set_of(" ".join(map(str, tags)))))
            continue
        if name != "format" and name not in SWITCHES:
            known = ", ".join(("format", *SWITCHES, *TAG_LISTS))
            raise SyntaxlensError(f"there is no convention {key!r}; choose from {known}")
        choices = FORMATS if name == "format" else ("yes", "no")
        text = str(value).strip().lower()
        checked[name] = {"true": "yes", "false": "no"}.get(text, text)
        if checked[name] not in choices:
            raise SyntaxlensError(f"the convention {name} is {' or '.join(choices)}, not {value!r}")
    return checked


def tags_are_informative(tagged: Counter[Leaf]) -> bool:
    """False where placeholders, such as X, stand for the parts of speech."""
    tags = {tag for tag, _ in tagged}
    if guess_punctuation_tags(tagged) and len(tags) > 1:
        return True
    if any(token in _PLAIN_PUNCTUATION and tag not in ("PUNCT", token) for tag, token in tagged):
        return False
    real = (PENN_WORD_TAGS | UNIVERSAL_TAGS | _PUNCTUATION_TAGS) - {"X", "XX"}
    return len(tags) != 1 or tags <= real


def guess_punctuation_tags(tagged: Counter[Leaf]) -> set[str]:
    """The known punctuation tags, and any unknown tag that nearly always marks punctuation."""
    totals: Counter[str] = Counter()
    marks: Counter[str] = Counter()
    for (tag, token), count in tagged.items():
        totals[tag] += count
        if is_punctuation(token) and not _WORD_SIGNS.fullmatch(token):
            marks[tag] += count
    words = PENN_WORD_TAGS | UNIVERSAL_TAGS | {""}
    guessed = {tag for tag in totals.keys() - words if marks[tag] >= 0.8 * totals[tag]}
    return guessed | (totals.keys() & _PUNCTUATION_TAGS)


def counts_as_word(tag: str, token: str, by_tags: bool, punctuation: Collection[str]) -> bool:
    return tag not in punctuation if tag and by_tags else not is_punctuation(token)
