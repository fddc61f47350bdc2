"""Leaves that hold more than their word: `Der=der`, `cat/NN`, `0=Den`.

This finds the mark that they share, and applies the pattern that takes the word out.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from syntaxlens.errors import SyntaxlensError

# Some language spells most of its words with one of these, as Vietnamese does with `_`.
_SPELLING = "_-.'’‘‐`· "
_NO_MARKS = "་༌־׳״"
_TAG = r"[A-Z][A-Z\d$]*"
_TAG_OR_INDEX = re.compile(rf"\d+([-_.])[^\W\d].*|.*[^A-Z]([-_.])(?:{_TAG}|\d+)|{_TAG}(_)[a-z]+")
_BETWEEN_MORPHEMES = re.compile(r"(?<=[A-Za-z]) ?\+ ?")


@dataclass(frozen=True)
class SharedMark:
    """count: how many of the `total` words have it. is_spelling: whether a word may hold it."""

    mark: str
    count: int
    total: int
    example: str
    is_spelling: bool

    @property
    def pattern(self) -> str:
        """The pattern that is most likely to take the word out."""
        mark, example = re.escape(self.mark), self.example
        before, _, after = example.partition(self.mark)
        if re.match(r"\{\w+=", example):  # {form=cat}{lemma=cat}
            return r"=(.+?)\}"
        if not before:
            return f"^{mark}(.+)" if after[-1].isalnum() else f"^{mark}(.+).$"
        if before.isdigit() or _is_tag_of(before, after):
            return f"{mark}(.+)"
        # A word may hold a slash or a hyphen itself, and the tag comes last.
        once = self.mark in "/_-." and after.count(self.mark) == example.count("+")
        return f"(.+){mark}" if once else f"(.+?){mark}"


def _is_tag_of(first: str, second: str) -> bool:
    """As in `NN/cat`, but not in `USA/NNP` or `USA=usa`."""
    is_tag = len(first) > 1 and re.fullmatch(_TAG, first) is not None
    return is_tag and not second.isupper() and not second.lower().startswith(first.lower())


def _marks_of(word: str) -> set[tuple[str, bool]]:
    """Each mark in the word, and whether it may be a matter of spelling."""
    found = set()
    for character in set(word):
        category = unicodedata.category(character)
        is_sign = category[0] in "PS" and category != "Sk" and character not in _NO_MARKS
        if is_sign or character in "^ ":
            found.add((character, character in _SPELLING))
    if match := _TAG_OR_INDEX.fullmatch(word):
        found.add((match[1] or match[2] or match[3], False))
    return found


def shared_mark(words: Mapping[str, int]) -> SharedMark | None:
    """The mark that so many of these counted words have that it is unlikely to be part of them."""
    lettered = {word: count for word, count in words.items() if any(map(str.isalpha, word))}
    total = sum(lettered.values())
    counts: Counter[tuple[str, bool]] = Counter()
    examples: dict[tuple[str, bool], str] = {}
    for word, count in lettered.items():
        if word.isalnum():
            continue
        for key in sorted(_marks_of(word), key=lambda key: word.find(key[0])):
            counts[key] += count
            examples.setdefault(key, word)
    # Those that cannot be spelling come first.
    for (mark, is_spelling), count in sorted(counts.most_common(), key=lambda item: item[0][1]):
        if is_spelling:
            shared = count >= max(10, 0.9 * total)
        else:
            shared = count >= max(10, total / 3) or (2 * count > total and count >= min(3, total))
        if shared and total > 1:
            return SharedMark(mark, count, total, examples[mark, is_spelling], is_spelling)
    return None


def check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        advice = "put the word in its first group, as in 'word=(.+)/' for cat/NN"
        problem = f"the convention word is no regular expression ({error})"
        raise SyntaxlensError(f"{problem}; {advice}") from None
    return pattern


def word_of(leaf: str, pattern: str) -> str:
    """The pattern's first group, or its whole match. A leaf that it does not match is a word.

    The words of tagged morphemes, as in `read/V + ing/SUF`, are joined.
    """
    if not pattern:
        return leaf
    parts = _BETWEEN_MORPHEMES.split(leaf)
    words = []
    for part in parts if all("/" in part[1:] for part in parts) else [leaf]:
        match = re.search(pattern, part)
        found = [*filter(None, match.groups() or [match[0]])] if match else []
        words.append(found[0] if found else part)
    return "".join(words)
