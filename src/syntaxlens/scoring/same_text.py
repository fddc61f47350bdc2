"""Trees against gold's of the same text, which they may cut into other tokens or sentences."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, zip_longest

from syntaxlens.scoring.alignment import Text, Token, align
from syntaxlens.scoring.counts import Counts
from syntaxlens.scoring.dependency import relation_name
from syntaxlens.scoring.labelled import bracket_tally, counts_of
from syntaxlens.trees import ROOT, Bracket, Sentence


@dataclass(frozen=True)
class SameText:
    """whole: whether gold is all of the text. If not, predictions after its end are ignored."""

    gold: Text
    predicted: Text
    whole: bool

    @classmethod
    def of(cls, gold: Sequence[Sentence], predicted: Sequence[Sentence], whole: bool) -> "SameText":
        wanted, given = ([token for s in side for token in s.tokens] for side in (gold, predicted))
        ours, theirs = Text.of(gold), Text.of(predicted)
        has_edges = gold[0].brackets is None
        if has_edges and wanted == (given if whole else given[: len(wanted)]):
            # Many parsers leave out the lines of multiword tokens, which only gold then has.
            pairs = zip(ours.tokens, theirs.tokens, strict=False)
            tokens = [token._replace(sentence=own.sentence) for token, own in pairs]
            theirs = replace(theirs, characters=ours.characters, tokens=tokens)
        return cls(ours, theirs, whole)

    @cached_property
    def difference(self) -> int | None:
        """The first character at which the two are not the same text after all."""
        wanted, given = self.gold.characters, self.predicted.characters
        if wanted == (given if self.whole else given[: len(wanted)]):
            return None
        return next(at for at, (a, b) in enumerate(zip_longest(wanted, given)) if a != b)

    @cached_property
    def _tokens(self) -> Sequence[Token]:
        """The predicted tokens that count."""
        return [token for token in self.predicted.tokens if token.start < len(self.gold.characters)]

    @cached_property
    def _partners(self) -> dict[int, int]:
        return align(self.gold.tokens, self._tokens)

    @property
    def token_f1(self) -> float:
        """In percent; CoNLL 2018 calls it the F1 of words."""
        return 200 * len(self._partners) / (len(self.gold.tokens) + len(self._tokens))

    @cached_property
    def _edges(self) -> dict[int, tuple[int, str]]:
        """By gold token, its predicted governor and relation, where both ends are gold's tokens."""
        edges = {}
        for at, partner in self._partners.items():
            sentence = self._tokens[at].sentence
            tree, first = self.predicted.sentences[sentence], self.predicted.firsts[sentence]
            governor = (tree.governors or ())[at - first]
            found = ROOT if governor == ROOT else self._partners.get(first + governor)
            if found is not None:
                edges[partner] = found, tree.relations[at - first] if tree.relations else ""
        return edges

    def official_counts(self) -> Counts:
        """`conll18`, for each gold sentence. A predicted token counts where it starts."""
        given = Counter(sentence_at(self.gold, token.start) for token in self._tokens)
        tallies = []
        for index, (gold, first) in enumerate(
            zip(self.gold.sentences, self.gold.firsts, strict=True)
        ):
            attached = labelled = 0
            for at, governor in enumerate(gold.governors or ()):
                found, relation = self._edges.get(first + at, (None, ""))
                if found == (ROOT if governor == ROOT else first + governor):
                    attached += 1
                    wanted = relation_name(gold.relations[at], subtypes=False)
                    labelled += relation_name(relation, subtypes=False) == wanted
            both = len(gold.tokens) + given[index]
            tallies.append(
                {"conll18.uas": (2 * attached, both), "conll18.las": (2 * labelled, both)}
            )
        return counts_of(tallies)

    def trees_on_gold_tokens(self) -> Iterator[Sentence]:
        """For each scorable gold sentence, the predicted edges between two of its tokens."""
        directed = all(tree.directed for tree in self.predicted.sentences)
        for gold, first in zip(self.gold.sentences, self.gold.firsts, strict=True):
            if gold.scorable:
                own = range(first, first + len(gold.tokens))
                edges = [self._edges.get(at, (ROOT, "")) for at in own]
                governors = tuple(up - first if up in own else ROOT for up, _ in edges)
                relations = tuple(relation for _, relation in edges)
                yield replace(gold, governors=governors, relations=relations, directed=directed)

    def bracket_counts(self) -> Counts:
        """For each scorable gold sentence. A bracket is known by the gold words' characters in it.

        A predicted one counts in the first scorable sentence of which it holds a part.
        """
        is_word = (word for sentence in self.gold.sentences for word in sentence.is_word)
        tokens = zip(self.gold.tokens, is_word, strict=True)
        in_word = [word for token, word in tokens for _ in range(token.start, token.end)]
        before = list(accumulate(in_word, initial=0))
        ends = list(accumulate(len("".join("".join(s.words).split())) for s in self.gold.sentences))
        scored = [at for at, sentence in enumerate(self.gold.sentences) if sentence.scorable]
        starts, scored_ends = (
            [ends[at - 1] if at else 0 for at in scored],
            [ends[at] for at in scored],
        )

        def by_sentence(text: Text) -> list[list[Bracket]]:
            found: list[list[Bracket]] = [[] for _ in scored]
            for start, end, label in _character_brackets(text):
                if end >= len(before):  # it goes on after gold's end, so it is not gold's
                    bracket = Bracket(before[min(start, len(in_word))], before[-1] + 1, label)
                else:
                    bracket = Bracket(before[start], before[end], label)
                at = bisect_right(scored_ends, bracket.start)
                if at < len(scored) and bracket.end > max(bracket.start, starts[at]):
                    found[at].append(bracket)
            return found

        return counts_of(
            list(map(bracket_tally, by_sentence(self.gold), by_sentence(self.predicted)))
        )


def _character_brackets(text: Text) -> Iterator[Bracket]:
    for sentence, first in zip(text.sentences, text.firsts, strict=True):
        for start, end, label in sentence.brackets or ():
            yield Bracket(text.tokens[first + start].start, text.tokens[first + end - 1].end, label)


def sentence_at(text: Text, character: int) -> int:
    """The index of the sentence that holds this character, or of the last one."""
    at = bisect_left(text.tokens, character + 1, key=lambda token: token.end)
    return text.tokens[min(at, len(text.tokens) - 1)].sentence
