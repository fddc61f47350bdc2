"""Prompts in batches, laid out so that nothing is computed twice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import torch

from syntaxlens.models.language.spelling import Prompt

# Attention alone is padded. Its cells in a batch may be so many times the pieces.
_CELLS_PER_PIECE = 128


@dataclass
class Batch:
    """A row of pieces. With `shares`, prompts that begin alike have that beginning once.

    members: for each prompt, its pieces' indices in the row.
    homes: for each piece of the row, the first prompt that has it, and its place there.
    """

    shares: bool
    prompts: list[Prompt] = field(default_factory=list)
    members: list[list[int]] = field(default_factory=list)
    homes: list[tuple[int, int]] = field(default_factory=list)
    longest: int = 0
    _known: dict[object, int] = field(default_factory=dict)

    def add(self, prompt: Prompt) -> None:
        hidden: dict[int, tuple[int, ...]] = {}
        for query, key in prompt.cuts if self.shares else ():
            hidden[query] = (*hidden.get(query, ()), key)
        members: list[int] = []
        for place, piece in enumerate(prompt.ids):
            index = len(self.homes)
            if self.shares:
                # All that decides a causal model's state at this piece.
                history = prompt.group, members[-1] if members else None, piece, hidden.get(place)
                index = self._known.setdefault(history, index)
            if index == len(self.homes):
                self.homes.append((len(self.prompts), place))
            members.append(index)
        self.prompts.append(prompt)
        self.members.append(members)
        self.longest = max(self.longest, len(members))

    def has_room(self, prompt: Prompt, budget: int) -> bool:
        cells = (len(self.prompts) + 1) * max(self.longest, len(prompt.ids)) ** 2
        return len(self.homes) + len(prompt.ids) <= budget and cells <= budget * _CELLS_PER_PIECE


def batches_of(
    prompts: Iterable[Prompt], budget: int, shares: bool, ragged: bool
) -> Iterator[Batch]:
    """budget: pieces in a row. ragged: a batch's prompts may differ in length."""
    if shares:
        ordered = sorted(prompts, key=lambda prompt: (prompt.group, prompt.ids))
    else:
        ordered = sorted(prompts, key=lambda prompt: len(prompt.ids))
    batch = Batch(shares)
    for prompt in ordered:
        fits = batch.has_room(prompt, budget) and (ragged or len(prompt.ids) == batch.longest)
        if batch.prompts and not fits:
            yield batch
            batch = Batch(shares)
        batch.add(prompt)
    if batch.prompts:
        yield batch


class Layout:
    """A batch as tensors.

    ids, places, groups, uses: for each piece of the row; `uses` counts the prompts that have it.
    members, beyond, homes: as in `SharedPass`. cuts: as in `Editing`, or None.
    read: the pieces of the row whose output is needed.
    rows, answers, slots: for each score its index in `read`, its piece, and its place among all.
    """

    def __init__(self, batch: Batch, device: torch.device) -> None:
        def tensor(values: object) -> torch.Tensor:
            return torch.tensor(values, dtype=torch.long, device=device)

        prompts, longest = batch.prompts, batch.longest
        self.ids = tensor([prompts[owner].ids[place] for owner, place in batch.homes])
        self.groups = tensor([prompts[owner].group for owner, _ in batch.homes])
        owners, self.places = tensor(batch.homes).T
        self.homes = owners * longest + self.places
        self.members = tensor([own + [0] * (longest - len(own)) for own in batch.members])
        lengths = tensor([len(own) for own in batch.members])
        beyond = torch.arange(longest, device=device) >= lengths[:, None]
        self.beyond = beyond[:, None, None]
        self.uses = torch.bincount(self.members[~beyond])

        self.cuts = None
        if cuts := [(at, *cut) for at, prompt in enumerate(prompts) for cut in prompt.cuts]:
            shape = len(prompts), 1, longest, longest
            self.cuts = torch.zeros(shape, dtype=torch.bool, device=device)
            sequences, queries, keys = tensor(cuts).T
            self.cuts[sequences, 0, queries, keys] = True

        scores = [
            (own[place], piece, slot)
            for prompt, own in zip(prompts, batch.members, strict=True)
            for slot, (place, piece) in enumerate(prompt.asked, prompt.slot)
        ]
        asked, self.answers, slots = tensor(scores).T
        self.read, self.rows = asked.unique(return_inverse=True)
        self.slots = slots.cpu().numpy()
