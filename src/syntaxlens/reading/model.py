"""`load_model`, and the forms in which the other functions take a model."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from syntaxlens.errors import SyntaxlensError
from syntaxlens.models.source import Source
from syntaxlens.store.matrices import read_matrices

if TYPE_CHECKING:
    from syntaxlens.models.saved import SavedMatrices


class Model:
    """A loaded model, as `load_model` gives it.

    name: what results call it.
    layers: the number of its layers. In a hybrid model, that includes those without attention.
    heads: the number of heads in a layer.

    >>> import syntaxlens as sl
    >>> sl.load_model("google/bert_uncased_L-2_H-128_A-2", device="cpu")
    <Model google/bert_uncased_L-2_H-128_A-2: 2 layers × 2 heads on cpu>
    """

    name: str
    layers: int
    heads: int

    def __init__(self, source: Source, now: Callable[[], Source] | None = None) -> None:
        self._source, self._now = source, now
        self.name, self.layers, self.heads = source.name, source.layers, source.heads

    def __repr__(self) -> str:
        shape = f"{self.layers} layers × {self.heads} heads"
        return f"<Model {self.name}: {shape} on {self._source.device}>"


class Supplied:
    """One sentence's matrices, which stand in for a model."""

    _saved: "SavedMatrices"


ModelLike: TypeAlias = Model | str | os.PathLike[str] | Supplied | Sequence[Supplied]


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
        .npz file of matrices. A model object is left as it is, and each job reads it as it is then.
        It may be wrapped by PEFT, `torch.compile` or `DataParallel`.
    device: where the model runs. The default is a GPU if there is one. A model object runs
        where it already is.
    precision: the number format. `bf16` and `int8` can be faster than `fp32`, but move the scores.
    random_weights: the same architecture untrained, with a fixed seed, as a control.

    >>> import syntaxlens as sl
    >>> model = sl.load_model("google/bert_uncased_L-2_H-128_A-2")
    >>> model.layers, model.heads
    (2, 2)
    """
    from syntaxlens.models.borrowed import Borrowed
    from syntaxlens.models.loading import load_network

    if not isinstance(model, str | os.PathLike):
        borrowed = Borrowed(model, tokenizer, device, precision, random_weights)
        return Model(borrowed.now(), borrowed.now)
    name = os.fspath(model)
    if name.lower().endswith(".npz"):
        if precision != "fp32" or random_weights:
            raise SyntaxlensError("matrices have no precision or weights to change", name)
        return Model(_read_saved(name))
    network = load_network(
        name, tokenizer, device=device, precision=precision, random_weights=random_weights
    )
    return Model(network.prepare())


def _read_saved(file: str) -> Source:
    from syntaxlens.models.saved import Saved, SavedMatrices

    items = []
    for index, arrays in enumerate(read_matrices(Path(file))):
        try:
            items.append(SavedMatrices.of(**arrays))
        except SyntaxlensError as error:
            raise SyntaxlensError(f"sentence {index}: {error.message}", file) from error
    saved = Saved(items, file)
    saved.paths = (Path(file).absolute(),)
    return saved


def source_of(model: ModelLike) -> Source:
    """What one job reads."""
    from syntaxlens.models.saved import Saved

    items = [model] if isinstance(model, Supplied) else model
    if isinstance(items, list | tuple) and all(isinstance(item, Supplied) for item in items):
        return Saved([item._saved for item in items])
    loaded = model if isinstance(model, Model) else load_model(model)
    return loaded._now() if loaded._now else loaded._source


def name_of(model: object) -> str:
    if not isinstance(model, str | os.PathLike):
        raise SyntaxlensError(f"this takes a model's name or folder, not a {type(model).__name__}")
    return str(os.fspath(model))
