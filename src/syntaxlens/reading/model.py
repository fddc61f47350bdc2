"""`load_model`, and the forms in which the other functions take a model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from syntaxlens.errors import SyntaxlensError

if TYPE_CHECKING:
    from syntaxlens.jobs.attention.api import Attention
    from syntaxlens.models.source import Source


class Model:
    """A loaded model, as `load_model` gives it.

    >>> import syntaxlens as sl
    >>> sl.load_model("google/bert_uncased_L-2_H-128_A-2", device="cpu")
    <Model google/bert_uncased_L-2_H-128_A-2: 2 layers × 2 heads on cpu>
    """

    def __init__(self, source: "Source") -> None:
        self._source = source

    @property
    def name(self) -> str:
        return self._source.name

    @property
    def layers(self) -> int:
        return self._source.layers

    @property
    def heads(self) -> int:
        """The number of heads in a layer."""
        return self._source.heads

    def __repr__(self) -> str:
        shape = f"{self.layers} layers × {self.heads} heads"
        return f"<Model {self.name}: {shape} on {self._source.device}>"


ModelLike: TypeAlias = "Model | str | os.PathLike[str] | Attention | Sequence[Attention]"


def load_model(
    model: Any,
    tokenizer: Any = None,
    *,
    device: str | None = None,
    precision: str = "fp32",
    random_weights: bool = False,
) -> Model:
    """Load a text model whose attention is to be read.

    model: a hub name, `name@revision`, a folder, a transformers model with its `tokenizer`, or an
        .npz file of matrices. A model object is left as it is.
    device: by default a GPU if there is one, and for an object where it already is.
    precision: `fp32`, or for exploring `bf16` or `int8`.
    random_weights: the same architecture untrained, with a fixed seed, as a control.

    >>> import syntaxlens as sl
    >>> model = sl.load_model("google/bert_uncased_L-2_H-128_A-2")
    >>> model.layers, model.heads
    (2, 2)
    """
    if isinstance(model, os.PathLike):
        model = os.fspath(model)
    if isinstance(model, str) and model.lower().endswith(".npz"):
        from syntaxlens.jobs.attention.api import read_attention_file
        from syntaxlens.models.saved import Saved

        if precision != "fp32" or random_weights:
            raise SyntaxlensError("matrices have no precision or weights to change", model)
        return Model(Saved([item._saved for item in read_attention_file(Path(model))], str(model)))

    from syntaxlens.models.loading import load_network

    options: dict[str, Any] = {"precision": precision, "random_weights": random_weights}
    return Model(load_network(model, tokenizer, device=device, **options))


def source_of(model: ModelLike) -> "Source":
    from syntaxlens.jobs.attention.api import Attention
    from syntaxlens.models.saved import Saved

    if isinstance(model, Model):
        return model._source
    items = [model] if isinstance(model, Attention) else model
    if isinstance(items, list | tuple) and all(isinstance(item, Attention) for item in items):
        return Saved([item._saved for item in items])
    return load_model(model)._source
