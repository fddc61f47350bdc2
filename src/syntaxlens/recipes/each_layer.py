"""A recipe that holds a read-out for each layer: version 3 of the JSON file. Free of torch.

Each read-out is the recipe that `--layers` gives for that layer alone. What they share is written
once, and any weights lie in one file beside it.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from syntaxlens.errors import SyntaxlensError
from syntaxlens.recipes.fitted_on import FittedOn
from syntaxlens.recipes.weights_file import MARK, mismatch
from syntaxlens.store.files import typed
from syntaxlens.trees import Form, Identity, Kind, Place

if TYPE_CHECKING:
    from syntaxlens.recipes.recipe import SingleRecipe

VERSION = 3

# A layer's number as a key in JSON.
LayerName = Annotated[str, msgspec.Meta(pattern=r"^(0|[1-9][0-9]{0,3})$")]

# The keys of a file that are the same for all layers.
_SHARED = (
    "kind", "strategy", "supervision", "model", "punctuation", "spacing", "source_language",
    "fitted_on",
)  # fmt: skip


@dataclass(frozen=True)
class EachLayerData:
    """layers: each layer's own recipe, in the order of the layers."""

    layers: Mapping[int, "SingleRecipe"]

    def __post_init__(self) -> None:
        if not self.layers:
            raise SyntaxlensError("it has no layer")
        for layer, own in self.layers.items():
            if own.layers_read != (layer,):
                raise SyntaxlensError(f"the read-out of layer {layer} reads another layer")

    @classmethod
    def of(cls, document: Mapping[str, Any], shape: type["SingleRecipe"]) -> "EachLayerData":
        """From the JSON file, so without any weights beside it. shape: that of each read-out."""
        shared = {key: document[key] for key in _SHARED if key in document}
        layers = {}
        for name, own in typed(document["layers"], dict[LayerName, dict[str, Any]]).items():
            layers[int(name)] = typed(_unshared(own) | shared, shape)
        return cls(dict(sorted(layers.items())))

    @property
    def first(self) -> "SingleRecipe":
        return next(iter(self.layers.values()))

    @property
    def kind(self) -> Kind:
        return self.first.kind

    @property
    def strategy(self) -> str:
        return self.first.strategy

    @property
    def supervision(self) -> str:
        return self.first.supervision

    @property
    def signal(self) -> str:
        return self.first.signal

    @property
    def model(self) -> Identity:
        return self.first.model

    @property
    def punctuation(self) -> str:
        return self.first.punctuation

    @property
    def spacing(self) -> str:
        return self.first.spacing

    @property
    def source_language(self) -> str | None:
        return self.first.source_language

    @property
    def fitted_on(self) -> FittedOn:
        return self.first.fitted_on

    @property
    def form(self) -> Form:
        return self.first.form

    @property
    def seen(self) -> set[str]:
        return self.first.seen

    @property
    def layers_read(self) -> tuple[int, ...]:
        return tuple(self.layers)

    @property
    def weightiest(self) -> Place:
        """No layer counts for more than another, so this is the middle one."""
        return Place(self.layers_read[len(self.layers) // 2])

    @property
    def digest(self) -> str:
        """A hash of all that can change a tree."""
        described = json.dumps({layer: own.digest for layer, own in self.layers.items()})
        return hashlib.sha256(described.encode()).hexdigest()[:12]

    def to_dict(self) -> dict[str, object]:
        shared = {key: value for key, value in self.first.to_dict().items() if key in _SHARED}
        layers = {str(layer): _unshared(own.to_dict()) for layer, own in self.layers.items()}
        return {"format": "syntaxlens-recipe", "version": VERSION, **shared, "layers": layers}

    @property
    def beside(self) -> bytes:
        """Each layer's own file of weights is one array of bytes, so its checksum still holds."""
        if not self.first.beside:
            return b""
        files = {str(at): np.frombuffer(own.beside, np.uint8) for at, own in self.layers.items()}
        return safetensors.numpy.save(files, MARK)

    def with_weights(self, weights: bytes, recipe: Path) -> "EachLayerData":
        try:
            files = safetensors.numpy.load(weights)
            own_weights = {layer: files[str(layer)].tobytes() for layer in self.layers}
        except (SafetensorError, KeyError) as error:
            raise mismatch(recipe) from error
        return EachLayerData(
            {
                layer: own.with_weights(own_weights[layer], recipe)
                for layer, own in self.layers.items()
            }
        )


def _unshared(document: Mapping[str, object]) -> dict[str, object]:
    common = ("format", "version", *_SHARED)
    return {key: value for key, value in document.items() if key not in common}
