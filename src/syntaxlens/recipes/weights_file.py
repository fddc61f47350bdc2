"""The safetensors file beside a recipe whose weights are too many for JSON. Free of torch."""

from pathlib import Path

from safetensors import SafetensorError, safe_open

from syntaxlens.errors import SyntaxlensError

# In the weights' metadata, whatever the strategy. No file without it is ever replaced.
MARK = {"format": "syntaxlens-parser"}


def weights_path(recipe: Path) -> Path:
    return recipe.parent / f"{recipe.name.removesuffix('.json')}.safetensors"


def read_weights(recipe: Path) -> bytes:
    path, advice = weights_path(recipe), "keep the two files together under one name"
    try:
        return path.read_bytes()
    except OSError as error:
        problem = f"cannot read this recipe's weights, {path.name} ({error.strerror})"
        raise SyntaxlensError(f"{problem}; {advice}", recipe) from error


def mismatch(recipe: Path) -> SyntaxlensError:
    problem = f"the weights in {weights_path(recipe).name} do not match this recipe"
    return SyntaxlensError(f"{problem}; restore the pair, or run fit again", recipe)


def refuse_other_weights(recipe: Path) -> None:
    """With `--out model.json`, a model's weights or those of a recipe `model` may be in the way."""
    path, advice = weights_path(recipe), "give the recipe another name"
    if not path.exists():
        return
    problem = "the recipe's weights would replace this file"
    if not _is_a_recipes(path):
        raise SyntaxlensError(f"{problem}, which holds something else; {advice}", path)
    for owner in (path.with_suffix(""), path.with_suffix(".json")):
        if owner.name != recipe.name and owner.is_file() and weights_path(owner) == path:
            raise SyntaxlensError(f"{problem}, which belongs to {owner.name}; {advice}", path)


def _is_a_recipes(path: Path) -> bool:
    try:
        with safe_open(path, "numpy") as weights:
            return bool(weights.metadata() == MARK)
    except (OSError, SafetensorError):
        return False
