"""A linear probe's features of every pair of words. `features` names them.

Rows that need a gradient are taken by `index_select`: for `[]`, threads add it up in any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from syntaxlens.methods.cohesion import cohesion_scores
from syntaxlens.methods.matrices import Layout, Matrices
from syntaxlens.models.source import Group
from syntaxlens.recipes.features import PLACES, Probe


@dataclass(frozen=True)
class Candidates:
    """All words of some sentences in one row, and all pairs of words within a sentence.

    sentence, position: [words]. left, right: [pairs], each an index into the words.
    """

    sentence: torch.Tensor
    position: torch.Tensor
    left: torch.Tensor
    right: torch.Tensor

    @classmethod
    def of(cls, lengths: NDArray[np.int64], device: torch.device) -> "Candidates":
        starts = lengths.cumsum() - lengths
        sentence = np.arange(len(lengths)).repeat(lengths)
        position = np.arange(len(sentence)) - starts[sentence]
        pairs = [np.add(np.triu_indices(n, 1), at) for n, at in zip(lengths, starts, strict=True)]
        arrays = sentence, position, *np.concatenate(pairs, axis=1)
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    @cached_property
    def dependents(self) -> torch.Tensor:
        """The dependent of each of a dependency probe's scores."""
        return self._ends(self.right, self.left)

    @cached_property
    def governors(self) -> torch.Tensor:
        """The governor of each score; a root's is the word itself."""
        return self._ends(self.left, self.right)

    def _ends(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        words = torch.arange(len(self.sentence), device=first.device)
        return torch.cat([torch.stack([first, second], 1).flatten(), words])

    def log_probabilities(self, scores: torch.Tensor, probe: Probe) -> torch.Tensor:
        """A span is a phrase or not; a word has one governor or is the root."""
        if not probe.rooted:
            return torch.nn.functional.logsigmoid(scores)
        dependents, empty = self.dependents, scores.new_zeros(len(self.sentence))
        top = empty.scatter_reduce(0, dependents, scores.detach(), "amax", include_self=False)
        shifted = scores - top[dependents]
        totals = empty.index_add(0, dependents, shifted.exp())
        return shifted - totals.log().index_select(0, dependents)

    def cells(self, probe: Probe) -> tuple[torch.Tensor, ...]:
        """Where each score goes: [sentence, first, last] or [sentence, dependent, governor]."""
        row, column = (self.dependents, self.governors) if probe.rooted else (self.left, self.right)
        return self.sentence[row], self.position[row], self.position[column]


@dataclass(frozen=True)
class Evidence:
    """The features from some heads, or those of the sentence alone as if from one head.

    pairs: [pairs, features, heads]. words: [words, features, heads].
    sided: whether a word's features also count for the pairs that it is in, or only for the root.
    """

    pairs: torch.Tensor
    words: torch.Tensor
    sided: bool = True

    def scores(self, weights: torch.Tensor, candidates: Candidates, probe: Probe) -> torch.Tensor:
        """weights: [features, heads]. Scores each pair's outcomes in turn, then any roots."""
        outcomes, of_word = len(probe.outcomes), self.words.shape[1]
        side = of_word * outcomes if self.sided else 0
        sizes = [self.pairs.shape[1] * outcomes, side, side, of_word if probe.rooted else 0]
        pair, left, right, root = weights.split(sizes)

        def weigh(features: torch.Tensor, by: torch.Tensor) -> torch.Tensor:
            # One product with a vector for each outcome: thin matrix products are far slower.
            columns = by.unflatten(0, (features.shape[1], -1)).unbind(1)
            return torch.stack([features.flatten(1) @ column.flatten() for column in columns], 1)

        scores = weigh(self.pairs, pair)
        if self.sided:
            scores = scores + weigh(self.words, left).index_select(0, candidates.left)
            scores = scores + weigh(self.words, right).index_select(0, candidates.right)
        roots = [weigh(self.words, root).flatten()] if probe.rooted else []
        return torch.cat([scores.flatten(), *roots])


@dataclass(frozen=True)
class Surroundings:
    """Where some sentences' words stand among the tokens that the model saw.

    Those are counted from 1, between two places for the special tokens on either side.

    owners: each piece's place. ends: each sentence's last place.
    place: [words], each word's place. sizes: [words], its sentence's number of words.
    """

    candidates: Candidates
    owners: Sequence[Sequence[int]]
    ends: Sequence[int]
    place: torch.Tensor
    sizes: torch.Tensor

    @classmethod
    def of(cls, group: Group, device: torch.device) -> "Surroundings":
        renumbered, ends, places = [], [], []
        for item in group:
            pieces = np.array(item.owners)
            seen = np.unique(pieces[pieces >= 0])
            special = np.where(np.cumsum(pieces >= 0) == 0, 0, len(seen) + 1)
            renumbered.append(np.where(pieces < 0, special, seen.searchsorted(pieces) + 1).tolist())
            ends.append(len(seen) + 1)
            places.append(seen.searchsorted(item.nodes) + 1)
        lengths = np.array([len(item.nodes) for item in group])
        place = torch.from_numpy(np.concatenate(places)).to(device)
        sizes = torch.from_numpy(lengths.repeat(lengths)).to(device)
        return cls(Candidates.of(lengths, device), renumbered, ends, place, sizes)

    @cached_property
    def _tokens(self) -> Layout:
        return Layout.of(self.owners, [range(end + 1) for end in self.ends], self.place.device)

    @cached_property
    def _end(self) -> torch.Tensor:
        """[words]: the index of the special tokens after the word's sentence."""
        return torch.tensor(self.ends, device=self.place.device)[self.candidates.sentence]

    def of_heads(self, heads: Matrices, probe: Probe) -> Evidence:
        """Each feature but cohesion is the square root of some attention."""
        sentence, position = self.candidates.sentence, self.candidates.position
        left, right, place = self.candidates.left, self.candidates.right, self.place
        tokens = Matrices(heads.pieces, self._tokens).words.permute(0, 2, 3, 1).contiguous()

        ends = place[left], place[right]
        at = {name: ends[side] + step for name, (side, step) in PLACES.items()}
        payers = torch.stack([at[payer] for payer, _ in probe.links], 1)
        receivers = torch.stack([at[receiver] for _, receiver in probe.links], 1)
        pairs = tokens[sentence[left, None], payers, receivers].sqrt_()
        if not probe.rooted:
            cohesion = cohesion_scores(heads)[sentence[left], :, position[left], position[right]]
            pairs = torch.cat([pairs, cohesion[:, None]], 1)

        earlier, later = heads.words.tril(-1), heads.words.triu(1)
        totals = earlier.sum(-1), later.sum(-1), (earlier + later).sum(-2)
        words = [
            *(tokens[sentence, place, place + step] for step in (0, -1, 1)),
            *(tokens[sentence, place + step, place] for step in (-1, 1)),
            tokens[sentence, place, 0] + tokens[sentence, place, self._end],
            *(total[sentence, :, position] for total in totals),
        ]
        return Evidence(pairs, torch.stack(words, 1).sqrt_())

    def of_sentence(self) -> Evidence:
        """Only punctuation that the model saw counts, so `drop` hides it from the probe too."""
        left, right = self.candidates.left, self.candidates.right
        position = self.candidates.position
        marks = self.place - position  # grows by one at each punctuation mark
        first, last = position == 0, position == self.sizes - 1
        before = (marks > marks.roll(1)) & ~first
        after = (marks < marks.roll(-1)) & ~last
        opens, closes = (before | first)[left], (after | last)[right]
        within, distance = marks[right] - marks[left], right - left
        pairs = [
            torch.ones_like(left), first[left], last[right], distance == 1, distance == 2,
            distance.log(), (distance + 1) / self.sizes[left], before[left], after[right],
            opens & closes, within > 0, within % 2, (within > 0) & ~opens, (within > 0) & ~closes,
        ]  # fmt: skip
        roots = [torch.ones_like(position), position.log1p()]
        stacked = [torch.stack([row.float() for row in rows], 1) for rows in (pairs, roots)]
        return Evidence(stacked[0][..., None], stacked[1][..., None], sided=False)
