"""Which tokens are the same in two tokenisations of a text, by the rules of CoNLL 2018.

The shared task's own script is under the GPL and reads only valid CoNLL-U, so it serves as the
tests' reference and is no dependency.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from syntaxlens.corpora.treebanks.conll_rows import split_block, surface_tokens
from syntaxlens.trees import Sentence


class Token(NamedTuple):
    """start, end: among the text's characters. form: in lower case. sentence: its index.

    shared: whether it is part of a multiword token, as `zu` is of `zum`, and has all of its span.
    """

    start: int
    end: int
    shared: bool
    form: str
    sentence: int


@dataclass(frozen=True)
class Text:
    """characters: without white space. firsts: the index of each sentence's first token."""

    sentences: Sequence[Sentence]
    characters: str
    tokens: Sequence[Token]
    firsts: Sequence[int]

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Text":
        written: list[str] = []
        tokens: list[Token] = []
        firsts, end = [], 0
        for index, sentence in enumerate(sentences):
            firsts.append(len(tokens))
            for surface, forms in _as_written(sentence):
                written.append("".join(surface.split()))
                start, end, shared = end, end + len(written[-1]), len(forms) > 1
                compared = forms if shared else written[-1:]
                tokens += [Token(start, end, shared, form.lower(), index) for form in compared]
        return cls(sentences, "".join(written), tokens, firsts)


def _as_written(sentence: Sentence) -> Iterator[tuple[str, Sequence[str]]]:
    """Each token as the text has it, with the one or more of `sentence.tokens` that it holds."""
    _, rows = split_block(sentence.conllu)
    ranges = {}
    if sum(row.id.isdecimal() for row in rows) == len(sentence.tokens):
        ranges = {item.start: item for item in surface_tokens(rows) if item.end > item.start + 1}
    at = 0
    while at < len(sentence.tokens):
        form, end = (ranges[at].form, ranges[at].end) if at in ranges else (None, at + 1)
        yield form or sentence.tokens[at], sentence.tokens[at:end]
        at = end


def align(gold: Sequence[Token], predicted: Sequence[Token]) -> dict[int, int]:
    """For each predicted token that gold has too, its index there.

    Two tokens are the same if they cover the same characters. Within multiword tokens, whose parts
    have no characters of their own, the forms decide.
    """
    partners: dict[int, int] = {}
    left = right = 0
    while left < len(gold) and right < len(predicted):
        wanted, given = gold[left], predicted[right]
        if wanted.shared or given.shared:
            ours, theirs = _tangle(gold, predicted, left, right)
            forms = [gold[at].form for at in ours], [predicted[at].form for at in theirs]
            partners |= {theirs[other]: ours[one] for one, other in _common(*forms)}
            left, right = ours.stop, theirs.stop
        elif (wanted.start, wanted.end) == (given.start, given.end):
            partners[right] = left
            left, right = left + 1, right + 1
        elif wanted.start <= given.start:
            left += 1
        else:
            right += 1
    return partners


def _tangle(
    gold: Sequence[Token], predicted: Sequence[Token], left: int, right: int
) -> tuple[range, range]:
    """Each side's tokens in the shortest stretch from here that cuts no multiword token."""
    wanted, given = gold[left], predicted[right]
    end = wanted.end if wanted.shared else given.end
    # A plain token that began before the multiword token stays outside.
    left += not wanted.shared and wanted.start < given.start
    right += not given.shared and given.start < wanted.start

    def inside(tokens: Sequence[Token], at: int) -> bool:
        if at == len(tokens):
            return False
        return tokens[at].start < end if tokens[at].shared else tokens[at].end <= end

    firsts = left, right
    while inside(gold, left) or inside(predicted, right):
        gold_is_next = right == len(predicted) or (
            left < len(gold) and gold[left].start <= predicted[right].start
        )
        taken = gold[left] if gold_is_next else predicted[right]
        left, right = (left + 1, right) if gold_is_next else (left, right + 1)
        if taken.shared:
            end = max(end, taken.end)
    return range(firsts[0], left), range(firsts[1], right)


def _common(one: Sequence[str], other: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The indices of a longest common subsequence, with the shared task's choice among ties."""
    # longest[i][j]: its length for one[i:] and other[j:]
    longest = [[0] * (len(other) + 1) for _ in range(len(one) + 1)]
    for i in reversed(range(len(one))):
        for j in reversed(range(len(other))):
            without = max(longest[i + 1][j], longest[i][j + 1])
            longest[i][j] = 1 + longest[i + 1][j + 1] if one[i] == other[j] else without
    i = j = 0
    while i < len(one) and j < len(other):
        if one[i] == other[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1
