"""Finding each gold sentence's tree among someone's predictions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from syntaxlens.corpora.tokens import unescape
from syntaxlens.errors import SyntaxlensError
from syntaxlens.scoring.same_text import SameText, sentence_at
from syntaxlens.trees import Sentence, Treebank


def _with_flags(gold: Sentence, predicted: Sentence) -> Sentence | None:
    """The predicted sentence with gold's idea of what is a word, if they are the same sentence.

    It may lack any of gold's punctuation. A space in a word has to be written some other way.
    """

    def same(one: str, other: str) -> bool:
        return one == other or "_".join(unescape(one).split()) == "_".join(unescape(other).split())

    flags: list[bool] = []
    for token, is_word in zip(gold.tokens, gold.is_word, strict=True):
        if len(flags) < len(predicted.tokens) and same(token, predicted.tokens[len(flags)]):
            flags.append(is_word)
        elif is_word:
            flags = []
            break
    if len(flags) == len(predicted.tokens):
        return replace(predicted, is_word=tuple(flags))
    for flagged in (predicted, replace(predicted, is_word=(True,) * len(predicted.tokens))):
        if len(flagged.words) == len(gold.words) and all(map(same, flagged.words, gold.words)):
            return flagged
    return None


def paired(gold: Treebank, predicted: Treebank, limit: int | None) -> Iterator[Sentence]:
    """The prediction for each gold sentence that is scored. The others may be there or not.

    A failed parse has no tokens.
    """
    waiting = list(reversed(predicted.sentences))
    scored = [sentence for sentence in gold.sentences if sentence.scorable]
    # Where there is a tree for every sentence, an empty one belongs to the sentence at its place.
    in_step = len(waiting) == len(gold) and all(map(_may_be, gold.sentences, predicted.sentences))
    found = 0
    for sentence in gold.sentences:
        if found == limit:
            return
        if in_step and not waiting[-1].tokens:
            match: Sentence | None = waiting.pop()
        else:
            match = _take(sentence, waiting, due=len(scored) - found)
        if not sentence.scorable:
            continue
        if match is None:
            other = waiting[-1] if waiting else None
            raise _mismatch(scored[found : found + 2], other, found, predicted.name)
        found += 1
        yield match
    if limit is None and (extra := [item for item in waiting if item.words]):
        problem = f"{len(extra)} more tree(s) than gold has, from here on"
        where = extra[-1].file or predicted.name, extra[-1].line
        raise SyntaxlensError(f"{problem}; give the same sentences", *where)


def in_gold_order(gold: Sequence[Sentence], predicted: Treebank) -> Treebank | None:
    """The trees sorted as these sentences are, and then any others. None if a sentence has none.

    Sentences are known by their words. Those with the same words go by their ids, or else in turn.
    """
    free: dict[str, list[int]] = defaultdict(list)
    trees = predicted.sentences
    for at, tree in enumerate(trees):
        free[_letters(tree)].append(at)
    taken: dict[int, int] = {}
    for by_id in (True, False):
        for index, sentence in enumerate(gold):
            alike = [] if index in taken else free[_letters(sentence)]
            candidates = (at for at in alike if not by_id or trees[at].id == sentence.id)
            own = next((at for at in candidates if _with_flags(sentence, trees[at])), None)
            if own is not None:
                alike.remove(own)
                taken[index] = own
    if any(sentence.scorable and index not in taken for index, sentence in enumerate(gold)):
        return None
    order = [taken[index] for index in sorted(taken)]
    order += sorted(at for left in free.values() for at in left)
    return replace(predicted, sentences=tuple(trees[at] for at in order))


def _letters(sentence: Sentence) -> str:
    """What a sentence keeps whether or not it has its punctuation and its escapes."""
    return "".join(filter(str.isalnum, "".join(map(unescape, sentence.tokens))))


def _may_be(gold: Sentence, predicted: Sentence) -> bool:
    return not predicted.tokens or _with_flags(gold, predicted) is not None


def _take(gold: Sentence, waiting: list[Sentence], due: int) -> Sentence | None:
    """Take gold's tree from the end of `waiting`. due: how many scored sentences still need one."""
    empty = None
    for at in reversed(range(len(waiting))):
        tree = waiting[at]
        if not tree.tokens:
            empty = at if empty is None else empty
        elif (match := _with_flags(gold, tree)) and (empty is None or at + 1 >= due):
            del waiting[at:]
            return match
        elif tree.words or not gold.scorable:  # gold may leave out what is only punctuation
            break
    if empty is None or not gold.scorable:
        return None
    failed = waiting[empty]
    del waiting[empty:]
    return failed


def _mismatch(
    due: Sequence[Sentence], other: Sentence | None, found: int, name: str
) -> SyntaxlensError:
    """due: the gold sentence that has no tree, and the next."""
    gold, *later = due
    place = f"sentence {found + 1} (gold's {gold.id})"
    if other is None:
        advice = f"add the rest, or use --limit {found}" if found else "add them"
        return SyntaxlensError(f"the trees end before {place}; {advice}", name)
    if later and _with_flags(later[0], other):
        problem = f"there is no tree for {place} before this one"
        advice = "add it, or write (()) for a failed parse, which scores zero"
        return SyntaxlensError(f"{problem}; {advice}", other.file or name, other.line)
    pairs = zip_longest(gold.words, other.words, fillvalue="")
    wanted, given = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    problem = f"the words of {place} differ: gold has {wanted!r} where this has {given!r}"
    advice = "parse gold's own tokens, in its order"
    return SyntaxlensError(f"{problem}; {advice}", other.file or name, other.line)


def other_text(text: SameText, name: str) -> SyntaxlensError:
    """For trees that may be over other tokens than gold's, but are not even of its characters."""
    at = text.difference or 0
    gold, other = (side.sentences[sentence_at(side, at)] for side in (text.gold, text.predicted))
    wanted, given = (side.characters[at : at + 20] for side in (text.gold, text.predicted))
    if not given:
        return SyntaxlensError(
            f"the text ends at gold's {gold.id}; add the rest, or use --limit", name
        )
    problem = f"the text differs at gold's {gold.id}: gold has {wanted!r} where this has {given!r}"
    advice = "parse gold's own text, in which only spaces may change"
    return SyntaxlensError(f"{problem}; {advice}", other.file or name, other.line)
