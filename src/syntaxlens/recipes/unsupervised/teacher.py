"""The heads that are chosen without gold trees, and the charts that they give for the text.

A head mostly looks back, at earlier words, or ahead. Those that look towards the head of a phrase
show where phrases lie: back in English, and ahead in Japanese. Those that look ahead link a word
to a later governor, as `the` to its noun.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from syntaxlens.errors import warn
from syntaxlens.methods.decoders.attach import TELLING_LENGTH, is_degenerate
from syntaxlens.methods.span_sums import centre
from syntaxlens.recipes.fitting import Charts
from syntaxlens.recipes.scorers import best_tree
from syntaxlens.recipes.unsupervised.agreement import (
    Table,
    Team,
    in_all,
    shared_edges,
    shared_spans,
)
from syntaxlens.recipes.unsupervised.attention import KeptAttention, strengths
from syntaxlens.recipes.unsupervised.doubts import SOUND_AGREEMENT, doubt_agreement
from syntaxlens.trees import Form, Kind, Pairs, Sentence

# All were chosen on the development trees that docs/unsupervised.md names.
SPAN_HEADS, EDGE_HEADS = 5, 6
# A head links words to later governors only if this share of its attention goes ahead.
FAR_AHEAD = 2 / 3
# What `end to end` counts for beside `sharp cohesion`.
OF_ENDS = 0.4
# What these count for in an edge, beside the attention of the heads that look ahead.
OF_LOOKING_BACK, OF_COMMONNESS = 0.3, 0.2
# A word with this share of the text begins to count as common.
COMMON = 1 / 500
# What the text's word order counts for beside the heads' agreement, in choosing a side.
OF_WORD_ORDER = 0.2
# With a smaller lead, the choice between the two sides is a toss-up.
CLEAR_LEAD = 0.05
# With fewer words past their sentence's fourth, the best of many heads agree by chance.
FEWEST_TELLING_WORDS = 100
# Heads that send more of their attention to adjacent words agree on position, however well.
MOST_TO_NEIGHBOURS = 0.75


def _shares_ahead(kept: KeptAttention) -> Table:
    """[heads]: how much of a word's attention to other words goes to later ones, on average."""
    total = np.zeros(kept.heads)
    for sentence in range(len(kept.word_counts)):
        attention = kept.attention(sentence)
        ahead, back = np.triu(attention, 1).sum(2), np.tril(attention, -1).sum(2)
        total += (ahead / (ahead + back + 1e-9)).sum(1)
    return total / kept.words


def _share_to_neighbours(kept: KeptAttention, team: Team) -> float:
    """How much of a word's attention to other words goes to adjacent ones, in longer sentences."""
    shares = []
    for sentence, words in enumerate(kept.word_counts):
        if words >= TELLING_LENGTH:
            attention = kept.attention(sentence)[list(team.heads)]
            distances = np.abs(np.arange(words) - np.arange(words)[:, None])
            near, others = ((attention * own).sum(2) for own in (distances == 1, distances > 0))
            shares.append((near / (others + 1e-9)).mean())
    return float(np.mean(shares or [0]))


def _counts(sentences: Sequence[Sentence]) -> list[Table]:
    """For each word of each sentence, how often the text has it."""
    texts = [[word.lower() for word in item.words] for item in sentences]
    counts = Counter(word for text in texts for word in text)
    return [np.array([counts[word] for word in text], float) for text in texts]


def _edge_team(kept: KeptAttention, shares: Table) -> Team:
    """Of the heads that look far ahead, or where there are no two, of all that look ahead."""
    heads = np.flatnonzero(shares > FAR_AHEAD)
    if len(heads) < 2:
        heads = np.flatnonzero(shares > 0)
    if not len(heads):
        return Team()
    return Team.of(heads, in_all(map(shared_edges, kept.edge_trees(heads.tolist()))), EDGE_HEADS)


def _lead(back: Team, ahead: Team, counts: Sequence[Table]) -> float:
    """How much more speaks for the phrases of the first team than of the second, as a logarithm."""
    if not (back.heads and ahead.heads):
        return np.inf if back.heads else -np.inf
    for_back, for_ahead = (np.log(max(team.agreement, 1e-3)) for team in (back, ahead))
    # Where phrases open with their function words, sentences too open with a common word.
    opening = np.mean([np.log(own[0] / own[-1]) for own in counts])
    return float(for_back - for_ahead + OF_WORD_ORDER * opening)


@dataclass(frozen=True)
class Teacher:
    """phrases: the heads whose spans agree best, of the side that has the `lead`.

    back: those of the side that looks back, which in English are the same.
    ahead: the heads that look far ahead and whose edges agree best. A causal model has none.
    counts: how often the text has each word of each sentence.
    """

    kind: Kind
    kept: KeptAttention
    phrases: Team
    back: Team
    ahead: Team
    lead: float
    counts: Sequence[Table]

    @classmethod
    def of(cls, kind: Kind, kept: KeptAttention, sentences: Sequence[Sentence]) -> "Teacher":
        shares, counts = _shares_ahead(kept), _counts(sentences)
        spans = in_all(map(shared_spans, kept.span_trees()))
        sides = np.flatnonzero(shares < 0.5), np.flatnonzero(shares >= 0.5)
        back, forth = (Team.of(side, spans[np.ix_(side, side)], SPAN_HEADS) for side in sides)
        lead = _lead(back, forth, counts)
        phrases = back if lead >= 0 else forth

        ahead = _edge_team(kept, shares)
        if kind == "constituency" and ahead.agreement < SOUND_AGREEMENT:
            ahead = Team()
        return cls(kind, kept, phrases, back, ahead, abs(lead), counts)

    @property
    def team(self) -> Team:
        """The one that counts most in this kind of tree."""
        return self.ahead if self.kind == "dependency" and self.ahead.heads else self.phrases

    @cached_property
    def agreement(self) -> float:
        """Edges alone can mislead: untrained heads all link to the words with the most pieces."""
        if sum(max(0, words - 4) for words in self.kept.word_counts) < FEWEST_TELLING_WORDS:
            return 0.0
        if _share_to_neighbours(self.kept, self.phrases) > MOST_TO_NEIGHBOURS:
            return 0.0
        return min(self.team.agreement, self.phrases.agreement)

    @property
    def heads(self) -> tuple[int, ...]:
        """All that its charts read."""
        other = self.back if self.kind == "dependency" else self.ahead
        return tuple(sorted({*self.team.heads, *other.heads}))

    def chart(self, sentence: int) -> Charts:
        """[first word, last word], or [dependent, governor]."""
        return self._spans(sentence) if self.kind == "constituency" else self._edges(sentence)

    def tree(self, sentence: int) -> Pairs:
        return best_tree(self.kind, self.chart(sentence))

    def _links(self, sentence: int, team: Team) -> Charts:
        """[words, words]: the team's mean of the square root of the attention."""
        attention = self.kept.attention(sentence)[list(team.heads)]
        links: Charts = strengths(attention).sum(0) / max(1, len(team.heads))
        return links

    def _spans(self, sentence: int) -> Charts:
        cohesion = self.kept.cohesion(sentence)[list(self.phrases.heads)].mean(0)
        links = torch.from_numpy(self._links(sentence, self.ahead))
        ends = centre((links + links.T) / 2, torch.ones_like(links))
        chart: Charts = cohesion + OF_ENDS * ends.numpy()
        return chart

    def _edges(self, sentence: int) -> Charts:
        """Common words seldom govern. With no heads that look ahead, the governor looks back."""
        ahead = self._links(sentence, self.team)
        if self.team is self.back:
            ahead = ahead.T
        back = OF_LOOKING_BACK * self._links(sentence, self.back)
        commonness = OF_COMMONNESS * np.log1p(self.counts[sentence] / self.kept.words / COMMON)
        return np.ascontiguousarray(ahead + back - commonness, np.float32)

    def doubt(self) -> None:
        """Warn where the trees may be poor; without gold trees, nothing else would."""
        doubt_agreement(self.agreement)
        form: Form = "spans" if self.kind == "constituency" else "undirected"
        longer = [at for at, words in enumerate(self.kept.word_counts) if words >= TELLING_LENGTH]
        degenerate = sum(is_degenerate(self.tree(at), form) for at in longer)
        if degenerate > len(longer) / 2:
            warn(
                f"{degenerate} of the chosen heads' {len(longer)} longer trees are a star or a "
                "chain, which shows position and not syntax; use the strategy probe, or another "
                "model"
            )
        sound = self.agreement >= SOUND_AGREEMENT
        if self.kind == "constituency" and sound and self.lead < CLEAR_LEAD:
            warn(
                "the text hardly tells whether its phrases branch to the left or to the right, so "
                "these trees may lean the wrong way; give more text, and look at some trees"
            )
