"""Adding up the gold items that trees have found, for many sentences and trees at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syntaxlens.trees import Pairs


class Ledger:
    """entries: (sentence, column, item), each saying that finding the item counts once there."""

    def __init__(
        self, entries: Sequence[tuple[int, int, int]], sentences: int, columns: int
    ) -> None:
        table = np.array(sorted(entries), np.int64).reshape(-1, 3)
        self._shape, self._items = (sentences, columns), table[:, 2]
        self._cells, self._starts = np.unique(table[:, :2] @ (columns, 1), return_index=True)
        self.totals = self.hits(np.ones((1, self._items.max(initial=0) + 1), np.int16))[:, 0]

    def hits(self, found: NDArray[Any]) -> NDArray[Any]:
        """found: [systems, items], 1 or a chance. Gives [sentences, systems, columns]."""
        hits = np.zeros((self._shape[0] * self._shape[1], len(found)), found.dtype)
        hits[self._cells] = np.add.reduceat(found.T[self._items], self._starts, dtype=found.dtype)
        return hits.reshape(*self._shape, -1).swapaxes(1, 2)


def marks(items: NDArray[Any], count: int) -> NDArray[np.int16]:
    """items: [systems, any], of which -1 is none. Gives [systems, count], 1 at each item."""
    found = np.zeros((len(items), count + 1), np.int16)
    np.put_along_axis(found, items, 1, axis=1)
    return found[:, :count]


def joined(trees: Sequence[Pairs]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """All sentences' pairs in a row: each pair's sentence, and its two members [systems, pairs]."""
    sentences = np.repeat(np.arange(len(trees)), [tree.shape[1] for tree in trees])
    pairs = np.concatenate(trees, axis=1)
    return sentences, pairs[..., 0].astype(np.int32), pairs[..., 1].astype(np.int32)
