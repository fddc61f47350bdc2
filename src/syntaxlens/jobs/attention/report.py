"""What a picture or a file of matrices holds, as lines for the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from syntaxlens.errors import counted
from syntaxlens.trees import Head

if TYPE_CHECKING:
    from syntaxlens.jobs.attention.api import Attention

_MATRICES = {
    "heads": "the attention of each head",
    "layers": "the mean attention of each layer",
    "rollout": "the rollout up to each layer",
}


def picture_lines(
    out: Path, attention: "Attention", pooled: bool, head: Head | None, layer: int | None
) -> Iterator[str]:
    """pooled: whether the pieces were pooled into words. layer: None for the last."""
    if head:
        shown = f"the attention of head {head} (layer {head.layer}, head {head.head})"
    else:
        kind = "the rollout up to" if attention.view == "rollout" else "the mean attention of"
        shown = f"{kind} the last layer" if layer is None else f"{kind} layer {layer}"
    yield f"{out} shows {shown}."
    unit = "word" if pooled else "piece"
    yield f"Each row is one {unit}, and is darker where that {unit} pays more attention."
    if not pooled:
        yield "A piece is a word or part of one, as the model reads it; --words joins the pieces."


def matrices_lines(out: Path, found: Sequence["Attention"], pooled: bool) -> Iterator[str]:
    unit = "words" if pooled else "pieces"
    held = f"{_MATRICES[found[0].view]} for {counted(len(found), 'sentence')}"
    yield f"{out} holds {held}, between {unit}."
    yield "scan and parse take this file in place of a model, and NumPy opens it."
