"""`attention`."""

from collections.abc import Sequence
from typing import Any

from syntaxlens.corpora.text.inputs import sentences_of
from syntaxlens.errors import SyntaxlensError, check_choice
from syntaxlens.jobs.attention.result import Attention
from syntaxlens.models.source import Framing
from syntaxlens.reading.capture import capture
from syntaxlens.reading.model import ModelLike, source_of
from syntaxlens.reading.settings import PUNCTUATION, HeadNames, checked, read_heads
from syntaxlens.trees import VIEWS, Sentence


def attention_of_all(
    model: ModelLike,
    sentences: Sequence[Sentence],
    view: str,
    heads: HeadNames | None,
    framing: Framing,
) -> list[Attention]:
    check_choice("view", view, VIEWS)
    check_choice("punctuation", framing.punctuation, PUNCTUATION)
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
) -> Attention:
    """A view's matrices for one sentence, between all the pieces that the model sees.

    sentence: raw text, a list of tokens, or one of a treebank's sentences.
    heads: those that count in the view `rollout`. The other options are those of `scan`.

    >>> import syntaxlens as sl
    >>> attention = sl.attention("google/bert_uncased_L-2_H-128_A-2", "Otters frolic.")
    >>> attention.pieces
    ('[CLS]', 'otter', '##s', 'fr', '##olic', '.', '[SEP]')
    >>> attention.to_words().weights.shape
    (2, 2, 2, 2)
    """
    if isinstance(sentence, list) and len(sentence) == 1 and " " in str(sentence[0]):
        raise SyntaxlensError("a list holds one sentence's tokens; give a sentence as a string")
    found = list(sentences_of(sentence if isinstance(sentence, str) else [sentence], False))
    if len(found) != 1:
        raise SyntaxlensError(f"this text has {len(found)} sentences; give one, or its tokens")
    seen = {"punctuation": punctuation, "special_tokens": special_tokens, "prefix": prefix}
    framing = Framing(**checked(seen))
    return attention_of_all(model, found, view, heads, framing)[0]
