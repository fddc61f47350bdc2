"""`attention`, and its result: one sentence's matrices, out of a model or in from anywhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from syntaxlens.corpora.text.inputs import sentences_of
from syntaxlens.draw.attention import PICTURES, attention_svg
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.models.saved import Saved, SavedMatrices
from syntaxlens.models.source import Framing
from syntaxlens.reading.capture import capture, pooled
from syntaxlens.reading.method_readout import Choice
from syntaxlens.reading.model import ModelLike, Supplied, source_of
from syntaxlens.reading.settings import HeadNames, checked, read_heads
from syntaxlens.store.files import write_atomic
from syntaxlens.store.matrices import write_matrices
from syntaxlens.trees import VIEWS, Head, Sentence


class Attention(Supplied):
    """One sentence's attention. `scan` and `parse` take one, or a list, in place of a model.

    weights: an array [layers, heads, pieces, pieces], where row i is the attention that piece i
        pays. A hybrid model's layers without attention hold zeros.
    tokens: the sentence's words and punctuation.
    pieces: the names of the matrices' rows, if those are not the tokens.
    owners: for each piece the index of its token, or -1 for context such as [CLS].
    is_word: for each token, False if it is punctuation. By default its characters decide.
    view: what the matrices are: `heads`, `layers` or `rollout`. The last two have one head.

    >>> import numpy as np, syntaxlens as sl
    >>> blocks = np.kron(np.eye(2), np.full((2, 2), 0.5))
    >>> attention = sl.Attention(blocks[None, None], ["old", "dogs", "sleep", "well"])
    >>> print(sl.parse(attention, method="split", heads="0.0").to_brackets())
    (X (X (X old) (X dogs)) (X (X sleep) (X well)))
    """

    def __init__(
        self,
        weights: ArrayLike,
        tokens: Sequence[str],
        *,
        pieces: Sequence[str] | None = None,
        owners: Sequence[int] | None = None,
        is_word: Sequence[bool] | None = None,
        view: str = "heads",
    ) -> None:
        self._saved = SavedMatrices.of(weights, tokens, pieces, owners, is_word, view)

    @classmethod
    def _of(cls, saved: SavedMatrices) -> "Attention":
        attention = cls.__new__(cls)
        attention._saved = saved
        return attention

    @property
    def weights(self) -> NDArray[np.float32]:
        return self._saved.weights

    @property
    def tokens(self) -> tuple[str, ...]:
        return self._saved.sentence.tokens

    @property
    def is_word(self) -> tuple[bool, ...]:
        return self._saved.sentence.is_word

    @property
    def pieces(self) -> tuple[str, ...]:
        return self._saved.pieces

    @property
    def owners(self) -> tuple[int, ...]:
        return self._saved.owners

    @property
    def view(self) -> str:
        return self._saved.view

    def to_words(self, *, punctuation: bool = False) -> "Attention":
        """The word matrices: a word's columns summed, its rows averaged, context left out."""
        kept = [at for at in sorted(set(self.owners) - {-1}) if self.is_word[at] or punctuation]
        if not kept:
            raise SyntaxlensError("the sentence has no words; give some")
        tokens, flags = [self.tokens[at] for at in kept], [self.is_word[at] for at in kept]
        return Attention(pooled(self._saved, kept), tokens, is_word=flags, view=self.view)

    def to_svg(self, layer: int | None = None, head: int | None = None) -> str:
        """A heat map: by default of the last layer, and of the mean over its heads."""
        return attention_svg(self._matrix(layer, head), self.pieces, tokens=self.owners)

    def save_picture(
        self, path: str | Path, layer: int | None = None, head: int | None = None
    ) -> None:
        """Write the heat map of `to_svg` to a file that ends in .pdf, .png or .svg."""
        suffix = Path(path).suffix.lower()
        if suffix not in PICTURES:
            raise SyntaxlensError("name a file that ends in .pdf, .png or .svg", path)
        if suffix == ".svg":
            write_atomic(Path(path), self.to_svg(layer, head))
            return
        from syntaxlens.draw.attention_figure import attention_picture  # matplotlib loads slowly

        picture = attention_picture(self._matrix(layer, head), self.pieces, self.owners, suffix[1:])
        write_atomic(Path(path), picture)

    def _matrix(self, layer: int | None, head: int | None) -> NDArray[np.float32]:
        source = Saved([self._saved])
        layer = source.attention_layers[-1] if layer is None else layer
        if min(layer, head or 0) < 0:
            raise SyntaxlensError("layers and heads count from 0; give no negative number")
        heads = () if head is None else (Head(layer, head),)
        Choice.of(source, self.view, heads, (layer,))
        matrix = self.weights[layer].mean(0) if head is None else self.weights[layer, head]
        return np.asarray(matrix)

    def save(self, path: str | Path, *others: "Attention") -> None:
        """Write these matrices, and those of any other sentences, to an .npz file."""
        write_matrices(Path(path), (self, *others))

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return f"<Attention {self.view} {list(self.weights.shape)}: {' '.join(self.tokens)!r}>"


def attention_of_all(
    model: ModelLike, sentences: list[Sentence], view: str, heads: HeadNames | None, seen: Framing
) -> list[Attention]:
    check_choice("view", view, VIEWS)
    framing = Framing(**checked(vars(seen)))
    saved = capture(source_of(model), sentences, framing, view, read_heads(heads))
    return list(map(Attention._of, saved))


def attention(
    model: ModelLike,
    sentence: Any,
    *,
    view: str = "heads",
    heads: HeadNames | None = None,
    punctuation: str = "context",
    special_tokens: bool = True,
    prefix: str = "",
    source_language: str | None = None,
) -> Attention:
    """Return one sentence's `Attention`, between all the word pieces that the model sees.

    sentence: raw text, a list of tokens, or one of a treebank's sentences.
    heads: the heads that count in the view `rollout`, as in "7.9,9.3".

    The other arguments are those of `scan`.

    >>> import syntaxlens as sl
    >>> attention = sl.attention("google/bert_uncased_L-2_H-128_A-2", "Otters frolic.")
    >>> attention.pieces
    ('[CLS]', 'otter', '##s', 'fr', '##olic', '.', '[SEP]')
    >>> attention.to_words().weights.shape
    (2, 2, 2, 2)
    >>> attention.save_picture("map.pdf", layer=1, head=0)
    """
    if isinstance(sentence, list) and len(sentence) == 1 and " " in str(sentence[0]):
        raise SyntaxlensError("a list holds one sentence's tokens; give a sentence as a string")
    found = list(sentences_of(sentence if isinstance(sentence, str) else [sentence], False))
    if len(found) != 1:
        raise SyntaxlensError(f"this text has {len(found)} sentences; give one, or its tokens")
    framing = Framing(punctuation, special_tokens, prefix, source_language)
    return attention_of_all(model, found, view, heads, framing)[0]
