"""The tag sets that we know, and what a file's tags say about punctuation."""

import re
from collections import Counter
from collections.abc import Collection

from syntaxlens.corpora.tokens import is_punctuation
from syntaxlens.corpora.treebanks.brackets import Leaf


def set_of(tags: str) -> frozenset[str]:
    return frozenset(tags.split())


PENN_PUNCTUATION = set_of(", . : `` '' -LRB- -RRB- -LSB- -RSB- -LCB- -RCB- # $ HYPH NFP")
PENN_WORD_TAGS = set_of(
    "ADD AFX CC CD DT EX FW GW IN JJ JJR JJS LS MD NN NNP NNPS NNS PDT POS PRP PRP$ RB RBR RBS "
    "RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB XX"
)
UNIVERSAL_TAGS = set_of(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
)
WORD_TAGS = (PENN_WORD_TAGS | UNIVERSAL_TAGS) - {"X", "XX", "PUNCT"}
NUMERAL_TAG = re.compile(r"CD|NUM|CARD", re.IGNORECASE)
_PUNCTUATION_TAGS = PENN_PUNCTUATION | {"PU", "PUNC", "PUNCT", "PONCT"}
_PLAIN_PUNCTUATION = set_of(", . ? ! 。 、 ，")
# `&` and `%` are punctuation to Unicode, but treebanks tag them as words.
_WORD_SIGNS = re.compile(r"[&%‰§@#*]+")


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
